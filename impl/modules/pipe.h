/* The system calls on what is not a socket. None raises a signal, and each gives a negative errno.
 */
#ifndef PL_PIPE_H
#define PL_PIPE_H

#include <phaseloop/stream.h>

/* What a stream has learnt about its descriptor, in its `kind`. */
enum descriptor_kind {
    KIND_SOCKET, /* until a call fails with ENOTSOCK */
    KIND_PIPE,   /* until a call refuses RWF_NOWAIT */
    KIND_POLLED, /* a named pipe, a terminal, or any pipe before Linux 6.4 */
    KIND_FILE,   /* it has no peer to wait for */
};

/* For a descriptor that is not a socket. */
enum descriptor_kind pl_pipe_kind(int fd);

/* One attempt, which gives -EAGAIN in place of waiting, even if the descriptor blocks. */
int64_t pl_pipe_read(pl_stream *stream, void *buffer, size_t size);
int64_t pl_pipe_write(pl_stream *stream, const struct iovec *parts, size_t count);

/* As pwritev2, with -1 for the descriptor's own position. A broken pipe gives -EPIPE and a file
 * that is too large -EFBIG, without SIGPIPE or SIGXFSZ. */
int64_t pl_write_without_signals(int fd, const struct iovec *parts, size_t count, int64_t offset,
                                 int flags);

#endif
