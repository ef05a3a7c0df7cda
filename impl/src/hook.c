/* Hooks, at each of their points. */
#include <errno.h>

#include "loop.h"

int pl_hook_start(pl_loop *loop, pl_hook *hook, pl_point point, pl_hook_fn *callback)
{
    if ((unsigned)point > PL_BEFORE_FREE)
        return -EINVAL;
    if (handle_is_active(&hook->handle))
        return -EBUSY;

    hook->callback = callback;
    handle_start(loop, &hook->handle, point >= PL_BEFORE_EXIT ? HANDLE_PASSIVE : 0);
    list_append(&loop->hooks[point], &hook->link);
    return 0;
}

void pl_hook_stop(pl_loop *loop, pl_hook *hook)
{
    if (!handle_is_active(&hook->handle))
        return;
    list_remove(&hook->link);
    handle_stop(loop, &hook->handle);
}

/* Without a span, no checkpoint follows the callbacks. */
static inline void call_hooks(pl_loop *loop, pl_point point, const pl_span *span)
{
    pl_link *hooks = &loop->hooks[point];

    /* Hooks that have run are kept apart, so that they stay ahead of those started meanwhile. */
    pl_link snapshot, done;
    list_take(&snapshot, hooks);
    list_init(&done);
    for (pl_link *link; (link = next_to_run(loop, &snapshot)) != NULL;) {
        pl_hook *hook = PL_OWNER(pl_hook, link);
        list_append(&done, link);
        hook->callback(loop, hook);
        if (span != NULL)
            checkpoint(loop, *span);
    }
    list_splice_front(hooks, &snapshot); /* empty, except in a forked child */
    list_splice_front(hooks, &done);
}

void pl_run_hooks(pl_loop *loop, pl_point point, pl_span span)
{
    call_hooks(loop, point, &span);
}

void pl_call_hooks(pl_loop *loop, pl_point point)
{
    call_hooks(loop, point, NULL);
}
