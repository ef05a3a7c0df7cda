/*
 * Single steps and one breakpoint in the library's code, by SIGTRAP.
 *
 * A thread is stepped from each call that it makes to the adapter. When it leaves the library's
 * code for libc or for a callback, its return address is replaced by that of a trap, and it runs
 * freely until it gets there. So libc, which blocks all signals in places, is never stepped.
 */
#ifndef SCHEDULER_TRAP_H
#define SCHEDULER_TRAP_H

#include "adapters/harness/child/scheduler/race_record.h"

/* Ends the child as unsupported where traps cannot be used. `on_breakpoint` is called in the signal
 * handler, with all signals blocked. The instruction is executed once it has returned. */
void trap_install(struct race_record *race, void (*on_breakpoint)(void));

/* Each of these three ends what the one before it began. */
void trap_record_points(enum side side);
void trap_set_breakpoint(enum side side, uintptr_t address, uint32_t occurrence);
void trap_stop(void);

#endif
