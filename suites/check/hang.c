/* A run that did not reach its end: was that the loop's fault, or the scenario's? */
#include "suites/check/judges.h"

/* An unreferenced immediate may rightly wait for as long as poll sleeps. */
static bool is_overdue(const struct handle_state *handle, uint64_t time)
{
    if (handle->state != STATE_WAITING || op_is_job(handle->op))
        return false;
    return handle->timer != NULL ? handle->timer->ready < time : !handle->unreferenced;
}

static bool judge_stalled_callbacks(struct checker *checker, uint64_t long_ago)
{
    const struct replay *replay = &checker->replay;
    for (uint32_t i = 1; i < replay->handle_count; i++) {
        const struct handle_state *handle = &replay->handles[i];
        if (is_overdue(handle, long_ago)) {
            violate(checker, "no-stall", NULL, "%s was ready, but nothing ran after %s",
                    who(checker, handle), where(checker, replay->at));
            return true;
        }
    }
    const struct handle_state *timer = first_due(replay);
    if (timer != NULL && timer->timer->due < long_ago && delay_of(replay, timer) > NODE_DELAY_MAX)
        VIOLATE(checker, "timer-delay", NULL, "%s did not run after 1 ms; nothing ran after %s",
                who(checker, timer), where(checker, replay->at));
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
            violate(checker, "no-stall", NULL, "%s could complete, but nothing ran after %s",
                    who(checker, job), where(checker, replay->at));
        else if (held < replay->facts.pool)
            VIOLATE(
                checker, "pool-size", NULL,
                "%s never started, though only %u of %u threads were held; nothing ran after %s",
                who(checker, job), held, replay->facts.pool, where(checker, replay->at));
        return;
    }
}

static void judge_silence(struct checker *checker, uint64_t long_ago)
{
    const struct replay *replay = &checker->replay;
    if (replay->referenced == 0)
        VIOLATE(checker, "ends-when-idle", liveness_pattern(checker),
                "nothing referenced was left after %s, but the loop did not end",
                where(checker, replay->at));
    else if (!judge_stalled_callbacks(checker, long_ago))
        judge_stalled_jobs(checker);
}

char *judge_unfinished(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    uint64_t long_ago = time_at(replay, 0) + replay->facts.hung_for / 2;
    if (replay->facts.hung_for > 0 && replay->running == NULL && replay->last_time < long_ago)
        judge_silence(checker, long_ago);

    for (uint32_t i = 1; i < replay->handle_count; i++) {
        const struct handle_state *handle = &replay->handles[i];
        if (handle->state == STATE_WAITING && !handle->unreferenced &&
            (replay->running == NULL || replay->running == handle))
            return g_strdup_printf(
                "%s kept the loop alive%s", who(checker, handle),
                handle->op == OP_HOLD && !handle->released ? ", and was never released" : "");
    }
    if (replay->running != NULL)
        return g_strdup_printf("%s was running", who(checker, replay->running));
    return g_strdup_printf("the last to run was %s", who(checker, handle_at(replay, replay->at)));
}
