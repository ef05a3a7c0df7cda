/* Faults in when timers fall due, and in how long poll sleeps. */
#include <sys/param.h>

#include "suites/test/broken/wrap.h"

static bool is_timer(const struct shadow *shadow)
{
    return shadow->kind == TIMER || shadow->kind == INTERVAL;
}

static int start_early(struct shadow *shadow)
{
    if (is_timer(shadow) && shadow->delay <= INT32_MAX * LC_MS)
        shadow->delay /= 2;
    return start_soundly(shadow);
}
FAULT(halves_delays, "never-early timer-refresh timer-fresh-clock interval-period timer-order",
      .start = start_early);

static int keep_first_deadline(struct shadow *shadow)
{
    return shadow->kind == TIMER && shadow->waits ? 0 : start_soundly(shadow);
}
FAULT(ignores_a_refresh, "timer-refresh timer-order", .start = keep_first_deadline);

static int round_up(struct shadow *shadow)
{
    if (is_timer(shadow))
        shadow->delay = roundup(shadow->delay, LC_MS);
    return start_soundly(shadow);
}
FAULT(rounds_delays_up, "timer-delay", .start = round_up);

static int create_with_cached_time(void **loop, unsigned flags)
{
    return sound->create(loop, flags | LC_ALLOWS_CACHED_TIME);
}

static int start_with_nodes_delay(struct shadow *shadow)
{
    uint64_t ms = shadow->delay / LC_MS;
    shadow->delay = (ms < 1 || ms > INT32_MAX ? 1 : ms) * LC_MS;
    return start_soundly(shadow);
}
FAULT(counts_from_a_cached_clock, "timer-fresh-clock timer-order", .start = start_with_nodes_delay,
      .calls.create = create_with_cached_time);

static void restart_after_callback(struct shadow *shadow, unsigned events)
{
    call_back(shadow, events);
    if (shadow->kind == INTERVAL && shadow->waits) {
        stop_soundly(shadow);
        start_as(shadow, INTERVAL);
    }
}
FAULT(counts_a_period_from_the_callbacks_end, "interval-period", .deliver = restart_after_callback);

static int sleep_for(uint64_t ns)
{
    return nanosleep(&(struct timespec){(time_t)(ns / LC_SECOND), (long)(ns % LC_SECOND)}, NULL);
}

static uint64_t last_callback;

static void note_time(struct shadow *shadow, unsigned events)
{
    last_callback = clock_now();
    call_back(shadow, events);
}

static void sleep_from_last_callback(void *loop)
{
    const struct shadow *timer = lone_timer();
    if (timer != NULL && last_callback > 0 && last_callback < timer->due)
        sleep_for(timer->due - last_callback);
    last_callback = 0;
}
FAULT(sleeps_by_a_stale_clock, "fresh-sleep timer-delay", .escapes_fuzzer = true,
      .deliver = note_time, .before_poll = sleep_from_last_callback);

static void sleep_anew_after_signals(void *loop)
{
    const struct shadow *timer = lone_timer();
    uint64_t now = clock_now();
    while (timer != NULL && now < timer->due && sleep_for(timer->due - now) != 0)
        continue;
}
FAULT(sleeps_anew_after_a_signal, "signals-are-harmless timer-delay", .escapes_fuzzer = true,
      .before_poll = sleep_anew_after_signals);

static void stay_awake(void *loop)
{
    if (lone_timer() != NULL)
        start_own(loop, IMMEDIATE, NULL);
}
FAULT(spins_until_a_timer, "sleeps-when-idle", .escapes_fuzzer = true, .before_poll = stay_awake);

static void stay_awake_for_any_immediate(void *loop)
{
    if (oldest(IMMEDIATE) != NULL)
        start_own(loop, IMMEDIATE, NULL);
}
FAULT(wakes_for_an_unreferenced_immediate, "unreferenced-immediate", .escapes_fuzzer = true,
      .before_poll = stay_awake_for_any_immediate);

static void sleep_on_a_late_timer(void *loop)
{
    const struct shadow *timer = lone_timer();
    if (timer != NULL && timer->due < clock_now())
        sleep_for(UINT32_MAX * LC_MS);
}
FAULT(sleeps_for_ever_on_a_negative_timeout, "no-stall", .before_poll = sleep_on_a_late_timer);
