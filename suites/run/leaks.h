/*
 * Telling a leak from what the whole process shares. Both are left when the first loop has been
 * destroyed, but only a leak grows with each further loop that runs the same scenario.
 */
#ifndef RUN_LEAKS_H
#define RUN_LEAKS_H

#include "suites/run/setup.h"

/* If `result` has passed and has left something behind, this makes such a run, unless one that left
 * just the same has already shown it to be harmless. A run that leaks takes the place of `result`.
 */
void confirm_leaks(struct run *result, struct run (*run_once)(const struct run_setup *setup),
                   const struct run_setup *setup);

#endif
