/*
 * The statements that measure. A busy machine can spoil any one try, so most are judged by their
 * best, when the program has ended. No pause can make a timer early, so `on-time` is judged by its
 * worst, and so is `prompt` on the simulated clock.
 */
#include "suites/check/judges.h"

/* What has been seen at one statement. */
struct measure {
    uint32_t statement, event;
    unsigned tries;
    int64_t extreme; /* of the try by which it is judged */
    uint64_t promise;
};

static int compare_indexes(const void *a, const void *b, void *unused)
{
    return (int)GPOINTER_TO_UINT(a) - (int)GPOINTER_TO_UINT(b);
}

static struct measure *measure_for(struct checker *checker, uint32_t statement)
{
    if (checker->measures == NULL)
        checker->measures = g_tree_new_full(compare_indexes, NULL, NULL, g_free);
    struct measure *measure = g_tree_lookup(checker->measures, GUINT_TO_POINTER(statement));
    if (measure == NULL) {
        measure = g_new0(struct measure, 1);
        measure->statement = statement;
        g_tree_insert(checker->measures, GUINT_TO_POINTER(statement), measure);
    }
    return measure;
}

static void add_try(struct checker *checker, int64_t value, bool keeps_least)
{
    const struct event *event = event_at(&checker->model, checker->model.at);
    struct measure *measure = measure_for(checker, event->statement);
    if (measure->tries++ == 0 || (value < measure->extreme) == keeps_least)
        measure->extreme = value;
    measure->promise = event->value;
    measure->event = checker->model.at;
}

void take_measure(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct event *event = event_at(model, model->at);
    const struct handle_state *running = model->running;
    const enum op op = statement_at(model->program, event->statement)->op;
    const int64_t waited =
        (int64_t)(time_at(model, running->changed) - time_at(model, running->scheduled));
    if (op == OP_CPU_START)
        checker->cpu_start = event->value;
    else if (op == OP_CPU_UNDER)
        add_try(checker, (int64_t)(event->value - checker->cpu_start), true);
    else if (op == OP_PROMPT && running->caused != 0 && running->caused < running->changed)
        add_try(checker,
                (int64_t)(time_at(model, running->changed) - time_at(model, running->caused)),
                !model->facts.is_simulated);
    else if (op == OP_WITHIN || op == OP_BEYOND)
        add_try(checker, waited, op == OP_WITHIN);
    else if (op == OP_ON_TIME && running->kind == KIND_TIMEOUT &&
             running->scheduled < running->changed)
        add_try(checker, (int64_t)running->argument - waited, false);
}

/* A bound on time is the scenario's own, so missing it breaks the rule that the scenario names. */
static const char *named_rule(const struct program *program, const char *fallback)
{
    const struct rule *rule = program->rules->len > 0 ? rule_find(program->rules->pdata[0]) : NULL;
    return rule != NULL ? rule->id : fallback;
}

/* Returns whether the bound was kept. */
static bool judge_measure(struct checker *checker, const struct measure *measure)
{
    const struct model *model = &checker->model;
    const struct statement *statement = statement_at(model->program, measure->statement);
    const enum op op = statement->op;
    const bool is_exact = op == OP_PROMPT && model->facts.is_simulated;
    int64_t bound = (int64_t)statement->number;
    if (op == OP_PROMPT)
        bound = (int64_t)(is_exact ? SIMULATED_WAKING_US * LC_US : REAL_WAKING_MS * LC_MS);
    if (op == OP_ON_TIME)
        bound = measure->promise > 0 ? (int64_t)(measure->promise - 1) : INT64_MAX;
    if (op == OP_BEYOND ? measure->extreme >= bound : measure->extreme <= bound)
        return true;

    struct evidence evidence = {.since = measure->event,
                                .word = is_exact ? "worst" : "best",
                                .figures = {(uint64_t)MAX(measure->extreme, 0), measure->tries}};
    if (op == OP_WITHIN || op == OP_BEYOND)
        evidence.rule = named_rule(model->program, op == OP_WITHIN ? "no-stall" : "never-early");
    add_finding(checker,
                op == OP_CPU_UNDER ? FAULT_CPU_BOUND_MISSED
                : op == OP_ON_TIME ? FAULT_PROMISE_MISSED
                                   : FAULT_BOUND_MISSED,
                &evidence);
    return false;
}

static char *describe_measure(const struct statement *statement, const struct measure *measure)
{
    const double ms = (double)MAX(measure->extreme, 0) / LC_MS;
    if (statement->op == OP_ON_TIME)
        return g_strdup_printf("the earliest of %u timers was %.3f ms early", measure->tries, ms);
    if (statement->op == OP_CPU_UNDER)
        return g_strdup_printf("in the best of %u tries it used %.2f ms of processor time",
                               measure->tries, ms);
    if (statement->op == OP_PROMPT)
        return g_strdup_printf("it ran %.3f ms after its cause", ms);
    return g_strdup_printf("in the best of %u tries it ran after %.1f ms", measure->tries, ms);
}

char *judge_measures(struct checker *checker)
{
    const struct program *program = checker->model.program;
    char *note = NULL;
    for (GTreeNode *node = checker->measures != NULL ? g_tree_node_first(checker->measures) : NULL;
         node != NULL; node = g_tree_node_next(node)) {
        const struct measure *measure = g_tree_node_value(node);
        if (judge_measure(checker, measure) && note == NULL)
            note = describe_measure(statement_at(program, measure->statement), measure);
    }
    return note;
}
