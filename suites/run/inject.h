/* Running a case once for each failure that can be injected into it. */
#ifndef RUN_INJECT_H
#define RUN_INJECT_H

#include "suites/run/setup.h"

#define INJECTION_RULE "survives-failures"

/* `result` is the run without an injection. It becomes the worst of all the runs, with the failures
 * of each. */
void inject_failures(struct run *result, struct run (*run_attempt)(const struct run_setup *setup),
                     const struct run_setup *plain_setup);

#endif
