/* The reads and writes of a stream that are operations: of bytes, of buffers, and of descriptors.
 */
#include "attempt.h"

#include <fcntl.h>

#include "module.h"
#include "transfer.h"

static int64_t read_bytes(pl_stream *stream, pl_op *op)
{
    return pl_transfer_receive(stream, op->buffer, op->size);
}

int pl_stream_read(pl_loop *loop, pl_op *op, pl_stream *stream, void *buffer, size_t size)
{
    return pl_stream_queue_read(loop, op, stream, read_bytes, buffer, size,
                                size == 0 ? -EINVAL : 0);
}

static int send_parts(pl_stream *stream, pl_op *op, const struct iovec *parts, size_t count)
{
    size_t sent = (size_t)op->result;
    const int error = pl_transfer_send_rest(stream, parts, count, &sent);
    op->result = (int64_t)sent;
    return error;
}

static int write_bytes(pl_stream *stream, pl_op *op)
{
    return send_parts(stream, op, &(struct iovec){op->buffer, op->size}, 1);
}

int pl_stream_write(pl_loop *loop, pl_op *op, pl_stream *stream, const void *bytes, size_t size)
{
    return pl_stream_queue_write(loop, op, stream, write_bytes, bytes, size, 0);
}

static int write_vector(pl_stream *stream, pl_op *op)
{
    return send_parts(stream, op, op->buffer, op->size);
}

int pl_stream_writev(pl_loop *loop, pl_op *op, pl_stream *stream, const struct iovec *parts,
                     size_t count)
{
    return pl_stream_queue_write(loop, op, stream, write_vector, parts, count, 0);
}

/* TCP would send the bytes and drop the descriptors without an error. */
static int check_can_pass(const pl_stream *stream, const pl_fd_message *message)
{
    int domain = AF_UNSPEC;
    socklen_t size = sizeof domain;
    if (stream->open)
        getsockopt(stream->fd, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    return domain != AF_UNIX ? -EOPNOTSUPP : message->size == 0 ? -EINVAL : 0;
}

static int64_t read_message(pl_stream *stream, pl_op *op)
{
    return pl_transfer_receive_fds(stream, op->buffer);
}

int pl_stream_receive_fds(pl_loop *loop, pl_op *op, pl_stream *stream, pl_fd_message *message)
{
    if (op->loop == NULL) {
        message->fd_count = 0;
        message->has_lost_fds = false;
    }
    return pl_stream_queue_read(loop, op, stream, read_message, message, 0,
                                check_can_pass(stream, message));
}

/* The descriptors go with the first bytes that the kernel takes. */
static int write_message(pl_stream *stream, pl_op *op)
{
    const pl_fd_message *message = op->buffer;
    if (op->result == 0) {
        const int64_t sent = pl_transfer_send_fds(stream, message);
        if (sent < 0)
            return (int)sent;
        op->result = sent;
    }
    return send_parts(stream, op, &(struct iovec){message->bytes, message->size}, 1);
}

static int check_descriptors(const pl_fd_message *message)
{
    if (message->fd_count == 0 || message->fd_count > PL_MAX_FDS)
        return -EINVAL;
    for (unsigned i = 0; i < message->fd_count; i++)
        if (fcntl(message->fds[i], F_GETFD) < 0)
            return -EBADF;
    return 0;
}

int pl_stream_send_fds(pl_loop *loop, pl_op *op, pl_stream *stream, const pl_fd_message *message)
{
    const int error = check_descriptors(message);
    const int refusal = error != 0 ? error : check_can_pass(stream, message);
    return pl_stream_queue_write(loop, op, stream, write_message, message, 0, refusal);
}
