/* Layered ticks, microtasks, immediates and close callbacks: what Node builds on libuv. */
#include "adapters/harness/child/layer.h"

static void on_check(struct handle *hook, unsigned events)
{
    queues_run_after_poll(hook->loop);
}

static void on_idle(struct handle *hook, unsigned events)
{
}

void queues_open(struct loop *loop, capabilities needs)
{
    TAILQ_INIT(&loop->ticks);
    TAILQ_INIT(&loop->microtasks);
    TAILQ_INIT(&loop->immediates);
    TAILQ_INIT(&loop->closing);

    /* It stays on throughout: some libraries skip a hook that was started in the current turn. */
    if (!loop->by_turns && (needs & loop->support.layered & (NEEDS(IMMEDIATE) | NEEDS(CLOSE)))) {
        loop->check = handle_new_internal(loop, CAP_CHECK, false, on_check, NULL);
        handle_start(loop->check);
    }
}

void queues_adjust_idle(struct loop *loop)
{
    if (loop->check != NULL && loop->urgent > 0 && loop->idle == NULL) {
        loop->idle = handle_new_internal(loop, CAP_IDLE, false, on_idle, NULL);
        handle_start(loop->idle);
    } else if (loop->urgent == 0 && loop->idle != NULL) {
        handle_stop(loop->idle);
        loop->idle = NULL;
    }
}

void queues_add(struct handle *handle)
{
    struct loop *loop = handle->loop;
    if (handle->kind == CAP_TICK || handle->kind == CAP_MICROTASK) {
        struct handle_list *queue = handle->kind == CAP_TICK ? &loop->ticks : &loop->microtasks;
        TAILQ_INSERT_TAIL(queue, handle, link);
        return;
    }
    handle->batch = loop->batch;
    if (handle->kind == CAP_IMMEDIATE)
        TAILQ_INSERT_TAIL(&loop->immediates, handle, link);
    else
        TAILQ_INSERT_HEAD(&loop->closing, handle, link);
    queues_adjust_idle(loop);
}

void queues_remove(struct handle *immediate)
{
    TAILQ_REMOVE(&immediate->loop->immediates, immediate, link);
}

static void run_first(struct handle_list *queue)
{
    struct handle *handle = TAILQ_FIRST(queue);
    TAILQ_REMOVE(queue, handle, link);
    handle_deliver(handle, 0);
}

static void drain(struct handle_list *queue)
{
    while (!TAILQ_EMPTY(queue))
        run_first(queue);
}

void queues_checkpoint(struct loop *loop)
{
    if (loop->in_checkpoint)
        return;
    loop->in_checkpoint = true;
    while (!TAILQ_EMPTY(&loop->ticks) || !TAILQ_EMPTY(&loop->microtasks)) {
        drain(&loop->ticks);
        drain(&loop->microtasks);
    }
    loop->in_checkpoint = false;
}

void queues_run_after_poll(struct loop *loop)
{
    uint32_t batch = loop->batch++;
    while (!TAILQ_EMPTY(&loop->immediates) && TAILQ_FIRST(&loop->immediates)->batch == batch)
        run_first(&loop->immediates);

    struct handle_list closing = TAILQ_HEAD_INITIALIZER(closing);
    TAILQ_CONCAT(&closing, &loop->closing, link);
    drain(&closing);
    queues_adjust_idle(loop);
}
