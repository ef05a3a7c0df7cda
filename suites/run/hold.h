/* What the scheduler has left in a run's record. */
#ifndef RUN_HOLD_H
#define RUN_HOLD_H

#include "adapters/harness/child/scheduler/race_record.h"
#include "suites/run/setup.h"

#define RACE_RULE "any-schedule"

/* Gives a run that has been judged its points. If it has failed after a preemption, the failure is
 * put down to that, and says which thread was held where, and what the others did meanwhile. */
void take_race_record(struct run *run, const struct run_setup *setup,
                      const struct race_record *race, const struct event *events);

#endif
