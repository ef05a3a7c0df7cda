/* One way in which the two sides of a `race` can interleave. No GLib here. */
#ifndef SPEC_SCHEDULE_H
#define SPEC_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

enum side {
    SIDE_LOOP,  /* the loop's thread */
    SIDE_OTHER, /* the thread of the `race`, and those of the library */
};

enum {
    PREEMPTION_LIMIT = 2,
    OBJECT_NAME_SIZE = 96,
    CODE_OBJECT_LIMIT = 64,
    RECORDED_POINT_LIMIT = 1 << 14,
};

/* A side is held before it executes this instruction for the Nth time. */
struct preemption {
    char object[OBJECT_NAME_SIZE]; /* the name of the adapter's file, or of a library's */
    uint32_t offset, occurrence;
};

/* One side starts, and the other waits until that is held or has come to rest. The second
 * preemption is of the second side, and lets the first go on. */
struct schedule {
    enum side first;
    unsigned count;
    struct preemption preemptions[PREEMPTION_LIMIT];
};

static inline enum side side_held_in(const struct schedule *schedule, unsigned index)
{
    return (enum side)((schedule->first + index) % 2);
}

#endif
