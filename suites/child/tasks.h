/* The statements for timers, queues, hooks and jobs, and those that act on any kind of handle. */
#ifndef CHILD_TASKS_H
#define CHILD_TASKS_H

#include "suites/child/object.h"

statement_fn do_task, do_timer, do_job, do_clear, do_free, do_refresh, do_start, do_ref, do_release,
    do_release_all, do_pool_env;

/* The work of a job, on a thread of the pool. */
void tasks_work(const struct object *job);

#endif
