/* libev. It has no streams: its users read and write over its watchers. */
#include <errno.h>
#include <ev.h>
#include <float.h>
#include <linux/io_uring.h>
#include <loopcheck/adapter.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In a handle's scratch word. */
enum {
    UNREFERENCED = 1,
    UNREF_APPLIED = 2, /* ev_unref has been called for it */
    IS_INTERVAL = 4,
};

static bool has_unreferenced; /* whether any handle ever was */

/* libev has one count of references for the whole loop. Its manual says to unreference after
 * starting a watcher, and to reference again before it stops. */
static void apply_unref(struct ev_loop *loop, void *watcher)
{
    uint64_t *flags = lc_scratch(watcher);
    if ((*flags & (UNREFERENCED | UNREF_APPLIED)) == UNREFERENCED && ev_is_active(watcher)) {
        ev_unref(loop);
        *flags |= UNREF_APPLIED;
    }
}

static void undo_unref(struct ev_loop *loop, void *watcher)
{
    uint64_t *flags = lc_scratch(watcher);
    if (*flags & UNREF_APPLIED) {
        ev_ref(loop);
        *flags &= ~(uint64_t)UNREF_APPLIED;
    }
}

static void unreference(struct ev_loop *loop, void *watcher)
{
    has_unreferenced = true;
    *lc_scratch(watcher) |= UNREFERENCED;
    apply_unref(loop, watcher);
}

static void set_ref(void *loop, void *watcher, lc_ref_kind kind, bool referenced)
{
    if (referenced) {
        *lc_scratch(watcher) &= ~(uint64_t)UNREFERENCED;
        undo_unref(loop, watcher);
    } else {
        unreference(loop, watcher);
    }
}

static int set_input_ref(void *loop, void *watcher, lc_input_kind kind, bool referenced)
{
    set_ref(loop, watcher, LC_REF_IO, referenced);
    return 0;
}

void libev_undo_unref(struct ev_loop *loop, void *watcher) __attribute__((alias("undo_unref")));

static const char *version(void)
{
    static char text[32];
    snprintf(text, sizeof text, "%d.%d", ev_version_major(), ev_version_minor());
    return text;
}

/* When its io_uring back end fails, libev closes descriptors that it never opened, and so replaces
 * the cause with EBADF. The same request of the kernel gives the cause again. */
static int io_uring_error(void)
{
    const long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring < 0)
        return -errno;
    close((int)ring);
    return -EIO;
}

static int create(void **result, unsigned flags)
{
    errno = ENOSYS; /* it stays so if this libev has none of the back ends that are asked for */
    /* Only the default loop can watch children. */
    *result = flags & LC_NEEDS_CHILDREN ? ev_default_loop(EVFLAG_AUTO) : ev_loop_new(EVFLAG_AUTO);
    if (*result != NULL)
        return 0;
    return errno == EBADF ? io_uring_error() : -errno;
}

static void destroy(void *loop)
{
    ev_loop_destroy(loop);
}

static int turn(void *loop, bool block)
{
    return ev_run(loop, block ? EVRUN_ONCE : EVRUN_NOWAIT) != 0;
}

static int run(void *loop)
{
    ev_run(loop, 0);
    return 0;
}

static void stop(void *loop)
{
    ev_break(loop, EVBREAK_ONE);
}

static uint64_t now(void *loop)
{
    return (uint64_t)(ev_now(loop) * 1e9);
}

static void update_time(void *loop)
{
    ev_now_update(loop);
}

static ev_tstamp seconds(uint64_t ns)
{
    return (ev_tstamp)(int64_t)ns * 1e-9;
}

static int timer_cancel(void *loop, void *timer)
{
    undo_unref(loop, timer);
    ev_timer_stop(loop, timer);
    return LC_STOPPED;
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    if ((*lc_scratch(timer) & IS_INTERVAL) == 0) {
        undo_unref(loop, timer);
        if (ev_is_active(timer)) /* ev_timer_again made it repeat */
            ev_timer_stop(loop, timer);
    }
    lc_notify(timer, 0);
}

static int start(struct ev_loop *loop, ev_timer *timer, ev_tstamp after, ev_tstamp repeat)
{
    ev_timer_init(timer, on_timer, after, repeat);
    ev_timer_start(loop, timer);
    apply_unref(loop, timer);
    return 0;
}

static int timer_start(void *loop, void *timer, uint64_t delay)
{
    return start(loop, timer, seconds(delay), 0);
}

static int timer_start_largest(void *loop, void *timer)
{
    return start(loop, timer, DBL_MAX, 0);
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    if (period == 0)
        return -ENOTSUP; /* a repeat of 0 means "once" */
    *lc_scratch(timer) |= IS_INTERVAL;
    return start(loop, timer, seconds(period), seconds(period));
}

/* Out of line, so that the usual restart saves no registers and reads no scratch word. Among a
 * million timers, those two show in libev's figure. */
__attribute__((noinline)) static int stop_and_start(void *loop, void *timer, uint64_t delay)
{
    const bool repeats = (*lc_scratch(timer) & IS_INTERVAL) != 0;
    timer_cancel(loop, timer);
    return start(loop, timer, seconds(delay), repeats ? seconds(delay) : 0);
}

static int timer_restart(void *loop, void *handle, uint64_t delay)
{
    ev_timer *timer = handle;
    /* To ev_timer_again, 0 means "stop". */
    if (delay == 0 || (has_unreferenced && (*lc_scratch(timer) & UNREFERENCED)))
        return stop_and_start(loop, timer, delay);
    timer->repeat = seconds(delay);
    ev_timer_again(loop, timer);
    return 0;
}

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    if (!ev_is_active(io)) /* libev stops a watcher whose descriptor is bad */
        undo_unref(loop, io);
    lc_notify(io, (events & EV_READ ? LC_READABLE : 0U) | (events & EV_WRITE ? LC_WRITABLE : 0U) |
                      (events & EV_ERROR ? LC_ERROR : 0U));
}

static int io_start(void *loop, void *handle, int fd, unsigned events)
{
    ev_io *io = handle;
    int wanted = (events & LC_READABLE ? EV_READ : 0) | (events & LC_WRITABLE ? EV_WRITE : 0);
    /* Setting a watcher anew costs a system call, which a plain restart may not need. */
    if ((io->events & (EV_READ | EV_WRITE)) != wanted)
        ev_io_init(io, on_io, fd, wanted);
    ev_io_start(loop, io);
    apply_unref(loop, io);
    return 0;
}

static int io_stop(void *loop, void *io)
{
    undo_unref(loop, io);
    ev_io_stop(loop, io);
    return LC_STOPPED;
}

static void on_wake(struct ev_loop *loop, ev_async *wake, int events)
{
    lc_notify(wake, 0);
}

static int wake_start(void *loop, void *handle)
{
    ev_async *wake = handle;
    ev_async_init(wake, on_wake);
    ev_async_start(loop, wake);
    return 0;
}

static int wake_stop(void *loop, void *wake)
{
    undo_unref(loop, wake);
    ev_async_stop(loop, wake);
    return LC_STOPPED;
}

static void wake_send(void *loop, void *wake)
{
    ev_async_send(loop, wake);
}

static void on_pending(struct ev_loop *loop, ev_watcher *watcher, int events)
{
    lc_notify(watcher, 0);
}

static int pending_start(void *loop, void *handle)
{
    ev_watcher *watcher = handle;
    ev_init(watcher, on_pending);
    ev_feed_event(loop, watcher, EV_CUSTOM);
    return 0;
}

static void on_idle(struct ev_loop *loop, ev_idle *hook, int events)
{
    lc_notify(hook, 0);
}

static int idle_start(void *loop, void *handle)
{
    ev_idle *hook = handle;
    ev_idle_init(hook, on_idle);
    ev_idle_start(loop, hook);
    return 0;
}

static int idle_stop(void *loop, void *hook)
{
    ev_idle_stop(loop, hook);
    return LC_STOPPED;
}

static void on_prepare(struct ev_loop *loop, ev_prepare *hook, int events)
{
    lc_notify(hook, 0);
}

static int prepare_start(void *loop, void *handle)
{
    ev_prepare *hook = handle;
    ev_prepare_init(hook, on_prepare);
    ev_prepare_start(loop, hook);
    unreference(loop, hook);
    return 0;
}

static int prepare_stop(void *loop, void *hook)
{
    undo_unref(loop, hook);
    ev_prepare_stop(loop, hook);
    return LC_STOPPED;
}

static void on_check(struct ev_loop *loop, ev_check *hook, int events)
{
    lc_notify(hook, 0);
}

static int check_start(void *loop, void *handle)
{
    ev_check *hook = handle;
    ev_check_init(hook, on_check);
    ev_set_priority(hook, EV_MINPRI); /* at equal priority it would run ahead of timers and I/O */
    ev_check_start(loop, hook);
    unreference(loop, hook);
    return 0;
}

static int check_stop(void *loop, void *hook)
{
    undo_unref(loop, hook);
    ev_check_stop(loop, hook);
    return LC_STOPPED;
}

static int on_fork(void *loop, lc_fork_stage stage)
{
    if (stage == LC_IN_CHILD)
        ev_loop_fork(loop);
    return 0;
}

/* The choice lies with the build and with $LIBEV_FLAGS. None has a limit on descriptors: for
 * select, libev grows sets of its own. */
static const char *backend(void)
{
    /* In the order of the EVBACKEND_ bits, the last two of which older headers lack. */
    static const char *const names[] = {"select",  "poll", "epoll",    "kqueue",
                                        "devpoll", "port", "linuxaio", "io_uring"};
    void *loop;
    const int error = create(&loop, 0);
    if (error != 0)
        return error == -ENOSYS ? "none: LIBEV_FLAGS asks for a back end that is missing" : "none";
    const unsigned chosen = ev_backend(loop);
    ev_loop_destroy(loop);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (chosen == 1U << i)
            return names[i];
    return "unknown";
}

/* A watcher that is neither active nor pending is its user's to free. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_signals libev_signals __attribute__((weak));
extern const lc_children libev_children __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "none"},
    {"options", "EVFLAG_AUTO; check watchers at EV_MINPRI"},
    {"timer", "ev_timer_start"},
    {"restart", "ev_timer_again"},
    {"turn", "ev_run with EVRUN_NOWAIT"},
    {"idle", "ev_run with an ev_idle"},
    {"io", "ev_io_start"},
    {"wake", "ev_async_send"},
    {NULL, NULL},
};

static const lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "libev",
    .version = version,
    .profile = LC_PROFILE_CORE,
    .traits = LC_EXITS_WHEN_IDLE | LC_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))ev_version_major,
    .timer_resolution = 2 * LC_US, /* a few steps of a double that holds the date */
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .run = run,
    .stop = stop,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(ev_timer),
    .timer_start = timer_start,
    .timer_cancel = timer_cancel,
    .interval_start = interval_start,
    .timer_restart = timer_restart,
    .io_size = sizeof(ev_io),
    .io_start = io_start,
    .io_stop = io_stop,
    .set_ref = set_ref,
    .wake = {sizeof(ev_async), wake_start, wake_stop},
    .wake_send = wake_send,
    .pending = {sizeof(ev_watcher), pending_start, NULL},
    .idle = {sizeof(ev_idle), idle_start, idle_stop},
    .prepare = {sizeof(ev_prepare), prepare_start, prepare_stop},
    .check = {sizeof(ev_check), check_start, check_stop},
    .backend = backend,
    .signals = &libev_signals,
    .children = &libev_children,
    .on_fork = on_fork,
    .release = release,
    .timer_start_largest = timer_start_largest,
    .set_input_ref = set_input_ref,
};

const lc_adapter *loopcheck_adapter(void)
{
    return &table;
}
