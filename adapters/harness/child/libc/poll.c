/* Waiting for descriptors. */
#include "adapters/harness/child/libc/replace.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/select.h>

#include "adapters/harness/common/clock.h"

/* One wait, in the form that all of these calls share. */
struct descriptor_wait {
    const char *name;
    struct pollfd *fds;
    nfds_t count;
    uint64_t timeout;
    const sigset_t *mask;
    /* Makes the real call without waiting, and returns its result. */
    int (*collect)(const struct descriptor_wait *wait);
    void *arguments;
};

static uint64_t timeout_from_ms(int ms)
{
    return ms < 0 ? FOR_EVER : (uint64_t)ms * LC_MS;
}

static uint64_t timeout_from_timespec(const struct timespec *time)
{
    return time == NULL ? FOR_EVER : timespec_to_ns(time);
}

static bool is_interrupted(const char *name, uint64_t timeout)
{
    if (!simulation_is_on)
        simulation_count_real_poll(timeout);
    return timeout > 0 && injection_fails(name, MAY_FAIL(EINTR));
}

/* An injected interruption comes half-way through, so that a loop which starts its whole timeout
 * again is late. */
static int wait_simulated(const struct descriptor_wait *wait)
{
    simulation_count_wait(wait->timeout);
    const uint64_t now = simulation_read(CLOCK_MONOTONIC);
    int result = wait->collect(wait);
    if (result != 0 || wait->timeout == 0)
        return result;
    if (is_interrupted(wait->name, wait->timeout)) {
        if (wait->timeout != FOR_EVER)
            simulation_wait(wait->fds, wait->count, now + wait->timeout / 2, wait->mask);
        return fail_with(EINTR);
    }
    for (enum wait_result why = WAIT_READY; result == 0 && why == WAIT_READY;) {
        why =
            simulation_wait(wait->fds, wait->count, saturating_add(now, wait->timeout), wait->mask);
        result = why != WAIT_INTERRUPTED ? wait->collect(wait) : fail_with(EINTR);
    }
    return result;
}

/* ---- epoll ---- */

struct epoll_arguments {
    struct epoll_event *events;
    int max_events;
};

static int collect_from_epoll(const struct descriptor_wait *wait)
{
    const struct epoll_arguments *arguments = wait->arguments;
    return REAL(epoll_pwait)(wait->fds->fd, arguments->events, arguments->max_events, 0,
                             wait->mask);
}

static int epoll_simulated(int epoll, struct epoll_arguments arguments, uint64_t timeout,
                           const sigset_t *mask)
{
    struct pollfd entry = {.fd = epoll, .events = POLLIN};
    return wait_simulated(&(struct descriptor_wait){"epoll_wait", &entry, 1, timeout, mask,
                                                    collect_from_epoll, &arguments});
}

REPLACEMENT int epoll_pwait(int epoll, struct epoll_event *events, int max_events, int ms,
                            const sigset_t *mask)
{
    if (simulation_is_on)
        return epoll_simulated(epoll, (struct epoll_arguments){events, max_events},
                               timeout_from_ms(ms), mask);
    if (is_interrupted("epoll_wait", timeout_from_ms(ms)))
        return -1;
    return REAL(epoll_pwait)(epoll, events, max_events, ms, mask);
}

REPLACEMENT int epoll_wait(int epoll, struct epoll_event *events, int max_events, int ms)
{
    return epoll_pwait(epoll, events, max_events, ms, NULL);
}

#if __GLIBC_PREREQ(2, 35)
REPLACEMENT int epoll_pwait2(int epoll, struct epoll_event *events, int max_events,
                             const struct timespec *time, const sigset_t *mask)
{
    if (time != NULL && !timespec_is_valid(time))
        return fail_with(EINVAL);
    if (simulation_is_on)
        return epoll_simulated(epoll, (struct epoll_arguments){events, max_events},
                               timeout_from_timespec(time), mask);
    if (is_interrupted("epoll_wait", timeout_from_timespec(time)))
        return -1;
    return REAL(epoll_pwait2)(epoll, events, max_events, time, mask);
}
#endif

/* ---- poll ---- */

static int collect_from_poll(const struct descriptor_wait *wait)
{
    return REAL(ppoll)(wait->fds, wait->count, &(struct timespec){0}, wait->mask);
}

REPLACEMENT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *time,
                      const sigset_t *mask)
{
    if (time != NULL && !timespec_is_valid(time))
        return fail_with(EINVAL);
    const uint64_t timeout = timeout_from_timespec(time);
    if (injection_fails("poll", MAY_FAIL(ENOMEM) | NEVER_PERSISTS))
        return -1;
    if (simulation_is_on)
        return wait_simulated(
            &(struct descriptor_wait){"poll", fds, count, timeout, mask, collect_from_poll, NULL});
    return is_interrupted("poll", timeout) ? -1 : REAL(ppoll)(fds, count, time, mask);
}

REPLACEMENT int poll(struct pollfd *fds, nfds_t count, int ms)
{
    const struct timespec time = timespec_from_ns(timeout_from_ms(ms));
    return ppoll(fds, count, ms >= 0 ? &time : NULL, NULL);
}

/* A fortified library calls these two in place of those. */
int poll_checked(struct pollfd *fds, nfds_t count, int ms, size_t size) __asm__("__poll_chk");
int ppoll_checked(struct pollfd *fds, nfds_t count, const struct timespec *time,
                  const sigset_t *mask, size_t size) __asm__("__ppoll_chk");

REPLACEMENT int poll_checked(struct pollfd *fds, nfds_t count, int ms, size_t size)
{
    return poll(fds, count, ms);
}

REPLACEMENT int ppoll_checked(struct pollfd *fds, nfds_t count, const struct timespec *time,
                              const sigset_t *mask, size_t size)
{
    return ppoll(fds, count, time, mask);
}

/* ---- select ---- */

enum {
    SETS = 3
};

struct select_arguments {
    int limit;
    fd_set *sets[SETS]; /* each may be NULL, or be larger than an fd_set */
};

static const short events_of_set[SETS] = {POLLIN, POLLOUT, POLLPRI};

static fd_mask *word_in(fd_set *set, int fd)
{
    return (fd_mask *)(void *)set + fd / NFDBITS;
}

static fd_mask bit_of(int fd)
{
    return (fd_mask)(1UL << fd % NFDBITS);
}

/* A call that finds nothing clears the sets, so they are filled in again each time. */
static int collect_from_select(const struct descriptor_wait *wait)
{
    const struct select_arguments *arguments = wait->arguments;
    for (const struct pollfd *entry = wait->fds; entry < wait->fds + wait->count; entry++)
        for (int i = 0; i < SETS; i++)
            if (entry->events & events_of_set[i])
                *word_in(arguments->sets[i], entry->fd) |= bit_of(entry->fd);
    return REAL(pselect)(arguments->limit, arguments->sets[0], arguments->sets[1],
                         arguments->sets[2], &(struct timespec){0}, wait->mask);
}

static int select_simulated(struct select_arguments arguments, uint64_t timeout,
                            const sigset_t *mask)
{
    struct pollfd fds[MAX(arguments.limit, 1)];
    nfds_t count = 0;
    for (int fd = 0; fd < arguments.limit; fd++) {
        int events = 0;
        for (int i = 0; i < SETS; i++)
            if (arguments.sets[i] != NULL && (*word_in(arguments.sets[i], fd) & bit_of(fd)))
                events |= events_of_set[i];
        if (events != 0)
            fds[count++] = (struct pollfd){.fd = fd, .events = (short)events};
    }
    return wait_simulated(&(struct descriptor_wait){"select", fds, count, timeout, mask,
                                                    collect_from_select, &arguments});
}

REPLACEMENT int pselect(int limit, fd_set *restrict reading, fd_set *restrict writing,
                        fd_set *restrict exceptional, const struct timespec *restrict time,
                        const sigset_t *restrict mask)
{
    if (time != NULL && !timespec_is_valid(time))
        return fail_with(EINVAL);
    const uint64_t timeout = timeout_from_timespec(time);
    if (injection_fails("select", MAY_FAIL(ENOMEM) | NEVER_PERSISTS))
        return -1;
    if (simulation_is_on)
        return select_simulated((struct select_arguments){limit, {reading, writing, exceptional}},
                                timeout, mask);
    if (is_interrupted("select", timeout))
        return -1;
    return REAL(pselect)(limit, reading, writing, exceptional, time, mask);
}

/* Linux leaves the time that was not slept in `time`. */
REPLACEMENT int select(int limit, fd_set *restrict reading, fd_set *restrict writing,
                       fd_set *restrict exceptional, struct timeval *restrict time)
{
    if (time == NULL)
        return pselect(limit, reading, writing, exceptional, NULL, NULL);
    const long per_second = (long)(LC_SECOND / LC_US);
    const struct timespec timeout = {time->tv_sec + time->tv_usec / per_second,
                                     time->tv_usec % per_second * (long)LC_US};
    const uint64_t deadline = saturating_add(clock_now(), timespec_to_ns(&timeout));
    const int result = pselect(limit, reading, writing, exceptional, &timeout, NULL);
    const uint64_t now = clock_now();
    const struct timespec left = timespec_from_ns(MAX(deadline, now) - now);
    *time = (struct timeval){left.tv_sec, left.tv_nsec / (long)LC_US};
    return result;
}
