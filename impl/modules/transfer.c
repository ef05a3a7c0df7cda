#include "transfer.h"

#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "module.h"
#include "pipe.h"

enum {
    PARTS_PER_CALL = 64
};

/* The others concern one call, or follow an orderly end, as EPIPE does. */
static bool is_connection_failure(int64_t result)
{
    return result < 0 && result != -EAGAIN && result != -EINTR && result != -EPIPE &&
           result != -ENOBUFS && result != -ENOMEM && result != -EFAULT && result != -EINVAL &&
           result != -ENOTCONN && result != -EBADF && result != -ETOOMANYREFS;
}

/* A pipe is recognised by its first failure, which spares every socket a system call. */
static bool turns_out_to_be_a_pipe(pl_stream *stream, int64_t result)
{
    if (result == -ENOTSOCK)
        stream->kind = (uint8_t)pl_pipe_kind(stream->fd);
    return result == -ENOTSOCK;
}

/* These two take a call's result, and give that of the stream. */
static int64_t after_receiving(pl_stream *stream, int64_t result)
{
    if (is_connection_failure(result))
        stream->read_error = (int)result;
    return result == 0 ? stream->read_error : result;
}

static int64_t after_sending(pl_stream *stream, int64_t result)
{
    if (is_connection_failure(result))
        stream->read_error = (int)result;
    return result == -EPIPE && stream->read_error != 0 ? stream->read_error : result;
}

int64_t pl_transfer_receive(pl_stream *stream, void *buffer, size_t size)
{
    if (stream->kind == KIND_SOCKET) {
        const int64_t result = or_errno(recv(stream->fd, buffer, size, MSG_DONTWAIT));
        if (!turns_out_to_be_a_pipe(stream, result))
            return after_receiving(stream, result);
    }
    return pl_pipe_read(stream, buffer, size);
}

static int64_t send_to_socket(int fd, const struct iovec *parts, size_t count)
{
    if (count == 1)
        return or_errno(send(fd, parts->iov_base, parts->iov_len, MSG_DONTWAIT | MSG_NOSIGNAL));
    const struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
    return or_errno(sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL));
}

int64_t pl_transfer_send(pl_stream *stream, const struct iovec *parts, size_t count)
{
    if (stream->kind == KIND_SOCKET) {
        const int64_t result = send_to_socket(stream->fd, parts, count);
        if (!turns_out_to_be_a_pipe(stream, result))
            return after_sending(stream, result);
    }
    return pl_pipe_write(stream, parts, count);
}

/* Where no credentials come, their room can hold more descriptors than the message does. */
static void take_descriptors(pl_fd_message *message, const struct cmsghdr *part)
{
    for (size_t at = 0; CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
        if (message->fd_count < PL_MAX_FDS) {
            message->fds[message->fd_count++] = fd;
        } else {
            close(fd);
            message->has_lost_fds = true;
        }
    }
}

int64_t pl_transfer_receive_fds(pl_stream *stream, pl_fd_message *message)
{
    /* With SO_PASSCRED, the sender's credentials come first. */
    alignas(struct cmsghdr) char
        control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof message->fds)];
    struct msghdr header = {.msg_iov = &(struct iovec){message->bytes, message->size},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    const int64_t result = or_errno(recvmsg(stream->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
    if (result > 0) {
        message->has_lost_fds = (header.msg_flags & MSG_CTRUNC) != 0;
        for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part != NULL;
             part = CMSG_NXTHDR(&header, part))
            if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
                take_descriptors(message, part);
    }
    return after_receiving(stream, result);
}

int64_t pl_transfer_send_fds(pl_stream *stream, const pl_fd_message *message)
{
    const size_t size = message->fd_count * sizeof *message->fds;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof message->fds)] = {0};
    const struct msghdr header = {.msg_iov = &(struct iovec){message->bytes, message->size},
                                  .msg_iovlen = 1,
                                  .msg_control = control,
                                  .msg_controllen = CMSG_SPACE(size)};
    struct cmsghdr *part = CMSG_FIRSTHDR(&header);
    *part = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(part), message->fds, size);
    return after_sending(stream,
                         or_errno(sendmsg(stream->fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL)));
}

/* Gives -EAGAIN after a short write. */
static int send_until_short(pl_stream *stream, const struct iovec *parts, size_t count,
                            size_t *sent)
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

/* A file cannot be polled. Its next write says why the last was short. */
int pl_transfer_send_rest(pl_stream *stream, const struct iovec *parts, size_t count, size_t *sent)
{
    int error;
    size_t before;
    do {
        before = *sent;
        error = send_until_short(stream, parts, count, sent);
    } while (error == -EAGAIN && stream->kind == KIND_FILE && *sent > before);
    return error;
}

/* Gives 1 for a socket that listens, 0 for another, or a negative errno. */
static int listens(int fd)
{
    int answer = 0;
    socklen_t size = sizeof answer;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &answer, &size) < 0 ? -errno : answer;
}

/* Gives 1, 0 or a negative errno. No flag keeps an accept from waiting. A device may have none
 * either, but the standard descriptors and the program's terminal are shared with its parent. */
static int must_be_nonblocking(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if (S_ISSOCK(status.st_mode))
        return listens(fd);
    return !S_ISFIFO(status.st_mode) && fd > STDERR_FILENO && tcgetsid(fd) != getsid(0);
}

int pl_transfer_take_over(int fd)
{
    int result = must_be_nonblocking(fd);
    if (result > 0)
        result = (int)or_errno(ioctl(fd, FIONBIO, &(int){1}));
    /* A child with a copy would keep the peer from ever seeing the end. */
    if (result == 0 && fd > STDERR_FILENO)
        result = (int)or_errno(ioctl(fd, FIOCLEX, NULL));
    return result;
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
        return listens(listener) > 0 ? -EAGAIN : result;
    default:
        return result;
    }
}
