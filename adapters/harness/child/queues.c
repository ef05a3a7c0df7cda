#include "adapters/harness/child/queues.h"

#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/native.h"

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
        loop->check = handle_new_internal(loop, KIND_CHECK, &native_source, on_check, NULL);
        handle_start(loop->check);
    }
}

/* Keeps poll from sleeping for just as long as something urgent waits. */
static void adjust_idle(struct loop *loop, size_t urgent)
{
    if (loop->check != NULL && urgent > 0 && loop->idle == NULL) {
        loop->idle = handle_new_internal(loop, KIND_IDLE, &native_source, on_idle, NULL);
        handle_start(loop->idle);
    } else if (urgent == 0 && loop->idle != NULL) {
        handle_stop(loop->idle);
        loop->idle = NULL;
    }
}

static int add(struct handle *handle)
{
    struct loop *loop = handle->loop;
    if (is_among(handle, CHECKPOINT_KINDS)) {
        struct handle_list *queue = handle->id.kind == KIND_TICK ? &loop->ticks : &loop->microtasks;
        TAILQ_INSERT_TAIL(queue, handle, link);
        return 0;
    }
    handle->batch = loop->batch;
    if (handle->id.kind == KIND_IMMEDIATE)
        TAILQ_INSERT_TAIL(&loop->immediates, handle, link);
    else
        TAILQ_INSERT_HEAD(&loop->closing, handle, link);
    adjust_idle(loop, loop->urgent);
    return 0;
}

static int remove_immediate(struct handle *immediate)
{
    struct loop *loop = immediate->loop;
    TAILQ_REMOVE(&loop->immediates, immediate, link);
    adjust_idle(loop, loop->urgent - (immediate->reference == REFERENCED)); /* It still counts. */
    return LC_STOPPED;
}

static bool set_ref(struct handle *immediate)
{
    adjust_idle(immediate->loop, immediate->loop->urgent);
    return is_native(immediate->loop, CAP_UNREF);
}

const struct source queues_source = {true, add, remove_immediate, .set_ref = set_ref};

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
    adjust_idle(loop, loop->urgent);
}
