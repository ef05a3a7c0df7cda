/* SPDX-License-Identifier: MIT */
/* How healthy a loop is. Times are in nanoseconds, since the monitor's start or last reset. */
#ifndef PHASELOOP_MONITOR_H
#define PHASELOOP_MONITOR_H

#include <phaseloop.h>

PL_BEGIN_API

#define PL_SLOW_DEFAULT_MS 50

typedef struct pl_monitor pl_monitor;

/* `phase` is "pending", "prepare", "poll", "check", "close", "timers" or "main". */
typedef void pl_slow_fn(pl_loop *loop, const char *phase, uint64_t duration, void *data);

/* `on_slow` may be NULL. It follows each callback that took, with its checkpoint, more than
 * `slow_ms`, for which 0 means the default. A monitor does not keep the loop alive. It is the
 * loop's observer, so a second is -EBUSY. */
int pl_monitor_start(pl_loop *loop, uint32_t slow_ms, pl_slow_fn *on_slow, void *data,
                     pl_monitor **result);

/* Frees it. */
void pl_monitor_stop(pl_monitor *monitor);
void pl_monitor_reset(pl_monitor *monitor);

/* Loop delay is how late a 10 ms timer runs. This reads its histogram at a percentile from 0 to
 * 100, at most 1/32 too high; 100 is the exact maximum. Without a sample it is 0. */
uint64_t pl_monitor_delay(const pl_monitor *monitor, double percentile);

typedef struct pl_health {
    uint64_t delay_samples;
    double utilisation; /* the share of the running time that was not spent asleep in poll */

    /* Of the pool that all loops share. A full pool shows here, and not in the loop delay. */
    size_t pool_waiting;       /* jobs that wait for a thread now */
    uint64_t pool_oldest_wait; /* how long the oldest of them has waited */
    uint64_t pool_mean_wait;   /* of the jobs that have begun */
} pl_health;

void pl_monitor_read(const pl_monitor *monitor, pl_health *health);

PL_END_API

#endif
