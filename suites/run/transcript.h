/* From the events that a driver writes to a history. A driver names only statements and handles,
 * and the rest of each event follows from the program. */
#ifndef RUN_TRANSCRIPT_H
#define RUN_TRANSCRIPT_H

#include "spec/lang/program.h"

struct transcript {
    const struct program *program;
    GArray *events, *thread_events; /* struct event */
    GArray *handles;                /* the EVENT_SCHEDULE of each, with its current `argument` */
    uint64_t used_signals;          /* as bits */
    bool has_exit;
};

void transcript_open(struct transcript *transcript, const struct program *program);
void transcript_clear(struct transcript *transcript);

/* The type of the event that a driver calls by this name, or EVENT_NONE. */
enum event_type transcript_type_named(const char *name);

/* The outcome that a driver calls by this name, or 0. */
unsigned transcript_outcome_named(const char *name);

/* Adds an event, whose `argument` is an outcome or 0. One that no run of the program could have
 * leaves a history that is not sound. */
void transcript_add(struct transcript *transcript, struct event event);

/* Writes the history, with the events of other threads in their places. There must be room for
 * EVENT_LIMIT events. */
void transcript_write(struct transcript *transcript, struct event *history);

#endif
