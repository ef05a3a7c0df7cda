/* A pool of workers. Each gets one call at a time as a message, and answers with the result. */
#include <phaseloop/worker.h>

#include "module.h"

struct call {
    pl_workers_fn *function;
    void *argument;
    int64_t result;
};

/* One worker, or room for one. */
struct worker_slot {
    pl_workers *pool;
    pl_op thread, reply;
    bool is_running, awaits_reply;
    int status; /* of the last worker that ended */
    pl_port *port;
    pl_op *call;
    void *block;
};

struct pl_workers {
    pl_loop *loop;
    pl_link queue;
    size_t queued, queue_limit;
    unsigned size;
    bool closed;
    pl_hook before_free, after_adopt;
    struct worker_slot slots[];
};

/* ---- On a worker ---------------------------------------------------------------------------- */

static void set_flag(pl_loop *loop, pl_op *op, int64_t result)
{
    *(bool *)op->data = true;
}

/* Turn by turn, so that a handle which a call left active does not hold up the next call. */
static int64_t next_call(pl_loop *loop, pl_port *parent, void **block)
{
    bool arrived = false;
    pl_op op = {.done = set_flag, .data = &arrived};
    int error = 0;
    pl_port_receive(loop, &op, parent, block);
    while (!arrived) {
        int status = pl_run_once(loop);
        if (pl_is_inherited(loop))
            return -ECHILD;
        if (status < 0 && pl_op_cancel(&op) == 0)
            error = status;
    }
    return error != 0 ? error : op.result;
}

static int run_calls(pl_loop *loop, pl_port *parent, void *unused)
{
    for (;;) {
        void *block = NULL;
        int64_t size = next_call(loop, parent, &block);
        if (size < 0 || block == NULL)
            return (int)size;
        struct call *call = block;
        call->result = call->function(loop, call->argument);
        int error = pl_is_inherited(loop) ? -ECHILD : pl_port_transfer(parent, call, sizeof *call);
        if (error != 0) {
            free(call);
            return error;
        }
    }
}

/* ---- On the pool's loop --------------------------------------------------------------------- */

static void close_worker_port(struct worker_slot *slot)
{
    pl_port_close(slot->port);
    slot->port = NULL;
}

static bool is_unused(const struct worker_slot *slot)
{
    return !slot->is_running && !slot->awaits_reply;
}

/* A running worker if one is idle, else an unused slot, else NULL. */
static struct worker_slot *find_available_slot(pl_workers *pool)
{
    struct worker_slot *unused = NULL;
    for (struct worker_slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        if (slot->call == NULL && slot->port != NULL)
            return slot;
        if (unused == NULL && is_unused(slot))
            unused = slot;
    }
    return unused;
}

/* The workers' own hooks have already detached their ports from the loop. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    pl_workers *pool = hook->data;
    for (struct worker_slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        close_worker_port(slot);
        free(slot->block);
    }
    pool->loop = NULL;
    pool->size = 0;
    list_init(&pool->queue);
    if (pool->closed)
        free(pool);
}

static void on_loop_adopted(pl_loop *loop, pl_hook *hook);

static void stop_hooks(pl_workers *pool)
{
    pl_hook_stop(pool->loop, &pool->before_free);
    pl_hook_stop(pool->loop, &pool->after_adopt);
}

/* Hooks run in the order they were started, and these must follow those of the workers. */
static void restart_hooks(pl_workers *pool)
{
    stop_hooks(pool);
    release_with_loop(pool->loop, &pool->before_free, on_loop_freed, pool);
    call_when_adopted(pool->loop, &pool->after_adopt, on_loop_adopted, pool);
}

static int refuse_cancel(pl_op *op, int reason)
{
    return -EBUSY;
}

static void assign(struct worker_slot *slot, pl_op *op)
{
    pl_loop *loop = slot->pool->loop;
    pl_op_detach(op);
    op->cancel = refuse_cancel;
    slot->call = op;
    if (!slot->is_running) {
        slot->is_running = true;
        pl_worker_start(loop, &slot->thread, run_calls, NULL, &slot->port);
        restart_hooks(slot->pool);
    }
    if (slot->port == NULL)
        return; /* the result of `thread` will give the reason */
    struct call call = {(pl_workers_fn *)op->function, op->buffer, 0};
    int error = pl_port_send(slot->port, &call, sizeof call);
    if (error == 0) {
        slot->awaits_reply = true;
        pl_port_receive(loop, &slot->reply, slot->port, &slot->block);
    } else if (error != -EPIPE) {
        slot->call = NULL;
        pl_op_end(op, error);
    }
}

static void close_idle_workers(pl_workers *pool)
{
    bool is_empty = true;
    for (struct worker_slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        if (slot->call == NULL)
            close_worker_port(slot);
        is_empty = is_empty && is_unused(slot);
    }
    if (!is_empty)
        return;
    if (pool->loop != NULL)
        stop_hooks(pool);
    free(pool);
}

/* May free the pool. */
static void dispatch(pl_workers *pool)
{
    for (struct worker_slot *slot; pool->queued > 0 && (slot = find_available_slot(pool)) != NULL;
         pool->queued--)
        assign(slot, first_op(&pool->queue));
    if (pool->closed)
        close_idle_workers(pool);
}

/* A worker's end and the failure of its reply come in either order. The later one resets the slot.
 */
static void reset_if_unused(struct worker_slot *slot)
{
    if (is_unused(slot)) {
        if (slot->call != NULL)
            pl_op_end(slot->call, slot->status);
        slot->call = NULL;
        close_worker_port(slot);
    }
    dispatch(slot->pool);
}

static void on_worker_ended(pl_loop *loop, pl_op *op, int64_t status)
{
    struct worker_slot *slot = op->data;
    slot->is_running = false;
    slot->status = (int)status;
    reset_if_unused(slot);
}

static void on_reply(pl_loop *loop, pl_op *op, int64_t size)
{
    struct worker_slot *slot = op->data;
    slot->awaits_reply = false;
    if (size >= 0) {
        const struct call *call = slot->block;
        pl_op_end(slot->call, call->result);
        slot->call = NULL;
        free(slot->block);
        slot->block = NULL;
    }
    reset_if_unused(slot);
}

static void clear_slot(pl_workers *pool, struct worker_slot *slot)
{
    *slot = (struct worker_slot){
        .pool = pool,
        .thread = {.done = on_worker_ended, .data = slot},
        .reply = {.done = on_reply, .data = slot},
    };
}

static void end_queue(pl_workers *pool, int reason)
{
    pool->queued = 0;
    pl_op_end_all(&pool->queue, reason);
}

/* The workers and all calls stay with the parent. The workers' own hooks have ended their ops.
 * Those results are dropped, so that the slots are free for a call that follows at once. */
static void on_loop_adopted(pl_loop *loop, pl_hook *hook)
{
    pl_workers *pool = hook->data;
    for (struct worker_slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        close_worker_port(slot);
        if (slot->is_running)
            pl_op_detach(&slot->thread);
        if (slot->awaits_reply)
            pl_op_detach(&slot->reply);
        if (slot->call != NULL)
            pl_op_end(slot->call, -ECHILD);
        free(slot->block);
        clear_slot(pool, slot);
    }
    end_queue(pool, -ECHILD);
    dispatch(pool);
}

int pl_workers_new(pl_loop *loop, unsigned threads, size_t queue_limit, pl_workers **result)
{
    if (threads == 0 || threads > PL_POOL_MAX)
        return -EINVAL;
    pl_workers *pool = calloc(1, sizeof *pool + threads * sizeof(struct worker_slot));
    if (pool == NULL)
        return -ENOMEM;
    *pool = (pl_workers){.loop = loop, .queue_limit = queue_limit, .size = threads};
    list_init(&pool->queue);
    for (struct worker_slot *slot = pool->slots; slot < pool->slots + threads; slot++)
        clear_slot(pool, slot);
    restart_hooks(pool);
    *result = pool;
    return 0;
}

static int leave_queue(pl_op *op, int reason)
{
    pl_workers *pool = op->owner;
    pool->queued--;
    return pl_op_end(op, reason);
}

int pl_workers_run(pl_loop *loop, pl_op *op, pl_workers *workers, pl_workers_fn *function,
                   void *argument)
{
    int status;
    if (!pl_op_begin(loop, op, workers, leave_queue, &status))
        return status;
    if (loop != workers->loop)
        return pl_op_end(op, -EXDEV);
    if (workers->queued >= workers->queue_limit && find_available_slot(workers) == NULL)
        return pl_op_end(op, -EAGAIN);
    op->function = (void (*)(void))function;
    op->buffer = argument;
    list_append(&workers->queue, &op->link);
    workers->queued++;
    dispatch(workers);
    return 0;
}

void pl_workers_close(pl_workers *workers)
{
    workers->closed = true;
    end_queue(workers, -ECANCELED);
    close_idle_workers(workers);
}
