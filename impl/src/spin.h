/*
 * Whether a loop that expects a message from another thread should spin for it, or sleep. This
 * reads no clock.
 *
 * The loop tries spinning only after a short sleep, and spins on a budget of CPU time. Each spin
 * spends its duration, and each that gets its message earns what the sleep would have cost. So one
 * long spin is allowed, while the other thread is still waking, but spins that cost more than they
 * save soon exhaust the budget. The loop then sleeps for twice as many messages as it did last
 * time.
 */
#ifndef PL_SPIN_H
#define PL_SPIN_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SPIN_SAVING_NS = 4000, /* a low estimate of the CPU time to put a thread to sleep and wake it */
    SPIN_BUDGET_NS = 30000,
    SPIN_SHORT_SLEEP_NS = 2 * SPIN_BUDGET_NS, /* a sleep lasts for both threads' wake-ups */
    SPIN_MAX_BACKOFF = 1023,
};

struct spin_policy {
    uint64_t budget;  /* in ns; 0 while the loop sleeps */
    unsigned backoff; /* how many sleeps followed the last time that the budget ran out */
    unsigned sleeps_left;
};

/* How long the loop may spin now, in ns. With 0 it sleeps. */
static inline uint64_t spin_limit(const struct spin_policy *policy)
{
    return policy->budget;
}

/* Counts one sleep. While this is true, the loop need not time the sleep or record it. */
static inline bool spin_is_backing_off(struct spin_policy *policy)
{
    if (policy->sleeps_left == 0)
        return false;
    policy->sleeps_left--;
    return true;
}

static inline void spin_record_sleep(struct spin_policy *policy, uint64_t duration)
{
    if (duration <= SPIN_SHORT_SLEEP_NS)
        policy->budget = SPIN_BUDGET_NS;
}

static inline void spin_record_spin(struct spin_policy *policy, uint64_t duration, bool has_arrived)
{
    const uint64_t funds = policy->budget + (has_arrived ? SPIN_SAVING_NS : 0);
    if (duration >= funds) {
        policy->budget = 0;
        policy->backoff = (policy->backoff * 2 + 1) & SPIN_MAX_BACKOFF;
        policy->sleeps_left = policy->backoff;
    } else if (funds - duration >= SPIN_BUDGET_NS) {
        policy->budget = SPIN_BUDGET_NS;
        policy->backoff /= 2;
    } else {
        policy->budget = funds - duration;
    }
}

#endif
