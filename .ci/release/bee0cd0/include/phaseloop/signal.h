/* SPDX-License-Identifier: MIT */
/* Signals, as events of the poll phase. */
#ifndef PHASELOOP_SIGNAL_H
#define PHASELOOP_SIGNAL_H

#include <phaseloop.h>

PL_BEGIN_API

typedef struct pl_signal pl_signal;
typedef void pl_signal_fn(pl_loop *loop, pl_signal *signal, int number);

/* A handle like those of the core. Its `io.handle` is for pl_ref, pl_unref and pl_is_active. */
struct pl_signal {
    pl_io io;
    int fd, number;
    pl_signal_fn *callback;
    void *data;
};

/* The callback runs at least once after the signal reaches any thread; deliveries may merge. A
 * signal has one watcher in a process: a second is -EBUSY. One that cannot be caught, or that
 * reports a fault such as SIGSEGV, is -EINVAL. A forked child does not inherit the watch. */
int pl_signal_start(pl_loop *loop, pl_signal *signal, int number, pl_signal_fn *callback);

/* Puts back what the signal did before. */
void pl_signal_stop(pl_loop *loop, pl_signal *signal);

PL_END_API

#endif
