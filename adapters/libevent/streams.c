/*
 * libevent's bufferevents and evconnlistener.
 *
 * A bufferevent queues bytes and not requests, so a write is complete once the output buffer has
 * drained past its last byte. A socket bufferevent has no call that shuts it down.
 */
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <loopcheck/adapter.h>
#include <sys/queue.h>
#include <sys/uio.h>

#include "errors.h"

enum {
    LISTENER_OPTIONS = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
    COPY_LIMIT = 256 * 1024 /* try_write adds nothing to an output buffer that holds this much */
};

struct buffered_write {
    STAILQ_ENTRY(buffered_write) link;
    uint64_t end; /* the stream's `queued` after this request's bytes */
};

struct buffered_stream {
    struct bufferevent *buffered;
    struct evconnlistener *listener;
    STAILQ_HEAD(, buffered_write) writes;
    uint64_t queued; /* how many bytes have ever entered the output buffer */
    int write_error;
    bool is_connecting;
};

/* The input that is being reported on this thread, which try_write can move instead of copying. */
static _Thread_local struct {
    struct evbuffer *buffer;
    const void *bytes;
} reported;

static void on_read(struct bufferevent *buffered, void *stream)
{
    struct evbuffer *input = bufferevent_get_input(buffered);
    const size_t count = evbuffer_get_length(input);
    reported.buffer = input;
    reported.bytes = evbuffer_pullup(input, -1);
    lc_report_bytes(stream, reported.bytes, count);
    reported.bytes = NULL;
    evbuffer_drain(input, count);
}

/* Reports the requests that have been sent, and after an error all others too. A notice may close
 * the stream, but libevent keeps the bufferevent until its callback returns. */
static void on_write(struct bufferevent *buffered, void *handle)
{
    struct buffered_stream *stream = handle;
    const uint64_t sent = stream->queued - evbuffer_get_length(bufferevent_get_output(buffered));
    while (stream->buffered == buffered && !STAILQ_EMPTY(&stream->writes)) {
        struct buffered_write *request = STAILQ_FIRST(&stream->writes);
        if (request->end > sent && stream->write_error == 0)
            return;
        STAILQ_REMOVE_HEAD(&stream->writes, link);
        lc_report(request, LC_WRITTEN, request->end <= sent ? 0 : stream->write_error);
    }
}

static void on_event(struct bufferevent *buffered, short what, void *handle)
{
    struct buffered_stream *stream = handle;
    const int result = what & BEV_EVENT_ERROR ? last_error() : 0;
    if (stream->is_connecting) {
        stream->is_connecting = false;
        lc_report(stream, LC_CONNECTED, result);
    } else if (what & BEV_EVENT_WRITING) {
        stream->write_error = result != 0 ? result : -EPIPE;
        on_write(buffered, stream);
    } else {
        lc_report(stream, LC_READ, result);
    }
}

static int stream_open(void *base, void *handle, int fd)
{
    struct buffered_stream *stream = handle;
    STAILQ_INIT(&stream->writes);
    stream->buffered = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    if (stream->buffered == NULL)
        return -ENOMEM;
    bufferevent_setcb(stream->buffered, on_read, on_write, on_event, stream);
    /* The write callback then follows each write, and not only the one that empties the buffer. */
    bufferevent_setwatermark(stream->buffered, EV_WRITE, EV_SIZE_MAX, 0);
    return 0;
}

static void on_connection(struct evconnlistener *source, evutil_socket_t fd, struct sockaddr *peer,
                          int length, void *listener)
{
    lc_report(listener, LC_CONNECTION, fd);
}

/* libevent leaves it to this callback to pause the listener. */
static void on_accept_error(struct evconnlistener *source, void *listener)
{
    const int error = last_error();
    evconnlistener_disable(source);
    lc_report(listener, LC_ACCEPT_STOPPED, error);
}

static int accept_resume(void *base, void *handle)
{
    const struct buffered_stream *stream = handle;
    return evconnlistener_enable(stream->listener) == 0 ? 0 : last_error();
}

static int adopt_listener(struct buffered_stream *stream, struct evconnlistener *listener)
{
    stream->listener = listener;
    if (listener == NULL)
        return last_error();
    evconnlistener_set_error_cb(listener, on_accept_error);
    return 0;
}

static int stream_listen(void *base, void *stream, int fd, int backlog)
{
    return adopt_listener(stream,
                          evconnlistener_new(base, on_connection, stream, LISTENER_OPTIONS, 0, fd));
}

lc_bind_fn libevent_bind;

int libevent_bind(void *base, void *stream, const struct sockaddr *address, size_t length,
                  int backlog)
{
    return adopt_listener(stream,
                          evconnlistener_new_bind(base, on_connection, stream, LISTENER_OPTIONS,
                                                  backlog, address, (int)length));
}

static int stream_accept(void *base, void *listener, void *stream, int64_t fd)
{
    return stream_open(base, stream, (int)fd);
}

static int stream_connect(void *base, void *handle, const struct sockaddr *address, size_t length)
{
    struct buffered_stream *stream = handle;
    int error = stream_open(base, stream, -1);
    if (error != 0)
        return error;
    stream->is_connecting = true;
    if (bufferevent_socket_connect(stream->buffered, address, (int)length) != 0)
        return last_error();
    return 0;
}

static int descriptor(void *base, void *handle)
{
    const struct buffered_stream *stream = handle;
    return stream->listener != NULL ? evconnlistener_get_fd(stream->listener)
                                    : bufferevent_getfd(stream->buffered);
}

static int read_start(void *base, void *handle)
{
    const struct buffered_stream *stream = handle;
    return bufferevent_enable(stream->buffered, EV_READ) == 0 ? 0 : last_error();
}

static int read_stop(void *base, void *handle)
{
    const struct buffered_stream *stream = handle;
    return bufferevent_disable(stream->buffered, EV_READ) == 0 ? LC_STOPPED : last_error();
}

/* After an error libevent has turned writing off, and would keep further bytes for ever. */
static int stream_write(void *base, void *handle, void *data, const struct iovec *parts,
                        size_t count)
{
    struct buffered_stream *stream = handle;
    struct buffered_write *request = data;
    struct evbuffer *output = bufferevent_get_output(stream->buffered);
    if (stream->write_error != 0)
        return stream->write_error;
    for (size_t i = 0; i < count; i++) {
        if (evbuffer_add_reference(output, parts[i].iov_base, parts[i].iov_len, NULL, NULL) != 0)
            return -ENOMEM;
        stream->queued += parts[i].iov_len;
    }
    request->end = stream->queued;
    STAILQ_INSERT_TAIL(&stream->writes, request, link);
    return 0;
}

static int64_t try_write(void *base, void *handle, const void *bytes, size_t count)
{
    struct buffered_stream *stream = handle;
    struct evbuffer *output = bufferevent_get_output(stream->buffered);
    if (stream->write_error != 0)
        return stream->write_error;
    if (evbuffer_get_length(output) >= COPY_LIMIT)
        return -EAGAIN;
    const bool is_input = bytes == reported.bytes && count == evbuffer_get_length(reported.buffer);
    const int result = is_input ? evbuffer_add_buffer(output, reported.buffer)
                                : evbuffer_add(output, bytes, count);
    if (result != 0)
        return -ENOMEM;
    stream->queued += count;
    return (int64_t)count;
}

static int stream_close(void *base, void *handle)
{
    struct buffered_stream *stream = handle;
    if (stream->listener != NULL)
        evconnlistener_free(stream->listener);
    if (stream->buffered != NULL)
        bufferevent_free(stream->buffered);
    stream->buffered = NULL;
    return LC_STOPPED;
}

const lc_streams libevent_streams = {
    .stream_size = sizeof(struct buffered_stream),
    .write_size = sizeof(struct buffered_write),
    .queues_writes = true,
    .open = stream_open,
    .listen = stream_listen,
    .connect = stream_connect,
    .accept = stream_accept,
    .accept_resume = accept_resume,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = stream_write,
    .try_write = try_write,
    .close = stream_close,
};
