/* Handles: passing each call to the library or to the layer, and counting what is active. */
#include <errno.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/layer.h"

enum {
    ACTIVE_LIMIT = 2000000
};

static void *native_of(struct handle *handle)
{
    return &handle->header + 1;
}

static const lc_source *source_of(const lc_adapter *adapter, enum capability kind)
{
    const lc_source *const sources[CAP_COUNT] = {
        [CAP_WAKE] = &adapter->wake,           [CAP_TICK] = &adapter->tick,
        [CAP_MICROTASK] = &adapter->microtask, [CAP_PENDING] = &adapter->pending,
        [CAP_IMMEDIATE] = &adapter->immediate, [CAP_CLOSE] = &adapter->close,
        [CAP_IDLE] = &adapter->idle,           [CAP_PREPARE] = &adapter->prepare,
        [CAP_CHECK] = &adapter->check,         [CAP_BEFORE_EXIT] = &adapter->before_exit,
    };
    return sources[kind];
}

static bool is_timer(enum capability kind)
{
    return kind == CAP_TIMEOUT || kind == CAP_INTERVAL;
}

static bool is_job(enum capability kind)
{
    return kind == CAP_JOB || kind == CAP_SLOW_JOB;
}

static size_t native_size(const lc_adapter *adapter, enum capability kind)
{
    if (is_timer(kind))
        return adapter->timer_size;
    if (kind == CAP_IO)
        return adapter->io_size;
    return is_job(kind) ? adapter->job_size : source_of(adapter, kind)->size;
}

static bool is_among(const struct handle *handle, capabilities kinds)
{
    return (kinds >> handle->kind & 1) != 0;
}

/* Adds the handle to the loop's counts (1), or takes it out (-1). */
static void count(const struct handle *handle, int sign)
{
    if (!handle->active || is_among(handle, NEEDS(PREPARE) | NEEDS(CHECK) | NEEDS(BEFORE_EXIT)))
        return;
    struct loop *loop = handle->loop;
    const size_t step = (size_t)sign;
    loop->active += step;
    if (is_timer(handle->kind))
        loop->timers += step;
    if (handle->referenced)
        loop->referenced += step;
    if (handle->referenced && handle->layered && is_among(handle, NEEDS(IMMEDIATE) | NEEDS(CLOSE)))
        loop->urgent += step;
}

static void set_active(struct handle *handle, bool active)
{
    count(handle, -1);
    handle->active = active;
    handle->stopping = false;
    count(handle, 1);
    if (handle->loop->active > ACTIVE_LIMIT)
        host_fail(0, "have more than the limit of %d handles live at once", ACTIVE_LIMIT);
}

static bool calls_back_again(const struct handle *handle)
{
    return is_among(handle, NEEDS(INTERVAL) | NEEDS(IO) | NEEDS(WAKE) | NEEDS(IDLE) |
                                NEEDS(PREPARE) | NEEDS(CHECK) | NEEDS(BEFORE_EXIT));
}

void handle_deliver(struct handle *handle, unsigned events)
{
    struct loop *loop = handle->loop;
    if (handle->stopping || !calls_back_again(handle))
        set_active(handle, false);
    /* A watcher stays on until it is stopped, also where the library's fire only once. */
    if (handle->active && handle->kind == CAP_IO && (loop->adapter->traits & LC_ONE_SHOT_IO))
        handle_watch(handle, handle->fd, handle->events);

    if (!(events & LC_CANCELLED) || is_job(handle->kind))
        handle->callback(handle, events);

    if (handle->layered && loop->adapter->checkpoint != NULL)
        loop->adapter->checkpoint(loop->native);
    queues_checkpoint(loop);
    loop_after_callback(loop);
}

static void on_notify(void *native, unsigned events)
{
    char *header = (char *)native - sizeof(lc_header);
    struct handle *handle = (struct handle *)(void *)(header - offsetof(struct handle, header));
    if ((events & LC_WORK) || !pthread_equal(pthread_self(), handle->loop->thread))
        handle->callback(handle, events);
    else
        handle_deliver(handle, events);
}

struct handle *handle_new_as(struct loop *loop, enum capability kind, bool layered,
                             handle_fn *callback, void *data)
{
    struct handle *handle =
        host_allocate(sizeof *handle + (layered ? 0 : native_size(loop->adapter, kind)));
    *handle = (struct handle){
        .loop = loop,
        .callback = callback,
        .data = data,
        .kind = (uint8_t)kind,
        .layered = layered,
        .referenced = true,
        .header.notify = on_notify,
    };
    return handle;
}

struct handle *handle_new(struct loop *loop, enum capability kind, handle_fn *callback, void *data)
{
    return handle_new_as(loop, kind, !is_native(loop, kind), callback, data);
}

static void require_started(const struct handle *handle, int result)
{
    if (result == -ENOTSUP)
        host_unsupported("the library has no way to start this %s", capability_name(handle->kind));
    if (result < 0)
        host_fail(result, "start the %s", capability_name(handle->kind));
}

static void start_natively(struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    int (*start)(void *, void *) = handle->kind == CAP_JOB ? adapter->job_queue
                                   : handle->kind == CAP_SLOW_JOB
                                       ? adapter->slow_job_queue
                                       : source_of(adapter, handle->kind)->start;
    require_started(handle, start(handle->loop->native, native_of(handle)));
}

void handle_start(struct handle *handle)
{
    set_active(handle, true);
    if (!handle->layered)
        start_natively(handle);
    else if (handle->kind == CAP_JOB)
        pool_queue(handle);
    else if (handle->kind == CAP_WAKE)
        wake_start(handle);
    else
        queues_add(handle);
}

static void arm(struct handle *timer, uint64_t delay, int (*start)(void *, void *, uint64_t))
{
    const struct loop *loop = timer->loop;
    set_active(timer, true);
    if (delay < loop->adapter->min_delay)
        host_unsupported("the library's shortest delay is %g ms",
                         (double)loop->adapter->min_delay / LC_MS);
    if (loop->adapter->max_timers > 0 && loop->timers > loop->adapter->max_timers)
        host_unsupported("the library holds at most %zu timers", loop->adapter->max_timers);
    require_started(timer, start(loop->native, native_of(timer), delay));
}

void handle_start_timer(struct handle *timer, uint64_t delay)
{
    const lc_adapter *adapter = timer->loop->adapter;
    arm(timer, delay, timer->kind == CAP_INTERVAL ? adapter->interval_start : adapter->timer_start);
}

void handle_restart_timer(struct handle *timer, uint64_t delay)
{
    arm(timer, delay, timer->loop->adapter->timer_restart);
}

void handle_watch(struct handle *io, int fd, unsigned events)
{
    const struct loop *loop = io->loop;
    io->fd = fd;
    io->events = (uint8_t)events;
    set_active(io, true);
    require_started(io, loop->adapter->io_start(loop->native, native_of(io), fd, events));
}

static int stop_natively(struct handle *handle)
{
    const lc_adapter *adapter = handle->loop->adapter;
    int (*stop)(void *, void *) = is_timer(handle->kind)   ? adapter->timer_cancel
                                  : handle->kind == CAP_IO ? adapter->io_stop
                                  : is_job(handle->kind)   ? adapter->job_cancel
                                                           : source_of(adapter, handle->kind)->stop;
    int answer = stop(handle->loop->native, native_of(handle));
    if (answer < 0 || answer > LC_LATER)
        host_fail(answer < 0 ? answer : -EPROTO, "stop the %s", capability_name(handle->kind));
    return answer;
}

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

enum lc_answer handle_stop(struct handle *handle)
{
    if (!handle->active)
        return LC_STOPPED;
    if (handle->stopping)
        return LC_LATER;
    enum lc_answer answer =
        handle->layered ? stop_layered(handle) : (enum lc_answer)stop_natively(handle);
    if (answer == LC_STOPPED)
        set_active(handle, false);
    else
        handle->stopping = true;
    if (handle->layered)
        queues_adjust_idle(handle->loop);
    return answer;
}

void handle_set_ref(struct handle *handle, bool referenced)
{
    if (handle->referenced == referenced)
        return;
    count(handle, -1);
    handle->referenced = referenced;
    count(handle, 1);

    struct loop *loop = handle->loop;
    if (handle->layered && handle->kind == CAP_WAKE) {
        handle_set_ref(handle->watcher, referenced);
    } else if (handle->layered) {
        queues_adjust_idle(loop);
    } else if (is_native(loop, CAP_UNREF)) {
        lc_ref_kind kind = is_timer(handle->kind)     ? LC_REF_TIMER
                           : handle->kind == CAP_IO   ? LC_REF_IO
                           : handle->kind == CAP_WAKE ? LC_REF_WAKE
                                                      : LC_REF_IMMEDIATE;
        loop->adapter->set_ref(loop->native, native_of(handle), kind, referenced);
    }
}

void handle_wake(struct handle *wake)
{
    if (wake->layered)
        wake_send(wake);
    else
        wake->loop->adapter->wake_send(wake->loop->native, native_of(wake));
}
