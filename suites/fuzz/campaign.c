#include "suites/fuzz/campaign.h"

#include <string.h>

#include "adapters/harness/common/clock.h"
#include "results/format/failure.h"
#include "suites/fuzz/generate.h"
#include "suites/fuzz/prune.h"
#include "suites/fuzz/shrink.h"
#include "suites/run/batch.h"
#include "suites/run/driver.h"
#include "suites/run/survey.h"

/* A smaller program may hang where the first did not, and each try of it costs this much. */
#define SHRINKING_TIME_LIMIT LC_SECOND

enum {
    TRIES = 3,       /* before a smaller program is taken not to show the fault */
    HANG_LIMIT = 16, /* a loop that hangs this often is not worth waiting for */
};

/* One way in which a run went wrong. */
struct fault {
    const char *rule; /* NULL for a crash or a hang that breaks no rule in particular */
    const char *pattern, *message;
    char *ending; /* as in struct failure */
};

/* Every `core` finding; and a `node` one only if it came first, as the rest may be its effects.
 */
static GArray *faults_of(const struct run *run, const struct target *target)
{
    GArray *faults = g_array_new(FALSE, FALSE, sizeof(struct fault));
    const GArray *findings = run->judgement.findings;
    for (guint i = 0; findings != NULL && i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        struct fault fault = {finding->rule->id, finding->pattern, run->sentences->pdata[i], NULL};
        if (is_claimed(finding->rule, target) &&
            (i == 0 || finding->rule->profile == LC_PROFILE_CORE))
            g_array_append_val(faults, fault);
    }
    const struct failure *first = run->failures->len > 0 ? run->failures->pdata[0] : NULL;
    struct fault ending = {NULL, verdict_names[run->verdict], run->message,
                           first != NULL ? first->ending : NULL};
    if (run->ending == ENDING_WRONG && run->rule != NULL)
        ending = (struct fault){run->rule->id, run->rule->id, run->message, NULL};
    if (run->verdict == VERDICT_CRASH || (run->verdict >= VERDICT_FAIL && faults->len == 0))
        g_array_append_val(faults, ending);
    return faults;
}

static bool is_of(const struct finding_group *group, const struct fault *fault)
{
    return g_strcmp0(group->result->broken_rule, fault->rule) == 0 &&
           strcmp(group->result->name, fault->pattern) == 0 &&
           g_strcmp0(group->ending, fault->ending) == 0;
}

static struct test_case *case_of(const char *source)
{
    GError *error = NULL;
    struct test_case *test_case =
        case_from_text("fuzz", "program", "a generated program", source, &error);
    g_assert_no_error(error);
    return test_case;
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
    if (run->events != NULL && result->broken_rule != NULL)
        group->pruned =
            prune_by_history(result->source, (struct history){run->events, run->judgement.events},
                             run->facts, result->broken_rule, result->name);
}

static struct finding_group *finding_for(struct campaign *campaign, const struct fault *fault,
                                         enum verdict verdict)
{
    for (guint i = 0; i < campaign->groups->len; i++)
        if (is_of(campaign->groups->pdata[i], fault))
            return campaign->groups->pdata[i];

    struct finding_group *group = g_new(struct finding_group, 1);
    *group = (struct finding_group){schema_new(&case_schema), .first = UINT32_MAX, .repeats = -1,
                                    .real_repeats = -1};
    group->result->loop = g_strdup(campaign->target->spec.label);
    group->result->suite = g_strdup("fuzz");
    group->result->name = g_strdup(fault->pattern);
    group->result->broken_rule = g_strdup(fault->rule);
    group->result->verdict =
        fault->rule != NULL && verdict != VERDICT_TIMEOUT ? VERDICT_FAIL : verdict;
    group->ending = g_strdup(fault->ending);
    const enum verdict own_verdict = group->result->verdict;
    failures_add(
        group->result->failures,
        &(struct failure){own_verdict, group->result->broken_rule,
                          .ending = own_verdict == VERDICT_TIMEOUT ? "timeout" : group->ending});
    known_apply(campaign->known, &campaign->target->description, group->result);
    g_ptr_array_add(campaign->groups, group);
    return group;
}

static void record_run(struct campaign *campaign, uint32_t number,
                       const struct test_case *test_case, const struct run *run)
{
    if (run->verdict == VERDICT_UNSUPPORTED)
        campaign->unsupported++;
    else
        campaign->judged++;

    g_autoptr(GArray) faults = faults_of(run, campaign->target);
    for (guint i = 0; i < faults->len; i++) {
        const struct fault *fault = &g_array_index(faults, struct fault, i);
        struct finding_group *group = finding_for(campaign, fault, run->verdict);
        group->count++;
        if (number < group->first) {
            group->first = number;
            take_example(group, test_case->source, fault->message);
            prune_example(group, run);
        }
        if (group->count == 1 && campaign->on_finding != NULL)
            campaign->on_finding(campaign, group);
        bool hangs_often = run->verdict == VERDICT_TIMEOUT && group->count >= HANG_LIMIT;
        campaign->stopped |= !group->result->known && (campaign->stops_at_first || hangs_often);
    }
}

static void try_program(size_t index, void *data)
{
    struct campaign *campaign = data;
    if (campaign->stopped)
        return;
    uint32_t number = (uint32_t)index + 1;
    g_autofree char *source = generate_program(campaign->seed, number, &campaign->limits);
    struct test_case *test_case = case_of(source);
    const struct run_options options = {campaign->time_limit,
                                        .wants_events = is_driver(campaign->target)};
    struct run run = run_case(test_case, campaign->target, &options);
    g_mutex_lock(&campaign->lock);
    record_run(campaign, number, test_case, &run);
    g_mutex_unlock(&campaign->lock);
    run_clear(&run);
    case_free(test_case);
}

struct shrinking {
    const struct campaign *campaign;
    struct finding_group *group;
    int tries;
    uint64_t began;
    GHashTable *rejected; /* the sources that did not show the finding */
};

/* A driver's start counts towards its limit. */
static uint64_t shrinking_time_limit(const struct target *target)
{
    return (is_driver(target) ? 3 : 1) * SHRINKING_TIME_LIMIT;
}

enum outcome_of_try {
    TRY_SHOWS,
    TRY_PASSES,
    TRY_HANGS, /* and does not show the finding */
};

/* If it shows the finding, `message` gets a new copy of what is said about that. */
static enum outcome_of_try try_once(const struct finding_group *group,
                                    const struct test_case *test_case, const struct target *target,
                                    char **message)
{
    struct run run = run_case(test_case, target,
                              &(struct run_options){.time_limit = shrinking_time_limit(target)});
    g_autoptr(GArray) faults = faults_of(&run, target);
    const bool hung = run.verdict == VERDICT_TIMEOUT || run.verdict == VERDICT_ERROR;
    enum outcome_of_try outcome = hung ? TRY_HANGS : TRY_PASSES;
    /* The smaller program must end, unless not ending is the finding. */
    for (guint i = 0; (!hung || run.verdict == group->result->verdict) && i < faults->len; i++) {
        const struct fault *fault = &g_array_index(faults, struct fault, i);
        if (is_of(group, fault) && outcome != TRY_SHOWS) {
            outcome = TRY_SHOWS;
            *message = g_strdup(fault->message);
        }
    }
    run_clear(&run);
    return outcome;
}

static bool shows(const char *source, void *data)
{
    const struct shrinking *shrinking = data;
    if (g_hash_table_contains(shrinking->rejected, source))
        return false;
    if (clock_now() - shrinking->began >= shrinking->campaign->shrink_time) {
        shrinking->group->ran_out_of_time = true;
        return false;
    }
    struct test_case *test_case = case_of(source);
    /* Without threads, a simulated run always goes the same way. */
    const bool is_exact =
        shrinking->campaign->limits.is_simulated && !(test_case->needs & NEEDS(JOB));
    g_autofree char *message = NULL;
    enum outcome_of_try outcome = TRY_PASSES;
    for (int try = 0; try < (is_exact ? 1 : shrinking->tries) && outcome == TRY_PASSES; try++)
        outcome = try_once(shrinking->group, test_case, shrinking->campaign->target, &message);
    if (outcome == TRY_SHOWS)
        take_example(shrinking->group, source, message);
    else
        g_hash_table_add(shrinking->rejected, g_strdup(source));
    case_free(test_case);
    return outcome == TRY_SHOWS;
}

static int count_repeats(const struct finding_group *group, const struct test_case *test_case,
                         const struct target *target)
{
    int count = 0;
    for (int i = 0; i < REPEATS; i++) {
        g_autofree char *message = NULL;
        count += try_once(group, test_case, target, &message) == TRY_SHOWS;
    }
    return count;
}

static bool is_quick_on_the_real_clock(const struct program *program)
{
    for (uint32_t i = 0; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (op_makes(statement->op, TIMER_KINDS) && statement->number > SHRINKING_TIME_LIMIT / 4)
            return false;
    }
    return true;
}

static void shrink_finding(size_t index, void *data)
{
    const struct campaign *campaign = data;
    struct finding_group *group = campaign->groups->pdata[index];
    /* Any program can be shrunk to one that hangs by its own fault, and so shows nothing. */
    const bool can_shrink =
        group->result->broken_rule != NULL || group->result->verdict == VERDICT_CRASH;
    if (can_shrink) {
        g_autoptr(GHashTable) rejected =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        struct shrinking shrinking = {campaign, group, TRIES, clock_now(), rejected};
        /* If it survives the pruning, it depends little on timing, so one try is enough. */
        if (group->pruned != NULL && shows(group->pruned, &shrinking))
            shrinking.tries = 1;
        g_autofree char *first = g_strdup(group->result->source);
        g_free(shrink(first, shows, &shrinking));
    }
    struct test_case *test_case = case_of(group->result->source);
    group->statements = written_statements(test_case->program);
    if (can_shrink)
        group->repeats = count_repeats(group, test_case, campaign->target);
    if (can_shrink && campaign->limits.is_simulated &&
        is_quick_on_the_real_clock(test_case->program)) {
        struct target on_real_clock = *campaign->target;
        on_real_clock.clock = CHOOSE_REAL;
        group->real_repeats = count_repeats(group, test_case, &on_real_clock);
    }
    case_free(test_case);
}

static int by_rule_and_pattern(const void *a, const void *b)
{
    const struct finding_group *left = *(void *const *)a, *right = *(void *const *)b;
    int order = g_strcmp0(left->result->broken_rule, right->result->broken_rule);
    return order != 0 ? order : strcmp(left->result->name, right->result->name);
}

static void free_finding(void *data)
{
    struct finding_group *group = data;
    schema_free(&case_schema, group->result);
    g_free(group->pruned);
    g_free(group->ending);
    g_free(group->saved_as);
    g_free(group);
}

void campaign_set_target(struct campaign *campaign, struct target *target)
{
    const struct support_table support = run_find_support(target);
    if (target->clock == CHOOSE_NO_CLOCK && survey_simulation(target) == NULL)
        target->clock = CHOOSE_SIMULATED;
    campaign->target = target;
    campaign->limits = (struct generator_limits){
        .available = support.native | support.layered,
        .is_simulated = target->clock == CHOOSE_SIMULATED,
        .min_delay = target->description.min_delay,
    };
    for (enum op op = 0; op < OP_COUNT; op++)
        campaign->limits.lacks[op] =
            driver_lacks(target, op) || (campaign->limits.is_simulated && op_has(op, IS_REAL_TIME));
}

void campaign_run(struct campaign *campaign)
{
    campaign->groups = g_ptr_array_new_with_free_func(free_finding);
    gint64 start = g_get_monotonic_time();
    batch_each("programs", campaign->programs, campaign->threads, try_program, campaign);
    campaign->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    g_ptr_array_sort(campaign->groups, by_rule_and_pattern);
    batch_each("shrinking", campaign->groups->len, campaign->threads, shrink_finding, campaign);
}

void campaign_clear(struct campaign *campaign)
{
    g_ptr_array_unref(campaign->groups);
}
