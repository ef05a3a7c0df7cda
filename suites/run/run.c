#include "suites/run/run.h"

#include <string.h>

#include "spec/rules.h"
#include "suites/check/trace.h"
#include "suites/child/probe.h"
#include "suites/run/driver.h"

enum {
    DEFAULT_POOL = 4,
    ORDER_LIMIT = 64 << 20, /* bytes */
    STEP_LIMIT = 200,
};

/* What one run is of. */
struct run_setup {
    const struct test_case *test_case;
    const struct target *target;
    const struct run_options *options;
};

/* Two parts of a message, either of which may be NULL. It takes over both. */
static char *join(char *first, char *second)
{
    if (first == NULL || second == NULL)
        return first != NULL ? first : second;
    char *both = g_strjoin("; ", first, second, NULL);
    g_free(first);
    g_free(second);
    return both;
}

static void blame(struct run *run, const struct rule *rule, bool claimed, char *message)
{
    run->verdict = verdict_of(run->ending, claimed ? SEVERITY_CLAIMED : SEVERITY_UNCLAIMED);
    /* A known deviation from a rule must not cover for a crash that follows it. */
    run->rule = run->verdict != VERDICT_CRASH ? rule : NULL;
    run->message = join(message, run->message);
}

static bool meets_expectations(const struct program *program, const char *order, bool complete)
{
    size_t length = strlen(order);
    for (guint i = 0; i < program->expected->len; i++) {
        const char *expected = program->expected->pdata[i];
        if (g_str_has_prefix(expected, order) &&
            (expected[length] == '\0' || (!complete && (length == 0 || expected[length] == ' '))))
            return true;
    }
    return program->expected->len == 0;
}

static const struct rule *first_node_rule(const struct program *program)
{
    for (guint i = 0; i < program->rules->len; i++) {
        const struct rule *rule = rule_find(program->rules->pdata[i]);
        if (rule != NULL && rule->profile == LC_PROFILE_NODE)
            return rule;
    }
    return NULL;
}

/* A loop with phases of its own would differ in nearly every case. So an unclaimed rule counts only
 * where the case is about it, or where the run went astray. */
static int weight_of(const struct run_setup *setup, const struct rule *rule, bool went_astray)
{
    if (rule->profile == LC_PROFILE_CORE)
        return 3;
    if (is_claimed(rule, setup->target) || case_names_rule(setup->test_case, rule->id))
        return 2;
    return went_astray || setup->test_case->program->rules->len == 0;
}

/* The first of the greatest weight: those after it may be its effects. */
static const struct finding *decisive_finding(const struct run_setup *setup, const GArray *findings,
                                              bool went_astray)
{
    const struct finding *best = NULL;
    int best_weight = 0;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        int weight = weight_of(setup, finding->rule, went_astray);
        if (weight > best_weight) {
            best = finding;
            best_weight = weight;
        }
    }
    return best;
}

static struct facts facts_of(const struct run_setup *setup, const struct child *child)
{
    const struct program *program = setup->test_case->program;
    char **environment = setup->target->setup.environment;
    bool inherited = setup->options->inherits_pool &&
                     (g_environ_getenv(environment, "UV_THREADPOOL_SIZE") != NULL ||
                      g_environ_getenv(environment, "PL_THREADPOOL_SIZE") != NULL);
    return (struct facts){
        .resolution = setup->target->description.timer_resolution,
        .pool = program->pool > 0 ? program->pool
                : inherited       ? 0
                                  : DEFAULT_POOL,
        .sees_work = !is_driver(setup->target),
        .hung_for = child->ending == ENDING_TIMED_OUT ? setup->options->time_limit : 0,
    };
}

static struct history history_in(const struct child *child, const struct program *program)
{
    const void *events = child->record->payload + events_offset(program->statements->len);
    struct history history = {events, 0};
    while (history.length < EVENT_LIMIT && history.events[history.length].type != EVENT_NONE)
        history.length++;
    return history;
}

static void tell_story(struct run *run, const struct run_setup *setup, struct history history,
                       const struct finding *finding)
{
    const struct program *program = setup->test_case->program;
    if (finding == NULL || !is_claimed(finding->rule, setup->target))
        run->message = join(run->message, g_strdup(run->judgement.kept_alive));
    run->message = join(run->message, trace_victim(program, history));
    if (setup->options->wants_trace)
        run->trace = trace_table(program, history, finding);
    if (setup->options->wants_steps)
        trace_steps(program, history, finding != NULL ? finding->event : 0, STEP_LIMIT, run->steps);
}

static void give_verdict(struct run *run, const struct run_setup *setup, struct history history,
                         enum ending ending)
{
    const struct program *program = setup->test_case->program;
    bool complete = ending == ENDING_COMPLETE, hung = ending == ENDING_TIMED_OUT;
    bool missed = !meets_expectations(program, run->order, complete);
    const struct finding *finding = decisive_finding(setup, run->judgement.findings, missed);
    if (finding != NULL && !is_claimed(finding->rule, setup->target) && !complete && !missed &&
        finding->event + 1 < history.length)
        finding = NULL; /* nothing ties it to the bad end */

    if (finding != NULL)
        blame(run, finding->rule, is_claimed(finding->rule, setup->target),
              g_strdup(finding->message));
    else if (missed && (complete || hung))
        blame(run, first_node_rule(program), setup->target->description.profile == LC_PROFILE_NODE,
              g_strdup("the order is not an expected one"));
    if (ending == ENDING_FAILED)
        g_clear_pointer(&run->order, g_free); /* a cut output is no outcome */
    tell_story(run, setup, history, finding);
}

static void judge_scenario(struct run *run, const struct run_setup *setup,
                           const struct child *child)
{
    const struct program *program = setup->test_case->program;
    struct history history = history_in(child, program);
    run->judgement = check_history(program, history, facts_of(setup, child));
    history.length = run->judgement.events;
    if (!run->judgement.sound ||
        (child->ending == ENDING_COMPLETE && run->judgement.kept_alive != NULL)) {
        run->verdict = VERDICT_CRASH;
        run->message = join(run->message, g_strdup("its history was overwritten"));
    } else if (history.length == 0 && child->ending == ENDING_TIMED_OUT &&
               is_driver(setup->target)) {
        run->verdict = VERDICT_ERROR;
        run->message = join(run->message, g_strdup("the driver had not yet started"));
    } else if ((run->order = trace_order(program, history, ORDER_LIMIT)) == NULL) {
        run->verdict = VERDICT_ERROR;
        run->message = join(run->message, g_strdup_printf("the output is past the limit of %d MiB",
                                                          ORDER_LIMIT >> 20));
    } else {
        give_verdict(run, setup, history, child->ending);
    }
}

#define TEXT_IN(array)                                                                             \
    ((array)[0] != '\0' ? g_utf8_make_valid(array, (gssize)strnlen(array, sizeof(array))) : NULL)

static const char *rule_for_hang(const struct test_case *test_case,
                                 const struct probe_report *report)
{
    if (report->is_idle)
        return "ends-when-idle";
    return test_case->probe->if_hung != NULL ? test_case->probe->if_hung
                                             : test_case->program->rules->pdata[0];
}

static void judge_probe(struct run *run, const struct run_setup *setup, const struct child *child)
{
    const struct probe_report *report = &((const struct request *)child->record->payload)->report;
    g_autofree char *broken = TEXT_IN(report->rule);
    g_autofree char *order = TEXT_IN(report->order);
    const char *id =
        child->ending == ENDING_TIMED_OUT ? rule_for_hang(setup->test_case, report) : broken;
    const struct rule *rule = id != NULL ? rule_find(id) : NULL;
    run->order =
        order != NULL || report->expected[0] != '\0' ? g_strdup(order != NULL ? order : "") : NULL;
    run->expected = TEXT_IN(report->expected);
    if (id != NULL)
        blame(run, rule, rule == NULL || is_claimed(rule, setup->target), TEXT_IN(report->message));
    else
        run->message = join(run->message, TEXT_IN(report->message));
}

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
    run->ending = child->ending;
    run->verdict = verdict_of(child->ending, SEVERITY_NONE);
    run->message = g_steal_pointer(&child->message);
    if (child->record != NULL && child->ending != ENDING_UNSUPPORTED)
        (is_probe ? judge_probe : judge_scenario)(run, setup, child);
    child_free(child);
}

/* NULL if it can run. */
static char *why_unsupported(const struct test_case *test_case, const struct target *target)
{
    if (test_case->probe != NULL && is_driver(target))
        return g_strdup("a probe needs an adapter");
    for (unsigned i = 0; i < CAP_COUNT; i++)
        if (support_for(target->description.support, test_case->needs & 1U << i) == SUPPORT_ABSENT)
            return g_strdup_printf("the loop lacks the capability '%s'", capability_name(i));
    return NULL;
}

static void free_step(void *step)
{
    schema_free(&step_schema, step);
}

struct run run_case(const struct test_case *test_case, const struct target *target,
                    const struct run_options *options)
{
    struct run run = {.steps = g_ptr_array_new_with_free_func(free_step)};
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
    judgement_clear(&run->judgement);
    g_clear_pointer(&run->steps, g_ptr_array_unref);
}
