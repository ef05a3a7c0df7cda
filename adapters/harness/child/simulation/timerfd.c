/* Timerfds on the simulated clock. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/simulation/internal.h"

enum {
    MAX_TIMERFDS = 1 << 17 /* some loops have one for each timer */
};

struct timerfd {
    int fd;
    clockid_t clock;
    /* `expiry` is a reading of this clock. Only an absolute time follows the wall clock. */
    clockid_t expiry_clock;
    uint64_t expiry, interval; /* 0 if it is not armed, or does not repeat */
};

static struct timerfd timerfds[MAX_TIMERFDS];
static size_t count;

static struct timerfd *find(int fd)
{
    for (size_t i = count; i-- > 0;)
        if (timerfds[i].fd == fd)
            return &timerfds[i];
    return NULL;
}

static uint64_t deadline_of(const struct timerfd *timer)
{
    return timer->expiry != 0 ? simulation_deadline(timer->expiry_clock, timer->expiry) : FOR_EVER;
}

static void expire(struct timerfd *timer, uint64_t overdue)
{
    const uint64_t expirations = timer->interval != 0 ? 1 + overdue / timer->interval : 1;
    timer->expiry =
        timer->interval != 0 ? saturating_add(timer->expiry, expirations * timer->interval) : 0;
    eventfd_write(timer->fd, expirations);
}

uint64_t timerfds_expire(uint64_t now)
{
    uint64_t next = FOR_EVER;
    for (struct timerfd *timer = timerfds; timer < timerfds + count; timer++) {
        if (deadline_of(timer) <= now)
            expire(timer, now - deadline_of(timer));
        next = MIN(next, deadline_of(timer));
    }
    return next;
}

bool timerfd_is_simulated(int fd)
{
    simulation_lock();
    const bool found = find(fd) != NULL;
    simulation_unlock();
    return found;
}

void timerfd_forget(int fd)
{
    simulation_lock();
    struct timerfd *timer = find(fd);
    if (timer != NULL)
        *timer = timerfds[--count];
    simulation_unlock();
}

int timerfd_simulated_create(clockid_t clock, int flags)
{
    const int fd = (int)syscall(SYS_eventfd2, 0, flags); /* the flags have the same values */
    if (fd < 0)
        return -1;
    timerfd_forget(fd);
    simulation_lock();
    if (count == MAX_TIMERFDS)
        host_unsupported("the simulated clock has room for %d timerfds", MAX_TIMERFDS);
    timerfds[count++] = (struct timerfd){.fd = fd, .clock = clock};
    simulation_unlock();
    return fd;
}

static struct itimerspec setting_of(const struct timerfd *timer)
{
    const uint64_t now = simulation_now();
    const uint64_t left = timer->expiry != 0 ? MAX(deadline_of(timer), now + 1) - now : 0;
    return (struct itimerspec){timespec_from_ns(timer->interval), timespec_from_ns(left)};
}

static void discard_expirations(int fd)
{
    struct pollfd entry = {.fd = fd, .events = POLLIN};
    eventfd_t expirations;
    if (syscall(SYS_ppoll, &entry, 1, &(struct timespec){0}, NULL, 0) == 1)
        eventfd_read(fd, &expirations);
}

int timerfd_simulated_settime(int fd, int flags, const struct itimerspec *value,
                              struct itimerspec *old)
{
    if (!timespec_is_valid(&value->it_value) || !timespec_is_valid(&value->it_interval)) {
        errno = EINVAL;
        return -1;
    }
    simulation_lock();
    struct timerfd *timer = find(fd);
    if (old != NULL)
        *old = setting_of(timer);
    discard_expirations(fd);
    timer->interval = timespec_to_ns(&value->it_interval);
    timer->expiry = timespec_to_ns(&value->it_value);
    timer->expiry_clock = flags & TFD_TIMER_ABSTIME ? timer->clock : CLOCK_MONOTONIC;
    if (timer->expiry != 0 && !(flags & TFD_TIMER_ABSTIME))
        timer->expiry = saturating_add(simulation_now(), timer->expiry);
    simulation_update_expiry();
    simulation_unlock();
    return 0;
}

int timerfd_simulated_gettime(int fd, struct itimerspec *value)
{
    simulation_lock();
    *value = setting_of(find(fd));
    simulation_unlock();
    return 0;
}
