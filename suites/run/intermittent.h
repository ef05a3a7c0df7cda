/* Finds failures that come only now and then, so that a file of known deviations can list them. */
#ifndef RUN_INTERMITTENT_H
#define RUN_INTERMITTENT_H

#include "suites/run/batch.h"

/* A fault that fails one case often fails others by chance. So this repeats each case that passed
 * or differed, if it is about a rule of a failure that is not known, and replaces its row if it
 * fails. `results` has the rows that batch_run gave it for the same cases and targets. */
void find_intermittent_failures(struct results *results, const GPtrArray *cases,
                                const GPtrArray *targets, const struct run_options *options,
                                unsigned threads);

#endif
