/*
 * Streams, listeners and their requests. adapter.h says what each call means, and handle_stop
 * closes.
 *
 * A call that returns int gives the adapter's result, since a connect or a write may rightly fail
 * at once. Any other call that the loop refuses ends the child (see host.h).
 */
#ifndef CHILD_STREAM_H
#define CHILD_STREAM_H

#include <sys/socket.h>
#include <sys/uio.h>

#include "adapters/harness/child/state.h"

extern const struct source stream_source;

/* Each of these begins a new handle. From the first on, the process ignores SIGPIPE. `related` is
 * the stream or the child at the other end, or the listener that is connected to; or NULL. */
void stream_open(struct handle *stream, int fd, const struct handle *related);
void stream_open_passing(struct handle *stream, int fd);
void stream_listen(struct handle *listener, int fd, int backlog);
/* Returns the adapter's answer. */
int stream_bind(struct handle *listener, const struct sockaddr *address, size_t length,
                int backlog);
int stream_connect(struct handle *stream, const struct sockaddr *address, size_t length,
                   const struct handle *related);
/* Call this once within each of the listener's callbacks that has GOT_SUCCESS. */
void stream_accept(struct handle *stream, struct handle *listener);

/* Starts reading, or accepting after GOT_ACCEPT_STOP. Each does nothing if that is so already. A
 * library may refuse to read a stream that `has_ended`. */
void stream_resume(struct handle *stream, bool has_ended);
enum lc_answer stream_pause(struct handle *stream);

/* These begin a new request, and are unsupported if it would have to wait behind a write on a
 * library that has no queue. A write takes `fd` along unless that is -1. A shutdown gives an
 * lc_answer or an error. */
int stream_write(struct handle *request, struct handle *stream, const struct iovec *parts,
                 size_t count, int fd);
int stream_shutdown(struct handle *request, struct handle *stream);

/* Gives how many bytes were taken. */
size_t stream_try_write(struct handle *stream, const void *bytes, size_t count);

int stream_descriptor(struct handle *stream);

/* Whether the library has written to the handle after it had said that it was closed. */
bool stream_was_used_after_close(struct handle *stream);

/* Whether a shutdown has reported success. */
bool stream_has_shut_down(const struct handle *stream);

#endif
