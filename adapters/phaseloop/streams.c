/* phaseloop's streams. */
#include <errno.h>
#include <loopcheck/adapter.h>
#include <phaseloop/stream.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak pl_stream_open_nonblocking
#pragma weak pl_stream_read_start
#pragma weak pl_stream_read_stop
#pragma weak pl_stream_receive_fds
#pragma weak pl_stream_send_fds
#pragma weak pl_stream_try_write
#pragma weak pl_stream_writev

enum {
    IS_CLOSING = 1 /* in the scratch word */
};

/* Only a single read can take a descriptor, so a stream that passes them reads with this. */
struct receiver {
    pl_op op;
    pl_fd_message message;
    bool wants_input, is_busy;
    char bytes[64 * 1024];
};

struct stream_handle {
    pl_stream stream;
    struct receiver *receiver; /* or NULL */
    pl_op op;                  /* a connect, an accept, the shutdown or the close */
};

static void on_closed(pl_loop *loop, pl_op *op, int64_t result)
{
    const struct stream_handle *stream = op->data;
    free(stream->receiver);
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

static pl_address address_from(const struct sockaddr *address, size_t length)
{
    pl_address copy = {.size = (socklen_t)length};
    memcpy(&copy.storage, address, length);
    return copy;
}

lc_bind_fn phaseloop_bind;

int phaseloop_bind(void *loop, void *listener, const struct sockaddr *address, size_t length,
                   int backlog)
{
    const pl_address own = address_from(address, length);
    const int fd = pl_listen(&own);
    return fd < 0 ? fd : listen_on(loop, listener, fd, backlog);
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
    const pl_address own = address_from(address, length);
    stream->op = (pl_op){.done = on_connected, .data = stream};
    return pl_stream_connect(loop, &stream->op, &stream->stream, &own);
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

static int receive(pl_loop *loop, struct stream_handle *stream)
{
    struct receiver *receiver = stream->receiver;
    if (!receiver->wants_input || receiver->is_busy || !stream->stream.open)
        return 0;
    receiver->message = (pl_fd_message){.bytes = receiver->bytes, .size = sizeof receiver->bytes};
    const int error =
        pl_stream_receive_fds(loop, &receiver->op, &stream->stream, &receiver->message);
    receiver->is_busy = error == 0;
    return error;
}

static void on_received(pl_loop *loop, pl_op *op, int64_t result)
{
    struct stream_handle *stream = op->data;
    struct receiver *receiver = stream->receiver;
    if (result <= 0 && result != -ECANCELED)
        receiver->wants_input = false;
    if (result != -ECANCELED && stream->stream.open)
        on_data(loop, &stream->stream, result, receiver->bytes, NULL);
    for (unsigned i = 0; i < receiver->message.fd_count; i++) {
        pl_checkpoint(loop); /* One result makes several callbacks. */
        if (stream->stream.open)
            lc_report(stream, LC_DESCRIPTOR, receiver->message.fds[i]);
        else
            close(receiver->message.fds[i]);
    }
    receiver->is_busy = false;
    receive(loop, stream);
}

static int read_start(void *loop, void *handle)
{
    struct stream_handle *stream = handle;
    if (stream->receiver == NULL)
        return pl_stream_read_start(loop, &stream->stream, on_data, NULL);
    stream->receiver->wants_input = true;
    return receive(loop, stream);
}

static int read_stop(void *loop, void *handle)
{
    struct stream_handle *stream = handle;
    if (stream->receiver == NULL) {
        pl_stream_read_stop(&stream->stream);
        return LC_STOPPED;
    }
    stream->receiver->wants_input = false;
    pl_op_cancel(&stream->receiver->op);
    /* Even a read that is cancelled has a result, which takes a turn. */
    return stream->receiver->is_busy ? LC_TOO_LATE : LC_STOPPED;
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

static int open_for_passing(void *loop, void *handle, int fd)
{
    struct stream_handle *stream = handle;
    stream->receiver = calloc(1, sizeof *stream->receiver);
    if (stream->receiver == NULL)
        return -ENOMEM;
    stream->receiver->op = (pl_op){.done = on_received, .data = stream};
    return open_stream(loop, stream, fd);
}

struct passing_write {
    pl_op op;
    pl_fd_message message;
};

static int pass(void *loop, void *stream, void *data, const struct iovec *part, int fd)
{
    struct passing_write *request = data;
    request->op.done = on_written;
    request->message = (pl_fd_message){part->iov_base, part->iov_len, {fd}, .fd_count = 1};
    return pl_stream_send_fds(loop, &request->op, stream, &request->message);
}

const lc_passing phaseloop_passing = {sizeof(struct passing_write), open_for_passing, pass,
                                      .takes_many = true};
