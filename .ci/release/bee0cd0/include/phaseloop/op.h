/* SPDX-License-Identifier: MIT */
/*
 * An operation: something that is started now and has one result later. All modules use it.
 *
 * Set `done`, `data` and `abort` as needed, zero the rest, and pass the op to a call that starts
 * it. That call returns -EBUSY if the op is still outstanding, and otherwise 0. Then `done` runs
 * exactly once, and never from within a call of yours. Every failure is a negative errno in its
 * result; one that is known at once arrives in the pending phase.
 *
 * Keep the op, its loop and every buffer that it was given in place until `done` begins. From then
 * on it may be freed or started again.
 */
#ifndef PHASELOOP_OP_H
#define PHASELOOP_OP_H

#include <phaseloop/abort.h>

PL_BEGIN_API

typedef struct pl_op pl_op;
typedef void pl_op_fn(pl_loop *loop, pl_op *op, int64_t result);

struct pl_op {
    pl_op_fn *done; /* may be NULL */
    void *data;
    pl_abort *abort; /* may be NULL; it cancels the op, with its reason in place of -ECANCELED */

    /* Private. */
    pl_loop *loop;
    pl_link link;
    pl_task task;
    pl_abort_listener listener;
    int (*cancel)(pl_op *op, int reason);
    void (*function)(void);
    void *owner, *buffer;
    size_t size;
    int64_t result;
};

/* On success the result will be -ECANCELED, unless the call that started the op says otherwise.
 * Fails with -EALREADY if the result is decided or the op is not outstanding, and with -EBUSY if
 * the work has begun and cannot be interrupted; its own result then stands. */
int pl_op_cancel(pl_op *op);

/* A timer as an operation, with the same rule for its delay. The result is 0, in the timers phase.
 */
int pl_sleep(pl_loop *loop, pl_op *op, uint64_t delay_ms);

/* A job as an operation. The result is what `work` returns on a pool thread. It can be cancelled
 * until a thread takes it. */
typedef int64_t pl_compute_fn(void *argument);
int pl_work(pl_loop *loop, pl_op *op, pl_job_kind kind, pl_compute_fn *work, void *argument);

PL_END_API

#endif
