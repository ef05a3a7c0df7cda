/* The choice between spinning and sleeping, mostly on made-up times. */
#include "impl/src/spin.h"
#include "fixture.h"
#include "impl/src/loop.h"

enum {
    MESSAGES = 10000,
    WAKE_UP_NS = 10000, /* how long a sleeping thread takes to run again */
};

struct outcome {
    uint64_t cpu; /* the loop's, for spinning and for sleeping */
    int sleeps;
};

/* The other thread answers after `gap`, and later still if the loop's last sleep let it sleep. */
static struct outcome exchange_messages(struct spin_policy *policy, uint64_t gap)
{
    struct outcome outcome = {0};
    bool has_slept = true;
    for (int i = 0; i < MESSAGES; i++) {
        const uint64_t wait = gap + (has_slept ? WAKE_UP_NS : 0), limit = spin_limit(policy);
        has_slept = wait > limit;
        if (limit > 0)
            spin_record_spin(policy, has_slept ? limit : wait, !has_slept);
        else if (!spin_is_backing_off(policy))
            spin_record_sleep(policy, wait + WAKE_UP_NS);
        outcome.cpu += has_slept ? limit + SPIN_SAVING_NS : wait;
        outcome.sleeps += has_slept;
    }
    return outcome;
}

TEST(spin, costs_little_more_than_sleeping_at_any_gap)
{
    for (uint64_t gap = 100; gap <= MS; gap += gap / 4) {
        const uint64_t cpu = exchange_messages(&(struct spin_policy){0}, gap).cpu;
        cr_assert(cpu / MESSAGES <= SPIN_SAVING_NS * 102 / 100, "%lu ns at a gap of %lu", cpu, gap);
    }
}

TEST(spin, is_never_tried_between_slow_messages)
{
    assert_is(exchange_messages(&(struct spin_policy){0}, MS).cpu, MESSAGES * SPIN_SAVING_NS);
}

TEST(spin, replaces_the_sleeps_between_quick_messages_also_after_it_has_backed_off)
{
    struct spin_policy policy = {0};
    assert_is(exchange_messages(&policy, 1000).sleeps, 1);
    cr_assert(exchange_messages(&policy, 9000).sleeps > MESSAGES * 9 / 10);
    cr_assert(exchange_messages(&policy, 1000).sleeps <= SPIN_MAX_BACKOFF + 1);
}

LOOP_TEST(spin, is_not_encouraged_by_messages_that_came_before_the_wait)
{
    pl_wake wake = {0};
    assert_ok(pl_wake_start(loop, &wake, pl_wake_send));
    pl_wake_send(loop, &wake);
    for (int turn = 0; turn < 100; turn++)
        assert_is(pl_run_once(loop), 1);
    assert_is(spin_limit(&loop->spin), 0);
}
