/* Watchers of descriptors that have nothing to read. */
#ifndef BENCH_WORKLOADS_QUIET_H
#define BENCH_WORKLOADS_QUIET_H

#include <loopcheck/workload.h>

/* The rules allow a watcher four spurious calls in a row. `calls` counts those of all `watchers`,
 * so that none of them needs data of its own. */
static inline void count_spurious_call(const lb_bench *bench, uint64_t *calls, uint64_t watchers)
{
    if (++*calls > 4 * watchers)
        bench->wrong("watchers kept firing on quiet descriptors");
}

#endif
