/*
 * A loop as cases and workloads see it: the adapter's native capabilities, and the layered ones.
 *
 * This runs in the child, on the loop's thread unless a call says otherwise. A call that the loop
 * refuses ends the child through host_fail or host_unsupported, so few of these return an error.
 */
#ifndef CHILD_LOOP_H
#define CHILD_LOOP_H

#include <pthread.h>
#include <stdalign.h>
#include <sys/queue.h>

#include "spec/capability.h"

struct handle;

/* `events` is as in lc_notify. A job's callback gets LC_WORK first, on a pool thread. Whatever the
 * loop sends arrives here, also a second call or one on the wrong thread: judging is for others. */
typedef void handle_fn(struct handle *handle, unsigned events);

/* One timer, watcher, task, hook or job. It is never freed, so a late callback finds it intact. */
struct handle {
    union {
        TAILQ_ENTRY(handle) link; /* a layered task or job */
        struct handle *watcher;   /* a layered wake-up */
    };
    struct loop *loop;
    handle_fn *callback;
    void *data;
    uint8_t kind; /* an enum capability */
    bool layered, active, referenced;
    bool stopping; /* the loop did not stop it at once */
    bool waiting;  /* a layered job that no thread has taken */
    uint8_t events;
    int fd;
    uint32_t batch;
    alignas(max_align_t) lc_header header; /* the adapter's handle follows */
};

TAILQ_HEAD(handle_list, handle);

struct loop {
    const lc_adapter *adapter;
    void *native;
    struct support_table support;
    pthread_t thread;

    size_t active, referenced; /* handle_list that could keep the loop alive, and those that do */
    size_t timers;
    bool by_turns; /* the layer calls `turn`, not `run` */
    bool in_run, stopped, stopped_for_idleness;

    struct handle_list ticks, microtasks, immediates, closing;
    size_t urgent; /* layered immediates that are referenced, and layered closes */
    uint32_t batch;
    bool in_checkpoint;
    struct handle *check, *idle;

    struct handle_list finished_jobs; /* under the pool's lock */
    size_t jobs;
    struct handle *jobs_wake;
};

/* `needs` is everything that will be used; no more than that is set up. */
struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags);

/* Stop every active timer, watcher and hook first. */
void loop_close(struct loop *loop);

/* Runs until nothing referenced is left, or until loop_stop is called from a callback. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* One turn of the library; false if it says that nothing is left. */
bool loop_turn(struct loop *loop, bool block);

/* The loop's own clock, or else the real one. */
uint64_t loop_now(const struct loop *loop);

/* Sizes the pool, whether native or layered, before the first loop is opened. 0 is its default. */
void loop_configure_pool(const lc_adapter *adapter, unsigned threads);

struct handle *handle_new(struct loop *loop, enum capability kind, handle_fn *callback, void *data);

/* For every kind but timers and watchers. Only a job may be started more than once. */
void handle_start(struct handle *handle);

void handle_start_timer(struct handle *timer, uint64_t delay);
void handle_restart_timer(struct handle *timer, uint64_t delay);
void handle_watch(struct handle *io, int fd, unsigned events);

/* Stops or cancels it. An handle that is not active is LC_STOPPED. */
enum lc_answer handle_stop(struct handle *handle);

/* For timers, watchers, immediates and wake-ups that have been started. */
void handle_set_ref(struct handle *handle, bool referenced);

/* From any thread. */
void handle_wake(struct handle *wake);

#endif
