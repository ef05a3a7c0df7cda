/* A loop as cases and workloads see it: the adapter's native capabilities, and the layered ones. */
#ifndef CHILD_LOOP_H
#define CHILD_LOOP_H

#include "adapters/harness/child/handle.h"

/* `needs` is everything that will be used; no more than that is set up. */
struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags);

/* For a loop with nothing referenced: stops, closes and frees each handle, runs for the notices of
 * that, and destroys the library's loop. */
void loop_close(struct loop *loop);

/* Runs until nothing referenced is left, or until loop_stop is called from a callback. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

void loop_turn(struct loop *loop, bool block);

/* Makes a loop that caches its clock read it again. */
void loop_update_time(const struct loop *loop);

/* Sizes the pool, whether native or layered, before the first loop is opened. 0 is its default. */
void loop_configure_pool(const lc_adapter *adapter, unsigned threads);

/* The loop that was opened last, or NULL. `older` leads to the others. */
struct loop *loops_newest(void);

/* The earliest time after `now` at which an active timer of any loop is due, or UINT64_MAX. */
uint64_t loops_next_deadline(uint64_t now);

/* A library's blocking turn may run callbacks first and then sleep. If the layer needs the current
 * turn to end, this starts a timer with the shortest delay. */
void loop_end_turn_if_needed(struct loop *loop);

/* The layered kinds that must wait for such a timer, in any loop. A library whose shortest delay is
 * not 0 rightly sleeps meanwhile. */
kind_set loops_kinds_behind_turn_timer(void);

/* Set this for such a library, to have that done after each of the layer's callbacks. */
extern bool turns_sleep_after_callbacks;

#endif
