/* A run that did not reach its end: was that the loop's fault, or the scenario's? */
#include "spec/observations.h"
#include "suites/check/judges.h"

/* An unreferenced immediate may rightly wait for as long as poll sleeps. */
static bool is_overdue(const struct handle_state *handle, uint64_t time)
{
    if (handle->state != STATE_WAITING || op_is_job(handle->op))
        return false;
    if (op_is_external(handle->op))
        return is_owed_a_call(handle);
    return handle->timer != NULL ? handle->timer->ready < time : !handle->unreferenced;
}

static bool judge_stalled_callbacks(struct checker *checker, uint64_t long_ago)
{
    const struct replay *replay = &checker->replay;
    for (uint32_t i = 1; i < replay->handle_count; i++) {
        const struct handle_state *handle = &replay->handles[i];
        if (!is_overdue(handle, long_ago))
            continue;
        if (op_is_external(handle->op))
            report_missing_call(checker, handle);
        else
            add_finding(checker, "no-stall", NULL, "%s was ready, but nothing ran after %s",
                        name_of(checker, handle), place_of(checker, replay->at));
        return true;
    }
    const struct handle_state *timer = first_due(replay);
    if (timer != NULL && timer->timer->due < long_ago && delay_of(replay, timer) > NODE_DELAY_MAX)
        REPORT(checker, "timer-delay", NULL, "%s did not run after 1 ms; nothing ran after %s",
               name_of(checker, timer), place_of(checker, replay->at));
    return false;
}

static void judge_stalled_jobs(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    unsigned held = 0;
    for (const GList *link = replay->queues[OP_WORK].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        if (job->op == OP_HOLD && !job->released) {
            held++;
            continue;
        }
        if (held == 0 || job->work_began)
            add_finding(checker, "no-stall", NULL, "%s could complete, but nothing ran after %s",
                        name_of(checker, job), place_of(checker, replay->at));
        else if (held < replay->facts.pool)
            REPORT(checker, "pool-size", NULL,
                   "%s never started, though only %u of %u threads were held; nothing ran after %s",
                   name_of(checker, job), held, replay->facts.pool, place_of(checker, replay->at));
        return;
    }
}

static void judge_idle_hang(struct checker *checker, uint64_t long_ago)
{
    const struct replay *replay = &checker->replay;
    if (replay->facts.owed_notices > 0)
        REPORT(checker, "runs-once", "notice-never-came", OWED_NOTICE_MESSAGE);
    else if (replay->referenced == 0)
        REPORT(checker, "ends-when-idle", liveness_pattern(checker),
               "nothing referenced was left after %s, but the loop did not end",
               place_of(checker, replay->at));
    else if (!judge_stalled_callbacks(checker, long_ago))
        judge_stalled_jobs(checker);
}

/* Such as "all 4 threads are held, and 1 job waits"; or NULL if no job is waiting for a thread. */
static char *describe_saturated_pool(const struct replay *replay)
{
    unsigned held = 0, waiting = 0;
    for (const GList *link = replay->queues[OP_WORK].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        const bool has_thread =
            replay->facts.sees_work ? job->work_began : held < replay->facts.pool;
        held += has_thread && job->op == OP_HOLD && !job->released;
        waiting += !has_thread;
    }
    if (held == 0 || waiting == 0)
        return NULL;
    g_autofree char *threads =
        held == 1 ? g_strdup("the only thread is") : g_strdup_printf("all %u threads are", held);
    return g_strdup_printf("%s held, and %u %s", threads, waiting,
                           waiting == 1 ? "job waits" : "jobs wait");
}

char *judge_unfinished(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    const uint64_t long_ago =
        replay->facts.is_stuck ? UINT64_MAX : time_at(replay, 0) + replay->facts.hung_for / 2;
    if (replay->facts.hung_for > 0 && replay->running == NULL && replay->last_time < long_ago)
        judge_idle_hang(checker, long_ago);

    char *saturation = replay->running == NULL ? describe_saturated_pool(replay) : NULL;
    if (saturation != NULL)
        return saturation;
    for (uint32_t i = 1; i < replay->handle_count; i++) {
        const struct handle_state *handle = &replay->handles[i];
        if (handle->state == STATE_WAITING && !handle->unreferenced &&
            (replay->running == NULL || replay->running == handle))
            return g_strdup_printf(
                "%s kept the loop alive%s", name_of(checker, handle),
                handle->op == OP_HOLD && !handle->released ? ", and was never released" : "");
    }
    if (replay->running != NULL)
        return g_strdup_printf("%s was running", name_of(checker, replay->running));
    return g_strdup_printf("the last to run was %s",
                           name_of(checker, handle_at(replay, replay->at)));
}
