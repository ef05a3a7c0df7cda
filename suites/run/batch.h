/* Many runs: a case as often as it asks, and many cases on many loops, side by side. */
#ifndef RUN_BATCH_H
#define RUN_BATCH_H

#include "suites/run/run.h"

/* The worst of `times` runs, with every order that was seen. If `trace` is not NULL, it gets
 * the trace of that run. */
struct case_result *batch_repeat(const struct test_case *test_case, const struct target *target,
                                 const struct run_options *options, unsigned times, char **trace);

/* Calls `job` for each index below `count`, on `threads` threads, and shows the progress unless
 * `what` is NULL. */
void batch_each(const char *what, size_t count, unsigned threads, void (*job)(size_t, void *),
                void *data);

/* Gives results that have no cases yet a row for each case on each loop, case by case. */
void batch_run(struct results *results, const GPtrArray *cases, const GPtrArray *targets,
               const struct run_options *options, unsigned threads);

#endif
