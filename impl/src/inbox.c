/*
 * The inbox: how other threads hand finished jobs and wake-ups to a loop. A sender enters the
 * kernel only if the loop is asleep.
 *
 * Invariants:
 *
 * 1. `top` is a lock-free stack. Any thread pushes, and only the loop pops, always everything at
 *    once, so there is no ABA problem. An empty stack is NULL, or `&asleep` while the loop waits.
 * 2. A job is its own node. A wake-up cannot be, because pl_wake_stop must be able to unlink it. So
 *    sent wake-ups are in the list `wakes`, under `lock`, and the node `wakes_node` stands for that
 *    list in the stack. `node_pushed` keeps it from being pushed twice.
 * 3. Only the send that raises a handle's `sends` from 0 lists the handle. Later sends merge with
 *    it, until the loop resets `sends` just before the callback.
 *
 * Memory ordering:
 *
 * - No wake-up is lost. The loop sleeps only after it has changed `top` from NULL to `&asleep`, and
 *   a push changes the same word. If the push is first, the loop's change fails and it stays awake.
 *   Otherwise the push replaces `&asleep`, and that one sender interrupts the wait.
 * - A push releases and the loop's exchange acquires, so `done` sees what `work` wrote. The relaxed
 *   load in inbox_is_filled is only a hint, which the two operations above confirm.
 * - Every send adds to `sends` with release, and the loop resets it with acquire, so the callback
 *   sees what all merged senders wrote. The loop clears `listed` before that reset, so a send that
 *   comes after the reset lists the handle again.
 * - After its push a sender may not touch the loop, which may be freed, unless it has to interrupt
 *   it. The loop counts those senders in `interrupts_expected`, each sender's last access counts it
 *   in `interrupts_made`, and pl_inbox_close waits until the two are equal.
 */
#include <errno.h>
#include <sched.h>

#include "backend.h"
#include "loop.h"

static void push(pl_loop *loop, pl_link *link)
{
    struct inbox *inbox = &loop->inbox;
    pl_link *top = atomic_load_explicit(&inbox->top, memory_order_relaxed);
    do
        link->next = top == &inbox->asleep ? NULL : top;
    while (!atomic_compare_exchange_weak(&inbox->top, &top, link));
    if (top == &inbox->asleep) {
        pl_backend_interrupt(loop->backend);
        inbox->interrupts_made++;
    }
}

static bool replace_top(struct inbox *inbox, pl_link *expected, pl_link *link)
{
    return atomic_compare_exchange_strong(&inbox->top, &expected, link);
}

int pl_inbox_sleep(pl_loop *loop, uint64_t deadline)
{
    struct inbox *inbox = &loop->inbox;
    if (!replace_top(inbox, NULL, &inbox->asleep))
        return pl_backend_wait(loop->backend, BACKEND_AT_ONCE);
    int count = pl_backend_wait(loop->backend, deadline);
    if (!replace_top(inbox, &inbox->asleep, NULL))
        loop->interrupts_expected++;
    return count;
}

static void run_job(pl_loop *loop, pl_job *job)
{
    job->loop = NULL;
    loop->messages++;
    loop->jobs--;
    loop->references--;
    job->done(loop, job, job->status);
    checkpoint(loop, PL_SPAN_POLL);
}

static void run_wake(pl_loop *loop, pl_wake *wake)
{
    pthread_mutex_lock(&loop->inbox.lock);
    wake->listed = false;
    pthread_mutex_unlock(&loop->inbox.lock);
    loop->messages += __atomic_exchange_n(&wake->sends, 0, __ATOMIC_ACQ_REL);
    wake->callback(loop, wake);
    checkpoint(loop, PL_SPAN_POLL);
}

static void take_wakes(struct inbox *inbox, pl_link *wakes)
{
    list_remove(&inbox->wakes_node);
    inbox->wakes_node.prev = NULL;
    pthread_mutex_lock(&inbox->lock);
    list_splice(wakes, &inbox->wakes);
    inbox->node_pushed = false;
    pthread_mutex_unlock(&inbox->lock);
}

void pl_run_inbox(pl_loop *loop)
{
    struct inbox *inbox = &loop->inbox;
    pl_link jobs, wakes;
    list_init(&jobs);
    list_init(&wakes);
    list_append_stack(&jobs, atomic_exchange(&inbox->top, NULL));
    if (inbox->wakes_node.prev != NULL) /* it was in the stack */
        take_wakes(inbox, &wakes);

    for (pl_link *link; (link = next_to_run(loop, &jobs)) != NULL;)
        run_job(loop, PL_OWNER(pl_job, link));
    for (pl_link *link; (link = next_to_run(loop, &wakes)) != NULL;)
        run_wake(loop, PL_OWNER(pl_wake, link));
    if (!list_is_empty(&wakes) && pthread_mutex_trylock(&inbox->lock) == 0) {
        list_splice_front(&inbox->wakes, &wakes); /* a forked child may yet adopt the loop */
        pthread_mutex_unlock(&inbox->lock);
    }
}

void pl_inbox_open(pl_loop *loop)
{
    pthread_mutex_init(&loop->inbox.lock, NULL);
    list_init(&loop->inbox.wakes);
}

void pl_inbox_close(pl_loop *loop)
{
    while (loop->inbox.interrupts_made != loop->interrupts_expected && !is_inherited(loop))
        sched_yield();
    pthread_mutex_destroy(&loop->inbox.lock);
}

int pl_inbox_reopen(pl_loop *loop)
{
    struct inbox *inbox = &loop->inbox;
    if (pthread_mutex_trylock(&inbox->lock) != 0)
        return -EBUSY;
    /* A sender may have been about to push the node, or to interrupt the loop. */
    inbox->node_pushed = !list_is_empty(&inbox->wakes);
    inbox->wakes_node.next = NULL;
    inbox->top = inbox->node_pushed ? &inbox->wakes_node : NULL;
    inbox->interrupts_made = loop->interrupts_expected;
    pthread_mutex_unlock(&inbox->lock);
    return 0;
}

void pl_inbox_post_job(pl_job *job, int status)
{
    job->status = status;
    push(job->loop, &job->link);
}

int pl_wake_start(pl_loop *loop, pl_wake *wake, pl_wake_fn *callback)
{
    if (handle_is_active(&wake->handle))
        return -EBUSY;
    if (is_inherited(loop))
        return -ECHILD;
    wake->callback = callback;
    handle_start(loop, &wake->handle, 0);
    pthread_mutex_lock(&loop->inbox.lock);
    wake->listening = true;
    __atomic_store_n(&wake->sends, 0, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&loop->inbox.lock);
    return 0;
}

void pl_wake_stop(pl_loop *loop, pl_wake *wake)
{
    handle_stop(loop, &wake->handle);
    /* In a forked child the lock may be held for ever, and the loop then cannot be adopted. */
    if (!is_inherited(loop))
        pthread_mutex_lock(&loop->inbox.lock);
    else if (pthread_mutex_trylock(&loop->inbox.lock) != 0)
        return;
    if (wake->listed)
        list_remove(&wake->link);
    wake->listed = false;
    wake->listening = false;
    pthread_mutex_unlock(&loop->inbox.lock);
}

void pl_wake_send(pl_loop *loop, pl_wake *wake)
{
    if (is_inherited(loop) || __atomic_fetch_add(&wake->sends, 1, __ATOMIC_ACQ_REL) != 0)
        return;
    struct inbox *inbox = &loop->inbox;
    bool must_push = false;
    pthread_mutex_lock(&inbox->lock);
    if (wake->listening && !wake->listed) {
        wake->listed = true;
        list_append(&inbox->wakes, &wake->link);
        must_push = !inbox->node_pushed;
        inbox->node_pushed = true;
    }
    pthread_mutex_unlock(&inbox->lock);
    if (must_push)
        push(loop, &inbox->wakes_node);
}
