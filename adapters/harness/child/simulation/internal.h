/* The calls that the parts of the simulation make to each other. */
#ifndef SIMULATION_INTERNAL_H
#define SIMULATION_INTERNAL_H

#include "adapters/harness/child/simulation/simulation.h"

/* Guards the timerfds and the waiting threads. It spins, because a thread that blocked on it would
 * look as if it had nothing to do. */
void simulation_lock(void);
void simulation_unlock(void);

/* The monotonic time, without the step that a reading costs. */
uint64_t simulation_now(void);

/* The rest need the lock. */

/* Moves the clock forward to that time, and expires the timerfds that are then due. */
void simulation_move_to(uint64_t time);

/* Expires those that are due, and returns the next one's deadline or FOR_EVER. */
uint64_t timerfds_expire(uint64_t now);

/* Tells the clock when it must next call timerfds_expire. */
void simulation_update_expiry(void);

#endif
