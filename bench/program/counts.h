/* Counts that explain a time: system calls, allocations and instructions. Each is taken in a sample
 * of its own, and the struct series of an array are counted side by side. One without figures is
 * passed over, and if a count fails, the results say why. */
#ifndef BENCH_PROGRAM_COUNTS_H
#define BENCH_PROGRAM_COUNTS_H

#include "bench/program/series.h"

/* System calls and allocations, unless the work crosses threads: tracing changes how often those
 * wait for each other. */
void count_calls(const GPtrArray *all, struct results *results);

/* Instructions and calls of functions. */
void count_instructions(const GPtrArray *all, struct results *results);

/* Why instructions cannot be counted here, or NULL. */
const char *why_no_instructions(void);

#endif
