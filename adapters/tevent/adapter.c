/*
 * Samba's tevent. It has no stop, so the host drives it turn by turn. Each turn runs one callback.
 * Before 0.17, any turn may block.
 *
 * Its immediate events run before the loop next polls, so they are the contract's `pending`.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <loopcheck/adapter.h>
#include <stdlib.h>
#include <string.h>
#include <talloc.h>
#include <tevent.h>

/* Releases before 0.16 ignore this flag. It is set anyway, since a newer one may be loaded. */
#ifndef TEVENT_FD_ERROR
#define TEVENT_FD_ERROR 4
#endif

/* New in 0.17. It is weak, so that one build serves the releases on both sides of that. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
uint32_t tevent_context_set_wait_timeout(struct tevent_context *loop, uint32_t seconds)
    __attribute__((weak));

enum {
    WAKE_IS_STOPPED = 1 /* in a wake-up's scratch word */
};

/* What the library allocated for a handle that is active, and else NULL. */
struct event_reference {
    void *event;
};

/* No call gives the version, but the file is named like libtevent.so.0.14.1. */
static const char *version(void)
{
#ifdef LIBRARY_VERSION
    return LIBRARY_VERSION;
#else
    static char path[PATH_MAX];
    Dl_info library;
    if (dladdr((void *)tevent_context_init, &library) == 0 || !realpath(library.dli_fname, path))
        return "unknown";
    const char *suffix = strstr(strrchr(path, '/'), ".so.0.");
    return suffix != NULL ? suffix + strlen(".so.") : "unknown";
#endif
}

/* A call of tevent says only that it failed. The cause is that of the system call within it. */
static int last_error(void)
{
    return errno != 0 ? -errno : -EIO;
}

static int create(void **result, unsigned flags)
{
    *result = tevent_context_init(NULL);
    return *result != NULL ? 0 : last_error();
}

static void note_expiry(struct tevent_context *loop, struct tevent_timer *event,
                        struct timeval time, void *has_expired)
{
    *(bool *)has_expired = true;
}

/* A send that is still queued is freed by its callback, which comes before that of any timer. */
static void destroy(void *loop)
{
    bool has_expired = false;
    if (tevent_add_timer(loop, loop, tevent_timeval_zero(), note_expiry, &has_expired) != NULL)
        while (!has_expired && tevent_loop_once(loop) == 0)
            continue;
    talloc_free(loop);
}

/* With a wait timeout of 0, a turn that finds nothing to do fails with EAGAIN. */
static int turn_without_waiting(struct tevent_context *loop)
{
    if (tevent_context_set_wait_timeout == NULL)
        return -ENOTSUP;
    const uint32_t usual = tevent_context_set_wait_timeout(loop, 0);
    const int result = tevent_loop_once(loop) == 0 || errno == EAGAIN ? 1 : last_error();
    tevent_context_set_wait_timeout(loop, usual);
    return result;
}

static int turn(void *loop, bool block)
{
    if (!block)
        return turn_without_waiting(loop);
    return tevent_loop_once(loop) == 0 ? 1 : last_error();
}

static int free_event(void *loop, void *data)
{
    struct event_reference *handle = data;
    TALLOC_FREE(handle->event);
    return LC_STOPPED;
}

/* The library frees the event once this returns. */
static void on_timer(struct tevent_context *loop, struct tevent_timer *event, struct timeval time,
                     void *timer)
{
    ((struct event_reference *)timer)->event = NULL;
    lc_notify(timer, 0);
}

/* This is also the restart. */
static int timer_start(void *loop, void *data, uint64_t delay)
{
    struct event_reference *timer = data;
    if (delay / LC_SECOND > UINT32_MAX)
        return -ENOTSUP;
    const struct timeval deadline = tevent_timeval_current_ofs(
        (uint32_t)(delay / LC_SECOND), (uint32_t)(delay % LC_SECOND / LC_US));
    if (timer->event != NULL)
        tevent_update_timer(timer->event, deadline);
    else
        timer->event = tevent_add_timer(loop, loop, deadline, on_timer, timer);
    return timer->event != NULL ? 0 : -ENOMEM;
}

static int timer_start_largest(void *loop, void *timer)
{
    return timer_start(loop, timer, UINT32_MAX * LC_SECOND);
}

static void on_io(struct tevent_context *loop, struct tevent_fd *event, uint16_t got, void *io)
{
    lc_notify(io, (got & TEVENT_FD_READ ? LC_READABLE : 0U) |
                      (got & TEVENT_FD_WRITE ? LC_WRITABLE : 0U) |
                      (got & TEVENT_FD_ERROR ? LC_ERROR : 0U));
}

static int io_start(void *loop, void *data, int fd, unsigned events)
{
    struct event_reference *io = data;
    int wanted =
        (events & LC_READABLE ? TEVENT_FD_READ : 0) | (events & LC_WRITABLE ? TEVENT_FD_WRITE : 0);
    io->event = tevent_add_fd(loop, loop, fd, (uint16_t)(wanted | TEVENT_FD_ERROR), on_io, io);
    return io->event != NULL ? 0 : -ENOMEM;
}

static void on_pending(struct tevent_context *loop, struct tevent_immediate *event, void *pending)
{
    talloc_free(event);
    lc_notify(pending, 0);
}

static int pending_start(void *loop, void *pending)
{
    struct tevent_immediate *event = tevent_create_immediate(loop);
    if (event == NULL)
        return -ENOMEM;
    tevent_schedule_immediate(event, loop, on_pending, pending);
    return 0;
}

static int wake_start(void *loop, void *data)
{
    struct event_reference *wake = data;
    wake->event = tevent_threaded_context_create(loop, loop);
    return wake->event != NULL ? 0 : last_error();
}

/* The context stays until the loop is freed, because another thread may still be sending. */
static int wake_stop(void *loop, void *wake)
{
    *lc_scratch(wake) = WAKE_IS_STOPPED;
    return LC_STOPPED;
}

static void on_wake(struct tevent_context *loop, struct tevent_immediate *event, void *wake)
{
    talloc_free(event);
    if (*lc_scratch(wake) != WAKE_IS_STOPPED)
        lc_notify(wake, 0);
}

/* An immediate event carries one send. It has no parent, since talloc's trees have no lock. */
static void wake_send(void *loop, void *data)
{
    struct event_reference *wake = data;
    struct tevent_immediate *event = tevent_create_immediate(NULL);
    if (event == NULL)
        abort();
    tevent_threaded_schedule_immediate(wake->event, event, on_wake, wake);
}

/* The default back end, "standard", is epoll if the library has that, and else poll. */
static const char *backend(void)
{
    struct tevent_context *loop = tevent_context_init_byname(NULL, "epoll");
    const char *name = loop != NULL ? "epoll" : "poll";
    talloc_free(loop);
    return name;
}

/* A send that is still queued will look at its wake-up. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return kind == LC_HANDLE_WAKE ? -ENOTSUP : LC_STOPPED;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_signals tevent_signals __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "prepare check"},
    {"options", "the default back end"},
    {"timer", "tevent_add_timer"},
    {"restart", "tevent_update_timer"},
    {"turn", "tevent_loop_once; from 0.17 on, with a wait timeout of 0 if it must not block"},
    {"io", "tevent_add_fd"},
    {"wake", "tevent_threaded_schedule_immediate"},
    {NULL, NULL},
};

static const lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "tevent",
    .version = version,
    .traits = LC_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))tevent_context_init,
    .timer_resolution = 2 * LC_US, /* both the clock and the delay are cut to microseconds */
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .timer_size = sizeof(struct event_reference),
    .timer_start = timer_start,
    .timer_cancel = free_event,
    .timer_restart = timer_start,
    .io_size = sizeof(struct event_reference),
    .io_start = io_start,
    .io_stop = free_event,
    .wake = {sizeof(struct event_reference), wake_start, wake_stop},
    .wake_send = wake_send,
    .pending = {sizeof(struct event_reference), pending_start, NULL},
    .backend = backend,
    .signals = &tevent_signals,
    .release = release,
    .timer_start_largest = timer_start_largest,
};

const lc_adapter *loopcheck_adapter(void)
{
    return &table;
}
