#include <phaseloop/abort.h>

#include "module.h"

static void update_reference(pl_loop *loop, pl_abort *signal)
{
    if (list_is_empty(ensure_list(&signal->listeners)))
        pl_unref(loop, &signal->timer.handle);
    else
        pl_ref(loop, &signal->timer.handle);
}

void pl_abort_now(pl_loop *loop, pl_abort *signal, int reason)
{
    if (signal->reason != 0)
        return;
    reason = reason < 0 ? reason : -ECANCELED;
    signal->reason = reason;
    pl_timer_stop(loop, &signal->timer);

    /* A listener may free the signal, and remove the listeners after it. */
    pl_link listeners;
    list_take(&listeners, ensure_list(&signal->listeners));
    for (pl_link *link = listeners.next; link != &listeners; link = link->next)
        PL_OWNER(pl_abort_listener, link)->signal = NULL;
    const bool was_inherited = pl_is_inherited(loop);
    for (pl_link *link; (link = list_pop(&listeners)) != NULL;) {
        pl_abort_listener *listener = PL_OWNER(pl_abort_listener, link);
        link->next = NULL;
        if (pl_is_inherited(loop) == was_inherited) /* or an earlier listener has forked */
            listener->callback(loop, listener, reason);
    }
}

static void on_timeout(pl_loop *loop, pl_timer *timer)
{
    pl_abort_now(loop, timer->data, -ETIMEDOUT);
}

void pl_abort_after(pl_loop *loop, pl_abort *signal, uint64_t delay_ms)
{
    if (signal->reason != 0)
        return;
    signal->timer.data = signal;
    pl_timer_start(loop, &signal->timer, delay_ms, on_timeout);
    update_reference(loop, signal);
}

void pl_abort_reset(pl_loop *loop, pl_abort *signal)
{
    pl_timer_stop(loop, &signal->timer);
    signal->reason = 0;
}

int pl_abort_listen(pl_loop *loop, pl_abort *signal, pl_abort_listener *listener,
                    pl_abort_fn *callback)
{
    if (listener->link.next != NULL)
        return -EBUSY;
    if (signal->reason != 0)
        return signal->reason;
    listener->signal = signal;
    listener->callback = callback;
    list_append(ensure_list(&signal->listeners), &listener->link);
    update_reference(loop, signal);
    return 0;
}

void pl_abort_unlisten(pl_loop *loop, pl_abort_listener *listener)
{
    if (listener->link.next == NULL)
        return;
    list_remove(&listener->link);
    listener->link.next = NULL;
    if (listener->signal != NULL)
        update_reference(loop, listener->signal);
}
