/* Starting and ending an operation, and the two simplest operations: a timer and a job. */
#include "module.h"

static void on_abort(pl_loop *loop, pl_abort_listener *listener, int reason)
{
    pl_op *op = listener->data;
    op->cancel(op, reason);
}

bool pl_op_begin(pl_loop *loop, pl_op *op, void *owner, pl_cancel_fn *cancel, int *status)
{
    *status = op->loop != NULL ? -EBUSY : 0;
    if (*status != 0)
        return false;
    op->loop = loop;
    op->owner = owner;
    op->cancel = cancel;
    op->result = 0;
    op->task.data = op;
    op->listener.data = op;
    list_init(&op->link);
    if (op->abort == NULL || cancel == NULL)
        return true;
    int reason = pl_abort_listen(loop, op->abort, &op->listener, on_abort);
    if (reason != 0)
        pl_op_end(op, reason);
    return reason == 0;
}

void pl_op_detach(pl_op *op)
{
    list_remove(&op->link);
    list_init(&op->link);
    pl_abort_unlisten(op->loop, &op->listener);
    pl_task_cancel(op->loop, &op->task);
    op->cancel = NULL;
}

void pl_op_deliver(pl_op *op, int64_t result)
{
    pl_loop *loop = op->loop;
    pl_op_detach(op);
    op->loop = NULL;
    op->result = result;
    if (op->done != NULL)
        op->done(loop, op, result);
}

static void on_pending(pl_loop *loop, pl_task *task)
{
    pl_op *op = task->data;
    pl_op_deliver(op, op->result);
}

int pl_op_end(pl_op *op, int64_t result)
{
    pl_op_detach(op);
    op->result = result;
    return pl_task_queue(op->loop, &op->task, PL_PENDING, on_pending);
}

void pl_op_end_all(pl_link *list, int64_t result)
{
    for (pl_op *op; (op = first_op(list)) != NULL;)
        pl_op_end(op, result);
}

int pl_op_cancel_waiting(pl_op *op, int reason)
{
    return pl_op_end(op, reason);
}

int pl_op_cancel(pl_op *op)
{
    return op->cancel != NULL ? op->cancel(op, -ECANCELED) : -EALREADY;
}

/* ---- Timers --------------------------------------------------------------------------------- */

struct sleeper {
    pl_timer timer;
    pl_hook before_free;
};

static void free_sleeper(pl_loop *loop, struct sleeper *sleeper)
{
    pl_timer_stop(loop, &sleeper->timer);
    pl_hook_stop(loop, &sleeper->before_free);
    free(sleeper);
}

static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    free(hook->data);
}

static int cancel_sleep(pl_op *op, int reason)
{
    free_sleeper(op->loop, op->owner);
    return pl_op_end(op, reason);
}

static void on_slept(pl_loop *loop, pl_timer *timer)
{
    pl_op *op = timer->data;
    free_sleeper(loop, op->owner);
    pl_op_deliver(op, 0);
}

int pl_sleep(pl_loop *loop, pl_op *op, uint64_t delay_ms)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, cancel_sleep, &status))
        return status;
    struct sleeper *sleeper = calloc(1, sizeof *sleeper);
    if (sleeper == NULL)
        return pl_op_end(op, -ENOMEM);
    op->owner = sleeper;
    sleeper->timer.data = op;
    pl_timer_start(loop, &sleeper->timer, delay_ms, on_slept);
    release_with_loop(loop, &sleeper->before_free, on_loop_freed, sleeper);
    return 0;
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

static void run_request(pl_job *job)
{
    struct pool_request *request = job->data;
    request->result = request->work(request);
}

static void on_request_done(pl_loop *loop, pl_job *job, int status)
{
    struct pool_request *request = job->data;
    if (status != 0)
        request->result = request->reason;
    if (request->collect != NULL)
        request->collect(request);
    pl_op *op = request->op;
    int64_t result = request->result;
    free(request);
    if (op != NULL)
        pl_op_deliver(op, result);
}

int pl_request_queue(pl_op *op, struct pool_request *request, pl_job_kind kind,
                     int64_t (*work)(struct pool_request *request))
{
    if (request == NULL)
        return -ENOMEM;
    op->owner = request;
    request->op = op;
    request->work = work;
    request->job.data = request;
    int error = pl_job_queue(op->loop, &request->job, kind, run_request, on_request_done);
    if (error != 0)
        free(request);
    return error;
}

int pl_request_start(pl_op *op, struct pool_request *request, pl_job_kind kind,
                     int64_t (*work)(struct pool_request *request))
{
    int error = pl_request_queue(op, request, kind, work);
    return error != 0 ? pl_op_end(op, error) : 0;
}

int pl_request_cancel(pl_op *op, int reason)
{
    struct pool_request *request = op->owner;
    int error = pl_job_cancel(&request->job);
    if (error == 0) {
        request->reason = reason;
        pl_op_detach(op);
    }
    return error;
}

static int64_t compute(struct pool_request *request)
{
    return ((pl_compute_fn *)request->op->function)(request->op->buffer);
}

int pl_work(pl_loop *loop, pl_op *op, pl_job_kind kind, pl_compute_fn *work, void *argument)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, pl_request_cancel, &status))
        return status;
    op->function = (void (*)(void))work;
    op->buffer = argument;
    return pl_request_start(op, calloc(1, sizeof(struct pool_request)), kind, compute);
}
