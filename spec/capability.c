#include "spec/capability.h"

static capabilities native_in(const lc_adapter *adapter)
{
    const bool has_checkpoint = adapter->tick.start && adapter->microtask.start;
    const bool has[CAP_COUNT] = {
        [CAP_TIMEOUT] = true,
        [CAP_INTERVAL] = adapter->interval_start,
        [CAP_IO] = adapter->io_start,
        [CAP_WAKE] = adapter->wake.start,
        [CAP_JOB] = adapter->job_queue,
        [CAP_SLOW_JOB] = adapter->slow_job_queue,
        [CAP_TICK] = has_checkpoint,
        [CAP_MICROTASK] = has_checkpoint,
        [CAP_PENDING] = adapter->pending.start,
        [CAP_IMMEDIATE] = adapter->immediate.start,
        [CAP_CLOSE] = adapter->close.start,
        [CAP_IDLE] = adapter->idle.start,
        [CAP_PREPARE] = adapter->prepare.start,
        [CAP_CHECK] = adapter->check.start,
        [CAP_BEFORE_EXIT] = adapter->before_exit.start,
        [CAP_RESTART] = adapter->timer_restart,
        [CAP_NOW] = adapter->now && adapter->update_time,
        [CAP_UNREF] = adapter->set_ref,
        [CAP_EXIT] = adapter->traits & LC_EXITS_WHEN_IDLE,
        [CAP_TURN] = adapter->turn,
        [CAP_STOP] = adapter->run,
        [CAP_JOB_CANCEL] = adapter->job_cancel,
        [CAP_SECOND_LOOP] = adapter->traits & LC_MANY_LOOPS,
    };
    capabilities native = 0;
    for (unsigned capability = 0; capability < CAP_COUNT; capability++)
        native |= (capabilities)has[capability] << capability;
    return native;
}

struct support_table support_table_of(const lc_adapter *adapter)
{
    const capabilities native = native_in(adapter);
    const capabilities hooks = NEEDS(IDLE) | NEEDS(CHECK);

    capabilities possible =
        NEEDS(TICK) | NEEDS(MICROTASK) | NEEDS(UNREF) | NEEDS(EXIT) | NEEDS(STOP);
    if ((native & NEEDS(TURN)) || (native & hooks) == hooks)
        possible |= NEEDS(IMMEDIATE) | NEEDS(CLOSE);
    if (native & (NEEDS(IO) | NEEDS(WAKE)))
        possible |= NEEDS(WAKE) | NEEDS(JOB) | (native & NEEDS(JOB) ? 0 : NEEDS(JOB_CANCEL));
    return (struct support_table){.native = native, .layered = possible & ~native};
}

enum support support_for(struct support_table table, capabilities needs)
{
    if (needs & ~(table.native | table.layered))
        return SUPPORT_ABSENT;
    return needs & table.layered ? SUPPORT_LAYERED : SUPPORT_NATIVE;
}

const char *capability_name(enum capability capability)
{
    static const char *const names[CAP_COUNT] = {
        [CAP_TIMEOUT] = "timeout",
        [CAP_INTERVAL] = "interval",
        [CAP_IO] = "io",
        [CAP_WAKE] = "wake-up",
        [CAP_JOB] = "job",
        [CAP_SLOW_JOB] = "slow-job",
        [CAP_TICK] = "tick",
        [CAP_MICROTASK] = "microtask",
        [CAP_PENDING] = "pending",
        [CAP_IMMEDIATE] = "immediate",
        [CAP_CLOSE] = "close",
        [CAP_IDLE] = "idle",
        [CAP_PREPARE] = "prepare",
        [CAP_CHECK] = "check",
        [CAP_BEFORE_EXIT] = "before-exit",
        [CAP_RESTART] = "restart",
        [CAP_NOW] = "now",
        [CAP_UNREF] = "unref",
        [CAP_EXIT] = "exit",
        [CAP_TURN] = "turn",
        [CAP_STOP] = "stop",
        [CAP_JOB_CANCEL] = "job-cancel",
        [CAP_SECOND_LOOP] = "second-loop",
    };
    return names[capability];
}

const char *const support_names[] = {"native", "layered", "absent", NULL};
