/* What a sample counts in place of time. A forked process traces the system calls of the loop's
 * thread, the counting child has a malloc of its own, and callgrind counts instructions. */
#ifndef BENCH_COUNTS_H
#define BENCH_COUNTS_H

#include "bench/child/request.h"

/* Call it before there is a descriptor that the tracer would keep open. */
void counts_prepare(enum sample_kind sample_kind);

/* Nothing is counted outside these two, so a warm-up runs at its usual pace. A fork of the loop's
 * process may call them too. */
void counts_start(void);
void counts_stop(void);

/* Puts the counts into the reply, or ends the sample if tracing was refused. */
void counts_report(struct sample_reply *reply, uint64_t operations);

/* NAN unless this is the counting child. */
double counts_allocations(void);

/* Only the counting child has this. From now on, each allocation adds to the counter. */
__attribute__((weak)) void allocations_count_in(_Atomic uint64_t *counter);

/* callgrind is told their names, and starts and ends its profile as they are called. */
__attribute__((visibility("default"), noinline)) void loopbench_profile_start(void);
__attribute__((visibility("default"), noinline)) void loopbench_profile_stop(void);

#endif
