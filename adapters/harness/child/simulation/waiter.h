/* The threads that wait on the simulated clock. Everything here needs the simulation's lock. */
#ifndef SIMULATION_WAITER_H
#define SIMULATION_WAITER_H

#include <sys/queue.h>

#include "adapters/harness/child/simulation/simulation.h"

struct waiter {
    LIST_ENTRY(waiter) link;
    pid_t thread;
    bool is_loop; /* the loop's thread, in the library's code */
    bool is_case; /* the case itself is waiting, and not the library */
    bool is_interrupted, is_done;
    uint64_t deadline, timeout;
    uint64_t signals_seen; /* of those sent before its thread last slept, all have been handled */

    /* It waits for descriptors, for an address, for an attempt to succeed, or only for time. */
    struct pollfd *fds;
    nfds_t count;
    const void *address;
    bool (*attempt)(void *data);
    void *data;
    uint64_t failed_in; /* the state of the threads in which the attempt last failed */
};

void waiters_add(struct waiter *waiter);
void waiters_remove(struct waiter *waiter);

/* Each is NULL if there is none. */
struct waiter *waiters_newest(void);
struct waiter *waiters_loop(void);

/* FOR_EVER if there is none. */
uint64_t waiters_earliest_deadline(bool only_of_the_case);

/* Marks up to `most` waiters for the address as done, and returns how many it did. */
int waiters_wake(const void *address, int most);

/* How many signals the case has sent. */
extern uint64_t signals_sent;

bool waiters_include(pid_t thread);

/* As simulation_state_of_waits. */
uint64_t waiters_state(void);

bool waiter_can_return(const struct waiter *waiter);

/* Makes the calling thread's own attempt, if it has one. Returns whether nothing can then happen
 * without a jump, which must hold throughout `settling` of real time. */
bool waiters_are_quiescent(struct waiter *self, uint64_t settling);

/* ppoll(2), on the real clock. */
int really_poll(struct pollfd *fds, nfds_t count, uint64_t timeout, const sigset_t *mask);

#endif
