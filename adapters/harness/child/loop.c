/* Opening and driving a loop, and exit-when-idle for a library that has none. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/layer.h"
#include "adapters/harness/common/clock.h"

static bool must_drive_by_turns(const struct loop *loop, capabilities needs)
{
    bool layers_a_phase = (needs & loop->support.layered & (NEEDS(IMMEDIATE) | NEEDS(CLOSE))) != 0;
    bool has_hooks = is_native(loop, CAP_IDLE) && is_native(loop, CAP_CHECK);
    return loop->adapter->run == NULL || (layers_a_phase && !has_hooks);
}

struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags)
{
    struct loop *loop = host_allocate(sizeof *loop);
    loop->adapter = adapter;
    loop->support = support_table_of(adapter);
    loop->thread = pthread_self();
    loop->by_turns = must_drive_by_turns(loop, needs);
    TAILQ_INIT(&loop->finished_jobs);

    bool pool_uses_wake = (needs & NEEDS(JOB)) && !is_native(loop, CAP_IO);
    if (pool_uses_wake || (needs & loop->support.native & (NEEDS(WAKE) | NEEDS(JOB))))
        create_flags |= LC_NEEDS_THREADS;
    host_require(adapter->create(&loop->native, create_flags), "create a loop");
    queues_open(loop, needs);
    return loop;
}

void loop_close(struct loop *loop)
{
    queues_close(loop);
    loop->adapter->destroy(loop->native);
}

void loop_configure_pool(const lc_adapter *adapter, unsigned threads)
{
    char text[16];
    snprintf(text, sizeof text, "%u", threads);
    if (threads > 0)
        setenv("UV_THREADPOOL_SIZE", text, 1);
    else
        unsetenv("UV_THREADPOOL_SIZE");
    if (adapter->pool_configure != NULL)
        adapter->pool_configure(threads);
}

uint64_t loop_now(const struct loop *loop)
{
    return loop->adapter->now != NULL ? loop->adapter->now(loop->native) : clock_now();
}

/* The layer ends a run only where the library cannot know to. Otherwise a library that fails to
 * end would be covered for. */
static bool must_end_for_idleness(const struct loop *loop)
{
    if (loop->referenced > 0)
        return false;
    return !is_native(loop, CAP_EXIT) || (!is_native(loop, CAP_UNREF) && loop->active > 0);
}

void loop_after_callback(struct loop *loop)
{
    if (loop->in_run && !loop->stopped_for_idleness && must_end_for_idleness(loop)) {
        loop->stopped_for_idleness = true;
        loop->adapter->stop(loop->native);
    }
}

bool loop_turn(struct loop *loop, bool block)
{
    queues_checkpoint(loop);
    int result = loop->adapter->turn(loop->native, block);
    if (result == -ENOTSUP && !block)
        host_unsupported("the library has no turn that does not block");
    return host_require_of_loop(result, "turn") > 0;
}

static void run_by_turns(struct loop *loop)
{
    while (!loop->stopped && !must_end_for_idleness(loop)) {
        bool library_has_more = loop_turn(loop, loop->urgent == 0);
        if (!library_has_more && loop->urgent == 0 && is_native(loop, CAP_EXIT))
            return;
        queues_run_after_poll(loop);
    }
}

static void run_natively(struct loop *loop)
{
    /* A callback later in the stopped turn may bring the loop back to life. */
    do {
        if (must_end_for_idleness(loop))
            return;
        loop->stopped_for_idleness = false;
        loop->in_run = true;
        host_require_of_loop(loop->adapter->run(loop->native), "run");
        loop->in_run = false;
    } while (loop->stopped_for_idleness && !loop->stopped);
}

void loop_run(struct loop *loop)
{
    loop->stopped = false;
    queues_checkpoint(loop);
    if (loop->by_turns)
        run_by_turns(loop);
    else
        run_natively(loop);
}

void loop_stop(struct loop *loop)
{
    loop->stopped = true;
    if (!loop->by_turns)
        loop->adapter->stop(loop->native);
}
