/* phaseloop's streams. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <phaseloop/stream.h>
#include <string.h>

#pragma weak pl_stream_open_nonblocking
#pragma weak pl_stream_read_start
#pragma weak pl_stream_read_stop
#pragma weak pl_stream_try_write
#pragma weak pl_stream_writev

enum {
    IS_CLOSING = 1 /* in the scratch word */
};

struct stream_handle {
    pl_stream stream;
    pl_op op; /* a connect, an accept, the shutdown or the close */
};

static void on_closed(pl_loop *loop, pl_op *op, int64_t result)
{
    lc_report(op->data, LC_CLOSED, result);
}

/* If the op is in use, the stream is closed without it, and the op's callback calls this again. */
static int close_stream(void *loop, void *handle)
{
    struct stream_handle *stream = handle;
    if (pl_stream_close(loop, &stream->op, &stream->stream) == 0) {
        stream->op.done = on_closed;
        stream->op.data = stream;
    } else {
        pl_stream_close(loop, NULL, &stream->stream);
        *lc_scratch(stream) = IS_CLOSING;
    }
    return LC_LATER;
}

static bool resume_close(pl_loop *loop, struct stream_handle *stream)
{
    if (*lc_scratch(stream) != IS_CLOSING)
        return false;
    *lc_scratch(stream) = 0;
    close_stream(loop, stream);
    return true;
}

static int open_stream(void *loop, void *stream, int fd)
{
    return pl_stream_open(stream, fd);
}

static void on_connection(pl_loop *loop, pl_op *op, int64_t result)
{
    struct stream_handle *listener = op->data;
    if (resume_close(loop, listener))
        return;
    pl_stream_accept(loop, op, &listener->stream);
    lc_report(listener, LC_CONNECTION, result);
}

static int listen_on(void *loop, void *handle, int fd, int backlog)
{
    struct stream_handle *listener = handle;
    const int error = pl_stream_open(&listener->stream, fd);
    listener->op = (pl_op){.done = on_connection, .data = listener};
    return error != 0 ? error : pl_stream_accept(loop, &listener->op, &listener->stream);
}

static int accept_connection(void *loop, void *listener, void *stream, int64_t token)
{
    return pl_stream_open_nonblocking(stream, (int)token);
}

static void on_connected(pl_loop *loop, pl_op *op, int64_t result)
{
    resume_close(loop, op->data);
    lc_report(op->data, LC_CONNECTED, result);
}

static int connect_to(void *loop, void *handle, const struct sockaddr *address, size_t length)
{
    struct stream_handle *stream = handle;
    pl_address copy = {.size = (socklen_t)length};
    if (length > sizeof copy.storage)
        return -EINVAL;
    memcpy(&copy.storage, address, length);
    stream->op = (pl_op){.done = on_connected, .data = stream};
    return pl_stream_connect(loop, &stream->op, &stream->stream, &copy);
}

static int descriptor(void *loop, void *handle)
{
    const struct stream_handle *stream = handle;
    return stream->stream.fd;
}

static void on_data(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes, void *data)
{
    if (size > 0)
        lc_report_bytes(stream, bytes, (size_t)size);
    else
        lc_report(stream, LC_READ, size);
}

static int read_start(void *loop, void *stream)
{
    return pl_stream_read_start(loop, stream, on_data, NULL);
}

static int read_stop(void *loop, void *stream)
{
    pl_stream_read_stop(stream);
    return LC_STOPPED;
}

static void on_written(pl_loop *loop, pl_op *op, int64_t result)
{
    lc_report(op, LC_WRITTEN, result < 0 ? result : 0);
}

static int write_parts(void *loop, void *stream, void *request, const struct iovec *parts,
                       size_t count)
{
    pl_op *op = request;
    op->done = on_written;
    return pl_stream_writev(loop, op, stream, parts, count);
}

static int64_t try_write(void *loop, void *stream, const void *bytes, size_t count)
{
    return pl_stream_try_write(stream, bytes, count);
}

static void on_shut_down(pl_loop *loop, pl_op *op, int64_t result)
{
    resume_close(loop, op->data);
    lc_report(op->data, LC_SHUT_DOWN, result);
}

static int shut_down(void *loop, void *handle)
{
    struct stream_handle *stream = handle;
    const int error = pl_stream_shutdown(loop, &stream->op, &stream->stream);
    if (error != 0)
        return error;
    stream->op.done = on_shut_down;
    stream->op.data = stream;
    return LC_LATER;
}

const lc_streams phaseloop_streams = {
    .stream_size = sizeof(struct stream_handle),
    .write_size = sizeof(pl_op),
    .queues_writes = true,
    .open = open_stream,
    .listen = listen_on,
    .connect = connect_to,
    .accept = accept_connection,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = write_parts,
    .try_write = try_write,
    .shutdown = shut_down,
    .close = close_stream,
};
