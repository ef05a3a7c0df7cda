/* What the modules share. Of the core they use its public calls, and its header of lists. */
#ifndef PL_MODULE_H
#define PL_MODULE_H

#include <errno.h>
#include <phaseloop/op.h>
#include <stdlib.h>

#include "../src/list.h"

#define NS_PER_MS UINT64_C(1000000)

/* Calls `release` if the loop is freed before the hook is stopped. The caller's handles and ops may
 * be gone by then, so `release` must not touch them, nor stop a timer that may be linked to them.
 */
static inline void release_with_loop(pl_loop *loop, pl_hook *hook, pl_hook_fn *release, void *data)
{
    hook->data = data;
    pl_hook_start(loop, hook, PL_BEFORE_FREE, release);
}

/* Calls `callback` in a forked child that adopts the loop. Do not stop this hook while the loop is
 * being freed: it may be linked to the caller's. */
static inline void call_when_adopted(pl_loop *loop, pl_hook *hook, pl_hook_fn *callback, void *data)
{
    hook->data = data;
    pl_hook_start(loop, hook, PL_AFTER_ADOPT, callback);
}

/* Lists in the caller's structures start out zeroed. */
static inline pl_link *ensure_list(pl_link *list)
{
    if (list->next == NULL)
        list_init(list);
    return list;
}

/* NULL if the list is empty. */
static inline pl_op *first_op(pl_link *list)
{
    return list_is_empty(ensure_list(list)) ? NULL : PL_OWNER(pl_op, list->next);
}

/* A system call's result, with the negative errno in place of -1. */
static inline int64_t or_errno(int64_t result)
{
    return result < 0 ? -errno : result;
}

/* Arranges for the op to end and returns 0, or returns -EBUSY. It calls none of the user's code. */
typedef int pl_cancel_fn(pl_op *op, int reason);

/* True if the caller is to go on and start the work. Otherwise it returns `*status`: the op is
 * outstanding, or its signal was aborted and it has been ended. An op with no `cancel` ignores its
 * signal. */
bool pl_op_begin(pl_loop *loop, pl_op *op, void *owner, pl_cancel_fn *cancel, int *status);

/* Takes the op off its list, if any, and delivers the result in the pending phase. Returns 0. */
int pl_op_end(pl_op *op, int64_t result);
void pl_op_end_all(pl_link *list, int64_t result);

/* The `cancel` of an op that only waits in a list. */
int pl_op_cancel_waiting(pl_op *op, int reason);

/* Calls `done` now, which may free anything: use it only at the end of one of the loop's callbacks.
 */
void pl_op_deliver(pl_op *op, int64_t result);

/* Takes the op off its list. It can no longer be cancelled. */
void pl_op_detach(pl_op *op);

/* An op's job on the pool: the first member of a block from calloc, which is freed after it. */
struct pool_request {
    pl_job job;
    pl_op *op; /* NULL once the op has ended without it */
    int64_t (*work)(struct pool_request *request);
    void (*collect)(
        struct pool_request *request); /* optional; on the loop's thread, before the result */
    int64_t result;
    int reason;
};

/* The op has begun. If this fails, which a NULL request does, the request is freed. */
int pl_request_queue(pl_op *op, struct pool_request *request, pl_job_kind kind,
                     int64_t (*work)(struct pool_request *request));
int pl_request_cancel(pl_op *op, int reason);

/* The same, but a failure ends the op. Returns 0. */
int pl_request_start(pl_op *op, struct pool_request *request, pl_job_kind kind,
                     int64_t (*work)(struct pool_request *request));

#endif
