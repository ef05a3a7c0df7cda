/* Reading the time, sleeping, and timerfds. */
#include "adapters/harness/child/libc/replace.h"

#include <sys/param.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

REPLACEMENT int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!simulation_is_on || !simulation_has_clock(clock))
        return REAL(clock_gettime)(clock, time);
    *time = timespec_from_ns(simulation_read(clock));
    return 0;
}

REPLACEMENT int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    if (!simulation_is_on)
        return REAL(gettimeofday)(time, zone);
    const struct timespec now = timespec_from_ns(simulation_read(CLOCK_REALTIME));
    *time = (struct timeval){now.tv_sec, now.tv_nsec / (long)LC_US};
    return 0;
}

REPLACEMENT time_t time(time_t *copy)
{
    if (!simulation_is_on)
        return REAL(time)(copy);
    const time_t now = (time_t)(simulation_read(CLOCK_REALTIME) / LC_SECOND);
    if (copy != NULL)
        *copy = now;
    return now;
}

REPLACEMENT int timespec_get(struct timespec *time, int base)
{
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

REPLACEMENT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                struct timespec *left)
{
    if (!simulation_is_on || !simulation_has_clock(clock))
        return REAL(clock_nanosleep)(clock, flags, time, left);
    if (!timespec_is_valid(time))
        return EINVAL;
    const bool is_absolute = flags & TIMER_ABSTIME;
    const uint64_t deadline =
        is_absolute ? simulation_deadline(clock, timespec_to_ns(time))
                    : saturating_add(simulation_read(CLOCK_MONOTONIC), timespec_to_ns(time));
    simulation_count_wait();
    if (simulation_wait(NULL, 0, deadline, NULL) != WAIT_INTERRUPTED)
        return 0;
    const uint64_t now = simulation_read(CLOCK_MONOTONIC);
    if (left != NULL && !is_absolute)
        *left = timespec_from_ns(MAX(deadline, now) - now);
    return EINTR;
}

REPLACEMENT int nanosleep(const struct timespec *time, struct timespec *left)
{
    const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
    return error == 0 ? 0 : fail_with(error);
}

REPLACEMENT int usleep(useconds_t microseconds)
{
    const struct timespec time = timespec_from_ns(microseconds * LC_US);
    return nanosleep(&time, NULL);
}

REPLACEMENT unsigned sleep(unsigned seconds)
{
    struct timespec left = {.tv_sec = seconds};
    return nanosleep(&left, &left) == 0 ? 0 : (unsigned)left.tv_sec;
}

REPLACEMENT int timerfd_settime(int fd, int flags, const struct itimerspec *value,
                                struct itimerspec *old)
{
    if (!simulation_is_on || !timerfd_is_simulated(fd))
        return REAL(timerfd_settime)(fd, flags, value, old);
    return timerfd_simulated_settime(fd, flags, value, old);
}

REPLACEMENT int timerfd_gettime(int fd, struct itimerspec *value)
{
    if (!simulation_is_on || !timerfd_is_simulated(fd))
        return REAL(timerfd_gettime)(fd, value);
    return timerfd_simulated_gettime(fd, value);
}

REPLACEMENT int close(int fd)
{
    if (simulation_is_on)
        timerfd_forget(fd);
    return REAL(close)(fd);
}
