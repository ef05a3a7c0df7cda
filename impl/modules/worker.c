/* A worker's thread, and the two ports between it and its parent. */
#include <phaseloop/worker.h>
#include <pthread.h>
#include <string.h>

#include "module.h"

struct message {
    pl_link link;
    void *block;
    size_t size;
};

struct pl_port {
    struct worker *worker;
    pl_port *peer;
    pl_loop *loop; /* NULL once that has been freed */
    pl_wake wake;
    pl_hook after_adopt;
    pl_op *receiver;

    /* Under the worker's lock. */
    pl_link messages;
    int end;     /* not 0 once no more will come: what a receive then gives */
    bool closed; /* its loop may be gone */
};

struct worker {
    pthread_mutex_t lock;
    pl_port outer, inner;
    pthread_t thread;
    pl_worker_fn *body;
    void *argument;
    int status;
    pl_wake exited;
    pl_op *op; /* NULL once the thread is joined */
    pl_hook before_free;
    unsigned generation; /* of the process that last used the lock */

    /* Under the lock. */
    unsigned owners;  /* the thread and the parent's port; the last of them frees this */
    bool has_ended;   /* the body has returned */
    bool is_orphaned; /* the parent's loop has been freed */
};

/* ---- The lock ------------------------------------------------------------------------------- */

static unsigned generation;

static void count_fork(void)
{
    generation++;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* A forked child has only one of the two sides, so no more messages will come. If the other side
 * held the lock during the fork, its lists may be half changed. */
static void recover_from_fork(struct worker *worker)
{
    const bool was_held = pthread_mutex_trylock(&worker->lock) != 0;
    if (was_held)
        worker->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    else
        pthread_mutex_unlock(&worker->lock);
    pl_port *const ports[] = {&worker->outer, &worker->inner};
    for (size_t i = 0; i < 2; i++) {
        if (was_held)
            list_init(&ports[i]->messages);
        if (was_held || ports[i]->end == 0)
            ports[i]->end = -ECHILD;
    }
    worker->generation = generation;
}

static void lock(struct worker *worker)
{
    if (worker->generation != generation)
        recover_from_fork(worker);
    pthread_mutex_lock(&worker->lock);
}

static void unlock(struct worker *worker)
{
    pthread_mutex_unlock(&worker->lock);
}

/* ---- Ports ---------------------------------------------------------------------------------- */

int pl_port_transfer(pl_port *port, void *block, size_t size)
{
    struct message *message = malloc(sizeof *message);
    if (message == NULL)
        return -ENOMEM;
    *message = (struct message){.block = block, .size = size};
    pl_port *peer = port->peer;
    lock(port->worker);
    bool is_open = !peer->closed && peer->end == 0;
    if (is_open) {
        list_append(&peer->messages, &message->link);
        pl_wake_send(peer->loop, &peer->wake);
    }
    unlock(port->worker);
    if (!is_open)
        free(message);
    return is_open ? 0 : -EPIPE;
}

int pl_port_send(pl_port *port, const void *bytes, size_t size)
{
    void *copy = malloc(size > 0 ? size : 1);
    if (copy == NULL)
        return -ENOMEM;
    if (size > 0)
        memcpy(copy, bytes, size);
    int error = pl_port_transfer(port, copy, size);
    if (error != 0)
        free(copy);
    return error;
}

static pl_op *take_receiver(pl_port *port)
{
    pl_op *op = port->receiver;
    port->receiver = NULL;
    pl_unref(port->loop, &port->wake.handle);
    return op;
}

/* False if the receiver has to go on waiting. */
static bool receive(pl_port *port, int64_t *result)
{
    lock(port->worker);
    pl_link *link = list_pop(&port->messages);
    *result = port->end;
    unlock(port->worker);
    if (link == NULL)
        return *result != 0;
    struct message *message = PL_OWNER(struct message, link);
    *(void **)port->receiver->buffer = message->block;
    *result = (int64_t)message->size;
    free(message);
    return true;
}

static void on_message(pl_loop *loop, pl_wake *wake)
{
    pl_port *port = wake->data;
    int64_t result;
    if (port->receiver != NULL && receive(port, &result))
        pl_op_deliver(take_receiver(port), result);
}

static int cancel_receive(pl_op *op, int reason)
{
    return pl_op_end(take_receiver(op->owner), reason);
}

int pl_port_receive(pl_loop *loop, pl_op *op, pl_port *port, void **block)
{
    int status;
    if (!pl_op_begin(loop, op, port, cancel_receive, &status))
        return status;
    if (loop != port->loop)
        return pl_op_end(op, -EXDEV);
    if (port->receiver != NULL)
        return pl_op_end(op, -EBUSY);
    op->buffer = block;
    port->receiver = op;
    pl_ref(loop, &port->wake.handle);
    int64_t result;
    return receive(port, &result) ? pl_op_end(take_receiver(port), result) : 0;
}

static void end_messages_locked(pl_port *port, int reason)
{
    if (port->end == 0)
        port->end = reason;
    if (!port->closed)
        pl_wake_send(port->loop, &port->wake);
}

static void end_messages_to(pl_port *port, int reason)
{
    lock(port->worker);
    end_messages_locked(port, reason);
    unlock(port->worker);
}

static int open_port(pl_port *port, struct worker *worker, pl_port *peer, pl_loop *loop)
{
    *port = (pl_port){.worker = worker, .peer = peer, .loop = loop, .wake.data = port};
    list_init(&port->messages);
    pl_unref(loop, &port->wake.handle);
    return pl_wake_start(loop, &port->wake, on_message);
}

static void close_port(pl_port *port)
{
    lock(port->worker);
    port->closed = true;
    unlock(port->worker);
    end_messages_to(port->peer, -EPIPE);
    if (port->loop != NULL)
        pl_wake_stop(port->loop, &port->wake);
    for (pl_link *link = port->messages.next, *next; link != &port->messages; link = next) {
        struct message *message = PL_OWNER(struct message, link);
        next = link->next;
        free(message->block);
        free(message);
    }
}

static void drop_owner(struct worker *worker)
{
    lock(worker);
    const bool is_last = --worker->owners == 0;
    unlock(worker);
    if (!is_last)
        return;
    if (!worker->is_orphaned) {
        pl_hook_stop(worker->outer.loop, &worker->before_free);
        pl_hook_stop(worker->outer.loop, &worker->outer.after_adopt);
    }
    pthread_mutex_destroy(&worker->lock);
    free(worker);
}

void pl_port_close(pl_port *port)
{
    if (port == NULL || port != &port->worker->outer)
        return;
    if (port->receiver != NULL)
        cancel_receive(port->receiver, -ECANCELED);
    close_port(port);
    drop_owner(port->worker);
}

/* ---- The thread ----------------------------------------------------------------------------- */

static void *run_worker(void *data)
{
    struct worker *worker = data;
    pl_loop *loop = worker->inner.loop;
    int status = worker->body(loop, &worker->inner, worker->argument);
    if (pl_is_inherited(loop))
        return NULL; /* the body forked, and this is the child's only thread */
    close_port(&worker->inner);
    int error = pl_loop_free(loop);
    worker->status = status != 0 ? status : error;

    lock(worker);
    worker->has_ended = true;
    const bool is_orphaned = worker->is_orphaned;
    if (!is_orphaned)
        pl_wake_send(worker->outer.loop, &worker->exited);
    unlock(worker);
    if (is_orphaned)
        drop_owner(worker);
    return NULL;
}

static void forget_thread(struct worker *worker)
{
    worker->op = NULL;
    drop_owner(worker);
}

static void join(struct worker *worker)
{
    pthread_join(worker->thread, NULL); /* it has only to return */
    forget_thread(worker);
}

static void on_exited(pl_loop *loop, pl_wake *wake)
{
    struct worker *worker = wake->data;
    pl_op *op = worker->op;
    int status = worker->status;
    pl_wake_stop(loop, wake);
    join(worker);
    pl_op_deliver(op, status);
}

/* To a thread that still runs, this looks like a closed port. It then frees its own share. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    struct worker *worker = hook->data;
    const bool is_inherited = pl_is_inherited(loop), owns_thread = worker->op != NULL;
    lock(worker);
    end_messages_locked(&worker->inner, -EPIPE);
    worker->is_orphaned = true;
    worker->outer.closed = true;
    worker->outer.loop = NULL;
    worker->outer.receiver = NULL;
    const bool has_ended = worker->has_ended;
    if (owns_thread && !is_inherited && !has_ended)
        pthread_detach(worker->thread);
    unlock(worker);
    if (owns_thread && is_inherited)
        forget_thread(worker);
    else if (owns_thread && has_ended)
        join(worker);
}

/* The other side stays with the parent, so nothing may go on waiting for it. */
static void on_loop_adopted(pl_loop *loop, pl_hook *hook)
{
    pl_port *port = hook->data;
    struct worker *worker = port->worker;
    int64_t result;
    if (port->receiver != NULL && receive(port, &result))
        pl_op_end(take_receiver(port), result);
    if (port != &worker->outer || worker->op == NULL)
        return;
    pl_wake_stop(loop, &worker->exited);
    pl_op_end(worker->op, -ECHILD);
    forget_thread(worker);
}

static int ask_to_stop(pl_op *op, int reason)
{
    struct worker *worker = op->owner;
    end_messages_to(&worker->inner, reason);
    pl_op_detach(op);
    return 0;
}

static int start_worker(pl_loop *loop, struct worker *worker)
{
    pl_loop *own;
    int error = pl_loop_new_on(&own, pl_loop_backend(loop));
    if (error != 0)
        return error;
    error = open_port(&worker->inner, worker, &worker->outer, own);
    call_when_adopted(own, &worker->inner.after_adopt, on_loop_adopted, &worker->inner);
    if (error == 0 && (error = open_port(&worker->outer, worker, &worker->inner, loop)) == 0 &&
        (error = pl_wake_start(loop, &worker->exited, on_exited)) == 0 &&
        (error = -pthread_create(&worker->thread, NULL, run_worker, worker)) == 0)
        return 0;
    pl_wake_stop(loop, &worker->exited);
    pl_wake_stop(loop, &worker->outer.wake);
    pl_loop_free(own);
    return error;
}

int pl_worker_start(pl_loop *loop, pl_op *op, pl_worker_fn *body, void *argument, pl_port **port)
{
    int status;
    bool begun = pl_op_begin(loop, op, NULL, ask_to_stop, &status);
    if (status == 0)
        *port = NULL;
    if (!begun)
        return status;
    struct worker *worker = malloc(sizeof *worker);
    if (worker == NULL)
        return pl_op_end(op, -ENOMEM);
    *worker = (struct worker){PTHREAD_MUTEX_INITIALIZER,
                              .body = body,
                              .argument = argument,
                              .exited.data = worker,
                              .op = op,
                              .generation = generation,
                              .owners = 2};
    int error = start_worker(loop, worker);
    if (error != 0) {
        free(worker);
        return pl_op_end(op, error);
    }
    op->owner = worker;
    release_with_loop(loop, &worker->before_free, on_loop_freed, worker);
    call_when_adopted(loop, &worker->outer.after_adopt, on_loop_adopted, &worker->outer);
    *port = &worker->outer;
    return 0;
}
