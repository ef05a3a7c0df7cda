#include "suites/run/run.h"

#include <signal.h>
#include <string.h>

#include "adapters/harness/parent/backtrace.h"
#include "suites/child/probe.h"
#include "suites/child/request.h"
#include "suites/fuzz/search.h"
#include "suites/run/driver.h"
#include "suites/run/hold.h"
#include "suites/run/inject.h"
#include "suites/run/judge.h"
#include "suites/run/leaks.h"
#include "suites/run/races.h"
#include "suites/run/survey.h"

#define TRIAL_TIME_LIMIT (2 * LC_SECOND)
/* The time that stepping a thread takes is not the loop's, so it is added to the limit. */
#define STEPPING_TIME (8 * LC_SECOND)

static bool refuses_io_uring(const struct test_case *test_case, const struct target *target)
{
    const enum injection injection = test_case->program->injection;
    return injection != INJECTION_NONE && injection != INJECTION_IO_URING &&
           injection != INJECTION_IO_URING_TRAP && survey_works_without_io_uring(target);
}

static bool is_race(const struct program *program)
{
    return program_count(program, OP_RACE) > 0 && program->injection == INJECTION_NONE;
}

static void write_request(struct request *request, const struct run_setup *setup)
{
    const struct test_case *test_case = setup->test_case;
    const struct program *program = test_case->program;
    *request = (struct request){
        .sets_pool = program->pool > 0 || !setup->options->inherits_pool,
        .turns_sleep_after_callbacks = survey_turns_sleep_after_callbacks(setup->target),
        .time_limit = setup->options->time_limit,
        .simulates = setup->simulates,
        .injection = program->injection,
        .attempt = setup->attempt,
        .injection_persists = program->injection_persists,
        .refuses_io_uring = refuses_io_uring(test_case, setup->target),
        .fresh_clock = program->fresh_clock,
        .default_clock = program->default_clock,
        .spoils_memory = strcmp(test_case->suite, "lifetime") == 0 || setup->schedule != NULL,
        .is_race = setup->schedule != NULL,
        .extra_rounds = setup->extra_rounds,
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
    struct child *child =
        child_new(race_offset(program->statements->len) + sizeof(struct race_record));
    struct race_record *race = NULL;
    if (child->record != NULL && setup->schedule != NULL) {
        race = (void *)(child->record->payload + race_offset(program->statements->len));
        race->schedule = *setup->schedule;
        race->records = setup->records_points;
    }
    if (child->record != NULL) {
        write_request((struct request *)child->record->payload, setup);
        const uint64_t time_limit =
            setup->options->time_limit + (setup->records_points ? STEPPING_TIME : 0);
        if (is_driver(setup->target))
            driver_run(child, setup->target, program, time_limit);
        else if (setup->options->server != NULL)
            fork_server_run_child(setup->options->server, child, time_limit);
        else
            child_run(child, &setup->target->setup, time_limit);
    }
    /* No handler has seen such a trap, which only a thread that has blocked it can die of. */
    if (race != NULL && child->signal == SIGTRAP && child->record->frames[0].object[0] == '\0') {
        child->ending = ENDING_UNSUPPORTED;
        g_free(child->message);
        child->message =
            g_strdup("the library blocks SIGTRAP without libc, so it cannot be stepped");
    }
    judge_run(run, setup, child);
    if (race != NULL)
        take_race_record(
            run, setup, race,
            (const void *)(child->record->payload + events_offset(program->statements->len)));
    if (child->record != NULL && setup->options->coverage != NULL)
        run->new_blocks = coverage_add(
            setup->options->coverage,
            (const void *)(child->record->payload + blocks_offset(program->statements->len)));
    if (child->record != NULL)
        run->crash_site = backtrace_site(child->record->frames);
    if (child->record != NULL && setup->options->wants_steps)
        run->backtrace = backtrace_describe(child->record->frames);
    child_free(child);
}

char *run_why_unsupported(const struct test_case *test_case, const struct target *target)
{
    if (test_case->probe != NULL && is_driver(target))
        return g_strdup("a probe needs an adapter");
    if (test_case->program->generated_count > 0 && is_driver(target))
        return g_strdup("a driver starts too slowly for a search; use `loopcheck fuzz`");
    if (test_case->program->generated_count > 0 && target->setup.wrapper != NULL)
        return g_strdup("a wrapper starts too slowly for a search; use `loopcheck fuzz`");
    if (is_race(test_case->program) && target->setup.wrapper != NULL)
        return g_strdup("threads cannot be stepped under a wrapper");
    if (test_case->program->injection != INJECTION_NONE && is_driver(target))
        return g_strdup("injecting a failure needs an adapter");
    if (test_case->program->injection == INJECTION_IO_URING_TRAP &&
        !survey_works_without_io_uring(target))
        return g_strdup("the loop cannot do without io_uring");
    for (unsigned i = 0; i < CAP_COUNT; i++)
        if (support_for(target->description.support, test_case->needs & (capabilities)1 << i) ==
            SUPPORT_ABSENT)
            return g_strdup_printf("the %s does not supply the capability '%s'",
                                   is_driver(target) ? "driver" : "adapter", capability_name(i));
    for (enum op op = 0; is_driver(target) && op < OP_COUNT; op++)
        if (driver_lacks(target, op) && program_count(test_case->program, op) > 0)
            return g_strdup_printf("the driver does not have the statement '%s'",
                                   syntax[op].keyword);
    return NULL;
}

static bool needs_real_clock(const struct test_case *test_case)
{
    return program_needs_real_clock(test_case->program) ||
           (test_case->probe != NULL && test_case->probe->clock == CHOOSE_REAL);
}

/* A scenario that asks for the simulation needs it only if it would outlast the time limit. */
static bool needs_simulation(const struct run_setup *setup)
{
    const struct program *program = setup->test_case->program;
    if (program->clock != CHOOSE_SIMULATED)
        return false;
    for (uint32_t i = 0; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (syntax[statement->op].argument == ARGUMENT_MS &&
            statement->number >= setup->options->time_limit)
            return true;
    }
    return setup->test_case->probe != NULL;
}

/* The simulation sees at once that a loop would wait for ever. It also shows each early timer: a
 * busy machine preempts the loop at the very tick that moves a coarse clock, which hides them. */
static bool prefers_simulation(const struct program *program)
{
    return program->injection != INJECTION_NONE || program->may_wait || is_race(program) ||
           program_count(program, OP_ON_TIME) > 0;
}

/* Sets `simulates`, and returns NULL; or returns why the case cannot run on the clock asked for. */
static char *choose_clock(struct run_setup *setup)
{
    const struct program *program = setup->test_case->program;
    enum clock_choice choice =
        setup->target->clock != CHOOSE_NO_CLOCK ? setup->target->clock : program->clock;
    if (choice == CHOOSE_NO_CLOCK && prefers_simulation(program))
        choice = CHOOSE_SIMULATED_IF_POSSIBLE;
    if (choice == CHOOSE_NO_CLOCK || choice == CHOOSE_REAL)
        return needs_simulation(setup) ? g_strdup("the case needs the simulated clock") : NULL;

    const char *obstacle = needs_real_clock(setup->test_case) ? "the case needs the real one"
                                                              : survey_simulation(setup->target);
    setup->simulates = obstacle == NULL;
    if (obstacle == NULL || choice == CHOOSE_SIMULATED_IF_POSSIBLE)
        return NULL;
    return g_strconcat("the clock cannot be simulated: ", obstacle, NULL);
}

static struct run run_attempt(const struct run_setup *setup)
{
    struct run run = run_new(setup);
    run_in_child(&run, setup);
    return run;
}

struct run run_case(const struct test_case *test_case, const struct target *target,
                    const struct run_options *options)
{
    struct run_setup setup = {test_case, target, options, .simulates = false};
    char *obstacle = run_why_unsupported(test_case, target);
    if (obstacle == NULL)
        obstacle = choose_clock(&setup);

    struct run run = run_new(&setup);
    if (obstacle != NULL) {
        run.ending = ENDING_UNSUPPORTED;
        run.verdict = VERDICT_UNSUPPORTED;
        run.message = obstacle;
        return run;
    }
    if (test_case->program->generated_count > 0) {
        search_programs(&run, run_case, &setup);
        return run;
    }
    if (is_race(test_case->program)) {
        run_clear(&run);
        return try_schedules(run_attempt, &setup);
    }
    run_in_child(&run, &setup);
    if (test_case->program->injection != INJECTION_NONE)
        inject_failures(&run, run_attempt, &setup);
    else
        confirm_leaks(&run, run_attempt, &setup);
    return run;
}

struct support_table run_find_support(const struct target *target)
{
    static const enum op ops[] = {OP_IMMEDIATE, OP_CLOSE, OP_PENDING, OP_IO, OP_WORK};
    struct support_table support = target->description.support;
    for (size_t i = 0; i < G_N_ELEMENTS(ops) && !is_driver(target); i++) {
        g_autofree char *source = g_strconcat(syntax[ops[i]].keyword, " { }", NULL);
        struct test_case *trial = case_from_text("survey", "trial", "a trial", source, NULL);
        struct run run =
            run_case(trial, target, &(struct run_options){.time_limit = TRIAL_TIME_LIMIT});
        if (run.verdict == VERDICT_UNSUPPORTED) {
            support.native &= ~trial->needs;
            support.layered &= ~trial->needs;
        }
        run_clear(&run);
        case_free(trial);
    }
    return support;
}
