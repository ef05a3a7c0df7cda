/* SPDX-License-Identifier: MIT */
/*
 * Promises. Each step takes as many microtasks as it does in Node.
 *
 * A promise is counted. Every call that stores one in `*result` hands over a reference; pass NULL
 * if you need none. Such a call fails only with -ENOMEM. A pending promise that loses its last
 * reference is rejected with -ECANCELED, so that no handler is lost. Release promises before the
 * last run of their loop. A promise is not cancelled: cancel the operation behind it.
 */
#ifndef PHASELOOP_PROMISE_H
#define PHASELOOP_PROMISE_H

#include <phaseloop/op.h>

PL_BEGIN_API

typedef struct pl_promise pl_promise;

/* A value, an error, or another promise to adopt. */
typedef struct pl_outcome {
    int error; /* a negative errno rejects */
    union {    /* the value; what it points to stays the caller's */
        int64_t number;
        void *pointer;
    };
    pl_promise *adopt; /* if set, the rest is ignored, and one reference is taken over */
} pl_outcome;

int pl_promise_new(pl_loop *loop, pl_promise **result);
pl_promise *pl_promise_retain(pl_promise *promise);
void pl_promise_release(pl_promise *promise); /* NULL is allowed */

/* For a promise from pl_promise_new. Only the first call counts. A promise that adopts itself is
 * rejected with -EDEADLK. */
void pl_promise_resolve(pl_promise *promise, pl_outcome outcome);

/* A `done` for any op whose `data` is a promise. It rejects with a negative result, fulfils with
 * any other, and releases the promise once. */
void pl_promise_settle(pl_loop *loop, pl_op *op, int64_t result);

/* False while the promise is pending. This does not count as handling a rejection. */
bool pl_promise_outcome(const pl_promise *promise, pl_outcome *outcome);

/* What a handler returns resolves the next promise. A NULL handler passes the outcome on. */
typedef pl_outcome pl_handler_fn(pl_loop *loop, pl_outcome outcome, void *data);

int pl_promise_then(pl_promise *promise, pl_handler_fn *on_value, pl_handler_fn *on_error,
                    void *data, pl_promise **result);
int pl_promise_catch(pl_promise *promise, pl_handler_fn *on_error, void *data, pl_promise **result);

/* The outcome passes on once the handler's own has settled, unless that is an error. */
int pl_promise_finally(pl_promise *promise, pl_handler_fn *handler, void *data,
                       pl_promise **result);

/*
 *               fulfils                               rejects
 * all           with `count`, once all have           with the first error
 * all_settled   with `count`, once all have settled   never
 * any           with the first value                  with the last error, or -ENOENT for no input
 * race          as the first to settle does
 *
 * The inputs stay the caller's: read their values with pl_promise_outcome.
 */
int pl_promise_all(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result);
int pl_promise_all_settled(pl_loop *loop, pl_promise *const *inputs, size_t count,
                           pl_promise **result);
int pl_promise_any(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result);
int pl_promise_race(pl_loop *loop, pl_promise *const *inputs, size_t count, pl_promise **result);

/* The hook runs, on the promise's own loop, for a rejection that has no handler by the end of its
 * checkpoint. It serves the whole process. Without one, a line goes to standard error. */
typedef void pl_unhandled_fn(pl_loop *loop, pl_promise *promise, int error);
void pl_on_unhandled_rejection(pl_unhandled_fn *hook);

PL_END_API

#endif
