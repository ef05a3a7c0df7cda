/*
 * The statements that measure: `within`, `beyond`, `cpu-under` and `on-time`. A busy machine can
 * spoil any one try, so each of the first three is judged by its best, when the loop has ended. No
 * pause can make a timer early, so `on-time` is judged by its worst.
 */
#include "suites/check/judges.h"

/* What has been seen at one statement. */
struct measure {
    uint32_t statement;
    unsigned tries;
    int64_t extreme; /* the least for `within` and `cpu-under`, and else the greatest */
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
    const struct event *event = event_at(&checker->replay, checker->replay.at);
    struct measure *measure = measure_for(checker, event->statement);
    if (measure->tries++ == 0 || (value < measure->extreme) == keeps_least)
        measure->extreme = value;
    measure->promise = event->value;
}

void take_measure(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    const struct event *event = event_at(replay, replay->at);
    const struct handle_state *running = replay->running;
    const enum op op = statement_at(replay->program, event->statement)->op;
    const int64_t waited =
        (int64_t)(time_at(replay, running->changed) - time_at(replay, running->scheduled));
    if (op == OP_CPU_START)
        checker->cpu_start = event->value;
    else if (op == OP_CPU_UNDER)
        add_try(checker, (int64_t)(event->value - checker->cpu_start), true);
    else if (op != OP_ON_TIME)
        add_try(checker, waited, op == OP_WITHIN);
    else if (running->op == OP_TIMEOUT && running->scheduled < running->changed)
        add_try(checker, (int64_t)delay_of(replay, running) - waited, false);
}

/* A bound on time is the scenario's own, so missing it breaks the rule that the scenario names. */
static const char *named_rule(const struct program *program, const char *fallback)
{
    const struct rule *rule = program->rules->len > 0 ? rule_find(program->rules->pdata[0]) : NULL;
    return rule != NULL ? rule->id : fallback;
}

/* NULL if the bound was kept. */
static const char *rule_broken_by(const struct program *program, const struct measure *measure)
{
    const struct statement *statement = statement_at(program, measure->statement);
    const int64_t bound = (int64_t)statement->number;
    switch (statement->op) {
    case OP_WITHIN:
        return measure->extreme > bound ? named_rule(program, "no-stall") : NULL;
    case OP_BEYOND:
        return measure->extreme < bound ? named_rule(program, "never-early") : NULL;
    case OP_CPU_UNDER:
        return measure->extreme > bound ? "sleeps-when-idle" : NULL;
    default:
        return measure->promise > 0 && measure->extreme >= (int64_t)measure->promise ? "never-early"
                                                                                     : NULL;
    }
}

static char *describe_measure(const struct statement *statement, const struct measure *measure)
{
    const double ms = (double)MAX(measure->extreme, 0) / LC_MS;
    if (statement->op == OP_ON_TIME)
        return g_strdup_printf("the earliest of %u timers was %.3f ms early", measure->tries, ms);
    if (statement->op == OP_CPU_UNDER)
        return g_strdup_printf("in the best of %u tries it used %.2f ms of processor time",
                               measure->tries, ms);
    return g_strdup_printf("in the best of %u tries it ran after %.1f ms", measure->tries, ms);
}

char *judge_measures(struct checker *checker)
{
    const struct program *program = checker->replay.program;
    char *note = NULL;
    for (GTreeNode *node = checker->measures != NULL ? g_tree_node_first(checker->measures) : NULL;
         node != NULL; node = g_tree_node_next(node)) {
        const struct measure *measure = g_tree_node_value(node);
        const struct statement *statement = statement_at(program, measure->statement);
        const char *rule = rule_broken_by(program, measure);
        g_autofree char *text = describe_measure(statement, measure);
        g_autoptr(GString) head = g_string_new(NULL);
        append_head(head, program, statement);
        if (rule != NULL)
            REPORT(checker, rule, NULL, "`%s` (line %u) was not met: %s", head->str,
                   statement->line, text);
        else if (note == NULL)
            note = g_steal_pointer(&text);
    }
    return note;
}
