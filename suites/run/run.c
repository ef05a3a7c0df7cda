#include "suites/run/run.h"

#include <string.h>

#include "adapters/harness/parent/backtrace.h"
#include "suites/child/probe.h"
#include "suites/run/driver.h"
#include "suites/run/judge.h"

static void write_request(struct request *request, const struct run_setup *setup)
{
    const struct test_case *test_case = setup->test_case;
    const struct program *program = test_case->program;
    *request = (struct request){
        .sets_pool = program->pool > 0 || !setup->options->inherits_pool,
        .pool = program->pool,
        .needs = test_case->needs,
        .statement_count = program->statements->len,
        .word_count = program->words->len,
    };
    if (test_case->probe != NULL)
        g_strlcpy(request->probe, test_case->probe->name, sizeof request->probe);
    memcpy(request->statements, program->statements->data,
           request->statement_count * sizeof(struct statement));
}

static void run_in_child(struct run *run, const struct run_setup *setup)
{
    const struct program *program = setup->test_case->program;
    bool is_probe = setup->test_case->probe != NULL;
    struct child *child = child_new(events_offset(program->statements->len) +
                                    (is_probe ? 0 : EVENT_LIMIT * sizeof(struct event)));
    if (child->record != NULL) {
        write_request((struct request *)child->record->payload, setup);
        if (is_driver(setup->target))
            driver_run(child, setup->target, program, setup->options->time_limit);
        else
            child_run(child, &setup->target->setup, setup->options->time_limit);
    }
    judge_run(run, setup, child);
    if (child->ending == ENDING_CRASHED && setup->options->wants_steps)
        run->backtrace = backtrace_describe(child->record->frames);
    child_free(child);
}

/* NULL if it can run. */
static char *why_unsupported(const struct test_case *test_case, const struct target *target)
{
    if (test_case->probe != NULL && is_driver(target))
        return g_strdup("a probe needs an adapter");
    for (unsigned i = 0; i < CAP_COUNT; i++)
        if (support_for(target->description.support, test_case->needs & (capabilities)1 << i) ==
            SUPPORT_ABSENT)
            return g_strdup_printf("the %s does not supply the capability '%s'",
                                   is_driver(target) ? "driver" : "adapter", capability_name(i));
    return NULL;
}

static void free_step(void *step)
{
    schema_free(&step_schema, step);
}

struct run run_case(const struct test_case *test_case, const struct target *target,
                    const struct run_options *options)
{
    struct run run = {.support = support_for(target->description.support, test_case->needs),
                      .steps = g_ptr_array_new_with_free_func(free_step)};
    if (target->loading != ENDING_COMPLETE) {
        run.verdict = verdict_of(target->loading, SEVERITY_NONE);
        run.message = g_strdup(target->loading_message);
    } else if ((run.message = why_unsupported(test_case, target)) != NULL) {
        run.verdict = VERDICT_UNSUPPORTED;
    } else {
        run_in_child(&run, &(struct run_setup){test_case, target, options});
    }
    return run;
}

void run_clear(struct run *run)
{
    g_free(run->message);
    g_free(run->order);
    g_free(run->expected);
    g_free(run->trace);
    g_free(run->backtrace);
    judgement_clear(&run->judgement);
    g_clear_pointer(&run->steps, g_ptr_array_unref);
}
