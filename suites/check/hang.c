/* A run that did not reach its end: was that the loop's fault, or the scenario's? */
#include "suites/check/flow.h"
#include "suites/check/judges.h"

/* An unreferenced immediate may rightly wait for as long as poll sleeps. */
static bool is_overdue(const struct model *model, const struct handle_state *handle, uint64_t time)
{
    if (&model->loops[handle->loop] != model->loop || is_of(handle, JOB_KINDS))
        return false;
    if (is_of(handle, INPUT_KINDS | REQUEST_KINDS))
        return is_owed_a_call(model, handle);
    return handle->state == STATE_WAITING &&
           (handle->timer != NULL ? handle->timer->ready < time : !handle->unreferenced);
}

static void report_overdue(struct checker *checker, const struct handle_state *handle)
{
    const struct model *model = &checker->model;
    const char *rule = delivery_rule(model, handle);
    if (is_of(handle, REQUEST_KINDS) || (handle->flow != NULL && handle->flow->is_connecting))
        REPORT(checker, REQUEST_HUNG, .subject = handle, .since = model->at, .rule = rule);
    else if (handle->flow != NULL)
        REPORT(checker, INPUT_IGNORED, .subject = handle, .since = model->at, .rule = rule,
               .word = handle->kind == KIND_CHILD     ? "had time to exit"
                       : handle->flow->is_loose       ? "a descriptor that is ready"
                       : handle->flow->peer_has_ended ? "hung up"
                                                      : "been sent something");
    else
        REPORT(checker, STALLED, .subject = handle, .since = model->at, .word = "was ready",
               .rule = handle->kind == KIND_IDLE ? "idle-and-prepare"
                       : event_at(model, handle->scheduled)->argument !=
                               event_at(model, handle->made)->argument
                           ? "timer-refresh"
                           : NULL);
}

static bool judge_stalled_callbacks(struct checker *checker, uint64_t long_ago)
{
    const struct model *model = &checker->model;
    const struct handle_state *closing = NULL;
    for (uint32_t i = 1; i < model->handle_count; i++) {
        const struct handle_state *handle = &model->handles[i];
        if (is_overdue(model, handle, long_ago)) {
            report_overdue(checker, handle);
            return true;
        }
        if (closing == NULL && handle->flow != NULL && handle->flow->awaits_close)
            closing = handle;
    }
    const struct handle_state *timer = first_due(model);
    if (closing != NULL)
        REPORT(checker, CLOSE_NEVER_CAME, .subject = closing, .since = closing->changed,
               .rule = delivery_rule(model, closing));
    else if (timer != NULL && timer->timer->due < long_ago && is_too_long_for_node(timer))
        REPORT(checker, LONG_DELAY_KEPT, .subject = timer, .since = model->at);
    return closing != NULL;
}

static void judge_stalled_jobs(struct checker *checker)
{
    const struct model *model = &checker->model;
    unsigned held = 0;
    for (const GList *link = model->loop->queues[KIND_JOB].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        if (is_held(job) && !job->was_cancelled_in_queue) {
            held++;
            continue;
        }
        if (job->work_began || job->was_cancelled_in_queue || (held == 0 && model->working == 0))
            REPORT(checker, STALLED, .subject = job, .since = model->at, .word = "could complete");
        else if (held < model->facts.pool && job->kind == KIND_JOB && !model->has_many_loops)
            REPORT(checker, JOB_NOT_STARTED, .subject = job, .since = model->at,
                   .figures = {held, model->facts.pool});
        return;
    }
}

static void judge_idle_hang(struct checker *checker, uint64_t long_ago)
{
    const struct model *model = &checker->model;
    const struct loop_state *loop = model->loop;
    if (model->facts.owed_notices > 0)
        REPORT(checker, NOTICE_NEVER_CAME, .subject = NULL);
    else if (is_stopping(model))
        REPORT(checker, STOP_IGNORED, .since = loop->stop, .word = "did not return");
    else if (run_mode_of(model) == RUN_ONE_TURN_NOWAIT)
        REPORT(checker, NOWAIT_WENT_ON, .since = loop->run, .word = "did not return");
    else if (loop->referenced == 0)
        REPORT(checker, HUNG_WHEN_IDLE, .since = model->at, .pattern = liveness_pattern(model));
    else if (!judge_stalled_callbacks(checker, long_ago))
        judge_stalled_jobs(checker);
}

/* Such as "all 4 threads are held, and 1 job waits"; or NULL if no job is waiting for a thread. */
static char *describe_saturated_pool(const struct model *model)
{
    unsigned held = 0, waiting = 0;
    for (const GList *link = model->loop->queues[KIND_JOB].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        const bool has_thread =
            model->facts.is_from_driver ? held < model->facts.pool : job->work_began;
        held += has_thread && is_held(job);
        waiting += !has_thread;
    }
    if (held == 0 || waiting == 0)
        return NULL;
    g_autofree char *threads =
        held == 1 ? g_strdup("the only thread is") : g_strdup_printf("all %u threads are", held);
    return g_strdup_printf("%s held, and %u %s", threads, waiting,
                           waiting == 1 ? "job waits" : "jobs wait");
}

static char *describe(const struct model *model, const char *before,
                      const struct handle_state *handle, const char *after)
{
    g_autofree char *name = handle_phrase(model->program, event_at(model, handle->made));
    return g_strconcat(before, name, after, NULL);
}

static char *describe_state(const struct model *model)
{
    char *saturation = model->running == NULL ? describe_saturated_pool(model) : NULL;
    if (saturation != NULL)
        return saturation;
    for (uint32_t i = 1; i < model->handle_count; i++) {
        const struct handle_state *handle = &model->handles[i];
        if (handle->keeps_alive && (model->running == NULL || model->running == handle))
            return describe(model, "", handle,
                            is_of(handle, JOB_KINDS) && is_held(handle)
                                ? " kept the loop alive, and was never released"
                                : " kept the loop alive");
    }
    if (model->running != NULL)
        return describe(model, "", model->running, " was running");
    return describe(model, "the last to run was ", handle_at(model, model->at), "");
}

char *judge_unfinished(struct checker *checker)
{
    const struct model *model = &checker->model;
    const uint64_t long_ago =
        model->facts.is_stuck ? UINT64_MAX : time_at(model, 0) + model->facts.hung_for / 2;
    if (model->facts.hung_for > 0 && event_at(model, model->exit)->type == EVENT_QUIT)
        REPORT(checker, EXIT_BLOCKED, .since = model->exit);
    else if (model->facts.hung_for > 0 && model->running == NULL && model->last_time < long_ago)
        judge_idle_hang(checker, long_ago);
    return describe_state(model);
}
