#include "suites/child/tasks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/loop.h"
#include "suites/child/streams.h"

static struct object *unreleased; /* the holds since the last `release-all`, newest first */

unsigned do_task(const struct statement *statement, struct object *target)
{
    handle_start(object_new(statement)->handle);
    return 0;
}

/* ---- Timers ---- */

static void start_timer(struct handle *timer)
{
    if (scenario.has_fresh_clock)
        loop_update_time(timer->loop);
    handle_start_timer(timer, timer->argument);
}

unsigned do_timer(const struct statement *statement, struct object *target)
{
    start_timer(object_new(statement)->handle);
    return 0;
}

unsigned do_refresh(const struct statement *statement, struct object *target)
{
    struct handle *timer = target->handle;
    const uint64_t delay = statement->op == OP_RESTART ? statement->number : timer->argument;
    if (is_ended(timer) || delay == LARGEST_DELAY)
        return 0;
    if (target->is_cleared)
        handle_restart_cancelled_timer(timer);
    else
        handle_restart_timer(timer, delay);
    return 0;
}

/* ---- Jobs ---- */

unsigned do_job(const struct statement *statement, struct object *target)
{
    struct object *job = object_new(statement);
    if (job->handle->argument & IS_HELD) {
        job->older_hold = unreleased;
        unreleased = job;
    }
    handle_start(job->handle);
    return 0;
}

void tasks_work(const struct object *job)
{
    if (!(syntax[job->statement->op].variant & IS_HELD) || calls_on_loop_thread())
        return;
    pthread_mutex_lock(&scenario.progress_lock);
    while (!job->is_released)
        pthread_cond_wait(&scenario.progress, &scenario.progress_lock);
    pthread_mutex_unlock(&scenario.progress_lock);
}

/* One broadcast serves a whole list, since each would wake every thread of a large pool. */
static void release(struct object *first, const struct object *end)
{
    pthread_mutex_lock(&scenario.progress_lock);
    for (struct object *job = first; job != end; job = job->older_hold) {
        record(EVENT_RELEASE, &job->handle->id, 0, 0);
        job->is_released = true;
    }
    pthread_cond_broadcast(&scenario.progress);
    pthread_mutex_unlock(&scenario.progress_lock);
}

unsigned do_release(const struct statement *statement, struct object *target)
{
    release(target, target->older_hold);
    return 0;
}

unsigned do_release_all(const struct statement *statement, struct object *target)
{
    release(unreleased, NULL);
    unreleased = NULL;
    return 0;
}

unsigned do_pool_env(const struct statement *statement, struct object *target)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, statement->number);
    setenv("UV_THREADPOOL_SIZE", text, 1);
    return 0;
}

/* ---- Any kind ---- */

/* A callback that the loop announces with its answer is part of the scenario's outcome. */
unsigned do_clear(const struct statement *statement, struct object *target)
{
    struct handle *handle = target->handle;
    object_set_cleared(target, true);
    if (is_ended(handle))
        return 0;
    if (handle->id.kind == KIND_LISTENER)
        streams_accept_and_close();
    handle->gets_late_notice |= is_active(handle) && !is_among(handle, INPUT_KINDS);
    handle_stop(handle);
    return 0;
}

/* A job cannot be taken from the pool, so one that is outstanding is left alone. */
unsigned do_free(const struct statement *statement, struct object *target)
{
    if (is_among(target->handle, JOB_KINDS) && target->handle->state >= HANDLE_ACTIVE)
        return 0;
    do_clear(statement, target);
    handle_free(target->handle);
    return 0;
}

unsigned do_start(const struct statement *statement, struct object *target)
{
    struct handle *handle = target->handle;
    const bool is_job = is_among(handle, JOB_KINDS);
    if (is_active(handle) || is_ended(handle) || (is_job && handle->state == HANDLE_STOPPING))
        return 0;
    object_set_cleared(target, false);
    if (is_job)
        handle_start(handle);
    else
        start_timer(handle);
    return 0;
}

unsigned do_ref(const struct statement *statement, struct object *target)
{
    if (!target->is_cleared && !streams_has_failed_to_connect(target))
        handle_set_ref(target->handle, statement->op == OP_REF);
    return 0;
}
