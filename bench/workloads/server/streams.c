/*
 * An echo server on the library's own streams.
 *
 * It offers each read to `try_write` first, which spares a copy. What is left goes into a buffer,
 * with one write outstanding at a time. The client's window bounds that buffer. Buffers and
 * connections are used again, so that a library's figure does not include malloc's.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "bench/workloads/server/server.h"

/* It goes with a write request. */
struct write_buffer {
    struct iovec part;
    size_t capacity;
    void *stream;
    void *next_unused;
};

/* It goes with a stream. */
struct stream_connection {
    void *writing, *filling; /* write requests, or NULL */
    bool is_closing;
    void *next_unused;
};

static lb_bench *bench;
static const lc_streams *streams;
static void *loop;
static void *unused_requests, *unused_streams;

static void on_written(void *request, lc_notice notice, int64_t result, const void *bytes);

static void *take_request(void *stream)
{
    void *request = unused_requests;
    if (request != NULL) {
        unused_requests = LB_DATA(struct write_buffer, request)->next_unused;
    } else {
        request = lb_handle_malloc(bench, streams->write_size, sizeof(struct write_buffer));
        ((lc_report_header *)request - 1)->report = on_written;
    }
    LB_DATA(struct write_buffer, request)->stream = stream;
    LB_DATA(struct write_buffer, request)->part.iov_len = 0;
    return request;
}

static void release_request(void **request)
{
    if (*request == NULL)
        return;
    LB_DATA(struct write_buffer, *request)->next_unused = unused_requests;
    unused_requests = *request;
    *request = NULL;
}

static void release_stream(void *stream)
{
    struct stream_connection *connection = LB_DATA(struct stream_connection, stream);
    release_request(&connection->writing);
    release_request(&connection->filling);
    connection->next_unused = unused_streams;
    unused_streams = stream;
}

static void close_stream(void *stream)
{
    struct stream_connection *connection = LB_DATA(struct stream_connection, stream);
    if (connection->is_closing)
        return;
    connection->is_closing = true;
    if (lb_require(bench, streams->close(loop, stream), "close a stream") == LC_STOPPED)
        release_stream(stream);
}

static void write_next(void *stream)
{
    struct stream_connection *connection = LB_DATA(struct stream_connection, stream);
    if (connection->writing != NULL || connection->filling == NULL || connection->is_closing)
        return;
    void *request = connection->writing = connection->filling;
    connection->filling = NULL;
    if (streams->write(loop, stream, request, &LB_DATA(struct write_buffer, request)->part, 1) < 0)
        close_stream(stream);
}

static void on_written(void *request, lc_notice notice, int64_t result, const void *bytes)
{
    void *stream = LB_DATA(struct write_buffer, request)->stream;
    release_request(&LB_DATA(struct stream_connection, stream)->writing);
    if (result < 0)
        close_stream(stream);
    else
        write_next(stream);
}

static void append(struct write_buffer *buffer, const char *bytes, size_t count)
{
    if (buffer->part.iov_len + count > buffer->capacity) {
        buffer->capacity = 2 * buffer->part.iov_len + count;
        void *larger = realloc(buffer->part.iov_base, buffer->capacity);
        if (larger == NULL)
            bench->cannot("keep an answer", -ENOMEM);
        buffer->part.iov_base = larger;
    }
    memcpy((char *)buffer->part.iov_base + buffer->part.iov_len, bytes, count);
    buffer->part.iov_len += count;
}

static void echo(void *stream, const char *bytes, size_t count)
{
    struct stream_connection *connection = LB_DATA(struct stream_connection, stream);
    int64_t taken = 0;
    if (connection->writing == NULL && streams->try_write != NULL)
        taken = streams->try_write(loop, stream, bytes, count);
    if (taken == (int64_t)count)
        return;
    if (taken < 0 && taken != -EAGAIN) {
        close_stream(stream);
        return;
    }
    const size_t start = taken > 0 ? (size_t)taken : 0;
    if (connection->filling == NULL)
        connection->filling = take_request(stream);
    append(LB_DATA(struct write_buffer, connection->filling), bytes + start, count - start);
    write_next(stream);
}

static void on_stream(void *stream, lc_notice notice, int64_t result, const void *bytes)
{
    if (notice == LC_READ && result > 0)
        echo(stream, bytes, (size_t)result);
    else if (notice == LC_READ)
        close_stream(stream);
    else if (notice == LC_CLOSED)
        release_stream(stream);
}

static void *take_stream(lc_report_fn *report)
{
    void *stream = unused_streams;
    if (stream != NULL) {
        unused_streams = LB_DATA(struct stream_connection, stream)->next_unused;
        *LB_DATA(struct stream_connection, stream) = (struct stream_connection){0};
        memset(stream, 0, streams->stream_size);
    } else {
        stream = lb_handle_malloc(bench, streams->stream_size, sizeof(struct stream_connection));
    }
    *((lc_report_header *)stream - 1) = (lc_report_header){.report = report};
    return stream;
}

static void on_listener(void *listener, lc_notice notice, int64_t result, const void *bytes)
{
    if (result < 0)
        bench->cannot("accept a connection", (int)result);
    void *stream = take_stream(on_stream);
    lb_require(bench, streams->accept(loop, listener, stream, result), "accept a connection");
    lb_require(bench, streams->read_start(loop, stream), "read from a stream");
}

void *stream_server_open(lb_bench *the_bench, const lb_load *load)
{
    bench = the_bench;
    const int fd = bench->start_client(load);
    bench->idiom("stream", NULL);
    loop = bench->open(LB_STREAMS, LC_ALLOWS_CACHED_TIME);
    streams = bench->adapter->streams;
    lb_require(bench, streams->listen(loop, take_stream(on_listener), fd, LB_BACKLOG), "listen");
    return loop;
}
