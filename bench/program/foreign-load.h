/* How much of the machine other processes take while a run lasts. */
#ifndef BENCH_FOREIGN_LOAD_H
#define BENCH_FOREIGN_LOAD_H

#include "results/format/results.h"

/* Seconds, over the cores that this program may use. */
struct cpu_times {
    double elapsed, idle;
    double own; /* of this program and the children that it has reaped */
};

struct cpu_times cpu_times_now(void);

/* Records the foreign load since `start`, and the noise of the results' samples. If the machine was
 * disturbed, it says so on standard error. */
void record_machine_load(struct results *results, struct cpu_times start);

#endif
