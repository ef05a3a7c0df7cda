/* The turn, and the life of a loop. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend.h"
#include "loop.h"

enum {
    PENDING_PASSES_AFTER_POLL = 8
};

static bool has_tasks(const pl_loop *loop, pl_queue queue)
{
    return !list_is_empty(&loop->tasks[queue]);
}

static bool can_sleep(const pl_loop *loop)
{
    return loop->references > 0 && !loop->stopping && loop->immediates == 0 &&
           !has_tasks(loop, PL_PENDING) && !has_tasks(loop, PL_CLOSE) &&
           list_is_empty(&loop->hooks[PL_IDLE]);
}

/* Most phases of most turns are empty, and these two checks avoid a call. */
static inline void run_tasks(pl_loop *loop, pl_queue queue, pl_span span)
{
    if (has_tasks(loop, queue))
        pl_run_tasks(loop, queue, span);
}

static inline void run_hooks(pl_loop *loop, pl_point point, pl_span span)
{
    if (!list_is_empty(&loop->hooks[point]))
        pl_run_hooks(loop, point, span);
}

/* The six phases. Timers come last, because a loop may end only after them. */
static int turn(pl_loop *loop, bool may_sleep)
{
    /* pending */
    run_tasks(loop, PL_PENDING, PL_SPAN_PENDING);

    /* idle and prepare */
    run_hooks(loop, PL_IDLE, PL_SPAN_PREPARE);
    run_hooks(loop, PL_PREPARE, PL_SPAN_PREPARE);

    /* poll, and what it left pending */
    int error = pl_run_poll(loop, may_sleep && can_sleep(loop));
    for (int pass = 0; pass < PENDING_PASSES_AFTER_POLL && has_tasks(loop, PL_PENDING); pass++)
        run_tasks(loop, PL_PENDING, PL_SPAN_PENDING);

    /* check */
    run_tasks(loop, PL_IMMEDIATE, PL_SPAN_CHECK);
    run_hooks(loop, PL_CHECK, PL_SPAN_CHECK);

    /* close */
    run_tasks(loop, PL_CLOSE, PL_SPAN_CLOSE);

    /* timers */
    pl_run_timers(loop);
    return error;
}

static bool should_continue(const pl_loop *loop)
{
    return loop->references > 0 && !loop->stopping;
}

static int turn_while_alive(pl_loop *loop)
{
    if (!should_continue(loop))
        return 0;
    pl_run_timers(loop);
    if (loop->stopping)
        return 0;
    int error;
    do
        error = turn(loop, true);
    while (error == 0 && should_continue(loop));
    return error;
}

static int turn_until_exit(pl_loop *loop)
{
    do {
        int error = turn_while_alive(loop);
        if (error != 0 || loop->stopping)
            return error;
        run_hooks(loop, PL_BEFORE_EXIT, PL_SPAN_MAIN);
    } while (should_continue(loop));
    return 0;
}

static int turn_once(pl_loop *loop)
{
    /* If a callback runs before poll, the turn has made progress and does not sleep. */
    bool may_sleep = can_sleep(loop);
    return should_continue(loop) ? turn(loop, may_sleep) : 0;
}

static int turn_nowait(pl_loop *loop)
{
    return should_continue(loop) ? turn(loop, false) : 0;
}

static int run(pl_loop *loop, int (*turns)(pl_loop *))
{
    if (loop->running || loop->in_checkpoint)
        return -EBUSY;
    if (is_inherited(loop))
        return -ECHILD;
    loop->running = true;
    end_span(loop, PL_SPAN_OUTSIDE);
    if (needs_checkpoint(loop))
        checkpoint(loop, PL_SPAN_MAIN);
    int error = turns(loop);
    loop->running = false;
    loop->stopping = false;
    if (is_inherited(loop))
        return -ECHILD;
    return error != 0 ? error : loop->references > 0;
}

int pl_run(pl_loop *loop)
{
    return run(loop, turn_until_exit);
}

int pl_run_once(pl_loop *loop)
{
    return run(loop, turn_once);
}

int pl_run_nowait(pl_loop *loop)
{
    return run(loop, turn_nowait);
}

void pl_stop(pl_loop *loop)
{
    loop->stopping = true;
}

bool pl_is_alive(const pl_loop *loop)
{
    return loop->references > 0;
}

void pl_ref(pl_loop *loop, pl_handle *handle)
{
    handle_set(loop, handle, handle->flags & ~(uint32_t)HANDLE_UNREFERENCED);
}

void pl_unref(pl_loop *loop, pl_handle *handle)
{
    handle_set(loop, handle, handle->flags | HANDLE_UNREFERENCED);
}

bool pl_is_active(const pl_handle *handle)
{
    return handle_is_active(handle);
}

int pl_observe(pl_loop *loop, pl_observer_fn *observer, void *data)
{
    if (observer != NULL && loop->observer != NULL)
        return -EBUSY;
    loop->observer = observer;
    loop->observer_data = data;
    return 0;
}

const char *pl_backend_name(pl_backend backend)
{
    return backend == PL_BACKEND_EPOLL      ? "epoll"
           : backend == PL_BACKEND_IO_URING ? "io_uring"
                                            : NULL;
}

static int open_backend(pl_loop *loop, pl_backend wanted)
{
    if (wanted != PL_BACKEND_DEFAULT)
        return pl_backend_new(&loop->backend, wanted);
    const char *name = getenv("PL_BACKEND");
    if (name == NULL || *name == '\0')
        return pl_backend_new(&loop->backend, PL_BACKEND_EPOLL);
    for (pl_backend kind = PL_BACKEND_EPOLL; kind <= PL_BACKEND_IO_URING; kind++)
        if (strcasecmp(name, pl_backend_name(kind)) == 0)
            return pl_backend_new(&loop->backend, kind);
    return -EINVAL;
}

static void clear_task_queues(pl_loop *loop)
{
    for (size_t queue = 0; queue <= PL_EPILOGUE; queue++)
        list_init(&loop->tasks[queue]);
}

int pl_loop_new_on(pl_loop **result, pl_backend backend)
{
    if ((unsigned)backend > PL_BACKEND_IO_URING)
        return -EINVAL;
    pl_loop *loop = aligned_alloc(_Alignof(pl_loop), sizeof *loop);
    if (loop == NULL)
        return -ENOMEM;
    memset(loop, 0, sizeof *loop);
    int error = open_backend(loop, backend);
    if (error != 0) {
        free(loop);
        return error;
    }
    loop->generation = pl_generation;
    clear_task_queues(loop);
    for (size_t point = 0; point <= PL_BEFORE_FREE; point++)
        list_init(&loop->hooks[point]);
    list_init(&loop->due);
    loop->now = pl_read_clock();
    pl_wheel_init(&loop->wheel, loop->now);
    pl_inbox_open(loop);
    *result = loop;
    return 0;
}

int pl_loop_new(pl_loop **result)
{
    return pl_loop_new_on(result, PL_BACKEND_DEFAULT);
}

pl_backend pl_loop_backend(const pl_loop *loop)
{
    return pl_backend_kind(loop->backend);
}

bool pl_is_inherited(const pl_loop *loop)
{
    return is_inherited(loop);
}

int pl_loop_adopt(pl_loop *loop)
{
    if (!is_inherited(loop))
        return 0;
    struct backend *backend = NULL;
    int error = loop->jobs > 0 ? -EBUSY : pl_inbox_reopen(loop);
    if (error == 0)
        error = pl_backend_new(&backend, pl_loop_backend(loop));
    if (error != 0)
        return error;
    error = pl_copy_watchers(loop, backend);
    pl_backend_free(error == 0 ? loop->backend : backend);
    if (error != 0)
        return error;
    loop->backend = backend;
    loop->generation = pl_generation;
    pl_call_hooks(loop, PL_AFTER_ADOPT);
    return 0;
}

static void run_free_hooks(pl_loop *loop)
{
    for (const pl_link *hooks = &loop->hooks[PL_BEFORE_FREE]; !list_is_empty(hooks);) {
        pl_hook *hook = PL_OWNER(pl_hook, hooks->next);
        pl_hook_stop(loop, hook);
        /* The queued tasks may have been freed, and one that the hook queues must not link to them.
         */
        clear_task_queues(loop);
        hook->callback(loop, hook);
    }
}

int pl_loop_free(pl_loop *loop)
{
    if (loop->running || loop->in_checkpoint || (loop->jobs > 0 && !is_inherited(loop)))
        return -EBUSY;
    loop->running = true;
    run_free_hooks(loop);
    pl_inbox_close(loop);
    pl_backend_free(loop->backend);
    free(loop->watchers);
    free(loop);
    return 0;
}

const char *pl_version(void)
{
    return PL_VERSION;
}
