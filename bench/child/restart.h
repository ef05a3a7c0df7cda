/*
 * Restarting a timer by a cancel and a start.
 *
 * A completion-based loop answers a cancel with LC_LATER, and the handle cannot be started until
 * the notice has come. A program on such a loop starts the timer again from that notice. So does
 * this file, and the workload sees neither the notice nor a firing that the cancel was too late
 * for.
 */
#ifndef BENCH_RESTART_H
#define BENCH_RESTART_H

#include <loopcheck/adapter.h>

/* Gives the table a `timer_restart`, unless the library has one. */
void restart_complete(lc_adapter *the_table, const lc_adapter *the_library);

/* As lb_bench's `cancel_and_start`. */
int restart_by_cancel(void *loop, void *timer, uint64_t delay);

#endif
