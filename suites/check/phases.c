/*
 * The ring of phases. Between two callbacks the loop passed some phases, and the question is
 * whether anything was certainly ready in one of them. Where the times leave a doubt, it was not.
 */
#include "suites/check/judges.h"

enum {
    /* No loop need take more ready descriptors than this from one poll. */
    POLL_BATCH = 1024
};

/* Why the loop cannot have gone a certain way. */
struct obstacle {
    const char *rule;                   /* NULL if it can */
    const struct handle_state *skipped; /* NULL if nothing kept the loop alive */
    enum slot slot;
};

/* A way from one callback to the next. */
struct way {
    struct obstacle obstacle;
    enum slot end;
    bool met_timers;
};

/* The op that stands for the phase. */
static enum op op_of_slot(enum slot slot)
{
    switch (slot) {
    case SLOT_SCRIPT:
        return OP_SCRIPT;
    case SLOT_FIRST_TIMERS:
    case SLOT_TIMERS:
        return OP_TIMEOUT;
    case SLOT_POLL:
        return OP_IO;
    case SLOT_CHECK:
        return OP_IMMEDIATE;
    case SLOT_CLOSE:
        return OP_CLOSE;
    default:
        return OP_PENDING;
    }
}

static bool is_after_poll(enum slot slot)
{
    return slot >= SLOT_AFTER_POLL && slot < SLOT_CHECK;
}

static bool runs_in(const struct handle_state *handle, enum slot slot)
{
    if (handle == NULL)
        return false;
    enum op op = handle->op;
    return op_of_slot(slot) == (op_is_timer(op) ? OP_TIMEOUT : op_is_job(op) ? OP_IO : op);
}

/* One that was certainly ready for a pass that began after that time, and before that event. */
static const struct handle_state *ready_for(const struct replay *replay, enum slot slot,
                                            uint64_t time, uint32_t event)
{
    enum op op = op_of_slot(slot);
    if (op == OP_SCRIPT || (op == OP_IO && replay->queues[OP_IO].length >= POLL_BATCH))
        return NULL;
    const struct handle_state *handle =
        op == OP_TIMEOUT ? first_due(replay) : oldest_of(replay, op);
    if (handle == NULL)
        return NULL;
    return (op == OP_TIMEOUT ? handle->timer->due <= time : handle->scheduled < event) ? handle
                                                                                       : NULL;
}

/* Whether the snapshot that the pass took can hold it. */
static bool may_hold(const struct replay *replay, const struct pass *pass,
                     const struct handle_state *next)
{
    if (!runs_in(next, pass->slot))
        return false;
    if (next->timer != NULL)
        return next->timer->joined_until < pass->first &&
               next->timer->earliest <= time_at(replay, pass->first);
    if (op_is_job(next->op))
        return pass->first_job == 0 || next->scheduled < pass->first_job;
    return next->scheduled < pass->first;
}

static const char *rule_for_skipping(const struct replay *replay, const struct pass *from,
                                     struct obstacle obstacle, const struct handle_state *next)
{
    const struct handle_state *skipped = obstacle.skipped;
    if (skipped->timer != NULL && delay_of(replay, skipped) > NODE_DELAY_MAX)
        return "timer-delay";
    if (obstacle.slot == SLOT_FIRST_TIMERS)
        return "timers-first";
    if (next == NULL)
        return "last-turn";
    /* It would not be due yet if its period were counted from the end of its callback. */
    if (skipped->timer != NULL && skipped->timer->firings > 0 &&
        time_at(replay, skipped->timer->joined_until) + skipped->timer->list->delay >
            replay->last_time)
        return "interval-period";
    if (runs_in(next, from->slot))
        return is_after_poll(from->slot) ? "pending-after-poll" : "phase-snapshot";
    if (is_after_poll(obstacle.slot))
        return "pending-after-poll";
    return "phase-order";
}

static const struct handle_state *skipped_in(const struct checker *checker, enum slot slot,
                                             bool met_timers)
{
    const struct replay *replay = &checker->replay;
    /* Node's timers phase may run nothing within a millisecond of the last one. */
    bool may_rest = met_timers || replay->last_time < checker->timers_may_rest_until;
    if (op_of_slot(slot) == OP_TIMEOUT && may_rest)
        return NULL;
    return ready_for(replay, slot, replay->last_time, replay->at);
}

/* The shortest way out of a pass to one that `next` can run in; or, if it is NULL, to the exit. */
static struct way walk(const struct checker *checker, const struct pass *from,
                       const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    struct way way = {.end = from->slot, .met_timers = op_of_slot(from->slot) == OP_TIMEOUT};
    const struct handle_state *skipped = ready_for(replay, from->slot, from->after, from->first);
    if (skipped != NULL)
        way.obstacle = (struct obstacle){"whole-snapshot", skipped, from->slot};

    for (;;) {
        bool may_end_here = way.end == SLOT_SCRIPT || way.end == SLOT_TIMERS;
        if (may_end_here && next == NULL)
            return way;
        if (may_end_here && replay->referenced == 0 && way.obstacle.rule == NULL)
            way.obstacle.rule = "no-turn-when-idle";
        way.end = way.end == SLOT_TIMERS ? SLOT_PENDING : way.end + 1;
        if (runs_in(next, way.end))
            return way;

        skipped = skipped_in(checker, way.end, way.met_timers);
        if (skipped != NULL && way.obstacle.rule == NULL) {
            way.obstacle = (struct obstacle){NULL, skipped, way.end};
            way.obstacle.rule = rule_for_skipping(replay, from, way.obstacle, next);
        }
        way.met_timers |= op_of_slot(way.end) == OP_TIMEOUT;
    }
}

static struct pass *pass_at(const struct checker *checker, guint index)
{
    return &g_array_index(checker->passes, struct pass, index);
}

/* The oldest pass owes the least. Only the timers before the first turn have another way out. */
static struct way best_way(const struct checker *checker, const struct handle_state *next)
{
    const struct pass *oldest = pass_at(checker, checker->oldest_pass);
    struct way way = walk(checker, oldest, next);
    if (way.obstacle.rule == NULL || oldest->slot != SLOT_FIRST_TIMERS ||
        checker->oldest_pass + 1 == checker->passes->len)
        return way;
    struct way other = walk(checker, oldest + 1, next);
    return other.obstacle.rule == NULL ? other : way;
}

static void report(struct checker *checker, struct obstacle obstacle,
                   const struct handle_state *next)
{
    static const char *const phases[] = {
        [OP_TIMEOUT] = "timers",  [OP_PENDING] = "pending", [OP_IO] = "poll",
        [OP_IMMEDIATE] = "check", [OP_CLOSE] = "close",
    };
    const struct replay *replay = &checker->replay;
    const struct handle_state *last = handle_at(replay, last_dispatch(replay)->begin);
    double now = ms_at(checker, replay->at);
    if (obstacle.skipped == NULL)
        VIOLATE(checker, obstacle.rule, liveness_pattern(checker),
                "%s ran at %.3f ms in a new turn, though nothing referenced was left after %s",
                who(checker, next), now, who(checker, last));
    else
        VIOLATE(checker, obstacle.rule, NULL,
                "after %s, %s %s at %.3f ms; but %s was ready for the %s phase, which comes first",
                who(checker, last), next != NULL ? who(checker, next) : "the loop",
                next != NULL ? "ran" : "ended", now, who(checker, obstacle.skipped),
                phases[op_of_slot(obstacle.slot)]);
}

static void add_pass(struct checker *checker, enum slot slot)
{
    struct pass pass = {slot, checker->replay.at, 0, checker->replay.last_time};
    g_array_append_val(checker->passes, pass);
}

/* A timer that follows the script may also have come at the end of the first turn. */
static void add_first_turn(struct checker *checker, const struct handle_state *next)
{
    const struct pass first = *pass_at(checker, 0);
    if (walk(checker, &first, next).obstacle.rule == NULL)
        add_pass(checker, SLOT_TIMERS);
}

static void judge_close_order(struct checker *checker, const struct handle_state *next,
                              bool is_first)
{
    const struct replay *replay = &checker->replay;
    const struct handle_state *newest =
        is_first ? replay->queues[OP_CLOSE].tail->data : checker->next_close;
    if (newest != next)
        VIOLATE(checker, "close-order", NULL,
                "%s ran at %.3f ms, ahead of %s, which was closed later", who(checker, next),
                ms_at(checker, replay->at), who(checker, newest));
    else
        newest = next->link.prev != NULL ? next->link.prev->data : NULL;
    checker->next_close = newest;
}

void judge_phases(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    struct way way = best_way(checker, next);
    while (checker->oldest_pass < checker->passes->len &&
           !may_hold(replay, pass_at(checker, checker->oldest_pass), next))
        checker->oldest_pass++;

    bool must_have_left = checker->oldest_pass == checker->passes->len;
    if (must_have_left && way.obstacle.rule != NULL)
        report(checker, way.obstacle, next);
    if (next == NULL)
        return;
    if (must_have_left) {
        g_array_set_size(checker->passes, 0);
        checker->oldest_pass = 0;
    }
    /* After a finding the loop is taken to be where its callback shows it. */
    if (must_have_left || way.obstacle.rule == NULL)
        add_pass(checker, way.end);
    if (must_have_left && way.end == SLOT_FIRST_TIMERS)
        add_first_turn(checker, next);

    for (guint i = checker->passes->len;
         op_is_job(next->op) && i-- > 0 && pass_at(checker, i)->first_job == 0;)
        pass_at(checker, i)->first_job = replay->at;
    if (next->op == OP_CLOSE)
        judge_close_order(checker, next, must_have_left);
    /* Any number of turns may have gone by before a job's callback. */
    if ((must_have_left && way.met_timers) || op_is_job(next->op))
        checker->timers_may_rest_until = time_at(replay, replay->at) + 2 * replay->margin;
}
