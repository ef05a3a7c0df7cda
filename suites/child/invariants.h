/* What the child looks at in every run, of a scenario or a probe, for the checker to judge. */
#ifndef CHILD_INVARIANTS_H
#define CHILD_INVARIANTS_H

#include "adapters/harness/child/loop.h"
#include "suites/child/request.h"

/* Call this once, before the first loop is opened. */
void invariants_start(const struct request *request);

/* Opens a loop for the request. */
struct loop *invariants_open_loop(const lc_adapter *adapter, const struct request *request);

/* Records the end of the program. Unless it has left referenced work, this then closes all that is
 * left, destroys the loops, and returns true. */
bool invariants_finish(void);

/* How many descriptors are open. */
int count_descriptors(void);

#endif
