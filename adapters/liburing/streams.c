/*
 * Sockets on io_uring: multishot accept, multishot receive into a ring of buffers, and send. A pipe
 * has plain reads into the same buffers, and plain writes.
 *
 * The kernel does not keep the sends of one socket in order, so a stream has one write at a time.
 * A closing stream cancels its requests, and closes the socket once the last has completed.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ring.h"

enum {
    BUFFER_GROUP = 0,
    BUFFER_COUNT = 1024, /* a power of two */
    BUFFER_SIZE = 16 * 1024,
};

#define NO_OFFSET UINT64_MAX

struct ring_stream {
    struct operation input;   /* an accept or a receive */
    struct operation control; /* a connect, a shutdown or the close */
    struct operation cancel;  /* of all the others, at the close */
    struct ring_write *write;
    int fd;
    bool is_open, is_listener, is_pipe, is_closing;
    bool wants_input, has_input, has_control,
        has_cancel; /* the last three: that request is in flight */
    lc_notice control_notice;
};

struct ring_write {
    struct operation operation;
    struct ring_stream *stream;
    struct msghdr message;
    size_t size, written;
};

/* ---- Connecting, shutting down and closing ---- */

static bool has_requests(const struct ring_stream *stream)
{
    return stream->has_input || stream->has_control || stream->write != NULL;
}

static void close_if_quiet(struct ring_loop *loop, struct ring_stream *stream);

static void on_control(struct ring_loop *loop, struct operation *operation, int result,
                       unsigned flags)
{
    struct ring_stream *stream = OWNER_OF(operation, struct ring_stream, control);
    const lc_notice notice = stream->control_notice;
    stream->has_control = false;
    lc_report(stream, notice, result);
    if (notice != LC_CLOSED)
        close_if_quiet(loop, stream);
}

static struct io_uring_sqe *control_entry(struct ring_loop *loop, struct ring_stream *stream,
                                          lc_notice notice)
{
    struct io_uring_sqe *entry = ring_entry(loop, &stream->control);
    stream->control.complete = on_control;
    stream->control_notice = notice;
    stream->has_control = entry != NULL;
    return entry;
}

static void close_if_quiet(struct ring_loop *loop, struct ring_stream *stream)
{
    if (!stream->is_closing || stream->has_cancel || has_requests(stream))
        return;
    struct io_uring_sqe *entry = control_entry(loop, stream, LC_CLOSED);
    if (entry == NULL)
        abort();
    io_uring_prep_close(entry, stream->fd);
}

static int cancel_all(struct ring_loop *loop, struct ring_stream *stream);

/* A cancel misses a request that the kernel is about to try again, and is then repeated. */
static void on_cancel(struct ring_loop *loop, struct operation *operation, int result,
                      unsigned flags)
{
    struct ring_stream *stream = OWNER_OF(operation, struct ring_stream, cancel);
    stream->has_cancel = false;
    if (cancel_all(loop, stream) != 0)
        abort();
}

static int cancel_all(struct ring_loop *loop, struct ring_stream *stream)
{
    if (!has_requests(stream)) {
        close_if_quiet(loop, stream);
        return 0;
    }
    struct io_uring_sqe *entry = ring_entry(loop, &stream->cancel);
    if (entry == NULL)
        return -EBUSY;
    stream->cancel.complete = on_cancel;
    stream->has_cancel = true;
    io_uring_prep_cancel_fd(entry, stream->fd, IORING_ASYNC_CANCEL_ALL);
    return 0;
}

static int stream_close(void *loop, void *handle)
{
    struct ring_stream *stream = handle;
    if (!stream->is_open)
        return LC_STOPPED;
    stream->is_closing = true;
    stream->wants_input = false;
    const int error = cancel_all(loop, stream);
    return error != 0 ? error : LC_LATER;
}

static int adopt(struct ring_stream *stream, int fd)
{
    stream->fd = fd;
    stream->is_open = true;
    return 0;
}

/* Before Linux 6.4, a request on a non-blocking pipe fails where it should wait. */
static int stream_open(void *loop, void *handle, int fd)
{
    struct ring_stream *stream = handle;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    stream->is_pipe = !S_ISSOCK(status.st_mode);
    if (stream->is_pipe && fcntl(fd, F_SETFL, 0) != 0)
        return -errno;
    return adopt(stream, fd);
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t fd)
{
    return adopt(stream, (int)fd);
}

/* The kernel copies the address on submission, and it lasts no longer than this call. */
static int stream_connect(void *data, void *stream, const struct sockaddr *address, size_t length)
{
    struct ring_loop *loop = data;
    const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    adopt(stream, fd);
    struct io_uring_sqe *entry = control_entry(loop, stream, LC_CONNECTED);
    if (entry == NULL)
        return -EBUSY;
    io_uring_prep_connect(entry, fd, address, (socklen_t)length);
    const int submitted = io_uring_submit(&loop->ring);
    return submitted < 0 ? submitted : 0;
}

static int descriptor(void *loop, void *stream)
{
    return ((struct ring_stream *)stream)->fd;
}

static int stream_shutdown(void *loop, void *stream)
{
    struct io_uring_sqe *entry = control_entry(loop, stream, LC_SHUT_DOWN);
    if (entry == NULL)
        return -EBUSY;
    io_uring_prep_shutdown(entry, descriptor(loop, stream), SHUT_WR);
    return LC_LATER;
}

/* ---- Accepting and receiving ---- */

static void provide_buffer(struct ring_loop *loop, unsigned id)
{
    io_uring_buf_ring_add(loop->buffer_ring, loop->buffers + (size_t)id * BUFFER_SIZE, BUFFER_SIZE,
                          (unsigned short)id, io_uring_buf_ring_mask(BUFFER_COUNT), 0);
    io_uring_buf_ring_advance(loop->buffer_ring, 1);
}

static int create_buffers(struct ring_loop *loop)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = (BUFFER_COUNT * sizeof(struct io_uring_buf) + page - 1) / page * page;
    loop->buffer_ring = aligned_alloc(page, size);
    loop->buffers = malloc((size_t)BUFFER_COUNT * BUFFER_SIZE);
    if (loop->buffer_ring == NULL || loop->buffers == NULL)
        return -ENOMEM;
    memset(loop->buffer_ring, 0, size);
    for (unsigned id = 0; id < BUFFER_COUNT; id++)
        provide_buffer(loop, id);
    struct io_uring_buf_reg registration = {.ring_addr = (uintptr_t)loop->buffer_ring,
                                            .ring_entries = BUFFER_COUNT,
                                            .bgid = BUFFER_GROUP};
    return io_uring_register_buf_ring(&loop->ring, &registration, 0);
}

static int request_input(struct ring_loop *loop, struct ring_stream *stream)
{
    if (!stream->wants_input || stream->has_input)
        return 0;
    struct io_uring_sqe *entry = ring_entry(loop, &stream->input);
    if (entry == NULL)
        return -EBUSY;
    stream->has_input = true;
    if (stream->is_listener) {
        io_uring_prep_multishot_accept(entry, stream->fd, NULL, NULL, SOCK_CLOEXEC);
        return 0;
    }
    if (stream->is_pipe)
        io_uring_prep_read(entry, stream->fd, NULL, BUFFER_SIZE, NO_OFFSET);
    else
        io_uring_prep_recv_multishot(entry, stream->fd, NULL, 0, 0);
    io_uring_sqe_set_flags(entry, IOSQE_BUFFER_SELECT);
    entry->buf_group = BUFFER_GROUP;
    return 0;
}

static void report_accept(struct ring_stream *listener, int result)
{
    if (listener->is_closing) {
        if (result >= 0)
            close(result);
    } else if (result >= 0 || listener->has_input) {
        lc_report(listener, LC_CONNECTION, result);
    } else {
        listener->wants_input = false;
        lc_report(listener, LC_ACCEPT_STOPPED, result);
    }
}

/* A receive that was cancelled, or that ran out of buffers, has nothing to report. */
static void report_receive(struct ring_loop *loop, struct ring_stream *stream, int result,
                           unsigned flags)
{
    const unsigned id = flags >> IORING_CQE_BUFFER_SHIFT;
    if (result > 0 && !stream->is_closing) {
        lc_report_bytes(stream, loop->buffers + (size_t)id * BUFFER_SIZE, (size_t)result);
    } else if (!stream->is_closing && result != -ECANCELED && result != -ENOBUFS) {
        stream->wants_input = false;
        lc_report(stream, LC_READ, result);
    }
    if (flags & IORING_CQE_F_BUFFER)
        provide_buffer(loop, id);
}

/* The kernel may end a multishot request at any completion, and then it is made again. */
static void on_input(struct ring_loop *loop, struct operation *operation, int result,
                     unsigned flags)
{
    struct ring_stream *stream = OWNER_OF(operation, struct ring_stream, input);
    stream->has_input = (flags & IORING_CQE_F_MORE) != 0;
    if (stream->is_listener)
        report_accept(stream, result);
    else
        report_receive(loop, stream, result, flags);
    if (request_input(loop, stream) != 0)
        abort();
    close_if_quiet(loop, stream);
}

static int start_input(void *loop, void *handle)
{
    struct ring_stream *stream = handle;
    stream->input.complete = on_input;
    stream->wants_input = true;
    return request_input(loop, stream);
}

static int stream_listen(void *loop, void *handle, int fd, int backlog)
{
    struct ring_stream *listener = handle;
    adopt(listener, fd);
    listener->is_listener = true;
    return start_input(loop, listener);
}

static int read_start(void *data, void *stream)
{
    struct ring_loop *loop = data;
    int error = loop->buffer_ring == NULL ? create_buffers(loop) : 0;
    return error != 0 ? error : start_input(loop, stream);
}

static int read_stop(void *loop, void *handle)
{
    struct ring_stream *stream = handle;
    stream->wants_input = false;
    if (!stream->has_input)
        return LC_STOPPED;
    int error = ring_cancel(loop, &stream->input);
    return error != 0 ? error : LC_TOO_LATE;
}

/* ---- Sending ---- */

/* A write to a pipe may be short, so each takes what is left of one part. */
static void prepare_pipe_write(struct io_uring_sqe *entry, const struct ring_write *request)
{
    const struct iovec *part = request->message.msg_iov;
    size_t skipped = request->written;
    for (; skipped >= part->iov_len; part++)
        skipped -= part->iov_len;
    io_uring_prep_write(entry, request->stream->fd, (const char *)part->iov_base + skipped,
                        (unsigned)(part->iov_len - skipped), NO_OFFSET);
}

static int request_output(struct ring_loop *loop, struct ring_write *request)
{
    struct ring_stream *stream = request->stream;
    const struct iovec *first = request->message.msg_iov;
    struct io_uring_sqe *entry = ring_entry(loop, &request->operation);
    if (entry == NULL)
        return -EBUSY;
    stream->write = request;
    if (stream->is_pipe)
        prepare_pipe_write(entry, request);
    else if (request->message.msg_iovlen == 1)
        io_uring_prep_send(entry, stream->fd, first->iov_base, first->iov_len, MSG_WAITALL);
    else
        io_uring_prep_sendmsg(entry, stream->fd, &request->message, MSG_WAITALL);
    return 0;
}

/* With MSG_WAITALL a send is short only if it was cancelled or failed, and the count then takes
 * the place of the error. */
static void on_sent(struct ring_loop *loop, struct operation *operation, int result, unsigned flags)
{
    struct ring_write *request = (struct ring_write *)operation;
    struct ring_stream *stream = request->stream;
    stream->write = NULL;
    if (result >= 0 && (request->written += (size_t)result) < request->size) {
        if (stream->is_closing)
            result = -ECANCELED;
        else if (!stream->is_pipe)
            result = -EPIPE;
        else if ((result = request_output(loop, request)) == 0)
            return;
    }
    lc_report(request, LC_WRITTEN, result < 0 ? result : 0);
    close_if_quiet(loop, stream);
}

static int stream_write(void *loop, void *handle, void *data, const struct iovec *parts,
                        size_t count)
{
    struct ring_write *request = data;
    *request = (struct ring_write){
        .operation.complete = on_sent,
        .stream = handle,
        .message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count},
    };
    for (size_t i = 0; i < count; i++)
        request->size += parts[i].iov_len;
    return request_output(loop, request);
}

const lc_streams liburing_streams = {
    .stream_size = sizeof(struct ring_stream),
    .write_size = sizeof(struct ring_write),
    .open = stream_open,
    .listen = stream_listen,
    .connect = stream_connect,
    .accept = stream_accept,
    .accept_resume = start_input,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = stream_write,
    .shutdown = stream_shutdown,
    .close = stream_close,
};
