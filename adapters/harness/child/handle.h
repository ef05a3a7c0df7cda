/*
 * Handles: passing each call to its source, recording it, and counting what is live.
 *
 * This runs on the loop's thread unless a call says otherwise. A call that the loop refuses ends
 * the child (see host.h), so few of these return an error.
 */
#ifndef CHILD_HANDLE_H
#define CHILD_HANDLE_H

#include "adapters/harness/child/state.h"

/* What a case's child adds to each callback of its own handles. Each is optional. */
struct callback_hooks {
    /* May add to the outcome, and set the handle's `value`. The callback is dropped unless this
     * returns true. `bytes` are those of a stream's read. */
    bool (*inspect)(struct handle *input, unsigned *outcome, const void *bytes);
    void (*before_end)(struct loop *loop);
};

extern struct callback_hooks callback_hooks;

struct handle *handle_new(struct loop *loop, enum kind kind, handle_fn *callback, void *data);

/* For the kinds up to KIND_WATCHER, with `argument` and `fd` set. Only timers, watchers, jobs and
 * the queued kinds may be started more than once. The first returns the library's error. */
int handle_try_start(struct handle *handle);
void handle_start(struct handle *handle);

void handle_start_timer(struct handle *timer, uint64_t delay);

/* The watcher is level-triggered, also on a library whose own are one-shot. */
void handle_watch(struct handle *io, int fd, unsigned events);

void handle_restart_timer(struct handle *timer, uint64_t delay);

/* Node's refresh of a timer that has been cleared, which must do nothing. The library is asked only
 * if its adapter allows that. */
void handle_restart_cancelled_timer(struct handle *timer);

/* Stops, cancels or closes any kind of handle that can be. One that the library does not hold is
 * LC_STOPPED. The second leaves no event, and is for a handle that its callback has ended. */
enum lc_answer handle_stop(struct handle *handle);
enum lc_answer handle_stop_quietly(struct handle *handle);

/* The library is told only if the handle is active, or is a timer or an input that can be again. */
void handle_set_ref(struct handle *handle, bool referenced);

/* Frees a handle that is not active, as far as the library can tell. If the handle is guarded, the
 * adapter's part faults on access once the library says that it has finished with it. */
void handle_free(struct handle *handle);

/* The loop's own clock, or else the real one. */
uint64_t loop_now(const struct loop *loop);

/* ---- For sources ---- */

struct handle *handle_new_internal(struct loop *loop, enum kind kind, const struct source *source,
                                   handle_fn *callback, void *data);

void handle_set_state(struct handle *handle, enum handle_state state);

/* Records the first start. `related` is as the `value` of EVENT_SCHEDULE, and may be NULL. */
void handle_record_schedule(struct handle *handle, const struct handle *related);

/* Takes a notice for a kind that uses lc_notify. The work of a job comes on any thread. */
void handle_deliver(struct handle *handle, unsigned events);
void handle_work(struct handle *job);

/* For other notices. The first and the last enclose one, and the second runs the callback. The
 * first is false if the notice must be dropped. */
bool handle_begin_notice(struct handle *handle);
void handle_call_back(struct handle *handle, unsigned outcome, const void *bytes);
void handle_end_notice(struct handle *handle);

#endif
