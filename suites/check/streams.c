/* Streams, listeners and their requests: bytes, the order of completions, ends, resets and closing.
 */
#include <errno.h>

#include "suites/check/flow.h"
#include "suites/check/judges.h"

enum {
    /* Fewer connections than this wait for no listener of the suite. */
    SURELY_IN_BACKLOG = 100
};

static bool is_closed_for_good(const struct handle_state *stream)
{
    return stream->was_cleared && !stream->flow->awaits_close;
}

/* A library may close the socket from its loop. It has done so once a later timer has run. */
static bool is_socket_due_closed(const struct model *model, const struct handle_state *stream)
{
    return is_closed_for_good(stream) &&
           (event_at(model, stream->changed)->value == LC_LATER || stream->flow->was_observed ||
            model->last_timer_start > stream->changed);
}

/* ---- Connecting and accepting ---- */

static void judge_connect(struct checker *checker, const struct handle_state *stream)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct handle_state *listener = stream->flow->source;
    if (!stream->flow->is_connecting)
        REPORT(checker, RAN_TWICE, .subject = stream, .since = stream->changed,
               .rule = "stream-connect");
    else if ((event->argument & GOT_SUCCESS) && (stream->argument & IS_UNREACHABLE))
        REPORT(checker, FALSE_SUCCESS, .subject = stream, .word = "nobody has taken the connection",
               .rule = "stream-connect");
    else if (!(event->argument & GOT_SUCCESS) && listener != NULL && !listener->was_cleared &&
             !stream->was_cleared && !model->facts.is_injected &&
             listener->flow->clients + listener->flow->dials <
                 listener->flow->calls + SURELY_IN_BACKLOG)
        REPORT(checker, FALSE_FAILURE, .subject = stream, .word = "the listener was open",
               .figures = {event->value}, .rule = "stream-connect");
}

static void judge_connection(struct checker *checker, const struct handle_state *listener)
{
    const struct flow *flow = listener->flow;
    if (!flow->is_reading)
        REPORT(checker, READ_WHILE_PAUSED, .subject = listener, .rule = "stream-accept");
    else if ((current_event(&checker->model)->argument & GOT_SUCCESS) && !is_loose(listener) &&
             flow->calls >= flow->clients + flow->dials)
        REPORT(checker, MORE_THAN_SENT, .subject = listener, .rule = "stream-accept");
}

static void judge_dial(struct checker *checker, const struct handle_state *listener)
{
    const struct model *model = &checker->model;
    const uint64_t error = current_event(model)->value;
    if (error == 0 && is_socket_due_closed(model, listener) && !model->facts.is_from_driver)
        REPORT(checker, SOCKET_LEFT_OPEN, .subject = listener, .since = listener->changed);
    else if (error != 0 && error != EAGAIN && !listener->was_cleared)
        REPORT(checker, LISTENER_REFUSES, .subject = listener, .figures = {error});
}

/* ---- Reading ---- */

/* To close a socket with input unread, or to write to one that is closed, resets the connection. */
static bool may_be_reset(const struct handle_state *stream)
{
    return stream->flow->reset_at != 0 || (other_end_is_gone(stream) && stream->flow->written > 0);
}

static void judge_end(struct checker *checker, const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    if (flow->reset_at != 0 && !flow->may_have_seen_reset)
        REPORT(checker, RESET_AS_END, .subject = stream, .since = flow->reset_at);
    else if (!other_end_has_ended(stream))
        REPORT(checker, END_TOO_SOON, .subject = stream,
               .rule = flow->is_shutting_down ? "stream-shutdown" : "stream-end");
    else if (may_be_reset(stream) && flow->partner != stream)
        return;
    else if (flow->delivered < bytes_due(stream))
        REPORT(checker, END_TOO_SOON, .subject = stream,
               .rule = flow->is_shutting_down && flow->partner == NULL ? "stream-shutdown"
                                                                       : "stream-end");
    /* The kernel drops a descriptor for which the process has no room. */
    else if (flow->descriptors_got < flow->descriptors_sent && !checker->model.facts.is_injected)
        REPORT(checker, DESCRIPTOR_COUNT, .subject = stream, .word = "by its end,",
               .figures = {flow->descriptors_got, flow->descriptors_sent});
}

static void judge_read(struct checker *checker, const struct handle_state *stream)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct flow *flow = stream->flow;
    if (flow->has_ended)
        REPORT(checker, RAN_TWICE, .subject = stream, .since = stream->changed,
               .rule = "stream-end");
    else if (!flow->is_reading && !flow->may_read_late)
        REPORT(checker, READ_WHILE_PAUSED, .subject = stream);
    else if (event->argument & GOT_DESCRIPTOR)
        return (event->argument & GOT_WRONG_BYTES) ||
                       flow->descriptors_got == flow->descriptors_sent
                   ? REPORT(checker, DESCRIPTOR_COUNT, .subject = stream, .word = "the reader of",
                            .figures = {flow->descriptors_got + 1, flow->descriptors_sent})
                   : (void)0;
    else if ((event->argument & GOT_WRONG_BYTES) &&
             !(flow->partner != NULL && flow->partner->flow->was_write_made_to_fail))
        REPORT(checker, WRONG_BYTES, .subject = stream, .word = "the wrong bytes",
               .figures = {flow->delivered});
    else if (is_loose(stream))
        return;
    else if ((event->argument & GOT_DATA) && flow->delivered + event->value > bytes_offered(stream))
        REPORT(checker, MORE_THAN_SENT, .subject = stream, .rule = "stream-bytes");
    else if (event->argument & GOT_END)
        judge_end(checker, stream);
    else if ((event->argument & GOT_ERROR) && !may_be_reset(stream) && !model->facts.is_injected)
        REPORT(checker, WRONG_BYTES, .subject = stream, .word = "an error",
               .figures = {flow->delivered},
               .rule = flow->is_shutting_down ? "stream-shutdown" : NULL);
}

/* ---- Writing and shutting down ---- */

static void judge_success(struct checker *checker, const struct handle_state *request,
                          const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    const char *rule = delivery_rule(&checker->model, request);
    if (request->must_fail)
        REPORT(checker, FALSE_SUCCESS, .subject = request, .word = "its peer had gone",
               .rule = rule);
    else if (request->kind == KIND_WRITE && !flow->peer_reads && flow->partner == NULL &&
             !is_loose(stream) &&
             flow->completed + SIZE_OF(request) > KERNEL_BUFFER_KIB * UINT64_C(1024))
        REPORT(checker, FALSE_SUCCESS, .subject = request, .rule = rule,
               .word = "its peer has read nothing, and the kernel cannot hold that much");
}

static void judge_failure(struct checker *checker, const struct handle_state *request,
                          const struct handle_state *stream)
{
    const struct model *model = &checker->model;
    const struct flow *flow = stream->flow;
    const bool is_gone = other_end_is_gone(stream) && flow->partner != stream;
    if (stream->was_cleared || is_gone || is_loose(stream) || model->facts.is_injected)
        return;
    REPORT(checker, FALSE_FAILURE, .subject = request, .word = "the connection was open",
           .figures = {current_event(model)->value},
           .rule = flow->is_shutting_down ? "stream-shutdown"
                   : flow->has_ended      ? "stream-end"
                                          : NULL);
}

static void judge_request(struct checker *checker, const struct handle_state *request)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct handle_state *stream = &model->handles[request->stream];
    const struct handle_state *oldest = first_in(&stream->flow->requests);
    const bool has_succeeded = (event->argument & GOT_SUCCESS) != 0;
    const char *own_rule = request->kind == KIND_SHUTDOWN ? "stream-shutdown" : "stream-write";
    /* A call that is refused, and a shutdown that fails, need not wait for the writes before. */
    const bool may_overtake =
        !has_succeeded && (event->type == EVENT_ANSWERED || request->kind == KIND_SHUTDOWN);
    if (is_closed_for_good(stream))
        REPORT(checker, AFTER_CLOSE, .subject = request, .other = stream);
    else if (request->state != STATE_WAITING)
        REPORT(checker, RAN_TWICE, .subject = request, .since = request->changed, .rule = own_rule);
    else if (oldest != request && !may_overtake)
        REPORT(checker, OUT_OF_ORDER, .subject = request, .other = oldest, .rule = own_rule);
    else
        (has_succeeded ? judge_success : judge_failure)(checker, request, stream);
}

/* ---- What the peer got ---- */

static void judge_peer_end(struct checker *checker, const struct handle_state *stream)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct flow *flow = stream->flow;
    const uint64_t descriptors = event->argument >> PEER_DESCRIPTORS_SHIFT;
    const uint64_t due =
        flow->is_shut_down && !flow->was_write_made_to_fail ? flow->written : flow->completed;
    if (!flow->is_shutting_down && !stream->was_cleared && !model->facts.is_from_driver)
        REPORT(checker, PEER_GOT_END, .subject = stream);
    else if (event->value < due)
        REPORT(checker, PEER_LACKS_BYTES, .subject = stream, .figures = {event->value, due},
               .rule = event->value >= flow->completed ? "stream-shutdown" : NULL);
    else if (descriptors < flow->passes_done || descriptors > flow->passes_begun)
        REPORT(checker, DESCRIPTOR_COUNT, .subject = stream, .word = "the peer of",
               .figures = {descriptors, flow->passes_begun});
}

static void judge_peer(struct checker *checker, const struct handle_state *stream)
{
    const struct model *model = &checker->model;
    const struct event *event = current_event(model);
    const struct flow *flow = stream->flow;
    if ((event->argument & GOT_WRONG_BYTES) && flow->was_write_made_to_fail)
        return;
    if ((event->argument & GOT_WRONG_BYTES) || event->value > flow->written)
        REPORT(checker, PEER_GOT_WRONG_BYTES, .subject = stream,
               .figures = {MIN(event->value, flow->written)});
    else if (flow->peer_is_gone || flow->partner != NULL || (event->argument & GOT_ERROR))
        return;
    else if (event->argument & GOT_END)
        judge_peer_end(checker, stream);
    else if (flow->is_shut_down)
        REPORT(checker, NO_END_AT_PEER, .subject = stream);
    else if (is_socket_due_closed(model, stream) && !model->facts.is_from_driver)
        REPORT(checker, SOCKET_LEFT_OPEN, .subject = stream, .since = stream->changed);
}

/* ---- Any event ---- */

static void judge_close(struct checker *checker, const struct handle_state *stream)
{
    const struct handle_state *left =
        stream->flow->is_connecting ? stream : first_in(&stream->flow->requests);
    if (!stream->flow->awaits_close)
        REPORT(checker, CLOSE_UNASKED, .subject = stream);
    else if (left != NULL)
        REPORT(checker, CLOSE_TOO_SOON, .subject = stream, .other = left);
}

static void judge_notice(struct checker *checker, const struct handle_state *handle)
{
    if (handle->flow == NULL)
        judge_request(checker, handle);
    else if (is_closed_for_good(handle) && is_connect_callback(&checker->model, handle))
        REPORT(checker, AFTER_CLOSE, .subject = handle, .other = handle);
    else if (is_connect_callback(&checker->model, handle))
        judge_connect(checker, handle);
    else if (handle->was_cleared)
        REPORT(checker, RAN_AFTER_CLEAR, .subject = handle, .since = handle->changed,
               .rule = "stream-close");
    else
        (handle->kind == KIND_LISTENER ? judge_connection : judge_read)(checker, handle);
}

void judge_stream(struct checker *checker, const struct handle_state *handle)
{
    const enum event_type type = current_event(&checker->model)->type;
    if (type == EVENT_BEGIN || type == EVENT_ANSWERED)
        judge_notice(checker, handle);
    else if (type == EVENT_CLOSED)
        judge_close(checker, handle);
    else if (type == EVENT_DIAL)
        judge_dial(checker, handle);
    else if (type == EVENT_PEER_GOT)
        judge_peer(checker, handle);
}
