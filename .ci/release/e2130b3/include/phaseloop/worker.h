/* SPDX-License-Identifier: MIT */
/* Workers: threads with loops of their own, and a pool of them. */
#ifndef PHASELOOP_WORKER_H
#define PHASELOOP_WORKER_H

#include <phaseloop/op.h>

PL_BEGIN_API

/* One end of the channel between a worker and its parent. It belongs to that side's thread. */
typedef struct pl_port pl_port;

/* Runs on the new thread, with the signal mask of the thread that started it. It runs `loop`
 * itself, and returns with no operation outstanding. The loop and the port are then freed for it.
 */
typedef int pl_worker_fn(pl_loop *loop, pl_port *parent, void *argument);

/* The result, once the thread has ended, is what `body` returned, or why it could not start.
 * `*port` is NULL in that last case, and otherwise the caller's to close.
 *
 * A thread cannot be stopped by force. A cancel makes its receives fail with the reason, once it
 * has read what was sent, and the result is still what `body` returns. */
int pl_worker_start(pl_loop *loop, pl_op *op, pl_worker_fn *body, void *argument, pl_port **port);

/* Messages arrive whole and in order, and queue without limit. A send copies the bytes. A transfer
 * hands over a block from malloc, unless it fails. Both fail with -ENOMEM, or with -EPIPE once the
 * other end is closed. */
int pl_port_send(pl_port *port, const void *bytes, size_t size);
int pl_port_transfer(pl_port *port, void *block, size_t size);

/* The result is the size of the next message, and `*block` is then the caller's to free. It is
 * -EPIPE after the last message of a closed end, and -EBUSY for a second receive at a time. */
int pl_port_receive(pl_loop *loop, pl_op *op, pl_port *port, void **block);

/* For the parent's end; NULL is allowed. Cancels its receive and drops what it has not read.
 * If the parent's loop is freed first, the worker sees a closed port, and this still frees it. */
void pl_port_close(pl_port *port);

/* ---- A pool of workers, for computing that must not hold up the loop or the thread pool ------ */

typedef struct pl_workers pl_workers;

/* Runs on a worker, and may run that worker's loop. */
typedef int64_t pl_workers_fn(pl_loop *loop, void *argument);

/* Workers start as they are needed, and keep the loop alive until the pool is closed. At most
 * `queue_limit` calls wait for one. `threads` outside 1 ... PL_POOL_MAX is -EINVAL. */
int pl_workers_new(pl_loop *loop, unsigned threads, size_t queue_limit, pl_workers **result);

/* The result is what `function` returns, or -EAGAIN if the queue is full. Calls begin in order, and
 * can be cancelled until they do. */
int pl_workers_run(pl_loop *loop, pl_op *op, pl_workers *workers, pl_workers_fn *function,
                   void *argument);

/* Cancels the calls that wait. The loop frees the pool once those that have begun are done.
 * If the loop is freed first, the workers end, and this still frees the pool. */
void pl_workers_close(pl_workers *workers);

PL_END_API

#endif
