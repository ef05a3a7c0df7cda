/* The system calls that move bytes. None raises a signal, and each gives a negative errno. */
#ifndef PL_TRANSFER_H
#define PL_TRANSFER_H

#include <phaseloop/stream.h>

/* Prepares a descriptor of the caller's for the calls below. */
int pl_transfer_take_over(int fd);

/* One attempt on a stream's descriptor, whether that is a socket or a pipe, and whether or not it
 * blocks. They remember the failure of a connection, which the kernel reports only once. */
int64_t pl_transfer_receive(pl_stream *stream, void *buffer, size_t size);
int64_t pl_transfer_send(pl_stream *stream, const struct iovec *parts, size_t count);

/* The same on a Unix socket, with descriptors. */
int64_t pl_transfer_receive_fds(pl_stream *stream, pl_fd_message *message);
int64_t pl_transfer_send_fds(pl_stream *stream, const pl_fd_message *message);

/* Sends the parts from byte `*sent` on, and adds to that. Returns 0 once all are sent. */
int pl_transfer_send_rest(pl_stream *stream, const struct iovec *parts, size_t count, size_t *sent);

/* Gives a new connection's descriptor. It is -EAGAIN if the waiting connection has failed. */
int pl_transfer_accept(int listener);

#endif
