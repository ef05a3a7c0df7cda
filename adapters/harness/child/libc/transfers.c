/* Reads and writes of stream sockets, which can be interrupted or cut short. */
#include "adapters/harness/child/libc/replace.h"

#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "adapters/harness/child/libc/transfers.h"

static bool is_edge_triggered[FD_SETSIZE];

void transfers_note_edge_triggered(int fd)
{
    if (fd >= 0 && fd < FD_SETSIZE)
        is_edge_triggered[fd] = true;
}

static bool is_stream_socket(int fd)
{
    const int saved = errno;
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    errno = saved;
    return type == SOCK_STREAM;
}

static bool is_interrupted(const char *call, int fd)
{
    return injection_is_of(MAY_FAIL(EINTR)) && is_stream_socket(fd) &&
           injection_fails(call, MAY_FAIL(EINTR));
}

static size_t size_for(const char *call, int fd, size_t size)
{
    const bool is_short = injection_is_of(MAY_FAIL(SHORT)) && size > 1 && is_stream_socket(fd) &&
                          fd < FD_SETSIZE && !is_edge_triggered[fd] &&
                          injection_fails(call, MAY_FAIL(SHORT));
    return is_short ? size / 3 + 1 : size;
}

/* Gives the parts to move: those that were asked for, or the start of the first in `shorter`. */
static const struct iovec *parts_for(const char *call, int fd, const struct iovec *parts,
                                     size_t *count, struct iovec *shorter)
{
    if (!injection_is_of(MAY_FAIL(SHORT)) || *count == 0)
        return parts;
    *shorter = (struct iovec){parts->iov_base, size_for(call, fd, parts->iov_len)};
    if (shorter->iov_len == parts->iov_len)
        return parts;
    *count = 1;
    return shorter;
}

REPLACEMENT ssize_t read(int fd, void *bytes, size_t size)
{
    return is_interrupted("read", fd) ? -1 : REAL(read)(fd, bytes, size_for("read", fd, size));
}

REPLACEMENT ssize_t write(int fd, const void *bytes, size_t size)
{
    return is_interrupted("write", fd) ? -1 : REAL(write)(fd, bytes, size_for("write", fd, size));
}

REPLACEMENT ssize_t recv(int fd, void *bytes, size_t size, int flags)
{
    return is_interrupted("recv", fd) ? -1
                                      : REAL(recv)(fd, bytes, size_for("recv", fd, size), flags);
}

REPLACEMENT ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
    return is_interrupted("send", fd) ? -1
                                      : REAL(send)(fd, bytes, size_for("send", fd, size), flags);
}

#define DEFINE_VECTORED(name)                                                                      \
    REPLACEMENT ssize_t name(int fd, const struct iovec *parts, int count)                         \
    {                                                                                              \
        if (is_interrupted(#name, fd))                                                             \
            return -1;                                                                             \
        struct iovec shorter;                                                                      \
        size_t moved = count > 0 ? (size_t)count : 0;                                              \
        const struct iovec *chosen = parts_for(#name, fd, parts, &moved, &shorter);                \
        return REAL(name)(fd, chosen, chosen == parts ? count : 1);                                \
    }

DEFINE_VECTORED(readv)
DEFINE_VECTORED(writev)

REPLACEMENT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (is_interrupted("sendmsg", fd))
        return -1;
    struct iovec shorter;
    struct msghdr copy = *message;
    copy.msg_iov =
        (struct iovec *)parts_for("sendmsg", fd, copy.msg_iov, &copy.msg_iovlen, &shorter);
    return REAL(sendmsg)(fd, &copy, flags);
}

REPLACEMENT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    return is_interrupted("recvmsg", fd) ? -1 : REAL(recvmsg)(fd, message, flags);
}

REPLACEMENT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    return injection_fails("connect", MAY_FAIL(ENOMEM)) ? -1 : REAL(connect)(fd, address, length);
}

/* A signal handler may make these calls, and must not be the first to look them up. */
__attribute__((constructor)) static void find_real_functions(void)
{
    if (write(-1, "", 0) < 0 && send(-1, "", 0, 0) < 0)
        errno = 0;
}
