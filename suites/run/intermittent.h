/* Finds failures that come only now and then, so that a file of known deviations can list them. */
#ifndef RUN_INTERMITTENT_H
#define RUN_INTERMITTENT_H

#include "suites/run/batch.h"

/* A fault that fails one case often fails others by chance, or breaks a second rule in that case.
 * So this repeats each case with a new `fail`, and each that passed or differed and is about a rule
 * of a failure that is not known. A row gains the failures of its repeats. `results` has the rows
 * that batch_run gave it for the same cases and targets. */
void find_intermittent_failures(struct results *results, const GPtrArray *cases,
                                const GPtrArray *targets, const struct run_options *options,
                                unsigned threads);

#endif
