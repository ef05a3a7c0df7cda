/* The rules of the `node` profile that concern one queue or the pool, and not the phases. */
#include "suites/check/flow.h"
#include "suites/check/judges.h"

static void report_overtaking(struct checker *checker, const char *rule, const char *pattern,
                              const struct handle_state *next, const struct handle_state *other,
                              const char *why)
{
    REPORT(checker, OVERTOOK, .subject = next, .other = other, .word = why, .rule = rule,
           .pattern = pattern);
}

static void judge_fifo(struct checker *checker, const char *rule, const struct handle_state *next)
{
    const struct handle_state *oldest = oldest_of(&checker->model, next->kind);
    if (oldest != next && oldest != NULL && next->state == STATE_WAITING)
        report_overtaking(checker, rule, NULL, next, oldest, "which was queued first");
}

static void judge_checkpoint(struct checker *checker, const struct handle_state *next)
{
    const struct handle_state *tick = oldest_of(&checker->model, KIND_TICK);
    const struct handle_state *micro = oldest_of(&checker->model, KIND_MICROTASK);
    if (next->kind == KIND_TICK && checker->in_microtasks && micro != NULL)
        report_overtaking(checker, "checkpoint-order", NULL, next, micro,
                          "while the microtasks were being drained");
    else if (next->kind == KIND_MICROTASK && !checker->in_microtasks && tick != NULL)
        report_overtaking(checker, "checkpoint-order", NULL, next, tick,
                          "before the ticks were drained");
    else if (is_of(next, CHECKPOINT_KINDS))
        judge_fifo(checker, "checkpoint-order", next);
    else if (tick != NULL || micro != NULL)
        report_overtaking(checker, "checkpoint-after-callback", NULL, next,
                          tick != NULL ? tick : micro, "which an earlier callback had queued");
}

/* ---- Timers ---- */

static void judge_timer_time(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const uint64_t now = current_event(model)->time;
    if (now >= next->timer->earliest || next->argument == LARGEST_DELAY)
        return;
    const uint64_t early = next->timer->earliest + model->margin - now;
    if (next->timer->firings > 0)
        REPORT(checker, PERIOD_TOO_SHORT, .subject = next, .since = next->changed,
               .figures = {early});
    else
        REPORT(checker, EARLY_FROM_CALL, .subject = next, .since = next->scheduled,
               .figures = {early});
}

static void judge_timer_order(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const struct timer_list *list = next->timer->list;
    const struct handle_state *head = first_in(&list->timers), *first = first_due(model);
    const struct timer *before = handle_at(model, last_dispatch(model)->begin)->timer;
    const bool list_runs_on = before != NULL && before->list == list;

    if (head != next && head->timer->joined_until < next->timer->joined_from) {
        const bool same = head->argument == next->argument;
        report_overtaking(checker, same ? "timer-order" : "timer-delay", NULL, next, head,
                          same ? "which has the same delay and was started first"
                               : "which was started first, and whose delay counts as the same");
    } else if (!list_runs_on && first != NULL &&
               first->timer->due < MIN(list->place, next->timer->earliest)) {
        report_overtaking(checker, is_too_long_for_node(first) ? "timer-delay" : "timer-order",
                          liveness_pattern(model), next, first, "which was due first");
    }
}

/* ---- The pool ---- */

static unsigned slow_limit(const struct model *model)
{
    return (model->facts.pool + 1) / 2;
}

/* When this job started, all older ones had started, and each other thread held one at most. */
static void judge_job_order(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const unsigned threads = model->facts.pool;
    unsigned older = 0, held = 0;
    for (const GList *link = model->loop->queues[KIND_JOB].head;
         link != NULL && link->data != next && older < threads; link = link->next) {
        const struct handle_state *job = link->data;
        if (job->kind == KIND_SLOW_JOB || job->was_cleared)
            continue;
        older++;
        held += is_held(job) && (job->work_began || model->facts.is_from_driver);
    }
    if (threads > 0 && older == threads && !next->was_cleared)
        REPORT(checker, NO_THREAD_FOR_JOB, .subject = next, .other = oldest_of(model, KIND_JOB),
               .word = older == 1 ? "job" : "jobs", .figures = {older, threads},
               .rule = held == threads ? "pool-size" : NULL);
}

static void judge_start_of_work(struct checker *checker, const struct handle_state *job)
{
    const struct model *model = &checker->model;
    if (model->working >= model->facts.pool)
        REPORT(checker, TOO_MANY_AT_ONCE, .subject = job, .word = "jobs",
               .figures = {model->working, model->facts.pool},
               .rule = model->has_many_loops ? "pool-shared" : NULL);
    else if (job->kind == KIND_SLOW_JOB && model->working_slowly >= slow_limit(model))
        REPORT(checker, TOO_MANY_AT_ONCE, .subject = job, .word = "slow jobs",
               .figures = {model->working_slowly, slow_limit(model)}, .rule = "pool-slow-limit");
}

static void judge_pool_at_rest(struct checker *checker)
{
    const struct model *model = &checker->model;
    for (const GList *link = model->selected->queues[KIND_JOB].head;
         link != NULL && model->working < model->facts.pool; link = link->next) {
        const struct handle_state *job = link->data;
        const bool is_slow = job->kind == KIND_SLOW_JOB;
        if (!job->work_began && !job->was_cleared &&
            (!is_slow || model->working_slowly < slow_limit(model)))
            REPORT(checker, JOB_NOT_STARTED, .subject = job, .since = model->at,
                   .figures = {model->working, model->facts.pool},
                   .rule = is_slow || model->working_slowly > 0 ? "pool-slow-limit" : NULL);
    }
}

/* ---- Events ---- */

static void judge_queues(struct checker *checker, const struct handle_state *next)
{
    if (next->state == STATE_MAY_RUN) {
        REPORT(checker, LATE_CALLBACK, .subject = next, .since = next->changed);
    } else if (next->kind == KIND_IMMEDIATE) {
        judge_fifo(checker, "immediate-order", next);
    } else if (next->kind == KIND_PENDING) {
        judge_fifo(checker, "pending-order", next);
    } else if (is_of(next, JOB_KINDS)) {
        judge_job_order(checker, next);
    } else if (next->timer != NULL && next->timer->by_due != NULL) {
        judge_timer_time(checker, next);
        judge_timer_order(checker, next);
    }
}

/* Node may report these from a tick, or from any phase. */
static bool is_unplaced(const struct model *model, const struct handle_state *next)
{
    const bool is_read = !is_of(next, INPUT_KINDS) || !is_connect_callback(model, next);
    return is_of(next, REQUEST_KINDS) || !is_read ||
           (is_of(next, SOCKET_KINDS | KIND(CHILD)) &&
            (current_event(model)->argument & GOT_ERROR));
}

static void judge_next(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const guint old_count = checker->findings->len;
    const bool is_placed = !is_unplaced(model, next);
    checker->are_phases_unknown |=
        !is_placed || is_of(next, KIND(IDLE) | KIND(PREPARE) | KIND(CHECK));
    /* Node calls all of its before-exit hooks in one callback. */
    if (is_placed && (next->kind != KIND_BEFORE_EXIT || !follows_before_exit(model)))
        judge_checkpoint(checker, next);
    checker->in_microtasks = next->kind == KIND_MICROTASK;
    judge_queues(checker, next);
    if (next->kind == KIND_BEFORE_EXIT)
        judge_before_exit(checker, next);
    else if (!is_of(next, CHECKPOINT_KINDS))
        judge_phases(checker, next);
    /* If such a timer runs at once after a pause, it is not early but only out of order. */
    const char *pattern =
        old_count == 0 && checker->findings->len > 0 ? refresh_pattern(model, next) : NULL;
    if (pattern != NULL)
        g_array_index(checker->findings, struct finding, 0).pattern = pattern;
}

static void judge_end(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct handle_state *hook = oldest_of(model, KIND_BEFORE_EXIT);
    judge_phases(checker, NULL);
    checker->are_phases_unknown = true;
    if (hook != NULL && !follows_before_exit(model) && run_mode_of(model) == RUN_TO_THE_END &&
        model->loop->stop == 0)
        REPORT(checker, HOOK_NOT_CALLED, .subject = hook);
}

void judge_node(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const bool sees_pool = model->facts.pool > 0 && !model->facts.is_from_driver;
    checker->in_microtasks &= current_event(&checker->model)->type != EVENT_RETURN;
    if (event->type == EVENT_BEGIN && model->at > 0)
        judge_next(checker, handle_at(model, model->at));
    else if (event->type == EVENT_RETURN)
        judge_end(checker);
    else if (event->type == EVENT_WORK_BEGIN && sees_pool)
        judge_start_of_work(checker, handle_at(model, model->at));
    else if (event->type == EVENT_SETTLED && sees_pool)
        judge_pool_at_rest(checker);
    else if (event->type == EVENT_STOP ||
             (event->type == EVENT_RUN && event->value != RUN_TO_THE_END))
        checker->are_phases_unknown = true;
}
