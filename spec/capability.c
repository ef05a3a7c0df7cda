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
        [CAP_RELEASE] = adapter->release,
        [CAP_STREAM] = adapter->streams,
        [CAP_WRITE_QUEUE] = adapter->streams && adapter->streams->queues_writes,
        [CAP_SHUTDOWN] = adapter->streams && adapter->streams->shutdown,
        [CAP_SIGNAL] = adapter->signals,
        [CAP_CHILD] = adapter->children,
        [CAP_SPAWN] = adapter->children && adapter->children->spawn,
        [CAP_FORK] = adapter->on_fork,
    };
    capabilities native = 0;
    for (unsigned capability = 0; capability < CAP_COUNT; capability++)
        native |= (capabilities)has[capability] << capability;
    return native;
}

struct support_table support_table_of(const lc_adapter *adapter)
{
    return support_table_for(native_in(adapter));
}

struct support_table support_table_for(capabilities native)
{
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

static const struct {
    const char *name, *members;
} texts[CAP_COUNT] = {
    [CAP_TIMEOUT] = {"timeout", "timer_start"},
    [CAP_INTERVAL] = {"interval", "interval_start"},
    [CAP_IO] = {"io", "io_start, io_stop"},
    [CAP_WAKE] = {"wake-up", "wake, wake_send"},
    [CAP_JOB] = {"job", "job_queue"},
    [CAP_SLOW_JOB] = {"slow-job", "slow_job_queue"},
    [CAP_TICK] = {"tick", "tick, microtask"},
    [CAP_MICROTASK] = {"microtask", "tick, microtask"},
    [CAP_PENDING] = {"pending", "pending"},
    [CAP_IMMEDIATE] = {"immediate", "immediate"},
    [CAP_CLOSE] = {"close", "close"},
    [CAP_IDLE] = {"idle", "idle"},
    [CAP_PREPARE] = {"prepare", "prepare"},
    [CAP_CHECK] = {"check", "check"},
    [CAP_BEFORE_EXIT] = {"before-exit", "before_exit"},
    [CAP_RESTART] = {"restart", "timer_restart"},
    [CAP_NOW] = {"now", "now, update_time"},
    [CAP_UNREF] = {"unref", "set_ref"},
    [CAP_EXIT] = {"exit", "LC_EXITS_WHEN_IDLE"},
    [CAP_TURN] = {"turn", "turn"},
    [CAP_STOP] = {"stop", "run, stop"},
    [CAP_JOB_CANCEL] = {"job-cancel", "job_cancel"},
    [CAP_SECOND_LOOP] = {"second-loop", "LC_MANY_LOOPS"},
    [CAP_RELEASE] = {"release", "release"},
    [CAP_STREAM] = {"stream", "streams"},
    [CAP_WRITE_QUEUE] = {"write-queue", "streams->queues_writes"},
    [CAP_SHUTDOWN] = {"shutdown", "streams->shutdown"},
    [CAP_SIGNAL] = {"signal", "signals"},
    [CAP_CHILD] = {"child", "children"},
    [CAP_SPAWN] = {"spawn", "children->spawn"},
    [CAP_FORK] = {"fork", "on_fork"},
};

const char *capability_name(enum capability capability)
{
    return texts[capability].name;
}

const char *capability_members(enum capability capability)
{
    return texts[capability].members;
}

const char *const support_names[] = {"native", "layered", "absent", NULL};
