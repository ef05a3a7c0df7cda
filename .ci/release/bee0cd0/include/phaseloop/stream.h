/* SPDX-License-Identifier: MIT */
/*
 * TCP and Unix stream sockets. They never use the pool, and never raise SIGPIPE.
 *
 * A stream buffers nothing. It reads only while a read is outstanding, and a write ends only once
 * the kernel has all of it: to wait for one is backpressure. Only outstanding operations keep the
 * loop alive. Each can be cancelled. On a stream that is not open, the result is -EBADF.
 */
#ifndef PHASELOOP_STREAM_H
#define PHASELOOP_STREAM_H

#include <phaseloop/address.h>

PL_BEGIN_API

/* Zero it before its first use. */
typedef struct pl_stream {
    int fd; /* while it is open: for setsockopt and the like; the rest is private */
    bool open, accepting;
    int write_error;
    pl_op *connect, *reader;
    pl_link writers;
    pl_io io;
    pl_timer pause;
} pl_stream;

/* Returns a listening descriptor, for pl_stream_open or a cluster. The path of a Unix socket must
 * not exist, and is the caller's to remove. */
int pl_listen(const pl_address *address);

/* Takes over a connected or listening socket, and makes it non-blocking. After a failure, such as
 * -EBUSY for an open stream, the descriptor is still the caller's. */
int pl_stream_open(pl_stream *stream, int fd);

/* A result of 0 leaves the stream open; a failure or a cancel leaves it closed. Until then, other
 * operations get -ENOTCONN. A stream that is already open gives -EISCONN, and stays so. */
int pl_stream_connect(pl_loop *loop, pl_op *op, pl_stream *stream, const pl_address *address);

/* The result is the descriptor of one new connection. After an error, such as -EMFILE, the stream
 * rests for 100 ms, so that accepting again at once does not spin. */
int pl_stream_accept(pl_loop *loop, pl_op *op, pl_stream *stream);

/* The result is the number of bytes, or 0 at the end. A size of 0 gives -EINVAL, and a second read
 * or accept at a time -EBUSY. */
int pl_stream_read(pl_loop *loop, pl_op *op, pl_stream *stream, void *buffer, size_t size);

/* Writes go out, and end, in the order they were started. The result is `size`. Once a write has
 * failed, or was cancelled when partly sent, all later ones fail alike. */
int pl_stream_write(pl_loop *loop, pl_op *op, pl_stream *stream, const void *bytes, size_t size);

/* Ends the sending side, after the writes before it. Later writes get -EPIPE. */
int pl_stream_shutdown(pl_loop *loop, pl_op *op, pl_stream *stream);

/* Closes the socket now, if it is open, and cancels its operations. The stream may then be freed or
 * used again. `op` may be NULL; it ends with 0 in the close phase, after all those operations, and
 * cannot be cancelled. */
int pl_stream_close(pl_loop *loop, pl_op *op, pl_stream *stream);

PL_END_API

#endif
