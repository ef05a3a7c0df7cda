#include "suites/run/survey.h"

#include "suites/check/call_trace.h"
#include "suites/child/request.h"
#include "suites/run/driver.h"
#include "suites/run/run.h"

#define TIME_LIMIT (2 * LC_SECOND)

static bool is_unsupported(const struct target *target, const char *source)
{
    struct test_case *test_case = case_from_text("survey", "trial", "a trial", source, NULL);
    struct run run = run_case(test_case, target, &(struct run_options){.time_limit = TIME_LIMIT});
    const bool unsupported = run.verdict == VERDICT_UNSUPPORTED;
    run_clear(&run);
    case_free(test_case);
    return unsupported;
}

struct support_table survey_support(const struct target *target)
{
    static const enum op ops[] = {OP_IMMEDIATE, OP_CLOSE, OP_PENDING, OP_IO, OP_WORK};
    struct support_table support = target->description.support;
    for (size_t i = 0; i < G_N_ELEMENTS(ops) && !is_driver(target); i++) {
        g_autofree char *source = g_strconcat(syntax[ops[i]].keyword, " { }", NULL);
        if (is_unsupported(target, source)) {
            support.native &= ~syntax[ops[i]].needs;
            support.layered &= ~syntax[ops[i]].needs;
        }
    }
    return support;
}

/* An adapter that crashes, or hangs in a call, is left to show that in the cases. */
static char *calibrate(const struct target *target)
{
    struct child_setup setup = target->setup;
    setup.wrapper = NULL;
    struct child *child = child_new(sizeof(struct request));
    char *obstacle = NULL;
    if (child->record != NULL) {
        struct request *request = (struct request *)(void *)child->record->payload;
        request->only_calibrates = request->simulates = true;
        child_run(child, &setup, TIME_LIMIT);
        if (child->ending == ENDING_UNSUPPORTED)
            obstacle = g_steal_pointer(&child->message);
        else if (child->ending == ENDING_TIMED_OUT &&
                 call_trace_was_waiting(&request->observations))
            obstacle = g_strdup("it waits without libc");
    }
    child_free(child);
    return obstacle;
}

const char *survey_simulation(const struct target *target)
{
    static GMutex lock;
    static GHashTable *obstacles;
    if (is_driver(target))
        return "it needs an adapter";
    g_mutex_lock(&lock);
    if (obstacles == NULL)
        obstacles = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(obstacles, target->spec.loop))
        g_hash_table_insert(obstacles, g_strdup(target->spec.loop), calibrate(target));
    const char *obstacle = g_hash_table_lookup(obstacles, target->spec.loop);
    g_mutex_unlock(&lock);
    return obstacle;
}
