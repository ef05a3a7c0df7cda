#include "suites/check/call_trace.h"

#include <string.h>

#include "results/format/results.h"

/* The loop under test can have overwritten any of this, so no name or index is trusted. */

static bool is_named(const struct call *call, const char *name)
{
    return strncmp(call->name, name, sizeof call->name) == 0;
}

static char *name_of(const struct call *call)
{
    return g_utf8_make_valid(call->name, (gssize)strnlen(call->name, sizeof call->name));
}

static const char *kind_of(const struct call *call)
{
    return call->kind < CAP_COUNT ? capability_name(call->kind) : "handle";
}

static bool is_wait(const struct call *call)
{
    return is_named(call, "run") || is_named(call, "turn") || is_named(call, CALL_SLEEP);
}

bool call_trace_was_waiting(const struct observations *observations)
{
    return (is_wait(&observations->current) || is_named(&observations->current, "")) &&
           is_named(&observations->other_thread, "");
}

char *call_trace_place(const struct observations *observations)
{
    const struct call *call = &observations->current;
    if (!is_named(&observations->other_thread, "") &&
        (is_wait(call) || is_named(call, CALL_CALLBACK) || is_named(call, "")))
        call = &observations->other_thread;
    if (is_named(call, "") || is_named(call, CALL_SLEEP))
        return NULL;
    if (is_named(call, CALL_CALLBACK) || is_named(call, CALL_WORK))
        return g_strdup_printf("in the callback of %s %u", kind_of(call), call->handle);
    g_autofree char *name = name_of(call);
    return g_strdup_printf("in the adapter's `%s`", name);
}

static void append_events(GString *text, uint64_t events)
{
    static const char *const names[] = {"readable", "writable",  "hang-up", "error",
                                        "work",     "cancelled", "released"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (events >> i & 1)
            g_string_append_printf(text, ", %s", names[i]);
}

static void append_argument(GString *text, const struct call *call)
{
    if (is_named(call, "timer_start") || is_named(call, "interval_start") ||
        is_named(call, "timer_restart") || is_named(call, CALL_SLEEP)) {
        if (call->argument == UINT64_MAX && is_named(call, CALL_SLEEP))
            g_string_append(text, " for ever");
        else
            g_string_append_printf(text, "%s %.10g ms", call->handle != 0 ? "," : "",
                                   (double)call->argument / LC_MS);
    } else if (is_named(call, "io_start")) {
        g_string_append_printf(text, ", descriptor %u", (unsigned)(call->argument >> 8));
        append_events(text, call->argument & 0xFF);
    } else if (is_named(call, CALL_CALLBACK)) {
        append_events(text, call->argument);
    } else if (is_named(call, "turn")) {
        g_string_append(text, call->argument ? " that may block" : " that may not block");
    } else if (is_named(call, "set_ref")) {
        g_string_append(text, call->argument ? ", referenced" : ", unreferenced");
    }
}

static void append_timeout(GString *text, const struct call *call)
{
    if (call->timeout == UINT64_MAX)
        g_string_append(text, ", in a wait with no timeout");
    else
        g_string_append_printf(text, ", with a timeout of %.3f ms", (double)call->timeout / LC_MS);
}

static void append_result(GString *text, const struct call *call)
{
    if (!call->returned)
        g_string_append(text, " (did not return)");
    else if (call->result < 0)
        g_string_append_printf(text, " -> %s", g_strerror(-MAX(call->result, -G_MAXINT32)));
    else if (is_named(call, "turn"))
        g_string_append(text, call->result == 0 ? " -> nothing is left" : "");
    else if (call->result == LC_TOO_LATE || call->result == LC_LATER)
        g_string_append(text, call->result == LC_LATER ? " -> LC_LATER" : " -> LC_TOO_LATE");
}

/* Such as "timer_start timeout 3, 5 ms". */
static char *describe(const struct call *call)
{
    g_autofree char *name = name_of(call);
    GString *text = g_string_new(name);
    if (call->handle != 0)
        g_string_append_printf(text, " %s %u", kind_of(call), call->handle);
    append_argument(text, call);
    if (is_named(call, CALL_SLEEP))
        append_timeout(text, call);
    append_result(text, call);
    return g_string_free(text, FALSE);
}

static uint32_t first_kept(const struct observations *observations, uint32_t limit)
{
    return observations->call_count - MIN(observations->call_count, MIN(limit, CALL_LOG_SIZE));
}

static const struct call *call_at(const struct observations *observations, uint32_t number)
{
    return &observations->log[number % CALL_LOG_SIZE];
}

char *call_trace_table(const struct observations *observations)
{
    const uint32_t first = first_kept(observations, CALL_LOG_SIZE);
    GString *table = g_string_new("   time/ms  call or callback");
    if (first > 0)
        g_string_append_printf(table, "\n%10s  (%u earlier ones are left out)", "", first);
    for (uint32_t number = first; number < observations->call_count; number++) {
        const struct call *call = call_at(observations, number);
        g_autofree char *text = describe(call);
        g_string_append_printf(table, "\n%10.3f  %*s%s",
                               (double)(int64_t)(call->time - observations->began) / LC_MS,
                               2 * call->depth, "", text);
    }
    return g_string_free(table, FALSE);
}

void call_trace_steps(const struct observations *observations, uint32_t limit, GPtrArray *steps)
{
    for (uint32_t number = first_kept(observations, limit); number < observations->call_count;
         number++) {
        const struct call *call = call_at(observations, number);
        struct step *step = schema_new(&step_schema);
        step->time = (int64_t)(call->time - observations->began);
        step->event = g_strdup(is_named(call, CALL_SLEEP) ? "sleep" : "call");
        step->what = describe(call);
        g_ptr_array_add(steps, step);
    }
}
