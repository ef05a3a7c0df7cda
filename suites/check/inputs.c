/* Watchers of descriptors and signals, wake-ups and children. The history has each `send`, so the
 * checker knows how much a watcher can have been given. */
#include "suites/check/flow.h"
#include "suites/check/judges.h"

static void judge_watcher(struct checker *checker, const struct handle_state *watcher)
{
    const struct event *event = current_event(&checker->model);
    const struct flow *flow = watcher->flow;
    /* A library may pass on a hang-up or an error as readiness in both directions. */
    const bool is_plain =
        !(event->argument & (LC_HANGUP | LC_ERROR | GOT_END)) && !flow->peer_has_ended;
    const uint64_t unasked = event->argument & (LC_READABLE | LC_WRITABLE) & ~watcher->argument;
    if (unasked != 0 && is_plain)
        REPORT(checker, WRONG_DIRECTION, .subject = watcher,
               .word = unasked & LC_READABLE ? "read" : "write");
    else if ((event->argument & GOT_ONE_DIRECTION) && flow->one_sided_calls + 1 == STARVING_LINKS)
        REPORT(checker, DIRECTION_MISSED, .subject = watcher, .figures = {STARVING_LINKS});
    else if (is_loose(watcher))
        return;
    else if ((event->argument & GOT_DATA) && flow->delivered + event->value > flow->sent)
        REPORT(checker, MORE_THAN_SENT, .subject = watcher);
    else if ((event->argument & GOT_END) && (!flow->peer_has_ended || flow->delivered < flow->sent))
        REPORT(checker, END_TOO_SOON, .subject = watcher);
}

/* A signal that was sent before the watcher started may still reach it. */
static void judge_signal(struct checker *checker, const struct handle_state *watcher)
{
    const struct model *model = &checker->model;
    if (current_event(model)->argument & GOT_WRONG_BYTES)
        REPORT(checker, WRONG_SIGNAL, .subject = watcher);
    else if (watcher->flow->calls >= model->signals_sent[watcher->argument % NSIG])
        REPORT(checker, MORE_THAN_SENT, .subject = watcher, .rule = "signal-delivery");
}

static void judge_child(struct checker *checker, const struct handle_state *child)
{
    const struct event *event = current_event(&checker->model);
    const struct flow *flow = child->flow;
    const uint64_t own_status = child->argument & (WAITS_FOR_INPUT - 1);
    const bool was_killed = event->value >= STATUS_KILLED;
    const uint64_t number = event->value % STATUS_KILLED;
    const bool waits = (child->argument & WAITS_FOR_INPUT) != 0;
    /* A child may fail to write to a stream that has been closed. */
    const bool may_fail = flow->partner != NULL && flow->partner->was_cleared;
    if (own_status == STATUS_MISSING) {
        if (!(event->argument & GOT_ERROR))
            REPORT(checker, MISSING_PROGRAM_RAN, .subject = child);
    } else if (waits && !flow->peer_has_ended && flow->partner == NULL &&
               flow->fatal_signals == 0) {
        REPORT(checker, REPORTED_ALIVE, .subject = child);
    } else if (was_killed ? !(flow->fatal_signals >> number % 64 & 1) && !may_fail
                          : (number != own_status && !may_fail) || (waits && flow->died_waiting)) {
        /* It has outlived the signal if it is reported with its own status. */
        REPORT(checker, WRONG_STATUS, .subject = child, .word = was_killed ? "signal" : "status",
               .figures = {number}, .rule = event->value == own_status ? "child-start" : NULL);
    }
}

/* An input that the loop slept on was only late if it came after all, and otherwise lost. */
static void judge_slept_on(struct checker *checker, const struct handle_state *input)
{
    const struct model *model = &checker->model;
    const uint32_t sleep = input->flow->slept_on;
    const enum event_type type = current_event(model)->type;
    if (sleep != 0 && type == EVENT_BEGIN)
        REPORT(checker, SLEPT_WHILE_READY, .subject = input, .since = sleep, .word = "was ready",
               .figures = {event_at(model, sleep)->value});
    else if (sleep != 0 && (type == EVENT_CLEAR || type == EVENT_PAUSE))
        REPORT(checker, INPUT_DROPPED, .subject = input, .since = sleep,
               .rule = delivery_rule(model, input));
}

void judge_input(struct checker *checker, const struct handle_state *input)
{
    const struct event *event = current_event(&checker->model);
    judge_slept_on(checker, input);
    if (event->type == EVENT_SPURIOUS && input->flow->spurious_calls + 1 == SPURIOUS_CALLS)
        REPORT(checker, SPURIOUS, .subject = input, .figures = {SPURIOUS_CALLS});
    else if (event->type == EVENT_CLOSED && input->kind == KIND_SIGNAL &&
             !input->flow->awaits_close)
        REPORT(checker, CLOSE_UNASKED, .subject = input, .rule = "signal-stop");
    else if (event->type != EVENT_BEGIN || input->state != STATE_WAITING)
        return;
    else if (input->kind == KIND_WATCHER)
        judge_watcher(checker, input);
    else if (input->kind == KIND_SIGNAL)
        judge_signal(checker, input);
    else if (input->kind == KIND_CHILD)
        judge_child(checker, input);
}
