/* Waiting for a promise without allocating. */
#ifndef PL_REACTION_H
#define PL_REACTION_H

#include <phaseloop/promise.h>

#include "module.h"

struct reaction {
    pl_link link; /* `next` is NULL unless it is in a promise's list */
    pl_task task;
    pl_task_fn *callback;
    pl_outcome outcome;
};

/* Once `awaited` has settled, which a plain value or error has, the callback runs as a microtask,
 * with `data` in its task and the outcome in the reaction. */
void pl_react(pl_loop *loop, struct reaction *reaction, pl_outcome awaited, pl_task_fn *callback,
              void *data);

/* For a reaction that is about to be freed with its loop. */
void pl_reaction_abandon(const struct reaction *reaction);

/* Gives the caller's reference to `*result`, or drops it if that is NULL. Returns 0. */
int pl_promise_return(pl_promise *promise, pl_promise **result);

#endif
