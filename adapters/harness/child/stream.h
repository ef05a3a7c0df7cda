/*
 * Streams and listeners, for a loop that has CAP_STREAM. adapter.h says what each call means.
 *
 * A call that returns int gives the adapter's result, since a connect or a write may rightly fail
 * at once. Any other call that the loop refuses ends the child (see host.h).
 */
#ifndef CHILD_STREAM_H
#define CHILD_STREAM_H

#include <sys/socket.h>
#include <sys/uio.h>

#include "adapters/harness/child/notice.h"

/* A stream or a listener, which one of the next four calls begins. From the first of them on, the
 * process ignores SIGPIPE. */
struct reporter *stream_new(struct loop *loop, notice_fn *callback, void *data);

void stream_open(struct reporter *stream, int fd);
void stream_listen(struct reporter *listener, int fd, int backlog);
int stream_connect(struct reporter *stream, const struct sockaddr *address, size_t length);
/* Call this once within each LC_CONNECTION that is not an error. */
void stream_accept(struct reporter *listener, struct reporter *stream, const struct notice *notice);

/* After LC_ACCEPT_STOPPED. */
void stream_resume_accepting(struct reporter *listener);

void stream_start_reading(struct reporter *stream);
enum lc_answer stream_stop_reading(struct reporter *stream);

/* A request for one write at a time on this stream. Its callback gets the LC_WRITTEN. */
struct reporter *stream_new_write(struct reporter *stream, notice_fn *callback, void *data);

/* Without CAP_WRITE_QUEUE, no other write of the stream may be outstanding. */
int stream_write(struct reporter *request, const struct iovec *parts, size_t count);

/* Gives how many bytes were taken. That is -EAGAIN if the adapter has no such call. */
int64_t stream_try_write(struct reporter *stream, const void *bytes, size_t count);

/* Needs CAP_SHUTDOWN. Gives an lc_answer or an error. */
int stream_shutdown(struct reporter *stream);

/* After LC_STOPPED, nothing that was outstanding is awaited any more. */
enum lc_answer stream_close(struct reporter *stream);

/* How many of its connect, writes and shutdown still await their notice. */
size_t stream_outstanding(const struct reporter *stream);

int stream_descriptor(struct reporter *stream);

#endif
