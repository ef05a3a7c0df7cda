#include "suites/child/streams.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/child/stream.h"

#define NOT_PAUSED UINT64_MAX

struct stream_progress {
    uint64_t written, received;
    uint64_t taken_at_pause; /* from the kernel */
    bool is_connected, is_shut_down, has_ended;
};

/* The listener whose callback has a connection that is still to be accepted, or NULL. */
static struct handle *accepting;

/* ---- Opening ---- */

static struct object *new_stream(const struct statement *statement)
{
    struct object *object = object_new(statement);
    object->stream = host_allocate(sizeof *object->stream);
    object->stream->taken_at_pause = NOT_PAUSED;
    object->stream->is_connected = !(object->handle->argument & IS_CONNECTING);
    return object;
}

unsigned do_open(const struct statement *statement, struct object *target)
{
    struct object *object = new_stream(statement);
    const enum channel channel =
        statement->op == OP_OPEN ? (enum channel)statement->number : CHANNEL_UNIX;
    const int fd = object_connect(object, channel);
    if (channel == CHANNEL_PASSING)
        stream_open_passing(object->handle, fd);
    else
        stream_open(object->handle, fd, NULL);
    if (object->handle->argument & IS_READING)
        stream_resume(object->handle, false);
    return 0;
}

/* Once the peer has acted, the stream that takes its place could not know where the pattern is. */
unsigned do_open_peer(const struct statement *statement, struct object *target)
{
    const struct peer *peer = target->peer;
    if (peer == NULL || !peer_can_send(peer) || peer->queued > 0 || peer->is_reading)
        return 0;
    struct object *object = new_stream(statement);
    const bool is_stream = target->handle->id.kind == KIND_STREAM;
    object->handle->argument = is_stream ? target->handle->argument & IS_TCP : 0;
    if (is_stream && (target->handle->argument & IS_PIPE))
        object->stream->is_shut_down = true;
    stream_open(object->handle, peer_give_away(&scenario.peers, target->peer), target->handle);
    return 0;
}

static struct object *new_listener(const struct statement *statement)
{
    struct object *object = object_new(statement);
    object->endpoint = host_allocate(sizeof *object->endpoint);
    return object;
}

unsigned do_listen(const struct statement *statement, struct object *target)
{
    const struct object *object = new_listener(statement);
    const int fd = endpoint_listen(object->endpoint, (enum channel)statement->number);
    stream_listen(object->handle, host_require(fd, "listen"), BACKLOG);
    return 0;
}

unsigned do_bind(const struct statement *statement, struct object *target)
{
    const struct object *object = new_listener(statement);
    struct endpoint *endpoint = object->endpoint;
    host_require(endpoint_prepare(endpoint, (enum channel)statement->number), "find an address");
    const int answer = stream_bind(object->handle, &endpoint->any, endpoint->length, BACKLOG);
    /* This removes the socket's folder, so it comes before a refusal ends the run. */
    const int error =
        endpoint_complete(endpoint, answer >= 0 ? stream_descriptor(object->handle) : -1);
    host_require_accepted(answer, "stream_bind");
    /* If the library has made no file, connects fail, and that is what is judged. */
    host_require(error == -ENOENT ? 0 : error, "find the address of a listener");
    return 0;
}

unsigned do_accept(const struct statement *statement, struct object *target)
{
    if (accepting == NULL)
        return 0;
    struct handle *stream = new_stream(statement)->handle;
    stream->argument = accepting->argument & IS_TCP;
    stream_accept(stream, accepting);
    accepting = NULL;
    return 0;
}

/* Another process may have the port of a listener that has been closed. */
static bool can_be_dialled(const struct object *listener)
{
    return !is_ended(listener->handle) || listener->endpoint->any.sa_family == AF_UNIX;
}

static unsigned connect_to(struct object *object, const struct endpoint *endpoint,
                           const struct handle *listener)
{
    const int error = stream_connect(object->handle, &endpoint->any, endpoint->length, listener);
    return error < 0 ? GOT_ERROR : 0;
}

unsigned do_connect(const struct statement *statement, struct object *target)
{
    if (is_ended(target->handle))
        return 0;
    struct object *object = new_stream(statement);
    object->handle->argument |= target->handle->argument & IS_TCP;
    return connect_to(object, target->endpoint, target->handle);
}

unsigned do_connect_nowhere(const struct statement *statement, struct object *target)
{
    struct object *object = new_stream(statement);
    object->endpoint = host_allocate(sizeof *object->endpoint);
    object->fd = host_require(endpoint_refuse(object->endpoint, (enum channel)statement->number),
                              "bind a socket");
    return connect_to(object, object->endpoint, NULL);
}

/* ---- Reading ---- */

static bool is_open(const struct object *object)
{
    return !is_ended(object->handle) && object->stream->is_connected;
}

bool streams_has_failed_to_connect(const struct object *object)
{
    return object->stream != NULL && !object->stream->is_connected &&
           TAILQ_EMPTY(&object->handle->requests);
}

static bool can_count_taken(const struct object *object)
{
    return object->peer != NULL && object->peer->fd >= 0 && !object->peer->is_tcp;
}

static uint64_t count_taken(const struct object *object)
{
    return peer_count_taken(&scenario.peers, object->peer, stream_descriptor(object->handle));
}

unsigned do_pause(const struct statement *statement, struct object *target)
{
    if (is_active(target->handle) && stream_pause(target->handle) == LC_STOPPED &&
        can_count_taken(target))
        target->stream->taken_at_pause = count_taken(target);
    return 0;
}

unsigned do_resume(const struct statement *statement, struct object *target)
{
    struct stream_progress *stream = target->stream;
    if (stream != NULL) {
        if (!is_open(target) || (target->handle->argument & IS_PIPE))
            return 0;
        if (stream->taken_at_pause != NOT_PAUSED && can_count_taken(target) &&
            count_taken(target) > stream->taken_at_pause)
            record(EVENT_SEEN, &target->handle->id, SEEN_INPUT_TAKEN,
                   count_taken(target) - stream->taken_at_pause);
        stream->taken_at_pause = NOT_PAUSED;
    }
    stream_resume(target->handle, stream != NULL && stream->has_ended);
    return 0;
}

/* ---- Writing ---- */

static bool is_opened_as(const struct object *object, enum channel channel)
{
    return object->statement->op == OP_OPEN && object->statement->number == channel;
}

/* The next bytes of a stream. They stay as they are until the process ends. */
static unsigned char *next_bytes(const struct stream_progress *stream, size_t count)
{
    static unsigned char bytes[SIZE_LIMIT + PATTERN_PERIOD];
    static size_t filled;
    const size_t start = stream->written % PATTERN_PERIOD;
    pattern_fill(bytes, filled, start + count);
    filled = MAX(filled, start + count);
    return bytes + start;
}

static bool can_write(const struct object *object)
{
    return is_open(object) && !object->stream->is_shut_down;
}

/* Every third part is one byte, and the others share the rest. */
static void cut_into_parts(struct iovec whole, struct iovec *parts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t parts_left = count - i;
        const size_t size = parts_left > 1 && i % 3 == 1 ? 1 : whole.iov_len / parts_left;
        parts[i] = (struct iovec){whole.iov_base, size};
        whole = (struct iovec){(char *)whole.iov_base + size, whole.iov_len - size};
    }
}

static struct object *new_request(const struct statement *statement, const struct object *stream)
{
    struct loop *const usual = scenario.loop;
    scenario.loop = stream->handle->loop;
    struct object *request = object_new(statement);
    scenario.loop = usual;
    return request;
}

unsigned do_write(const struct statement *statement, struct object *target)
{
    const bool passes = statement->op == OP_PASS;
    if (!can_write(target) || (passes && !is_opened_as(target, CHANNEL_PASSING)))
        return 0;
    const size_t size = statement->number;
    const size_t count = passes ? 1 : MIN(size, 1 + size % LC_MAX_PARTS);
    struct iovec *parts = host_allocate(count * sizeof *parts);
    cut_into_parts((struct iovec){next_bytes(target->stream, size), size}, parts, count);
    struct object *request = new_request(statement, target);
    if (passes)
        request->fd = host_require(descriptor_to_pass(), "open a socket");
    if (stream_write(request->handle, target->handle, parts, count, request->fd) < 0)
        return GOT_ERROR;
    target->stream->written += size;
    return 0;
}

unsigned do_try_write(const struct statement *statement, struct object *target)
{
    if (can_write(target))
        target->stream->written += stream_try_write(
            target->handle, next_bytes(target->stream, statement->number), statement->number);
    return 0;
}

unsigned do_shutdown(const struct statement *statement, struct object *target)
{
    if (!can_write(target) || (target->handle->argument & IS_PIPE))
        return 0;
    target->stream->is_shut_down = true;
    const int answer = stream_shutdown(new_request(statement, target)->handle, target->handle);
    return answer == LC_LATER ? 0 : answer < 0 ? GOT_ERROR : GOT_SUCCESS;
}

/* ---- Peers ---- */

static bool has_peer(const struct object *object)
{
    return object->peer != NULL && object->peer->fd >= 0 && object->peer->then != THEN_CLOSE &&
           !object->is_cleared;
}

bool streams_send(struct object *target, uint64_t count, unsigned descriptors)
{
    if (!has_peer(target) || !peer_can_send(target->peer) || is_opened_as(target, CHANNEL_PIPE) ||
        (descriptors > 0 && peer_has_descriptor_queued(&scenario.peers, target->peer)))
        return false;
    record(EVENT_SEND, &target->handle->id, count, descriptors);
    host_require(descriptors > 0 ? peer_pass(&scenario.peers, target->peer, descriptors)
                                 : peer_write(&scenario.peers, target->peer, count),
                 "send");
    return true;
}

unsigned do_peer_write(const struct statement *statement, struct object *target)
{
    if (statement->op == OP_PEER_WRITE)
        streams_send(target, statement->number, 0);
    else if (is_opened_as(target, CHANNEL_PASSING))
        streams_send(target, 1, statement->op == OP_PEER_PASS ? 1 : LC_MAX_DESCRIPTORS);
    return 0;
}

unsigned do_peer_read(const struct statement *statement, struct object *target)
{
    if (!has_peer(target) || target->statement->op == OP_WATCH_PIPE)
        return 0;
    record(EVENT_DRAIN, &target->handle->id, 0, 0);
    host_require(peer_read(&scenario.peers, target->peer), "read");
    return 0;
}

unsigned do_hang_up(const struct statement *statement, struct object *target)
{
    if (!has_peer(target) ||
        (statement->op == OP_PEER_SHUTDOWN && is_opened_as(target, CHANNEL_PIPE)))
        return 0;
    const enum hang_up how = hang_up_of(statement->op, target->peer);
    pthread_rwlock_wrlock(&scenario.senders_lock);
    record(EVENT_HANG_UP, &target->handle->id, how, 0);
    host_require(peer_hang_up(&scenario.peers, target->peer, how), "hang up");
    pthread_rwlock_unlock(&scenario.senders_lock);
    return 0;
}

unsigned do_peer_connect(const struct statement *statement, struct object *target)
{
    if (!can_be_dialled(target))
        return 0;
    const int error = endpoint_visit(target->endpoint);
    if (error == -EMFILE || error == -ENFILE || error == -ENOMEM)
        host_fail(error, "connect");
    record(EVENT_DIAL, &target->handle->id, (uint64_t)-error, 0);
    return 0;
}

/* ---- Callbacks ---- */

void streams_inspect(struct handle *stream, unsigned *outcome, const void *bytes)
{
    const struct object *object = object_of(stream);
    if (*outcome & GOT_DESCRIPTOR) {
        struct stat status;
        if (fstat((int)stream->value, &status) != 0 || !S_ISSOCK(status.st_mode))
            *outcome |= GOT_WRONG_BYTES;
        else
            close((int)stream->value);
    } else if ((*outcome & GOT_DATA) && object != NULL) {
        if (!pattern_matches(object->stream->received, bytes, stream->value))
            *outcome |= GOT_WRONG_BYTES;
        object->stream->received += stream->value;
    }
}

void streams_before_body(struct object *object, unsigned outcome)
{
    struct handle *handle = object->handle;
    if (handle->id.kind == KIND_LISTENER) {
        accepting = (outcome & GOT_SUCCESS) && !is_ended(handle) ? handle : NULL;
    } else if (handle->id.kind == KIND_WRITE && object->fd >= 0) {
        close(object->fd);
        object->fd = -1;
    } else if (handle->id.kind == KIND_STREAM && (outcome & GOT_CONNECT)) {
        object->stream->is_connected =
            (outcome & GOT_SUCCESS) && !(handle->argument & IS_UNREACHABLE);
        if (is_open(object))
            shrink_send_buffer(stream_descriptor(handle));
    } else if (handle->id.kind == KIND_STREAM && (outcome & (GOT_END | GOT_ERROR))) {
        object->stream->has_ended = true;
        if ((handle->argument & IS_READING) && !is_ended(handle)) {
            object_set_cleared(object, true);
            handle_stop(handle);
        }
    }
}

static void ignore(struct handle *handle, unsigned outcome)
{
}

void streams_accept_and_close(void)
{
    if (accepting == NULL)
        return;
    const uint32_t statement = current_statement;
    current_statement = 0;
    struct handle *stream = handle_new(accepting->loop, KIND_STREAM, ignore, NULL);
    stream_accept(stream, accepting);
    accepting = NULL;
    handle_stop(stream);
    current_statement = statement;
}

void streams_finish(void)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older) {
        struct handle *handle = object->handle;
        if (is_among(handle, SOCKET_KINDS) && stream_was_used_after_close(handle))
            record(EVENT_SEEN, &handle->id, SEEN_FREED_MEMORY, 0);
        if (object->stream == NULL || object->peer == NULL)
            continue;
        /* A library may close a socket only with its loop, and to wait for that would take long. */
        if (object->peer->is_tcp && is_ended(handle) && handle->loop->place != LOOP_DESTROYED)
            continue;
        const uint64_t got =
            peer_finish_reading(object->peer, is_ended(handle) || stream_has_shut_down(handle));
        record(EVENT_PEER_GOT, &handle->id, object->peer->received, got);
    }
}
