/* Reading the time, sleeping, and timers. */
#include "adapters/harness/child/libc/replace.h"

#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <threads.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"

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

REPLACEMENT int ftime(struct timeb *time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeb){now.tv_sec, .millitm = (unsigned short)(now.tv_nsec / (long)LC_MS)};
    return 0;
}

REPLACEMENT clock_t times(struct tms *used)
{
    const clock_t ticks = REAL(times)(used);
    if (!simulation_is_on)
        return ticks;
    return (clock_t)(simulation_read(CLOCK_MONOTONIC) /
                     (LC_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
}

REPLACEMENT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                struct timespec *left)
{
    if (!simulation_is_on || !simulation_has_clock(clock))
        return REAL(clock_nanosleep)(clock, flags, time, left);
    if (!timespec_is_valid(time))
        return EINVAL;
    const bool is_absolute = flags & TIMER_ABSTIME;
    const uint64_t deadline = is_absolute ? deadline_at(clock, time) : deadline_after(time);
    simulation_count_wait(time_until(deadline));
    if (simulation_wait(NULL, 0, deadline, NULL) != WAIT_INTERRUPTED)
        return 0;
    if (left != NULL && !is_absolute)
        *left = timespec_from_ns(time_until(deadline));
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

REPLACEMENT int thrd_sleep(const struct timespec *time, struct timespec *left)
{
    if (nanosleep(time, left) == 0)
        return 0;
    return errno == EINTR ? -1 : -2;
}

/* A timer that sends a signal would run on the real clock. So does alarm(2), which is too coarse
 * for a loop's timers, and serves as a last resort against a hang. */
static void refuse_if_simulated(const char *call)
{
    if (simulation_is_on && calls_in_library())
        host_unsupported("the library calls %s, which the simulated clock does not cover", call);
}

REPLACEMENT int timer_settime(timer_t timer, int flags, const struct itimerspec *restrict value,
                              struct itimerspec *restrict old)
{
    refuse_if_simulated("timer_settime");
    return REAL_SINCE(timer_settime, "GLIBC_2.3.3")(timer, flags, value, old);
}

REPLACEMENT int setitimer(__itimer_which_t which, const struct itimerval *restrict value,
                          struct itimerval *restrict old)
{
    if (which == ITIMER_REAL)
        refuse_if_simulated("setitimer");
    return REAL(setitimer)(which, value, old);
}

REPLACEMENT useconds_t ualarm(useconds_t first, useconds_t period)
{
    refuse_if_simulated("ualarm");
    return REAL(ualarm)(first, period);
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
