/* What the tests of loopcheck's verdicts share. */
#ifndef SUITES_TEST_SUPPORT_H
#define SUITES_TEST_SUPPORT_H

#include "adapters/harness/test/support.h"
#include "results/format/results.h"

/* What a command printed for `--json -`. */
struct results *results_in(struct ran ran);

/* Skips the test unless $NODE, or else `node`, is Node 24. Afterwards $NODE is its path. */
void require_node_24(void);

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define CAN_STEP_THREADS true
#else
#define CAN_STEP_THREADS false
#endif

#endif
