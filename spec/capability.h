/* What a loop can do, and who does it: the library, the shared layer, or nobody. */
#ifndef SPEC_CAPABILITY_H
#define SPEC_CAPABILITY_H

#include <loopcheck/adapter.h>

/*
 * A row has the capability, its name for users and drivers, the members or traits of lc_adapter
 * that make it native, and the test of an `adapter` for those.
 */
#define CAPABILITIES(X)                                                                            \
    X(TIMEOUT, "timeout", "timer_start", true)                                                     \
    X(INTERVAL, "interval", "interval_start", adapter->interval_start)                             \
    X(IO, "io", "io_start, io_stop", adapter->io_start)                                            \
    X(WAKE, "wake-up", "wake, wake_send", adapter->wake.start)                                     \
    X(JOB, "job", "job_queue", adapter->job_queue)                                                 \
    X(SLOW_JOB, "slow-job", "slow_job_queue", adapter->slow_job_queue)                             \
    X(TICK, "tick", "tick, microtask", adapter->tick.start && adapter->microtask.start)            \
    X(MICROTASK, "microtask", "tick, microtask", adapter->tick.start && adapter->microtask.start)  \
    X(PENDING, "pending", "pending", adapter->pending.start)                                       \
    X(IMMEDIATE, "immediate", "immediate", adapter->immediate.start)                               \
    X(CLOSE, "close", "close", adapter->close.start)                                               \
    X(IDLE, "idle", "idle", adapter->idle.start)                                                   \
    X(PREPARE, "prepare", "prepare", adapter->prepare.start)                                       \
    X(CHECK, "check", "check", adapter->check.start)                                               \
    X(BEFORE_EXIT, "before-exit", "before_exit", adapter->before_exit.start)                       \
    X(RESTART, "restart", "timer_restart", adapter->timer_restart)                                 \
    X(NOW, "now", "now, update_time", adapter->now && adapter->update_time)                        \
    X(UNREF, "unref", "set_ref", adapter->set_ref)                                                 \
    X(EXIT, "exit", "LC_EXITS_WHEN_IDLE", (adapter->traits & LC_EXITS_WHEN_IDLE) != 0)             \
    X(TURN, "turn", "turn", adapter->turn)                                                         \
    X(STOP, "stop", "run, stop", adapter->run)                                                     \
    X(JOB_CANCEL, "job-cancel", "job_cancel", adapter->job_cancel)                                 \
    X(SECOND_LOOP, "second-loop", "LC_MANY_LOOPS", (adapter->traits & LC_MANY_LOOPS) != 0)         \
    X(RELEASE, "release", "release", adapter->release)                                             \
    X(STREAM, "stream", "streams", adapter->streams)                                               \
    X(WRITE_QUEUE, "write-queue", "streams->queues_writes",                                        \
      adapter->streams && adapter->streams->queues_writes)                                         \
    X(SHUTDOWN, "shutdown", "streams->shutdown", adapter->streams && adapter->streams->shutdown)   \
    X(SIGNAL, "signal", "signals", adapter->signals)                                               \
    X(CHILD, "child", "children", adapter->children)                                               \
    X(SPAWN, "spawn", "children->spawn", adapter->children && adapter->children->spawn)            \
    X(FORK, "fork", "on_fork", adapter->on_fork)                                                   \
    X(LARGEST_DELAY, "largest-delay", "timer_start_largest", adapter->timer_start_largest)         \
    X(TRY_WRITE, "try-write", "streams->try_write",                                                \
      adapter->streams && adapter->streams->try_write)                                             \
    X(BIND, "bind", "stream_bind", adapter->streams && adapter->stream_bind)                       \
    X(PASSING, "passing", "passing", adapter->streams && adapter->passing)                         \
    X(PASSING_MANY, "passing-many", "passing->takes_many",                                         \
      adapter->streams && adapter->passing && adapter->passing->takes_many)                        \
    X(UNREF_INPUT, "unref-input", "set_input_ref", adapter->set_input_ref)                         \
    X(CHILDREN_ANYWHERE, "children-anywhere", "LC_CHILDREN_ON_MANY_LOOPS",                         \
      adapter->children && (adapter->traits & LC_CHILDREN_ON_MANY_LOOPS) != 0)

#define CAPABILITY_ENUMERATOR(id, ...) CAP_##id,
enum capability {
    CAPABILITIES(CAPABILITY_ENUMERATOR) CAP_COUNT
};

/* A set of capabilities. */
typedef uint64_t capabilities;
#define NEEDS(name) ((capabilities)1 << CAP_##name)
_Static_assert(CAP_COUNT <= 64, "a set has a bit for each capability");

/* From best to worst. */
enum support {
    SUPPORT_NATIVE,
    SUPPORT_LAYERED,
    SUPPORT_ABSENT,
};

struct support_table {
    capabilities native, layered;
};

struct support_table support_table_of(const lc_adapter *adapter);

/* What the layer can add to a set of native capabilities. */
struct support_table support_table_for(capabilities native);

/* The worst support of any capability in the set. */
enum support support_for(struct support_table table, capabilities needs);

const char *capability_name(enum capability capability);

/* The members or traits of lc_adapter that make it native. */
const char *capability_members(enum capability capability);

extern const char *const support_names[];

#endif
