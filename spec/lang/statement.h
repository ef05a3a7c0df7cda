/* One statement of a flat program, as the parent hands it to a child. No GLib here. */
#ifndef LANG_STATEMENT_H
#define LANG_STATEMENT_H

#include <stdbool.h>
#include <stdint.h>

enum op {
    /* These schedule their body as a callback. */
    OP_TICK,
    OP_MICRO,
    OP_TIMEOUT,
    OP_INTERVAL,
    OP_PENDING,
    OP_IO,
    OP_WORK,
    OP_HOLD,
    OP_IMMEDIATE,
    OP_CLOSE,
    OP_BEFORE_EXIT,
    OP_CHILD,
    OP_WATCH,
    OP_WATCH_PIPE,
    OP_STREAM,
    OP_SIGNAL,
    /* These act on what a name stands for. */
    OP_CLEAR,
    OP_REFRESH,
    OP_REF,
    OP_UNREF,
    OP_RELEASE,
    OP_SEND,
    OP_SEND_LATER,
    OP_HANG_UP,
    /* These measure. */
    OP_WITHIN,
    OP_BEYOND,
    OP_ON_TIME,
    OP_CPU_START,
    OP_CPU_UNDER,

    OP_RELEASE_ALL,
    OP_POOL_ENV,
    OP_LOG,
    OP_SPIN,
    OP_DEF,
    OP_CALL,
    OP_REPEAT,
    OP_FIRST,
    OP_AT,
    OP_SCRIPT, /* statement 0, whose body is the whole program */
    OP_COUNT
};

/* A set of ops. */
typedef uint64_t op_set;
#define OP_BIT(op) ((op_set)1 << (op))

enum {
    SCHEDULING_OPS = OP_SIGNAL + 1,
    NO_WORD = 0,
    DEPTH_LIMIT = 100000, /* bodies that are open at once, through `call` too */
};

/* Statements are in source order. A body is those from the next one up to `end`. */
struct statement {
    uint64_t number; /* nanoseconds, a count, or the index of the `def` that is called */
    enum op op;
    uint32_t end;
    uint32_t word; /* a label or a name, as an index into the program's words */
    uint32_t line, column;
};

static inline bool op_schedules(enum op op)
{
    return op <= OP_SIGNAL;
}

/* A watcher calls back for what is sent to it, until it is cleared or its input ends. */
static inline bool op_is_watcher(enum op op)
{
    return op >= OP_WATCH && op <= OP_SIGNAL;
}

/* Its callback runs in poll, when something outside the loop has happened. */
static inline bool op_is_external(enum op op)
{
    return op == OP_CHILD || op_is_watcher(op);
}

static inline bool op_measures(enum op op)
{
    return op >= OP_WITHIN && op <= OP_CPU_UNDER;
}

static inline bool op_is_timer(enum op op)
{
    return op == OP_TIMEOUT || op == OP_INTERVAL;
}

static inline bool op_is_job(enum op op)
{
    return op == OP_WORK || op == OP_HOLD;
}

/* Ticks and microtasks run in a checkpoint. All other callbacks run in a phase. */
static inline bool op_is_checkpoint(enum op op)
{
    return op == OP_TICK || op == OP_MICRO;
}

#endif
