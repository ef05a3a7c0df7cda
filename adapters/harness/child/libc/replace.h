/*
 * The files in this folder replace functions of libc. loopcheck's child exports them, so the
 * adapter and its library bind to them when they are loaded. Each passes the call on unchanged,
 * unless the clock is simulated or a failure is to be injected. loopbench's child does not link
 * them.
 *
 * Include this file first.
 */
#ifndef LIBC_REPLACE_H
#define LIBC_REPLACE_H

/* Fortified headers define some of these functions inline. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <threads.h>

#include "adapters/harness/child/simulation/injection.h"
#include "adapters/harness/child/simulation/simulation.h"

#define REPLACEMENT __attribute__((visibility("default")))

/* The function that has been replaced: libc's, or a sanitizer's. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *_Atomic real;                                                     \
        if (real == NULL)                                                                          \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                    \
        (__typeof__(name) *)real;                                                                  \
    })

/* For a function of which libc also keeps an older version, which dlsym may choose. */
#define REAL_SINCE(name, version)                                                                  \
    ({                                                                                             \
        static __typeof__(name) *_Atomic versioned;                                                \
        if (versioned == NULL)                                                                     \
            versioned = (__typeof__(name) *)dlvsym(RTLD_NEXT, #name, version) ?: REAL(name);       \
        (__typeof__(name) *)versioned;                                                             \
    })

static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

/* For a function of C11, from the result of POSIX's. */
static inline int thrd_result(int error)
{
    if (error == ETIMEDOUT)
        return thrd_timedout;
    return error == 0 ? thrd_success : thrd_error;
}

/* On the simulated monotonic clock. */
static inline uint64_t time_until(uint64_t deadline)
{
    const uint64_t now = simulation_read(CLOCK_MONOTONIC);
    return deadline > now ? deadline - now : 0;
}

/* The kernel takes an absolute time that is negative as one that has passed. */
static inline uint64_t deadline_at(clockid_t clock, const struct timespec *time)
{
    return time->tv_sec < 0 ? 0 : simulation_deadline(clock, timespec_to_ns(time));
}

static inline uint64_t deadline_after(const struct timespec *time)
{
    return saturating_add(simulation_read(CLOCK_MONOTONIC), timespec_to_ns(time));
}

/* A wait with no timeout really blocks, and so does one whose timeout libc will refuse. */
static inline bool is_simulated_timeout(const struct timespec *time)
{
    return simulation_is_on && time != NULL && time->tv_nsec >= 0 &&
           time->tv_nsec < (long)LC_SECOND;
}

#endif
