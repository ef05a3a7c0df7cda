/* What the kernel says about this process's threads. Nothing here allocates. */
#ifndef CHILD_THREADS_H
#define CHILD_THREADS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether the thread is blocked in a system call. One that waits for a processor is not. */
bool thread_is_asleep(pid_t thread);

bool thread_is_traced(pid_t thread);

/* In nanoseconds, or 0 if it has gone. */
uint64_t thread_processor_time(pid_t thread);

/* How long the thread has been ready to run without getting a processor, in nanoseconds. */
uint64_t thread_time_waiting_for_cpu(pid_t thread);

/*
 * Returns 0 if a thread is awake for which `is_exempt` is false. Otherwise it returns a number that
 * changes whenever one of those threads has run. So if two calls give the same number, all of them
 * were asleep throughout the time between.
 */
uint64_t threads_sleep_signature(bool (*is_exempt)(pid_t thread));

#endif
