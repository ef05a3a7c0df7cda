#include "suites/check/flow.h"

#include <errno.h>

enum {
    /* Any socket or pipe takes this many bytes, even if they are written one by one. */
    SURELY_FITS = 32
};

/* ---- The other end ---- */

uint64_t bytes_offered(const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    return flow->partner != NULL ? flow->partner->flow->written : flow->sent;
}

uint64_t bytes_due(const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    return flow->partner != NULL ? flow->partner->flow->completed : flow->sent;
}

bool other_end_is_gone(const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    if (flow->partner == NULL)
        return flow->peer_is_gone;
    return flow->partner->was_cleared || (flow->partner == stream && flow->is_shutting_down);
}

bool other_end_has_ended(const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    return flow->partner != NULL
               ? flow->partner->flow->is_shutting_down || flow->partner->was_cleared
               : flow->peer_has_ended;
}

bool is_loose(const struct handle_state *input)
{
    const struct flow *flow = input->flow;
    if (flow->source != NULL && flow->source->kind == KIND_CHILD)
        return flow->is_loose || flow->source->flow->fatal_signals != 0 ||
               flow->source->flow->is_stopped;
    /* A client is loose until it is known which stream has accepted it. */
    return flow->is_loose || (flow->source != NULL && flow->partner == NULL);
}

/* ---- What is owed ---- */

static bool is_watcher_ready(const struct handle_state *watcher)
{
    const struct flow *flow = watcher->flow;
    return ((watcher->argument & LC_READABLE) &&
            (flow->arrived > flow->delivered || flow->peer_has_ended)) ||
           ((watcher->argument & LC_WRITABLE) && !(watcher->argument & IS_FULL));
}

/* A signal may reach the loop through another thread, and so is never certainly ready. */
static bool is_certainly_ready(const struct handle_state *input)
{
    const struct flow *flow = input->flow;
    if (input->state != STATE_WAITING || !flow->is_reading || is_loose(input) || flow->may_lag ||
        is_of(input, KIND(SIGNAL) | KIND(CHILD)) || (input->argument & IS_TCP))
        return false;
    if (input->kind == KIND_WATCHER)
        return is_watcher_ready(input);
    return flow->arrived > flow->delivered || flow->peer_has_ended;
}

void flow_update_owed(struct model *model, struct handle_state *input)
{
    struct flow *flow = input->flow;
    GQueue *owed = &model->loops[input->loop].owed;
    const bool was_called = current_event(model)->type == EVENT_BEGIN;
    const bool is_owed = is_certainly_ready(input);
    if (flow->is_owed && (!is_owed || was_called))
        g_queue_unlink(owed, &flow->owed_link);
    if (is_owed && (!flow->is_owed || was_called)) {
        g_queue_push_tail_link(owed, &flow->owed_link);
        flow->owed_since = current_event(model)->time;
    }
    flow->is_owed = is_owed;
}

static bool can_complete(const struct handle_state *stream, const struct handle_state *request)
{
    const struct flow *flow = stream->flow;
    if (stream->was_cleared || flow->reset_at != 0)
        return true;
    if (first_in(&flow->requests) != request || is_loose(stream))
        return false;
    const bool is_read = flow->partner != NULL ? flow->partner->flow->is_reading : flow->peer_reads;
    return request->kind == KIND_SHUTDOWN || is_read || flow->written <= SURELY_FITS ||
           (other_end_is_gone(stream) && !flow->may_lag);
}

static bool has_child_ended(const struct handle_state *child)
{
    const struct flow *flow = child->flow;
    if (!(child->argument & WAITS_FOR_INPUT) || (flow->fatal_signals >> SIGKILL & 1))
        return true;
    const struct flow *stream = flow->partner != NULL ? flow->partner->flow : NULL;
    return !flow->is_stopped && (flow->peer_has_ended || flow->fatal_signals != 0 ||
                                 (stream != NULL && stream->has_ended));
}

bool is_owed_a_call(const struct model *model, const struct handle_state *handle)
{
    const struct flow *flow = handle->flow;
    if (handle->state != STATE_WAITING)
        return false;
    if (flow == NULL)
        return can_complete(&model->handles[handle->stream], handle);
    if (handle->kind == KIND_CHILD)
        return has_child_ended(handle);
    if (flow->is_connecting)
        return !(handle->argument & IS_UNREACHABLE) || (handle->argument & IS_TCP);
    if (handle->kind == KIND_WATCHER && (handle->argument & IS_AWKWARD))
        return (handle->argument & IS_FILE) || ((handle->argument & LC_WRITABLE) &&
                                                program_count(model->program, OP_WATCH_FULL) == 0);
    if (!flow->is_reading || is_loose(handle))
        return false;
    if (handle->kind == KIND_STREAM)
        return bytes_due(handle) > flow->delivered ||
               (flow->partner == NULL
                    ? flow->peer_has_ended
                    : flow->partner->flow->is_shut_down || flow->partner->was_cleared);
    if (handle->kind != KIND_WATCHER)
        return flow->sent > flow->delivered;
    return is_watcher_ready(handle) ||
           ((handle->argument & LC_READABLE) ? flow->sent > flow->delivered : flow->peer_reads);
}

/* ---- Beginning ---- */

static void pair(struct handle_state *one, struct handle_state *other)
{
    one->flow->partner = other;
    other->flow->partner = one;
}

/* Of several clients, the history does not show which one a connection is. */
static void take_connection(struct handle_state *stream, const struct flow *listener)
{
    if (listener->clients == 0)
        stream->flow->peer_has_ended = stream->flow->peer_is_gone = true;
    else if (listener->clients == 1 && listener->dials == 0 &&
             listener->client->flow->partner == NULL)
        pair(stream, listener->client);
    else
        stream->flow->is_loose = true;
}

static void connect_with(struct handle_state *stream, struct handle_state *related)
{
    struct flow *flow = stream->flow, *other = related->flow;
    if (related->kind == KIND_STREAM) {
        pair(stream, related);
    } else if (related->kind == KIND_CHILD) {
        flow->source = related;
        flow->partner = other->partner = stream;
        flow->is_loose = !(related->argument & ECHOES);
    } else if (related->kind == KIND_LISTENER && flow->is_connecting) {
        flow->source = related;
        other->client = other->clients++ == 0 ? stream : other->client;
    } else if (related->kind == KIND_LISTENER) {
        take_connection(stream, other);
    }
}

static void begin_request(struct handle_state *request, const struct handle_state *stream)
{
    struct flow *flow = stream->flow;
    g_queue_push_tail_link(&flow->requests, &request->link);
    flow->may_have_seen_reset |= flow->reset_at != 0;
    flow->is_shutting_down |= request->kind == KIND_SHUTDOWN;
    if (request->kind != KIND_WRITE)
        return;
    flow->written += SIZE_OF(request);
    flow->passes_begun += (request->argument & WITH_DESCRIPTOR) != 0;
    request->must_fail = flow->peer_is_gone && !flow->may_lag && !(stream->argument & IS_TCP);
}

void flow_begin(struct model *model, struct handle_state *handle)
{
    const uint32_t related = (uint32_t)current_event(model)->value;
    if (is_of(handle, REQUEST_KINDS)) {
        handle->stream = related;
        return begin_request(handle, &model->handles[related]);
    }
    struct flow *flow = handle->flow = g_new0(struct flow, 1);
    const uint64_t variant = is_of(handle, KIND(SIGNAL) | KIND(CHILD)) ? 0 : handle->argument;
    flow->owed_link.data = handle;
    flow->is_reading = handle->kind != KIND_STREAM || (variant & IS_READING);
    flow->is_connecting = handle->kind == KIND_STREAM && (variant & IS_CONNECTING);
    /* A listener that is short of something may shed a connection. */
    flow->is_loose = (variant & (IS_UNTRACKED | IS_UNREACHABLE)) != 0 ||
                     (handle->kind == KIND_LISTENER && model->facts.is_injected);
    /* Node closes the handle of a program that is missing, which takes a turn. */
    model->has_unseen_close |= handle->kind == KIND_CHILD && handle->argument == STATUS_MISSING;
    if (variant & IS_AWKWARD)
        model->disturbances |= 1U << DISTURBANCE_AWKWARD_DESCRIPTOR;
    if (handle->kind == KIND_STREAM && model->handles[related].flow != NULL)
        connect_with(handle, &model->handles[related]);
}

/* ---- Later events ---- */

static void add_send(const struct model *model, struct handle_state *input)
{
    const struct event *event = current_event(model);
    struct flow *flow = input->flow;
    if (input->state == STATE_DONE || (event->type == EVENT_SEND && flow->peer_has_ended))
        return;
    if (event->type == EVENT_SENT || !event->is_from_thread)
        flow->arrived += event->value;
    if (event->type == EVENT_SENT)
        return;
    flow->sent += event->value;
    flow->descriptors_sent += (unsigned)event->argument;
    flow->may_lag |= is_of(input, KIND(WATCHER) | KIND(STREAM)) &&
                     flow->sent - MIN(flow->sent, flow->delivered) > SURELY_FITS;
    input->caused = input->caused != 0 ? input->caused : model->at;
}

static void send_signal(struct model *model, const struct handle_state *named)
{
    if (current_event(model)->type == EVENT_SEND)
        model->signals_sent[named->argument % NSIG] += current_event(model)->value;
    /* One that is sent through a watcher which has stopped may meet another that is just starting.
     */
    if (named->state != STATE_WAITING)
        return;
    for (size_t i = 0; i < LOOP_LIMIT; i++)
        for (GList *link = model->loops[i].queues[KIND_SIGNAL].head; link != NULL;
             link = link->next)
            if (((const struct handle_state *)link->data)->argument == named->argument)
                add_send(model, link->data);
}

static void hang_up(const struct model *model, struct flow *flow)
{
    const enum hang_up how = (enum hang_up)current_event(model)->value;
    if (how == HANG_UP_RESET) {
        flow->reset_at = model->at;
        flow->may_have_seen_reset = flow->peer_has_ended || !g_queue_is_empty(&flow->requests);
    }
    flow->peer_has_ended = true;
    flow->peer_is_gone |= how != HANG_UP_SHUTDOWN;
}

static void kill_child(struct flow *flow, uint64_t number)
{
    if (number == SIGSTOP || number == SIGCONT) {
        flow->is_stopped = number == SIGSTOP;
        return;
    }
    flow->fatal_signals |= UINT64_C(1) << number % 64;
    flow->died_waiting |= !flow->peer_has_ended && flow->partner == NULL;
}

static void complete(const struct model *model, struct handle_state *request)
{
    const struct event *event = current_event(model);
    struct flow *flow = model->handles[request->stream].flow;
    if (request->state != STATE_WAITING)
        return;
    g_queue_unlink(&flow->requests, &request->link);
    const bool is_write = request->kind == KIND_WRITE;
    if (event->argument & GOT_SUCCESS) {
        flow->completed += is_write ? SIZE_OF(request) : 0;
        flow->passes_done += is_write && (request->argument & WITH_DESCRIPTOR);
        flow->is_shut_down |= !is_write;
    } else if (is_write && event->type == EVENT_ANSWERED) {
        flow->written -= SIZE_OF(request);
    } else if (is_write && model->facts.is_injected && event->value == EINTR) {
        flow->was_write_made_to_fail = true;
    }
}

bool is_connect_callback(const struct model *model, const struct handle_state *stream)
{
    return stream->kind == KIND_STREAM &&
           (stream->flow->is_connecting || (current_event(model)->argument & GOT_CONNECT));
}

bool flow_outlasts(const struct model *model, const struct handle_state *handle)
{
    const bool has_ended = (current_event(model)->argument & GOT_END) != 0;
    const bool is_answer = current_event(model)->type == EVENT_ANSWERED;
    if (is_of(handle, SOCKET_KINDS))
        return true;
    return handle->flow != NULL && handle->kind != KIND_CHILD && !has_ended && !is_answer;
}

static void take_callback(struct model *model, struct handle_state *input)
{
    const struct event *event = current_event(model);
    struct flow *flow = input->flow;
    flow->slept_on = 0;
    flow->got_error |= input->kind == KIND_WATCHER && (event->argument & LC_ERROR);
    flow->spurious_calls = 0;
    flow->one_sided_calls = event->argument & GOT_ONE_DIRECTION ? flow->one_sided_calls + 1 : 0;
    if (is_connect_callback(model, input)) {
        if (flow->is_connecting && flow->source != NULL && (event->argument & GOT_SUCCESS))
            flow->source->flow->sent++;
        flow->is_connecting = false;
    } else if (is_of(input, KIND(SIGNAL) | KIND(WAKE))) {
        flow->calls++;
        flow->delivered = flow->sent;
    } else if (input->kind == KIND_LISTENER) {
        flow->calls += (event->argument & GOT_SUCCESS) != 0;
        flow->delivered = event->argument & GOT_SUCCESS ? flow->delivered + 1 : flow->sent;
        flow->is_reading &= !(event->argument & GOT_ACCEPT_STOP);
    } else if (event->argument & GOT_DESCRIPTOR) {
        flow->descriptors_got++;
    } else if (event->argument & GOT_DATA) {
        flow->delivered += event->value;
        flow->may_lag &= flow->delivered < flow->sent;
    } else if (input->kind == KIND_STREAM) {
        flow->has_ended = true;
        flow->is_reading = false;
    }
}

static void close_input(struct model *model, struct handle_state *input, uint64_t answer)
{
    struct flow *flow = input->flow;
    model->has_unseen_close |= input->kind != KIND_WATCHER;
    flow->slept_on = 0;
    if (input->was_cleared || !is_of(input, SOCKET_KINDS | KIND(SIGNAL)))
        return;
    flow->is_reading = false;
    flow->awaits_close = answer == LC_LATER;
    flow->is_connecting &= flow->awaits_close;
}

void flow_apply(struct model *model, struct handle_state *handle)
{
    const struct event *event = current_event(model);
    struct flow *flow = handle->flow;
    if (flow == NULL) {
        if (event->type == EVENT_BEGIN || event->type == EVENT_ANSWERED)
            complete(model, handle);
        return;
    }
    switch (event->type) {
    case EVENT_SEND:
    case EVENT_SENT:
        return handle->kind == KIND_SIGNAL ? send_signal(model, handle) : add_send(model, handle);
    case EVENT_HANG_UP:
        return hang_up(model, flow);
    case EVENT_KILL:
        return kill_child(flow, event->value);
    case EVENT_BEGIN:
    case EVENT_ANSWERED:
        return take_callback(model, handle);
    case EVENT_CLEAR:
        return close_input(model, handle, event->value);
    case EVENT_DIAL:
        flow->dials += event->value == 0;
        flow->sent += event->value == 0;
        flow->arrived += event->value == 0;
        return;
    case EVENT_PAUSE:
    case EVENT_RESUME:
        /* What a stream that is resumed after its end reports is the library's choice. */
        flow->is_loose |= flow->has_ended;
        flow->has_ended &= event->type != EVENT_RESUME;
        flow->is_reading = event->type == EVENT_RESUME;
        flow->may_read_late = event->type == EVENT_PAUSE && event->value != LC_STOPPED;
        model->has_unseen_close |= flow->may_read_late;
        flow->slept_on = 0;
        return;
    case EVENT_TRY_WRITE:
        flow->written += event->value;
        flow->may_have_seen_reset = model->has_copied_bytes = true;
        return;
    default:
        flow->peer_reads |= event->type == EVENT_DRAIN;
        flow->awaits_close &= event->type != EVENT_CLOSED;
        flow->spurious_calls += event->type == EVENT_SPURIOUS;
        flow->was_observed |= event->type == EVENT_PEER_GOT;
    }
}
