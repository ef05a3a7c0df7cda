/* Starting and ending a run: single turns, stop, running again, and what keeps a loop alive. */
#include "suites/child/probe.h"

#define AN_HOUR (3600 * LC_SECOND)

/* A timer that was started before this is due on any clock. */
static void let_timers_fall_due(const struct loop *loop)
{
    sleep_for(15 * LC_MS + loop->adapter->timer_resolution);
}

PROBE("ordering", nowait_turn_does_not_sleep, "nowait-never-sleeps",
      "A turn that may not block returns, though a timer is an hour away", NEEDS(TURN))
{
    after(loop, AN_HOUR, logs, "timer");
    probe_require(loop_turn(loop, false), "the turn said that nothing was left");
    probe_expect("");
}

PROBE("ordering", nowait_turns_run_what_is_ready, "nowait-never-sleeps",
      "Turns that may not block still poll, and run due timers", NEEDS(TURN) | NEEDS(IO))
{
    const struct handle *timer = after(loop, LC_MS, does_nothing, NULL);
    const struct handle *io = watch(loop, ready_descriptor(), LC_READABLE, logs_and_stops, "io");
    let_timers_fall_due(loop);
    for (int turns = 0; timer->active || io->active; turns++) {
        probe_require(turns < 100, "the %s had not run after 100 turns",
                      io->active ? "watcher" : "timer");
        loop_turn(loop, false);
    }
}

static void counts_calls(struct handle *handle, unsigned events)
{
    unsigned *calls = handle->data;
    probe_require(++*calls < 1000, "one turn went on for 1000 calls of one watcher");
}

PROBE("ordering", nowait_turn_returns_under_a_flood, "nowait-never-sleeps",
      "A turn that may not block returns, though a descriptor stays ready", NEEDS(TURN) | NEEDS(IO))
{
    unsigned calls = 0;
    watch(loop, ready_descriptor(), LC_READABLE, counts_calls, &calls);
    loop_turn(loop, false);
}

PROBE("ordering", blocking_turn_waits, "nowait-never-sleeps",
      "A turn that may block sleeps, so a few of them reach a timer of 30 ms", NEEDS(TURN))
{
    const struct handle *timer = after(loop, 30 * LC_MS, does_nothing, NULL);
    for (int turns = 0; timer->active; turns++) {
        probe_require(turns < 20, "20 turns returned with nothing to run");
        loop_turn(loop, true);
    }
}

static void starts_a_due_timer(struct handle *handle, unsigned events)
{
    probe_log(handle->data);
    handle_stop(handle);
    after(handle->loop, LC_MS, logs, "second");
    let_timers_fall_due(handle->loop);
}

PROBE("ordering", single_turn_runs_timers_once, "single-turn",
      "One turn has one timers phase, so a timer that a timer starts waits for the next",
      NEEDS(TURN))
{
    after(loop, LC_MS, starts_a_due_timer, "first");
    let_timers_fall_due(loop);
    loop_turn(loop, true);
    probe_expect("first");
}

PROBE("ordering", single_turn_ends_with_timers, "single-turn",
      "A timer that falls due during the poll of a single turn runs in that turn",
      NEEDS(TURN) | NEEDS(IO))
{
    watch(loop, ready_descriptor(), LC_READABLE, starts_a_due_timer, "first");
    loop_turn(loop, false);
    probe_expect("first second");
}

static void logs_and_stops_loop(struct handle *handle, unsigned events)
{
    logs_and_stops(handle, events);
    loop_stop(handle->loop);
}

PROBE("ordering", stop_from_a_timer_does_not_sleep, "stop-ends-run",
      "After a stop from a timer the run returns, and does not first wait for the next one",
      NEEDS(STOP))
{
    after(loop, AN_HOUR, logs, "never");
    after(loop, LC_MS, logs_and_stops_loop, "stop");
    loop_run(loop);
    probe_expect("stop");
}

static void stops_loop_and_leaves_work(struct handle *handle, unsigned events)
{
    logs_and_stops_loop(handle, events);
    after_now(handle->loop, AN_HOUR, logs_and_stops_loop, "never");
}

PROBE("ordering", stop_is_forgotten_by_the_next_run, "stop-ends-run",
      "A stop from an I/O callback ends one run, and the next run waits as usual",
      NEEDS(STOP) | NEEDS(IO))
{
    watch(loop, ready_descriptor(), LC_READABLE, stops_loop_and_leaves_work, "stop");
    loop_run(loop);
    probe_log("returned");
    after_now(loop, 10 * LC_MS, logs_and_stops_loop, "again");
    loop_run(loop);
    probe_expect("stop returned again");
}

static void start_batch_that_stops(struct loop *loop)
{
    for (int i = 0; i < 3; i++)
        after(loop, LC_MS, logs_and_stops_loop, "timer");
    let_timers_fall_due(loop);
}

PROBE("ordering", stop_loses_nothing_of_a_batch, "stop-ends-run",
      "Three due timers that each stop the loop have all run after three runs", NEEDS(STOP))
{
    start_batch_that_stops(loop);
    for (int i = 0; i < 3; i++)
        loop_run(loop);
    probe_expect("timer timer timer");
}

PROBE("ordering", stop_lets_the_phase_finish, "stop-is-kept",
      "The timers that are due with the one that stops the loop run before the run returns",
      NEEDS(STOP))
{
    start_batch_that_stops(loop);
    loop_run(loop);
    probe_expect("timer timer timer");
}

static void stops_loop_before_check(struct handle *io, unsigned events)
{
    start(io->loop, CAP_IMMEDIATE, logs, "immediate");
    stops_loop_and_leaves_work(io, events);
}

PROBE("ordering", stop_lets_the_turn_finish, "stop-is-kept",
      "After a stop from an I/O callback, the check phase of that turn still comes",
      NEEDS(STOP) | NEEDS(IO) | NEEDS(IMMEDIATE))
{
    watch(loop, ready_descriptor(), LC_READABLE, stops_loop_before_check, "stop");
    loop_run(loop);
    probe_expect("stop immediate");
}

PROBE("ordering", stop_before_the_run_is_kept, "stop-is-kept",
      "A stop that comes before the run makes it return with nothing done", NEEDS(STOP))
{
    if (loop->by_turns)
        host_unsupported("the library has no stop of its own");
    after(loop, LC_MS, logs, "timer");
    let_timers_fall_due(loop);
    loop_stop(loop);
    loop_run(loop);
    probe_log("returned");
    loop_run(loop);
    probe_expect("returned timer");
}

PROBE("liveness", runs_again_after_it_has_ended, "ends-when-idle",
      "A loop that was empty, or ran out of work, runs again when it is given more", NEEDS(EXIT))
{
    loop_run(loop);
    for (int i = 0; i < 2; i++) {
        probe_log("ended");
        after(loop, 2 * LC_MS, logs, "timer");
        loop_run(loop);
    }
    probe_expect("ended timer ended timer");
}

PROBE("liveness", unreferenced_timer_survives_the_run, "ends-when-idle",
      "An unreferenced timer that a run left behind can be referenced and run by the next",
      NEEDS(EXIT) | NEEDS(UNREF) | NEEDS(RESTART), .if_hung = "timer-refresh")
{
    struct handle *timer = after(loop, AN_HOUR, logs, "timer");
    handle_set_ref(timer, false);
    loop_run(loop);
    probe_log("ended");
    handle_set_ref(timer, true);
    handle_restart_timer(timer, LC_MS);
    loop_run(loop);
    probe_expect("ended timer");
}

PROBE("liveness", unreferenced_wake_up_does_not_hold_the_loop, "ends-when-idle",
      "The loop ends with an unreferenced wake-up and an unreferenced quiet watcher left",
      NEEDS(EXIT) | NEEDS(UNREF) | NEEDS(WAKE) | NEEDS(IO))
{
    handle_set_ref(start(loop, CAP_WAKE, logs, "never"), false);
    handle_set_ref(watch(loop, quiet_descriptor(), LC_READABLE, logs, "never"), false);
    after(loop, LC_MS, logs, "timer");
    loop_run(loop);
    probe_expect("timer");
}

PROBE("liveness", loops_end_apart, "ends-when-idle",
      "The work of one loop neither keeps another alive nor runs in it",
      NEEDS(EXIT) | NEEDS(SECOND_LOOP))
{
    struct loop *other = loop_open(loop->adapter, 0, 0);
    after(loop, LC_MS, logs, "first");
    after(other, 5 * LC_MS, logs, "other");
    loop_run(other);
    probe_log("between");
    loop_run(loop);
    probe_expect("other between first");
}

PROBE("liveness", before_exit_does_not_follow_a_stop, "before-exit",
      "A run that is stopped with work left does not call the hook",
      NEEDS(BEFORE_EXIT) | NEEDS(STOP))
{
    start(loop, CAP_BEFORE_EXIT, logs, "before-exit");
    after(loop, LC_MS, stops_loop_and_leaves_work, "stop");
    loop_run(loop);
    probe_expect("stop");
}
