#include "adapters/harness/child/simulation/waiter.h"

#include <sys/param.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/simulation/internal.h"
#include "adapters/harness/child/threads.h"

static LIST_HEAD(, waiter) waiters;
static uint64_t changes; /* to that list */
uint64_t signals_sent;

int really_poll(struct pollfd *fds, nfds_t count, uint64_t timeout, const sigset_t *mask)
{
    struct timespec time = timespec_from_ns(timeout);
    return (int)syscall(SYS_ppoll, fds, count, &time, mask, (size_t)(_NSIG / 8));
}

void waiters_add(struct waiter *waiter)
{
    LIST_INSERT_HEAD(&waiters, waiter, link);
    changes++;
}

void waiters_remove(struct waiter *waiter)
{
    LIST_REMOVE(waiter, link);
    changes++;
}

struct waiter *waiters_newest(void)
{
    return waiters.lh_first;
}

struct waiter *waiters_loop(void)
{
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter->is_loop)
            return waiter;
    return NULL;
}

uint64_t waiters_earliest_deadline(bool only_of_the_case)
{
    uint64_t earliest = FOR_EVER;
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter->is_case || !only_of_the_case)
            earliest = MIN(earliest, waiter->deadline);
    return earliest;
}

int waiters_wake(const void *address, int most)
{
    int count = 0;
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter->address == address && !waiter->is_done && count < most) {
            waiter->is_done = true;
            count++;
        }
    return count;
}

bool waiter_can_return(const struct waiter *waiter)
{
    return waiter->is_interrupted || waiter->is_done || simulation_now() >= waiter->deadline ||
           (waiter->count > 0 && really_poll(waiter->fds, waiter->count, 0, NULL) != 0);
}

bool waiters_include(pid_t thread)
{
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter->thread == thread)
            return true;
    return false;
}

/* 0 if a thread is awake. Otherwise a number that changes whenever any has done something but wait.
 * The threads are read one after another, so a second look must confirm the first. */
static uint64_t state_of_threads(uint64_t settling)
{
    if (__libc_single_threaded)
        return changes;
    const uint64_t signature = threads_sleep_signature(waiters_include);
    if (signature != 0 && settling > 0)
        really_poll(NULL, 0, settling, NULL);
    const bool is_confirmed =
        signature != 0 && signature == threads_sleep_signature(waiters_include);
    return is_confirmed ? signature + (changes << 16) : 0;
}

/* Only its own thread can make an attempt. A failure stands until some thread has run. */
bool waiters_are_quiescent(struct waiter *self, uint64_t settling)
{
    const uint64_t state = state_of_threads(settling);
    if (self->attempt != NULL && !self->is_done) {
        self->is_done = self->attempt(self->data);
        self->failed_in = state;
    }
    if (state == 0)
        return false;
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter_can_return(waiter) || (waiter != self && waiter->signals_seen != signals_sent) ||
            (waiter->attempt != NULL && waiter->failed_in != state))
            return false;
    return true;
}

uint64_t waiters_state(void)
{
    for (struct waiter *waiter = waiters.lh_first; waiter != NULL; waiter = waiter->link.le_next)
        if (waiter_can_return(waiter) || waiter->signals_seen != signals_sent)
            return 0;
    return changes + 1;
}
