#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <loopcheck/adapter.h>
#include <time.h>

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * LC_SECOND + (uint64_t)time.tv_nsec;
}

/* The real clock, which parent and child share. */
static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline void clock_spin(uint64_t duration)
{
    for (uint64_t end = clock_now() + duration; clock_now() < end;)
        continue;
}

#endif
