/* Keeps calls on one file in the order they were started, though the pool runs jobs side by side.
 */
#ifndef PL_ORDER_H
#define PL_ORDER_H

#include "module.h"

enum access {
    ACCESS_FREE,  /* waits for nothing */
    ACCESS_READ,  /* at the descriptor's position; waits for the earlier such reads */
    ACCESS_WRITE, /* waits for the earlier writes */
    ACCESS_CLOSE, /* waits for everything earlier */
};

/* A call's place among the outstanding calls of the process. */
struct place {
    pl_link link;
    enum access access;
    int fd;           /* if there is no path */
    const char *path; /* or NULL */
};

/* As pl_request_queue. On success the call has the last place. */
int pl_order_queue(pl_op *op, struct pool_request *request, struct place *place,
                   int64_t (*work)(struct pool_request *request));

/* Takes the last place for a call that has no job. */
void pl_order_take(struct place *place);

/* Blocks until the call may be made. */
void pl_order_wait(const struct place *place);

/* Once the call has been made, or cancelled. */
void pl_order_leave(struct place *place);

#endif
