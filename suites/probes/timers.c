/*
 * Timers against the real clock. A stall only makes a timer later, so one early try is proof of a
 * fault, and one punctual try is proof of none.
 */
#include "suites/child/probe.h"

enum {
    TRIES = 8
};

static uint64_t fired_at;

static void notes_time(struct handle *timer, unsigned events)
{
    fired_at = clock_now();
}

/* Whole milliseconds, of a clock that libuv lets lag by one more if the kernel ticks that often. */
static uint64_t node_margin(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec <= LC_MS ? 2 * LC_MS : LC_MS;
}

static struct {
    struct handle *timer;
    uint64_t due, most_early;
    unsigned tries;
} short_timers;

/* A timer can only come early if something else wakes the loop. */
static void keeps_loop_awake(struct handle *io, unsigned events)
{
    if (short_timers.timer != NULL && short_timers.timer->active) {
        sleep_for(100 * LC_US);
        return;
    }
    if (short_timers.timer != NULL && fired_at + short_timers.most_early < short_timers.due)
        short_timers.most_early = short_timers.due - fired_at;
    if (++short_timers.tries > 40) {
        handle_stop(io);
        return;
    }
    sleep_for(short_timers.tries * 370 % 4000 * LC_US); /* to meet each part of a clock's tick */
    uint64_t delay = (3 + short_timers.tries % 2) * LC_MS;
    short_timers.due = clock_now() + delay;
    short_timers.timer = after_now(io->loop, delay, notes_time, NULL);
}

static void judge_short_timers(struct loop *loop)
{
    watch(loop, ready_descriptor(), LC_READABLE, keeps_loop_awake, NULL);
    loop_run(loop);
    double early = in_ms(short_timers.most_early);
    probe_require(short_timers.most_early < node_margin(), "one of 40 was %.3f ms early", early);
    probe_note("the earliest of 40 was %.3f ms early", early);
}

PROBE("timers", short_timer_is_early_by_under_a_millisecond, "timer-fresh-clock",
      "On a loop that is kept awake, no timer of 3 or 4 ms is a whole millisecond early", NEEDS(IO))
{
    judge_short_timers(loop);
}

PROBE("timers", short_timer_on_the_default_clock, "timer-fresh-clock",
      "No short timer is a whole millisecond early, also if the finest clock was not asked for",
      NEEDS(IO), .default_clock = true)
{
    judge_short_timers(loop);
}

static uint64_t started_at;

static void works_then_starts_timer(struct handle *timer, unsigned events)
{
    sleep_for(20 * LC_MS);
    started_at = clock_now();
    after(timer->loop, 10 * LC_MS, notes_time, NULL);
    /* A sleep that is counted from the same stale clock would make up for the short delay. */
    watch(timer->loop, ready_descriptor(), LC_READABLE, stops, NULL);
}

PROBE("timers", delay_counts_from_the_call, "timer-fresh-clock",
      "A timer of 10 ms that is started after 20 ms of work still waits 10 ms", NEEDS(IO))
{
    for (int try = 0; try < TRIES; try++) {
        after(loop, LC_MS, works_then_starts_timer, NULL);
        loop_run(loop);
        probe_require(fired_at - started_at + node_margin() > 10 * LC_MS, "it ran after %.3f ms",
                      in_ms(fired_at - started_at));
    }
}

/* Each try runs a timer of `delay` that calls notes_time, and sets `started_at`. */
static void require_punctual(struct loop *loop, handle_fn *try, uint64_t delay, uint64_t tolerance)
{
    uint64_t best = UINT64_MAX;
    for (int i = 0; i < TRIES && best > delay + tolerance; i++) {
        after(loop, LC_MS, try, NULL);
        loop_run(loop);
        best = fired_at - started_at < best ? fired_at - started_at : best;
    }
    probe_require(best <= delay + tolerance, "in the best of %d tries it ran after %.1f ms", TRIES,
                  in_ms(best));
    probe_note("it ran after %.1f ms", in_ms(best));
}

static void starts_timer(struct handle *timer, unsigned events)
{
    started_at = clock_now();
    after_now(timer->loop, 30 * LC_MS, notes_time, NULL);
}

PROBE("timers", idle_loop_does_not_oversleep, "no-stall",
      "On a loop with nothing else to do, a timer of 30 ms runs within 55 ms", 0)
{
    require_punctual(loop, starts_timer, 30 * LC_MS, 25 * LC_MS);
}

static void starts_timer_then_works(struct handle *timer, unsigned events)
{
    started_at = clock_now();
    after_now(timer->loop, 50 * LC_MS, notes_time, NULL);
    sleep_for(40 * LC_MS);
}

PROBE("timers", slow_callback_does_not_lengthen_the_sleep, "fresh-sleep",
      "After a callback of 40 ms, a waiting timer of 50 ms is only 10 ms away", 0)
{
    require_punctual(loop, starts_timer_then_works, 50 * LC_MS, 30 * LC_MS);
}

#define PERIOD (10 * LC_MS)

static void overruns_once(struct handle *interval, unsigned events)
{
    static unsigned calls;
    static uint64_t overrun_ended;
    unsigned call = calls++ % 3;
    if (call == 0) {
        sleep_for(PERIOD * 7 / 2);
        overrun_ended = clock_now();
    } else if (call == 2) {
        uint64_t gap = clock_now() - overrun_ended;
        probe_require(gap + node_margin() > PERIOD,
                      "two calls came within %.3f ms of the end of the slow one", in_ms(gap));
        handle_stop(interval);
    }
}

PROBE("timers", interval_does_not_catch_up, "interval-period",
      "After a call that took three and a half periods, an interval makes no burst of calls",
      NEEDS(INTERVAL))
{
    for (int try = 0; try < TRIES; try++) {
        every(loop, PERIOD, overruns_once, NULL);
        loop_run(loop);
    }
}

PROBE("timers", restart_with_a_shorter_delay, "timer-refresh",
      "A timer of an hour that is restarted with 2 ms runs then, and only then", NEEDS(RESTART))
{
    handle_restart_timer(after(loop, 3600 * LC_SECOND, logs, "timer"), 2 * LC_MS);
    loop_run(loop);
    probe_expect("timer");
}

PROBE("timers", restart_with_a_longer_delay, "timer-refresh",
      "A timer of 1 ms that is restarted with an hour loses its first deadline", NEEDS(RESTART))
{
    struct handle *timer = after(loop, LC_MS, logs, "timer");
    handle_restart_timer(timer, 3600 * LC_SECOND);
    after(loop, 15 * LC_MS, stops_other, timer);
    loop_run(loop);
    probe_expect("");
}

PROBE("timers", handle_is_used_again, "runs-once",
      "A timer's handle can be started again after it was cancelled, and after it has run", 0)
{
    struct handle *timer = after(loop, 3600 * LC_SECOND, logs, "timer");
    handle_stop(timer);
    for (int use = 0; use < 2; use++) {
        handle_start_timer(timer, LC_MS);
        loop_run(loop);
    }
    probe_expect("timer timer");
}

enum {
    MANY = 100000
};

static struct numbered_timer {
    struct handle *timer;
    uint64_t due, due_by_loop; /* on the real clock and on the loop's */
    bool ran, cleared;
} many[MANY];

static void on_numbered(struct handle *timer, unsigned events)
{
    struct numbered_timer *numbered = timer->data;
    uint64_t slack = timer->loop->adapter->timer_resolution;
    if (numbered->cleared || numbered->ran)
        probe_fail(numbered->ran ? "runs-once" : "cleared-never-runs",
                   "timer %td ran after it had %s", numbered - many,
                   numbered->ran ? "run" : "been cleared");
    if (clock_now() + slack < numbered->due &&
        loop_now(timer->loop) + slack < numbered->due_by_loop)
        probe_fail("never-early", "timer %td ran %.3f ms early", numbered - many,
                   in_ms(numbered->due - clock_now()));
    numbered->ran = true;
}

static void starts_many(struct handle *first, unsigned events)
{
    uint64_t budget = clock_read(CLOCK_THREAD_CPUTIME_ID) + LC_SECOND / 2;
    for (size_t i = 0; i < MANY; i++) {
        uint64_t delay = (1 + i * 7919 % 300) * LC_MS;
        many[i] =
            (struct numbered_timer){NULL, clock_now() + delay, loop_now(first->loop) + delay, 0, 0};
        many[i].timer = after(first->loop, delay, on_numbered, &many[i]);
        /* A sorted list is legal, and would take minutes. */
        if (i % 1024 == 0 && clock_read(CLOCK_THREAD_CPUTIME_ID) > budget)
            host_unsupported("starting only %zu timers took half a second of processor time", i);
    }
    for (size_t i = 0; i < MANY; i += 3)
        many[i].cleared = handle_stop(many[i].timer) == LC_STOPPED;
}

PROBE("timers", hundred_thousand_at_once, "runs-once never-early cleared-never-runs",
      "Of 100,000 timers with 300 delays, a third are cleared and the rest run once, none early", 0)
{
    after(loop, LC_MS, starts_many, NULL);
    loop_run(loop);
    for (size_t i = 0; i < MANY; i++)
        probe_require(many[i].ran || i % 3 == 0, "timer %zu never ran", i);
}
