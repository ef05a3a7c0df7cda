/* The rules of the `core` profile that show in a history. */
#include "suites/check/judges.h"

static bool was_refreshed(const struct replay *replay, const struct handle_state *handle)
{
    return event_at(replay, handle->scheduled)->type == EVENT_REFRESH;
}

/* Whether the timer was refreshed by a tick or microtask of the timer that ran just before it. */
const char *refresh_pattern(const struct replay *replay, const struct handle_state *timer)
{
    if (!was_refreshed(replay, timer))
        return NULL;
    uint32_t begin = timer->scheduled;
    while (event_at(replay, begin)->type != EVENT_BEGIN)
        begin--;
    uint32_t last = last_dispatch(replay)->begin;
    const bool is_recent = begin > last && op_is_timer(handle_at(replay, last)->op);
    return is_recent ? "refreshed-in-the-checkpoint-before" : NULL;
}

static void judge_delay(struct checker *checker, const struct handle_state *timer)
{
    const struct replay *replay = &checker->replay;
    const struct event *from = event_at(replay, timer->scheduled);
    const struct event *to = event_at(replay, replay->at);
    const uint64_t delay = delay_of(replay, timer);
    /* The declared resolution is that of the loop's finest clock. */
    const uint64_t unit =
        MAX(replay->facts.resolution, replay->program->default_clock ? COARSE_CLOCK : 1);
    /* An interval may make up for lost time, so only the sum of its periods is certain. */
    uint64_t owed = (delay - delay % unit) * (timer->timer->firings + UINT64_C(1));
    /* It is early only if it is so by the loop's own clock, and by the real one too. */
    int64_t waited = MAX((int64_t)(to->time - from->time), (int64_t)(to->value - from->value));
    /* A loop may run a delay that is too long for Node after 1 ms. One that has slept beyond that
     * has accepted the delay. */
    const bool may_count_as_one =
        delay > NODE_DELAY_MAX && replay->slept_until <= from->time + unit + 20 * LC_MS;
    if (may_count_as_one || waited + (int64_t)unit > (int64_t)owed)
        return;

    bool refreshed = was_refreshed(replay, timer);
    const char *pattern = refresh_pattern(replay, timer);
    REPORT(checker, refreshed ? "timer-refresh" : "never-early", pattern,
           "%s ran at %.3f ms, only %.3f ms after it was %s (%s); it had to wait %.10g ms",
           name_of(checker, timer), ms_at(checker, replay->at), (double)waited / LC_MS,
           refreshed ? "refreshed" : "started", place_of(checker, timer->scheduled),
           (double)owed / LC_MS);
}

static void judge_completion(struct checker *checker, const struct handle_state *job)
{
    const struct replay *replay = &checker->replay;
    if (replay->facts.sees_work ? !job->work_ended : job->op == OP_HOLD && !job->released)
        REPORT(checker, "work-before-completion", NULL,
               "%s was called back at %.3f ms, before its work had %s", name_of(checker, job),
               ms_at(checker, replay->at), job->work_began ? "returned" : "been done");
}

/* A job is never certainly ready: its thread may not have handed it over. */
static const struct handle_state *longest_ready(const struct replay *replay)
{
    const struct handle_state *longest = first_due(replay);
    for (enum op op = 0; op <= OP_CLOSE; op++) {
        const struct handle_state *oldest = op_is_job(op) ? NULL : oldest_of(replay, op);
        if (oldest != NULL &&
            (longest == NULL || ready_time(replay, oldest) < ready_time(replay, longest)))
            longest = oldest;
    }
    return longest;
}

/* The first of the last 100 links of the chain that leads to `next`, if it began after `time`. */
static const struct dispatch *chain_since(const struct replay *replay,
                                          const struct handle_state *next, uint64_t time)
{
    uint32_t link = next->origin;
    for (int count = 1; link != 0 && time_at(replay, dispatch_at(replay, link)->begin) > time;
         count++) {
        if (count == STARVING_LINKS)
            return dispatch_at(replay, link);
        link = dispatch_at(replay, link)->origin;
    }
    return NULL;
}

/*
 * A fair loop that runs one waiting callback for each link takes as many links as there are waiting
 * callbacks. So the victim is not starved if the second half of the chain let in another callback
 * that had been ready since before `first`.
 */
static bool is_clearing_a_backlog(const struct replay *replay, const struct handle_state *next,
                                  const struct dispatch *first)
{
    uint32_t middle = next->origin;
    for (int count = 1; count < STARVING_LINKS / 2; count++)
        middle = dispatch_at(replay, middle)->origin;
    for (uint32_t i = replay->dispatches->len - 1; i > middle; i--)
        if (dispatch_at(replay, i)->ready < time_at(replay, first->begin))
            return true;
    return false;
}

static const char *chain_pattern(const struct replay *replay, const struct handle_state *link)
{
    static const char *const patterns[SCHEDULING_OPS] = {
        [OP_TIMEOUT] = "chain-of-timers",  [OP_INTERVAL] = "chain-of-timers",
        [OP_PENDING] = "chain-of-pending", [OP_IO] = "chain-of-io",
        [OP_WORK] = "chain-of-jobs",       [OP_HOLD] = "chain-of-jobs",
        [OP_CLOSE] = "chain-of-closes",    [OP_IMMEDIATE] = "chain-of-immediates",
        [OP_WATCH] = "chain-of-io",        [OP_WATCH_PIPE] = "chain-of-io",
        [OP_STREAM] = "chain-of-reads",    [OP_SIGNAL] = "chain-of-signals",
        [OP_CHILD] = "chain-of-children",
    };
    bool no_delay = link->timer != NULL && delay_of(replay, link) < LC_MS;
    return no_delay ? "chain-of-zero-delay-timers" : patterns[link->op];
}

static void judge_chain(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    const struct handle_state *victim = longest_ready(replay);
    const struct dispatch *first;
    if (victim != NULL && victim != next &&
        (first = chain_since(replay, next, ready_time(replay, victim))) != NULL &&
        !is_clearing_a_backlog(replay, next, first))
        REPORT(checker, "no-starvation", chain_pattern(replay, next),
               "%s was ready, yet had not run after %d links of a chain, from %s at %.3f ms to %s "
               "at %.3f ms",
               name_of(checker, victim), STARVING_LINKS,
               name_of(checker, handle_at(replay, first->begin)), ms_at(checker, first->begin),
               name_of(checker, next), ms_at(checker, replay->at));
    if (replay->referenced == 0 &&
        chain_since(replay, next, time_at(replay, replay->idle_since)) != NULL)
        REPORT(checker, "ends-when-idle", liveness_pattern(checker),
               "nothing referenced was left after %s, yet the loop went on for %d links, to %s at "
               "%.3f ms",
               place_of(checker, replay->idle_since), STARVING_LINKS, name_of(checker, next),
               ms_at(checker, replay->at));
}

/* The history does not show when a job's thread has handed it over, so that gets ample time. The
 * count of callbacks keeps a pause of the whole process from using that time up. */
static void judge_waiting_job(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    const struct handle_state *job = oldest_of(replay, OP_WORK);
    if (job == NULL || job == next ||
        (replay->facts.sees_work ? !job->work_ended : job->op != OP_WORK))
        return;
    const uint32_t since = job->work_ended ? job->worked_by : job->origin;
    const uint32_t callbacks = replay->dispatches->len - 1 - since;
    if (callbacks < STARVING_JOB_CALLBACKS)
        return;
    const uint32_t first = dispatch_at(replay, since + 1)->begin;
    if (time_at(replay, replay->at) - time_at(replay, first) >= STARVING_JOB_MS * LC_MS &&
        chain_since(replay, next, time_at(replay, first)) != NULL)
        REPORT(
            checker, "no-starvation", chain_pattern(replay, next),
            "%s had not been called back after %u other callbacks, from %.3f ms to %s at %.3f ms",
            name_of(checker, job), callbacks, ms_at(checker, first), name_of(checker, next),
            ms_at(checker, replay->at));
}

static const char *cleared_pattern(const struct replay *replay, const struct handle_state *handle)
{
    bool by_itself = handle_at(replay, dispatch_at(replay, handle->origin)->begin) == handle;
    return was_refreshed(replay, handle) && by_itself ? "refreshed-itself-then-cleared" : NULL;
}

static void judge_callback(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    if (next->state == STATE_CLEARED)
        REPORT(checker, clearing_rule(next), cleared_pattern(replay, next),
               "%s ran at %.3f ms, after it was cleared (%s)", name_of(checker, next),
               ms_at(checker, replay->at), place_of(checker, next->changed));
    else if (next->state == STATE_DONE && next->was_cleared)
        REPORT(checker, "cleared-never-runs", liveness_pattern(checker),
               "%s ran at %.3f ms, and was cleared, yet ran again at %.3f ms",
               name_of(checker, next), ms_at(checker, next->changed), ms_at(checker, replay->at));
    else if (next->state == STATE_DONE)
        REPORT(checker, op_is_external(next->op) ? delivery_rule(next) : "runs-once", "ran-twice",
               "%s ran at %.3f ms, and again at %.3f ms", name_of(checker, next),
               ms_at(checker, next->changed), ms_at(checker, replay->at));
    else if (next->timer != NULL)
        judge_delay(checker, next);
    else if (op_is_job(next->op))
        judge_completion(checker, next);
    else if (op_is_external(next->op))
        judge_input(checker, next);

    measure_delay(checker, next);
    if (op_is_checkpoint(next->op) || next->op == OP_BEFORE_EXIT)
        return;
    judge_chain(checker, next);
    judge_waiting_job(checker, next);
}

static const char *rule_for_losing(const struct replay *replay, const struct handle_state *left)
{
    if (follows_before_exit(replay))
        return "before-exit";
    if (op_is_external(left->op))
        return delivery_rule(left);
    return was_refreshed(replay, left) ? "timer-refresh" : "runs-once";
}

static void judge_exit(struct checker *checker)
{
    judge_delays(checker);
    const struct replay *replay = &checker->replay;
    for (uint32_t i = 1; replay->referenced > 0 && i < replay->handle_count; i++) {
        const struct handle_state *left = &replay->handles[i];
        if (left->state != STATE_WAITING || left->unreferenced)
            continue;
        bool refreshed = was_refreshed(replay, left);
        REPORT(checker, rule_for_losing(replay, left), "never-ran",
               "the loop ended at %.3f ms, but %s was still to run; it was %s on %s",
               ms_at(checker, replay->at), name_of(checker, left),
               refreshed ? "refreshed" : "scheduled", place_of(checker, left->scheduled));
        return;
    }
}

bool judge_core(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    const struct event *event = event_at(replay, replay->at);
    const struct handle_state *handle = handle_at(replay, replay->at);
    if (event->type == EVENT_WRONG_THREAD) {
        add_finding(checker, "loop-thread", NULL,
                    "%s ran at %.3f ms on a thread that is not the loop's",
                    name_of(checker, handle), ms_at(checker, replay->at));
        return false;
    }
    if (event->type == EVENT_BEGIN && replay->running != NULL) {
        add_finding(checker, "run-to-completion", NULL, "%s ran at %.3f ms, in the middle of %s",
                    name_of(checker, handle), ms_at(checker, replay->at),
                    name_of(checker, replay->running));
        return false;
    }

    if (event->type == EVENT_WORK_BEGIN && event->value != 0)
        REPORT(checker, "loop-thread", "work-on-the-loop",
               "the work of %s was done at %.3f ms on the loop's own thread",
               name_of(checker, handle), ms_at(checker, replay->at));
    else if (event->type == EVENT_WORK_BEGIN && handle->work_began)
        REPORT(checker, "runs-once", "worked-twice", "the work of %s was done again at %.3f ms",
               name_of(checker, handle), ms_at(checker, replay->at));
    else if (event->type == EVENT_BEGIN && replay->at > 0)
        judge_callback(checker, handle);
    else if (event->type == EVENT_EXIT)
        judge_exit(checker);
    return true;
}
