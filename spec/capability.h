/* What a loop can do, and who does it: the library, the shared layer, or nobody. */
#ifndef SPEC_CAPABILITY_H
#define SPEC_CAPABILITY_H

#include <loopcheck/adapter.h>

enum capability {
    /* Each of these is also a kind of handle. */
    CAP_TIMEOUT,
    CAP_INTERVAL,
    CAP_IO,
    CAP_WAKE,
    CAP_JOB,
    CAP_SLOW_JOB,
    CAP_TICK,
    CAP_MICROTASK,
    CAP_PENDING,
    CAP_IMMEDIATE,
    CAP_CLOSE,
    CAP_IDLE,
    CAP_PREPARE,
    CAP_CHECK,
    CAP_BEFORE_EXIT,

    CAP_RESTART,
    CAP_NOW,
    CAP_UNREF,
    CAP_EXIT,
    CAP_TURN,
    CAP_STOP,
    CAP_JOB_CANCEL,
    CAP_SECOND_LOOP,
    CAP_RELEASE,
    CAP_STREAM,
    CAP_WRITE_QUEUE,
    CAP_SHUTDOWN,
    CAP_SIGNAL,
    CAP_CHILD,
    CAP_SPAWN,
    CAP_FORK,
    CAP_COUNT
};

/* A set of capabilities. */
typedef uint32_t capabilities;
#define NEEDS(name) ((capabilities)1 << CAP_##name)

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
