/* A loop that another thread has to itself. It is not in the history. */
#ifndef CHILD_OWN_LOOP_H
#define CHILD_OWN_LOOP_H

#include <loopcheck/adapter.h>

/* Creates a loop, runs it until one job has called back, and destroys it. */
void own_loop_do_one_job(const lc_adapter *adapter);

#endif
