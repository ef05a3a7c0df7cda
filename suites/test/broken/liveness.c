/* Faults in when a run, or a single turn, begins and ends. */
#include <sys/param.h>

#include "suites/test/broken/wrap.h"

static int leak_a_reference(struct shadow *shadow)
{
    if (shadow->kind == TIMER && !shadow->unreferenced && running != NULL)
        start_own(shadow->loop, WAKE, NULL);
    return stop_soundly(shadow);
}
FAULT(counts_a_cleared_timer_as_alive, "ends-when-idle", .stop = leak_a_reference);

static void never_ref_again(void *loop, void *handle, lc_ref_kind kind, bool referenced)
{
    if (!referenced)
        set_ref_soundly(handle, false);
}
FAULT(cannot_undo_an_unref, "runs-once ends-when-idle", .calls.set_ref = never_ref_again);

static void deliver_while_alive(struct shadow *shadow, unsigned events)
{
    if (referenced_count > 0 || !shadow->unreferenced)
        call_back(shadow, events);
}
FAULT(leaves_in_mid_turn, "last-turn", .deliver = deliver_while_alive);

static int run_a_turn_in_any_case(void *loop)
{
    start_own(loop, IMMEDIATE, NULL);
    return sound->run(loop);
}
FAULT(makes_a_turn_when_idle, "no-turn-when-idle unreferenced-immediate",
      .calls.run = run_a_turn_in_any_case);

static void exit_after_first_hook(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == BEFORE_EXIT)
        sound->stop(shadow->loop);
    call_back(shadow, events);
}
FAULT(ignores_work_from_before_exit, "before-exit", .escapes_fuzzer = true,
      .deliver = exit_after_first_hook);

static int run_unless_ever_stopped(void *loop)
{
    static bool was_stopped;
    int result = was_stopped ? 0 : sound->run(loop);
    was_stopped |= is_stopping;
    return result;
}
FAULT(stays_stopped, "stop-ends-run stop-is-kept", .escapes_fuzzer = true,
      .calls.run = run_unless_ever_stopped);

static void stop_only_in_a_run(void *loop)
{
    if (in_run)
        sound->stop(loop);
}
FAULT(forgets_an_early_stop, "stop-is-kept", .escapes_fuzzer = true,
      .calls.stop = stop_only_in_a_run);

static int always_block(void *loop, bool block)
{
    return sound->turn(loop, true);
}
FAULT(blocks_in_every_turn, "nowait-never-sleeps", .escapes_fuzzer = true,
      .calls.turn = always_block);

static int turn_twice(void *loop, bool block)
{
    return sound->turn(loop, block) > 0 ? sound->turn(loop, false) : 0;
}
FAULT(makes_two_turns_for_one, "single-turn", .escapes_fuzzer = true, .calls.turn = turn_twice);

static uint64_t delay_that_ran;

static void note_delay(struct shadow *shadow, unsigned events)
{
    delay_that_ran = shadow->kind == TIMER ? MAX(shadow->delay, delay_that_ran) : delay_that_ran;
    call_back(shadow, events);
}

/* As in nodejs/node#7722: the timer is silent, but the loop waits for it. */
static int only_mute_a_known_delay(struct shadow *shadow)
{
    shadow->muted =
        shadow->kind == TIMER && shadow->delay == delay_that_ran && shadow->delay > LC_SECOND / 10;
    return shadow->muted ? LC_STOPPED : stop_soundly(shadow);
}
FAULT(waits_out_a_cleared_timer, "ends-when-idle no-turn-when-idle", .escapes_fuzzer = true,
      .deliver = note_delay, .stop = only_mute_a_known_delay);
