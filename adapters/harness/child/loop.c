/* Opening and running a loop, and ending the run for a library that does not end by itself. */
#include "adapters/harness/child/loop.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/native.h"
#include "adapters/harness/child/pool.h"
#include "adapters/harness/child/process.h"
#include "adapters/harness/child/queues.h"
#include "adapters/harness/child/stream.h"
#include "adapters/harness/child/wake.h"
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

static const struct source *source_for(const struct loop *loop, enum kind kind)
{
    if (kind_in(kind, SOCKET_KINDS | REQUEST_KINDS))
        return &stream_source;
    if (kind == KIND_SIGNAL || kind == KIND_CHILD)
        return kind == KIND_SIGNAL ? &signal_source : &child_source;
    if (is_native(loop, kind_info[kind].capability))
        return &native_source;
    if (kind == KIND_JOB || kind == KIND_WAKE)
        return kind == KIND_JOB ? &pool_source : &wake_source;
    return &queues_source;
}

static void after_callback(struct loop *loop, const struct handle *handle);

struct loop *loop_open(const lc_adapter *adapter, capabilities needs, unsigned create_flags)
{
    struct loop *loop = host_allocate(sizeof *loop);
    loop->older = newest_loop;
    loop->number = newest_loop != NULL ? newest_loop->number + 1 : 0;
    loop->adapter = adapter;
    loop->support = support_table_of(adapter);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        loop->sources[kind] = source_for(loop, kind);
    loop->after_callback = after_callback;
    loop->thread = pthread_self();
    loop->by_turns = must_drive_by_turns(loop, needs);
    TAILQ_INIT(&loop->timers);
    TAILQ_INIT(&loop->finished_jobs);
    newest_loop = loop;

    bool pool_uses_wake = (needs & NEEDS(JOB)) && !is_native(loop, CAP_IO);
    if (pool_uses_wake || (needs & loop->support.native & (NEEDS(WAKE) | NEEDS(JOB))))
        create_flags |= LC_NEEDS_THREADS;
    if (needs & NEEDS(CHILD))
        create_flags |= LC_NEEDS_CHILDREN;
    const int error = CALL("create", adapter->create(&loop->native, create_flags));
    host_require_accepted(error, "create");
    queues_open(loop, needs);
    return loop;
}

struct loop *loops_newest(void)
{
    return newest_loop;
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
        CALL_VOID("pool_configure", adapter->pool_configure(threads));
}

uint64_t loops_next_deadline(uint64_t now)
{
    uint64_t next = UINT64_MAX;
    for (const struct loop *loop = newest_loop; loop != NULL; loop = loop->older)
        for (const struct handle *timer = TAILQ_FIRST(&loop->timers); timer != NULL;
             timer = TAILQ_NEXT(timer, link))
            if (timer->due > now)
                next = MIN(next, timer->due);
    return next;
}

void loop_update_time(const struct loop *loop)
{
    if (loop->adapter->update_time != NULL)
        CALL_VOID("update_time", loop->adapter->update_time(loop->native));
}

/* The layer ends a run only where the library cannot know that it should. Otherwise the layer would
 * hide a library's failure to end. */
static bool is_idle_unknown_to_library(const struct loop *loop)
{
    if (loop->referenced > 0)
        return false;
    return !is_native(loop, CAP_EXIT) || loop->unreferenced_in_layer > 0;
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
    handle_start_timer(handle_new_internal(loop, KIND_TIMEOUT, &native_source, do_nothing, NULL),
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
    CALL_VOID("stop", loop->adapter->stop(loop->native));
}

void loop_end_turn_if_needed(struct loop *loop)
{
    if (loop->place != LOOP_IN_BLOCKING_TURN ||
        !(loop->stopped || loop->urgent > 0 || is_idle_unknown_to_library(loop)))
        return;
    if (loop->turn_timer == NULL) {
        loop->turn_timer =
            handle_new_internal(loop, KIND_TIMEOUT, &native_source, do_nothing, NULL);
        loop->turn_timer->role = ROLE_UNCOUNTED;
    }
    /* Some libraries run a timer with no delay at once, and would then sleep after all. */
    const uint64_t delay = loop->stopped && !turns_sleep_after_callbacks ? LC_MS : 0;
    if (!is_active(loop->turn_timer))
        handle_start_timer(loop->turn_timer, MAX(loop->adapter->min_delay, delay));
}

kind_set loops_kinds_behind_turn_timer(void)
{
    kind_set kinds = 0;
    for (const struct loop *loop = newest_loop; loop != NULL; loop = loop->older)
        if (loop->turn_timer != NULL && is_active(loop->turn_timer))
            kinds |= (is_native(loop, CAP_IMMEDIATE) ? 0 : KIND(IMMEDIATE)) |
                     (is_native(loop, CAP_CLOSE) ? 0 : KIND(CLOSE));
    return kinds;
}

/* A stop from outside a run is kept from the library until it runs. If the layer skipped that run,
 * the stop would otherwise end a later one. */
static void pass_on_early_stop(struct loop *loop)
{
    if (loop->has_early_stop)
        stop_natively(loop);
    loop->has_early_stop = false;
}

/* The callback may have queued ticks, or left nothing to wait for. */
static void after_callback(struct loop *loop, const struct handle *handle)
{
    if (handle->source->is_layered && loop->adapter->checkpoint != NULL)
        CALL_VOID("checkpoint", loop->adapter->checkpoint(loop->native));
    queues_checkpoint(loop);
    const bool precedes_sleep = is_among(handle, KIND(PREPARE)) ||
                                (is_among(handle, CHECKPOINT_KINDS) && !handle->source->is_layered);
    if (turns_sleep_after_callbacks || loop->stopped || precedes_sleep)
        loop_end_turn_if_needed(loop);
    if (loop->place == LOOP_IN_RUN && !loop->stopped && !loop->stopped_for_idleness &&
        must_end_for_idleness(loop)) {
        loop->stopped_for_idleness = true;
        stop_natively(loop);
    }
}

/* False if the library says that nothing is left. */
static bool turn(struct loop *loop, bool block)
{
    pass_on_early_stop(loop);
    loop->place = block ? LOOP_IN_BLOCKING_TURN : LOOP_IN_TURN;
    const int result = CALL_WAITING("turn", loop->adapter->turn(loop->native, block));
    loop->place = LOOP_IN_TURN;
    if (loop->turn_timer != NULL)
        handle_stop(loop->turn_timer);
    if (result == -ENOTSUP && !block)
        host_unsupported("the adapter has no turn that does not block");
    return host_require_of_loop(result, "turn") > 0;
}

static void run_by_turns(struct loop *loop)
{
    while (!loop->stopped && !must_end_for_idleness(loop)) {
        bool library_has_more = turn(loop, loop->urgent == 0);
        if (!library_has_more && loop->urgent == 0 && is_native(loop, CAP_EXIT))
            return;
        queues_run_after_poll(loop);
    }
}

static void run_once(struct loop *loop)
{
    const uint64_t callbacks_before = loop->callbacks;
    loop->stopped_for_idleness = false;
    pass_on_early_stop(loop);
    loop->place = LOOP_IN_RUN;
    const int result = CALL_WAITING("run", loop->adapter->run(loop->native));
    loop->place = LOOP_OUTSIDE;

    /* A loop that cannot run again after a stop fails the cases that stop it. It is not blamed a
     * second time in cases where only the layer did. */
    const bool did_not_resume = loop->last_run != STOPPED_BY_NOBODY && loop->referenced > 0 &&
                                loop->callbacks == callbacks_before;
    if (host_has_injected())
        host_require_of_loop(result, "run");
    if (did_not_resume && loop->is_closing)
        host_complete();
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
        if (loop->stopped || must_end_for_idleness(loop))
            return;
        run_once(loop);
    } while (loop->stopped_for_idleness && !loop->stopped);
}

static void enter(struct loop *loop, enum run_mode mode)
{
    recorder_switch_to(loop->number);
    record(EVENT_RUN, NULL, mode, 0);
    loop->stopped = false;
    queues_checkpoint(loop);
}

static void leave(struct loop *loop, bool says_nothing_is_left)
{
    loop->place = LOOP_OUTSIDE;
    loop->has_early_stop = false;
    current_statement = 0;
    recorder_switch_to(loop->number);
    record(EVENT_RETURN, NULL, says_nothing_is_left, 0);
}

void loop_run(struct loop *loop)
{
    enter(loop, RUN_TO_THE_END);
    if (loop->by_turns)
        run_by_turns(loop);
    else
        run_natively(loop);
    leave(loop, false);
}

void loop_turn(struct loop *loop, bool block)
{
    enter(loop, block ? RUN_ONE_TURN : RUN_ONE_TURN_NOWAIT);
    const bool has_more =
        turn(loop, block && loop->urgent == 0 && !is_idle_unknown_to_library(loop));
    if (loop->by_turns)
        queues_run_after_poll(loop);
    leave(loop, !has_more);
}

void loop_stop(struct loop *loop)
{
    recorder_switch_to(loop->number);
    record(EVENT_STOP, NULL, 0, 0);
    loop->stopped = true;
    /* The layer's first checkpoint comes before the library's run, which may forget a stop. */
    const bool is_before_run = loop->place == LOOP_OUTSIDE && loop->running != NULL;
    if (loop->by_turns || is_before_run || loop->place == LOOP_IN_TURN ||
        loop->place == LOOP_IN_BLOCKING_TURN)
        calls_note_layered(CAP_STOP);
    else if (loop->place == LOOP_OUTSIDE)
        loop->has_early_stop = true;
    else
        stop_natively(loop);
}

static void end_handle(struct handle *handle)
{
    const kind_set freeable =
        TIMER_KINDS | WATCHER_KINDS | JOB_KINDS | KIND(IMMEDIATE) | KIND(WAKE) | KIND(IDLE);
    if (handle->state == HANDLE_NEW || is_ended(handle))
        return;
    handle->gets_late_notice = false;
    if (is_among(handle, SOCKET_KINDS) || (is_active(handle) && handle->source->stop != NULL))
        handle_stop(handle);
    if (is_among(handle, freeable) && !is_active(handle))
        handle_free(handle);
}

void loop_close(struct loop *loop)
{
    /* What the layer does from here on is no part of the case. */
    const capabilities layered = observations != NULL ? observations->layered : 0;
    loop->is_closing = true;
    for (struct handle *handle = loop->newest; handle != NULL; handle = handle->older)
        end_handle(handle);
    loop->has_unconfirmed_stop = false;
    if (loop->referenced > 0)
        loop_run(loop);
    loop->place = LOOP_DESTROYED;
    CALL_VOID("destroy", loop->adapter->destroy(loop->native));
    for (struct handle *handle = loop->newest; handle != NULL; handle = handle->older)
        if (handle->on_stopped != NULL &&
            (handle->state == HANDLE_STOPPING || handle->state == HANDLE_STOPPING_TO_FREE))
            handle->on_stopped(handle);
    if (observations != NULL)
        observations->layered = layered;
}
