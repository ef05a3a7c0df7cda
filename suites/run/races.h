/* Trying the schedules of a case that has a `race`. */
#ifndef RUN_RACES_H
#define RUN_RACES_H

#include "suites/run/setup.h"

/* Returns the first run that fails, or else the first run of all. */
struct run try_schedules(struct run (*run_once)(const struct run_setup *setup),
                         const struct run_setup *setup);

#endif
