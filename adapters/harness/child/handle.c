/* Handles: passing each call to the library or to the layer, and counting what is live. */
#include "adapters/harness/child/guard.h"
#include "adapters/harness/child/layer.h"
#include "adapters/harness/common/clock.h"

enum {
    LIVE_LIMIT = 2000000
};

#define REPEATING_KINDS (NEEDS(INTERVAL) | NEEDS(IO) | NEEDS(WAKE) | NEEDS(IDLE) | HOOK_KINDS)

/* Adds the handle to the loop's counts (1), or takes it out (-1). */
static void count(const struct handle *handle, int sign)
{
    struct loop *loop = handle->loop;
    const size_t step = (size_t)sign;
    if (handle->stopping && observations != NULL && !is_among(handle, HOOK_KINDS | JOB_KINDS))
        observations->owed_notices += (uint32_t)sign;
    if ((!handle->active && !handle->stopping) || handle->is_uncounted)
        return;
    if (is_among(handle, HOOK_KINDS)) {
        loop->hooks += handle->internal ? 0 : step;
        return;
    }
    loop->live += step;
    if (is_among(handle, TIMER_KINDS))
        loop->timers += step;
    if (handle->referenced)
        loop->referenced += step;
    if (handle->referenced && handle->layered && is_among(handle, NEEDS(IMMEDIATE) | NEEDS(CLOSE)))
        loop->urgent += step;
}

static void set_state(struct handle *handle, bool active, bool stopping)
{
    count(handle, -1);
    handle->active = active;
    handle->stopping = stopping;
    count(handle, 1);
    if (handle->loop->live > LIVE_LIMIT)
        host_fail(0, "have more than the limit of %d handles live at once", LIVE_LIMIT);
}

/* ---- Releasing ---- */

static void finish_release(struct handle *handle)
{
    if (handle->loop->guards_handles)
        guard_protect(handle, native_size(handle->loop->adapter, handle->kind));
}

/* While the library finishes, the handle is `stopping` but not `armed`. */
static void release_natively(struct handle *handle)
{
    const int answer = native_release(handle);
    if (answer == LC_STOPPED)
        finish_release(handle);
    else if (answer == LC_LATER)
        set_state(handle, false, true);
    else
        calls_note_layered(CAP_RELEASE);
}

void handle_release(struct handle *handle)
{
    if (handle->releasing)
        return;
    handle->releasing = true;
    if (!handle->layered && !handle->stopping)
        release_natively(handle);
}

static void on_released(struct handle *handle)
{
    CALL_VOID(CALL_CALLBACK, handle, LC_RELEASED, set_state(handle, false, false));
    finish_release(handle);
    loop_after_callback(handle->loop);
}

/* ---- Starting ---- */

static void note_deadline(struct handle *timer)
{
    if (observations != NULL && __builtin_add_overflow(clock_now(), timer->delay, &timer->due))
        timer->due = UINT64_MAX;
}

static void start_layered(struct handle *handle)
{
    if (!handle->internal)
        calls_note_layered(handle->kind);
    if (handle->kind == CAP_JOB)
        pool_queue(handle);
    else if (handle->kind == CAP_WAKE)
        wake_start(handle);
    else
        queues_add(handle);
}

static int try_start(struct handle *handle)
{
    set_state(handle, true, handle->stopping);
    if (handle->stopping)
        return 0;
    handle->armed = true;
    handle->cancelled = false;
    if (handle->layered) {
        start_layered(handle);
        return 0;
    }
    native_require_within_limits(handle);
    const int error = native_start(handle);
    if (error < 0) {
        handle->armed = false;
        set_state(handle, false, false);
    }
    return error;
}

void handle_start(struct handle *handle)
{
    const int error = try_start(handle);
    if (error < 0)
        host_require_accepted(error, native_start_name(handle));
}

void handle_start_timer(struct handle *timer, uint64_t delay)
{
    timer->delay = delay;
    note_deadline(timer);
    handle_start(timer);
}

static void restart_natively(struct handle *timer)
{
    const struct loop *loop = timer->loop;
    const int error =
        CALL("timer_restart", timer, timer->delay,
             loop->adapter->timer_restart(loop->native, native_of(timer), timer->delay));
    host_require_accepted(error, "timer_restart");
}

void handle_restart_timer(struct handle *timer, uint64_t delay)
{
    timer->delay = delay;
    note_deadline(timer);
    set_state(timer, true, timer->stopping);
    if (timer->stopping)
        return;
    timer->armed = true;
    native_require_within_limits(timer);
    restart_natively(timer);
}

void handle_restart_cancelled_timer(struct handle *timer)
{
    if (timer->stopping || !(timer->loop->adapter->traits & LC_RESTART_IGNORES_CANCELLED)) {
        calls_note_layered(CAP_RESTART);
        return;
    }
    /* The library was not told of the clearing if the timer had already fired. */
    if (!timer->cancelled)
        timer->cancelled = native_stop(timer) == LC_STOPPED;
    restart_natively(timer);
}

int handle_try_watch(struct handle *io, int fd, unsigned events)
{
    io->fd = fd;
    io->events = (uint8_t)events;
    return try_start(io);
}

void handle_watch(struct handle *io, int fd, unsigned events)
{
    host_require_accepted(handle_try_watch(io, fd, events), "io_start");
}

/* ---- Callbacks ---- */

static void run_callback(struct handle *handle, unsigned events)
{
    struct loop *loop = handle->loop;
    if (handle->kind == CAP_IO && loop->filter_readiness != NULL && !handle->internal &&
        !loop->filter_readiness(handle))
        return;
    const struct handle *outer = loop->running;
    loop->running = handle;
    handle->callback(handle, events);
    loop->running = outer;
}

/* A start had to wait for a notice, or the library's watchers call back only once. */
static void arm_again_if_wanted(struct handle *handle)
{
    if (!handle->active || handle->armed || handle->stopping)
        return;
    if (!handle->internal)
        calls_note_layered(handle->kind);
    handle_start(handle);
}

void handle_deliver(struct handle *handle, unsigned events)
{
    struct loop *loop = handle->loop;
    const bool is_late_notice = handle->stopping;
    const bool repeats = is_among(handle, REPEATING_KINDS);
    const bool is_one_shot_io = handle->kind == CAP_IO && (loop->adapter->traits & LC_ONE_SHOT_IO);
    call_enter(CALL_CALLBACK, handle, events);
    loop->callbacks++;

    if (is_late_notice || !repeats || is_one_shot_io)
        handle->armed = false;
    set_state(handle, handle->active && (repeats || is_late_notice), false);
    if (handle->kind == CAP_INTERVAL)
        note_deadline(handle);
    if (is_late_notice && handle->releasing && !handle->layered)
        release_natively(handle);
    if (is_late_notice && handle->on_stopped != NULL && !handle->active)
        handle->on_stopped(handle);
    if (handle->gets_late_notice || (!is_late_notice && !(events & LC_CANCELLED)))
        run_callback(handle, events);
    arm_again_if_wanted(handle);
    call_leave(0);

    if (handle->layered && loop->adapter->checkpoint != NULL)
        CALL_VOID("checkpoint", NULL, 0, loop->adapter->checkpoint(loop->native));
    queues_checkpoint(loop);
    loop_after_callback(loop);
}

static void on_notify(void *native, unsigned events)
{
    char *header = (char *)native - sizeof(lc_header);
    struct handle *handle = (struct handle *)(void *)(header - offsetof(struct handle, header));
    if (events & LC_WORK)
        CALL_VOID(CALL_WORK, handle, 0, handle->callback(handle, events));
    else if (!pthread_equal(pthread_self(), handle->loop->thread))
        handle->callback(handle, events);
    else if (events & LC_RELEASED)
        on_released(handle);
    else
        handle_deliver(handle, events);
}

static struct handle *allocate(struct loop *loop, enum capability kind, bool layered,
                               handle_fn *callback, void *data)
{
    static uint32_t handles_made;
    const size_t size = layered ? 0 : native_size(loop->adapter, kind);
    struct handle *handle =
        loop->guards_handles ? guard_allocate(size) : host_allocate(sizeof *handle + size);
    *handle = (struct handle){
        .loop = loop,
        .older = loop->newest,
        .callback = callback,
        .data = data,
        .number = ++handles_made,
        .kind = (uint8_t)kind,
        .layered = layered,
        .referenced = true,
        .gets_late_notice = (JOB_KINDS >> kind & 1) != 0,
        .header.notify = on_notify,
    };
    loop->newest = handle;
    return handle;
}

struct handle *handle_new(struct loop *loop, enum capability kind, handle_fn *callback, void *data)
{
    return allocate(loop, kind, !is_native(loop, kind), callback, data);
}

struct handle *handle_new_internal(struct loop *loop, enum capability kind, bool layered,
                                   handle_fn *callback, void *data)
{
    struct handle *handle = allocate(loop, kind, layered, callback, data);
    handle->internal = true;
    return handle;
}

/* ---- Stopping ---- */

static enum lc_answer stop_layered(struct handle *handle)
{
    if (handle->kind == CAP_JOB)
        return pool_cancel(handle);
    if (handle->kind == CAP_WAKE)
        wake_stop(handle);
    else
        queues_remove(handle);
    return LC_STOPPED;
}

/* The callback will come, and the layer drops it. */
static enum lc_answer stop_without_library(struct handle *handle)
{
    calls_note_layered(handle->kind);
    handle->gets_late_notice = false;
    set_state(handle, false, true);
    return LC_STOPPED;
}

static enum lc_answer stop_armed(struct handle *handle)
{
    struct loop *loop = handle->loop;
    if (handle->layered)
        return stop_layered(handle);
    const enum lc_answer answer = native_stop(handle);
    handle->cancelled = answer == LC_STOPPED;
    if (answer == LC_STOPPED && handle != loop->running && !handle->internal)
        loop->has_unconfirmed_stop = true;
    return answer;
}

enum lc_answer handle_stop(struct handle *handle)
{
    if (handle->stopping) {
        set_state(handle, false, true);
        return LC_LATER;
    }
    if (!handle->active)
        return LC_STOPPED;
    if (!handle->layered && !native_can_stop(handle))
        return stop_without_library(handle);

    const enum lc_answer answer = handle->armed ? stop_armed(handle) : LC_STOPPED;
    handle->armed = answer != LC_STOPPED;
    set_state(handle, false, answer != LC_STOPPED);
    if (answer == LC_STOPPED && handle->on_stopped != NULL)
        handle->on_stopped(handle);
    if (handle->layered)
        queues_adjust_idle(handle->loop);
    return answer;
}

/* ---- The rest ---- */

void handle_set_ref(struct handle *handle, bool referenced)
{
    if (handle->referenced == referenced)
        return;
    count(handle, -1);
    handle->referenced = referenced;
    count(handle, 1);

    if (handle->layered && handle->kind == CAP_WAKE)
        handle_set_ref(handle->watcher, referenced);
    else if (handle->layered)
        queues_adjust_idle(handle->loop);
    else if (is_native(handle->loop, CAP_UNREF))
        native_set_ref(handle);
    else
        calls_note_layered(CAP_UNREF);
}

void handle_wake(struct handle *wake)
{
    const struct loop *loop = wake->loop;
    if (wake->layered)
        wake_send(wake);
    else
        CALL_VOID("wake_send", wake, 0, loop->adapter->wake_send(loop->native, native_of(wake)));
}
