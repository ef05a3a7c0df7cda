/*
 * One schedule of a race, on a library that has not been rebuilt.
 *
 * One side starts while the other waits. The first is held at a breakpoint, and the second then
 * runs until each of its threads has ended, sleeps or spins. Then the first goes on. A run without
 * a preemption steps the first side instead, to find the instructions that are worth one.
 *
 * Each schedule is one that the kernel could have chosen. So whatever goes wrong in the scheduler's
 * timing can make it miss a fault, and cannot make it report a false one.
 */
#ifndef SCHEDULER_SCHEDULER_H
#define SCHEDULER_SCHEDULER_H

#include <loopcheck/adapter.h>

#include "adapters/harness/child/scheduler/race_record.h"

/* While it is on, no thread can block SIGTRAP. */
extern bool scheduler_is_on;

/* Call this before the loop is created. */
void scheduler_prepare(struct race_record *race, const lc_adapter *adapter);

/* The loop's thread calls this, and then starts the race's thread. False if a race has begun. */
bool scheduler_begin(void);

/* Both of them then call this, and one waits in it. */
void scheduler_await_turn(void);

/* Waits until no thread is held, and until one that was has come to rest. */
void scheduler_finish(void);

#endif
