/* One sample on each of several loops, under the same conditions. */
#ifndef BENCH_ROUND_H
#define BENCH_ROUND_H

#include "bench/program/sample.h"

/* A new array with a sample for each struct series, which start in this order. Children with slices
 * stay alive together and take turns, so that the machine's noise reaches them all alike. Each
 * round has new children, so an interval over rounds still covers the luck of a memory layout. */
struct sample *round_take(const GPtrArray *all, uint64_t seed);

#endif
