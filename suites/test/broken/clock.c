/* Faults that only the simulated clock shows, or shows exactly. */
#include <sys/param.h>

#include "suites/test/broken/wrap.h"

static int start_with_sixteen_bits(struct shadow *shadow)
{
    if (shadow->kind == TIMER && shadow->delay <= INT32_MAX * LC_MS)
        shadow->delay %= LC_MS << 16;
    return start_soundly(shadow);
}
FAULT(overflows_after_65_seconds, "never-early timer-refresh no-stall",
      .start = start_with_sixteen_bits);

/* As a library that counts in milliseconds would, if it added them to its clock unchecked. */
static int start_with_unchecked_sum(struct shadow *shadow)
{
    if (shadow->kind == TIMER && shadow->delay == UINT64_MAX)
        shadow->delay = 0;
    return start_soundly(shadow);
}
FAULT(overflows_on_its_largest_delay, "never-early", .escapes_fuzzer = true,
      .start = start_with_unchecked_sum);

static int start_a_thousandth_late(struct shadow *shadow)
{
    if (shadow->kind == TIMER && shadow->delay >= 60 * LC_SECOND && shadow->delay <= (LC_MS << 30))
        shadow->delay += shadow->delay / 1000;
    return start_soundly(shadow);
}
FAULT(drifts_over_long_delays, "no-stall fresh-sleep", .start = start_a_thousandth_late);

/* The timer is given the distance to a deadline on the wall clock, each time that the loop polls.
 */
static int start_by_wall_clock(struct shadow *shadow)
{
    shadow->mark = clock_read(CLOCK_REALTIME) - clock_now();
    return start_soundly(shadow);
}

static void follow_wall_clock(void *loop)
{
    const uint64_t offset = clock_read(CLOCK_REALTIME) - clock_now();
    for (struct shadow *timer = oldest(TIMER); timer != NULL; timer = TAILQ_NEXT(timer, link)) {
        const int64_t shift = (int64_t)(offset - timer->mark);
        if (shift > -(int64_t)LC_SECOND && shift < (int64_t)LC_SECOND)
            continue;
        timer->mark = offset;
        timer->due -= (uint64_t)shift;
        timer->delay = MAX(timer->due, clock_now()) - clock_now();
        stop_soundly(timer);
        start_as(timer, TIMER);
    }
}
FAULT(follows_the_wall_clock, "monotonic-clock", .escapes_fuzzer = true,
      .start = start_by_wall_clock, .before_poll = follow_wall_clock);

static void sleep_for(uint64_t ns)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)ns}, NULL);
}

static void sleep_before_an_immediate(void *loop)
{
    if (oldest(IMMEDIATE) != NULL && !oldest(IMMEDIATE)->unreferenced)
        sleep_for(LC_MS);
}
FAULT(sleeps_before_each_immediate, "no-stall", .before_poll = sleep_before_an_immediate);

/* The loop is not woken, and finds a wake-up only when its sleep of 10 ms ends. */
static void deliver_wake_ups_late(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == WAKE)
        sleep_for(10 * LC_MS);
    call_back(shadow, events);
}
FAULT(finds_wake_ups_every_10_ms, "no-stall", .escapes_fuzzer = true,
      .deliver = deliver_wake_ups_late);

static void deliver_jobs_late(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == JOB && TAILQ_NEXT(oldest(JOB), link) == NULL)
        sleep_for(100 * LC_MS);
    call_back(shadow, events);
}
FAULT(finds_a_lone_job_after_100_ms, "no-stall", .deliver = deliver_jobs_late);
