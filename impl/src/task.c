/* The six queues of tasks, and the checkpoint. */
#include <errno.h>

#include "loop.h"

int pl_task_queue(pl_loop *loop, pl_task *task, pl_queue queue, pl_task_fn *callback)
{
    if ((unsigned)queue > PL_EPILOGUE)
        return -EINVAL;
    if (handle_is_active(&task->handle))
        return -EBUSY;

    task->callback = callback;
    handle_start(loop, &task->handle, queue == PL_IMMEDIATE ? HANDLE_IMMEDIATE : 0);
    if (queue == PL_CLOSE)
        list_prepend(&loop->tasks[queue], &task->link);
    else
        list_append(&loop->tasks[queue], &task->link);
    return 0;
}

void pl_task_cancel(pl_loop *loop, pl_task *task)
{
    if (!handle_is_active(&task->handle))
        return;
    list_remove(&task->link);
    handle_stop(loop, &task->handle);
}

/* Returns false if there is no task to run. */
static bool run_first(pl_loop *loop, pl_link *list)
{
    pl_link *link = next_to_run(loop, list);
    if (link == NULL)
        return false;
    pl_task *task = PL_OWNER(pl_task, link);
    handle_stop(loop, &task->handle);
    task->callback(loop, task);
    return true;
}

static void run_epilogue(pl_loop *loop)
{
    pl_link snapshot;
    list_take(&snapshot, &loop->tasks[PL_EPILOGUE]);
    while (run_first(loop, &snapshot))
        continue;
    list_splice_front(&loop->tasks[PL_EPILOGUE], &snapshot); /* empty, except in a forked child */
}

void pl_checkpoint(pl_loop *loop)
{
    if (loop->in_checkpoint)
        return;
    loop->in_checkpoint = true;
    do {
        while (run_first(loop, &loop->tasks[PL_TICK]))
            continue;
        while (run_first(loop, &loop->tasks[PL_MICROTASK]))
            continue;
        if (list_is_empty(&loop->tasks[PL_TICK]))
            run_epilogue(loop);
    } while (needs_checkpoint(loop) && !is_inherited(loop));
    loop->in_checkpoint = false;
}

void pl_run_tasks(pl_loop *loop, pl_queue queue, pl_span span)
{
    pl_link snapshot;
    list_take(&snapshot, &loop->tasks[queue]);
    while (run_first(loop, &snapshot))
        checkpoint(loop, span);
    list_splice_front(&loop->tasks[queue], &snapshot); /* empty, except in a forked child */
}
