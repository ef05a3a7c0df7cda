/*
 * The order of phases. A history shows callbacks, and not the phases that they ran in, so the
 * checker infers them. From one callback to the next, the loop must have passed through the phases
 * between theirs. It broke a rule if a callback was certainly ready in one of those, and did not
 * run.
 *
 * For example, the scenario `io { timeout 1 T; immediate I; spin 5 }` may leave these callbacks:
 *
 *     0.1 ms  io  It runs in poll. I is now ready for check, and T for timers.
 *     5.2 ms  T   The shortest path from poll to timers passes pending, check and close. I was
 *                 scheduled before the loop entered check, so skipping it breaks phase-order.
 *
 * Two things are often uncertain, and the loop gets the benefit of both doubts:
 *
 * - Whether a timer was due. Each has a time before which it cannot be due (`earliest`), and one
 *   from which it certainly is (`due`). Between them it may run, and may be skipped.
 * - Whether two callbacks of one phase were in one pass or in two. The checker keeps every pass
 * that the loop may be in, oldest first. A callback removes the passes whose snapshot cannot hold
 * it, and adds a new one if a legal path leads there. A finding needs both to fail: no pass holds
 * the callback, and the path out of the last possible one skips something.
 *
 * The oldest pass took its snapshot first, so it has the fewest callbacks that it must still run.
 * If the loop cannot leave that pass legally, it cannot leave a newer one either, and so only one
 * path needs to be walked for each callback.
 */
#include "suites/check/judges.h"

enum {
    /* No loop need take more ready descriptors than this from one poll. */
    POLL_BATCH = 1024
};

/* Why the loop cannot have gone a certain path. */
struct obstacle {
    const char *rule;                   /* NULL if it can */
    const struct handle_state *skipped; /* NULL if nothing kept the loop alive */
    enum phase phase;
};

/* The loop's path through the phases, from one callback to the next. */
struct path {
    struct obstacle obstacle;
    enum phase end;
    bool met_timers;
};

/* The kind of handle that stands for the phase. */
static enum kind kind_of_phase(enum phase phase)
{
    switch (phase) {
    case PHASE_SCRIPT:
        return KIND_SCRIPT;
    case PHASE_FIRST_TIMERS:
    case PHASE_TIMERS:
        return KIND_TIMEOUT;
    case PHASE_POLL:
        return KIND_IO;
    case PHASE_CHECK:
        return KIND_IMMEDIATE;
    case PHASE_CLOSE:
        return KIND_CLOSE;
    default:
        return KIND_PENDING;
    }
}

static bool is_after_poll(enum phase phase)
{
    return phase >= PHASE_AFTER_POLL && phase < PHASE_CHECK;
}

static bool runs_in(const struct handle_state *handle, enum phase phase)
{
    if (handle == NULL)
        return false;
    if (is_of(handle, JOB_KINDS | INPUT_KINDS))
        return phase == PHASE_POLL;
    return kind_of_phase(phase) == (handle->timer != NULL ? KIND_TIMEOUT : handle->kind);
}

/* A handle that was certainly ready for a pass that began after that time, and before that event.
 */
static const struct handle_state *ready_for(const struct model *model, enum phase phase,
                                            uint64_t time, uint32_t event)
{
    const enum kind kind = kind_of_phase(phase);
    if (kind == KIND_SCRIPT ||
        (kind == KIND_IO && model->loop->queues[KIND_IO].length >= POLL_BATCH))
        return NULL;
    const struct handle_state *handle =
        kind == KIND_TIMEOUT ? first_due(model) : oldest_of(model, kind);
    if (handle == NULL)
        return NULL;
    return (kind == KIND_TIMEOUT ? handle->timer->due <= time : handle->scheduled < event) ? handle
                                                                                           : NULL;
}

/* Whether `next` can be in the snapshot that the pass took. */
static bool may_hold(const struct model *model, const struct pass *pass,
                     const struct handle_state *next)
{
    if (!runs_in(next, pass->phase))
        return false;
    if (next->timer != NULL)
        return next->timer->joined_until < pass->first &&
               next->timer->earliest <= time_at(model, pass->first);
    if (is_of(next, JOB_KINDS))
        return pass->first_job == 0 || next->scheduled < pass->first_job;
    /* A loop may read a descriptor, or look for children, until there is nothing more. */
    return is_of(next, INPUT_KINDS) || next->scheduled < pass->first;
}

static const char *rule_for_skipping(const struct model *model, const struct pass *from,
                                     struct obstacle obstacle, const struct handle_state *next)
{
    const struct handle_state *skipped = obstacle.skipped;
    if (skipped->timer != NULL && is_too_long_for_node(skipped))
        return "timer-delay";
    if (obstacle.phase == PHASE_FIRST_TIMERS)
        return "timers-first";
    if (next == NULL)
        return "last-turn";
    /* It would not be due yet if its period were counted from the end of its callback. */
    if (skipped->timer != NULL && skipped->timer->firings > 0 &&
        time_at(model, skipped->timer->joined_until) + skipped->timer->list->delay >
            model->last_time)
        return "interval-period";
    if (runs_in(next, from->phase))
        return is_after_poll(from->phase) ? "pending-after-poll" : "phase-snapshot";
    if (is_after_poll(obstacle.phase))
        return "pending-after-poll";
    return "phase-order";
}

static const struct handle_state *skipped_in(const struct checker *checker, enum phase phase,
                                             bool met_timers)
{
    const struct model *model = &checker->model;
    /* Node's timers phase may run nothing within a millisecond of the last one. */
    bool may_skip = met_timers || model->last_time < checker->timers_may_skip_until;
    if (kind_of_phase(phase) == KIND_TIMEOUT && may_skip)
        return NULL;
    return ready_for(model, phase, model->last_time, model->at);
}

/* The shortest path out of a pass to one that `next` can run in; or, if it is NULL, to the exit. */
static struct path walk(const struct checker *checker, const struct pass *from,
                        const struct handle_state *next)
{
    const struct model *model = &checker->model;
    struct path path = {.end = from->phase,
                        .met_timers = kind_of_phase(from->phase) == KIND_TIMEOUT};
    const struct handle_state *skipped = ready_for(model, from->phase, from->after, from->first);
    if (skipped != NULL)
        path.obstacle = (struct obstacle){"whole-snapshot", skipped, from->phase};

    for (;;) {
        bool may_end_here = path.end == PHASE_SCRIPT || path.end == PHASE_TIMERS;
        if (may_end_here && next == NULL)
            return path;
        if (may_end_here && model->loop->referenced == 0 && !model->has_unseen_close &&
            path.obstacle.rule == NULL)
            path.obstacle.rule = "no-turn-when-idle";
        path.end = path.end == PHASE_TIMERS ? PHASE_PENDING : path.end + 1;
        if (runs_in(next, path.end))
            return path;

        skipped = skipped_in(checker, path.end, path.met_timers);
        if (skipped != NULL && path.obstacle.rule == NULL) {
            path.obstacle = (struct obstacle){NULL, skipped, path.end};
            path.obstacle.rule = rule_for_skipping(model, from, path.obstacle, next);
        }
        path.met_timers |= kind_of_phase(path.end) == KIND_TIMEOUT;
    }
}

static struct pass *pass_at(const struct checker *checker, guint index)
{
    return &g_array_index(checker->passes, struct pass, index);
}

/* The timers before the first turn are followed by other phases than the timers at the end of a
 * turn, so only there can a newer pass have the better path. */
static struct path best_path(const struct checker *checker, const struct handle_state *next)
{
    const struct pass *oldest = pass_at(checker, checker->oldest_pass);
    struct path path = walk(checker, oldest, next);
    if (path.obstacle.rule == NULL || oldest->phase != PHASE_FIRST_TIMERS ||
        checker->oldest_pass + 1 == checker->passes->len)
        return path;
    struct path other = walk(checker, oldest + 1, next);
    return other.obstacle.rule == NULL ? other : path;
}

static void report(struct checker *checker, struct obstacle obstacle,
                   const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const struct evidence evidence = {
        .subject = next,
        .other = obstacle.skipped,
        .since = last_dispatch(model)->begin,
        .word = kind_info[kind_of_phase(obstacle.phase)].phase,
        .rule = obstacle.rule,
        .pattern = obstacle.skipped == NULL ? liveness_pattern(model) : NULL,
    };
    add_finding(checker,
                obstacle.skipped == NULL ? FAULT_TURN_WHEN_IDLE
                : next != NULL           ? FAULT_PHASE_SKIPPED
                                         : FAULT_PHASE_SKIPPED_AT_END,
                &evidence);
}

static void add_pass(struct checker *checker, enum phase phase)
{
    struct pass pass = {phase, checker->model.at, 0, checker->model.last_time};
    g_array_append_val(checker->passes, pass);
}

/* A timer that follows the script may also have come at the end of the first turn. */
static void add_first_turn(struct checker *checker, const struct handle_state *next)
{
    const struct pass first = *pass_at(checker, 0);
    if (walk(checker, &first, next).obstacle.rule == NULL)
        add_pass(checker, PHASE_TIMERS);
}

static void judge_close_order(struct checker *checker, const struct handle_state *next,
                              bool is_first)
{
    const struct model *model = &checker->model;
    const struct handle_state *newest =
        is_first ? g_queue_peek_tail(&model->loop->queues[KIND_CLOSE]) : checker->next_close;
    if (newest != next)
        REPORT(checker, OVERTOOK, .subject = next, .other = newest,
               .word = "which was closed later", .rule = "close-order");
    else
        newest = next->link.prev != NULL ? next->link.prev->data : NULL;
    checker->next_close = newest;
}

void judge_phases(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    if (checker->are_phases_unknown)
        return;
    struct path path = best_path(checker, next);
    while (checker->oldest_pass < checker->passes->len &&
           !may_hold(model, pass_at(checker, checker->oldest_pass), next))
        checker->oldest_pass++;

    bool must_have_left = checker->oldest_pass == checker->passes->len;
    if (must_have_left && path.obstacle.rule != NULL)
        report(checker, path.obstacle, next);
    if (next == NULL)
        return;
    if (must_have_left) {
        g_array_set_size(checker->passes, 0);
        checker->oldest_pass = 0;
    }
    /* After a finding the loop is taken to be where its callback shows it. */
    if (must_have_left || path.obstacle.rule == NULL)
        add_pass(checker, path.end);
    if (must_have_left && path.end == PHASE_FIRST_TIMERS)
        add_first_turn(checker, next);

    for (guint i = checker->passes->len;
         is_of(next, JOB_KINDS) && i-- > 0 && pass_at(checker, i)->first_job == 0;)
        pass_at(checker, i)->first_job = model->at;
    if (next->kind == KIND_CLOSE)
        judge_close_order(checker, next, must_have_left);
    /* Any number of turns may have gone by before a job's callback, or an external one. */
    if ((must_have_left && path.met_timers) || is_of(next, JOB_KINDS) || is_of(next, INPUT_KINDS))
        checker->timers_may_skip_until = time_at(model, model->at) + 2 * model->margin;
}

void judge_before_exit(struct checker *checker, const struct handle_state *hook)
{
    const struct model *model = &checker->model;
    if (model->loop->referenced > 0 && !follows_before_exit(model))
        REPORT(checker, HOOK_TOO_SOON, .subject = hook);
    else
        judge_phases(checker, NULL);
    g_array_set_size(checker->passes, 0);
    checker->oldest_pass = 0;
    add_pass(checker, PHASE_SCRIPT);
    checker->timers_may_skip_until = time_at(model, model->at) + 2 * model->margin;
}
