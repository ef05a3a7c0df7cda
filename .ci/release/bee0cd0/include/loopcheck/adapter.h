/* SPDX-License-Identifier: MIT */
/*
 * The contract between loopcheck and an event loop.
 *
 * An adapter is a shared object that defines loopcheck_adapter(). It translates, and never repairs
 * its library: it does not sort timers, pad delays or refresh a stale clock unasked. Leave out what
 * the library lacks. The host then layers it on the rest, or reports its cases as unsupported.
 *
 * Handles. For each timer, watcher or task the host allocates as many zeroed bytes as the table
 * asks for, aligned for any type, and passes them as `handle`. They stay in place until `destroy`
 * has returned. When the library calls back, pass the same pointer to lc_notify.
 *
 * Times are in nanoseconds. A function that returns int gives 0 or a negative errno, unless it says
 * otherwise. Any start may fail; -ENOTSUP says that the library has no way to express the request.
 * The host calls everything on the loop's thread, except `wake_send`.
 */
#ifndef LOOPCHECK_ADAPTER_H
#define LOOPCHECK_ADAPTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised only by a change of meaning. New members go at the end of the table, and may be zero. */
#define LC_CONTRACT 1

#define LC_US UINT64_C(1000)
#define LC_MS UINT64_C(1000000)
#define LC_SECOND UINT64_C(1000000000)

typedef enum lc_profile {
    LC_PROFILE_CORE, /* what any correct event loop does */
    LC_PROFILE_NODE, /* that, and the phased order of Node 24 */
} lc_profile;

enum lc_trait {
    /* `run` returns, and `turn` gives 0, once nothing is left. Otherwise the host counts. */
    LC_EXITS_WHEN_IDLE = 1,
    /* A process may have several loops at once. */
    LC_MANY_LOOPS = 2,
    /* A watcher stops by itself when it calls back. Otherwise it is level-triggered. */
    LC_ONE_SHOT_IO = 4,
};

/* What the host is about to do with a new loop. Ignore those that cost the library nothing. */
enum lc_create_flag {
    LC_NEEDS_THREADS = 1,      /* use a wake-up or the pool */
    LC_NEEDS_PRECISION = 2,    /* judge when timers fire: use the library's finest clock */
    LC_ALLOWS_CACHED_TIME = 4, /* where the library has a choice, count delays from `now` */
    LC_FEW_DELAYS = 8,         /* start many timers that share a few delays */
};

enum lc_event {
    LC_READABLE = 1,
    LC_WRITABLE = 2,
    LC_HANGUP = 4,
    LC_ERROR = 8,
    LC_WORK = 16,      /* on a pool thread: do the job now */
    LC_CANCELLED = 32, /* a cancel that answered LC_LATER has succeeded */
};

/* What a stop or a cancel may answer, besides a negative errno. */
enum lc_answer {
    LC_STOPPED = 0,  /* no callback will come */
    LC_TOO_LATE = 1, /* the callback was already on its way, and will come */
    LC_LATER = 2,    /* one more notice will come: LC_CANCELLED, or the callback if too late */
};

/* The host keeps this just ahead of each handle. Use the two functions below. */
typedef struct lc_header {
    void (*notify)(void *handle, unsigned events);
    uint64_t scratch;
} lc_header;

/* `events` is 0, except for a watcher, a job's work and a cancellation. */
static inline void lc_notify(void *handle, unsigned events)
{
    ((lc_header *)handle - 1)->notify(handle, events);
}

/* A word of the adapter's own, at first 0, that does not add to the handle's size. */
static inline uint64_t *lc_scratch(void *handle)
{
    return &((lc_header *)handle - 1)->scratch;
}

/* A source of callbacks that takes no argument. Each handle is stopped only while it is
 * active, and started once at most; but that of a tick, a microtask or an immediate may be started
 * again once its callback has returned. */
typedef struct lc_source {
    size_t size;
    int (*start)(void *loop, void *handle);
    int (*stop)(void *loop, void *handle);
} lc_source;

/* How the adapter uses its library, in a few words for the report. The topics are "options",
 * "backend", "timer", "restart", "few-delays", "turn", "idle", "io", "wake", "pool", "tick" and
 * "immediate". */
typedef struct lc_note {
    const char *topic;
    const char *text;
} lc_note;

typedef enum lc_ref_kind {
    LC_REF_TIMER,
    LC_REF_IO,
    LC_REF_IMMEDIATE,
    LC_REF_WAKE,
} lc_ref_kind;

typedef struct lc_adapter {
    /* ---- Required ---- */

    uint32_t contract; /* LC_CONTRACT */
    uint32_t size;     /* sizeof(lc_adapter) */
    const char *name;
    const char *(*version)(void); /* of the library that is loaded, such as "1.44.2" */

    int (*create)(void **loop, unsigned flags);
    /* The host has stopped every handle that can be stopped. Do not call back. */
    void (*destroy)(void *loop);

    /* Starts a one-shot timer that is not active; it may have been used before. The delay is as the
     * scenario gives it, 0 too. Cut off what is finer than the library's unit. */
    size_t timer_size;
    int (*timer_start)(void *loop, void *timer, uint64_t delay);
    int (*timer_cancel)(void *loop, void *timer); /* of an active timer; gives an lc_answer */

    /* Either `turn`, or `run` with `stop`. Supply all three if the library has them.
     * `turn` makes one turn, which may sleep if `block`, and gives 1. It gives 0 instead when
     * nothing is left, and -ENOTSUP if it must not sleep and the library cannot promise that.
     * `stop` is called from a callback, and makes `run` return soon. One case also calls it before
     * `run`, to see what the library makes of that. */
    int (*turn)(void *loop, bool block);
    int (*run)(void *loop);
    void (*stop)(void *loop);

    /* ---- Optional: facts ---- */

    lc_profile profile;
    unsigned traits;
    const lc_note *notes;         /* ends with a null topic */
    void (*library_symbol)(void); /* any function of the library, to find which file was loaded */
    uint64_t timer_resolution;    /* a timer may be early by less than this */
    uint64_t min_delay;           /* cases with a shorter delay are unsupported */
    size_t max_timers;            /* and so are those with more at once; 0 is no limit */

    /* ---- Optional: time ---- */

    /* The clock that delays count from, with any epoch. Without it they count from the call. */
    uint64_t (*now)(void *loop);
    void (*update_time)(void *loop);
    int (*interval_start)(void *loop, void *timer, uint64_t period);
    /* Restarts a timer that is active or has fired. An interval is given its own period. */
    int (*timer_restart)(void *loop, void *timer, uint64_t delay);

    /* ---- Optional: descriptors ---- */

    /* `events` is LC_READABLE, LC_WRITABLE or both. A stopped watcher may be started again, but
     * only on the same descriptor. */
    size_t io_size;
    int (*io_start)(void *loop, void *io, int fd, unsigned events);
    int (*io_stop)(void *loop, void *io); /* gives an lc_answer */

    /* ---- Optional: liveness ---- */

    /* Says whether a handle that has been started keeps the loop alive. The setting lasts, also
     * when the handle is started again. It is not called to repeat the current setting. */
    void (*set_ref)(void *loop, void *handle, lc_ref_kind kind, bool referenced);

    /* ---- Optional: other threads ---- */

    /* Calls back after each `wake_send`, from any thread, until it is stopped. Sends may merge. */
    lc_source wake;
    void (*wake_send)(void *loop, void *wake);

    /* A job notifies LC_WORK on a pool thread, and then 0 on the loop's. The handle may be queued
     * again from then on. `job_cancel` answers LC_LATER or LC_TOO_LATE. */
    size_t job_size;
    int (*job_queue)(void *loop, void *job);
    int (*slow_job_queue)(void *loop, void *job); /* one that may block for long */
    int (*job_cancel)(void *loop, void *job);
    /* The host sizes the pool through UV_THREADPOOL_SIZE. A library that is told in another way is
     * told here, before `create`. 0 asks for its default. */
    void (*pool_configure)(unsigned threads);

    /* ---- Optional: queues, which call back once ---- */

    lc_source tick, microtask;      /* both or neither; no `stop` */
    void (*checkpoint)(void *loop); /* runs those two now; called after each layered callback */
    lc_source pending;              /* no `stop` */
    lc_source immediate;
    lc_source close; /* opens a handle and closes it; no `stop` */

    /* ---- Optional: hooks, which call back each time until they are stopped ---- */

    lc_source idle;        /* keeps the loop alive, and poll from sleeping */
    lc_source prepare;     /* before poll; this and the next two never keep the loop alive */
    lc_source check;       /* after poll's callbacks */
    lc_source before_exit; /* when `run` has nothing left */
} lc_adapter;

/* The one symbol that an adapter exports. The host copies the table. */
__attribute__((visibility("default"))) const lc_adapter *loopcheck_adapter(void);

#ifdef __cplusplus
}
#endif

#endif
