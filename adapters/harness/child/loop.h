/*
 * A loop as cases and workloads see it: the adapter's native capabilities, and the layered ones.
 *
 * This runs in the child, on the loop's thread unless a call says otherwise. A call that the loop
 * refuses ends the child (see host.h), so few of these return an error.
 */
#ifndef CHILD_LOOP_H
#define CHILD_LOOP_H

#include <pthread.h>
#include <stdalign.h>
#include <sys/queue.h>

#include "spec/capability.h"

struct handle;

/* `events` is as in lc_notify. A job's callback gets LC_WORK first, on a pool thread. Whatever the
 * loop sends arrives here, also a second call or one on the wrong thread: the case judges that. */
typedef void handle_fn(struct handle *handle, unsigned events);

/*
 * Anything that is scheduled on a loop. It is never freed, so a late callback finds it intact.
 *
 * Three flags give its state. `active` is what the case wants, and `armed` is what the library
 * holds. They differ for a one-shot watcher during its callback, and while a handle is `stopping`:
 * the library has answered a stop with LC_LATER or LC_TOO_LATE, and owes one more notice. A start
 * during that time is passed on when the notice has come.
 */
struct handle {
    union {
        TAILQ_ENTRY(handle) link; /* in one of the layer's queues */
        struct handle *watcher;   /* of a layered wake-up */
    };
    struct loop *loop;
    struct handle *older; /* the handle that was made before it on this loop */
    handle_fn *callback;
    void *data;
    void (*on_stopped)(struct handle *handle); /* optional: the library has let go after a stop */

    uint64_t delay, due; /* of a timer; `due` is kept only while calls are observed */
    int fd;              /* of a watcher, or of a layered wake-up */
    uint32_t number;
    uint32_t batch;   /* of a layered immediate */
    uint8_t kind;     /* an enum capability */
    uint8_t events;   /* what a watcher waits for, or what a layered job reports */
    uint8_t spurious; /* calls of a watcher, since the last one that was ready */

    bool active, armed, stopping, referenced;
    bool layered;
    bool is_uncounted; /* it does not count as work that is left */
    bool internal;     /* the layer made it for its own use */
    /* The notice that follows a late stop goes to the callback. Otherwise the layer drops it. */
    bool gets_late_notice;
    bool cancelled; /* the library has cancelled this timer since it was last started */
    bool releasing; /* the case has released it */
    bool waiting;   /* a layered job that no thread has taken */

    alignas(max_align_t) lc_header header; /* the adapter's part of the handle follows */
};

TAILQ_HEAD(handle_list, handle);

struct loop {
    const lc_adapter *adapter;
    void *native;
    struct support_table support;
    pthread_t thread;
    struct loop *older; /* the loop that was opened before it */
    struct handle *newest;
    bool guards_handles;          /* set it before the first handle is made; see guard.h */
    const struct handle *running; /* whose callback it is, or NULL */
    /* Optional: decides whether a watcher's callback is run. */
    bool (*filter_readiness)(struct handle *io);

    /* Handles that are active or stopping: those that could keep the loop alive, those that do, the
     * timers among them, and the case's own hooks, which never do. */
    size_t live, referenced, timers, hooks;
    uint64_t callbacks;

    bool by_turns;             /* the layer calls `turn`, not `run` */
    struct handle *turn_timer; /* see turns_sleep_after_callbacks */
    bool in_blocking_turn;
    bool in_run, stopped, stopped_for_idleness;
    bool has_unconfirmed_stop; /* see confirm_stops in loop.c */
    enum {
        STOPPED_BY_NOBODY,
        STOPPED_BY_CASE,
        STOPPED_BY_LAYER,
    } last_run;

    struct handle_list ticks, microtasks, immediates, closing;
    size_t urgent; /* layered immediates that are referenced, and layered closes */
    uint32_t batch;
    bool in_checkpoint;
    struct handle *check, *idle;

    struct handle_list finished_jobs; /* under the pool's lock */
    size_t jobs;
    struct handle *jobs_wake;
};

/* A library's blocking turn may run callbacks first and then sleep. If the layer needs the current
 * turn to end, this starts a timer with the shortest delay. */
void loop_end_turn_if_needed(struct loop *loop);

/* Set this for such a library, to have that done after each of the layer's callbacks. */
extern bool turns_sleep_after_callbacks;

/* Whether the library is of that kind, by a trial on a loop of its own. */
bool loop_try_blocking_turn(const lc_adapter *adapter);

/* `needs` is everything that will be used; no more than that is set up. */
struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags);

/* Stops every handle that can be stopped, and destroys the library's loop. */
void loop_close(struct loop *loop);

/* Runs until nothing referenced is left, or until loop_stop is called from a callback. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* One turn of the library; false if it says that nothing is left. */
bool loop_turn(struct loop *loop, bool block);

/* The loop's own clock, or else the real one. */
uint64_t loop_now(const struct loop *loop);

/* Makes a loop that caches its clock read it again. */
void loop_update_time(const struct loop *loop);

/* Sizes the pool, whether native or layered, before the first loop is opened. 0 is its default. */
void loop_configure_pool(const lc_adapter *adapter, unsigned threads);

struct handle *handle_new(struct loop *loop, enum capability kind, handle_fn *callback, void *data);

/* For every kind but timers and watchers. Only a job may be started more than once. */
void handle_start(struct handle *handle);

/* For a one-shot timer: the library's own largest delay, which may be far more nanoseconds. */
#define LARGEST_DELAY UINT64_MAX

void handle_start_timer(struct handle *timer, uint64_t delay);
void handle_restart_timer(struct handle *timer, uint64_t delay);

/* Node's refresh of a timer that has been cleared, which must do nothing. The library is asked only
 * if its adapter allows that. */
void handle_restart_cancelled_timer(struct handle *timer);

/* The watcher is level-triggered, also on a library whose own are one-shot. */
void handle_watch(struct handle *io, int fd, unsigned events);

/* The same, but it returns the library's error. */
int handle_try_watch(struct handle *io, int fd, unsigned events);

/* Stops or cancels it. A handle that the library does not hold is LC_STOPPED. */
enum lc_answer handle_stop(struct handle *handle);

/* For timers, watchers, immediates and wake-ups that have been started. */
void handle_set_ref(struct handle *handle, bool referenced);

/* Frees a handle that is not active, as far as the library can tell: on a loop that guards its
 * handles, the adapter's part faults on access once the library says that it has finished with it.
 * It does nothing if the adapter cannot say that. */
void handle_release(struct handle *handle);

/* The earliest time after `now` at which an active timer of any loop is due, or UINT64_MAX. */
uint64_t loops_next_deadline(uint64_t now);

/* From any thread. */
void handle_wake(struct handle *wake);

#endif
