/* SPDX-License-Identifier: MIT */
/* An abort signal: one switch that cancels any number of operations. Zero it before use. */
#ifndef PHASELOOP_ABORT_H
#define PHASELOOP_ABORT_H

#include <phaseloop.h>

PL_BEGIN_API

typedef struct pl_abort {
    int reason; /* 0, or the negative errno that it was aborted with; the rest is private */
    pl_link listeners;
    pl_timer timer;
} pl_abort;

/* Calls the listeners, in the order they were added. A reason that is not negative becomes
 * -ECANCELED. Only the first abort counts. */
void pl_abort_now(pl_loop *loop, pl_abort *signal, int reason);

/* Aborts with -ETIMEDOUT after the delay, of PL_DELAY_MAX at most, in place of an earlier timeout.
 * It keeps the loop alive only while something listens. */
void pl_abort_after(pl_loop *loop, pl_abort *signal, uint64_t delay_ms);

/* Stops the timeout and forgets the reason. A signal may be freed once it has no listener and no
 * running timeout. */
void pl_abort_reset(pl_loop *loop, pl_abort *signal);

typedef struct pl_abort_listener pl_abort_listener;
typedef void pl_abort_fn(pl_loop *loop, pl_abort_listener *listener, int reason);

struct pl_abort_listener {
    pl_link link;
    pl_abort *signal;
    pl_abort_fn *callback;
    void *data;
};

/* The callback runs once at most. Fails with the reason if the signal is already aborted, and with
 * -EBUSY if the listener is in use. */
int pl_abort_listen(pl_loop *loop, pl_abort *signal, pl_abort_listener *listener,
                    pl_abort_fn *callback);
void pl_abort_unlisten(pl_loop *loop, pl_abort_listener *listener);

PL_END_API

#endif
