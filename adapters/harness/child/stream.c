#include "adapters/harness/child/stream.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/notice.h"

/* Calls a function of the adapter with the loop, the handle, and any further arguments. */
#define CALL_ON(member, stream, ...)                                                               \
    CALL(#member, (int)(stream)->loop->adapter->member((stream)->loop->native, native_of(stream),  \
                                                       ##__VA_ARGS__))
/* The same for a call that must succeed. */
#define REQUIRE(member, stream, ...)                                                               \
    host_require_accepted(CALL_ON(member, stream, ##__VA_ARGS__), #member)

/* The result of a call that the library may fail, but that it must be able to express. */
static int unless_unsupported(int result, const char *member)
{
    if (result == -ENOTSUP)
        host_require_accepted(result, member);
    return result;
}

/* ---- Requests ---- */

static void add_request(struct handle *request, struct handle *stream)
{
    request->stream = stream;
    TAILQ_INSERT_TAIL(&stream->requests, request, link);
    handle_set_state(request, HANDLE_ACTIVE);
}

static void end_request(struct handle *request)
{
    if (!is_active(request))
        return;
    TAILQ_REMOVE(&request->stream->requests, request, link);
    handle_set_state(request, HANDLE_GONE);
}

static void end_connect(struct handle *stream)
{
    struct handle *first = TAILQ_FIRST(&stream->requests);
    if (first != NULL && first->id.kind == KIND_CONNECT)
        end_request(first);
}

static void require_queue(const struct handle *stream)
{
    if (!TAILQ_EMPTY(&stream->requests) && !is_native(stream->loop, CAP_WRITE_QUEUE))
        host_unsupported("the adapter does not supply the capability '%s'",
                         capability_name(CAP_WRITE_QUEUE));
}

/* ---- Notices ---- */

static uint32_t checksum_of(struct handle *stream)
{
    const unsigned char *bytes = native_of(stream);
    uint32_t sum = 0;
    for (size_t i = native_size_of(stream); i-- > 0;)
        sum = sum * 31 + bytes[i];
    return sum;
}

bool stream_was_used_after_close(struct handle *stream)
{
    return stream->state == HANDLE_GONE && stream->checksum != checksum_of(stream);
}

static void take_read(struct handle *stream, int64_t result, const void *bytes)
{
    if (result <= 0 && is_active(stream))
        handle_set_state(stream, HANDLE_IDLE);
    stream->value = (uint64_t)(result < 0 ? -result : result);
    handle_call_back(stream, result > 0 ? GOT_DATA : result == 0 ? GOT_END : GOT_ERROR, bytes);
}

static void take_notice(struct handle *handle, lc_notice notice, int64_t result, const void *bytes)
{
    const bool is_socket = is_among(handle, SOCKET_KINDS);
    if (notice == LC_WRITTEN && !is_socket) {
        end_request(handle);
        notice_result(handle, result, 0);
    } else if (notice == LC_SHUT_DOWN && is_socket && handle->shutdown != NULL) {
        end_request(handle->shutdown);
        notice_result(handle->shutdown, result, 0);
    } else if (notice == LC_CONNECTED && is_socket) {
        end_connect(handle);
        notice_result(handle, result, GOT_CONNECT);
    } else if (notice == LC_CONNECTION && is_socket) {
        notice_result(handle, result, 0);
    } else if (notice == LC_ACCEPT_STOPPED && is_socket) {
        if (is_active(handle))
            handle_set_state(handle, HANDLE_IDLE);
        notice_result(handle, MIN(result, -1), GOT_ACCEPT_STOP);
    } else if (notice == LC_READ && is_socket) {
        take_read(handle, result, bytes);
    } else if (notice == LC_DESCRIPTOR && is_socket) {
        handle->value = (uint64_t)host_require_of_loop((int)result, "passing");
        handle_call_back(handle, GOT_DESCRIPTOR, NULL);
    } else if (notice == LC_CLOSED && is_socket) {
        notice_closed(handle);
        handle->checksum = checksum_of(handle);
    } else {
        host_require_of_loop(-EPROTO, "lc_report");
    }
}

static void on_report(void *native, lc_notice notice, int64_t result, const void *bytes)
{
    struct handle *handle = handle_of(native);
    if (!handle_begin_notice(handle))
        return;
    take_notice(handle, notice, result, bytes);
    handle_end_notice(handle);
}

/* ---- Beginning ---- */

static void begin(struct handle *stream, const struct handle *related)
{
    signal(SIGPIPE, SIG_IGN);
    TAILQ_INIT(&stream->requests);
    notice_begin(stream, on_report, related);
}

void stream_open(struct handle *stream, int fd, const struct handle *related)
{
    begin(stream, related);
    REQUIRE(streams->open, stream, fd);
}

void stream_open_passing(struct handle *stream, int fd)
{
    begin(stream, NULL);
    REQUIRE(passing->open, stream, fd);
}

void stream_listen(struct handle *listener, int fd, int backlog)
{
    begin(listener, NULL);
    handle_set_state(listener, HANDLE_ACTIVE);
    REQUIRE(streams->listen, listener, fd, backlog);
}

int stream_bind(struct handle *listener, const struct sockaddr *address, size_t length, int backlog)
{
    begin(listener, NULL);
    handle_set_state(listener, HANDLE_ACTIVE);
    return CALL_ON(stream_bind, listener, address, length, backlog);
}

int stream_connect(struct handle *stream, const struct sockaddr *address, size_t length,
                   const struct handle *related)
{
    begin(stream, related);
    add_request(handle_new_internal(stream->loop, KIND_CONNECT, &stream_source, NULL, NULL),
                stream);
    const int error = CALL_ON(streams->connect, stream, address, length);
    if (unless_unsupported(error, "streams->connect") < 0) {
        end_connect(stream);
        notice_answered(stream, error, GOT_CONNECT);
    }
    return error;
}

void stream_accept(struct handle *stream, struct handle *listener)
{
    begin(stream, listener);
    REQUIRE(streams->accept, listener, native_of(stream), (int64_t)listener->value);
}

int stream_descriptor(struct handle *stream)
{
    return host_require_of_loop(CALL_ON(streams->descriptor, stream), "streams->descriptor");
}

/* ---- Reading and writing ---- */

void stream_resume(struct handle *stream, bool has_ended)
{
    if (stream->state != HANDLE_IDLE)
        return;
    record(EVENT_RESUME, &stream->id, 0, 0);
    handle_set_state(stream, HANDLE_ACTIVE);
    if (has_ended && CALL_ON(streams->read_start, stream) < 0) {
        handle_set_state(stream, HANDLE_IDLE);
        record(EVENT_PAUSE, &stream->id, LC_STOPPED, 0);
    }
    if (has_ended)
        return;
    if (stream->id.kind == KIND_STREAM)
        return REQUIRE(streams->read_start, stream);
    if (stream->loop->adapter->streams->accept_resume == NULL)
        return (void)host_require_of_loop(-ENOSYS, "streams->accept_resume");
    REQUIRE(streams->accept_resume, stream);
}

enum lc_answer stream_pause(struct handle *stream)
{
    if (!is_active(stream))
        return LC_STOPPED;
    const int result =
        host_require_of_loop(CALL_ON(streams->read_stop, stream), "streams->read_stop");
    const enum lc_answer answer = result == LC_STOPPED ? LC_STOPPED : LC_TOO_LATE;
    handle_set_state(stream, HANDLE_IDLE);
    record(EVENT_PAUSE, &stream->id, answer, 0);
    return answer;
}

int stream_write(struct handle *request, struct handle *stream, const struct iovec *parts,
                 size_t count, int fd)
{
    require_queue(stream);
    notice_begin(request, on_report, stream);
    add_request(request, stream);
    const int error = fd < 0 ? CALL_ON(streams->write, stream, native_of(request), parts, count)
                             : CALL_ON(passing->write, stream, native_of(request), parts, fd);
    if (unless_unsupported(error, "streams->write") < 0) {
        end_request(request);
        notice_answered(request, error, 0);
    }
    return error;
}

size_t stream_try_write(struct handle *stream, const void *bytes, size_t count)
{
    require_queue(stream);
    const int taken = CALL_ON(streams->try_write, stream, bytes, count);
    record(EVENT_TRY_WRITE, &stream->id, (uint64_t)MAX(taken, 0), 0);
    return (size_t)MAX(taken, 0);
}

bool stream_has_shut_down(const struct handle *stream)
{
    return stream->shutdown != NULL && !is_active(stream->shutdown) && stream->shutdown->value == 0;
}

int stream_shutdown(struct handle *request, struct handle *stream)
{
    require_queue(stream);
    notice_begin(request, on_report, stream);
    add_request(request, stream);
    stream->shutdown = request;
    const int answer = CALL_ON(streams->shutdown, stream);
    if (unless_unsupported(answer, "streams->shutdown") != LC_LATER) {
        end_request(request);
        notice_answered(request, MIN(answer, 0), 0);
    }
    return answer;
}

/* ---- The source ---- */

static int close_stream(struct handle *stream)
{
    if (is_ended(stream))
        return stream->state == HANDLE_STOPPING ? LC_LATER : LC_STOPPED;
    handle_set_state(stream, HANDLE_STOPPING);
    if (host_require_of_loop(CALL_ON(streams->close, stream), "streams->close") != LC_STOPPED)
        return LC_LATER;
    while (!TAILQ_EMPTY(&stream->requests))
        end_request(TAILQ_FIRST(&stream->requests));
    handle_set_state(stream, HANDLE_GONE);
    stream->checksum = checksum_of(stream);
    return LC_STOPPED;
}

static size_t size(const lc_adapter *adapter, enum kind kind)
{
    if (kind == KIND_WRITE)
        return MAX(adapter->streams->write_size,
                   adapter->passing != NULL ? adapter->passing->write_size : 0);
    return kind_in(kind, SOCKET_KINDS) ? adapter->streams->stream_size : 0;
}

const struct source stream_source = {.stop = close_stream, .set_ref = notice_set_ref, .size = size};
