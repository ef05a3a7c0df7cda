/* Explaining why a probe does not end, from the state of its loop. */
#ifndef CHILD_WATCHDOG_H
#define CHILD_WATCHDOG_H

#include "adapters/harness/child/loop.h"
#include "suites/child/request.h"

/* Writes the report's `hang_rule` and `hang_cause` for a loop that is waiting, or clears them if
 * its state explains nothing. Returns whether the loop is ignoring a descriptor that is ready. */
bool watchdog_explain(const struct loop *loop, struct probe_report *report);

/* Starts a thread that does so a few times a second, since the parent kills a probe that hangs. If
 * the loop sleeps on beside a ready descriptor, the thread ends the child at once. Under a wrapper,
 * whose time limit is long, it also does so once all threads have long slept with no timer due. */
void watchdog_start(const struct loop *loop, struct request *request);

/* For a probe that is about to call exit(). If that blocks, the thread ends the child too. */
void watchdog_expect_exit(void);

#endif
