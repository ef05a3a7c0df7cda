/* The functions of an adapter's table that a case can call, each with a case that does. */
#ifndef TEST_MEMBERS_H
#define TEST_MEMBERS_H

#include <loopcheck/adapter.h>

struct member {
    const char *name;
    size_t offset;
    const char *used_by;
};

/* clang-format off */
#define MEMBER(name, used_by) {#name, offsetof(lc_adapter, name), used_by}
/* clang-format on */

static const struct member members[] = {
    MEMBER(create, "empty-script-ends"),
    MEMBER(destroy, "equal-timers-keep-their-order"),
    MEMBER(timer_start, "zero-counts-as-one"),
    MEMBER(timer_cancel, "clear-within-batch"),
    MEMBER(turn, "single-turn-runs-timers-once"),
    MEMBER(run, "stop-lets-the-phase-finish"),
    MEMBER(stop, "stop-lets-the-turn-finish"),
    MEMBER(now, "timer-before-io-from-io"),
    MEMBER(update_time, "slow-callback-does-not-lengthen-the-sleep"),
    MEMBER(interval_start, "interval-does-not-catch-up"),
    MEMBER(timer_restart, "refresh-moves-to-the-back"),
    MEMBER(io_start, "hooks-surround-poll"),
    MEMBER(io_stop, "inside-io"),
    MEMBER(set_ref, "unref-timer-alone-never-runs"),
    MEMBER(wake.start, "wake-up-before-the-run"),
    MEMBER(wake.stop, "wake-up-before-the-run"),
    MEMBER(wake_send, "wake-up-ends-the-sleep"),
    MEMBER(job_queue, "fifth-thread-frees-the-job"),
    MEMBER(slow_job_queue, "slow-jobs-take-half-the-threads"),
    MEMBER(job_cancel, "waiting-job-can-be-cancelled"),
    MEMBER(pool_configure, "slow-job-is-overtaken"),
    MEMBER(tick.start, "checkpoint-rounds"),
    MEMBER(microtask.start, "checkpoint-rounds"),
    MEMBER(checkpoint, "checkpoint-between-immediates"),
    MEMBER(pending.start, "all-ready-from-script"),
    MEMBER(immediate.start, "top-level-overdue"),
    MEMBER(immediate.stop, "immediate-cleared-within-batch"),
    MEMBER(close.start, "close-callbacks-run-newest-first"),
    MEMBER(idle.start, "hooks-surround-poll"),
    MEMBER(idle.stop, "hooks-surround-poll"),
    MEMBER(prepare.start, "hooks-surround-poll"),
    MEMBER(prepare.stop, "hooks-surround-poll"),
    MEMBER(check.start, "hooks-surround-poll"),
    MEMBER(check.stop, "hooks-surround-poll"),
    MEMBER(before_exit.start, "before-exit-revives-the-loop"),
    {NULL, 0, NULL},
};

#endif
