/* What can happen to the clock itself, and delays that a scenario cannot express. */
#include "suites/child/probe.h"

#define MINUTE (60 * LC_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

/* As the checker allows: a coarse clock, and rounding up. */
#define LATENESS_ALLOWED ((COARSE_CLOCK_MS + 2) * LC_MS)

struct timed {
    uint64_t started, delay;
    unsigned calls;
    uint64_t ran;
};

static void notes_call(struct handle *timer, unsigned events)
{
    struct timed *timed = timer->data;
    timed->ran = clock_now();
    timed->calls++;
}

static struct handle *start_timed(struct loop *loop, uint64_t delay, struct timed *timed)
{
    *timed = (struct timed){.started = clock_now(), .delay = delay};
    return after_now(loop, delay, notes_call, timed);
}

/* Null rules stand for the probe's first. */
static void require_on_time(const struct loop *loop, const struct timed *timed,
                            const char *if_early, const char *if_late)
{
    const uint64_t waited = timed->ran - timed->started;
    const uint64_t resolution = loop->adapter->timer_resolution;
    if (timed->calls != 1)
        probe_fail("runs-once", "a timer of %.10g ms ran %u times", in_ms(timed->delay),
                   timed->calls);
    const bool is_early = waited + resolution + LC_MS < timed->delay;
    if (is_early || waited > timed->delay + 2 * resolution + LATENESS_ALLOWED)
        probe_fail(is_early ? if_early : if_late, "a timer of %.10g ms ran after %.3f ms",
                   in_ms(timed->delay), in_ms(waited));
}

/* ---- A long uptime ---- */

#define BEFORE_THE_BOUNDARY LC_SECOND

static void require_timers_across_the_boundary(struct loop *loop)
{
    static const uint64_t delays[] = {3 * LC_SECOND, 300 * LC_MS, MINUTE, 1200 * LC_MS,
                                      900 * LC_MS};
    struct timed timers[sizeof delays / sizeof *delays];
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++)
        start_timed(loop, delays[i], &timers[i]);
    loop_run(loop);
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++)
        require_on_time(loop, &timers[i], "never-early", "no-stall");
}

PROBE("timers", uptime_passes_31_bits_of_milliseconds, "never-early no-stall",
      "Timers run on time while the machine's uptime passes 2^31 ms, or 24.9 days", 0,
      .clock = CHOOSE_SIMULATED, .uptime = (LC_MS << 31) - BEFORE_THE_BOUNDARY)
{
    require_timers_across_the_boundary(loop);
}

PROBE("timers", uptime_passes_32_bits_of_milliseconds, "never-early no-stall",
      "Timers run on time while the machine's uptime passes 2^32 ms, or 49.7 days", 0,
      .clock = CHOOSE_SIMULATED, .uptime = (LC_MS << 32) - BEFORE_THE_BOUNDARY)
{
    require_timers_across_the_boundary(loop);
}

PROBE("timers", uptime_is_nearly_zero, "never-early no-stall",
      "Timers run on time on a machine that has been up for 5 ms", 0, .clock = CHOOSE_SIMULATED,
      .uptime = 5 * LC_MS)
{
    require_timers_across_the_boundary(loop);
}

PROBE("timers", loop_has_run_for_fifty_days, "never-early no-stall",
      "Timers run on time while the loop's own age passes 2^31 and 2^32 ms", 0,
      .clock = CHOOSE_SIMULATED)
{
    const uint64_t created = clock_now();
    for (unsigned bits = 31; bits <= 32; bits++) {
        simulation_spin(created + (LC_MS << bits) - BEFORE_THE_BOUNDARY - clock_now());
        require_timers_across_the_boundary(loop);
    }
}

/* ---- The longest delays ---- */

/* A loop may run such a timer after 1 ms, as Node does. Otherwise it must outlast `wait`. */
static void require_no_overflow(struct loop *loop, uint64_t delay, uint64_t wait)
{
    struct timed timed;
    const uint64_t step = 20 * DAY; /* a delay that every loop keeps */
    struct handle *timer = start_timed(loop, delay, &timed);
    handle_set_ref(timer, false);
    for (uint64_t waited = 0; waited < wait && timed.calls == 0; waited += step) {
        after(loop, step, does_nothing, NULL);
        loop_run(loop);
    }
    const uint64_t ran_after = timed.ran - timed.started;
    probe_require(timed.calls == 0 ||
                      ran_after < LC_MS + loop->adapter->timer_resolution + LATENESS_ALLOWED,
                  "a timer of %.10g s ran after %.3f ms", in_ms(delay) / 1000, in_ms(ran_after));
    handle_stop(timer);
}

PROBE("timers", delays_past_32_bits_of_seconds, "never-early",
      "Delays of 2^31 and 2^32 seconds and a minute do not become a minute", NEEDS(UNREF),
      .clock = CHOOSE_SIMULATED)
{
    require_no_overflow(loop, (LC_SECOND << 31) + MINUTE, YEAR);
    require_no_overflow(loop, (LC_SECOND << 32) + MINUTE, YEAR);
}

PROBE(
    "timers", largest_delays_do_not_wrap_around, "never-early",
    "Delays of 2^63 and nearly 2^64 ns, added to the clock, do not wrap around to the near future",
    NEEDS(UNREF), .clock = CHOOSE_SIMULATED)
{
    require_no_overflow(loop, (UINT64_C(1) << 63) + MINUTE, YEAR);
    require_no_overflow(loop, LARGEST_DELAY - 1, YEAR);
}

/* A deadline that overflows lies in the past, so a short wait shows it on any clock. */
PROBE("timers", largest_delay_of_the_library_is_kept, "never-early",
      "A timer with the largest delay that the library's own call takes does not run at once", 0,
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    struct timed timed;
    struct handle *timer = start_timed(loop, LARGEST_DELAY, &timed);
    after(loop, simulation_is_on ? 20 * DAY : 20 * LC_MS, stops_other, timer);
    loop_run(loop);
    probe_require(timed.calls == 0, "a timer with the library's largest delay ran after %.3f ms",
                  in_ms(timed.ran - timed.started));
}

/* ---- The wall clock ---- */

static void shifts_wall_clock(struct handle *timer, unsigned events)
{
    simulation_shift_wall_clock(*(const int64_t *)timer->data);
}

/* A shift of 0 is the control, which blames a loop that is never on time for just that. */
static void require_unaffected_by(struct loop *loop, int64_t shift)
{
    struct timed soon, later;
    start_timed(loop, 100 * LC_MS, &soon);
    start_timed(loop, 10 * MINUTE, &later);
    after(loop, 30 * LC_MS, shifts_wall_clock, &shift);
    loop_run(loop);
    const char *if_early = shift == 0 ? "never-early" : NULL,
               *if_late = shift == 0 ? "no-stall" : NULL;
    require_on_time(loop, &soon, if_early, if_late);
    require_on_time(loop, &later, if_early, if_late);
}

PROBE("timers", wall_clock_is_set_back, "monotonic-clock",
      "Setting the wall clock back by two seconds, or by a day, makes no timer late", 0,
      .clock = CHOOSE_SIMULATED)
{
    require_unaffected_by(loop, 0);
    require_unaffected_by(loop, -2 * (int64_t)LC_SECOND);
    require_unaffected_by(loop, -(int64_t)DAY);
}

PROBE("timers", wall_clock_is_set_forward, "monotonic-clock",
      "Setting the wall clock forward by two seconds, or by a day, makes no timer early", 0,
      .clock = CHOOSE_SIMULATED)
{
    require_unaffected_by(loop, 0);
    require_unaffected_by(loop, 2 * (int64_t)LC_SECOND);
    require_unaffected_by(loop, (int64_t)DAY);
}

/* ---- A pause of the process ---- */

PROBE("timers", process_is_paused_for_an_hour, "no-stall never-early",
      "After SIGSTOP and SIGCONT, an overdue timer runs at once, and a later one on time", 0,
      .clock = CHOOSE_SIMULATED)
{
    struct timed overdue, later;
    start_timed(loop, MINUTE, &overdue);
    start_timed(loop, 2 * HOUR, &later);
    simulation_pause_next_sleep(HOUR);
    loop_run(loop);
    overdue.delay = HOUR;
    require_on_time(loop, &overdue, "never-early", "signals-are-harmless");
    require_on_time(loop, &later, "never-early", "no-stall");
}
