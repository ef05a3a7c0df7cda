/* How a run or a single turn returns. */
#include "suites/check/judges.h"

static const struct handle_state *first_keeping_alive(const struct model *model)
{
    const struct handle_state *closing = NULL;
    for (uint32_t i = 1; model->loop->referenced > 0 && i < model->handle_count; i++) {
        const struct handle_state *handle = &model->handles[i];
        if (!handle->keeps_alive || &model->loops[handle->loop] != model->loop)
            continue;
        if (handle->flow == NULL || !handle->flow->awaits_close || handle->flow->is_connecting)
            return handle;
        closing = closing != NULL ? closing : handle;
    }
    return closing;
}

static const char *rule_for_losing(const struct model *model, const struct handle_state *left)
{
    const struct loop_state *loop = model->loop;
    if (follows_before_exit(model))
        return "before-exit";
    if (loop->was_stopped_before)
        return "stop-ends-run";
    if (loop->runs > 1 && loop->run_dispatch == model->dispatches->len && model->exit == 0)
        return "ends-when-idle";
    return delivery_rule(model, left);
}

static void judge_end_of_run(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct handle_state *left = model->loop->stop == 0 ? first_keeping_alive(model) : NULL;
    if (left == NULL)
        return;
    if (left->flow != NULL && left->flow->awaits_close && !left->flow->is_connecting)
        REPORT(checker, CLOSE_NEVER_CAME, .subject = left, .since = left->changed,
               .rule = delivery_rule(model, left));
    else
        REPORT(checker, NEVER_RAN, .subject = left, .since = left->scheduled,
               .word = was_refreshed(model, left) ? "refreshed" : "scheduled",
               .rule = rule_for_losing(model, left));
}

/* What a turn would have run by now, if it had polled. */
static const struct handle_state *ready_before_turn(const struct model *model)
{
    const struct handle_state *timer = first_due(model);
    if (timer != NULL && timer->timer->ready < time_at(model, model->loop->run))
        return timer;
    return oldest_of(model, KIND_IO) ?: first_in(&model->loop->owed);
}

static void judge_end_of_turn(struct checker *checker)
{
    const struct model *model = &checker->model;
    const bool is_empty =
        model->loop->run_dispatch == model->dispatches->len && model->loop->stop == 0;
    const struct handle_state *ready = ready_before_turn(model), *timer = first_due(model);
    /* Some loops sleep for a minute at most, however far off their next timer is. */
    const bool is_timer_near = timer != NULL && timer->argument <= LC_SECOND;
    const bool may_block = run_mode_of(model) == RUN_ONE_TURN;
    checker->empty_turns = is_empty && ready != NULL ? checker->empty_turns + 1 : 0;
    checker->blocking_turns =
        is_empty && is_timer_near && may_block ? checker->blocking_turns + 1 : 0;

    if (checker->empty_turns == STARVING_LINKS)
        REPORT(checker, TURNS_DID_NOTHING, .subject = ready, .figures = {STARVING_LINKS});
    else if (checker->blocking_turns == EMPTY_TURNS &&
             !is_disturbed_by(model, DISTURBANCE_INTERRUPT))
        REPORT(checker, TURNS_DID_NOTHING, .subject = timer, .figures = {EMPTY_TURNS});
    else if (current_event(model)->value != 0 && is_empty && timer != NULL && timer->keeps_alive)
        REPORT(checker, TURN_SAID_IDLE, .subject = timer);
}

void judge_return(struct checker *checker)
{
    if (run_mode_of(&checker->model) == RUN_TO_THE_END)
        judge_end_of_run(checker);
    else
        judge_end_of_turn(checker);
}

void judge_interruption(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct handle_state *timer = first_due(model);
    if (model->running == NULL && timer != NULL &&
        timer->timer->ready < current_event(model)->time &&
        ++checker->interruptions == INTERRUPTIONS)
        REPORT(checker, PUT_OFF_BY_SIGNALS, .subject = timer, .figures = {INTERRUPTIONS});
}
