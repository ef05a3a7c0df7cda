/*
 * How the loop slept. On the simulated clock, each sleep is in the history and is judged exactly:
 * time moves only when no thread can make progress, so whatever is ready at a sleep has been
 * ignored. On the real clock, a single delay proves nothing, and only the median of many is judged.
 */
#include "suites/check/judges.h"

enum {
    IMMEDIATE_TRIES = 50,
    JOB_TRIES = 20,
};

static const struct handle_state *first_referenced(const GQueue *queue)
{
    for (const GList *link = queue->head; link != NULL; link = link->next)
        if (!((const struct handle_state *)link->data)->unreferenced)
            return link->data;
    return NULL;
}

/* A job whose work has returned, or that has been cancelled; or else one that has not started,
 * though no thread is busy. */
static const struct handle_state *ignored_job(const struct model *model)
{
    for (const GList *link = model->loop->queues[KIND_JOB].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        if (job->work_ended || job->was_cancelled_in_queue)
            return job;
    }
    return model->working > 0 ? NULL : oldest_of(model, KIND_JOB);
}

static const struct handle_state *ready_at_sleep(const struct model *model, bool is_long)
{
    static const enum kind kinds[] = {KIND_TICK,      KIND_MICROTASK, KIND_PENDING, KIND_IO,
                                      KIND_IMMEDIATE, KIND_CLOSE,     KIND_IDLE};
    /* The layer has started the shortest timer for those, which explains only a short sleep. */
    const kind_set unknown_to_library = is_long ? 0 : (kind_set)current_event(model)->argument;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (!kind_in(kinds[i], unknown_to_library) &&
            first_referenced(&model->loop->queues[kinds[i]]) != NULL)
            return first_referenced(&model->loop->queues[kinds[i]]);
    return ignored_job(model);
}

/* Whether that is a stall or a lost input shows only later. */
static void note_slept_on(const struct model *model, const GQueue *inputs)
{
    for (const GList *link = inputs->head; link != NULL; link = link->next) {
        struct flow *flow = ((const struct handle_state *)link->data)->flow;
        if (flow->slept_on == 0 && (flow->is_owed || flow->arrived > flow->delivered))
            flow->slept_on = model->at;
    }
}

/* The timers are in Node's order, where every delay that is too long comes first. */
static const struct handle_state *first_ready_timer(const struct model *model)
{
    const struct handle_state *first = NULL;
    for (GSequenceIter *at = g_sequence_get_begin_iter(model->loop->timers);
         !g_sequence_iter_is_end(at); at = g_sequence_iter_next(at)) {
        const struct handle_state *timer = g_sequence_get(at);
        if (first == NULL || timer->timer->ready < first->timer->ready)
            first = timer;
        if (!is_too_long_for_node(timer))
            break;
    }
    return first;
}

static void report_oversleep(struct checker *checker, const char *rule,
                             const struct handle_state *timer, uint64_t duration)
{
    REPORT(checker, SLEPT_PAST_TIMER, .subject = timer, .since = timer->scheduled,
           .figures = {duration}, .rule = rule);
}

static const char *node_rule_for_oversleep(const struct model *model,
                                           const struct handle_state *due, uint64_t end)
{
    if (is_too_long_for_node(due))
        return "timer-delay";
    /* It would be on time if its period were counted from the end of its callback. */
    if (due->timer->firings > 0 &&
        end <= time_at(model, due->timer->joined_until) + due->timer->list->delay + LC_MS)
        return "interval-period";
    return "fresh-sleep";
}

static void judge_deadlines(struct checker *checker, uint64_t duration, uint64_t end)
{
    const struct model *model = &checker->model;
    const struct handle_state *ready = first_ready_timer(model), *due = first_due(model);
    if (ready == NULL)
        return;
    /* A loop that caches its clock is late by the time that its callbacks took. */
    if (end > add_times(ready->timer->ready, model->time_awake))
        report_oversleep(checker, "no-stall", ready, duration);
    else if (end > due->timer->due + LC_MS && !checker->core_is_broken)
        report_oversleep(checker, node_rule_for_oversleep(model, due, end), due, duration);
}

void judge_sleep(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct loop_state *loop = model->loop;
    if (model->running != NULL)
        return;
    note_slept_on(model, &loop->owed);
    note_slept_on(model, &loop->queues[KIND_SIGNAL]);

    const uint64_t duration = current_event(model)->value;
    const uint64_t end = add_times(current_event(model)->time, duration);
    const bool is_long = end - model->last_time > IDLE_SLEEP_MS * LC_MS;
    const struct handle_state *ready = ready_at_sleep(model, is_long);
    if (run_mode_of(model) == RUN_ONE_TURN_NOWAIT)
        REPORT(checker, NOWAIT_WENT_ON, .since = loop->run, .word = "slept");
    else if (run_mode_of(model) == RUN_ONE_TURN && loop->idle_hook > loop->run)
        REPORT(checker, TURN_SLEPT_AFTER_IDLE, .since = loop->idle_hook, .figures = {duration});
    else if (is_stopping(model) && is_long)
        REPORT(checker, STOP_IGNORED, .since = loop->stop, .word = "slept on");
    else if (is_stopping(model))
        return;
    else if (ready != NULL)
        REPORT(checker, SLEPT_WHILE_READY, .subject = ready, .since = model->at,
               .figures = {duration},
               .word = is_of(ready, JOB_KINDS) && !ready->work_ended && !ready->was_cleared
                           ? "had not been started"
                           : "was ready",
               .rule = ready->kind == KIND_IDLE        ? "idle-and-prepare"
                       : ready->was_cancelled_in_queue ? "job-cancel"
                                                       : NULL);
    else if (loop->referenced > 0)
        judge_deadlines(checker, duration, end);
    else if (is_long && model->facts.owed_notices == 0)
        REPORT(checker, SLEPT_WHEN_IDLE, .figures = {duration}, .pattern = liveness_pattern(model));
}

static void add_delay(struct delays *delays, uint64_t delay, uint64_t limit)
{
    delays->count++;
    delays->too_long += delay > limit;
}

void measure_delay(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    /* The loop did nothing else between scheduling it and running it. */
    if (next->origin != model->dispatches->len - 1 || next->unreferenced)
        return;
    const uint64_t delay = time_at(model, model->at) - model->last_time;
    if (next->kind == KIND_IMMEDIATE)
        add_delay(&checker->immediate_delays, delay, IMMEDIATE_DELAY_US * LC_US);
    else if (next->kind == KIND_JOB && !(next->argument & IS_HELD) &&
             model->loop->queues[KIND_JOB].length == 1)
        add_delay(&checker->job_delays, delay, JOB_DELAY_MS * LC_MS);
}

static void judge_median(struct checker *checker, struct delays delays, unsigned tries,
                         uint64_t limit, const char *what)
{
    if (delays.count >= tries && 2 * delays.too_long > delays.count)
        REPORT(checker, SLOW_TO_RUN, .word = what,
               .figures = {delays.too_long, delays.count, limit});
}

void judge_delays(struct checker *checker)
{
    judge_median(checker, checker->immediate_delays, IMMEDIATE_TRIES, IMMEDIATE_DELAY_US * LC_US,
                 "immediates");
    judge_median(checker, checker->job_delays, JOB_TRIES, JOB_DELAY_MS * LC_MS, "jobs");
}
