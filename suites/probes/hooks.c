/* Idle, prepare and check hooks. */
#include "suites/child/probe.h"

#define ALL_HOOKS (NEEDS(IDLE) | NEEDS(PREPARE) | NEEDS(CHECK))

PROBE("ordering", hooks_surround_poll, "idle-and-prepare",
      "A turn runs idle and prepare hooks before poll, and check hooks after it",
      ALL_HOOKS | NEEDS(IO))
{
    start(loop, CAP_CHECK, logs_and_stops, "check");
    watch(loop, ready_descriptor(), LC_READABLE, logs_and_stops, "poll");
    start(loop, CAP_PREPARE, logs_and_stops, "prepare");
    start(loop, CAP_IDLE, logs_and_stops, "idle");
    loop_run(loop);
    probe_expect("idle prepare poll check");
}

PROBE("ordering", pending_comes_before_the_hooks, "idle-and-prepare",
      "Pending callbacks run ahead of the idle hooks", NEEDS(IDLE) | NEEDS(PENDING))
{
    start(loop, CAP_IDLE, logs_and_stops, "idle");
    start(loop, CAP_PENDING, logs, "pending");
    loop_run(loop);
    probe_expect("pending idle");
}

static void idles_three_times(struct handle *hook, unsigned events)
{
    static unsigned calls;
    probe_log("idle");
    if (++calls == 3) {
        handle_stop(hook);
        handle_stop(hook->data);
    }
}

PROBE("ordering", hooks_run_once_in_each_turn, "idle-and-prepare",
      "An idle hook keeps poll from sleeping, and each turn calls each hook once", ALL_HOOKS)
{
    start(loop, CAP_PREPARE, logs, "prepare");
    start(loop, CAP_CHECK, logs, "check");
    start(loop, CAP_IDLE, idles_three_times, after(loop, 3600 * LC_SECOND, logs, "never"));
    loop_run(loop);
    probe_expect("idle prepare check idle prepare check idle prepare check");
}

static void starts_an_idle_hook(struct handle *hook, unsigned events)
{
    logs_and_stops(hook, events);
    start(hook->loop, CAP_IDLE, logs_and_stops, "second");
}

PROBE("ordering", hook_added_in_its_phase_waits, "phase-snapshot idle-and-prepare",
      "An idle hook that another one starts waits for the next turn", NEEDS(IDLE) | NEEDS(CHECK))
{
    start(loop, CAP_CHECK, logs_and_stops, "check");
    start(loop, CAP_IDLE, starts_an_idle_hook, "first");
    loop_run(loop);
    probe_expect("first check second");
}

static void stops_both(struct handle *hook, unsigned events)
{
    probe_log("hook");
    handle_stop(hook);
    handle_stop(hook->data);
}

PROBE("ordering", hook_stopped_in_its_phase_never_runs, "cleared-never-runs",
      "Of two idle hooks that stop each other, only one runs", NEEDS(IDLE))
{
    struct handle *one = start(loop, CAP_IDLE, stops_both, NULL);
    one->data = start(loop, CAP_IDLE, stops_both, one);
    loop_run(loop);
    probe_expect("hook");
}

static void queues_a_tick(struct handle *hook, unsigned events)
{
    logs_and_stops(hook, events);
    start(hook->loop, CAP_TICK, logs, "tick");
}

PROBE("ordering", checkpoint_between_hooks, "checkpoint-after-callback",
      "Each hook is followed by its own checkpoint", NEEDS(IDLE) | NEEDS(TICK))
{
    start(loop, CAP_IDLE, queues_a_tick, "hook");
    start(loop, CAP_IDLE, queues_a_tick, "hook");
    loop_run(loop);
    probe_expect("hook tick hook tick");
}

static void ends_the_wait(struct handle *handle, unsigned events)
{
    probe_log("ran");
    handle_stop(handle);
    handle_stop(handle->data);
}

static void starts_a_short_timer(struct handle *hook, unsigned events)
{
    handle_stop(hook);
    after(hook->loop, LC_MS, ends_the_wait, hook->data);
}

PROBE("ordering", timer_from_prepare_shortens_the_sleep, "no-stall",
      "Poll works out how long to sleep only after the prepare hooks", NEEDS(PREPARE))
{
    start(loop, CAP_PREPARE, starts_a_short_timer, after(loop, 3600 * LC_SECOND, logs, "never"));
    loop_run(loop);
    probe_expect("ran");
}

static void starts_a_watcher(struct handle *hook, unsigned events)
{
    handle_stop(hook);
    watch(hook->loop, ready_descriptor(), LC_READABLE, ends_the_wait, hook->data);
}

PROBE("ordering", watcher_from_prepare_is_polled, "no-stall",
      "A watcher that a prepare hook starts is part of the poll that follows",
      NEEDS(PREPARE) | NEEDS(IO))
{
    start(loop, CAP_PREPARE, starts_a_watcher, after(loop, 3600 * LC_SECOND, logs, "never"));
    loop_run(loop);
    probe_expect("ran");
}
