/* libevent 2.1 and later. It has no idle hook and no unreferenced events. */
#include <errno.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <limits.h>
#include <loopcheck/adapter.h>
#include <stdlib.h>
#include <sys/select.h>

#include "errors.h"

#define HAS_WATCHERS (LIBEVENT_VERSION_NUMBER >= 0x02020000)
#if HAS_WATCHERS
#include <event2/watch.h>
#endif

/* Of the newest loop, if its timers share a few delays: the last common timeout that was used. */
static struct {
    struct event_base *base;
    uint64_t delay;
    const struct timeval *timeout;
} common;

static int create(void **result, unsigned flags)
{
    if (event_get_struct_event_size() > sizeof(struct event))
        return -ENOEXEC;
    if ((flags & LC_NEEDS_THREADS) && evthread_use_pthreads() != 0)
        return -ENOMEM;

    struct event_config *config = event_config_new();
    if (config == NULL)
        return -ENOMEM;
    /* The precise timer costs a system call each turn, so it is not on unless it is needed. */
    if (flags & LC_NEEDS_PRECISION)
        event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    errno = ENOSYS; /* it stays so if no back end is left to try */
    *result = event_base_new_with_config(config);
    const int error = *result != NULL ? 0 : last_error();
    event_config_free(config);
    common.base = flags & LC_FEW_DELAYS ? *result : NULL;
    common.timeout = NULL;
    return error;
}

static void destroy(void *base)
{
    /* A bufferevent that has been freed lets go of its socket in a deferred callback. */
    event_base_loop(base, EVLOOP_NONBLOCK);
    event_base_free(base);
}

static int turn(void *base, bool block)
{
    /* EVLOOP_NONBLOCK alone would go on for as long as a descriptor stays ready. */
    int result = event_base_loop(base, EVLOOP_ONCE | (block ? 0 : EVLOOP_NONBLOCK));
    return result < 0 ? last_error() : result == 0;
}

static int run(void *base)
{
    return event_base_dispatch(base) < 0 ? last_error() : 0;
}

static void stop(void *base)
{
    event_base_loopbreak(base);
}

static uint64_t now(void *base)
{
    struct timeval time;
    event_base_gettimeofday_cached(base, &time);
    return (uint64_t)time.tv_sec * LC_SECOND + (uint64_t)time.tv_usec * LC_US;
}

static void update_time(void *base)
{
    event_base_update_cache_time(base);
}

static void on_event(evutil_socket_t fd, short what, void *event)
{
    lc_notify(event, 0);
}

static struct timeval as_timeval(uint64_t delay)
{
    return (struct timeval){(time_t)(delay / LC_SECOND), (suseconds_t)(delay % LC_SECOND / LC_US)};
}

/* The manual recommends these for many timers of one delay. They wait in a list, not the heap. */
static int restart_common(struct event *timer, uint64_t delay)
{
    if (common.timeout == NULL || common.delay != delay) {
        const struct timeval timeout = as_timeval(delay);
        common.timeout = event_base_init_common_timeout(common.base, &timeout);
        common.delay = delay;
    }
    return common.timeout != NULL && event_add(timer, common.timeout) == 0 ? 0 : -ENOMEM;
}

static int timer_restart(void *base, void *timer, uint64_t delay)
{
    if (base == common.base && delay >= LC_US)
        return restart_common(timer, delay);
    const struct timeval timeout = as_timeval(delay);
    return event_add(timer, &timeout) == 0 ? 0 : -ENOMEM;
}

static int timer_start(void *base, void *timer, uint64_t delay)
{
    event_assign(timer, base, -1, 0, on_event, timer);
    return timer_restart(base, timer, delay);
}

static int timer_start_largest(void *base, void *timer)
{
    event_assign(timer, base, -1, 0, on_event, timer);
    return event_add(timer, &(struct timeval){.tv_sec = LONG_MAX}) == 0 ? 0 : -ENOMEM;
}

static int interval_start(void *base, void *timer, uint64_t period)
{
    if (period < LC_US)
        return -ENOTSUP; /* a persistent event with no timeout does not repeat */
    event_assign(timer, base, -1, EV_PERSIST, on_event, timer);
    return timer_restart(base, timer, period);
}

static int cancel(void *base, void *event)
{
    return event_del(event) == 0 ? LC_STOPPED : last_error();
}

static void on_io(evutil_socket_t fd, short what, void *io)
{
    lc_notify(io, (what & EV_READ ? LC_READABLE : 0U) | (what & EV_WRITE ? LC_WRITABLE : 0U));
}

static int io_start(void *base, void *io, int fd, unsigned events)
{
    int wanted = (events & LC_READABLE ? EV_READ : 0) | (events & LC_WRITABLE ? EV_WRITE : 0);
    event_assign(io, base, fd, (short)(wanted | EV_PERSIST), on_io, io);
    return event_add(io, NULL) == 0 ? 0 : last_error();
}

static int wake_start(void *base, void *wake)
{
    /* Without a descriptor EV_READ never comes, but it makes the event count as added. */
    event_assign(wake, base, -1, EV_READ | EV_PERSIST, on_event, wake);
    return event_add(wake, NULL) == 0 ? 0 : last_error();
}

static void wake_send(void *base, void *wake)
{
    event_active(wake, EV_READ, 0);
}

static int pending_start(void *base, void *event)
{
    event_assign(event, base, -1, 0, on_event, event);
    event_active(event, EV_TIMEOUT, 0);
    return 0;
}

/* The check watchers of 2.2 run ahead of poll's callbacks, so they are not the contract's. */
#if HAS_WATCHERS
static void on_prepare(struct evwatch *watcher, const struct evwatch_prepare_cb_info *info,
                       void *hook)
{
    lc_notify(hook, 0);
}

static int prepare_start(void *base, void *hook)
{
    struct evwatch **watcher = hook;
    *watcher = evwatch_prepare_new(base, on_prepare, hook);
    return *watcher != NULL ? 0 : -ENOMEM;
}

static int prepare_stop(void *base, void *hook)
{
    evwatch_free(*(struct evwatch **)hook);
    return LC_STOPPED;
}
#endif

static int on_fork(void *base, lc_fork_stage stage)
{
    return stage == LC_IN_CHILD && event_reinit(base) != 0 ? last_error() : 0;
}

/* The choice lies with the build and with variables such as $EVENT_NOEPOLL. */
static const char *backend(void)
{
    void *base;
    const int error = create(&base, 0);
    if (error != 0)
        return error == -ENOSYS ? "none: the EVENT_NO variables turn off every back end" : "none";
    const char *name = event_base_get_method(base);
    event_base_free(base);
    return name;
}

/* An event that is neither pending nor active is its user's to free. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_streams libevent_streams __attribute__((weak));
extern const lc_signals libevent_signals __attribute__((weak));
extern lc_bind_fn libevent_bind __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "none"},
    {"options", "EVENT_BASE_FLAG_PRECISE_TIMER where timers are judged; locks only for wake-ups"},
    {"timer", "event_assign and event_add"},
    {"restart", "event_add on the live timer"},
    {"few-delays", "common timeouts"},
    {"turn", "event_base_loop with EVLOOP_ONCE and EVLOOP_NONBLOCK"},
    {"io", "EV_PERSIST events under event_base_dispatch"},
    {"wake", "event_active, with evthread_use_pthreads"},
    {"stream", "a bufferevent; input moves to the output buffer without a copy"},
    {NULL, NULL},
};

static lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "libevent",
    .version = event_get_version,
    .profile = LC_PROFILE_CORE,
    .traits = LC_EXITS_WHEN_IDLE | LC_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))event_get_version,
    .timer_resolution = 2 * LC_US, /* both the clock and the delay are cut to microseconds */
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .run = run,
    .stop = stop,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(struct event),
    .timer_start = timer_start,
    .timer_cancel = cancel,
    .interval_start = interval_start,
    .timer_restart = timer_restart,
    .io_size = sizeof(struct event),
    .io_start = io_start,
    .io_stop = cancel,
    .wake = {sizeof(struct event), wake_start, cancel},
    .wake_send = wake_send,
    .pending = {sizeof(struct event), pending_start, NULL},
#if HAS_WATCHERS
    .prepare = {sizeof(struct evwatch *), prepare_start, prepare_stop},
#endif
    .backend = backend,
    .streams = &libevent_streams,
    .signals = &libevent_signals,
    .on_fork = on_fork,
    .release = release,
    .timer_start_largest = timer_start_largest,
    .stream_bind = libevent_bind,
};

const lc_adapter *loopcheck_adapter(void)
{
    /* The select back end uses FD_SET, which aborts beyond FD_SETSIZE in a fortified build. */
    if (getenv("EVENT_NOEPOLL") != NULL && getenv("EVENT_NOPOLL") != NULL)
        table.descriptor_limit = FD_SETSIZE;
    return &table;
}
