#ifndef BENCH_TEST_SUPPORT_H
#define BENCH_TEST_SUPPORT_H

#include "adapters/harness/parent/target.h"
#include "adapters/harness/test/support.h"
#include "results/analysis/ranking.h"

/* The start of a command that checks the work, and not its speed. */
#define BRIEF_RUN "loopbench run --samples 1 --duration 1 --time-limit 120 --json out.json "

#define FAULTY(fault) "\"$BUILD\"/test/faulty/" fault ".so"

/* What the last command wrote to out.json. It lasts until the next call. */
const struct results *written(void);

/* The first such figure, or NULL. A size of 0 is any. */
const struct measurement *measurement_of(const struct results *results, const char *loop,
                                         const char *workload, int64_t size, const char *metric);

#endif
