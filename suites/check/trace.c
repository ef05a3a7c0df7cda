#include "suites/check/trace.h"

#include <string.h>

enum {
    LABEL_LENGTH = 40,
    COLUMN_WIDTH = 32,
};

static const char *const phase_names[OP_COUNT] = {
    [OP_TICK] = "ticks",      [OP_MICRO] = "microtasks", [OP_TIMEOUT] = "timers",
    [OP_INTERVAL] = "timers", [OP_PENDING] = "pending",  [OP_IO] = "poll",
    [OP_WORK] = "poll",       [OP_HOLD] = "poll",        [OP_IMMEDIATE] = "check",
    [OP_CLOSE] = "close",     [OP_SCRIPT] = "script",    [OP_BEFORE_EXIT] = "exit",
    [OP_CHILD] = "poll",      [OP_WATCH] = "poll",       [OP_WATCH_PIPE] = "poll",
    [OP_STREAM] = "poll",     [OP_SIGNAL] = "poll",
};

static char *callback_name(const struct program *program, uint32_t statement)
{
    GString *text = g_string_new(NULL);
    append_head(text, program, statement_at(program, statement));
    const char *label = statement != 0 ? first_label(program, statement) : NULL;
    if (label != NULL && strlen(label) <= LABEL_LENGTH)
        g_string_append_printf(text, " %s", label);
    return g_string_free(text, FALSE);
}

char *callback_phrase(const struct program *program, uint32_t statement)
{
    g_autofree char *name = callback_name(program, statement);
    if (statement == 0)
        return g_steal_pointer(&name);
    return g_strdup_printf("`%s` (line %u)", name, statement_at(program, statement)->line);
}

static const char *label_of(const struct program *program, const struct event *event)
{
    return word_of(program, statement_at(program, event->statement));
}

char *trace_order(const struct program *program, struct history history, size_t limit)
{
    GString *order = g_string_new(NULL);
    for (uint32_t i = 0; i < history.length && order->len <= limit; i++) {
        if (history.events[i].type != EVENT_LOG)
            continue;
        if (order->len > 0)
            g_string_append_c(order, ' ');
        g_string_append(order, label_of(program, &history.events[i]));
    }
    return g_string_free(order, order->len > limit);
}

static int64_t since_start(struct history history, uint32_t index)
{
    return (int64_t)(history.events[index].time - history.events[0].time);
}

static void append_cell(GString *table, const char *text)
{
    int padding = COLUMN_WIDTH - (int)g_utf8_strlen(text, -1);
    g_string_append_printf(table, "%s%*s ", text, MAX(padding, 0), "");
}

static void start_row(GString *table, double ms, const char *phase, const char *callback,
                      const char *origin)
{
    while (table->str[table->len - 1] == ' ')
        g_string_truncate(table, table->len - 1);
    g_string_append_printf(table, "\n%10.3f  %-10s  ", ms, phase);
    append_cell(table, callback);
    append_cell(table, origin);
}

static char *clock_phrase(const struct event *event)
{
    const char *verb = event->type == EVENT_SLEEP ? "sleeps" : "is paused";
    if (event->type == EVENT_SPIN)
        return g_strdup("spins");
    if (event->value == UINT64_MAX)
        return g_strconcat(verb, " for ever", NULL);
    return g_strdup_printf("%s for %.3f ms", verb, (double)event->value / LC_MS);
}

/* For the sleep or the spin at that event. */
static char *timeout_phrase(struct history history, uint32_t index)
{
    const struct event *wait = &history.events[index - 1];
    if (wait->type != EVENT_WAIT)
        return g_strdup("");
    if (wait->value == UINT64_MAX)
        return g_strdup("a wait with no timeout");
    return g_strdup_printf("a timeout of %.3f ms", (double)wait->value / LC_MS);
}

char *trace_table(const struct program *program, struct history history,
                  const struct finding *finding)
{
    GString *table = g_string_new("   time/ms  phase       ");
    append_cell(table, "callback");
    append_cell(table, "scheduled by");
    g_string_append(table, "output");
    uint32_t *origins = g_new0(uint32_t, history.length + 1); /* a statement, by handle */
    uint32_t running = 0;
    for (uint32_t i = 0; i < history.length; i++) {
        const struct event *event = &history.events[i];
        double ms = (double)since_start(history, i) / LC_MS;
        if (event->type == EVENT_SCHEDULE || event->type == EVENT_REFRESH) {
            origins[event->handle] = running;
        } else if (event->type == EVENT_BEGIN) {
            running = event->statement;
            g_autofree char *callback = callback_phrase(program, running);
            g_autofree char *origin = callback_phrase(program, origins[event->handle]);
            start_row(table, ms, phase_names[statement_at(program, running)->op], callback,
                      i > 0 ? origin : "");
        } else if (event->type == EVENT_LOG) {
            g_string_append_printf(table, "%s ", label_of(program, event));
        } else if (event->type == EVENT_EXIT) {
            start_row(table, ms, "exit", "", "");
        } else if (event_is_of_clock(event) && event->type != EVENT_WAIT) {
            g_autofree char *phrase = clock_phrase(event), *timeout = timeout_phrase(history, i);
            start_row(table, ms, "wait", phrase, timeout);
        }
        if (finding != NULL && finding->event == i)
            g_string_append_printf(table, "[breaks %s] ", finding->rule->id);
    }
    g_free(origins);
    return g_strchomp(g_string_free(table, FALSE));
}

static struct step *step_for(const struct program *program, struct history history, uint32_t index)
{
    static const char *const names[EVENT_TYPES] = {
        [EVENT_SCHEDULE] = "schedule",
        [EVENT_REFRESH] = "refresh",
        [EVENT_CLEAR] = "clear",
        [EVENT_REF] = "ref",
        [EVENT_UNREF] = "unref",
        [EVENT_RELEASE] = "release",
        [EVENT_SEND] = "send",
        [EVENT_HANG_UP] = "hang-up",
        [EVENT_BEGIN] = "begin",
        [EVENT_END] = "end",
        [EVENT_LOG] = "log",
        [EVENT_EXIT] = "exit",
        [EVENT_WORK_BEGIN] = "work-begin",
        [EVENT_WORK_END] = "work-end",
        [EVENT_WRONG_THREAD] = "wrong-thread",
        [EVENT_SLEEP] = "sleep",
        [EVENT_PAUSE] = "pause",
        [EVENT_SPIN] = "spin",
    };
    const struct event *event = &history.events[index];
    const struct statement *statement = statement_at(program, event->statement);
    if (names[event->type] == NULL)
        return NULL;
    struct step *step = schema_new(&step_schema);
    step->time = since_start(history, index);
    step->event = g_strdup(names[event->type]);
    if (event_is_of_clock(event))
        step->what = clock_phrase(event);
    if (event->type == EVENT_EXIT || event_is_of_clock(event))
        return step;
    step->phase = g_strdup(phase_names[statement->op]);
    step->what = step->phase != NULL ? callback_name(program, event->statement)
                                     : g_strdup(word_of(program, statement));
    step->line = event->statement != 0 ? statement->line : 0;
    return step;
}

void trace_steps(const struct program *program, struct history history, uint32_t focus,
                 uint32_t limit, GPtrArray *steps)
{
    uint32_t first = focus >= limit ? focus - limit * 3 / 4 : 0;
    for (uint32_t i = first; i < MIN(history.length, first + limit); i++) {
        struct step *step = step_for(program, history, i);
        if (step != NULL)
            g_ptr_array_add(steps, step);
    }
}

/* The first event of a type that is about a victim, or the history's length. */
static uint32_t find_victim(const struct program *program, struct history history,
                            enum event_type type)
{
    uint32_t i = 1;
    while (i < history.length &&
           (history.events[i].type != type ||
            g_strcmp0(first_label(program, history.events[i].statement), "victim") != 0))
        i++;
    return MIN(i, history.length);
}

char *trace_victim(const struct program *program, struct history history)
{
    uint32_t scheduled = find_victim(program, history, EVENT_SCHEDULE);
    uint32_t ran = find_victim(program, history, EVENT_BEGIN);
    if (ran == history.length)
        return NULL;
    const struct statement *victim = statement_at(program, history.events[scheduled].statement);
    uint64_t ready =
        history.events[scheduled].time + (op_is_timer(victim->op) ? victim->number : 0);
    uint64_t time = history.events[ran].time;
    unsigned others = 0;
    for (uint32_t i = scheduled; i < ran; i++)
        others += history.events[i].type == EVENT_BEGIN && history.events[i].time >= ready;
    return g_strdup_printf("the victim waited %.3f ms, behind %u other %s",
                           time > ready ? (double)(time - ready) / LC_MS : 0, others,
                           others == 1 ? "callback" : "callbacks");
}
