/* SPDX-License-Identifier: MIT */
/* Async functions, as coroutines with stacks of their own. */
#ifndef PHASELOOP_AWAIT_H
#define PHASELOOP_AWAIT_H

#include <phaseloop/promise.h>

PL_BEGIN_API

#define PL_STACK_DEFAULT 262144

typedef struct pl_coroutine pl_coroutine;
typedef pl_outcome pl_async_fn(pl_loop *loop, pl_coroutine *self, void *data);

/* Runs `body` at once, up to its first await. What it returns resolves `*result`, which may be
 * NULL. A `stack_size` of 0 means the default; an overflow hits guard pages, and is SIGSEGV. Fails
 * with -ENOMEM, and `body` has then not run.
 *
 * A coroutine cannot be cancelled from outside, because C cannot unwind it. Cancel what it awaits.
 */
int pl_async(pl_loop *loop, pl_async_fn *body, void *data, size_t stack_size, pl_promise **result);

/* Only the coroutine itself may call these two. Each resumes in a microtask. */

/* Takes over one reference to the promise. */
pl_outcome pl_await(pl_coroutine *self, pl_promise *promise);

/* Gives the result of an op that was started, in place of its `done`, which is not called. If the
 * op has already ended, that result comes back at once. */
int64_t pl_await_op(pl_coroutine *self, pl_op *op);

PL_END_API

#endif
