/* Whether a callback may run at all: it is not cleared, has not run, and is not early. */
#include "suites/check/judges.h"

/* It is early only if it is so by the loop's own clock, and by the real one too. But a loop's clock
 * that follows the wall clock is no excuse. */
static uint64_t time_waited(const struct model *model, const struct handle_state *timer)
{
    const struct event *from = event_at(model, timer->scheduled), *to = current_event(model);
    const int64_t by_loop =
        is_disturbed_by(model, DISTURBANCE_WALL_CLOCK) ? 0 : (int64_t)(to->value - from->value);
    return (uint64_t)MAX(MAX((int64_t)(to->time - from->time), by_loop), 0);
}

static bool has_refreshed_itself(const struct handle_state *handle)
{
    return handle->timer != NULL && handle->timer->has_refreshed_itself;
}

static const char *self_refresh_pattern(const struct handle_state *handle)
{
    return has_refreshed_itself(handle) ? "refreshed-itself" : NULL;
}

static void judge_delay(struct checker *checker, const struct handle_state *timer)
{
    const struct model *model = &checker->model;
    const uint64_t delay = timer->argument, waited = time_waited(model, timer);
    /* The declared resolution is that of the loop's finest clock. */
    const bool is_coarse =
        model->program->default_clock || is_disturbed_by(model, DISTURBANCE_WALL_CLOCK);
    const uint64_t unit = MAX(model->facts.resolution, is_coarse ? COARSE_CLOCK : 1);
    if (delay == LARGEST_DELAY) {
        if (waited < LARGEST_DELAY_DAYS * 24 * 3600 * LC_SECOND)
            REPORT(checker, LARGEST_DELAY_RAN, .subject = timer, .figures = {waited});
        return;
    }
    /* An interval may make up for lost time, so only the sum of its periods is certain. */
    const uint64_t owed = (delay - delay % unit) * (timer->timer->firings + UINT64_C(1));
    /* A loop may run a delay that is too long for Node after 1 ms. One that has slept beyond that
     * has accepted the delay. */
    const bool may_count_as_one =
        is_too_long_for_node(timer) &&
        model->slept_until <= time_at(model, timer->scheduled) + unit + 2 * COARSE_CLOCK;
    if (may_count_as_one || waited + unit > owed)
        return;
    const bool refreshed = was_refreshed(model, timer);
    REPORT(checker, EARLY, .subject = timer, .since = timer->scheduled,
           .word = refreshed ? "refreshed" : "started", .figures = {waited, owed},
           .rule = refreshed ? "timer-refresh" : NULL,
           .pattern = refresh_pattern(model, timer) ?: self_refresh_pattern(timer));
}

void judge_callback(struct checker *checker, const struct handle_state *next)
{
    const struct model *model = &checker->model;
    const char *own_rule =
        is_of(next, KIND(SIGNAL) | JOB_KINDS) ? delivery_rule(model, next) : NULL;
    if (next->state == STATE_CLEARED)
        REPORT(checker, RAN_AFTER_CLEAR, .subject = next, .since = next->changed, .rule = own_rule,
               .pattern = has_refreshed_itself(next) ? "refreshed-itself-then-cleared" : NULL);
    else if (next->state == STATE_DONE && next->was_cleared)
        REPORT(checker, RAN_AGAIN_AFTER_CLEAR, .subject = next, .since = next->changed,
               .pattern = liveness_pattern(model));
    else if (next->state == STATE_DONE)
        REPORT(checker, RAN_TWICE, .subject = next, .since = next->changed,
               .rule = next->flow != NULL ? delivery_rule(model, next) : NULL,
               .pattern = self_refresh_pattern(next));
    else if (next->timer != NULL && !(next->state == STATE_MAY_RUN && next->may_owe_earlier_call))
        judge_delay(checker, next);
    measure_delay(checker, next);
    if (next->timer != NULL)
        checker->interruptions = 0;
}
