#include "adapters/harness/child/handle.h"

#include <errno.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/guard.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/native.h"
#include "adapters/harness/common/clock.h"

enum {
    LIVE_LIMIT = 2000000
};

#define REPEATING_KINDS (KIND(INTERVAL) | WATCHER_KINDS | KIND(WAKE) | KIND(IDLE) | HOOK_KINDS)
/* Their source keeps their state. */
#define REPORTING_KINDS (SOCKET_KINDS | KIND(SIGNAL) | KIND(CHILD))

struct callback_hooks callback_hooks;

static bool owes_notice(const struct handle *handle)
{
    return handle->state >= HANDLE_RESTARTING && handle->state <= HANDLE_FREEING;
}

/* Adds the handle to the loop's counts (1), or takes it out (-1). */
static void count(const struct handle *handle, int sign)
{
    struct loop *loop = handle->loop;
    const size_t step = (size_t)sign;
    if (owes_notice(handle) && observations != NULL &&
        !is_among(handle, HOOK_KINDS | JOB_KINDS | REPORTING_KINDS))
        observations->owed_notices += (uint32_t)sign;
    if (handle->state == HANDLE_GONE)
        loop->unfreed -= step;
    if ((!is_active(handle) && !owes_notice(handle)) || handle->role == ROLE_UNCOUNTED)
        return;
    if (is_among(handle, HOOK_KINDS)) {
        loop->hooks += handle->role == ROLE_CASE ? step : 0;
        return;
    }
    loop->live += step;
    if (is_among(handle, TIMER_KINDS))
        loop->timer_count += step;
    const bool is_closing = is_ended(handle) && handle->state != HANDLE_STOPPING_TO_FREE;
    if (handle->reference == REFERENCED || is_closing)
        loop->referenced += step;
    else if (handle->reference == UNREFERENCED_IN_LAYER)
        loop->unreferenced_in_layer += step;
    if (handle->reference == REFERENCED && handle->source->is_layered &&
        is_among(handle, KIND(IMMEDIATE) | KIND(CLOSE)))
        loop->urgent += step;
}

void handle_set_state(struct handle *handle, enum handle_state state)
{
    const bool is_timer = is_among(handle, TIMER_KINDS);
    if (is_timer && is_active(handle))
        TAILQ_REMOVE(&handle->loop->timers, handle, link);
    count(handle, -1);
    handle->state = (uint8_t)state;
    count(handle, 1);
    if (is_timer && is_active(handle))
        TAILQ_INSERT_TAIL(&handle->loop->timers, handle, link);
    if (handle->loop->live > LIVE_LIMIT)
        host_fail(0, "have more than the limit of %d handles live at once", LIVE_LIMIT);
}

uint64_t loop_now(const struct loop *loop)
{
    if (loop->adapter->now == NULL)
        return clock_now();
    uint64_t now;
    CALL_VOID("now", now = loop->adapter->now(loop->native));
    return now;
}

/* ---- Freeing ---- */

static void finish_freeing(struct handle *handle)
{
    handle_set_state(handle, HANDLE_GONE);
    if (handle->is_guarded)
        guard_protect(handle);
}

static void free_now(struct handle *handle)
{
    const struct source *source = handle->source;
    const int answer = source->release != NULL ? source->release(handle) : LC_STOPPED;
    if (answer == LC_LATER)
        return handle_set_state(handle, HANDLE_FREEING);
    if (answer != LC_STOPPED) {
        /* The library keeps its memory until the loop is destroyed. */
        handle->is_guarded = false;
        handle->loop->unfreed++;
        if (!handle->loop->is_closing)
            calls_note_layered(CAP_RELEASE);
    }
    finish_freeing(handle);
}

void handle_free(struct handle *handle)
{
    if (is_ended(handle))
        return;
    record(EVENT_FREE, &handle->id, 0, 0);
    if (handle->state == HANDLE_STOPPING)
        handle_set_state(handle, HANDLE_STOPPING_TO_FREE);
    else
        free_now(handle);
}

/* ---- Starting ---- */

void handle_record_schedule(struct handle *handle, const struct handle *related)
{
    if (handle->role != ROLE_CASE)
        return;
    recorder_identify(&handle->id);
    if (!is_recording)
        return;
    recorder_switch_to(handle->loop->number);
    const uint64_t value = related != NULL ? related->id.number : 0;
    record(EVENT_SCHEDULE, &handle->id,
           is_among(handle, TIMER_KINDS) ? loop_now(handle->loop) : value, handle->argument);
}

static void record_again(struct handle *handle, enum event_type type)
{
    if (handle->id.number != 0)
        record(type, &handle->id, is_among(handle, TIMER_KINDS) ? loop_now(handle->loop) : 0,
               handle->argument);
}

static void note_deadline(struct handle *timer)
{
    if (observations != NULL && __builtin_add_overflow(clock_now(), timer->argument, &timer->due))
        timer->due = UINT64_MAX;
}

/* A timer whose start waits for a notice counts from when the library is told of it. */
static void record_if_armed(const struct handle *timer)
{
    if (timer->state != HANDLE_RESTARTING)
        record(EVENT_ARMED, &timer->id, 0, 0);
}

static int arm(struct handle *handle)
{
    handle_set_state(handle, HANDLE_ACTIVE);
    if (handle->source->is_layered && handle->role == ROLE_CASE)
        calls_note_layered(kind_info[handle->id.kind].capability);
    const int error = handle->source->start(handle);
    if (error < 0)
        handle_set_state(handle, HANDLE_IDLE);
    return error;
}

int handle_try_start(struct handle *handle)
{
    if (handle->state == HANDLE_NEW)
        handle_record_schedule(handle, NULL);
    else
        record_again(handle, is_among(handle, WATCHER_KINDS) ? EVENT_RESUME : EVENT_START);
    if (!owes_notice(handle))
        return arm(handle);
    handle_set_state(handle, HANDLE_RESTARTING);
    return 0;
}

void handle_start(struct handle *handle)
{
    const int error = handle_try_start(handle);
    if (error < 0)
        host_require_accepted(error, native_start_name(handle));
}

void handle_start_timer(struct handle *timer, uint64_t delay)
{
    timer->argument = delay;
    note_deadline(timer);
    handle_start(timer);
    record_if_armed(timer);
}

void handle_watch(struct handle *io, int fd, unsigned events)
{
    io->fd = fd;
    io->argument = (io->argument & ~(uint64_t)(LC_READABLE | LC_WRITABLE)) | events;
    handle_start(io);
}

void handle_restart_timer(struct handle *timer, uint64_t delay)
{
    timer->argument = delay;
    record_again(timer, EVENT_REFRESH);
    note_deadline(timer);
    if (owes_notice(timer)) {
        handle_set_state(timer, HANDLE_RESTARTING);
    } else {
        handle_set_state(timer, HANDLE_ACTIVE);
        native_restart(timer);
    }
    record_if_armed(timer);
}

void handle_restart_cancelled_timer(struct handle *timer)
{
    record_again(timer, EVENT_REFRESH);
    if (owes_notice(timer) || !(timer->loop->adapter->traits & LC_RESTART_IGNORES_CANCELLED)) {
        calls_note_layered(CAP_RESTART);
        return;
    }
    /* The library was not told of the clearing if the timer had already fired. */
    if (timer->state != HANDLE_CANCELLED && timer->source->stop(timer) == LC_STOPPED)
        handle_set_state(timer, HANDLE_CANCELLED);
    native_restart(timer);
}

/* ---- Stopping ---- */

enum lc_answer handle_stop_quietly(struct handle *handle)
{
    if (is_among(handle, REPORTING_KINDS))
        return (enum lc_answer)handle->source->stop(handle);
    if (handle->state == HANDLE_RESTARTING) {
        /* The notice that is owed belongs to the earlier start, which the later one replaced. */
        handle->gets_late_notice = false;
        handle_set_state(handle, HANDLE_STOPPING);
    }
    if (!is_active(handle))
        return handle->state == HANDLE_STOPPING ? LC_LATER : LC_STOPPED;

    const bool is_armed = handle->state == HANDLE_ACTIVE;
    const int answer = is_armed ? handle->source->stop(handle) : LC_STOPPED;
    handle_set_state(handle, answer == LC_STOPPED ? HANDLE_CANCELLED : HANDLE_STOPPING);
    if (answer == -ENOTSUP) { /* The callback will come, and the layer drops it. */
        calls_note_layered(kind_info[handle->id.kind].capability);
        handle->gets_late_notice = false;
        return LC_STOPPED;
    }
    if (answer != LC_STOPPED)
        return (enum lc_answer)answer;
    if (is_armed && !handle->source->is_layered && handle->role == ROLE_CASE &&
        handle != handle->loop->running)
        handle->loop->has_unconfirmed_stop = true;
    if (handle->on_stopped != NULL)
        handle->on_stopped(handle);
    return LC_STOPPED;
}

enum lc_answer handle_stop(struct handle *handle)
{
    const enum lc_answer answer = handle_stop_quietly(handle);
    record(EVENT_CLEAR, &handle->id, answer, 0);
    return answer;
}

static void set_reference(struct handle *handle, enum reference reference)
{
    count(handle, -1);
    handle->reference = (uint8_t)reference;
    count(handle, 1);
}

void handle_set_ref(struct handle *handle, bool referenced)
{
    record(referenced ? EVENT_REF : EVENT_UNREF, &handle->id, 0, 0);
    const bool can_run_again = is_among(handle, KIND(TIMEOUT) | KIND(WATCHER) | SOCKET_KINDS);
    if ((handle->reference == REFERENCED) == referenced || is_ended(handle) ||
        (!is_active(handle) && !can_run_again))
        return;
    set_reference(handle, referenced ? REFERENCED : UNREFERENCED);
    if (!handle->source->set_ref(handle) && !referenced)
        set_reference(handle, UNREFERENCED_IN_LAYER);
}

/* ---- Callbacks ---- */

bool handle_begin_notice(struct handle *handle)
{
    struct loop *loop = handle->loop;
    if (!pthread_equal(pthread_self(), loop->thread) && is_recording) {
        /* Nothing of a case is safe to touch from two threads. */
        current_statement = handle->id.statement;
        record(EVENT_WRONG_THREAD, handle->id.number != 0 ? &handle->id : NULL, 0, 0);
        recorder_cut();
    }
    if (loop->place == LOOP_DESTROYED)
        return false;
    callback_enter(handle->id.kind, handle->id.number);
    loop->callbacks++;
    return true;
}

void handle_end_notice(struct handle *handle)
{
    call_leave(0);
    handle->loop->after_callback(handle->loop, handle);
}

static void call_back_recorded(struct handle *handle, unsigned outcome)
{
    current_statement = handle->id.statement;
    const bool has_time = is_recording && is_among(handle, TIMER_KINDS);
    record(EVENT_BEGIN, &handle->id, has_time ? loop_now(handle->loop) : handle->value, outcome);
    handle->callback(handle, outcome);
    current_statement = handle->id.statement;
    if (callback_hooks.before_end != NULL)
        callback_hooks.before_end(handle->loop);
    record(EVENT_END, &handle->id, 0, 0);
}

void handle_call_back(struct handle *handle, unsigned outcome, const void *bytes)
{
    struct loop *loop = handle->loop;
    const struct handle *outer = loop->running;
    loop->running = handle;
    if (handle->id.kind == KIND_IO && handle->state < HANDLE_STOPPING)
        handle_stop_quietly(handle);
    if (observations == NULL || handle->role != ROLE_CASE)
        handle->callback(handle, outcome);
    else if (((outcome & LC_CANCELLED) == 0 || is_among(handle, JOB_KINDS)) &&
             (!is_among(handle, INPUT_KINDS) || callback_hooks.inspect == NULL ||
              callback_hooks.inspect(handle, &outcome, bytes)))
        call_back_recorded(handle, outcome);
    loop->running = outer;
}

/* Returns whether the notice is for the callback. */
static bool take_notice(struct handle *handle, unsigned events)
{
    const enum handle_state state = handle->state;
    if (state == HANDLE_RESTARTING) {
        handle_set_state(handle, HANDLE_UNARMED);
        return false;
    }
    if (state == HANDLE_STOPPING || state == HANDLE_STOPPING_TO_FREE) {
        handle_set_state(handle, HANDLE_IDLE);
        if (state == HANDLE_STOPPING_TO_FREE)
            free_now(handle);
        if (handle->on_stopped != NULL)
            handle->on_stopped(handle);
        return handle->gets_late_notice;
    }
    if (is_active(handle) && !is_among(handle, REPEATING_KINDS))
        handle_set_state(handle, HANDLE_IDLE);
    else if (is_active(handle) && is_among(handle, WATCHER_KINDS) &&
             (handle->loop->adapter->traits & LC_ONE_SHOT_IO))
        handle_set_state(handle, HANDLE_UNARMED);
    if (handle->id.kind == KIND_INTERVAL)
        note_deadline(handle);
    return handle->gets_late_notice || !(events & LC_CANCELLED);
}

void handle_deliver(struct handle *handle, unsigned events)
{
    if (!handle_begin_notice(handle))
        return;
    if (events & LC_RELEASED)
        finish_freeing(handle);
    else if (take_notice(handle, events))
        handle_call_back(handle, events, NULL);
    /* A start had to wait for this notice, or the library's watchers call back only once. */
    if (handle->state == HANDLE_UNARMED) {
        if (handle->role == ROLE_CASE)
            calls_note_layered(kind_info[handle->id.kind].capability);
        host_require_accepted(arm(handle), native_start_name(handle));
        if (is_among(handle, TIMER_KINDS)) {
            note_deadline(handle);
            record_if_armed(handle);
        }
    }
    handle_end_notice(handle);
}

void handle_work(struct handle *job)
{
    const struct identity id = job->id;
    const uint32_t outer_statement = current_statement;
    callback_enter(id.kind, id.number);
    current_statement = id.statement;
    record(EVENT_WORK_BEGIN, &id, 0, 0);
    job->callback(job, LC_WORK);
    record(EVENT_WORK_END, &id, 0, 0);
    current_statement = outer_statement;
    call_leave(0);
}

static void on_notify(void *native, unsigned events)
{
    if (events & LC_WORK)
        handle_work(handle_of(native));
    else
        handle_deliver(handle_of(native), events);
}

/* ---- Making ---- */

struct handle *handle_new_internal(struct loop *loop, enum kind kind, const struct source *source,
                                   handle_fn *callback, void *data)
{
    const struct handle model = {
        .loop = loop,
        .older = loop->newest,
        .source = source,
        .callback = callback,
        .data = data,
        .id.kind = (uint8_t)kind,
        .role = ROLE_INTERNAL,
        .gets_late_notice = kind_in(kind, JOB_KINDS),
        .header.notify = on_notify,
    };
    const size_t size = native_size_of(&model);
    struct handle *guarded =
        loop->guards_handles && source->release != NULL ? guard_allocate(size) : NULL;
    struct handle *handle = guarded != NULL ? guarded : host_allocate(sizeof *handle + size);
    *handle = model;
    handle->is_guarded = guarded != NULL;
    loop->newest = handle;
    loop->unfreed++;
    return handle;
}

struct handle *handle_new(struct loop *loop, enum kind kind, handle_fn *callback, void *data)
{
    struct handle *handle = handle_new_internal(loop, kind, loop->sources[kind], callback, data);
    handle->role = ROLE_CASE;
    return handle;
}
