/* The rules of the `node` profile that concern one queue, and not the phases around it. */
#include "suites/check/judges.h"

static void report_overtaking(struct checker *checker, const char *rule, const char *pattern,
                              const struct handle_state *next, const struct handle_state *other,
                              const char *why)
{
    REPORT(checker, rule, pattern, "%s ran at %.3f ms, ahead of %s, %s", name_of(checker, next),
           ms_at(checker, checker->replay.at), name_of(checker, other), why);
}

static void judge_fifo(struct checker *checker, const char *rule, const struct handle_state *next)
{
    const struct handle_state *oldest = oldest_of(&checker->replay, next->op);
    if (oldest != next && next->state == STATE_WAITING)
        report_overtaking(checker, rule, NULL, next, oldest, "which was queued first");
}

static void judge_checkpoint(struct checker *checker, const struct handle_state *next)
{
    const struct handle_state *tick = oldest_of(&checker->replay, OP_TICK);
    const struct handle_state *micro = oldest_of(&checker->replay, OP_MICRO);
    if (next->op == OP_TICK && checker->in_microtasks && micro != NULL)
        report_overtaking(checker, "checkpoint-order", NULL, next, micro,
                          "while the microtasks were being drained");
    else if (next->op == OP_MICRO && !checker->in_microtasks && tick != NULL)
        report_overtaking(checker, "checkpoint-order", NULL, next, tick,
                          "before the ticks were drained");
    else if (op_is_checkpoint(next->op))
        judge_fifo(checker, "checkpoint-order", next);
    else if (tick != NULL || micro != NULL)
        report_overtaking(checker, "checkpoint-after-callback", NULL, next,
                          tick != NULL ? tick : micro, "which an earlier callback had queued");
    checker->in_microtasks = next->op == OP_MICRO;
}

static void judge_timer_time(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    uint64_t now = time_at(replay, replay->at);
    if (now >= next->timer->earliest)
        return;
    double early = (double)(next->timer->earliest + replay->margin - now) / LC_MS;
    if (next->timer->firings > 0)
        REPORT(checker, "interval-period", NULL,
               "%s ran at %.3f ms, %.3f ms less than a period after its last run, at %.3f ms",
               name_of(checker, next), ms_at(checker, replay->at), early,
               ms_at(checker, next->changed));
    else
        REPORT(checker, "timer-fresh-clock", NULL,
               "%s ran at %.3f ms, which is %.3f ms early, counted from its start (%s)",
               name_of(checker, next), ms_at(checker, replay->at), early,
               place_of(checker, next->scheduled));
}

static void judge_timer_order(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    const struct timer_list *list = next->timer->list;
    const struct handle_state *head = list->timers.head->data, *first = first_due(replay);
    const struct timer *before = handle_at(replay, last_dispatch(replay)->begin)->timer;
    bool list_runs_on = before != NULL && before->list == list;

    if (head != next && head->timer->joined_until < next->timer->joined_from) {
        bool same = delay_of(replay, head) == delay_of(replay, next);
        report_overtaking(checker, same ? "timer-order" : "timer-delay", NULL, next, head,
                          same ? "which has the same delay and was started first"
                               : "which was started first, and whose delay counts as the same");
    } else if (!list_runs_on && first->timer->due < MIN(list->place, next->timer->earliest)) {
        report_overtaking(checker,
                          delay_of(replay, first) > NODE_DELAY_MAX ? "timer-delay" : "timer-order",
                          liveness_pattern(checker), next, first, "which was due first");
    }
}

/* When this job started, all older ones had started, and each other thread held one at most. */
static void judge_job(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    unsigned threads = replay->facts.pool, older = 0, held = 0;
    for (const GList *link = replay->queues[OP_WORK].head; link->data != next && older < threads;
         link = link->next) {
        const struct handle_state *job = link->data;
        older++;
        held +=
            job->op == OP_HOLD && !job->released && (job->work_began || !replay->facts.sees_work);
    }
    if (threads > 0 && older == threads)
        REPORT(checker, held == threads ? "pool-size" : "pool-order", NULL,
               "%s completed at %.3f ms, ahead of %s; with %u older %s outstanding, a pool of %u "
               "has no thread for it",
               name_of(checker, next), ms_at(checker, replay->at),
               name_of(checker, oldest_of(replay, OP_WORK)), older, older == 1 ? "job" : "jobs",
               threads);
}

void judge_queues(struct checker *checker, const struct handle_state *next)
{
    /* Node calls all of its before-exit hooks in one callback. */
    if (next->op != OP_BEFORE_EXIT || !follows_before_exit(&checker->replay))
        judge_checkpoint(checker, next);
    if (next->state == STATE_MAY_RUN) {
        REPORT(checker, "clear-at-once", NULL,
               "%s ran at %.3f ms, as the loop had announced when it was cleared (%s)",
               name_of(checker, next), ms_at(checker, checker->replay.at),
               place_of(checker, next->changed));
    } else if (next->op == OP_IMMEDIATE) {
        judge_fifo(checker, "immediate-order", next);
    } else if (next->op == OP_PENDING) {
        judge_fifo(checker, "pending-order", next);
    } else if (op_is_job(next->op)) {
        judge_job(checker, next);
    } else if (next->timer != NULL && next->timer->by_due != NULL) {
        judge_timer_time(checker, next);
        judge_timer_order(checker, next);
    }
}
