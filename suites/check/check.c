#include "suites/check/check.h"

#include "suites/check/judges.h"
#include "suites/check/replay.h"

enum {
    MANY_TIMERS = 100 /* a probe that has so many may have stopped short of its aim */
};

/* Returns false if nothing after this event can be judged. */
static bool judge_core(struct checker *checker)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct handle_state *handle = handle_at(model, model->at);
    const bool is_notice = event->type == EVENT_BEGIN || event->type == EVENT_CLOSED;
    if (event->type == EVENT_WRONG_THREAD) {
        REPORT(checker, WRONG_THREAD, .subject = handle);
        return false;
    }
    if (is_notice && model->running != NULL) {
        REPORT(checker, NESTED, .subject = handle, .other = model->running);
        return false;
    }

    if (event->type == EVENT_SCHEDULE || model->at == 0)
        return true;
    if (is_of(handle, SOCKET_KINDS | REQUEST_KINDS))
        judge_stream(checker, handle);
    else if (event->type == EVENT_BEGIN)
        judge_callback(checker, handle);
    if (is_of(handle, JOB_KINDS))
        judge_job(checker, handle);
    else if (is_of(handle, INPUT_KINDS))
        judge_input(checker, handle);

    if (event->type == EVENT_BEGIN)
        judge_chain(checker, handle);
    else if (event->type == EVENT_RETURN)
        judge_return(checker);
    else if (event->type == EVENT_DISTURB && event->value == DISTURBANCE_INTERRUPT)
        judge_interruption(checker);
    else if (event->type == EVENT_SLEEP)
        judge_sleep(checker);
    else if (event->type == EVENT_SPIN)
        REPORT(checker, SPINS, .figures = {SPINNING_POLLS}, .pattern = spin_pattern(model));
    else if (event->type == EVENT_MEASURE)
        take_measure(checker);
    else
        judge_sighting(checker);
    return true;
}

/* The first such event from there on, or the history's length. */
static uint32_t find_event(struct history history, uint32_t index, enum event_type type)
{
    while (index < history.length && history.events[index].type != type)
        index++;
    return index;
}

/*
 * A history with forks is judged once for each process. `fork` is the event at which the one that
 * is being judged came to be, or 0. This moves past the events of the others, and returns false if
 * none of this one's is left.
 */
static bool skip_other_processes(struct model *model, uint32_t fork)
{
    const struct history history = model->history;
    if (model->at > 0 && model->last == fork && fork != 0) {
        const uint32_t start = find_event(history, fork, EVENT_FORKED);
        for (uint32_t i = fork; i < start; i++)
            replay_skip_other_process(model, event_at(model, i));
        model->at = start;
        replay_enter_fork(model);
    } else if (current_event(model)->type == EVENT_FORKED) {
        const uint32_t join = find_event(history, model->at, EVENT_JOIN);
        for (uint32_t i = model->at; i < join; i++)
            replay_skip_other_process(model, event_at(model, i));
        model->disturbances |= 1U << DISTURBANCE_FORK;
        model->at = join;
    } else if (current_event(model)->type == EVENT_JOIN) {
        return false;
    }
    return model->at < history.length;
}

static void take_ending(struct checker *checker, struct judgement *judgement)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    if (event->type == EVENT_END)
        checker->most_timers =
            MAX(checker->most_timers, g_sequence_get_length(model->loop->timers));
    if (event->type == EVENT_EXIT) {
        judge_delays(checker);
        char *measured = judge_measures(checker);
        if (model->program->statements->len <= 1 && checker->most_timers >= MANY_TIMERS)
            measured = g_strdup_printf("it had up to %d timers at once", checker->most_timers);
        g_free(judgement->measured);
        judgement->measured = measured;
    } else if (event->type == EVENT_RESIDUE && checker->bytes.samples == 1) {
        judgement->bytes_left = (int64_t)event->value;
        judgement->descriptors_left = (int64_t)event->argument;
    }
}

static void judge_events(struct checker *checker, uint32_t fork, struct judgement *judgement)
{
    struct model *model = &checker->model;
    for (; model->at < model->history.length; model->at++) {
        if (!skip_other_processes(model, fork))
            return;
        const bool is_cut = current_event(model)->type == EVENT_CUT;
        if (!replay_is_sound(model) || (is_cut && checker->findings->len == 0)) {
            judgement->sound = false;
            judgement->events = model->at;
            return;
        }
        judgement->events = MAX(judgement->events, model->at + 1);
        if (is_cut || !judge_core(checker))
            return;
        if (!checker->core_is_broken && fork == 0 && model->exit == 0)
            judge_node(checker);
        take_ending(checker, judgement);
        replay_apply(model);
    }
    model->at = model->last;
    judgement->ends_in_fork |= fork != 0;
    if (model->exit == 0 || model->facts.hung_for > 0) {
        g_free(judgement->kept_alive);
        judgement->kept_alive = judge_unfinished(checker);
    }
}

static void judge_process(const struct program *program, struct history history, struct facts facts,
                          uint32_t fork, struct judgement *judgement)
{
    g_autoptr(GArray) passes = g_array_new(FALSE, TRUE, sizeof(struct pass));
    struct checker checker = {
        .findings = judgement->findings, .passes = g_array_set_size(passes, 1), /* the script */
    };
    replay_open(&checker.model, program, history, facts);
    judge_events(&checker, fork, judgement);
    replay_close(&checker.model);
    g_clear_pointer(&checker.measures, g_tree_unref);
}

static int by_event(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    return (left->event > right->event) - (left->event < right->event);
}

struct judgement check_history(const struct program *program, struct history history,
                               struct facts facts)
{
    struct judgement judgement = {.sound = true,
                                  .findings = g_array_new(FALSE, FALSE, sizeof(struct finding))};
    if (history.length == 0) {
        judgement.kept_alive = g_strdup("the script had not begun");
        return judgement;
    }
    judge_process(program, history, facts, 0, &judgement);
    unsigned forks = 0;
    for (uint32_t fork = find_event(history, 1, EVENT_FORK);
         fork < judgement.events && judgement.sound && forks++ < FORK_LIMIT;
         fork = find_event(history, fork + 1, EVENT_FORK))
        judge_process(program, history, facts, fork, &judgement);
    if (forks > 0)
        g_array_sort(judgement.findings, by_event);
    return judgement;
}

void judgement_clear(struct judgement *judgement)
{
    g_clear_pointer(&judgement->findings, g_array_unref);
    g_clear_pointer(&judgement->kept_alive, g_free);
    g_clear_pointer(&judgement->measured, g_free);
}
