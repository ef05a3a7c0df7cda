/*
 * O_NONBLOCK belongs to all processes that share a descriptor, and most programs lose data if they
 * meet it on their standard input or output. So a stream neither sets it on a pipe nor relies on
 * it: each call asks for RWF_NOWAIT.
 *
 * Where the kernel refuses that flag, a call polls first, and a write then takes no more than a
 * writable pipe is sure to have room for. Such a call can wait only if another process uses the
 * same end between the two, or if a terminal is slow.
 */
#include "pipe.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "module.h"

enum {
    PARTS_PER_POLL = 64
};

/* The signal is blocked during the write and then consumed, unless one was already pending. A write
 * that is cut short may raise it too. */
int64_t pl_write_without_signals(int fd, const struct iovec *parts, size_t count, int64_t offset,
                                 int flags)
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
        or_errno(TEMP_FAILURE_RETRY(pwritev2(fd, parts, (int)count, (off_t)offset, flags)));
    int64_t unwritten = -result;
    for (size_t i = 0; i < count; i++)
        unwritten += (int64_t)parts[i].iov_len;
    if (unwritten != 0 && result != -EAGAIN)
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}

enum descriptor_kind pl_pipe_kind(int fd)
{
    struct stat status;
    const bool is_file =
        fstat(fd, &status) == 0 && (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
    return is_file ? KIND_FILE : KIND_PIPE;
}

/* Gives 0 if the descriptor is ready or has failed, and -EAGAIN if it is neither. */
static int check_ready(int fd, short events)
{
    const int count =
        (int)or_errno(TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd, events, 0}, 1, 0)));
    return count > 0 ? 0 : count == 0 ? -EAGAIN : count;
}

int64_t pl_pipe_read(pl_stream *stream, void *buffer, size_t size)
{
    if (stream->kind == KIND_PIPE) {
        const int64_t result =
            or_errno(preadv2(stream->fd, &(struct iovec){buffer, size}, 1, -1, RWF_NOWAIT));
        if (result != -EOPNOTSUPP)
            return result;
        stream->kind = KIND_POLLED;
    }
    const int error = check_ready(stream->fd, POLLIN);
    return error != 0 ? error : or_errno(TEMP_FAILURE_RETRY(read(stream->fd, buffer, size)));
}

static int64_t write_what_fits(int fd, const struct iovec *parts, size_t count)
{
    const int error = check_ready(fd, POLLOUT);
    if (error != 0)
        return error;
    struct iovec first[PARTS_PER_POLL];
    size_t used = 0;
    for (size_t room = PIPE_BUF; used < count && used < PARTS_PER_POLL && room > 0; used++) {
        first[used] = parts[used];
        if (first[used].iov_len > room)
            first[used].iov_len = room;
        room -= first[used].iov_len;
    }
    return pl_write_without_signals(fd, first, used, -1, 0);
}

static bool is_nonblocking(int fd)
{
    const int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && (flags & O_NONBLOCK) != 0;
}

int64_t pl_pipe_write(pl_stream *stream, const struct iovec *parts, size_t count)
{
    if (stream->kind == KIND_PIPE) {
        const int64_t result = pl_write_without_signals(stream->fd, parts, count, -1, RWF_NOWAIT);
        if (result != -EOPNOTSUPP)
            return result;
        stream->kind = KIND_POLLED;
    }
    if (stream->kind == KIND_FILE || is_nonblocking(stream->fd))
        return pl_write_without_signals(stream->fd, parts, count, -1, 0);
    return write_what_fits(stream->fd, parts, count);
}
