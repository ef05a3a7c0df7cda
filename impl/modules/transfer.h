/* The system calls that move bytes. None raises a signal, and each gives a negative errno. */
#ifndef PL_TRANSFER_H
#define PL_TRANSFER_H

#include <phaseloop/stream.h>

/* As pwritev2, with -1 for the descriptor's own position. A broken pipe gives -EPIPE and a file
 * that is too large -EFBIG, without SIGPIPE or SIGXFSZ. */
int64_t pl_write_without_signals(int fd, const struct iovec *parts, size_t count, int64_t offset);

/* One attempt on a stream's descriptor, whether that is a socket or a pipe. They remember the
 * failure of a connection, which the kernel reports only once. */
int64_t pl_transfer_receive(pl_stream *stream, void *buffer, size_t size);
int64_t pl_transfer_send(pl_stream *stream, const struct iovec *parts, size_t count);

/* Sends the parts from byte `*sent` on, and adds to that. Returns 0 once all are sent. */
int pl_transfer_send_rest(pl_stream *stream, const struct iovec *parts, size_t count, size_t *sent);

/* Gives a new connection's descriptor. It is -EAGAIN if the waiting connection has failed. */
int pl_transfer_accept(int listener);

#endif
