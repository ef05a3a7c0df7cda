/* Whether all other threads have come to rest: each has ended, sleeps or spins. Nothing here
 * allocates, so a signal handler may use it. */
#ifndef SCHEDULER_REST_H
#define SCHEDULER_REST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    WATCHED_THREAD_LIMIT = 32
};

/* Set the first member, and zero the others. */
struct rest {
    uint64_t spin_time; /* of the processor, from the first look at a thread */
    bool has_seen_a_spin;
    unsigned thread_count;
    struct {
        pid_t id;
        uint64_t time_used;
    } threads[WATCHED_THREAD_LIMIT];
};

bool rest_is_reached(struct rest *rest);
void rest_await(struct rest *rest);

/* Sleeps for a little more than that, on the real clock. */
void rest_nap(uint64_t duration);

#endif
