#include "transfer.h"

#include <signal.h>
#include <unistd.h>

#include "module.h"

enum {
    PARTS_PER_CALL = 64
};

/* The signal is blocked during the write and then consumed, unless one was already pending. A write
 * that is cut short may raise it too. */
int64_t pl_write_without_signals(int fd, const struct iovec *parts, size_t count, int64_t offset)
{
    sigset_t raised, before, pending;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &before);
    if (sigismember(&before, SIGPIPE) || sigismember(&before, SIGXFSZ)) {
        sigpending(&pending);
        if (sigismember(&pending, SIGPIPE))
            sigdelset(&raised, SIGPIPE);
        if (sigismember(&pending, SIGXFSZ))
            sigdelset(&raised, SIGXFSZ);
    }
    const int64_t result =
        or_errno(TEMP_FAILURE_RETRY(pwritev2(fd, parts, (int)count, (off_t)offset, 0)));
    int64_t unwritten = -result;
    for (size_t i = 0; i < count; i++)
        unwritten += (int64_t)parts[i].iov_len;
    if (unwritten != 0 && result != -EAGAIN)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

/* The others concern one call, or follow an orderly end, as EPIPE does. */
static bool is_connection_failure(int64_t result)
{
    return result < 0 && result != -EAGAIN && result != -EINTR && result != -EPIPE &&
           result != -ENOBUFS && result != -ENOMEM && result != -EFAULT && result != -EINVAL &&
           result != -ENOTCONN && result != -EBADF;
}

/* A pipe is recognised by its first failure, which spares every socket a system call. */
static bool turns_out_to_be_a_pipe(pl_stream *stream, int64_t result)
{
    stream->is_pipe = result == -ENOTSOCK;
    return stream->is_pipe;
}

int64_t pl_transfer_receive(pl_stream *stream, void *buffer, size_t size)
{
    if (!stream->is_pipe) {
        const int64_t result = or_errno(recv(stream->fd, buffer, size, 0));
        if (!turns_out_to_be_a_pipe(stream, result)) {
            if (is_connection_failure(result))
                stream->read_error = (int)result;
            return result == 0 ? stream->read_error : result;
        }
    }
    return or_errno(read(stream->fd, buffer, size));
}

static int64_t send_to_socket(int fd, const struct iovec *parts, size_t count)
{
    if (count == 1)
        return or_errno(send(fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL));
    const struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    return or_errno(sendmsg(fd, &message, MSG_NOSIGNAL));
}

int64_t pl_transfer_send(pl_stream *stream, const struct iovec *parts, size_t count)
{
    if (!stream->is_pipe) {
        const int64_t result = send_to_socket(stream->fd, parts, count);
        if (!turns_out_to_be_a_pipe(stream, result)) {
            if (is_connection_failure(result))
                stream->read_error = (int)result;
            return result == -EPIPE && stream->read_error != 0 ? stream->read_error : result;
        }
    }
    return pl_write_without_signals(stream->fd, parts, count, -1);
}

int pl_transfer_send_rest(pl_stream *stream, const struct iovec *parts, size_t count, size_t *sent)
{
    for (size_t next = 0, skip = *sent; next < count;) {
        struct iovec batch[PARTS_PER_CALL];
        size_t used = 0, size = 0;
        for (; next < count && used < PARTS_PER_CALL; next++) {
            const size_t skipped = skip < parts[next].iov_len ? skip : parts[next].iov_len;
            const size_t rest = parts[next].iov_len - skipped;
            if (rest > 0)
                batch[used++] = (struct iovec){(char *)parts[next].iov_base + skipped, rest};
            skip -= skipped;
            size += rest;
        }
        const int64_t result = used > 0 ? pl_transfer_send(stream, batch, used) : 0;
        if (result < 0)
            return (int)result;
        *sent += (size_t)result;
        if ((size_t)result < size)
            return -EAGAIN;
    }
    return 0;
}

static bool is_listening(int fd)
{
    int listens = 0;
    socklen_t size = sizeof listens;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0;
}

int pl_transfer_accept(int listener)
{
    const int result = (int)or_errno(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    /* Linux reports the new connection's errors here, and accept(2) says to retry after these. */
    switch (-result) {
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENONET:
    case ENOPROTOOPT:
    case EPROTO:
        return -EAGAIN;
    case EOPNOTSUPP: /* a datagram socket gives this too, every time */
        return is_listening(listener) ? -EAGAIN : result;
    default:
        return result;
    }
}
