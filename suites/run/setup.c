#include "suites/run/setup.h"

#include "results/format/failure.h"

static void free_step(void *step)
{
    schema_free(&step_schema, step);
}

struct run run_new(const struct run_setup *setup)
{
    return (struct run){
        .support = support_for(setup->target->description.support, setup->test_case->needs),
        .is_simulated = setup->simulates,
        .decisive = -1,
        .failures = failures_new(),
        .sentences = g_ptr_array_new_with_free_func(g_free),
        .steps = g_ptr_array_new_with_free_func(free_step),
    };
}

void run_clear(struct run *run)
{
    g_free(run->message);
    g_free(run->order);
    g_free(run->trace);
    g_free(run->generated);
    g_free(run->schedule);
    g_clear_pointer(&run->points, g_array_unref);
    g_free(run->events);
    g_free(run->backtrace);
    g_free(run->injection);
    g_free(run->failed_call);
    g_clear_pointer(&run->failures, g_ptr_array_unref);
    g_clear_pointer(&run->sentences, g_ptr_array_unref);
    judgement_clear(&run->judgement);
    g_clear_pointer(&run->steps, g_ptr_array_unref);
}
