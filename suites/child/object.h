/* What a scenario's statements make and act on. */
#ifndef CHILD_OBJECT_H
#define CHILD_OBJECT_H

#include "adapters/harness/child/handle.h"
#include "suites/child/endpoint.h"
#include "suites/child/peer.h"

/* What one execution of a scheduling statement made. It is never freed. */
struct object {
    struct handle *handle;
    const struct statement *statement;
    struct object *older;
    struct peer *peer;         /* or NULL */
    struct endpoint *endpoint; /* or NULL */
    int fd;                    /* one that the harness must close, or -1 */
    bool is_cleared;           /* changed under `senders_lock` */
    bool is_released;          /* of a hold, under `progress_lock` */
    uint32_t calls, sends;     /* that have begun, likewise */
    struct object *older_hold;
    struct stream_progress *stream; /* or NULL */
};

/* Does a statement, whose target has been made if it has one. It returns 0; or, if the call has
 * given the last word on what it started, the outcome with which the body must now be run. */
typedef unsigned statement_fn(const struct statement *statement, struct object *target);

/* The state of the run, which the interpreter sets up. */
struct scenario {
    const struct statement *statements;
    uint32_t word_count;
    struct object **named; /* by word */
    struct object *newest;
    struct loop *loop; /* on which handles are made, and which runs and stops */
    handle_fn *callback;
    bool has_fresh_clock;
    struct peers peers;
    /* A thread reads while it sends, so that no handle is stopped under it. */
    pthread_rwlock_t senders_lock;
    /* For those that wait for a release, a call, or the end. */
    pthread_mutex_t progress_lock;
    pthread_cond_t progress;
};

extern struct scenario scenario;

/* This runs as the process starts. Call it again in a fork, whose locks other threads may hold. */
void scenario_reset_locks(void);

/* Makes the statement's object, with a handle that has not been started, and names it. */
struct object *object_new(const struct statement *statement);

/* NULL for a handle that a probe has made. */
struct object *object_of(const struct handle *handle);

/* Marks it as cleared or as not, when no other thread is sending to it. */
void object_set_cleared(struct object *object, bool is_cleared);

/* Call this before a send. False if it has been cleared. */
bool object_note_send(struct object *object);

/* Gives it a peer, and returns the near end. */
int object_connect(struct object *object, enum channel channel);

/* Closes what the harness has opened for every object. */
void objects_close(void);

/* For the result of one of libc's calls. */
int require_call(int result, const char *action);

#endif
