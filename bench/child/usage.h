/* What other processes have used, as the kernel counts it. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MAX_PROCESSES = 256
};

struct processes {
    pid_t ids[MAX_PROCESSES];
    size_t count;
};

/* Every process of the caller's process group, except the caller. */
void processes_of_group(struct processes *processes);

/* Whether the main thread of any of them is running, or waiting for a processor. */
bool processes_are_running(const struct processes *processes);

/* Each of these is a sum over the processes. One that has ended counts as 0. */

/* Nanoseconds. The kernel brings the figure up to date when a thread sleeps, or else at a tick. */
uint64_t usage_cpu(const struct processes *processes);

/* Context switches of the main threads. */
uint64_t usage_switches(const struct processes *processes);

/* Bytes of resident memory that no file backs. */
uint64_t usage_resident(const struct processes *processes);

/* The most bytes that were ever resident. getrusage would also count the parent's memory from
 * before an exec. */
uint64_t usage_peak(const struct processes *processes);

#endif
