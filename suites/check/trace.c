#include "suites/check/trace.h"

#include <string.h>

enum {
    COLUMN_WIDTH = 32
};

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

/* What a callback was told, such as " (1000 bytes)", in a new string. */
static char *outcome_phrase(const struct event *event)
{
    if (!kind_in(event->kind, KIND(STREAM) | REQUEST_KINDS | KIND(CHILD) | JOB_KINDS))
        return g_strdup("");
    if ((event->argument & GOT_DATA) && event->kind == KIND_STREAM)
        return g_strdup_printf(": %" G_GUINT64_FORMAT " bytes", event->value);
    for (const struct choice *choice = syntax[OP_ON].choices; choice->word != NULL; choice++)
        if (event->argument & choice->number)
            return g_strconcat(": ", choice->word, NULL);
    return g_strdup("");
}

/* Whether it is of the program's own doing. The last run and the closing are not. */
static bool is_shown(struct history history, uint32_t index)
{
    const struct event *event = &history.events[index];
    if (event->type == EVENT_RETURN)
        return index + 1 < history.length && event[1].type != EVENT_EXIT;
    return event_info[event->type].name != NULL && event->type != EVENT_ARMED;
}

/* What follows the exit matters only if the finding is there. */
static uint32_t shown_length(struct history history, uint32_t focus)
{
    uint32_t length = history.length;
    while (length > 0 && history.events[length - 1].type != EVENT_EXIT)
        length--;
    return length > focus ? length : history.length;
}

static void add_row(GString *table, const struct program *program, struct history history,
                    uint32_t index, uint32_t origin)
{
    const struct event *event = &history.events[index];
    const double ms = (double)since_start(history, index) / LC_MS;
    if (event->type == EVENT_BEGIN || event->type == EVENT_RETURN) {
        g_autofree char *name = handle_phrase(program, event), *outcome = outcome_phrase(event);
        g_autofree char *callback = g_strconcat(name, outcome, NULL);
        g_autofree char *by = handle_phrase(program, &history.events[origin]);
        start_row(table, ms, kind_info[event->kind].phase, callback, event->handle != 0 ? by : "");
    } else if (event->type == EVENT_LOG) {
        g_string_append_printf(table, "%s ", label_of(program, event));
    } else if (event->type >= EVENT_EXIT && event->type <= EVENT_JOIN) {
        start_row(table, ms, event_info[event->type].name, "", "");
    } else if (event_is_of_clock(event)) {
        g_autofree char *phrase = clock_phrase(event), *timeout = timeout_phrase(history, index);
        start_row(table, ms, "wait", phrase, timeout);
    }
}

char *trace_table(const struct program *program, struct history history,
                  const struct finding *finding)
{
    GString *table = g_string_new("   time/ms  phase       ");
    append_cell(table, "callback");
    append_cell(table, "scheduled by");
    g_string_append(table, "output");
    history.length = shown_length(history, finding != NULL ? finding->event : 0);
    uint32_t *origins = g_new0(uint32_t, history.length + 1); /* an event, by handle */
    uint32_t running = 0;
    for (uint32_t i = 0; i < history.length; i++) {
        const struct event *event = &history.events[i];
        const uint32_t handle = MIN(event->handle, history.length);
        if (event->type >= EVENT_SCHEDULE && event->type <= EVENT_REFRESH)
            origins[handle] = running;
        else if (event->type == EVENT_BEGIN || event->type == EVENT_RETURN)
            running = i;
        if (is_shown(history, i))
            add_row(table, program, history, i, origins[handle]);
        if (finding != NULL && finding->event == i)
            g_string_append_printf(table, "[breaks %s] ", finding->rule->id);
    }
    g_free(origins);
    return g_strchomp(g_string_free(table, FALSE));
}

static struct step *step_for(const struct program *program, struct history history, uint32_t index)
{
    const struct event *event = &history.events[index];
    const struct statement *statement = statement_at(program, event->statement);
    struct step *step = schema_new(&step_schema);
    step->time = since_start(history, index);
    step->event = g_strdup(event_info[event->type].name);
    if (event_is_of_clock(event))
        step->what = clock_phrase(event);
    if (event->handle == 0 && event->type != EVENT_BEGIN && event->type != EVENT_LOG)
        return step;
    const bool has_own_statement = event->statement == 0 || op_schedules(statement->op);
    step->phase = has_own_statement ? g_strdup(kind_info[event->kind].phase) : NULL;
    step->what = has_own_statement
                     ? handle_name(program, event)
                     : g_strdup(statement->target != NO_WORD ? target_of(program, statement)
                                                             : word_of(program, statement));
    step->line = event->statement != 0 ? statement->line : 0;
    return step;
}

void trace_steps(const struct program *program, struct history history, uint32_t focus,
                 uint32_t limit, GPtrArray *steps)
{
    uint32_t first = focus >= limit ? focus - limit * 3 / 4 : 0;
    history.length = shown_length(history, focus);
    for (uint32_t i = first; i < MIN(history.length, first + limit); i++)
        if (is_shown(history, i) && history.events[i].type != EVENT_MEASURE)
            g_ptr_array_add(steps, step_for(program, history, i));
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
    if (ran == history.length || scheduled > ran)
        return NULL;
    const struct event *victim = &history.events[scheduled];
    const uint64_t ready =
        victim->time + (kind_in(victim->kind, TIMER_KINDS) ? victim->argument : 0);
    uint64_t time = history.events[ran].time;
    unsigned others = 0;
    for (uint32_t i = scheduled; i < ran; i++)
        others += history.events[i].type == EVENT_BEGIN && history.events[i].time >= ready;
    return g_strdup_printf("the victim waited %.3f ms, behind %u other %s",
                           time > ready ? (double)(time - ready) / LC_MS : 0, others,
                           others == 1 ? "callback" : "callbacks");
}
