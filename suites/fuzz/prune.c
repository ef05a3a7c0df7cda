#include "suites/fuzz/prune.h"

enum {
    HISTORY_LIMIT = 20000 /* events */
};

struct pruner {
    struct program *program;
    struct history history;
    bool *is_dropped; /* by statement */
    GArray *events;   /* struct event: what is left of the history */
};

/* Leaves out the handles of dropped statements, whatever those did, and so on. */
static void project(const struct pruner *pruner)
{
    uint32_t *numbers = g_new0(uint32_t, pruner->history.length + 1); /* 0: left out */
    uint32_t handle_count = 0;
    bool in_dropped_callback = false;
    g_array_set_size(pruner->events, 0);
    for (uint32_t i = 0; i < pruner->history.length; i++) {
        struct event event = pruner->history.events[i];
        const bool is_of_thread = event.is_from_thread;
        bool is_kept =
            !pruner->is_dropped[event.statement] && (is_of_thread || !in_dropped_callback);
        if (event.type == EVENT_SCHEDULE && is_kept)
            numbers[event.handle] = ++handle_count;
        is_kept &= event.handle == 0 || numbers[event.handle] != 0;
        if (event.type == EVENT_BEGIN || event.type == EVENT_END)
            in_dropped_callback = event.type == EVENT_BEGIN && !is_kept;
        event.handle = numbers[event.handle] & 0xFFFFFF;
        if (event.type == EVENT_SCHEDULE && !kind_in(event.kind, TIMER_KINDS))
            event.value = numbers[event.value];
        if (is_kept)
            g_array_append_val(pruner->events, event);
    }
    g_free(numbers);
}

static bool still_shows(const struct pruner *pruner, struct facts facts, const char *rule,
                        const char *pattern)
{
    project(pruner);
    const struct history rest = {(const void *)pruner->events->data, pruner->events->len};
    struct judgement judgement = check_history(pruner->program, rest, facts);
    const struct finding *first = (const void *)judgement.findings->data;
    const bool shows = judgement.sound && judgement.findings->len > 0 &&
                       strcmp(first->rule->id, rule) == 0 && strcmp(first->pattern, pattern) == 0;
    judgement_clear(&judgement);
    return shows;
}

static bool has_events(enum op op)
{
    return op_schedules(op) || syntax[op].acts_on != 0 || op == OP_LOG;
}

static bool is_body_dropped(const struct pruner *pruner, uint32_t owner)
{
    for (uint32_t i = owner + 1; i < statement_at(pruner->program, owner)->end;
         i = statement_at(pruner->program, i)->end)
        if (!pruner->is_dropped[i])
            return false;
    return true;
}

/* Drops the statements that are left with no event, and then those that are left with no effect. */
static void drop_unused(const struct pruner *pruner)
{
    const uint32_t count = pruner->program->statements->len;
    for (uint32_t i = 1; i < count; i++)
        pruner->is_dropped[i] = has_events(statement_at(pruner->program, i)->op);
    for (guint i = 0; i < pruner->events->len; i++)
        pruner->is_dropped[g_array_index(pruner->events, struct event, i).statement] = false;

    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < count; i++) {
            const struct statement *statement = statement_at(pruner->program, i);
            const bool is_empty = op_has_body(statement->op) && !op_schedules(statement->op) &&
                                  is_body_dropped(pruner, i);
            const bool calls_nothing =
                statement->op == OP_CALL && pruner->is_dropped[statement->number];
            changed |= !pruner->is_dropped[i] && (is_empty || calls_nothing);
            pruner->is_dropped[i] |= is_empty || calls_nothing;
        }
    }
}

char *prune_by_history(const char *source, struct history history, struct facts facts,
                       const char *rule, const char *pattern)
{
    if (history.length > HISTORY_LIMIT)
        return NULL;
    struct program *program = program_parse("", source, NULL);
    const uint32_t count = program->statements->len;
    bool *is_dropped = g_new0(bool, count);
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
    const struct pruner pruner = {program, history, is_dropped, events};
    if (!still_shows(&pruner, facts, rule, pattern)) {
        g_free(is_dropped);
        program_free(program);
        return NULL;
    }

    /* An action stays while its handle does. Without its event, the loop would seem to be wrong. */
    for (uint32_t i = 1; i < count; i++) {
        const enum op op = statement_at(program, i)->op;
        is_dropped[i] = op_schedules(op) || op == OP_LOG;
        if (is_dropped[i] && !still_shows(&pruner, facts, rule, pattern))
            is_dropped[i] = false;
    }
    project(&pruner);
    drop_unused(&pruner);
    for (uint32_t i = 1; i < count; i++)
        if (is_dropped[i])
            g_array_index(program->statements, struct statement, i).op = OP_COUNT;
    char *smaller = program_print_whole(program);
    g_free(is_dropped);
    program_free(program);
    return smaller;
}
