/*
 * The handles that wait for something from outside the loop: watchers of bytes and of signals, and
 * children. A watcher stays until it is cleared or its input ends. The history has each `send`, so
 * the checker knows how much a watcher can have been given.
 */
#include "suites/check/judges.h"

const char *delivery_rule(const struct handle_state *handle)
{
    switch (handle->op) {
    case OP_STREAM:
        return handle->unread == 0 && handle->hung_up ? "stream-end" : "stream-bytes";
    case OP_SIGNAL:
        return "signal-delivery";
    case OP_CHILD:
        return "child-exit";
    default:
        return "io-readiness";
    }
}

const char *clearing_rule(const struct handle_state *handle)
{
    if (handle->op == OP_SIGNAL)
        return "signal-stop";
    return handle->op == OP_STREAM ? "stream-close" : "cleared-never-runs";
}

bool is_owed_a_call(const struct handle_state *handle)
{
    if (handle->op == OP_SIGNAL)
        return handle->is_signalled;
    return handle->op == OP_CHILD || handle->unread > 0 || handle->hung_up;
}

void report_missing_call(struct checker *checker, const struct handle_state *handle)
{
    const char *what = handle->hung_up ? "hung up" : "been sent something";
    add_finding(checker, delivery_rule(handle), NULL,
                "%s has %s, but the loop does not call its watcher; nothing ran after %s",
                name_of(checker, handle), handle->op == OP_CHILD ? "had time to exit" : what,
                place_of(checker, checker->replay.at));
}

static void judge_status(struct checker *checker, const struct handle_state *child, uint64_t status)
{
    const struct replay *replay = &checker->replay;
    if (status != statement_at(replay->program, child->statement)->number)
        REPORT(checker, "child-exit", NULL, "%s was reported at %.3f ms with %s %u",
               name_of(checker, child), ms_at(checker, replay->at),
               status < STATUS_KILLED ? "status" : "signal", (unsigned)(status % STATUS_KILLED));
}

void judge_input(struct checker *checker, const struct handle_state *next)
{
    const struct replay *replay = &checker->replay;
    const uint64_t count = event_at(replay, replay->at)->value;
    if (next->op == OP_CHILD)
        judge_status(checker, next, count);
    else if (count == INPUT_FAILED)
        REPORT(checker, delivery_rule(next), NULL, "%s was %s at %.3f ms", name_of(checker, next),
               next->op == OP_STREAM ? "given an error or the wrong bytes"
                                     : "called again and again with nothing to read",
               ms_at(checker, replay->at));
    else if (count > next->unread)
        REPORT(checker, delivery_rule(next), NULL,
               "%s was called at %.3f ms for more than had been sent to it", name_of(checker, next),
               ms_at(checker, replay->at));
    else if (count == 0 && (!next->hung_up || next->unread > 0))
        REPORT(checker, next->op == OP_STREAM ? "stream-end" : delivery_rule(next), NULL,
               "%s was told at %.3f ms that its input had ended, before it had",
               name_of(checker, next), ms_at(checker, replay->at));
}
