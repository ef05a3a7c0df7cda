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

static const char *duration_phrase(struct checker *checker, uint64_t duration)
{
    if (duration == UINT64_MAX)
        return "for ever";
    return keep_phrase(checker, g_strdup_printf("for %.3f ms", (double)duration / LC_MS));
}

static const struct handle_state *first_referenced(const GQueue *queue)
{
    for (const GList *link = queue->head; link != NULL; link = link->next)
        if (!((const struct handle_state *)link->data)->unreferenced)
            return link->data;
    return NULL;
}

/* A job whose work has returned; or else one that has not started, though no thread is busy. */
static const struct handle_state *ignored_job(const struct replay *replay)
{
    bool is_any_working = false;
    for (const GList *link = replay->queues[OP_WORK].head; link != NULL; link = link->next) {
        const struct handle_state *job = link->data;
        if (job->work_ended)
            return job;
        is_any_working |= job->work_began;
    }
    return is_any_working ? NULL : oldest_of(replay, OP_WORK);
}

static const struct handle_state *ready_at_sleep(const struct replay *replay)
{
    static const enum op ops[] = {OP_TICK, OP_MICRO, OP_PENDING, OP_IO, OP_IMMEDIATE, OP_CLOSE};
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
        if (first_referenced(&replay->queues[ops[i]]) != NULL)
            return first_referenced(&replay->queues[ops[i]]);
    return ignored_job(replay);
}

/* The timers are in Node's order, where every delay that is too long comes first. */
static const struct handle_state *first_ready_timer(const struct replay *replay)
{
    const struct handle_state *first = NULL;
    for (GSequenceIter *at = g_sequence_get_begin_iter(replay->timers); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        const struct handle_state *timer = g_sequence_get(at);
        if (first == NULL || timer->timer->ready < first->timer->ready)
            first = timer;
        if (delay_of(replay, timer) <= NODE_DELAY_MAX)
            break;
    }
    return first;
}

static void report_oversleep(struct checker *checker, const char *rule,
                             const struct handle_state *timer, uint64_t duration)
{
    REPORT(checker, rule, "slept-past-a-timer",
           "at %.3f ms the loop slept %s, past the deadline of %s, which was started on %s",
           ms_at(checker, checker->replay.at), duration_phrase(checker, duration),
           name_of(checker, timer), place_of(checker, timer->scheduled));
}

static const char *node_rule_for_oversleep(const struct replay *replay,
                                           const struct handle_state *due, uint64_t end)
{
    if (delay_of(replay, due) > NODE_DELAY_MAX)
        return "timer-delay";
    /* It would be on time if its period were counted from the end of its callback. */
    if (due->timer->firings > 0 &&
        end <= time_at(replay, due->timer->joined_until) + due->timer->list->delay + LC_MS)
        return "interval-period";
    return "fresh-sleep";
}

static void judge_deadlines(struct checker *checker, uint64_t duration, uint64_t end)
{
    const struct replay *replay = &checker->replay;
    const struct handle_state *ready = first_ready_timer(replay), *due = first_due(replay);
    if (ready == NULL)
        return;
    /* A loop that caches its clock is late by the time that its callbacks took. */
    if (end > ready->timer->ready + replay->time_awake)
        report_oversleep(checker, "no-stall", ready, duration);
    else if (end > due->timer->due + LC_MS && !checker->core_is_broken)
        report_oversleep(checker, node_rule_for_oversleep(replay, due, end), due, duration);
}

void judge_sleep(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    const struct event *event = event_at(replay, replay->at);
    if (event->type == EVENT_SPIN) {
        REPORT(checker, "sleeps-when-idle", NULL,
               "at %.3f ms the loop had polled %d times, with no sleep and no callback",
               ms_at(checker, replay->at), SPINNING_POLLS);
        return;
    }
    if (event->type != EVENT_SLEEP || replay->running != NULL)
        return;

    const struct handle_state *ready = ready_at_sleep(replay);
    const uint64_t duration = event->value,
                   end = event->time + MIN(duration, UINT64_MAX - event->time);
    if (ready != NULL)
        REPORT(checker, "no-stall", "slept-while-ready",
               "at %.3f ms the loop slept %s, though %s %s", ms_at(checker, replay->at),
               duration_phrase(checker, duration), name_of(checker, ready),
               op_is_job(ready->op) && !ready->work_ended ? "had not been started" : "was ready");
    else if (replay->referenced > 0)
        judge_deadlines(checker, duration, end);
    else if (end - replay->last_time > IDLE_SLEEP_MS * LC_MS && replay->facts.owed_notices == 0)
        REPORT(checker, "ends-when-idle", liveness_pattern(checker),
               "nothing referenced was left, but at %.3f ms the loop slept %s",
               ms_at(checker, replay->at), duration_phrase(checker, duration));
}

static void add_delay(struct delays *delays, uint64_t delay, uint64_t limit)
{
    delays->count++;
    delays->too_long += delay > limit;
}

void measure_delay(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    /* The loop did nothing else between scheduling it and running it. */
    if (next->origin != replay->dispatches->len - 1 || next->unreferenced)
        return;
    const uint64_t delay = time_at(replay, replay->at) - replay->last_time;
    if (next->op == OP_IMMEDIATE)
        add_delay(&checker->immediate_delays, delay, IMMEDIATE_DELAY_US * LC_US);
    else if (next->op == OP_WORK && replay->queues[OP_WORK].length == 1)
        add_delay(&checker->job_delays, delay, JOB_DELAY_MS * LC_MS);
}

static void judge_median(struct checker *checker, struct delays delays, unsigned tries,
                         double limit_ms, const char *what)
{
    if (delays.count >= tries && 2 * delays.too_long > delays.count)
        REPORT(checker, "no-stall", "slept-while-ready",
               "%u of %u %s waited more than %g ms, on a loop that had nothing else to do",
               delays.too_long, delays.count, what, limit_ms);
}

void judge_delays(struct checker *checker)
{
    judge_median(checker, checker->immediate_delays, IMMEDIATE_TRIES, IMMEDIATE_DELAY_US / 1e3,
                 "immediates");
    judge_median(checker, checker->job_delays, JOB_TRIES, JOB_DELAY_MS, "jobs");
}
