#include <math.h>
#include <phaseloop/op.h>
#include <signal.h>
#include <time.h>

#include "fixture.h"

LOOP_TEST(timer, runs_by_deadline_then_by_start)
{
    pl_timer timers[] = {{.data = "d"}, {.data = "b"}, {.data = "c"}, {.data = "a"}};
    const uint64_t offsets[] = {3 * MS, 2, 2, 1};
    uint64_t now = pl_now(loop);
    for (size_t i = 0; i < 4; i++)
        pl_timer_start_at(loop, &timers[i], now + offsets[i], note_timer);
    assert_run(loop, "a b c d");
}

static void check_not_early(pl_loop *loop, pl_timer *timer)
{
    cr_assert(clock_now() >= *(uint64_t *)timer->data, "the timer is early");
    note("due");
}

LOOP_TEST(timer, counts_from_the_call_and_is_never_early)
{
    for (uint64_t delay = 1; delay <= 8; delay++) {
        pl_now(loop);
        spin(3);
        uint64_t due = clock_now() + delay * MS;
        pl_timer timer = {.data = &due};
        pl_timer_start(loop, &timer, delay, check_not_early);
        while (pl_is_active(&timer.handle))
            pl_run_nowait(loop);
    }
    assert_trace("due due due due due due due due");
}

#define DAY_MS (UINT64_C(24) * HOUR_MS)

static const uint64_t long_delays[] = {
    PL_DELAY_MAX,
    UINT64_C(1) << 31,
    30 * DAY_MS,
    UINT64_C(1) << 32,
    (UINT64_C(1) << 32) + 1,
    200000 * DAY_MS + 1,
    UINT64_MAX / MS,
    UINT64_MAX / MS + 1,
    UINT64_C(1) << 46,
    UINT64_C(1) << 63,
    UINT64_MAX,
};

static uint64_t deadline_from_now(pl_loop *loop, uint64_t delay_ms)
{
    const uint64_t now = pl_now(loop);
    return delay_ms > (UINT64_MAX - now) / MS ? UINT64_MAX : now + delay_ms * MS;
}

/* The timer has just been started or refreshed. */
static void assert_delay_is_kept(pl_loop *loop, const pl_timer *timer, uint64_t delay_ms)
{
    const uint64_t expected = deadline_from_now(loop, delay_ms);
    assert_is(pl_run_nowait(loop), 1); /* which completes a restart */
    assert_is(timer->deadline, expected);
}

LOOP_TEST(timer, a_long_delay_is_kept_by_a_start_an_interval_and_a_refresh)
{
    pl_timer timer = {.data = "early"};
    for (size_t i = 0; i < sizeof long_delays / sizeof *long_delays; i++) {
        for (int repeats = 0; repeats <= 1; repeats++) {
            (repeats ? pl_timer_start_interval : pl_timer_start)(loop, &timer, long_delays[i],
                                                                 note_timer);
            assert_delay_is_kept(loop, &timer, long_delays[i]);
            pl_unref(loop, &timer.handle);
            pl_ref(loop, &timer.handle);
            assert_ok(pl_timer_refresh(loop, &timer));
            assert_delay_is_kept(loop, &timer, long_delays[i]);
        }
    }
    assert_trace("");
    timer.data = "short";
    pl_timer_start(loop, &timer, 1, note_timer);
    assert_run(loop, "short");
}

static void stop_loop(pl_loop *loop, pl_timer *timer)
{
    pl_stop(loop);
}

LOOP_TEST(timer, a_long_delay_is_kept_by_a_sleep_and_a_timeout)
{
    for (size_t i = 0; i < sizeof long_delays / sizeof *long_delays; i++) {
        pl_abort timeout = {0};
        pl_op sleep = {.abort = &timeout};
        pl_timer limit = {0};
        assert_ok(pl_sleep(loop, &sleep, long_delays[i]));
        pl_abort_after(loop, &timeout, long_delays[i]);
        assert_delay_is_kept(loop, &timeout.timer, long_delays[i]);
        pl_timer_start(loop, &limit, 3, stop_loop);
        assert_is(pl_run(loop), 1);
        assert_ok(pl_op_cancel(&sleep));
        assert_ok(pl_run(loop));
        pl_abort_reset(loop, &timeout);
    }
}

LOOP_TEST(timer, a_delay_of_zero_is_due_in_the_next_timers_phase)
{
    pl_timer once = {.data = "once"}, interval = {.data = "interval"};
    pl_timer_start(loop, &once, 0, note_timer);
    assert_is(once.deadline, pl_now(loop));
    pl_timer_start_interval(loop, &interval, 0, note_timer);
    for (int turn = 0; turn < 3; turn++)
        assert_is(pl_run_nowait(loop), 1);
    assert_trace("once interval interval interval");
    pl_timer_stop(loop, &interval);
    assert_ok(pl_timer_refresh(loop, &once));
    assert_run(loop, "once");
}

TEST(timer, a_binding_gets_the_delay_that_node_would_use)
{
    const double odd[] = {0, 0.5, -1, PL_DELAY_MAX + 0.5, 1e300, INFINITY, -INFINITY, NAN};
    for (size_t i = 0; i < sizeof odd / sizeof *odd; i++)
        assert_is(pl_node_delay(odd[i]), 1);
    assert_is(pl_node_delay(2.9), 2);
    assert_is(pl_node_delay(PL_DELAY_MAX), PL_DELAY_MAX);
}

LOOP_TEST(timer, a_start_replaces_the_last)
{
    pl_timer timer = {.data = "once"};
    pl_timer_start_interval(loop, &timer, HOUR_MS, NULL);
    pl_timer_start(loop, &timer, 1, note_timer);
    assert_run(loop, "once");
}

LOOP_TEST(timer, refresh_revives_a_fired_timer_and_no_other)
{
    uint64_t due = 0;
    pl_timer timer = {.data = &due};
    assert_is(pl_timer_refresh(loop, &timer), -EINVAL);
    pl_timer_start(loop, &timer, 5, check_not_early);
    for (int round = 0; round < 2; round++) {
        spin(6);
        due = clock_now() + 5 * MS;
        assert_ok(pl_timer_refresh(loop, &timer));
        assert_run(loop, "due");
    }
    pl_timer_stop(loop, &timer);
    assert_is(pl_timer_refresh(loop, &timer), -EINVAL);
    pl_timer_start_at(loop, &timer, 0, NULL);
    assert_is(pl_timer_refresh(loop, &timer), -EINVAL);
}

static void overrun(pl_loop *loop, pl_timer *timer)
{
    static int calls;
    static uint64_t resumed;
    note("%d", ++calls);
    if (calls == 1) {
        spin(30);
        resumed = clock_now();
        assert_ok(pl_timer_refresh(loop, timer));
        pl_timer_start_at(loop, timer->data, resumed, note_timer);
    } else if (calls == 4) {
        cr_assert(clock_now() >= resumed + 10 * MS, "the interval caught up");
        pl_timer_stop(loop, timer);
        free(timer);
    }
}

LOOP_TEST(timer, an_interval_counts_from_before_its_callback_and_never_catches_up)
{
    pl_timer marker = {.data = "marker"};
    pl_timer *timer = zeroed(sizeof *timer);
    timer->data = &marker;
    pl_timer_start_interval(loop, timer, 5, overrun);
    assert_run(loop, "1 2 marker 3 4");
}

static void become_one_shot(pl_loop *loop, pl_timer *timer)
{
    pl_timer_start(loop, timer, 1, note_timer);
}

LOOP_TEST(timer, an_interval_may_restart_itself_as_a_one_shot)
{
    pl_timer timer = {.data = "once"};
    pl_timer_start_interval(loop, &timer, 1, become_one_shot);
    assert_run(loop, "once");
}

static void free_both(pl_loop *loop, pl_timer *timer)
{
    note_from(loop, PL_TICK, "tick");
    pl_timer_stop(loop, timer->data);
    free(timer->data);
    free(timer);
}

LOOP_TEST(timer, may_free_itself_and_another_that_is_due)
{
    pl_timer *a = zeroed(sizeof *a), *b = zeroed(sizeof *b), last = {.data = "last"};
    a->data = b;
    pl_timer_start_at(loop, a, 0, free_both);
    pl_timer_start_at(loop, b, 0, NULL);
    pl_timer_start_at(loop, &last, 0, note_timer);
    assert_run(loop, "tick last");
}

static void restart_the_other(pl_loop *loop, pl_timer *timer)
{
    pl_timer_start_at(loop, timer->data, 0, note_timer);
}

LOOP_TEST(timer, one_that_is_due_and_restarted_leaves_the_phase)
{
    pl_timer moved = {.data = "moved"}, mover = {.data = &moved}, last = {.data = "last"};
    pl_timer_start_at(loop, &mover, 0, restart_the_other);
    pl_timer_start_at(loop, &moved, 0, note_timer);
    pl_timer_start_at(loop, &last, 0, note_timer);
    assert_is(pl_run_once(loop), 1);
    assert_trace("last");
    assert_run(loop, "moved");
}

LOOP_TEST(timer, a_cached_delay_counts_from_now_and_does_not_wrap)
{
    pl_timer before = {.data = "before"}, cached = {.data = "cached"}, after = {.data = "after"},
             never = {.data = "never"};
    for (int is_now_known = 0; is_now_known <= 1; is_now_known++) {
        note_from(loop, PL_IMMEDIATE, "turn"); /* whose poll forgets the time */
        assert_run(loop, "turn");
        if (is_now_known)
            pl_update_time(loop);
        pl_timer_start_cached(loop, &cached, MS, note_timer);
        pl_timer_start_cached(loop, &never, UINT64_MAX - 1, note_timer);
        pl_unref(loop, &never.handle);
        pl_timer_start_at(loop, &after, pl_now(loop) + MS + 1, note_timer);
        pl_timer_start_at(loop, &before, pl_now(loop) + MS - 1, note_timer);
        assert_run(loop, "before cached after");
        pl_timer_stop(loop, &never);
    }
}

static void restart_overdue(pl_loop *loop, pl_timer *timer)
{
    note("timer");
    pl_timer_start_at(loop, timer, 0, restart_overdue);
}

LOOP_TEST(timer, one_started_in_the_phase_waits_for_the_next)
{
    pl_timer timer = {0};
    pl_timer_start_at(loop, &timer, 0, restart_overdue);
    assert_is(pl_run_once(loop), 1);
    assert_trace("timer");
}

LOOP_TEST(timer, now_is_cached_until_a_poll_or_an_update)
{
    uint64_t cached = pl_now(loop);
    spin(1);
    assert_is(pl_now(loop), cached);
    cr_assert(pl_update_time(loop) >= cached + MS);
    note_from(loop, PL_IMMEDIATE, "turn");
    uint64_t before_poll = clock_now();
    assert_run(loop, "turn");
    cr_assert(pl_now(loop) >= before_poll && pl_now(loop) <= clock_now());
}

static void interrupt(int number)
{
}

LOOP_TEST(timer, signals_do_not_end_a_sleeping_turn)
{
    timer_t source;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    assert_ok(timer_create(CLOCK_MONOTONIC, &event, &source));
    assert_ok(timer_settime(source, 0, &(struct itimerspec){{0, 2 * MS}, {0, 2 * MS}}, NULL));
    pl_timer timer = {.data = "due"};
    pl_timer_start(loop, &timer, 30, note_timer);
    int alive = pl_run_once(loop);
    timer_delete(source);
    assert_ok(alive);
    assert_trace("due");
}
