/* phaseloop: everything is native. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <phaseloop/process.h>
#include <phaseloop/signal.h>
#include <phaseloop/stream.h>
#include <stdlib.h>

_Static_assert((int)PL_READABLE == LC_READABLE && (int)PL_WRITABLE == LC_WRITABLE &&
                   (int)PL_HANGUP == LC_HANGUP && (int)PL_ERROR == LC_ERROR,
               "events pass through unchanged");

/* phaseloop@DIR may load an older library, which lacks these and the weak functions of the other
 * files. */
#pragma weak pl_loop_adopt
#pragma weak pl_node_delay
#pragma weak pl_spawn_ref
#pragma weak pl_spawn_unref
#pragma weak pl_stream_ref
#pragma weak pl_stream_unref

static bool use_cached_time;

/* This lets the suites test the timer calls that the benchmarks use. */
static bool is_cached_time_forced(void)
{
    return getenv("LOOPCHECK_PHASELOOP_CACHED_TIME") != NULL;
}

static int create(void **result, unsigned flags)
{
    pl_loop *loop = NULL;
    int error = pl_loop_new(&loop);
    use_cached_time = (flags & LC_ALLOWS_CACHED_TIME) != 0 || is_cached_time_forced();
    *result = loop;
    return error;
}

static void destroy(void *loop)
{
    pl_loop_free(loop);
}

static int turn(void *loop, bool block)
{
    return block ? pl_run_once(loop) : pl_run_nowait(loop);
}

static int run(void *loop)
{
    int result = pl_run(loop);
    return result < 0 ? result : 0;
}

static void stop(void *loop)
{
    pl_stop(loop);
}

static uint64_t now(void *loop)
{
    return pl_now(loop);
}

static void update_time(void *loop)
{
    pl_update_time(loop);
}

static void on_timer(pl_loop *loop, pl_timer *timer)
{
    lc_notify(timer, 0);
}

/* The adapter is a binding with Node's rule for odd delays. A library without the function applies
 * that rule in each start. */
static uint64_t node_delay_ms(uint64_t delay)
{
    const uint64_t delay_ms = delay / LC_MS;
    return pl_node_delay != NULL ? pl_node_delay((double)delay_ms) : delay_ms;
}

/* A timer that was started with milliseconds has its delay, plus 1, in the scratch word. */
static int timer_start(void *loop, void *timer, uint64_t delay)
{
    if (use_cached_time) {
        pl_timer_start_cached(loop, timer, delay, on_timer);
    } else {
        *lc_scratch(timer) = delay + 1;
        pl_timer_start(loop, timer, node_delay_ms(delay), on_timer);
    }
    return 0;
}

static int timer_start_largest(void *loop, void *timer)
{
    if (pl_node_delay == NULL)
        return -ENOTSUP; /* such a library documents that it makes this 1 ms */
    pl_timer_start(loop, timer, UINT64_MAX, on_timer);
    return 0;
}

static int interval_start(void *loop, void *timer, uint64_t period)
{
    *lc_scratch(timer) = period + 1;
    pl_timer_start_interval(loop, timer, node_delay_ms(period), on_timer);
    return 0;
}

static int timer_restart(void *loop, void *timer, uint64_t delay)
{
    if (*lc_scratch(timer) != delay + 1)
        return timer_start(loop, timer, delay);
    pl_timer_refresh(loop, timer); /* it refuses a timer that has been cancelled */
    return 0;
}

static int timer_cancel(void *loop, void *timer)
{
    pl_timer_stop(loop, timer);
    return LC_STOPPED;
}

static void on_io(pl_loop *loop, pl_io *io, unsigned events)
{
    lc_notify(io, events);
}

static int io_start(void *loop, void *io, int fd, unsigned events)
{
    return pl_io_start(loop, io, fd, events, on_io);
}

static int io_stop(void *loop, void *io)
{
    pl_io_stop(loop, io);
    return LC_STOPPED;
}

static void set_ref(void *loop, void *handle, lc_ref_kind kind, bool referenced)
{
    pl_handle *inner = kind == LC_REF_TIMER  ? &((pl_timer *)handle)->handle
                       : kind == LC_REF_IO   ? &((pl_io *)handle)->handle
                       : kind == LC_REF_WAKE ? &((pl_wake *)handle)->handle
                                             : &((pl_task *)handle)->handle;
    if (referenced)
        pl_ref(loop, inner);
    else
        pl_unref(loop, inner);
}

static void on_wake(pl_loop *loop, pl_wake *wake)
{
    lc_notify(wake, 0);
}

static int wake_start(void *loop, void *wake)
{
    return pl_wake_start(loop, wake, on_wake);
}

static int wake_stop(void *loop, void *wake)
{
    pl_wake_stop(loop, wake);
    return LC_STOPPED;
}

static void wake_send(void *loop, void *wake)
{
    pl_wake_send(loop, wake);
}

static void on_work(pl_job *job)
{
    lc_notify(job, LC_WORK);
}

static void on_done(pl_loop *loop, pl_job *job, int status)
{
    lc_notify(job, status == -ECANCELED ? LC_CANCELLED : 0);
}

static int job_queue(void *loop, void *job)
{
    return pl_job_queue(loop, job, PL_JOB_NORMAL, on_work, on_done);
}

static int slow_job_queue(void *loop, void *job)
{
    return pl_job_queue(loop, job, PL_JOB_SLOW, on_work, on_done);
}

static int job_cancel(void *loop, void *job)
{
    return pl_job_cancel(job) == 0 ? LC_LATER : LC_TOO_LATE;
}

static void pool_configure(unsigned threads)
{
    /* It would take precedence over the variable that the host has set. */
    unsetenv("PL_THREADPOOL_SIZE");
}

static void on_task(pl_loop *loop, pl_task *task)
{
    lc_notify(task, 0);
}

static int tick_start(void *loop, void *task)
{
    return pl_task_queue(loop, task, PL_TICK, on_task);
}

static int microtask_start(void *loop, void *task)
{
    return pl_task_queue(loop, task, PL_MICROTASK, on_task);
}

static int pending_start(void *loop, void *task)
{
    return pl_task_queue(loop, task, PL_PENDING, on_task);
}

static int immediate_start(void *loop, void *task)
{
    return pl_task_queue(loop, task, PL_IMMEDIATE, on_task);
}

static int close_start(void *loop, void *task)
{
    return pl_task_queue(loop, task, PL_CLOSE, on_task);
}

static int task_stop(void *loop, void *task)
{
    pl_task_cancel(loop, task);
    return LC_STOPPED;
}

static void checkpoint(void *loop)
{
    pl_checkpoint(loop);
}

static void on_hook(pl_loop *loop, pl_hook *hook)
{
    lc_notify(hook, 0);
}

static int hook_start(pl_loop *loop, pl_hook *hook, pl_point point)
{
    if (point != PL_IDLE)
        pl_unref(loop, &hook->handle);
    return pl_hook_start(loop, hook, point, on_hook);
}

static int idle_start(void *loop, void *hook)
{
    return hook_start(loop, hook, PL_IDLE);
}

static int prepare_start(void *loop, void *hook)
{
    return hook_start(loop, hook, PL_PREPARE);
}

static int check_start(void *loop, void *hook)
{
    return hook_start(loop, hook, PL_CHECK);
}

static int before_exit_start(void *loop, void *hook)
{
    return hook_start(loop, hook, PL_BEFORE_EXIT);
}

static int hook_stop(void *loop, void *hook)
{
    pl_hook_stop(loop, hook);
    return LC_STOPPED;
}

/* The choice lies with the build, $PL_BACKEND and the kernel, so only a loop can tell. */
static const char *backend(void)
{
    pl_loop *loop;
    if (pl_loop_new(&loop) != 0)
        return "none: PL_BACKEND is unknown or refused";
    const char *name = pl_backend_name(pl_loop_backend(loop));
    pl_loop_free(loop);
    return name;
}

static int on_fork(void *loop, lc_fork_stage stage)
{
    return stage == LC_IN_CHILD ? pl_loop_adopt(loop) : 0;
}

/* The library keeps no pointer to a handle that is not active. */
static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return LC_STOPPED;
}

static int set_input_ref(void *loop, void *handle, lc_input_kind kind, bool referenced)
{
    if (kind == LC_INPUT_CHILD) {
        /* A child that could not start has only its error left to report. */
        const int error = referenced ? pl_spawn_ref(handle) : pl_spawn_unref(handle);
        return error == -ESRCH ? 0 : error;
    }
    if (kind == LC_INPUT_STREAM) {
        /* A stream whose connect has failed is not open, and will never read. */
        const int error = referenced ? pl_stream_ref(handle) : pl_stream_unref(handle);
        return error == -EBADF ? 0 : error;
    }
    set_ref(loop, &((pl_signal *)handle)->io, LC_REF_IO, referenced);
    return 0;
}

/* From the other files of this folder. They are weak so that this file can be built alone. */
extern const lc_streams phaseloop_streams __attribute__((weak));
extern const lc_signals phaseloop_signals __attribute__((weak));
extern const lc_children phaseloop_children __attribute__((weak));
extern const lc_passing phaseloop_passing __attribute__((weak));
extern lc_bind_fn phaseloop_bind __attribute__((weak));

static const lc_note notes[] = {
    {"unmapped", "none"},
    {"options", "none"},
    {"timer", "pl_timer_start_cached"},
    {"restart", "pl_timer_start_cached on the live timer"},
    {"turn", "pl_run_nowait"},
    {"idle", "pl_run with an idle hook"},
    {"io", "pl_io_start, level-triggered"},
    {"pool", "pl_job_queue"},
    {"stream", "pl_stream_read_start, pl_stream_try_write and pl_stream_writev"},
    {NULL, NULL},
};

static lc_adapter table = {
    .contract = LC_CONTRACT,
    .size = sizeof table,
    .name = "phaseloop",
    .version = pl_version,
    .profile = LC_PROFILE_NODE,
    .traits = LC_EXITS_WHEN_IDLE | LC_MANY_LOOPS | LC_RESTART_IGNORES_CANCELLED |
              LC_CHILDREN_ON_MANY_LOOPS,
    .notes = notes,
    .library_symbol = (void (*)(void))pl_version,
    .timer_resolution = LC_MS,
    .create = create,
    .destroy = destroy,
    .turn = turn,
    .run = run,
    .stop = stop,
    .now = now,
    .update_time = update_time,
    .timer_size = sizeof(pl_timer),
    .timer_start = timer_start,
    .timer_cancel = timer_cancel,
    .interval_start = interval_start,
    .timer_restart = timer_restart,
    .io_size = sizeof(pl_io),
    .io_start = io_start,
    .io_stop = io_stop,
    .set_ref = set_ref,
    .wake = {sizeof(pl_wake), wake_start, wake_stop},
    .wake_send = wake_send,
    .job_size = sizeof(pl_job),
    .job_queue = job_queue,
    .slow_job_queue = slow_job_queue,
    .job_cancel = job_cancel,
    .pool_configure = pool_configure,
    .tick = {sizeof(pl_task), tick_start, NULL},
    .microtask = {sizeof(pl_task), microtask_start, NULL},
    .checkpoint = checkpoint,
    .pending = {sizeof(pl_task), pending_start, NULL},
    .immediate = {sizeof(pl_task), immediate_start, task_stop},
    .close = {sizeof(pl_task), close_start, NULL},
    .idle = {sizeof(pl_hook), idle_start, hook_stop},
    .prepare = {sizeof(pl_hook), prepare_start, hook_stop},
    .check = {sizeof(pl_hook), check_start, hook_stop},
    .before_exit = {sizeof(pl_hook), before_exit_start, hook_stop},
    .backend = backend,
    .streams = &phaseloop_streams,
    .signals = &phaseloop_signals,
    .children = &phaseloop_children,
    .on_fork = on_fork,
    .release = release,
    .timer_start_largest = timer_start_largest,
    .stream_bind = phaseloop_bind,
    .passing = &phaseloop_passing,
    .set_input_ref = set_input_ref,
};

const lc_adapter *loopcheck_adapter(void)
{
    /* Only pl_timer_refresh ignores a cancelled timer, and it does not use the cached time. */
    if (is_cached_time_forced())
        table.traits &= ~(unsigned)LC_RESTART_IGNORES_CANCELLED;
    if (pl_loop_adopt == NULL) {
        table.streams = NULL;
        table.children = NULL;
        table.on_fork = NULL;
    }
    if (pl_stream_ref == NULL) {
        table.passing = NULL;
        table.set_input_ref = NULL;
    }
    return &table;
}
