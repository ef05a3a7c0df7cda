/* Faults in whether, how often and on which thread a callback runs. */
#include <errno.h>

#include "suites/test/broken/wrap.h"

static void drop_a_sibling(struct shadow *shadow, unsigned events)
{
    call_back(shadow, events);
    struct shadow *next = oldest(IMMEDIATE);
    if (shadow->kind == IMMEDIATE && next != NULL && next->origin == shadow->origin)
        next->muted = true;
}
FAULT(drops_every_other_immediate, "runs-once", .deliver = drop_a_sibling);

static void close_twice(struct shadow *shadow, unsigned events)
{
    call_back(shadow, events);
    if (shadow->kind == CLOSE)
        call_back(shadow, events);
}
FAULT(closes_twice, "runs-once", .deliver = close_twice);

static int miss_due_timers(struct shadow *shadow)
{
    return shadow->kind == TIMER && shadow->due <= clock_now() ? LC_STOPPED : stop_soundly(shadow);
}
FAULT(cannot_clear_a_due_timer, "cleared-never-runs", .stop = miss_due_timers);

static int miss_polled_watchers(struct shadow *shadow)
{
    bool in_batch = shadow->kind == IO && running != NULL && running->kind == IO;
    return in_batch && running != shadow ? LC_STOPPED : stop_soundly(shadow);
}

static void deliver_once_after_stop(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == IO && !shadow->waits)
        stop_soundly(shadow);
    call_back(shadow, events);
}
/* If that watcher is not called after all, it is never stopped, and keeps the loop alive. */
FAULT(cannot_stop_a_polled_watcher, "cleared-never-runs io-readiness ends-when-idle",
      .stop = miss_polled_watchers, .deliver = deliver_once_after_stop);

static int tick_at_once(struct shadow *shadow)
{
    if (shadow->kind != TICK)
        return start_soundly(shadow);
    call_back(shadow, 0);
    return 0;
}
FAULT(calls_ticks_at_once, "run-to-completion", .start = tick_at_once);

static void deliver_one_edge(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == IO)
        stop_soundly(shadow);
    call_back(shadow, events);
}
FAULT(is_edge_triggered, "io-readiness runs-once", .escapes_fuzzer = true,
      .deliver = deliver_one_edge);

static void deliver_no_hang_up(struct shadow *shadow, unsigned events)
{
    if (shadow->kind == IO && (events & (LC_HANGUP | LC_ERROR)))
        stop_soundly(shadow);
    else
        call_back(shadow, events);
}
FAULT(hides_hang_ups, "io-readiness", .escapes_fuzzer = true, .deliver = deliver_no_hang_up);

static atomic_bool is_awake;

static void note_being_awake(struct shadow *shadow, unsigned events)
{
    is_awake = shadow->kind == WAKE;
    call_back(shadow, events);
    is_awake = false;
}

static void send_unless_awake(void *loop, void *wake)
{
    if (!is_awake)
        send_soundly(wake);
}
FAULT(loses_wake_ups_while_awake, "wake-up", .escapes_fuzzer = true, .deliver = note_being_awake,
      .calls.wake_send = send_unless_awake);

static void idle_twice(struct shadow *shadow, unsigned events)
{
    call_back(shadow, events);
    if (shadow->kind == IDLE && shadow->waits)
        call_back(shadow, events);
}
FAULT(idles_twice_a_turn, "idle-and-prepare", .escapes_fuzzer = true, .deliver = idle_twice);

static int answer_too_late_if_due(struct shadow *shadow)
{
    return shadow->kind == TIMER && shadow->due <= clock_now() ? LC_TOO_LATE : stop_soundly(shadow);
}
FAULT(clears_a_due_timer_too_late, "clear-at-once", .stop = answer_too_late_if_due);

static int refuse_high_descriptors(struct shadow *shadow)
{
    return shadow->kind == IO && shadow->fd >= 128 ? -EMFILE : start_soundly(shadow);
}
FAULT(has_an_undeclared_limit, "accepts-work", .escapes_fuzzer = true,
      .start = refuse_high_descriptors);
