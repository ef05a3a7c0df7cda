#include "suites/fuzz/search.h"

#include "adapters/harness/common/clock.h"
#include "results/format/failure.h"
#include "suites/fuzz/shrink.h"

#define SHRINKING_TIME (3 * LC_SECOND)

struct search {
    run_fn *run_case;
    struct run_setup setup;
    const struct known *known;
    struct fault wanted; /* its texts are those of the first run */
    struct run smallest;
    uint64_t deadline;
};

static bool shows(const char *source, void *data)
{
    struct search *search = data;
    struct run run;
    bool hung;
    char *shown = clock_now() < search->deadline
                      ? try_for_fault(source, &search->wanted, search->run_case, &search->setup,
                                      search->known, &run, &hung)
                      : NULL;
    if (shown == NULL)
        return false;
    run_clear(&search->smallest);
    search->smallest = run;
    search->smallest.generated = shown;
    return true;
}

static bool find_new_fault(struct search *search, const struct run *run)
{
    g_autoptr(GArray) faults = faults_of(run, search->setup.target, search->known);
    bool is_new = false;
    for (guint i = 0; i < faults->len && !is_new; i++) {
        search->wanted = g_array_index(faults, struct fault, i);
        struct case_result *result =
            fault_to_result(&search->wanted, search->setup.target, search->known);
        is_new = !result->known;
        schema_free(&case_schema, result);
    }
    return is_new;
}

/* It takes over `first`. */
static void report(struct run *result, struct search *search, struct run first, const char *source,
                   unsigned number)
{
    struct run_options options = *search->setup.options;
    options.time_limit = SIMULATED_TIME_LIMIT;
    search->setup.options = &options;
    search->deadline = clock_now() + SHRINKING_TIME;
    if (search->wanted.verdict != VERDICT_ERROR)
        g_free(shrink(source, shows, search));
    search->setup.options = NULL;
    run_clear(result);
    if (search->smallest.generated != NULL) {
        *result = search->smallest;
        run_clear(&first);
    } else {
        *result = first;
        result->generated = g_strdup(source);
    }
    g_autofree char *message = result->message;
    result->message = g_strdup_printf("%s; in program %u, which is, shrunk:\n%s", message, number,
                                      result->generated);
    g_strchomp(result->message);
    struct failure *failure = result->failures->len > 0 ? result->failures->pdata[0] : NULL;
    if (failure != NULL) {
        g_free(failure->message);
        failure->message = g_strdup(result->message);
    }
}

void search_programs(struct run *result, run_fn *run_case, const struct run_setup *setup)
{
    const struct program *program = setup->test_case->program;
    const struct target *target = setup->target;
    struct generator_limits limits =
        limits_for(target, target->description.support, setup->simulates);
    limits.features &= program->features;
    if (limits.features == 0) {
        result->verdict = VERDICT_UNSUPPORTED;
        result->message = g_strdup("the loop has none of what its programs are about");
        return;
    }
    struct known *built_in = known_new();
    struct run_options options = *setup->options;
    options.server = fork_server_new(&target->setup);
    struct search search = {run_case, *setup, options.known ?: built_in, .deadline = 0};
    search.setup.options = &options;
    unsigned judged = 0, new_blocks = 0;
    for (unsigned number = 1; number <= program->generated_count && result->generated == NULL;
         number++) {
        g_autofree char *source = generate_program(program->features, number, &limits);
        struct test_case *test_case = generated_case(source);
        struct run run = run_case(test_case, target, &options);
        case_free(test_case);
        judged += run.verdict != VERDICT_UNSUPPORTED;
        new_blocks += run.new_blocks;
        if (find_new_fault(&search, &run))
            report(result, &search, run, source, number);
        else
            run_clear(&run);
    }
    fork_server_free(options.server);
    known_free(built_in);
    result->program_count = judged;
    result->new_blocks = new_blocks;
    if (result->generated != NULL)
        return;
    result->verdict = judged > 0 ? VERDICT_PASS : VERDICT_UNSUPPORTED;
    result->message =
        g_strdup_printf("the loop could run %u of %u programs", judged, program->generated_count);
}
