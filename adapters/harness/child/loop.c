/* Opening and running a loop, and ending the run for a library that does not end by itself. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "adapters/harness/child/layer.h"
#include "adapters/harness/common/clock.h"

#define LONGEST_CONFIRMATION (20 * LC_MS)

bool turns_sleep_after_callbacks;
static struct loop *newest_loop;

static bool must_drive_by_turns(const struct loop *loop, capabilities needs)
{
    bool layers_a_phase = (needs & loop->support.layered & (NEEDS(IMMEDIATE) | NEEDS(CLOSE))) != 0;
    bool has_hooks = is_native(loop, CAP_IDLE) && is_native(loop, CAP_CHECK);
    return loop->adapter->run == NULL || (layers_a_phase && !has_hooks);
}

struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags)
{
    /* It is not taken from malloc, where it would count as memory that the library has leaked. */
    struct loop *loop =
        mmap(NULL, sizeof *loop, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (loop == MAP_FAILED)
        host_fail(-errno, "map a loop");
    loop->older = newest_loop;
    newest_loop = loop;
    loop->adapter = adapter;
    loop->support = support_table_of(adapter);
    loop->thread = pthread_self();
    loop->by_turns = must_drive_by_turns(loop, needs);
    TAILQ_INIT(&loop->finished_jobs);

    bool pool_uses_wake = (needs & NEEDS(JOB)) && !is_native(loop, CAP_IO);
    if (pool_uses_wake || (needs & loop->support.native & (NEEDS(WAKE) | NEEDS(JOB))))
        create_flags |= LC_NEEDS_THREADS;
    if (needs & NEEDS(CHILD))
        create_flags |= LC_NEEDS_CHILDREN;
    const int error = CALL("create", NULL, 0, adapter->create(&loop->native, create_flags));
    host_require_accepted(error, "create");
    queues_open(loop, needs);
    return loop;
}

void loop_close(struct loop *loop)
{
    for (struct handle *handle = loop->newest; handle != NULL; handle = handle->older)
        if (is_among(handle, TIMER_KINDS | HOOK_KINDS | NEEDS(IO) | NEEDS(WAKE) | NEEDS(IMMEDIATE) |
                                 NEEDS(IDLE)))
            handle_stop(handle);
    CALL_VOID("destroy", NULL, 0, loop->adapter->destroy(loop->native));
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
        CALL_VOID("pool_configure", NULL, threads, adapter->pool_configure(threads));
}

uint64_t loop_now(const struct loop *loop)
{
    if (loop->adapter->now == NULL)
        return clock_now();
    uint64_t now;
    CALL_VOID("now", NULL, 0, now = loop->adapter->now(loop->native));
    return now;
}

uint64_t loops_next_deadline(uint64_t now)
{
    uint64_t next = UINT64_MAX;
    for (const struct loop *loop = newest_loop; loop != NULL; loop = loop->older)
        for (const struct handle *timer = loop->newest; timer != NULL; timer = timer->older)
            if (timer->active && timer->due > now)
                next = MIN(next, timer->due);
    return next;
}

void loop_update_time(const struct loop *loop)
{
    if (loop->adapter->update_time != NULL)
        CALL_VOID("update_time", NULL, 0, loop->adapter->update_time(loop->native));
}

/* The layer ends a run only where the library cannot know that it should. Otherwise the layer would
 * hide a library's failure to end. */
static bool is_idle_unknown_to_library(const struct loop *loop)
{
    if (loop->referenced > 0)
        return false;
    return !is_native(loop, CAP_EXIT) || (!is_native(loop, CAP_UNREF) && loop->live > 0);
}

static void do_nothing(struct handle *handle, unsigned events)
{
}

/* A library may still call a handle back after it has answered LC_STOPPED, and ending the run at
 * once would hide that. So if no handle of the case is left, the run goes on for one short timer.
 */
static bool confirm_stops(struct loop *loop)
{
    if (!loop->has_unconfirmed_stop || loop->live > 0 || loop->hooks > 0 ||
        loop->adapter->min_delay > LONGEST_CONFIRMATION)
        return false;
    loop->has_unconfirmed_stop = false;
    handle_start_timer(handle_new_internal(loop, CAP_TIMEOUT, false, do_nothing, NULL),
                       MAX(loop->adapter->min_delay, LC_MS));
    return true;
}

static bool must_end_for_idleness(struct loop *loop)
{
    if (!is_idle_unknown_to_library(loop) || confirm_stops(loop))
        return false;
    calls_note_layered(CAP_EXIT);
    return true;
}

static void stop_natively(const struct loop *loop)
{
    CALL_VOID("stop", NULL, 0, loop->adapter->stop(loop->native));
}

void loop_end_turn_if_needed(struct loop *loop)
{
    if (!loop->in_blocking_turn ||
        !(loop->stopped || loop->urgent > 0 || is_idle_unknown_to_library(loop)))
        return;
    if (loop->turn_timer == NULL) {
        loop->turn_timer = handle_new_internal(loop, CAP_TIMEOUT, false, do_nothing, NULL);
        loop->turn_timer->is_uncounted = true;
    }
    if (!loop->turn_timer->active)
        handle_start_timer(loop->turn_timer, loop->adapter->min_delay);
}

void loop_after_callback(struct loop *loop)
{
    if (turns_sleep_after_callbacks)
        loop_end_turn_if_needed(loop);
    if (loop->in_run && !loop->stopped && !loop->stopped_for_idleness &&
        must_end_for_idleness(loop)) {
        loop->stopped_for_idleness = true;
        stop_natively(loop);
    }
}

bool loop_turn(struct loop *loop, bool block)
{
    queues_checkpoint(loop);
    loop->in_blocking_turn = block;
    const int result = CALL("turn", NULL, block, loop->adapter->turn(loop->native, block));
    loop->in_blocking_turn = false;
    if (loop->turn_timer != NULL)
        handle_stop(loop->turn_timer);
    if (result == -ENOTSUP && !block)
        host_unsupported("the adapter has no turn that does not block");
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

static void run_once(struct loop *loop)
{
    const uint64_t callbacks_before = loop->callbacks;
    loop->stopped_for_idleness = false;
    loop->in_run = true;
    const int result = CALL("run", NULL, 0, loop->adapter->run(loop->native));
    loop->in_run = false;

    /* A loop that cannot run again after a stop fails the cases that stop it. It is not blamed a
     * second time in cases where only the layer did. */
    const bool did_not_resume = loop->last_run != STOPPED_BY_NOBODY && loop->referenced > 0 &&
                                loop->callbacks == callbacks_before;
    if (did_not_resume && loop->last_run == STOPPED_BY_LAYER)
        host_unsupported("the harness ends a run by stopping it, and this loop does not run again "
                         "after a stop; see the rule stop-ends-run");
    if (did_not_resume)
        return;
    host_require_of_loop(result, "run");
    if (loop->stopped)
        loop->last_run = STOPPED_BY_CASE;
    else
        loop->last_run = loop->stopped_for_idleness ? STOPPED_BY_LAYER : STOPPED_BY_NOBODY;
}

static void run_natively(struct loop *loop)
{
    /* A later callback of the stopped turn may have scheduled more work. */
    do {
        if (must_end_for_idleness(loop))
            return;
        run_once(loop);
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
    if (loop->by_turns)
        calls_note_layered(CAP_STOP);
    else
        stop_natively(loop);
}
