/*
 * systemd's sd-event. A loop that has exited cannot run again, so the host drives it turn by turn.
 * Each turn runs one callback.
 */
#include <dlfcn.h>
#include <limits.h>
#include <loopcheck/adapter.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-event.h>
#include <time.h>

enum {
    ACCURACY_US = 1 /* 0 asks for the default, 250 ms */
};

/* Every kind of handle is a reference to a source while that is on, and else NULL. */
struct source_reference {
    sd_event_source *source;
};

static bool use_cached_time;
static _Thread_local uint64_t last_reading; /* of the real clock */

/* No call gives the version, but the file's name does: systemd 247 has libsystemd.so.0.30.0, and
 * each release since has added one to the middle number. */
static const char *version(void)
{
#ifdef LIBRARY_VERSION
    return LIBRARY_VERSION;
#else
    static char text[PATH_MAX];
    Dl_info library;
    if (dladdr((void *)sd_event_new, &library) == 0 || realpath(library.dli_fname, text) == NULL)
        return "unknown";
    const char *suffix = strstr(strrchr(text, '/'), ".so.0.");
    if (suffix == NULL)
        return "unknown";
    snprintf(text, sizeof text, "%ld", strtol(suffix + strlen(".so.0."), NULL, 10) - 30 + 247);
    return text;
#endif
}

static int create(void **result, unsigned flags)
{
    use_cached_time = (flags & LC_ALLOWS_CACHED_TIME) != 0;
    /* sd_event_add_child(3) asks for this before the first child starts. */
    if (flags & LC_NEEDS_CHILDREN) {
        sigset_t blocked;
        sigemptyset(&blocked);
        sigaddset(&blocked, SIGCHLD);
        pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    }
    return sd_event_new((sd_event **)result);
}

static void destroy(void *loop)
{
    sd_event_unref(loop);
}

static int turn(void *loop, bool block)
{
    int result = sd_event_run(loop, block ? UINT64_MAX : 0);
    return result < 0 ? result : 1;
}

/* A timer takes a deadline, so the caller picks the clock: the real one, or sd_event_now, which is
 * when the last wait ended. */
static void update_time(void *loop)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    last_reading = (uint64_t)time.tv_sec * LC_SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t now(void *loop)
{
    uint64_t us = 0;
    if (!use_cached_time || sd_event_now(loop, CLOCK_MONOTONIC, &us) < 0)
        update_time(loop);
    return us * LC_US > last_reading ? us * LC_US : last_reading;
}

static uint64_t deadline_after(sd_event *loop, uint64_t delay)
{
    return now(loop) / LC_US + delay / LC_US;
}

static int stop_source(void *loop, void *data)
{
    struct source_reference *handle = data;
    handle->source = sd_event_source_disable_unref(handle->source);
    return LC_STOPPED;
}

static int on_time(sd_event_source *source, uint64_t deadline, void *timer)
{
    stop_source(NULL, timer);
    lc_notify(timer, 0);
    return 0;
}

static int timer_start(void *loop, void *data, uint64_t delay)
{
    struct source_reference *timer = data;
    return sd_event_add_time(loop, &timer->source, CLOCK_MONOTONIC, deadline_after(loop, delay),
                             ACCURACY_US, on_time, timer);
}

/* UINT64_MAX itself stands for "never". */
static int timer_start_largest(void *loop, void *data)
{
    struct source_reference *timer = data;
    return sd_event_add_time(loop, &timer->source, CLOCK_MONOTONIC, UINT64_MAX - 1, ACCURACY_US,
                             on_time, timer);
}

static int timer_restart(void *loop, void *data, uint64_t delay)
{
    const struct source_reference *timer = data;
    if (timer->source == NULL)
        return timer_start(loop, data, delay);
    return sd_event_source_set_time(timer->source, deadline_after(loop, delay));
}

static int on_io(sd_event_source *source, int fd, uint32_t got, void *io)
{
    lc_notify(io, (got & EPOLLIN ? LC_READABLE : 0U) | (got & EPOLLOUT ? LC_WRITABLE : 0U) |
                      (got & EPOLLHUP ? LC_HANGUP : 0U) | (got & EPOLLERR ? LC_ERROR : 0U));
    return 0;
}

static int io_start(void *loop, void *data, int fd, unsigned events)
{
    struct source_reference *io = data;
    uint32_t wanted =
        (events & LC_READABLE ? EPOLLIN : 0U) | (events & LC_WRITABLE ? EPOLLOUT : 0U);
    return sd_event_add_io(loop, &io->source, fd, wanted, on_io, io);
}

static int on_immediate(sd_event_source *source, void *immediate)
{
    stop_source(NULL, immediate);
    lc_notify(immediate, 0);
    return 0;
}

static int immediate_start(void *loop, void *data)
{
    struct source_reference *immediate = data;
    return sd_event_add_defer(loop, &immediate->source, on_immediate, immediate);
}

static int on_hook(sd_event_source *source, void *hook)
{
    lc_notify(hook, 0);
    return 0;
}

static int idle_start(void *loop, void *data)
{
    struct source_reference *idle = data;
    int result = sd_event_add_defer(loop, &idle->source, on_hook, idle);
    return result < 0 ? result : sd_event_source_set_enabled(idle->source, SD_EVENT_ON);
}

/* A prepare callback belongs to a source that is on. This one is a timer that is never due. */
static int prepare_start(void *loop, void *data)
{
    struct source_reference *hook = data;
    int result =
        sd_event_add_time(loop, &hook->source, CLOCK_MONOTONIC, UINT64_MAX, 0, on_time, hook);
    return result < 0 ? result : sd_event_source_set_prepare(hook->source, on_hook);
}

static const char *backend(void)
{
    return "epoll";
}

/* The library allocates its sources, and a handle that is not active has none. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_signals sd_event_signals __attribute__((weak));
extern const lc_children sd_event_children __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "check"},
    {"options", "CLOCK_MONOTONIC with an accuracy of 1 us; SD_EVENT_SIGNAL_PROCMASK"},
    {"timer", "sd_event_add_time"},
    {"restart", "sd_event_source_set_time"},
    {"turn", "sd_event_run"},
    {"idle", "sd_event_add_defer with SD_EVENT_ON"},
    {"io", "sd_event_add_io"},
    {"immediate", "sd_event_add_defer"},
    {NULL, NULL},
};

static const lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "sd-event",
    .version = version,
    .traits = LC_MANY_LOOPS | LC_CHILDREN_ON_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))sd_event_new,
    .timer_resolution = 2 * LC_US, /* both the clock and the delay are cut to microseconds */
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(struct source_reference),
    .timer_start = timer_start,
    .timer_cancel = stop_source,
    .timer_restart = timer_restart,
    .io_size = sizeof(struct source_reference),
    .io_start = io_start,
    .io_stop = stop_source,
    .immediate = {sizeof(struct source_reference), immediate_start, stop_source},
    .idle = {sizeof(struct source_reference), idle_start, stop_source},
    .prepare = {sizeof(struct source_reference), prepare_start, stop_source},
    .backend = backend,
    .signals = &sd_event_signals,
    .children = &sd_event_children,
    .release = release,
    .timer_start_largest = timer_start_largest,
};

const lc_adapter *loopcheck_adapter(void)
{
    return &table;
}
