/* What happened in one run, as the child records it. No GLib here. */
#ifndef SPEC_HISTORY_H
#define SPEC_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_type {
    EVENT_NONE,     /* not written yet: the history ends here */
    EVENT_SCHEDULE, /* before the call; `value` is the loop's own time */
    EVENT_REFRESH,  /* likewise */
    EVENT_ARMED,    /* the call that started or refreshed a timer has returned */
    EVENT_CLEAR,    /* after the call; `value` is its lc_answer */
    EVENT_REF,
    EVENT_UNREF,
    EVENT_RELEASE,
    EVENT_SEND,
    EVENT_HANG_UP,
    EVENT_MEASURE, /* `value` is the processor time, or for `on-time` the loop's promise */
    /* Of a callback. For a timer `value` is the loop's own time, and for a child its exit status.
     * For a watcher it is how many bytes or signals it got, which is 0 at the end of the input. */
    EVENT_BEGIN,
    EVENT_END,
    EVENT_LOG,
    EVENT_EXIT,
    EVENT_WORK_BEGIN, /* these come from any thread; `value` is 1 on the loop's own */
    EVENT_WORK_END,
    EVENT_WRONG_THREAD, /* a callback came on another thread, and the run was ended */
    /* These come only from the simulated clock, and concern no handle. */
    EVENT_WAIT,  /* before a sleep or a spin; `value` is the wait's timeout, or UINT64_MAX */
    EVENT_SLEEP, /* the loop is about to sleep; `value` is for how long, or UINT64_MAX */
    EVENT_PAUSE, /* and is then paused for `value` more, as it keeps waking for nothing */
    EVENT_SPIN,  /* it has polled hundreds of times, with no sleep and no callback */
    EVENT_TYPES
};

/* Handle 0 is the main script. The others count up from 1 as they are scheduled. */
struct event {
    uint64_t time; /* nanoseconds on the monotonic clock, from any epoch */
    uint64_t value;
    uint32_t handle;
    uint32_t statement : 24;
    uint32_t type : 8;
};

enum {
    EVENT_LIMIT = 1 << 24,
    STATUS_KILLED = 256, /* a child's value is this plus the signal that ended it */
};

/* A watcher's value for an error, wrong bytes, or too many spurious calls. */
#define INPUT_FAILED UINT64_MAX

static inline bool event_is_of_clock(const struct event *event)
{
    return event->type >= EVENT_WAIT && event->type <= EVENT_SPIN;
}

struct history {
    const struct event *events; /* the first is the script's EVENT_BEGIN */
    uint32_t length;
};

#endif
