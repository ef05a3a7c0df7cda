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
    /* These act on what a name stands for. */
    OP_CLEAR,
    OP_REFRESH,
    OP_REF,
    OP_UNREF,
    OP_RELEASE,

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

enum {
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
    return op <= OP_CLOSE;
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
