/* From what a child left in its record to the outcome of the run. Nothing here starts a process. */
#ifndef RUN_JUDGE_H
#define RUN_JUDGE_H

#include "suites/run/setup.h"

/* Fills in `run`, and takes over the child's message. */
void judge_run(struct run *run, const struct run_setup *setup, struct child *child);

#endif
