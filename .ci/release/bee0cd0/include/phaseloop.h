/* SPDX-License-Identifier: MIT */
/*
 * phaseloop: an event loop with the phases, checkpoints and thread pool of Node.
 *
 * Handles. The caller owns every handle. Zero it before its first use, and keep it in place while
 * it is active. A handle that has been stopped, or whose last callback has begun, may be freed or
 * started again, also from within a callback. `data` is the caller's; `handle` is for pl_ref,
 * pl_unref and pl_is_active; every other member is private.
 *
 * Threads. A loop and its handles belong to one thread at a time. Only pl_wake_send, pl_pool_read
 * and pl_version may be called from any thread.
 *
 * Fork. A loop stays with the parent. The child may stop its handles and free it, which leaves the
 * parent undisturbed; to run it, or to start a watcher, a wake-up or a job on it, is -ECHILD. A new
 * loop works as ever, and its first job starts a new pool.
 *
 * Errors. A call that can fail returns a negative errno, and has then changed nothing.
 */
#ifndef PHASELOOP_H
#define PHASELOOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define PL_BEGIN_API extern "C" { _Pragma("GCC visibility push(default)")
#define PL_END_API _Pragma("GCC visibility pop") }
#else
#define PL_BEGIN_API _Pragma("GCC visibility push(default)")
#define PL_END_API _Pragma("GCC visibility pop")
#endif
/* clang-format on */

PL_BEGIN_API

#define PL_VERSION "0.1.0"

typedef struct pl_loop pl_loop;

typedef struct pl_link {
    struct pl_link *next, *prev;
} pl_link;

typedef struct pl_handle {
    uint32_t flags;
} pl_handle;

/* The version of the library that is loaded. */
const char *pl_version(void);

/* ---- The loop ------------------------------------------------------------------------------- */

typedef enum pl_backend {
    PL_BACKEND_DEFAULT, /* what $PL_BACKEND names; without it io_uring, or epoll if that fails */
    PL_BACKEND_EPOLL,
    PL_BACKEND_IO_URING, /* the same, but a quiet loop turns without a system call */
} pl_backend;

/* A back end that is named is never replaced by another. io_uring fails with -ENOSYS without
 * liburing or Linux 6.1, and with the kernel's error, such as -EPERM, where it is forbidden. A
 * $PL_BACKEND that is not "epoll", "io_uring" or empty is -EINVAL. */
int pl_loop_new(pl_loop **result);
int pl_loop_new_on(pl_loop **result, pl_backend backend);

/* Never PL_BACKEND_DEFAULT. */
pl_backend pl_loop_backend(const pl_loop *loop);

/* As $PL_BACKEND spells it; NULL for any other value. */
const char *pl_backend_name(pl_backend backend);

/* Handles that are still active are forgotten: zero them before using them again. Fails with
 * -EBUSY while the loop runs or has a job outstanding. Soon after the end of an io_uring, the
 * kernel may interrupt one wait of the thread that used it, with EINTR. */
int pl_loop_free(pl_loop *loop);

/*
 * Each of these begins with a checkpoint, and returns 1 if the loop is still alive, 0 if it is not,
 * or -EBUSY when called from one of the loop's own callbacks. If the kernel refuses the poll, the
 * run ends after that turn, with the kernel's error.
 *
 * pl_run turns the loop until it is stopped or, after the before-exit hooks, nothing keeps it
 * alive. pl_run_once makes one turn, whose poll may sleep. pl_run_nowait makes one whose poll does
 * not. Neither calls the before-exit hooks.
 */
int pl_run(pl_loop *loop);
int pl_run_once(pl_loop *loop);
int pl_run_nowait(pl_loop *loop);

/* Ends the run after the current turn, which no longer sleeps. Called between runs, it ends the
 * next run before its first turn. */
void pl_stop(pl_loop *loop);

/* Whether a job or an active, referenced handle is left. */
bool pl_is_alive(const pl_loop *loop);

/* Runs all ticks, then all microtasks, and again while ticks remain; then the epilogue, and all of
 * this again if that added any. The loop does this after every callback. Call it between callbacks
 * of your own that the loop cannot see. Within a checkpoint it does nothing. */
void pl_checkpoint(pl_loop *loop);

/* The loop's cached reading of CLOCK_MONOTONIC, in nanoseconds. It is no older than the last poll.
 * pl_update_time reads the clock afresh, as does every timer start that takes milliseconds. */
uint64_t pl_now(pl_loop *loop);
uint64_t pl_update_time(pl_loop *loop);

/* A handle starts out referenced: while it is active it keeps the loop alive. The setting is not a
 * count, and lasts across stops and starts. */
void pl_ref(pl_loop *loop, pl_handle *handle);
void pl_unref(pl_loop *loop, pl_handle *handle);
bool pl_is_active(const pl_handle *handle);

/* ---- Timers: by deadline, then in the order they were started. Never early. ----------------- */

typedef struct pl_timer pl_timer;
typedef void pl_timer_fn(pl_loop *loop, pl_timer *timer);

struct pl_timer {
    pl_link link;
    uint64_t deadline;
    pl_handle handle;
    uint32_t delay_ms;
    pl_timer_fn *callback;
    void *data;
};

/* As in Node, a delay in milliseconds that is outside 1 ... PL_DELAY_MAX becomes 1. */
#define PL_DELAY_MAX 2147483647

/* Each start replaces whatever the timer was doing. This delay counts from the call. */
void pl_timer_start(pl_loop *loop, pl_timer *timer, uint64_t delay_ms, pl_timer_fn *callback);

/* Each period counts from just before the last callback, so an interval never catches up. Stop it
 * before freeing it. */
void pl_timer_start_interval(pl_loop *loop, pl_timer *timer, uint64_t period_ms,
                             pl_timer_fn *callback);

/* The cheapest starts, which read no clock of their own. A deadline is on the scale of pl_now, and
 * `delay_ns` counts from pl_now. */
void pl_timer_start_at(pl_loop *loop, pl_timer *timer, uint64_t deadline, pl_timer_fn *callback);
void pl_timer_start_cached(pl_loop *loop, pl_timer *timer, uint64_t delay_ns,
                           pl_timer_fn *callback);

/* Counts the timer's delay anew, also after it has fired. Does nothing in an interval's own
 * callback. Fails with -EINVAL if the timer was stopped or not started with milliseconds. */
int pl_timer_refresh(pl_loop *loop, pl_timer *timer);

void pl_timer_stop(pl_loop *loop, pl_timer *timer);

/* ---- Tasks: one call, from one of six queues ------------------------------------------------ */

typedef enum pl_queue {
    PL_TICK,      /* at the next checkpoint */
    PL_MICROTASK, /* at the next checkpoint, after the ticks */
    PL_PENDING,   /* in the pending phase: for results that are known at once */
    PL_IMMEDIATE, /* in the check phase; unless unreferenced, it keeps poll from sleeping */
    PL_CLOSE,     /* in the close phase, newest first: for freeing what has been stopped */
    PL_EPILOGUE,  /* at the next checkpoint, once no tick and no microtask is left */
} pl_queue;

typedef struct pl_task pl_task;
typedef void pl_task_fn(pl_loop *loop, pl_task *task);

struct pl_task {
    pl_link link;
    pl_handle handle;
    pl_task_fn *callback;
    void *data;
};

/* Fails with -EBUSY if the task is already queued. */
int pl_task_queue(pl_loop *loop, pl_task *task, pl_queue queue, pl_task_fn *callback);
void pl_task_cancel(pl_loop *loop, pl_task *task);

/* ---- Hooks: a call each time the loop passes a point, in the order they were started -------- */

typedef enum pl_point {
    PL_IDLE,        /* before prepare; keeps poll from sleeping */
    PL_PREPARE,     /* just before poll */
    PL_CHECK,       /* after the immediates */
    PL_BEFORE_EXIT, /* when pl_run has nothing left; never itself keeps the loop alive */
} pl_point;

typedef struct pl_hook pl_hook;
typedef void pl_hook_fn(pl_loop *loop, pl_hook *hook);

struct pl_hook {
    pl_link link;
    pl_handle handle;
    pl_hook_fn *callback;
    void *data;
};

/* Fails with -EBUSY if the hook is already active. */
int pl_hook_start(pl_loop *loop, pl_hook *hook, pl_point point, pl_hook_fn *callback);
void pl_hook_stop(pl_loop *loop, pl_hook *hook);

/* ---- Descriptors: level-triggered, one watcher for each ------------------------------------- */

enum {
    PL_READABLE = 1,
    PL_WRITABLE = 2,
    /* Never asked for. They come with the events that were, so that the next read or write finds
     * the cause. */
    PL_HANGUP = 4,
    PL_ERROR = 8,
};

typedef struct pl_io pl_io;
typedef void pl_io_fn(pl_loop *loop, pl_io *io, unsigned events);

struct pl_io {
    pl_handle handle;
    int fd;
    unsigned events;
    uint32_t serial;
    pl_io_fn *callback;
    void *data;
};

/* On an active watcher this changes the events and the callback, and another `fd` is -EBUSY. Other
 * errors are those of epoll_ctl, such as -EEXIST for a second watcher and -EPERM for a regular
 * file. It allocates only to make room for a higher descriptor than any before. */
int pl_io_start(pl_loop *loop, pl_io *io, int fd, unsigned events, pl_io_fn *callback);

/* Stop a watcher before closing its descriptor. */
void pl_io_stop(pl_loop *loop, pl_io *io);

/* ---- Wake-ups from any thread --------------------------------------------------------------- */

typedef struct pl_wake pl_wake;
typedef void pl_wake_fn(pl_loop *loop, pl_wake *wake);

struct pl_wake {
    pl_link link;
    pl_handle handle;
    bool listening, listed;
    uint64_t sends;
    pl_wake_fn *callback;
    void *data;
};

/* Fails with -EBUSY if the handle is already active. */
int pl_wake_start(pl_loop *loop, pl_wake *wake, pl_wake_fn *callback);
void pl_wake_stop(pl_loop *loop, pl_wake *wake);

/* The callback begins, in poll, at least once after this call began, and sees what the sender wrote
 * before it. Sends may merge. A send to a stopped handle does nothing. It may take a lock, so do
 * not call it from a signal handler. */
void pl_wake_send(pl_loop *loop, pl_wake *wake);

/* ---- The thread pool ------------------------------------------------------------------------ */

/* All loops of a process share one pool. The first job starts it, with the number of threads in
 * PL_THREADPOOL_SIZE, or else UV_THREADPOOL_SIZE, or else the default. */
#define PL_POOL_DEFAULT 4
#define PL_POOL_MAX 1024

typedef enum pl_job_kind {
    PL_JOB_NORMAL,
    PL_JOB_SLOW, /* may block for long: these take at most (n + 1) / 2 of the n threads */
} pl_job_kind;

typedef struct pl_job pl_job;
typedef void pl_work_fn(pl_job *job);
typedef void pl_done_fn(pl_loop *loop, pl_job *job, int status);

struct pl_job {
    pl_link link;
    pl_loop *loop;
    uint64_t serial, queued_at;
    int status;
    bool slow, waiting;
    pl_work_fn *work;
    pl_done_fn *done;
    void *data;
};

/* `work` runs on a pool thread, with all signals blocked. Then `done` runs in poll, with status 0.
 * Fails with -EBUSY if the job is outstanding, or -EAGAIN if the threads cannot be started. */
int pl_job_queue(pl_loop *loop, pl_job *job, pl_job_kind kind, pl_work_fn *work, pl_done_fn *done);

/* On success `work` never runs, and `done` gets -ECANCELED. Fails with -EBUSY once a thread has
 * taken the job. */
int pl_job_cancel(pl_job *job);

/* Times are in nanoseconds. Only the jobs of a loop that has an observer are timed. */
typedef struct pl_pool_state {
    size_t waiting;       /* jobs that no thread has taken yet */
    uint64_t oldest_wait; /* how long the oldest of them has waited so far */
    uint64_t timed_jobs;  /* how many timed jobs have begun, ever */
    uint64_t total_wait;  /* and how long those waited in all */
} pl_pool_state;

void pl_pool_read(pl_pool_state *state);

/* ---- Where the time goes -------------------------------------------------------------------- */

typedef enum pl_span {
    /* One callback of that phase, with its checkpoint. */
    PL_SPAN_PENDING,
    PL_SPAN_PREPARE, /* idle hooks too */
    PL_SPAN_POLL,
    PL_SPAN_CHECK,
    PL_SPAN_CLOSE,
    PL_SPAN_TIMERS,
    PL_SPAN_MAIN,    /* the checkpoint that begins a run, or a before-exit hook */
    PL_SPAN_SLEEP,   /* poll waited */
    PL_SPAN_OUTSIDE, /* the loop was not running */
} pl_span;

typedef void pl_observer_fn(pl_loop *loop, pl_span ended, void *data);

/* The observer is called as each span ends, which is where the next begins. A loop has one at most:
 * a second is -EBUSY, and NULL removes it. */
int pl_observe(pl_loop *loop, pl_observer_fn *observer, void *data);

PL_END_API

#endif
