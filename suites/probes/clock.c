/* What can happen to the clock itself, and delays that a scenario cannot express. */
#include "suites/child/probe.h"

#define MINUTE (60 * LC_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

/* ---- A long uptime ---- */

#define BEFORE_THE_BOUNDARY LC_SECOND
#define SETS_THE_UPTIME "it sets the uptime at which the simulated clock starts"

static void run_timers_across_the_boundary(struct loop *loop)
{
    static const uint64_t delays[] = {3 * LC_SECOND, 300 * LC_MS, MINUTE, 1200 * LC_MS,
                                      900 * LC_MS};
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++)
        after(loop, delays[i], does_nothing, NULL);
    loop_run(loop);
}

PROBE("timers", uptime_passes_31_bits_of_milliseconds, "never-early no-stall",
      "Timers run on time while the machine's uptime passes 2^31 ms, or 24.9 days", SETS_THE_UPTIME,
      .clock = CHOOSE_SIMULATED, .uptime = (LC_MS << 31) - BEFORE_THE_BOUNDARY)
{
    run_timers_across_the_boundary(loop);
}

PROBE("timers", uptime_passes_32_bits_of_milliseconds, "never-early no-stall",
      "Timers run on time while the machine's uptime passes 2^32 ms, or 49.7 days", SETS_THE_UPTIME,
      .clock = CHOOSE_SIMULATED, .uptime = (LC_MS << 32) - BEFORE_THE_BOUNDARY)
{
    run_timers_across_the_boundary(loop);
}

PROBE("timers", uptime_is_nearly_zero, "never-early no-stall",
      "Timers run on time on a machine that has been up for 5 ms", SETS_THE_UPTIME,
      .clock = CHOOSE_SIMULATED, .uptime = 5 * LC_MS)
{
    run_timers_across_the_boundary(loop);
}

PROBE("timers", loop_has_run_for_fifty_days, "never-early no-stall",
      "Timers run on time while the loop's own age passes 2^31 and 2^32 ms",
      "it moves the clock to times that count from the loop's creation", .clock = CHOOSE_SIMULATED)
{
    const uint64_t created = clock_now();
    for (unsigned bits = 31; bits <= 32; bits++) {
        simulation_spin(created + (LC_MS << bits) - BEFORE_THE_BOUNDARY - clock_now());
        run_timers_across_the_boundary(loop);
    }
}

/* ---- The longest delays ---- */

#define IS_PAST_THE_LIMIT "its delays are past the language's limit of 10^12 ms"

static void wait_a_year_beside(struct loop *loop, uint64_t delay)
{
    const uint64_t step = 20 * DAY; /* a delay that every loop keeps */
    struct handle *timer = after(loop, delay, does_nothing, NULL);
    handle_set_ref(timer, false);
    for (uint64_t waited = 0; waited < YEAR && is_active(timer); waited += step) {
        after(loop, step, does_nothing, NULL);
        loop_run(loop);
    }
    handle_stop(timer);
}

PROBE("timers", delays_past_32_bits_of_seconds, "never-early",
      "Delays of 2^31 and 2^32 seconds and a minute do not become a minute", IS_PAST_THE_LIMIT,
      NEEDS(UNREF), .clock = CHOOSE_SIMULATED)
{
    wait_a_year_beside(loop, (LC_SECOND << 31) + MINUTE);
    wait_a_year_beside(loop, (LC_SECOND << 32) + MINUTE);
}

PROBE(
    "timers", largest_delays_do_not_wrap_around, "never-early",
    "Delays of 2^63 and nearly 2^64 ns, added to the clock, do not wrap around to the near future",
    IS_PAST_THE_LIMIT, NEEDS(UNREF), .clock = CHOOSE_SIMULATED)
{
    wait_a_year_beside(loop, (UINT64_C(1) << 63) + MINUTE);
    wait_a_year_beside(loop, LARGEST_DELAY - 1);
}

/* ---- The wall clock ---- */

#define SETS_THE_WALL_CLOCK "it sets the simulated wall clock"

static void shifts_wall_clock(struct handle *timer, unsigned outcome)
{
    const int64_t shift = *(const int64_t *)timer->data;
    if (shift != 0)
        record(EVENT_DISTURB, NULL, DISTURBANCE_WALL_CLOCK, 0);
    simulation_shift_wall_clock(shift);
}

/* A shift of 0 is the control, which blames a loop that is never on time for just that. */
static void run_timers_across(struct loop *loop, int64_t shift)
{
    after(loop, 100 * LC_MS, does_nothing, NULL);
    after(loop, 10 * MINUTE, does_nothing, NULL);
    after(loop, 30 * LC_MS, shifts_wall_clock, &shift);
    loop_run(loop);
}

PROBE("timers", wall_clock_is_set_back, "monotonic-clock",
      "Setting the wall clock back by two seconds, or by a day, makes no timer late",
      SETS_THE_WALL_CLOCK, .clock = CHOOSE_SIMULATED)
{
    run_timers_across(loop, 0);
    run_timers_across(loop, -2 * (int64_t)LC_SECOND);
    run_timers_across(loop, -(int64_t)DAY);
}

PROBE("timers", wall_clock_is_set_forward, "monotonic-clock",
      "Setting the wall clock forward by two seconds, or by a day, makes no timer early",
      SETS_THE_WALL_CLOCK, .clock = CHOOSE_SIMULATED)
{
    run_timers_across(loop, 0);
    run_timers_across(loop, 2 * (int64_t)LC_SECOND);
    run_timers_across(loop, (int64_t)DAY);
}

/* ---- A pause of the process ---- */

PROBE("timers", process_is_paused_for_an_hour, "no-stall never-early",
      "After SIGSTOP and SIGCONT, an overdue timer runs at once, and a later one on time",
      "it suspends the process in the middle of a simulated sleep", .clock = CHOOSE_SIMULATED)
{
    after(loop, MINUTE, does_nothing, NULL);
    after(loop, 2 * HOUR, does_nothing, NULL);
    simulation_pause_next_sleep(HOUR);
    loop_run(loop);
}
