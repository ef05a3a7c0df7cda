/* SPDX-License-Identifier: MIT */
/*
 * TCP and Unix stream sockets, and pipes. They never use the pool, and never raise SIGPIPE.
 *
 * A stream buffers nothing. It reads only while it is asked to, and a write ends only once the
 * kernel has all of it: to wait for one is backpressure. Only reading and outstanding operations
 * keep the loop alive. Each operation can be cancelled. On a stream that is not open, the result is
 * -EBADF.
 *
 * A stream is tied to a loop from the start of an operation until the end of the turn that delivers
 * its last result. In between, a use on another loop gives -EXDEV. At other times any loop may use
 * it, and its last loop may be freed.
 */
#ifndef PHASELOOP_STREAM_H
#define PHASELOOP_STREAM_H

#include <phaseloop/address.h>
#include <sys/uio.h>

PL_BEGIN_API

typedef struct pl_stream pl_stream;

/* `size` is the number of bytes, 0 at the end, or a negative errno. `bytes` lasts until the
 * callback returns. */
typedef void pl_data_fn(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes,
                        void *data);

/* Zero it before its first use. */
struct pl_stream {
    int fd; /* while it is open: for setsockopt and the like; the rest is private */
    bool open;
    uint8_t kind, input;
    bool is_unreferenced;
    int write_error, read_error;
    union {
        pl_op *input_op;
        pl_data_fn *on_data;
    };
    uint64_t paused_until;
    pl_link writers;
    pl_io io;
    pl_timer timer;
};

/* Returns a listening descriptor, for pl_stream_open or a cluster. The path of a Unix socket must
 * not exist, and is the caller's to remove. */
int pl_listen(const pl_address *address);

/* Takes over a connected or listening socket, or one end of a pipe. After a failure, such as -EBUSY
 * for an open stream, the descriptor is still the caller's.
 *
 * A listener becomes non-blocking. A connection or a pipe keeps its mode, because other processes
 * and stdio may share that, and the stream does not wait in either mode. A descriptor above 2 gets
 * FD_CLOEXEC. */
int pl_stream_open(pl_stream *stream, int fd);

/* The same without a system call, for a descriptor that is already non-blocking and has
 * FD_CLOEXEC, such as an accepted one. */
int pl_stream_open_nonblocking(pl_stream *stream, int fd);

/* A result of 0 leaves the stream open; a failure or a cancel leaves it closed. Until then, other
 * operations get -ENOTCONN. A stream that is already open gives -EISCONN, and stays so. */
int pl_stream_connect(pl_loop *loop, pl_op *op, pl_stream *stream, const pl_address *address);

/* The result is the descriptor of one new connection. A connection that failed while it waited is
 * skipped. After an error, such as -EMFILE, the stream pauses for 100 ms, so that accepting again
 * at once does not spin. */
int pl_stream_accept(pl_loop *loop, pl_op *op, pl_stream *stream);

/* The result is the number of bytes, or 0 at the end. A connection that has failed, as by a reset,
 * gives its error in place of the end, even if a write or an earlier read has already reported it.
 * A size of 0 gives -EINVAL, and a second read or accept at a time -EBUSY. */
int pl_stream_read(pl_loop *loop, pl_op *op, pl_stream *stream, void *buffer, size_t size);

/* Reads continuously, so that an idle stream needs no buffer: the bytes are on the loop's stack, 64
 * KiB at most. The callback runs in poll, until a stop, a close, the end or an error. This is not
 * an operation, and returns the errors that pl_stream_read would have as its result. */
int pl_stream_read_start(pl_loop *loop, pl_stream *stream, pl_data_fn *callback, void *data);
void pl_stream_read_stop(pl_stream *stream);

/* Writes go out, and end, in the order they were started. The result is `size`. Once a write has
 * failed, or was cancelled when partly sent, all later ones fail alike. */
int pl_stream_write(pl_loop *loop, pl_op *op, pl_stream *stream, const void *bytes, size_t size);

/* The same for several buffers, as one write. Keep the array in place too. The result is the sum of
 * the sizes. */
int pl_stream_writev(pl_loop *loop, pl_op *op, pl_stream *stream, const struct iovec *parts,
                     size_t count);

enum {
    PL_MAX_FDS = 16
};

/* Bytes and descriptors, which travel together over a Unix socket. */
typedef struct pl_fd_message {
    void *bytes;
    size_t size; /* at least 1 */
    int fds[PL_MAX_FDS];
    unsigned fd_count;
    bool has_lost_fds; /* of one that is received: see pl_stream_receive_fds */
} pl_fd_message;

/* A write that also gives the peer copies of `fds`, with the first byte. There must be at least
 * one. Keep the message in place, and the descriptors open, until the result. On any stream but a
 * Unix socket, this and the next give -EOPNOTSUPP. */
int pl_stream_send_fds(pl_loop *loop, pl_op *op, pl_stream *stream, const pl_fd_message *message);

/* A read that also sets `fds` and `fd_count`, to the descriptors that came with one of the bytes.
 * They have FD_CLOEXEC and are the caller's. It sets `has_lost_fds` if the peer sent more than
 * PL_MAX_FDS at once, or if this process had too few free descriptors. The kernel closes those that
 * come to any other read. */
int pl_stream_receive_fds(pl_loop *loop, pl_op *op, pl_stream *stream, pl_fd_message *message);

/* Whether reading and accepting keep the loop alive, as they do at first. A connect, a write and a
 * shutdown always do. The setting lasts until the close. A stream that is not open gives -EBADF. */
int pl_stream_ref(pl_stream *stream);
int pl_stream_unref(pl_stream *stream);

/* Sends what the kernel takes now, and returns how many bytes that was, or a negative errno. It is
 * -EAGAIN if the kernel takes none, and while a write is waiting. */
int64_t pl_stream_try_write(pl_stream *stream, const void *bytes, size_t size);

/* Ends the sending side, after the writes before it. Later writes get -EPIPE. The writing end of a
 * pipe has no other side, so its descriptor is closed and `fd` becomes -1. */
int pl_stream_shutdown(pl_loop *loop, pl_op *op, pl_stream *stream);

/* Closes the descriptor now, if it is open, and cancels its operations. The stream may then be
 * freed or used again. `op` may be NULL; it ends with 0 in the close phase, after all those
 * operations, and cannot be cancelled. */
int pl_stream_close(pl_loop *loop, pl_op *op, pl_stream *stream);

PL_END_API

#endif
