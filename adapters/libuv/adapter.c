/* libuv. It needs no call newer than 1.23, so that one build serves every release since. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static int create(void **result, unsigned flags)
{
    uv_loop_t *loop = calloc(1, sizeof *loop);
    int error = loop != NULL ? uv_loop_init(loop) : UV_ENOMEM;
    if (error != 0)
        free(loop);
    else
        *result = loop;
    return error;
}

static void close_if_open(uv_handle_t *handle, void *unused)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void destroy(void *loop)
{
    uv_walk(loop, close_if_open, NULL);
    uv_run(loop, UV_RUN_NOWAIT);
    if (uv_loop_close(loop) == 0)
        free(loop);
}

static int turn(void *loop, bool block)
{
    return uv_run(loop, block ? UV_RUN_ONCE : UV_RUN_NOWAIT) != 0;
}

static int run(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    return 0;
}

static void stop(void *loop)
{
    uv_stop(loop);
}

static uint64_t now(void *loop)
{
    return uv_now(loop) * LC_MS;
}

static void update_time(void *loop)
{
    uv_update_time(loop);
}

static void on_timer(uv_timer_t *timer)
{
    lc_notify(timer, 0);
}

static int timer_restart(void *loop, void *handle, uint64_t delay)
{
    uv_timer_t *timer = handle;
    return uv_timer_start(timer, on_timer, delay / LC_MS, *lc_scratch(timer));
}

static uv_timer_t *timer_in(void *loop, void *handle)
{
    uv_timer_t *timer = handle;
    if (timer->loop == NULL)
        uv_timer_init(loop, timer);
    return timer;
}

static int timer_start(void *loop, void *timer, uint64_t delay)
{
    return timer_restart(loop, timer_in(loop, timer), delay);
}

static int timer_start_largest(void *loop, void *timer)
{
    return uv_timer_start(timer_in(loop, timer), on_timer, UINT64_MAX, 0);
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    if (period < LC_MS)
        return -ENOTSUP; /* a repeat of 0 means "once" */
    *lc_scratch(timer) = period / LC_MS;
    return timer_start(loop, timer, period);
}

static int timer_cancel(void *loop, void *timer)
{
    return uv_timer_stop(timer);
}

static void on_io(uv_poll_t *io, int status, int events)
{
    if (status < 0)
        lc_notify(io, LC_ERROR);
    else
        lc_notify(io, (events & UV_READABLE ? LC_READABLE : 0U) |
                          (events & UV_WRITABLE ? LC_WRITABLE : 0U));
}

static int io_start(void *loop, void *handle, int fd, unsigned events)
{
    uv_poll_t *io = handle;
    int error = io->loop == NULL ? uv_poll_init(loop, io, fd) : 0;
    if (error != 0)
        return error;
    int wanted =
        (events & LC_READABLE ? UV_READABLE : 0) | (events & LC_WRITABLE ? UV_WRITABLE : 0);
    return uv_poll_start(io, wanted, on_io);
}

static int io_stop(void *loop, void *io)
{
    return uv_poll_stop(io);
}

static void set_ref(void *loop, void *handle, lc_ref_kind kind, bool referenced)
{
    if (referenced)
        uv_ref(handle);
    else
        uv_unref(handle);
}

static int set_input_ref(void *loop, void *handle, lc_input_kind kind, bool referenced)
{
    set_ref(loop, handle, LC_REF_IO, referenced);
    return 0;
}

static void on_wake(uv_async_t *wake)
{
    lc_notify(wake, 0);
}

static int wake_start(void *loop, void *wake)
{
    return uv_async_init(loop, wake, on_wake);
}

static void on_released(uv_handle_t *handle)
{
    lc_notify(handle, LC_RELEASED);
}

/* Only uv_close stops a wake-up, and its release may come before or after the close callback. Its
 * scratch word says which came first. */
enum {
    WAKE_CLOSED = 1,
    WAKE_AWAITS_RELEASE,
};

static void on_wake_closed(uv_handle_t *wake)
{
    if (*lc_scratch(wake) == WAKE_AWAITS_RELEASE)
        on_released(wake);
    else
        *lc_scratch(wake) = WAKE_CLOSED;
}

static int wake_stop(void *loop, void *wake)
{
    uv_close(wake, on_wake_closed);
    return LC_STOPPED;
}

static void wake_send(void *loop, void *wake)
{
    uv_async_send(wake);
}

static void on_work(uv_work_t *job)
{
    lc_notify(job, LC_WORK);
}

static void on_done(uv_work_t *job, int status)
{
    lc_notify(job, status == UV_ECANCELED ? LC_CANCELLED : 0);
}

static int job_queue(void *loop, void *job)
{
    return uv_queue_work(loop, job, on_work, on_done);
}

static void on_looked_up(uv_getaddrinfo_t *job, int status, struct addrinfo *addresses)
{
    uv_freeaddrinfo(addresses);
    lc_notify(job, status == UV_EAI_CANCELED ? LC_CANCELLED : 0);
}

/* libuv counts only lookups as slow. The flag keeps this one off the network in any host. */
static int slow_job_queue(void *loop, void *job)
{
    char name[64];
    snprintf(name, sizeof name, LC_JOB_HOST_NAME, job);
    return uv_getaddrinfo(loop, job, on_looked_up, name, NULL,
                          &(struct addrinfo){.ai_flags = AI_NUMERICHOST});
}

static int job_cancel(void *loop, void *job)
{
    return uv_cancel(job) == 0 ? LC_LATER : LC_TOO_LATE;
}

/* libuv's pending queue has no call of its own. A connect that fails at once reports from it. */
struct pending {
    uv_pipe_t pipe;
    uv_connect_t request;
};

static void on_connect(uv_connect_t *request, int status)
{
    uv_close((uv_handle_t *)request->handle, NULL);
    lc_notify(request->handle, 0);
}

static int pending_start(void *loop, void *handle)
{
    struct pending *pending = handle;
    int error = uv_pipe_init(loop, &pending->pipe, 0);
    if (error == 0)
        uv_pipe_connect(&pending->request, &pending->pipe, "/dev/null/no-socket", on_connect);
    return error;
}

static void on_close(uv_handle_t *handle)
{
    lc_notify(handle, 0);
}

static int close_start(void *loop, void *handle)
{
    uv_timer_init(loop, handle);
    uv_close(handle, on_close);
    return 0;
}

static void on_idle(uv_idle_t *hook)
{
    lc_notify(hook, 0);
}

static int idle_start(void *loop, void *hook)
{
    uv_idle_init(loop, hook);
    return uv_idle_start(hook, on_idle);
}

static int idle_stop(void *loop, void *hook)
{
    return uv_idle_stop(hook);
}

static void on_prepare(uv_prepare_t *hook)
{
    lc_notify(hook, 0);
}

static int prepare_start(void *loop, void *hook)
{
    uv_prepare_init(loop, hook);
    uv_unref(hook);
    return uv_prepare_start(hook, on_prepare);
}

static int prepare_stop(void *loop, void *hook)
{
    return uv_prepare_stop(hook);
}

static void on_check(uv_check_t *hook)
{
    lc_notify(hook, 0);
}

static int check_start(void *loop, void *hook)
{
    uv_check_init(loop, hook);
    uv_unref(hook);
    return uv_check_start(hook, on_check);
}

static int check_stop(void *loop, void *hook)
{
    return uv_check_stop(hook);
}

/* New in 1.12. */
#pragma weak uv_loop_fork

static int on_fork(void *loop, lc_fork_stage stage)
{
    return stage == LC_IN_CHILD ? uv_loop_fork(loop) : 0;
}

/* libuv has one back end for each system. */
static const char *backend(void)
{
    return "epoll";
}

static int release(void *loop, void *handle, lc_handle_kind kind)
{
    if (kind == LC_HANDLE_JOB || (kind == LC_HANDLE_WAKE && *lc_scratch(handle) == WAKE_CLOSED))
        return LC_STOPPED;
    if (kind == LC_HANDLE_WAKE)
        *lc_scratch(handle) = WAKE_AWAITS_RELEASE;
    else
        uv_close(handle, on_released);
    return LC_LATER;
}

/* The other files of this folder define these. Built alone, this file does without them. */
extern const lc_streams libuv_streams __attribute__((weak));
extern const lc_signals libuv_signals __attribute__((weak));
extern const lc_children libuv_children __attribute__((weak));
extern const lc_passing libuv_passing __attribute__((weak));
extern lc_bind_fn libuv_bind __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "none"},
    {"options", "none; the loop runs with UV_RUN_DEFAULT"},
    {"timer", "uv_timer_init and uv_timer_start"},
    {"restart", "uv_timer_start on the live timer"},
    {"turn", "uv_run with UV_RUN_NOWAIT"},
    {"idle", "UV_RUN_DEFAULT with a uv_idle_t"},
    {"io", "uv_poll_start"},
    {"wake", "uv_async_send"},
    {"pool", "uv_queue_work"},
    {"stream", "uv_tcp_t or uv_pipe_t; one read buffer; uv_try_write, then uv_write"},
    {NULL, NULL},
};

static lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "libuv",
    .version = uv_version_string,
    .profile = LC_PROFILE_CORE,
    .traits = LC_EXITS_WHEN_IDLE | LC_MANY_LOOPS | LC_CHILDREN_ON_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))uv_version_string,
    .timer_resolution = LC_MS,
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .run = run,
    .stop = stop,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(uv_timer_t),
    .timer_start = timer_start,
    .timer_cancel = timer_cancel,
    .interval_start = interval_start,
    .timer_restart = timer_restart,
    .io_size = sizeof(uv_poll_t),
    .io_start = io_start,
    .io_stop = io_stop,
    .set_ref = set_ref,
    .wake = {sizeof(uv_async_t), wake_start, wake_stop},
    .wake_send = wake_send,
    .job_size = sizeof(uv_work_t),
    .job_queue = job_queue,
    .slow_job_queue = slow_job_queue,
    .job_cancel = job_cancel,
    .pending = {sizeof(struct pending), pending_start, NULL},
    .close = {sizeof(uv_timer_t), close_start, NULL},
    .idle = {sizeof(uv_idle_t), idle_start, idle_stop},
    .prepare = {sizeof(uv_prepare_t), prepare_start, prepare_stop},
    .check = {sizeof(uv_check_t), check_start, check_stop},
    .backend = backend,
    .streams = &libuv_streams,
    .signals = &libuv_signals,
    .children = &libuv_children,
    .release = release,
    .timer_start_largest = timer_start_largest,
    .stream_bind = libuv_bind,
    .passing = &libuv_passing,
    .set_input_ref = set_input_ref,
    .slow_job_size = sizeof(uv_getaddrinfo_t),
};

const lc_adapter *loopcheck_adapter(void)
{
    table.on_fork = uv_loop_fork != NULL ? on_fork : NULL;
    return &table;
}
