#include "suites/fuzz/campaign.h"

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/progress.h"
#include "suites/fuzz/prune.h"
#include "suites/fuzz/shrink.h"
#include "suites/run/batch.h"
#include "suites/run/survey.h"

/* A smaller program may hang where the first did not, and each try of it costs this much. */
#define SHRINKING_TIME_LIMIT LC_SECOND

enum {
    TRIES = 3,       /* before a smaller program is taken not to show the fault */
    HANG_LIMIT = 16, /* a loop that uses up the time limit this often is not worth waiting for */
};

struct progress {
    struct campaign *campaign;
    GMutex lock; /* for this and the campaign */
    uint64_t began;
    uint32_t started, hangs;
};

static double seconds_since(uint64_t time)
{
    return (double)(clock_now() - time) / LC_SECOND;
}

static void take_example(struct finding_group *group, const char *source, const char *message)
{
    g_free(group->result->source);
    g_free(group->result->message);
    group->result->source = g_strdup(source);
    group->result->message = g_strdup(message);
}

/* A driver can take a second to start. So the history of the run that first showed the finding
 * decides most of what to leave out. */
static void prune_example(struct finding_group *group, const struct run *run)
{
    const struct case_result *result = group->result;
    g_clear_pointer(&group->pruned, g_free);
    if (run->facts.is_from_driver && result->broken_rule != NULL)
        group->pruned =
            prune_by_history(result->source, (struct history){run->events, run->judgement.events},
                             run->facts, result->broken_rule, result->name);
}

static struct finding_group *group_for(struct campaign *campaign, const struct fault *fault)
{
    for (guint i = 0; i < campaign->groups->len; i++)
        if (is_same_fault(&((struct finding_group *)campaign->groups->pdata[i])->fault, fault))
            return campaign->groups->pdata[i];
    struct finding_group *group = g_new(struct finding_group, 1);
    *group = (struct finding_group){fault_to_result(fault, campaign->target, campaign->known),
                                    *fault, .first = UINT32_MAX, .repeats = -1, .real_repeats = -1};
    const struct failure *failure = group->result->failures->pdata[0];
    group->fault.rule = failure->rule;
    group->fault.pattern = group->result->name;
    group->fault.ending = failure->ending;
    group->fault.call = failure->call;
    group->fault.message = NULL;
    g_ptr_array_add(campaign->groups, group);
    return group;
}

static void record_run(struct progress *progress, uint32_t number, const char *source,
                       const struct run *run)
{
    struct campaign *campaign = progress->campaign;
    campaign->unsupported += run->verdict == VERDICT_UNSUPPORTED;
    campaign->judged += run->verdict != VERDICT_UNSUPPORTED;
    g_autoptr(GArray) faults = faults_of(run, campaign->target, campaign->known);
    for (guint i = 0; i < faults->len; i++) {
        const struct fault *fault = &g_array_index(faults, struct fault, i);
        struct finding_group *group = group_for(campaign, fault);
        /* A program on the simulated clock repeats exactly, and shrinks quickly. */
        if (group->count == 0 || run->is_simulated > group->is_simulated ||
            (run->is_simulated == group->is_simulated && number < group->first)) {
            group->first = number;
            group->is_simulated = run->is_simulated;
            take_example(group, source, fault->message);
            prune_example(group, run);
        }
        if (++group->count == 1) {
            group->seconds = seconds_since(progress->began);
            if (campaign->on_finding != NULL)
                campaign->on_finding(campaign, group);
        }
        if (group->result->known)
            continue;
        progress->hangs += run->verdict == VERDICT_TIMEOUT && !run->facts.is_stuck;
        campaign->stopped |=
            campaign->stops_at_first || (campaign->duration == 0 && progress->hangs >= HANG_LIMIT);
    }
}

/* A program that fails would mostly give others that fail alike. */
static bool is_worth_keeping(const struct campaign *campaign, const struct run *run)
{
    if (campaign->corpus == NULL || run->verdict > VERDICT_DIFFERS)
        return false;
    if (coverage_count(campaign->coverage) > 0)
        return run->new_blocks > 0;
    return corpus_note_pairs(campaign->corpus,
                             (struct history){run->events, run->judgement.events}) > 0;
}

static void show_progress(const struct progress *progress)
{
    const struct campaign *campaign = progress->campaign;
    const uint32_t done = campaign->judged + campaign->unsupported;
    const unsigned blocks = coverage_count(campaign->coverage);
    char what[96];
    if (blocks > 0)
        g_snprintf(what, sizeof what, "%u programs, %u blocks, %u findings", done, blocks,
                   campaign->groups->len);
    else
        g_snprintf(what, sizeof what, "%u programs, %u findings", done, campaign->groups->len);
    const double of_time = campaign->duration > 0 ? (double)(clock_now() - progress->began) /
                                                        (double)campaign->duration
                                                  : 0;
    progress_show(what, MIN(MAX((double)done / campaign->programs, of_time), 0.99));
}

static void try_program(struct progress *progress, uint32_t number, struct fork_server *server)
{
    struct campaign *campaign = progress->campaign;
    struct choices choices = choices_new(campaign->seed, number);
    if (campaign->corpus != NULL)
        corpus_choose(campaign->corpus, number - 1, &choices);
    g_autofree char *source = generate_from(&choices, &campaign->limits);
    struct test_case *test_case = generated_case(source);
    const struct run_options options = {
        campaign->time_limit, .coverage = campaign->coverage,
        .sample = 1 + choices_random(&choices, INT32_MAX), .server = server,
        .wants_events = is_driver(campaign->target) || campaign->corpus != NULL};
    struct run run = run_case(test_case, campaign->target, &options);
    g_autoptr(GError) error = NULL;
    if (is_worth_keeping(campaign, &run))
        corpus_keep(campaign->corpus, &choices, source, run.is_simulated && run.schedule_count == 0,
                    &error);

    g_mutex_lock(&progress->lock);
    if (error != NULL && campaign->error == NULL)
        campaign->error = g_steal_pointer(&error);
    campaign->stopped |= campaign->error != NULL;
    record_run(progress, number, source, &run);
    show_progress(progress);
    g_mutex_unlock(&progress->lock);
    run_clear(&run);
    case_free(test_case);
    choices_clear(&choices);
}

/* The number of the next program, or 0 if there is none. */
static uint32_t take_number(struct progress *progress)
{
    const struct campaign *campaign = progress->campaign;
    g_mutex_lock(&progress->lock);
    const bool is_over =
        campaign->stopped || progress->started == campaign->programs ||
        (campaign->duration > 0 && clock_now() - progress->began >= campaign->duration);
    const uint32_t number = is_over ? 0 : ++progress->started;
    g_mutex_unlock(&progress->lock);
    return number;
}

static void try_programs(size_t thread, void *data)
{
    struct progress *progress = data;
    struct fork_server *server = fork_server_new(&progress->campaign->target->setup);
    for (uint32_t number; (number = take_number(progress)) != 0;)
        try_program(progress, number, server);
    fork_server_free(server);
}

/* ---- Shrinking ---- */

struct shrinking {
    const struct campaign *campaign;
    struct finding_group *group;
    int tries;
    uint64_t began;
    struct fork_server *server;
    GHashTable *rejected; /* the sources that did not show the finding */
    bool is_steady;
};

/* With a server it is a step of shrinking, and becomes the group's example if it shows the fault. A
 * driver's start counts towards its time limit. */
static bool try_once(const struct campaign *campaign, struct finding_group *group,
                     const char *source, const struct target *target, struct fork_server *server,
                     bool *hung)
{
    const bool keeps = server != NULL;
    const uint64_t limit = is_driver(target)              ? 3 * SHRINKING_TIME_LIMIT
                           : keeps && group->is_simulated ? SIMULATED_TIME_LIMIT
                                                          : SHRINKING_TIME_LIMIT;
    const struct run_options options = {.time_limit = limit, .server = server};
    struct run run;
    g_autofree char *shown = try_for_fault(
        source, &group->fault, run_case, &(struct run_setup){.target = target, .options = &options},
        campaign->known, &run, hung);
    if (shown == NULL)
        return false;
    g_autoptr(GArray) faults = faults_of(&run, target, campaign->known);
    for (guint i = 0; keeps && i < faults->len; i++)
        if (is_same_fault(&g_array_index(faults, struct fault, i), &group->fault))
            take_example(group, shown, g_array_index(faults, struct fault, i).message);
    run_clear(&run);
    return true;
}

static int count_repeats(const struct campaign *campaign, struct finding_group *group,
                         const char *source, const struct target *target, int runs)
{
    int count = 0;
    bool hung = false;
    for (int i = 0; i < runs && !hung; i++)
        count += try_once(campaign, group, source, target, NULL, &hung);
    return count;
}

static bool is_steady(const struct campaign *campaign, struct finding_group *group,
                      const char *source)
{
    return count_repeats(campaign, group, source, campaign->target, 1) == 1 &&
           count_repeats(campaign, group, source, campaign->target, TRIES) == TRIES;
}

static bool shows(const char *source, void *data)
{
    const struct shrinking *shrinking = data;
    const struct campaign *campaign = shrinking->campaign;
    if (g_hash_table_contains(shrinking->rejected, source))
        return false;
    if (clock_now() - shrinking->began >= campaign->shrink_time) {
        shrinking->group->ran_out_of_time = true;
        return false;
    }
    struct test_case *test_case = generated_case(source);
    /* Without threads, a simulated run always goes the same way. */
    const bool is_exact =
        shrinking->group->is_simulated && !(test_case->needs & (NEEDS(JOB) | NEEDS(SLOW_JOB))) &&
        program_count(test_case->program, OP_THREAD) + program_count(test_case->program, OP_RACE) ==
            0;
    case_free(test_case);
    /* A fault that comes each time must not be shrunk into one that comes by luck. */
    const bool must_repeat = !is_exact && shrinking->is_steady;
    const int tries = is_exact || must_repeat ? 1 : shrinking->tries;
    bool hung = false;
    for (int try = 0; try < tries && !hung; try++)
        if ((!must_repeat || is_steady(campaign, shrinking->group, source)) &&
            try_once(campaign, shrinking->group, source, campaign->target, shrinking->server,
                     &hung))
            return true;
    g_hash_table_add(shrinking->rejected, g_strdup(source));
    return false;
}

static bool is_quick_on_the_real_clock(const struct finding_group *group,
                                       const struct program *program)
{
    for (uint32_t i = 0; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (op_makes(statement->op, TIMER_KINDS) && statement->number > SHRINKING_TIME_LIMIT / 4)
            return false;
    }
    return group->fault.verdict != VERDICT_TIMEOUT;
}

static void shrink_finding(size_t index, void *data)
{
    const struct campaign *campaign = data;
    struct finding_group *group = campaign->groups->pdata[index];
    const bool can_shrink = group->fault.verdict != VERDICT_ERROR;
    if (can_shrink) {
        g_autoptr(GHashTable) rejected =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        struct shrinking shrinking = {campaign,
                                      group,
                                      TRIES,
                                      clock_now(),
                                      fork_server_new(&campaign->target->setup),
                                      rejected,
                                      .is_steady = false};
        shrinking.is_steady = !is_driver(campaign->target) && campaign->shrink_time > 0 &&
                              group->fault.verdict != VERDICT_TIMEOUT &&
                              is_steady(campaign, group, group->result->source);
        /* If it survives the pruning, it depends little on timing, so one try is enough. */
        if (group->pruned != NULL && shows(group->pruned, &shrinking))
            shrinking.tries = 1;
        g_autofree char *first = g_strdup(group->result->source);
        g_free(shrink(first, shows, &shrinking));
        fork_server_free(shrinking.server);
    }
    struct test_case *test_case = generated_case(group->result->source);
    group->statements = written_statements(test_case->program);
    if (can_shrink && !group->ran_out_of_time)
        group->repeats =
            count_repeats(campaign, group, group->result->source, campaign->target, REPEATS);
    if (group->repeats >= 0 && group->is_simulated &&
        is_quick_on_the_real_clock(group, test_case->program)) {
        struct target on_real_clock = *campaign->target;
        on_real_clock.clock = CHOOSE_REAL;
        group->real_repeats =
            count_repeats(campaign, group, group->result->source, &on_real_clock, REPEATS);
    }
    if (campaign->base != NULL) {
        struct target base = *campaign->base;
        base.clock = campaign->target->clock;
        /* A finding that comes by luck must not be blamed on the change. */
        const int runs = group->repeats == REPEATS ? REPEATS : 10 * REPEATS;
        for (int i = 0; i < runs && !group->is_on_base; i++)
            group->is_on_base = count_repeats(campaign, group, group->result->source, &base, 1) > 0;
    }
    case_free(test_case);
}

static int by_rule_and_pattern(const void *a, const void *b)
{
    const struct finding_group *left = *(void *const *)a, *right = *(void *const *)b;
    return g_strcmp0(left->fault.rule, right->fault.rule)
               ?: strcmp(left->fault.pattern, right->fault.pattern);
}

static void free_finding(void *data)
{
    struct finding_group *group = data;
    schema_free(&case_schema, group->result);
    g_free(group->pruned);
    g_free(group->saved_as);
    g_free(group);
}

void campaign_set_target(struct campaign *campaign, const struct target *target)
{
    const bool simulates = target->clock == CHOOSE_SIMULATED ||
                           (target->clock != CHOOSE_REAL && survey_simulation(target) == NULL);
    campaign->target = target;
    campaign->limits = limits_for(target, run_find_support(target), simulates);
}

void campaign_run(struct campaign *campaign)
{
    campaign->groups = g_ptr_array_new_with_free_func(free_finding);
    struct progress progress = {campaign, .began = clock_now()};
    batch_each(NULL, campaign->threads, campaign->threads, try_programs, &progress);
    progress_show("", 1);
    campaign->seconds = seconds_since(progress.began);
    g_ptr_array_sort(campaign->groups, by_rule_and_pattern);
    batch_each("shrinking", campaign->groups->len, campaign->threads, shrink_finding, campaign);
}

void campaign_clear(struct campaign *campaign)
{
    g_ptr_array_unref(campaign->groups);
}
