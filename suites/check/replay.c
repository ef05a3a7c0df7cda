#include "suites/check/replay.h"

#include "suites/check/flow.h"

void replay_open(struct model *model, const struct program *program, struct history history,
                 struct facts facts)
{
    uint32_t handles = 1;
    for (uint32_t i = 0; i < history.length; i++)
        handles += history.events[i].type == EVENT_SCHEDULE;
    *model = (struct model){
        .program = program,
        .history = history,
        .facts = facts,
        .margin = CLAMP(facts.resolution, LC_MS, 2 * LC_MS),
        .handles = g_new0(struct handle_state, handles),
        .handle_count = 1,
        .dispatches = g_array_new(FALSE, FALSE, sizeof(struct dispatch)),
    };
    model->loop = model->selected = &model->loops[0];
    for (size_t i = 0; i < LOOP_LIMIT; i++) {
        model->loops[i].timers = g_sequence_new(NULL);
        model->loops[i].lists = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    }
}

void replay_close(struct model *model)
{
    for (uint32_t i = 0; i < model->handle_count; i++) {
        g_free(model->handles[i].timer);
        g_free(model->handles[i].flow);
    }
    g_free(model->handles);
    g_array_unref(model->dispatches);
    for (size_t i = 0; i < LOOP_LIMIT; i++) {
        g_sequence_free(model->loops[i].timers);
        g_hash_table_unref(model->loops[i].lists);
    }
}

/* ---- Soundness ---- */

static bool is_sound_schedule(const struct model *model, const struct event *event)
{
    if (model->running == NULL || event->handle != model->handle_count ||
        event->kind == KIND_CONNECT)
        return false;
    if (kind_in(event->kind, TIMER_KINDS))
        return true;
    return event->value < model->handle_count && (!kind_in(event->kind, REQUEST_KINDS) ||
                                                  model->handles[event->value].kind == KIND_STREAM);
}

bool replay_is_sound(const struct model *model)
{
    const struct event *event = current_event(model);
    if (event->statement >= model->program->statements->len || event->type >= EVENT_TYPE_COUNT ||
        event->kind >= KIND_COUNT || !kind_in(event->kind, event_info[event->type].kinds))
        return false;
    if (model->at == 0)
        return event->type == EVENT_BEGIN && event->handle == 0 && event->statement == 0;
    if (event->type == EVENT_SCHEDULE)
        return is_sound_schedule(model, event);
    if (event->handle >= model->handle_count || event->kind != model->handles[event->handle].kind)
        return false;

    const struct handle_state *handle = &model->handles[event->handle];
    const enum op op = statement_at(model->program, event->statement)->op;
    switch (event->type) {
    case EVENT_BEGIN:
        return event->handle != 0 && event->statement == event_at(model, handle->made)->statement;
    case EVENT_END:
    case EVENT_RUN:
    case EVENT_EXIT:
        return handle == model->running;
    case EVENT_RETURN:
        return model->running == NULL;
    case EVENT_LOG:
        return handle == model->running && op == OP_LOG;
    case EVENT_MEASURE:
        return handle == model->running && op_has(op, MEASURES);
    case EVENT_SWITCH:
        return event->value < LOOP_LIMIT;
    case EVENT_DISTURB:
        return event->value < DISTURBANCE_COUNT;
    case EVENT_SEEN:
        return event->value < SIGHTING_COUNT;
    default:
        return true;
    }
}

/* ---- Liveness and queues ---- */

static bool keeps_alive(const struct handle_state *handle)
{
    const struct flow *flow = handle->flow;
    if (flow != NULL && (flow->is_connecting || flow->awaits_close))
        return true;
    return handle->state == STATE_WAITING && !handle->unreferenced &&
           (flow == NULL || flow->is_reading);
}

/* Call this after any change to a handle. */
static void recount(struct model *model, struct handle_state *handle)
{
    struct loop_state *loop = &model->loops[handle->loop];
    const bool now_keeps_alive = handle->kind != KIND_SCRIPT && keeps_alive(handle);
    loop->referenced += (uint32_t)now_keeps_alive - handle->keeps_alive;
    if (handle->keeps_alive && loop->referenced == 0)
        loop->idle_since = model->at;
    handle->keeps_alive = now_keeps_alive;
    if (handle->flow != NULL)
        flow_update_owed(model, handle);
}

static GQueue *queue_of(struct model *model, const struct handle_state *handle)
{
    return &model->loops[handle->loop].queues[is_of(handle, JOB_KINDS) ? KIND_JOB : handle->kind];
}

/* A timer joins its list only when it is armed, and a request waits in its stream. */
static void set_state(struct model *model, struct handle_state *handle, enum state state)
{
    struct timer *timer = handle->timer;
    const bool is_queued = !is_of(handle, TIMER_KINDS | REQUEST_KINDS);
    if (is_queued && handle->state == STATE_WAITING)
        g_queue_unlink(queue_of(model, handle), &handle->link);
    if (timer != NULL && timer->by_due != NULL) {
        g_queue_unlink(&timer->list->timers, &handle->link);
        g_sequence_remove(g_steal_pointer(&timer->by_due));
    }
    handle->state = (uint8_t)state;
    if (is_queued && state == STATE_WAITING)
        g_queue_push_tail_link(queue_of(model, handle), &handle->link);
}

/* ---- Starting ---- */

static struct timer_list *list_for(const struct loop_state *loop, const struct handle_state *timer)
{
    const bool counts_as_one = timer->argument < LC_MS || is_too_long_for_node(timer);
    const uint64_t delay =
        counts_as_one ? LC_MS : MIN(timer->argument, UINT64_MAX / 4) / LC_MS * LC_MS;
    struct timer_list *list = g_hash_table_lookup(loop->lists, &delay);
    if (list == NULL) {
        list = g_new(struct timer_list, 1);
        *list = (struct timer_list){.delay = delay, .place = UINT64_MAX};
        g_hash_table_insert(loop->lists, &list->delay, list);
    }
    return list;
}

static void start(struct model *model, struct handle_state *handle)
{
    handle->may_owe_earlier_call = handle->state == STATE_MAY_RUN;
    set_state(model, handle, STATE_WAITING);
    handle->argument = current_event(model)->argument;
    handle->scheduled = model->at;
    handle->origin = model->dispatches->len - 1;
    handle->was_cleared = handle->work_began = handle->work_ended = false;
    handle->was_cancelled_in_queue = false;
    if (handle->timer != NULL) {
        handle->timer->list = list_for(&model->loops[handle->loop], handle);
        handle->timer->firings = 0;
    }
}

static void schedule(struct model *model, struct handle_state *handle)
{
    model->handle_count++;
    *handle = (struct handle_state){
        .link.data = handle,
        .made = model->at,
        .kind = (uint8_t)current_event(model)->kind,
        .state = STATE_DONE,
        .loop = (uint8_t)(model->selected - model->loops),
    };
    handle->unreferenced = is_of(handle, HOOK_KINDS);
    if (is_of(handle, TIMER_KINDS))
        handle->timer = g_new0(struct timer, 1);
    start(model, handle);
    if (is_of(handle, INPUT_KINDS | REQUEST_KINDS))
        flow_begin(model, handle);
}

static int by_due(const void *a, const void *b, void *unused)
{
    const struct handle_state *left = a, *right = b;
    return (left->timer->due > right->timer->due) - (left->timer->due < right->timer->due);
}

/* The loop read its clock for the timer at some time from `low` to `high`. */
static void arm(struct model *model, struct handle_state *handle, uint64_t low, uint64_t high,
                uint32_t joined_from)
{
    struct timer *timer = handle->timer;
    struct timer_list *list = timer->list;
    if (handle->state != STATE_WAITING || timer->by_due != NULL)
        return;
    const uint64_t earliest = low + list->delay;
    timer->earliest = earliest > model->margin ? earliest - model->margin : 0;
    /* It cannot run before those ahead of it in its list. */
    timer->due = list->last_due = MAX(list->last_due, high + list->delay + model->margin);
    timer->ready = add_times(current_event(model)->time + model->facts.resolution + COARSE_CLOCK,
                             MAX(handle->argument, LC_MS));
    timer->joined_from = joined_from;
    timer->joined_until = model->at;
    list->place = MIN(list->place, timer->earliest);
    g_queue_push_tail_link(&list->timers, &handle->link);
    timer->by_due =
        g_sequence_insert_sorted(model->loops[handle->loop].timers, handle, by_due, NULL);
}

/* Such an interval is put back when its callback ends, whether or not that refreshes it. */
static bool is_running_interval(const struct model *model, const struct handle_state *handle)
{
    return handle == model->running && handle->kind == KIND_INTERVAL;
}

static void refresh(struct model *model, struct handle_state *handle)
{
    model->refreshed_cleared |= handle->was_cleared && handle->has_run;
    handle->timer->has_refreshed_itself |= model->running == handle;
    if (!handle->was_cleared && !is_running_interval(model, handle))
        start(model, handle);
}

/* ---- Clearing ---- */

/* After the pool has come to rest, a job with an older one still waiting has no thread. */
static bool is_certainly_in_queue(const struct model *model, const struct handle_state *job)
{
    const struct handle_state *older = job->link.prev != NULL ? job->link.prev->data : NULL;
    return model->settled > job->scheduled && !job->work_began && older != NULL &&
           !older->work_began && !older->was_cleared && !model->facts.is_from_driver;
}

static void drop_requests(struct model *model, struct flow *flow)
{
    for (struct handle_state *request; (request = first_in(&flow->requests)) != NULL;) {
        g_queue_unlink(&flow->requests, &request->link);
        request->state = STATE_CLEARED;
        recount(model, request);
    }
}

static void clear(struct model *model, struct handle_state *handle, uint64_t answer)
{
    handle->was_cleared = true;
    if (handle->state != STATE_WAITING)
        return;
    handle->changed = model->at;
    if (is_of(handle, JOB_KINDS)) {
        handle->was_cancelled_in_queue |= is_certainly_in_queue(model, handle);
        handle->caused = model->at;
        if (answer != LC_STOPPED)
            return; /* It will be called back, as cancelled or as done. */
    }
    const bool may_run = answer != LC_STOPPED && !is_of(handle, SOCKET_KINDS | KIND(SIGNAL));
    set_state(model, handle, may_run ? STATE_MAY_RUN : STATE_CLEARED);
    if (handle->flow != NULL && answer != LC_LATER)
        drop_requests(model, handle->flow);
}

/* ---- Callbacks ---- */

static void fire(struct model *model, struct handle_state *handle)
{
    struct timer *timer = handle->timer;
    const struct handle_state *next = first_in(&timer->list->timers);
    timer->list->place = next != NULL ? next->timer->earliest : UINT64_MAX;
    timer->firings++;
    /* An interval's next period counts from a reading between this time and its callback. */
    timer->earliest = MIN(MAX(timer->earliest, model->last_time), current_event(model)->time);
    model->last_timer_start = MAX(model->last_timer_start, handle->scheduled);
}

/* A library may hand over one read in many pieces, so those are one link of a chain. */
static bool continues_a_read(const struct model *model, const struct handle_state *handle)
{
    enum {
        READ_SIZE = 64 * 1024
    };
    if (handle->kind != KIND_STREAM || !(current_event(model)->argument & GOT_DATA))
        return false;
    const uint64_t before = handle->flow->delivered, after = before + current_event(model)->value;
    return after < bytes_offered(handle) && after / READ_SIZE == before / READ_SIZE &&
           handle_at(model, dispatch_at(model, handle->origin)->begin) == handle;
}

static void add_dispatch(struct model *model, struct handle_state *handle)
{
    struct dispatch dispatch = {model->at, handle->origin, ready_time(model, handle)};
    if (handle->kind == KIND_SCRIPT)
        dispatch.origin = 0;
    else if (continues_a_read(model, handle))
        dispatch.origin = dispatch_at(model, handle->origin)->origin;
    handle->origin = model->dispatches->len;
    g_array_append_val(model->dispatches, dispatch);
}

static void take_call(struct model *model, struct handle_state *handle)
{
    const bool repeats =
        is_of(handle, KIND(INTERVAL) | KIND(IDLE) | HOOK_KINDS) || flow_outlasts(model, handle);
    const bool goes_on = repeats && handle->state == STATE_WAITING;
    if (handle->state != STATE_CLEARED && (!goes_on || handle->timer != NULL))
        set_state(model, handle, goes_on ? STATE_WAITING : STATE_DONE);
    if (handle->timer != NULL)
        fire(model, handle);
    if (handle->kind == KIND_IDLE)
        model->loop->idle_hook = model->at;
    if (handle->state == STATE_CLEARED)
        return;
    handle->changed = model->at;
    handle->has_run = true;
}

static void end(struct model *model, struct handle_state *handle)
{
    model->running = NULL;
    if (handle->caused < handle->changed)
        handle->caused = 0;
    if (handle->kind == KIND_INTERVAL)
        arm(model, handle, handle->timer->earliest, time_at(model, handle->changed),
            handle->changed);
}

/* ---- Events ---- */

static void take_work(struct model *model, struct handle_state *job, bool has_ended)
{
    const unsigned step = (unsigned)!has_ended - (job->work_began && !job->work_ended);
    model->working += step;
    model->working_slowly += job->kind == KIND_SLOW_JOB ? step : 0;
    job->work_began = true;
    job->work_ended = has_ended;
    job->worked_by = model->dispatches->len - 1;
    job->caused = has_ended ? model->at : job->caused;
}

static void begin_run(struct model *model)
{
    struct loop_state *loop = model->loop = model->selected;
    model->running = NULL;
    loop->run = model->at;
    loop->run_dispatch = model->dispatches->len;
    loop->runs++;
}

static void apply_to_handle(struct model *model, struct handle_state *handle)
{
    const struct event *event = current_event(model);
    switch (event->type) {
    case EVENT_START:
        return start(model, handle);
    case EVENT_REFRESH:
        return refresh(model, handle);
    case EVENT_RESUME:
        return handle->kind == KIND_WATCHER ? start(model, handle) : (void)0;
    case EVENT_PAUSE:
        return handle->kind == KIND_WATCHER ? clear(model, handle, event->value) : (void)0;
    case EVENT_CLEAR:
        return clear(model, handle, event->value);
    case EVENT_ARMED:
        if (!is_running_interval(model, handle))
            arm(model, handle, time_at(model, handle->scheduled), event->time, model->at);
        return;
    case EVENT_REF:
    case EVENT_UNREF:
        handle->unreferenced = event->type == EVENT_UNREF;
        return;
    case EVENT_RELEASE:
        handle->released = true;
        handle->caused = model->at;
        model->settled = 0;
        return;
    case EVENT_BEGIN:
    case EVENT_ANSWERED:
        return take_call(model, handle);
    case EVENT_END:
        return end(model, handle);
    case EVENT_WORK_BEGIN:
    case EVENT_WORK_END:
        return take_work(model, handle, event->type == EVENT_WORK_END);
    default:
        return;
    }
}

static void apply_to_run(struct model *model)
{
    const struct event *event = current_event(model);
    switch (event->type) {
    case EVENT_RUN:
        return begin_run(model);
    case EVENT_RETURN:
        model->loop->was_stopped_before = model->loop->stop != 0;
        model->loop->stop = 0;
        return;
    case EVENT_STOP:
        model->selected->stop = model->at;
        model->selected->is_stop_early = model->selected->run_dispatch == model->dispatches->len;
        return;
    case EVENT_SWITCH:
        model->selected = &model->loops[event->value];
        model->has_many_loops = true;
        return;
    case EVENT_SETTLED:
        model->settled = model->at;
        return;
    case EVENT_DISTURB:
        model->disturbances |= 1U << event->value;
        return;
    case EVENT_EXIT:
    case EVENT_QUIT:
        model->exit = model->at;
        return;
    case EVENT_SLEEP:
    case EVENT_SUSPEND:
        model->slept_until = add_times(MAX(model->slept_until, event->time), event->value);
        return;
    default:
        return;
    }
}

void replay_apply(struct model *model)
{
    const struct event *event = current_event(model);
    struct handle_state *handle = handle_at(model, model->at);
    if (event->type == EVENT_BEGIN || event->type == EVENT_RETURN) {
        model->running = handle;
        if (!is_of(handle, CHECKPOINT_KINDS))
            add_dispatch(model, handle);
    }
    if (event->type == EVENT_SCHEDULE) {
        schedule(model, handle);
    } else if (event->handle != 0) {
        if (is_of(handle, INPUT_KINDS | REQUEST_KINDS))
            flow_apply(model, handle);
        apply_to_handle(model, handle);
    } else {
        apply_to_run(model);
    }
    recount(model, handle);
    if (event->is_from_thread || event_is_of_clock(event) || event->type == EVENT_SEEN)
        return;
    model->last = model->at;
    model->last_time = event->time;
    model->time_awake = event->time - MIN(event->time, MAX(model->slept_until, time_at(model, 0)));
}

void replay_enter_fork(struct model *model)
{
    model->disturbances = 1U << DISTURBANCE_BEING_FORKED;
    for (const GList *link = model->loop->queues[KIND_SIGNAL].head; link != NULL;
         link = link->next) {
        struct flow *flow = ((const struct handle_state *)link->data)->flow;
        flow->delivered = flow->sent;
    }
}

void replay_skip_other_process(struct model *model, const struct event *event)
{
    struct handle_state *handle = &model->handles[MIN(event->handle, model->handle_count - 1)];
    const bool moves_bytes =
        event->type == EVENT_BEGIN || event->type == EVENT_SEND || event->type == EVENT_HANG_UP;
    if (event->handle >= model->handle_count || handle->kind != KIND_WATCHER || !moves_bytes)
        return;
    handle->flow->is_loose = true;
    recount(model, handle);
}
