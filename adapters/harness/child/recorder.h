/* Writing the history. Any thread may record. In a benchmark's child, nothing is recorded. */
#ifndef CHILD_RECORDER_H
#define CHILD_RECORDER_H

#include <stdnoreturn.h>

#include "spec/history.h"

/* A handle, as the history knows it. One whose number is 0 leaves no events. */
struct identity {
    uint32_t number;
    uint32_t statement; /* that made it */
    uint8_t kind;       /* an enum kind */
};

extern bool is_recording;

/* The statement that this thread's events are put down to. */
extern _Thread_local uint32_t current_statement;

/* Begins the history with the script. Call it after calls_observe; there must be room for
 * EVENT_LIMIT events. */
void recorder_start(struct event *events);

/* Gives the handle the next number, and the current statement. */
void recorder_identify(struct identity *handle);

/* A null handle is the script. A callback that begins while the program is running ends the child.
 */
void record_event(enum event_type type, const struct identity *handle, uint64_t value,
                  uint64_t argument);

static inline void record(enum event_type type, const struct identity *handle, uint64_t value,
                          uint64_t argument)
{
    if (is_recording)
        record_event(type, handle, value, argument);
}

/* Says which loop the next events are of. */
void recorder_switch_to(uint32_t loop);

/* Ends the child, since the last event has shown a fault after which it cannot go on. */
noreturn void recorder_cut(void);

#endif
