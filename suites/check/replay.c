#include "suites/check/replay.h"

void replay_open(struct replay *replay, const struct program *program, struct history history,
                 struct facts facts)
{
    uint32_t handles = 1;
    for (uint32_t i = 0; i < history.length; i++)
        handles += history.events[i].type == EVENT_SCHEDULE;
    *replay = (struct replay){
        .program = program,
        .history = history,
        .facts = facts,
        .margin = CLAMP(facts.resolution, LC_MS, 2 * LC_MS),
        .handles = g_new0(struct handle_state, handles),
        .handle_count = 1,
        .dispatches = g_array_new(FALSE, FALSE, sizeof(struct dispatch)),
        .timers = g_sequence_new(NULL),
        .lists = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
    replay->handles[0].op = OP_SCRIPT;
}

void replay_close(struct replay *replay)
{
    for (uint32_t i = 0; i < replay->handle_count; i++)
        g_free(replay->handles[i].timer);
    g_free(replay->handles);
    g_array_unref(replay->dispatches);
    g_sequence_free(replay->timers);
    g_hash_table_unref(replay->lists);
}

static enum event_type event_of_action(enum op op)
{
    static const enum event_type types[OP_COUNT] = {
        [OP_CLEAR] = EVENT_CLEAR, [OP_REFRESH] = EVENT_REFRESH, [OP_REF] = EVENT_REF,
        [OP_UNREF] = EVENT_UNREF, [OP_RELEASE] = EVENT_RELEASE, [OP_RELEASE_ALL] = EVENT_RELEASE,
        [OP_SEND] = EVENT_SEND,   [OP_SEND_LATER] = EVENT_SEND, [OP_HANG_UP] = EVENT_HANG_UP,
    };
    return types[op];
}

bool replay_is_sound(const struct replay *replay)
{
    const struct event *event = event_at(replay, replay->at);
    if (event->statement >= replay->program->statements->len)
        return false;
    enum op op = statement_at(replay->program, event->statement)->op;
    if (replay->at == 0)
        return event->type == EVENT_BEGIN && event->handle == 0 && op == OP_SCRIPT;
    if (event->type == EVENT_SCHEDULE)
        return replay->running != NULL && event->handle == replay->handle_count && op_schedules(op);
    if (event->handle >= replay->handle_count)
        return false;

    const struct handle_state *handle = &replay->handles[event->handle];
    switch (event->type) {
    case EVENT_ARMED:
        return handle->timer != NULL;
    case EVENT_BEGIN:
    case EVENT_WRONG_THREAD:
        return event->handle != 0 && event->statement == handle->statement;
    case EVENT_END:
        return handle == replay->running;
    case EVENT_LOG:
        return handle == replay->running && op == OP_LOG;
    case EVENT_MEASURE:
        return handle == replay->running && op_measures(op);
    case EVENT_EXIT:
        return replay->running == NULL;
    case EVENT_WORK_BEGIN:
    case EVENT_WORK_END:
        return op_is_job(handle->op);
    case EVENT_WAIT:
    case EVENT_SLEEP:
    case EVENT_PAUSE:
    case EVENT_SPIN:
        return true;
    default:
        return event->type == event_of_action(op) && (syntax[op].acts_on & OP_BIT(handle->op)) != 0;
    }
}

struct handle_state *first_due(const struct replay *replay)
{
    return g_sequence_is_empty(replay->timers)
               ? NULL
               : g_sequence_get(g_sequence_get_begin_iter(replay->timers));
}

static bool keeps_alive(const struct handle_state *handle)
{
    return handle->state == STATE_WAITING && !handle->unreferenced;
}

static void update(struct replay *replay, struct handle_state *handle, enum state state,
                   bool unreferenced)
{
    bool was_idle = replay->referenced == 0;
    replay->referenced -= keeps_alive(handle);
    handle->state = (uint8_t)state;
    handle->unreferenced = unreferenced;
    replay->referenced += keeps_alive(handle);
    if (replay->referenced == 0 && !was_idle)
        replay->idle_since = replay->at;
}

static GQueue *queue_of(struct replay *replay, const struct handle_state *handle)
{
    return &replay->queues[handle->op == OP_HOLD ? OP_WORK : handle->op];
}

static void dequeue(struct replay *replay, struct handle_state *handle)
{
    struct timer *timer = handle->timer;
    if (timer == NULL && handle->state == STATE_WAITING) {
        g_queue_unlink(queue_of(replay, handle), &handle->link);
    } else if (timer != NULL && timer->by_due != NULL) {
        g_queue_unlink(&timer->list->timers, &handle->link);
        g_sequence_remove(g_steal_pointer(&timer->by_due));
    }
}

static struct timer_list *list_for(struct replay *replay, uint64_t written)
{
    uint64_t delay = written < LC_MS || written > NODE_DELAY_MAX ? LC_MS : written / LC_MS * LC_MS;
    struct timer_list *list = g_hash_table_lookup(replay->lists, &delay);
    if (list == NULL) {
        list = g_new(struct timer_list, 1);
        *list = (struct timer_list){.delay = delay, .place = UINT64_MAX};
        g_hash_table_insert(replay->lists, &list->delay, list);
    }
    return list;
}

static void schedule(struct replay *replay, const struct event *event)
{
    const struct statement *statement = statement_at(replay->program, event->statement);
    struct handle_state *handle = &replay->handles[replay->handle_count++];
    *handle = (struct handle_state){
        .link.data = handle,
        .statement = event->statement,
        .scheduled = replay->at,
        .origin = replay->dispatches->len - 1,
        .op = (uint8_t)statement->op,
        .unreferenced = statement->op == OP_BEFORE_EXIT,
    };
    replay->referenced += keeps_alive(handle);
    if (op_is_timer(statement->op)) {
        handle->timer = g_new0(struct timer, 1);
        handle->timer->list = list_for(replay, statement->number);
    } else {
        g_queue_push_tail_link(queue_of(replay, handle), &handle->link);
    }
}

static int by_due(const void *a, const void *b, void *unused)
{
    const struct handle_state *left = a, *right = b;
    return (left->timer->due > right->timer->due) - (left->timer->due < right->timer->due);
}

/* The loop read its clock for the timer at some time from `low` to `high`. */
static void arm(struct replay *replay, struct handle_state *handle, uint64_t low, uint64_t high,
                uint32_t joined_from)
{
    struct timer *timer = handle->timer;
    struct timer_list *list = timer->list;
    uint64_t earliest = low + list->delay;
    timer->earliest = earliest > replay->margin ? earliest - replay->margin : 0;
    /* It cannot run before those ahead of it in its list. */
    timer->due = list->last_due = MAX(list->last_due, high + list->delay + replay->margin);
    timer->ready = time_at(replay, replay->at) + MAX(delay_of(replay, handle), LC_MS) +
                   replay->facts.resolution + COARSE_CLOCK;
    timer->joined_from = joined_from;
    timer->joined_until = replay->at;
    list->place = MIN(list->place, timer->earliest);
    g_queue_push_tail_link(&list->timers, &handle->link);
    timer->by_due = g_sequence_insert_sorted(replay->timers, handle, by_due, NULL);
}

/* Such an interval is put back when its callback ends, whether or not that refreshes it. */
static bool is_running_interval(const struct replay *replay, const struct handle_state *handle)
{
    return handle == replay->running && handle->op == OP_INTERVAL;
}

static void refresh(struct replay *replay, struct handle_state *handle)
{
    replay->refreshed_cleared |= handle->was_cleared && handle->has_run;
    if (handle->was_cleared || is_running_interval(replay, handle))
        return;
    dequeue(replay, handle);
    update(replay, handle, STATE_WAITING, handle->unreferenced);
    handle->scheduled = replay->at;
    handle->origin = replay->dispatches->len - 1;
    handle->timer->firings = 0;
}

static void armed(struct replay *replay, struct handle_state *handle)
{
    if (handle->state == STATE_WAITING && handle->timer->by_due == NULL &&
        !is_running_interval(replay, handle))
        arm(replay, handle, time_at(replay, handle->scheduled), time_at(replay, replay->at),
            replay->at);
}

static void clear(struct replay *replay, struct handle_state *handle, uint64_t answer)
{
    handle->was_cleared = true;
    replay->has_unseen_close |= handle->op == OP_STREAM || handle->op == OP_SIGNAL;
    if (handle->state != STATE_WAITING)
        return;
    dequeue(replay, handle);
    update(replay, handle, answer == LC_STOPPED ? STATE_CLEARED : STATE_MAY_RUN,
           handle->unreferenced);
    handle->changed = replay->at;
}

static void fire(struct replay *replay, struct handle_state *handle)
{
    struct timer *timer = handle->timer;
    const GList *next = timer->list->timers.head;
    timer->list->place =
        next != NULL ? ((struct handle_state *)next->data)->timer->earliest : UINT64_MAX;
    timer->firings++;
    /* An interval's next period counts from a reading between this time and its callback. */
    timer->earliest = MIN(MAX(timer->earliest, replay->last_time), time_at(replay, replay->at));
}

static void send_to(struct handle_state *watcher)
{
    if (watcher->state != STATE_WAITING || watcher->hung_up)
        return;
    watcher->unread++;
    watcher->is_signalled = true;
}

/* Returns whether the handle goes on waiting after this callback. */
static bool take_input(struct handle_state *handle, uint64_t count)
{
    if (!op_is_watcher(handle->op))
        return handle->op == OP_BEFORE_EXIT;
    handle->unread -= (uint32_t)MIN(count, handle->unread);
    handle->is_signalled = false;
    return count > 0 && count != INPUT_FAILED;
}

static void begin(struct replay *replay, struct handle_state *handle)
{
    replay->running = handle;
    if (!op_is_checkpoint(handle->op)) {
        struct dispatch dispatch = {replay->at, handle->origin, ready_time(replay, handle)};
        if (op_is_watcher(handle->op) && handle->has_run) /* It has not waited since its start. */
            dispatch.ready = time_at(replay, handle->changed);
        handle->origin = replay->dispatches->len;
        g_array_append_val(replay->dispatches, dispatch);
    }
    if (handle->op == OP_SCRIPT)
        return;
    if (take_input(handle, event_at(replay, replay->at)->value) && handle->state == STATE_WAITING) {
        handle->changed = replay->at;
        handle->has_run = true;
        return;
    }
    dequeue(replay, handle);
    if (handle->timer != NULL)
        fire(replay, handle);
    if (handle->state == STATE_CLEARED)
        return;
    if (handle->op != OP_INTERVAL || handle->state == STATE_MAY_RUN)
        update(replay, handle, STATE_DONE, handle->unreferenced);
    handle->changed = replay->at;
    handle->has_run = true;
}

static void end(struct replay *replay, struct handle_state *handle)
{
    replay->running = NULL;
    if (handle->op == OP_INTERVAL && handle->state == STATE_WAITING)
        arm(replay, handle, handle->timer->earliest, time_at(replay, handle->changed),
            handle->changed);
}

void replay_apply(struct replay *replay)
{
    const struct event *event = event_at(replay, replay->at);
    struct handle_state *handle = handle_at(replay, replay->at);
    switch (event->type) {
    case EVENT_SCHEDULE:
        schedule(replay, event);
        break;
    case EVENT_REFRESH:
        refresh(replay, handle);
        break;
    case EVENT_ARMED:
        armed(replay, handle);
        break;
    case EVENT_CLEAR:
        clear(replay, handle, event->value);
        break;
    case EVENT_REF:
    case EVENT_UNREF:
        update(replay, handle, handle->state, event->type == EVENT_UNREF);
        break;
    case EVENT_RELEASE:
        handle->released = true;
        break;
    case EVENT_SEND:
        send_to(handle);
        break;
    case EVENT_HANG_UP:
        handle->hung_up = true;
        break;
    case EVENT_BEGIN:
        begin(replay, handle);
        break;
    case EVENT_END:
        end(replay, handle);
        break;
    case EVENT_WORK_BEGIN:
        handle->work_began = true;
        return;
    case EVENT_WORK_END:
        handle->work_ended = true;
        handle->worked_by = replay->dispatches->len - 1;
        return;
    case EVENT_SLEEP:
    case EVENT_PAUSE:
        replay->slept_until = MAX(replay->slept_until, event->time) + event->value;
        return;
    case EVENT_WAIT:
    case EVENT_SPIN:
        return;
    default:
        break;
    }
    replay->last_time = event->time;
    replay->time_awake = event->time - MAX(replay->slept_until, time_at(replay, 0));
}
