/* Chains: callbacks of which each was scheduled by the one before. None may go on for long while
 * something else is ready, or when the run ought to end. */
#include "suites/check/judges.h"

static const struct handle_state *longer_ready(const struct model *model,
                                               const struct handle_state *one,
                                               const struct handle_state *other)
{
    return one == NULL || (other != NULL && ready_time(model, other) < ready_time(model, one))
               ? other
               : one;
}

/* A job is never certainly ready: its thread may not have handed it over. */
static const struct handle_state *longest_ready(const struct model *model)
{
    static const enum kind kinds[] = {KIND_TICK, KIND_MICROTASK, KIND_PENDING,
                                      KIND_IO,   KIND_IMMEDIATE, KIND_CLOSE};
    const struct handle_state *longest = first_due(model);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        longest = longer_ready(model, longest, oldest_of(model, kinds[i]));
    return longer_ready(model, longest, first_in(&model->loop->owed));
}

/* The first of the last 100 links of the chain that leads to `next`, if it began after `time`. */
static const struct dispatch *chain_since(const struct model *model,
                                          const struct handle_state *next, uint64_t time)
{
    uint32_t link = next->origin;
    for (int count = 1; link != 0 && time_at(model, dispatch_at(model, link)->begin) > time;
         count++) {
        if (count == STARVING_LINKS)
            return dispatch_at(model, link);
        link = dispatch_at(model, link)->origin;
    }
    return NULL;
}

/*
 * A fair loop that runs one waiting callback for each link takes as many links as there are waiting
 * callbacks. So the victim is not starved if the second half of the chain let in another callback
 * that had been ready since before `first`.
 */
static bool is_clearing_a_backlog(const struct model *model, const struct handle_state *next,
                                  const struct dispatch *first)
{
    uint32_t middle = next->origin;
    for (int count = 1; count < STARVING_LINKS / 2; count++)
        middle = dispatch_at(model, middle)->origin;
    for (uint32_t i = model->dispatches->len - 1; i > middle; i--) {
        const struct handle_state *handle = handle_at(model, dispatch_at(model, i)->begin);
        if (dispatch_at(model, i)->ready < time_at(model, first->begin) && handle != next &&
            handle->kind != KIND_SCRIPT)
            return true;
    }
    return false;
}

static const char *chain_pattern(const struct handle_state *link)
{
    static const char *const patterns[KIND_COUNT] = {
        [KIND_TIMEOUT] = "chain-of-timers",   [KIND_INTERVAL] = "chain-of-timers",
        [KIND_PENDING] = "chain-of-pending",  [KIND_IO] = "chain-of-io",
        [KIND_JOB] = "chain-of-jobs",         [KIND_SLOW_JOB] = "chain-of-jobs",
        [KIND_CLOSE] = "chain-of-closes",     [KIND_IMMEDIATE] = "chain-of-immediates",
        [KIND_WATCHER] = "chain-of-io",       [KIND_STREAM] = "chain-of-reads",
        [KIND_SIGNAL] = "chain-of-signals",   [KIND_CHILD] = "chain-of-children",
        [KIND_WAKE] = "chain-of-wake-ups",    [KIND_WRITE] = "chain-of-writes",
        [KIND_LISTENER] = "chain-of-accepts", [KIND_IDLE] = "chain-of-idle-hooks",
    };
    const bool has_no_delay = link->timer != NULL && link->argument < LC_MS;
    return has_no_delay ? "chain-of-zero-delay-timers" : patterns[link->kind];
}

static void judge_victim(struct checker *checker, const struct handle_state *next,
                         const struct handle_state *victim, const char *rule)
{
    const struct model *model = &checker->model;
    if (victim == NULL || victim == next)
        return;
    const struct dispatch *first = chain_since(model, next, ready_time(model, victim));
    if (first != NULL && !is_clearing_a_backlog(model, next, first))
        REPORT(checker, STARVED, .subject = victim, .other = next, .since = first->begin,
               .figures = {STARVING_LINKS}, .rule = rule, .pattern = chain_pattern(next));
}

/* The history does not show when a job's thread has handed it over, so that gets ample time. The
 * count of callbacks keeps a pause of the whole process from using that time up. */
static void judge_waiting_job(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const struct handle_state *job = oldest_of(model, KIND_JOB);
    if (job == NULL || job == next ||
        (model->facts.is_from_driver ? (job->argument & IS_HELD) != 0 : !job->work_ended))
        return;
    const uint32_t since = job->work_ended ? job->worked_by : job->origin;
    const uint32_t callbacks = model->dispatches->len - 1 - since;
    if (callbacks < STARVING_JOB_CALLBACKS)
        return;
    const uint32_t first = dispatch_at(model, since + 1)->begin;
    if (current_event(model)->time - time_at(model, first) >= STARVING_JOB_MS * LC_MS &&
        chain_since(model, next, time_at(model, first)) != NULL)
        REPORT(checker, JOB_STARVED, .subject = job, .other = next, .since = first,
               .figures = {callbacks}, .pattern = chain_pattern(next));
}

static void judge_ending(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const struct loop_state *loop = model->loop;
    const char *const went_on = "went on for " G_STRINGIFY(STARVING_LINKS) " links of a chain";
    if (is_stopping(model) && chain_since(model, next, time_at(model, loop->stop)) != NULL)
        REPORT(checker, STOP_IGNORED, .since = loop->stop, .word = went_on);
    else if (run_mode_of(model) == RUN_ONE_TURN_NOWAIT &&
             chain_since(model, next, time_at(model, loop->run)) != NULL)
        REPORT(checker, NOWAIT_WENT_ON, .since = loop->run, .word = went_on);
    else if (loop->referenced == 0 &&
             chain_since(model, next, time_at(model, MAX(loop->idle_since, loop->run))) != NULL)
        REPORT(checker, WENT_ON_WHEN_IDLE, .other = next, .since = loop->idle_since,
               .figures = {STARVING_LINKS}, .pattern = liveness_pattern(model));
}

void judge_chain(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    /* A hook runs in each turn, and so does not show how long the turns are. */
    if (is_of(next, CHECKPOINT_KINDS | HOOK_KINDS))
        return;
    judge_victim(checker, next, longest_ready(model), NULL);
    judge_victim(checker, next, oldest_of(model, KIND_IDLE), "idle-and-prepare");
    judge_ending(checker, next);
    judge_waiting_job(checker, next);
}
