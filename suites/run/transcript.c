#include "suites/run/transcript.h"

#include <string.h>

#define UNSOUND EVENT_TYPE_COUNT

void transcript_open(struct transcript *transcript, const struct program *program)
{
    *transcript = (struct transcript){
        .program = program,
        .events = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .thread_events = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .handles = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct event)), 1),
    };
}

void transcript_clear(struct transcript *transcript)
{
    g_array_unref(transcript->events);
    g_array_unref(transcript->thread_events);
    g_array_unref(transcript->handles);
}

enum event_type transcript_type_named(const char *name)
{
    static const enum event_type written[] = {
        EVENT_SCHEDULE, EVENT_START,   EVENT_REFRESH, EVENT_ARMED,   EVENT_ANSWERED, EVENT_CLEAR,
        EVENT_PAUSE,    EVENT_RESUME,  EVENT_REF,     EVENT_UNREF,   EVENT_RELEASE,  EVENT_SEND,
        EVENT_SENT,     EVENT_HANG_UP, EVENT_KILL,    EVENT_SETTLED, EVENT_DISTURB,  EVENT_BEGIN,
        EVENT_END,      EVENT_LOG,     EVENT_MEASURE, EVENT_CLOSED,  EVENT_EXIT,     EVENT_QUIT,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++)
        if (strcmp(event_info[written[i]].name, name) == 0)
            return written[i];
    return strcmp(name, "still-caught") == 0 ? EVENT_SEEN : EVENT_NONE;
}

unsigned transcript_outcome_named(const char *name)
{
    for (const struct choice *choice = syntax[OP_ON].choices; choice->word != NULL; choice++)
        if (strcmp(choice->word, name) == 0)
            return choice->number;
    return strcmp(name, "wrong") == 0 ? GOT_DATA | GOT_WRONG_BYTES : 0;
}

/* `signal` takes the first that has not been watched. */
static uint64_t signal_of(struct transcript *transcript, const struct statement *statement)
{
    uint64_t number = statement->number;
    for (const struct choice *choice = syntax[OP_SIGNAL_OF].choices;
         number == 0 && choice->word != NULL; choice++)
        if (!(transcript->used_signals >> choice->number & 1))
            number = choice->number;
    transcript->used_signals |= UINT64_C(1) << number;
    return number;
}

static void complete_schedule(struct transcript *transcript, const struct statement *statement,
                              struct event *event)
{
    GArray *handles = transcript->handles;
    event->kind = syntax[statement->op].makes;
    event->argument = event->kind == KIND_SIGNAL ? signal_of(transcript, statement)
                                                 : statement_argument(statement);
    if (event->kind == KIND_STREAM && event->value < handles->len &&
        kind_in(g_array_index(handles, struct event, event->value).kind, SOCKET_KINDS))
        event->argument |= g_array_index(handles, struct event, event->value).argument & IS_TCP;
    g_array_append_val(handles, *event);
}

static bool is_event_of(enum event_type type, enum op op)
{
    static const enum event_type types[OP_COUNT] = {
        [OP_CLEAR] = EVENT_CLEAR,       [OP_REFRESH] = EVENT_REFRESH,
        [OP_RESTART] = EVENT_REFRESH,   [OP_START] = EVENT_START,
        [OP_REF] = EVENT_REF,           [OP_UNREF] = EVENT_UNREF,
        [OP_RELEASE] = EVENT_RELEASE,   [OP_RELEASE_ALL] = EVENT_RELEASE,
        [OP_SEND] = EVENT_SEND,         [OP_SEND_LATER] = EVENT_SEND,
        [OP_HANG_UP] = EVENT_HANG_UP,   [OP_PAUSE] = EVENT_PAUSE,
        [OP_RESUME] = EVENT_RESUME,     [OP_KILL] = EVENT_KILL,
        [OP_WATCH_REUSE] = EVENT_CLEAR,
    };
    return types[op] == type || op_has(op, IS_PEERS);
}

static unsigned usual_outcome(const struct event *event)
{
    if (kind_in(event->kind, KIND(WATCHER) | KIND(STREAM)))
        return event->value > 0 ? GOT_DATA : GOT_END;
    return kind_in(event->kind, KIND(LISTENER) | REQUEST_KINDS | KIND(CHILD)) ? GOT_SUCCESS : 0;
}

static void complete_action(const struct statement *statement, struct event *handle,
                            struct event *event)
{
    if (!is_event_of(event->type, statement->op))
        event->type = UNSOUND;
    else if (statement->op == OP_RESTART)
        event->argument = handle->argument = statement->number;
    else if (event->type == EVENT_SEND)
        event->value = MAX(event->value, 1);
    else if (event->type == EVENT_KILL)
        event->value = statement->number;
    else
        event->argument = handle->argument;
    event->is_from_thread |= statement->op == OP_SEND_LATER;
}

static void complete(struct transcript *transcript, struct event *event)
{
    const struct statement *statement = statement_at(transcript->program, event->statement);
    if (event->type == EVENT_SCHEDULE)
        return complete_schedule(transcript, statement, event);
    struct event *handle = &g_array_index(transcript->handles, struct event, event->handle);
    event->kind = handle->kind;
    switch (event->type) {
    case EVENT_BEGIN:
    case EVENT_ANSWERED:
        event->argument = event->argument != 0 ? event->argument : usual_outcome(event);
        return;
    case EVENT_END:
        event->type = event->handle == 0 ? EVENT_RUN : EVENT_END;
        return;
    case EVENT_SEEN:
        event->argument = event->value;
        event->value = SEEN_SIGNAL_CAUGHT;
        return;
    case EVENT_DISTURB:
    case EVENT_SENT:
        event->value = event->type == EVENT_SENT ? 1 : DISTURBANCE_INTERRUPT;
        return;
    case EVENT_ARMED:
    case EVENT_LOG:
    case EVENT_MEASURE:
    case EVENT_CLOSED:
    case EVENT_SETTLED:
    case EVENT_EXIT:
    case EVENT_QUIT:
        return;
    default:
        return complete_action(statement, handle, event);
    }
}

void transcript_add(struct transcript *transcript, struct event event)
{
    /* Another thread's event may be read before that of its handle, so it is completed later. */
    if (event.is_from_thread)
        return (void)g_array_append_val(transcript->thread_events, event);
    if (event.statement >= transcript->program->statements->len ||
        event.handle >= transcript->handles->len + (event.type == EVENT_SCHEDULE))
        event.type = UNSOUND;
    else
        complete(transcript, &event);
    if (event.type == EVENT_EXIT) {
        const struct event end_of_run = {event.time, .type = EVENT_RETURN};
        g_array_append_val(transcript->events, end_of_run);
    }
    transcript->has_exit |= event.type == EVENT_EXIT || event.type == EVENT_QUIT;
    g_array_append_val(transcript->events, event);
}

static int by_time(const void *a, const void *b)
{
    const struct event *left = a, *right = b;
    return (left->time > right->time) - (left->time < right->time);
}

void transcript_write(struct transcript *transcript, struct event *history)
{
    GArray *events = transcript->events;
    const uint64_t end = events->len > 0 && transcript->has_exit
                             ? g_array_index(events, struct event, events->len - 1).time
                             : UINT64_MAX;
    for (guint i = 0; i < transcript->thread_events->len; i++) {
        struct event event = g_array_index(transcript->thread_events, struct event, i);
        /* The loop's thread may not have written the handle's own event before it hung. */
        if (event.time > end || event.handle >= transcript->handles->len)
            continue;
        if (event.statement >= transcript->program->statements->len)
            event.type = UNSOUND;
        else
            complete(transcript, &event);
        g_array_append_val(events, event);
    }
    if (transcript->thread_events->len > 0)
        g_array_sort(events, by_time); /* This sort is stable. */
    if (events->len > 0)
        memcpy(history, events->data, MIN(events->len, EVENT_LIMIT) * sizeof *history);
}
