/* Choosing how a program recognises its fault. Each way is a file parts/check-NAME.inc. */
#include "adapters/harness/common/errors.h"
#include "spec/allowances.h"
#include "suites/repro/writer.h"

enum {
    NODE_MARGIN_MS = 2, /* the most by which Node's clock can lag */
    ORDER_LIMIT = 200,  /* callbacks */
    /* A loop that does nothing for this long hangs. A shorter sleep is not told from a busy
     * machine. */
    PATIENCE_MS = 1000,
    SHORTEST_SLEEP_MS = 400,
};

enum check {
    CHECK_NONE, /* only the checker can see it */
    CHECK_ORDER,
    CHECK_HANG,  /* an order, after which nothing happens */
    CHECK_SLEEP, /* the same, for a time */
    CHECK_EXTRA,
    CHECK_EARLY,
    CHECK_STARVED,
    CHECK_BOUND,
    CHECK_SPIN,
    CHECK_ENDING,
};

static const char *const files[] = {
    [CHECK_ORDER] = "check-order", [CHECK_HANG] = "check-order",  [CHECK_SLEEP] = "check-order",
    [CHECK_EXTRA] = "check-extra", [CHECK_EARLY] = "check-early", [CHECK_STARVED] = "check-starved",
    [CHECK_BOUND] = "check-bound", [CHECK_SPIN] = "check-spin",   [CHECK_ENDING] = "check-ending",
};

/* clang-format off */
static const enum check checks[FAULT_COUNT] = {
    [FAULT_NEVER_RAN] = CHECK_ORDER, [FAULT_RAN_TWICE] = CHECK_ORDER,
    [FAULT_FALSE_CANCEL] = CHECK_ORDER, [FAULT_END_TOO_SOON] = CHECK_ORDER,
    [FAULT_RESET_AS_END] = CHECK_ORDER, [FAULT_OUT_OF_ORDER] = CHECK_ORDER,
    [FAULT_FALSE_SUCCESS] = CHECK_ORDER, [FAULT_FALSE_FAILURE] = CHECK_ORDER,
    [FAULT_AFTER_CLOSE] = CHECK_ORDER, [FAULT_WRONG_STATUS] = CHECK_ORDER,
    [FAULT_REPORTED_ALIVE] = CHECK_ORDER, [FAULT_MISSING_PROGRAM_RAN] = CHECK_ORDER,
    [FAULT_OVERTOOK] = CHECK_ORDER, [FAULT_PHASE_SKIPPED] = CHECK_ORDER,
    [FAULT_PHASE_SKIPPED_AT_END] = CHECK_ORDER, [FAULT_TURN_WHEN_IDLE] = CHECK_ORDER,
    [FAULT_HOOK_TOO_SOON] = CHECK_ORDER, [FAULT_HOOK_NOT_CALLED] = CHECK_ORDER,
    [FAULT_NO_THREAD_FOR_JOB] = CHECK_ORDER, [FAULT_LATE_CALLBACK] = CHECK_ORDER,
    [FAULT_WENT_ON_WHEN_IDLE] = CHECK_ORDER, [FAULT_MORE_THAN_SENT] = CHECK_ORDER,

    [FAULT_STALLED] = CHECK_HANG, [FAULT_HUNG_WHEN_IDLE] = CHECK_HANG,
    [FAULT_INPUT_IGNORED] = CHECK_HANG, [FAULT_REQUEST_HUNG] = CHECK_HANG,
    [FAULT_CLOSE_NEVER_CAME] = CHECK_HANG, [FAULT_EXIT_BLOCKED] = CHECK_HANG,
    [FAULT_NOTICE_NEVER_CAME] = CHECK_HANG, [FAULT_LONG_DELAY_KEPT] = CHECK_HANG,
    [FAULT_SLEPT_WHILE_READY] = CHECK_SLEEP, [FAULT_SLEPT_PAST_TIMER] = CHECK_SLEEP,
    [FAULT_SLEPT_WHEN_IDLE] = CHECK_SLEEP,

    [FAULT_RAN_AFTER_CLEAR] = CHECK_EXTRA, [FAULT_RAN_AGAIN_AFTER_CLEAR] = CHECK_EXTRA,
    [FAULT_READ_WHILE_PAUSED] = CHECK_EXTRA,
    [FAULT_EARLY] = CHECK_EARLY, [FAULT_EARLY_FROM_CALL] = CHECK_EARLY,
    [FAULT_LARGEST_DELAY_RAN] = CHECK_EARLY,
    [FAULT_STARVED] = CHECK_STARVED, [FAULT_JOB_STARVED] = CHECK_STARVED,
    [FAULT_BOUND_MISSED] = CHECK_BOUND, [FAULT_CPU_BOUND_MISSED] = CHECK_BOUND,
    [FAULT_SPINS] = CHECK_SPIN, [FAULT_FORK_SPUN] = CHECK_SPIN,
    [FAULT_FORK_DIED] = CHECK_ENDING,
};
/* clang-format on */

static enum check check_for(const struct reproduction *what)
{
    if (what->run.schedule != NULL)
        return what->run.verdict != VERDICT_FAIL || what->finding == NULL ||
                       what->finding->fault == FAULT_USED_AFTER_FREE
                   ? CHECK_ENDING
                   : CHECK_NONE;
    if (what->finding != NULL)
        return checks[what->finding->fault];
    return what->run.ending == ENDING_COMPLETE ? CHECK_ORDER : CHECK_ENDING;
}

static const struct event *event_at(const struct writer *writer, uint32_t index)
{
    return &writer->what->run.events[index];
}

static uint32_t last_event(const struct writer *writer)
{
    const struct reproduction *what = writer->what;
    const uint32_t last = MAX(what->run.judgement.events, 1) - 1;
    return what->finding != NULL ? MIN(what->finding->event, last) : last;
}

static uint64_t ms_until(const struct writer *writer, uint32_t event)
{
    return writer->what->run.judgement.events > 0
               ? (event_at(writer, event)->time - event_at(writer, 0)->time) / LC_MS
               : 0;
}

static const struct statement *suspect_of(const struct writer *writer)
{
    const struct finding *finding = writer->what->finding;
    return statement_at(writer->program,
                        finding != NULL ? event_at(writer, finding->subject)->statement : 0);
}

/* ---- An order of callbacks ---- */

static const char *outcome_word(const struct event *event)
{
    const uint64_t outcome = event->argument;
    if (event->type == EVENT_ANSWERED && (outcome & GOT_ERROR))
        return "error";
    if (kind_in(event->kind, KIND(SIGNAL) | KIND(WAKE)))
        return "data";
    if (kind_in(event->kind, JOB_KINDS))
        return outcome & LC_CANCELLED ? "cancelled" : "success";
    if (!kind_in(event->kind, KIND(WATCHER) | SOCKET_KINDS | REQUEST_KINDS | KIND(CHILD)))
        return "called";
    return outcome & GOT_DESCRIPTOR      ? "descriptor"
           : outcome & GOT_DATA          ? "data"
           : outcome & GOT_END           ? "end"
           : event->kind == KIND_WATCHER ? (outcome & LC_WRITABLE ? "writable" : "called")
           : outcome & GOT_ERROR         ? "error"
                                         : "success";
}

/* As check_call in check-order.inc words it. `count` is that of the handle. */
static char *describe_call(const struct writer *writer, const struct event *event, uint64_t *count)
{
    const char *outcome = outcome_word(event);
    const bool is_data = g_str_equal(outcome, "data");
    if (is_data)
        *count += event->kind == KIND_STREAM ? event->value : 1;
    else if (event->argument & GOT_SUCCESS)
        *count += event->kind == KIND_CHILD ? event->value : event->kind == KIND_LISTENER;
    g_autofree char *name = name_in_program(writer->program, event->statement);
    if (*count > 0 && !is_data)
        return g_strdup_printf("%s: %s, %" G_GUINT64_FORMAT, name, outcome, *count);
    return g_strjoin(": ", name, outcome, NULL);
}

static void add_order(struct writer *writer, bool ends_in_a_hang)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
    uint64_t *counts = g_new0(uint64_t, last_event(writer) + 1);
    for (uint32_t i = 1; i <= last_event(writer) && order->len <= ORDER_LIMIT; i++) {
        const struct event *event = event_at(writer, i);
        const bool is_call = event->type == EVENT_BEGIN || event->type == EVENT_ANSWERED;
        if (event->type == EVENT_EXIT || (i == last_event(writer) && event->type == EVENT_RETURN)) {
            g_ptr_array_add(order, g_strdup("the loop ends"));
            break;
        }
        if (!is_call || event->statement == 0 ||
            (event->argument & LC_CANCELLED && !kind_in(event->kind, JOB_KINDS)))
            continue;
        g_autofree char *call = describe_call(writer, event, &counts[event->handle]);
        if (!g_str_has_suffix(call, ": data") || order->len == 0 ||
            !g_str_equal(call, order->pdata[order->len - 1]))
            g_ptr_array_add(order, g_steal_pointer(&call));
    }
    uint64_t total = 0;
    for (uint32_t i = 0; i <= last_event(writer); i++)
        total += counts[i];
    g_free(counts);
    if (ends_in_a_hang)
        g_ptr_array_add(
            order, g_strdup_printf(
                       "nothing more happens, and the counts add up to %" G_GUINT64_FORMAT, total));
    if (order->len > ORDER_LIMIT || program_count(writer->program, OP_FORK) > 0)
        error_set(&writer->error, ERROR_INPUT,
                  "the fault shows only in more than %d callbacks, or in those of two processes",
                  ORDER_LIMIT);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < order->len; i++) {
        g_autofree char *literal = c_string(order->pdata[i]);
        g_string_append_printf(list, "%s,%s", literal, order->len > 2 ? "\n    " : " ");
    }
    parts_add(writer->parts, false, "static const char *const faulty_order[] = {%s%sNULL};",
              order->len > 2 ? "\n    " : "", list->str);
}

/* ---- Constants ---- */

/* When the program stops waiting. A hang is one if it outlasts what the loop may wait for. */
static uint64_t limit_ms(const struct writer *writer, enum check check)
{
    const struct reproduction *what = writer->what;
    const struct statement *suspect = suspect_of(writer);
    const uint64_t so_far = ms_until(writer, last_event(writer));
    const uint64_t delay =
        op_makes(suspect->op, TIMER_KINDS) && suspect->number <= INT32_MAX * LC_MS
            ? suspect->number / LC_MS
            : 0;
    if (check == CHECK_SLEEP)
        return so_far + delay +
               MIN(PATIENCE_MS, (what->finding->figures[0] / LC_MS -
                                 MIN(delay, what->finding->figures[0] / LC_MS)) /
                                    2);
    if (check == CHECK_HANG)
        return so_far + delay + PATIENCE_MS;
    return MIN(what->time_limit / LC_MS, 2 * (so_far + PATIENCE_MS));
}

static void define_slack(const struct writer *writer, enum check check)
{
    const struct finding *finding = writer->what->finding;
    const struct statement *suspect = suspect_of(writer);
    /* An adapter cuts a delay to the library's unit. */
    const uint64_t unit = MAX(writer->what->target->description.timer_resolution, 1);
    double slack = (double)(unit + suspect->number % unit) / LC_MS;
    if (finding->fault == FAULT_EARLY_FROM_CALL)
        slack = NODE_MARGIN_MS + 1;
    else if (check == CHECK_STARVED)
        slack = finding->fault == FAULT_JOB_STARVED ? STARVING_JOB_MS : COARSE_CLOCK_MS;
    if (check == CHECK_EARLY || op_makes(suspect->op, TIMER_KINDS | JOB_KINDS)) {
        parts_add(writer->parts, false, "#define SLACK_MS %.9g", slack);
        parts_enable(writer->parts, "SLACK_MS");
    }
    if (finding->fault == FAULT_EARLY)
        parts_enable(writer->parts, "MAY_USE_CACHED_TIME");
    if (op_makes(suspect->op, INPUT_KINDS))
        parts_enable(writer->parts, "WAITS_FOR_INPUT");
}

static void define_suspect(struct writer *writer, enum check check)
{
    const struct finding *finding = writer->what->finding;
    g_autofree char *name =
        name_in_program(writer->program, event_at(writer, finding->subject)->statement);
    g_autofree char *literal = c_string(name);
    parts_add(writer->parts, false, "#define SUSPECT %s", literal);
    if (check == CHECK_EARLY || check == CHECK_STARVED)
        define_slack(writer, check);
    if (check == CHECK_BOUND)
        writer->bound = event_at(writer, finding->since)->statement;
}

static void require_hooks(const struct writer *writer)
{
    static const char *const hooks[] = {"check_start", "check_call"};
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (parts_have(writer->parts, hooks[i]))
            parts_enable(writer->parts, hooks[i]);
}

void write_check(struct writer *writer)
{
    const struct reproduction *what = writer->what;
    const enum check check = check_for(what);
    if (check == CHECK_NONE ||
        (check == CHECK_SLEEP &&
         what->finding->figures[0] < SHORTEST_SLEEP_MS * LC_MS + suspect_of(writer)->number))
        return (void)error_set(
            &writer->error, ERROR_INPUT,
            "the fault shows only in the history, which takes loopcheck's checker to read");
    const uint64_t limit = limit_ms(writer, check);
    if (limit > what->time_limit / LC_MS + PATIENCE_MS)
        return (void)error_set(&writer->error, ERROR_INPUT, "its delays need the simulated clock");

    const bool ends_in_a_hang = check == CHECK_HANG || check == CHECK_SLEEP ||
                                what->run.schedule != NULL ||
                                (check == CHECK_ENDING && what->run.ending != ENDING_WRONG &&
                                 what->run.verdict != VERDICT_CRASH && what->finding == NULL);
    struct parts *parts = writer->parts;
    parts_add_file(parts, files[check]);
    parts_substitute(parts, "FAULT_LINE", "\"FAULT: %s\"", reproduction_title(what));
    parts_substitute(parts, "TIME_LIMIT", "{%u, %u}", (unsigned)(limit / 1000),
                     (unsigned)(limit % 1000 * 1000));
    parts_substitute(parts, "FAILED_CALL_IS_THE_FAULT", "%s",
                     what->run.ending == ENDING_WRONG ? "true" : "false");
    parts_add(parts, false, "#define STARVING_LINKS %d", STARVING_LINKS);
    parts_add(parts, false, "#define SPINNING_CPU_MS %d", SPINNING_CPU_MS);
    require_hooks(writer);
    if (ends_in_a_hang)
        parts_enable(parts, "ENDS_IN_A_HANG");
    if (ends_in_a_hang || check == CHECK_SPIN)
        parts_enable(parts, "check_deadline");
    if (what->run.verdict == VERDICT_CRASH && program_count(writer->program, OP_EXIT) == 0)
        parts_enable(parts, "LIBRARY_EXITS");
    if (what->finding != NULL)
        define_suspect(writer, check);
    if (check == CHECK_ORDER || check == CHECK_HANG || check == CHECK_SLEEP)
        add_order(writer, ends_in_a_hang);
}
