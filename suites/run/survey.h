/* Finding out by trial what a loop can do, where its table cannot say. */
#ifndef RUN_SURVEY_H
#define RUN_SURVEY_H

#include "adapters/harness/parent/target.h"

/* NULL if the loop can run on the simulated clock, or else why not. The first call for a target
 * runs a calibration, and the answer lasts as long as the program. Any thread may call this. */
const char *survey_simulation(const struct target *target);

/* See turns_sleep_after_callbacks in loop.h. The answer is likewise found out once. */
bool survey_turns_sleep_after_callbacks(const struct target *target);

/* Whether a loop can be created where io_uring is refused. The answer is likewise found out once.
 */
bool survey_works_without_io_uring(const struct target *target);

#endif
