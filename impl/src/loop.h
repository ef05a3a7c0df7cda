/* The loop's state, and the calls that its parts make to each other. */
#ifndef PL_LOOP_H
#define PL_LOOP_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "fork.h"
#include "list.h"
#include "spin.h"
#include "wheel.h"

#define NS_PER_MS UINT64_C(1000000)
#define CACHE_LINE 64

/* The benchmark of monitoring builds a core with 0, to compare with. */
#ifndef PL_OBSERVABLE
#define PL_OBSERVABLE 1
#endif

enum handle_flag {
    HANDLE_ACTIVE = 1,
    HANDLE_UNREFERENCED = 2,
    HANDLE_IMMEDIATE = 4, /* while it keeps the loop alive, it also keeps poll from sleeping */
    HANDLE_PASSIVE = 8,   /* never keeps the loop alive */
    HANDLE_INTERVAL = 16,

    /* A timer has the high bits of its delay here. */
    HANDLE_DELAY_SHIFT = 16,
    HANDLE_DELAY = 0x7fff << HANDLE_DELAY_SHIFT,

    HANDLE_LASTING = HANDLE_UNREFERENCED | HANDLE_DELAY, /* across stops and starts */
};

/* Where other threads put finished jobs and wake-ups. inbox.c gives the rules. */
struct inbox {
    /* Finished jobs and `wakes_node`, newest first; or, while there are none, NULL or `asleep`. */
    alignas(CACHE_LINE) pl_link *_Atomic top;
    pl_link asleep, wakes_node;
    atomic_uint interrupts_made;

    alignas(CACHE_LINE) pthread_mutex_t lock; /* guards these two, and `listening` and `listed` */
    pl_link wakes;
    bool node_pushed; /* `wakes_node` is in the stack, or about to be */
};

struct pl_loop {
    size_t references; /* handles and jobs that keep the loop alive */
    size_t immediates; /* how many of those are immediates */
    size_t jobs;       /* and how many are jobs */
    bool running, stopping, in_checkpoint;

    unsigned generation; /* of the process that made it */

    pl_observer_fn *observer;
    void *observer_data;

    pl_link tasks[PL_EPILOGUE + 1];
    pl_link hooks[PL_BEFORE_FREE + 1];

    uint64_t now; /* 0 until someone asks, so that a turn without timers reads no clock */
    pl_link due;  /* the timers that this timers phase has yet to run */
    const pl_timer *running_interval; /* NULL again if its callback stops or restarts it */

    struct backend *backend;
    pl_io **watchers; /* by descriptor */
    size_t watcher_capacity;
    uint32_t watcher_serial;

    unsigned interrupts_expected; /* from the threads that found the loop asleep */

    uint64_t messages; /* jobs and sends that have come since the last wait */
    struct spin_policy spin;

    struct wheel wheel;
    struct inbox inbox;
};

/* Such a loop shares its kernel objects with the parent, and its locks may be held for ever. */
static inline bool is_inherited(const pl_loop *loop)
{
    return loop->generation != pl_generation;
}

/* Pops the next handle that a phase is to run, or gives NULL. Once a callback has forked, the child
 * gets no more. */
static inline pl_link *next_to_run(const pl_loop *loop, pl_link *list)
{
    return is_inherited(loop) ? NULL : list_pop(list);
}

static inline bool keeps_loop_alive(uint32_t flags)
{
    return (flags & (HANDLE_ACTIVE | HANDLE_UNREFERENCED | HANDLE_PASSIVE)) == HANDLE_ACTIVE;
}

/* The one place where flags change, so that the loop's counts follow them. */
static inline void handle_set(pl_loop *loop, pl_handle *handle, uint32_t flags)
{
    if (keeps_loop_alive(handle->flags)) {
        loop->references--;
        loop->immediates -= (handle->flags & HANDLE_IMMEDIATE) != 0;
    }
    if (keeps_loop_alive(flags)) {
        loop->references++;
        loop->immediates += (flags & HANDLE_IMMEDIATE) != 0;
    }
    handle->flags = flags;
}

static inline bool handle_is_active(const pl_handle *handle)
{
    return (handle->flags & HANDLE_ACTIVE) != 0;
}

static inline void handle_start(pl_loop *loop, pl_handle *handle, uint32_t kind)
{
    handle_set(loop, handle, (handle->flags & HANDLE_LASTING) | HANDLE_ACTIVE | kind);
}

static inline void handle_stop(pl_loop *loop, pl_handle *handle)
{
    handle_set(loop, handle, handle->flags & HANDLE_LASTING);
}

static inline bool needs_checkpoint(const pl_loop *loop)
{
    return !list_is_empty(&loop->tasks[PL_TICK]) || !list_is_empty(&loop->tasks[PL_MICROTASK]) ||
           !list_is_empty(&loop->tasks[PL_EPILOGUE]);
}

static inline bool is_observed(const pl_loop *loop)
{
    return PL_OBSERVABLE && __builtin_expect(loop->observer != NULL, 0);
}

static inline void end_span(pl_loop *loop, pl_span span)
{
    if (!is_observed(loop) || is_inherited(loop))
        return;
    loop->observer(loop, span, loop->observer_data);
    if (span <= PL_SPAN_MAIN)
        pl_checkpoint(loop);
}

/* Follows every callback. */
static inline void checkpoint(pl_loop *loop, pl_span span)
{
    if (needs_checkpoint(loop))
        pl_checkpoint(loop);
    end_span(loop, span);
}

/* Each runs a snapshot: what its callbacks add waits for the next call. */
void pl_run_timers(pl_loop *loop);
void pl_run_tasks(pl_loop *loop, pl_queue queue, pl_span span);
void pl_run_hooks(pl_loop *loop, pl_point point, pl_span span);
int pl_run_poll(pl_loop *loop, bool may_sleep);

/* As pl_run_hooks, but with no checkpoints, for use within a call of the user's. */
void pl_call_hooks(pl_loop *loop, pl_point point);

/* Registers all watchers with another back end. */
int pl_copy_watchers(const pl_loop *loop, struct backend *backend);

/* CLOCK_MONOTONIC, from any thread. */
uint64_t pl_read_clock(void);

/* The time until which poll may sleep before it asks again. It is BACKEND_AT_ONCE only if the
 * timers phase has work to do. */
uint64_t pl_sleep_deadline(pl_loop *loop);

void pl_inbox_open(pl_loop *loop);
void pl_inbox_close(pl_loop *loop);

/* In a forked child with no job outstanding. Fails with -EBUSY if a sender held the lock. */
int pl_inbox_reopen(pl_loop *loop);

static inline bool inbox_is_filled(const pl_loop *loop)
{
    return atomic_load_explicit(&loop->inbox.top, memory_order_relaxed) != NULL;
}

/* pl_backend_wait, except that whatever reaches the inbox ends it. */
int pl_inbox_sleep(pl_loop *loop, uint64_t deadline);
void pl_run_inbox(pl_loop *loop);

/* From any thread. The caller must not touch the job or its loop afterwards. */
void pl_inbox_post_job(pl_job *job, int status);

#endif
