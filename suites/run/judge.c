/*
 * A run's verdict is verdict_of(ending, severity), in spec/verdict.c. This file works out those two
 * arguments, picks the one rule that is blamed, and writes the message.
 */
#include "suites/run/judge.h"

#include <string.h>

#include "results/format/failure.h"
#include "suites/check/place.h"
#include "suites/check/trace.h"
#include "suites/child/probe.h"
#include "suites/child/request.h"

enum {
    DEFAULT_POOL = 4,
    LARGEST_POOL = 1024,
    ORDER_LIMIT = 64 << 20, /* bytes */
    STEP_LIMIT = 200,
};

static const struct request *request_in(const struct child *child)
{
    return (const struct request *)(const void *)child->record->payload;
}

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

/*
 * Gives the verdict for a finding, and takes over its message. A crash is not the finding's doing,
 * and a timeout is only if the loop was waiting.
 */
static void blame(struct run *run, const struct rule *rule, bool claimed, char *message)
{
    run->verdict = verdict_of(run->ending, claimed ? SEVERITY_CLAIMED : SEVERITY_UNCLAIMED);
    const bool is_cause = run->verdict != VERDICT_CRASH && !run->hung_in_a_call &&
                          (claimed || run->verdict == VERDICT_DIFFERS);
    run->rule = is_cause ? rule : NULL;
    if (is_cause || claimed)
        run->message = join(message, run->message);
    else
        g_free(message);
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

/* For an order or a wait that is legal under `core`, and is not Node's. */
static void blame_on_node_profile(struct run *run, const struct run_setup *setup,
                                  const char *message)
{
    blame(run, first_node_rule(setup->test_case->program),
          setup->target->description.profile == LC_PROFILE_NODE, g_strdup(message));
}

/* ---- Findings ---- */

/* The output of a run that did not complete need only be the start of an expected one. */
static bool is_expected(const struct program *program, const char *order, bool complete)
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

enum relevance {
    RELEVANCE_NONE,
    RELEVANCE_EXPLAINS_ORDER,
    RELEVANCE_CLAIMED_OR_NAMED,
    RELEVANCE_CORE,
};

/* A loop with phases of its own would differ in nearly every case. So a rule that it does not claim
 * counts only where the case is about it, or where the order was unexpected. */
static enum relevance relevance_of(const struct run_setup *setup, const struct rule *rule,
                                   bool order_was_unexpected)
{
    if (rule->profile == LC_PROFILE_CORE)
        return RELEVANCE_CORE;
    if (is_claimed(rule, setup->target) || case_names_rule(setup->test_case, rule->id))
        return RELEVANCE_CLAIMED_OR_NAMED;
    if (order_was_unexpected || setup->test_case->program->rules->len == 0)
        return RELEVANCE_EXPLAINS_ORDER;
    return RELEVANCE_NONE;
}

/* The first of the most relevant findings, since those after it may be its effects. */
static const struct finding *decisive_finding(const struct run_setup *setup, const GArray *findings,
                                              bool order_was_unexpected)
{
    const struct finding *best = NULL;
    enum relevance best_relevance = RELEVANCE_NONE;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        const enum relevance relevance = relevance_of(setup, finding->rule, order_was_unexpected);
        if (relevance > best_relevance) {
            best = finding;
            best_relevance = relevance;
        }
    }
    return best;
}

/* What the checker found at the end of a run that hung is why it did, whatever came before. */
static const struct finding *cause_of_hang(const GArray *findings, struct history history)
{
    if (findings->len == 0)
        return NULL;
    const struct finding *last = &g_array_index(findings, struct finding, findings->len - 1);
    for (uint32_t i = last->event + 1; i < history.length; i++)
        if (history.events[i].type == EVENT_BEGIN)
            return NULL;
    return last->rule->profile == LC_PROFILE_CORE ? last : NULL;
}

static unsigned pool_size_of(const struct run_setup *setup)
{
    char **environment = setup->target->setup.environment;
    const struct program *program = setup->test_case->program;
    if (program_count(program, OP_POOL_ENV) > 0)
        return 0;
    if (program->pool > 0)
        return MIN(program->pool, LARGEST_POOL);
    const bool is_inherited = setup->options->inherits_pool &&
                              (g_environ_getenv(environment, "UV_THREADPOOL_SIZE") != NULL ||
                               g_environ_getenv(environment, "PL_THREADPOOL_SIZE") != NULL);
    return is_inherited ? 0 : DEFAULT_POOL;
}

static struct facts facts_of(const struct run *run, const struct run_setup *setup,
                             const struct child *child)
{
    const bool hung_in_its_wait = child->ending == ENDING_TIMED_OUT && !run->hung_in_a_call;
    return (struct facts){
        .resolution = setup->target->description.timer_resolution,
        .pool = pool_size_of(setup),
        .is_from_driver = is_driver(setup->target),
        .is_simulated = setup->simulates,
        .is_injected = setup->attempt > 0,
        .hung_for = hung_in_its_wait ? setup->options->time_limit : 0,
        .is_stuck = child->was_stuck,
        .owed_notices = request_in(child)->observations.owed_notices,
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

static void attach_trace(struct run *run, const struct run_setup *setup, struct history history,
                         const struct finding *finding)
{
    const struct program *program = setup->test_case->program;
    const bool needs_explaining = finding == NULL || !is_claimed(finding->rule, setup->target);
    if (needs_explaining && run->ending != ENDING_REPORTED && run->ending != ENDING_WRONG)
        run->message = join(run->message, g_strdup(run->judgement.kept_alive));
    run->message = join(run->message, trace_victim(program, history));
    run->message = join(run->message, g_strdup(run->judgement.measured));
    if (setup->options->wants_trace)
        run->trace = trace_table(program, history, finding);
    if (setup->options->wants_steps)
        trace_steps(program, history, finding != NULL ? finding->event : 0, STEP_LIMIT, run->steps);
}

static void judge_findings(struct run *run, const struct run_setup *setup, struct history history)
{
    const bool complete = run->ending == ENDING_COMPLETE;
    const bool unexpected = !is_expected(setup->test_case->program, run->order, complete);
    const GArray *findings = run->judgement.findings;
    const struct finding *finding =
        run->ending == ENDING_TIMED_OUT ? cause_of_hang(findings, history) : NULL;
    if (finding == NULL)
        finding = decisive_finding(setup, findings, unexpected);
    /* A rule that the loop does not claim says nothing about why the run did not complete. */
    if (finding != NULL && !is_claimed(finding->rule, setup->target) && !complete &&
        run->ending != ENDING_WAITING)
        finding = NULL;

    run->decisive =
        finding != NULL ? (int)(finding - (const struct finding *)(void *)findings->data) : -1;
    if (finding != NULL)
        blame(run, finding->rule, is_claimed(finding->rule, setup->target),
              g_strdup(run->sentences->pdata[run->decisive]));
    else if (run->ending == ENDING_WAITING)
        blame_on_node_profile(run, setup, "the loop waits where Node would go on");
    else if (unexpected && (complete || run->ending == ENDING_TIMED_OUT))
        blame_on_node_profile(run, setup, "the order is not an expected one");
    if (run->ending == ENDING_FAILED || run->ending == ENDING_REPORTED)
        g_clear_pointer(&run->order, g_free); /* an output that was cut short is no outcome */
    attach_trace(run, setup, history, finding);
}

static void overrule(struct run *run, enum ending ending, char *message)
{
    run->ending = ending;
    run->verdict = verdict_of(ending, SEVERITY_NONE);
    run->rule = NULL;
    run->message = join(run->message, message);
}

static void judge_history(struct run *run, const struct run_setup *setup, const struct child *child)
{
    const struct program *program = setup->test_case->program;
    struct history history = history_in(child, program);
    run->facts = facts_of(run, setup, child);
    run->judgement = check_history(program, history, run->facts);
    history.length = run->judgement.events;
    for (guint i = 0; i < run->judgement.findings->len; i++)
        g_ptr_array_add(run->sentences,
                        finding_sentence(&g_array_index(run->judgement.findings, struct finding, i),
                                         program, history));
    if (setup->options->wants_events)
        run->events = g_memdup2(history.events, history.length * sizeof *history.events);
    if (!run->judgement.sound ||
        (child->ending == ENDING_COMPLETE && run->judgement.kept_alive != NULL))
        overrule(run, ENDING_CRASHED, g_strdup("its history was overwritten"));
    else if (history.length == 0 && child->ending == ENDING_TIMED_OUT && is_driver(setup->target))
        overrule(run, ENDING_FAILED, g_strdup("the driver had not yet started"));
    else if ((run->order = trace_order(program, history, ORDER_LIMIT)) == NULL)
        overrule(run, ENDING_FAILED,
                 g_strdup_printf("the output is past the limit of %d MiB", ORDER_LIMIT >> 20));
    else
        judge_findings(run, setup, history);
}

/* ---- The ending ---- */

/* The place goes ahead of whatever the child printed. */
static char *with_place(char *message, const struct observations *observations)
{
    g_autofree char *place = place_describe(observations);
    if (place == NULL)
        return message;
    g_autofree char *old = message;
    const int head = (int)strcspn(old, ";");
    return g_strdup_printf("%.*s, %s%s", head, old, place, old + head);
}

static void take_ending(struct run *run, const struct run_setup *setup, const struct child *child)
{
    const struct observations *observations = &request_in(child)->observations;
    const bool timed_out = child->ending == ENDING_TIMED_OUT;
    /* The message of a loop that has given up names the call itself. */
    if (timed_out || (child->ending == ENDING_CRASHED && child->record->state != RECORD_BROKEN))
        run->message = with_place(run->message, observations);
    run->hung_in_a_call = timed_out && !place_is_wait(observations);
    if (timed_out && !run->hung_in_a_call && child->was_asleep &&
        setup->test_case->program->may_wait)
        run->ending = ENDING_WAITING;
    if (child->ending == ENDING_WRONG)
        run->rule = rule_find("accepts-work");
    run->verdict = verdict_of(run->ending, SEVERITY_NONE);
}

/* The layer ends most runs on some loops, which matters only where ending is the point. */
static enum support support_of(const struct run_setup *setup, const struct child *child)
{
    const capabilities incidental = NEEDS(EXIT) & ~setup->test_case->needs;
    return request_in(child)->observations.layered & ~incidental ? SUPPORT_LAYERED : SUPPORT_NATIVE;
}

/* As in struct failure, in a new string. */
static char *ending_name(const struct run *run, const struct child *child)
{
    if (run->verdict != VERDICT_CRASH)
        return run->verdict == VERDICT_TIMEOUT ? g_strdup("timeout") : NULL;
    if (child->signal != 0 && sigabbrev_np(child->signal) != NULL)
        return g_strconcat("SIG", sigabbrev_np(child->signal), NULL);
    return g_strdup(child->exited_early ? "exit" : "crash");
}

static void list_failures(struct run *run, const struct run_setup *setup, const struct child *child)
{
    g_autofree char *ending = ending_name(run, child);
    failures_add(run->failures,
                 &(struct failure){run->verdict, run->rule != NULL ? run->rule->id : NULL, ending,
                                   .message = run->message});
    const GArray *findings = run->judgement.findings;
    for (guint i = 0; findings != NULL && i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (is_claimed(finding->rule, setup->target))
            failures_add(run->failures, &(struct failure){VERDICT_FAIL, finding->rule->id,
                                                          .message = run->sentences->pdata[i]});
    }
}

void judge_run(struct run *run, const struct run_setup *setup, struct child *child)
{
    run->ending = child->ending;
    run->verdict = verdict_of(child->ending, SEVERITY_NONE);
    run->message = g_steal_pointer(&child->message);
    if (child->record == NULL || child->ending == ENDING_UNSUPPORTED)
        return;

    take_ending(run, setup, child);
    if (!is_driver(setup->target))
        run->support = support_of(setup, child);
    judge_history(run, setup, child);
    const struct probe *probe = setup->test_case->probe;
    if (run->verdict == VERDICT_CRASH && probe != NULL && probe->if_crashed != NULL)
        run->rule = rule_find(probe->if_crashed);
    if (run->judgement.ends_in_fork &&
        (run->verdict == VERDICT_CRASH || run->ending == ENDING_WRONG))
        run->rule = rule_find("fork-carries-on");

    if (child->shortage != NULL && run->verdict != VERDICT_PASS)
        overrule(run, ENDING_FAILED,
                 g_strdup_printf("the machine had refused %s", child->shortage));
    if (verdict_is_failure(run->verdict))
        list_failures(run, setup, child);
    run->injection = g_steal_pointer(&child->injection);
    run->failed_call = g_steal_pointer(&child->failed_call);
}
