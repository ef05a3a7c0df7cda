/* SPDX-License-Identifier: MIT */
/* Flow control within one loop. Waiters are served first come, first served, and can be cancelled.
 * Waiting does not by itself keep the loop alive. */
#ifndef PHASELOOP_FLOW_H
#define PHASELOOP_FLOW_H

#include <phaseloop/promise.h>

PL_BEGIN_API

typedef struct pl_semaphore {
    size_t permits; /* set this before the first use, and zero the rest */
    pl_link waiters;
} pl_semaphore;

/* A result of 0 holds a permit, until it is released. */
int pl_semaphore_acquire(pl_loop *loop, pl_op *op, pl_semaphore *semaphore);
void pl_semaphore_release(pl_semaphore *semaphore);

/* Unlocked when zeroed. */
typedef struct pl_mutex {
    bool locked;
    pl_link waiters;
} pl_mutex;

int pl_mutex_lock(pl_loop *loop, pl_op *op, pl_mutex *mutex);
int pl_mutex_unlock(pl_mutex *mutex); /* -EPERM if it is not locked */

/* A queue between producers and consumers. Set the first two members, and zero the rest. */
typedef struct pl_channel {
    void **items;      /* room for `high_water` items */
    size_t high_water; /* with 0, each put waits for a take */
    size_t first, count;
    bool closed;
    pl_link producers, consumers;
} pl_channel;

/* The result is 0 once the item is in, which waits while the channel is at its high-water mark.
 * After an error, such as -EPIPE for a closed channel, the item is still the caller's. */
int pl_channel_put(pl_loop *loop, pl_op *op, pl_channel *channel, void *item);

/* The result is 1 with an item, or 0 once the channel is closed and empty. */
int pl_channel_take(pl_loop *loop, pl_op *op, pl_channel *channel, void **item);
void pl_channel_close(pl_channel *channel);

/* Calls `each` for every index below `count`, in order, with at most `limit` unsettled at a time,
 * and stores each outcome at its index in `results`, which may be NULL. The first error, or a
 * cancel, starts no more and is the result once the rest have settled. Otherwise the result is 0. A
 * limit of 0 is -EINVAL. */
typedef pl_outcome pl_map_fn(pl_loop *loop, size_t index, void *data);
int pl_map(pl_loop *loop, pl_op *op, size_t count, size_t limit, pl_map_fn *each, void *data,
           pl_outcome *results);

/* Calls `step` for as long as it returns more than 0; what it returns then is the result. The calls
 * run in the check phase, and after each `slice_us` microseconds the loop makes a turn. */
int pl_slices(pl_loop *loop, pl_op *op, uint32_t slice_us, pl_compute_fn *step, void *argument);

PL_END_API

#endif
