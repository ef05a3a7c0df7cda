/* The floor's streams: accept, read, write and close on bare epoll. They only serve. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench/floor/floor.h"

struct floor_stream {
    /* The stream is told results, so its source has a header of its own for events. */
    lc_header header;
    struct floor_source source;
    uint32_t events; /* that epoll watches for */
    void *request;   /* the write that is outstanding, or NULL */
    struct iovec unsent;
};

static struct floor_stream *stream_of(void *source)
{
    return (void *)((char *)source - offsetof(struct floor_stream, source));
}

static int watch_for(struct floor_stream *stream, uint32_t events)
{
    const uint32_t before = stream->events;
    stream->events = events;
    if (before == events)
        return 0;
    return floor_control(&stream->source,
                         before == 0   ? EPOLL_CTL_ADD
                         : events == 0 ? EPOLL_CTL_DEL
                                       : EPOLL_CTL_MOD,
                         events);
}

static void continue_write(struct floor_stream *stream)
{
    const ssize_t sent = write(stream->source.fd, stream->unsent.iov_base, stream->unsent.iov_len);
    const int error = sent < 0 ? -errno : 0;
    if (sent > 0) {
        stream->unsent.iov_base = (char *)stream->unsent.iov_base + sent;
        stream->unsent.iov_len -= (size_t)sent;
    }
    if (error == -EAGAIN || (error == 0 && stream->unsent.iov_len > 0))
        return;
    void *request = stream->request;
    stream->request = NULL;
    lc_report(request, LC_WRITTEN, error);
    if (stream->source.active && stream->request == NULL)
        watch_for(stream, stream->events & ~(uint32_t)EPOLLOUT);
}

static void read_once(struct floor_stream *stream)
{
    static char bytes[64 * 1024];
    const ssize_t count = read(stream->source.fd, bytes, sizeof bytes);
    if (count > 0) {
        lc_report_bytes(stream, bytes, (size_t)count);
    } else if (count == 0 || errno != EAGAIN) {
        lc_report(stream, LC_READ, count == 0 ? 0 : -errno);
        if (stream->source.active)
            watch_for(stream, stream->events & ~(uint32_t)EPOLLIN);
    }
}

static void on_ready(void *source, unsigned events)
{
    struct floor_stream *stream = stream_of(source);
    if (stream->request != NULL && events != LC_READABLE)
        continue_write(stream);
    if (stream->source.active && (stream->events & EPOLLIN) && events != LC_WRITABLE)
        read_once(stream);
}

static void on_acceptable(void *source, unsigned events)
{
    struct floor_stream *listener = stream_of(source);
    for (int fd; (fd = accept4(listener->source.fd, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        lc_report(listener, LC_CONNECTION, fd);
    if (errno != EAGAIN && errno != ECONNABORTED)
        lc_report(listener, LC_CONNECTION, -errno);
}

static int stream_open(void *loop, void *handle, int fd)
{
    struct floor_stream *stream = handle;
    stream->header.notify = on_ready;
    stream->source.fd = fd;
    stream->source.active = true;
    return 0;
}

static int stream_listen(void *loop, void *handle, int fd, int backlog)
{
    struct floor_stream *listener = handle;
    stream_open(loop, listener, fd);
    listener->header.notify = on_acceptable;
    return watch_for(listener, EPOLLIN);
}

static int stream_connect(void *loop, void *stream, const struct sockaddr *address, size_t length)
{
    return -ENOTSUP;
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t fd)
{
    return stream_open(loop, stream, (int)fd);
}

static int descriptor(void *loop, void *handle)
{
    return ((const struct floor_stream *)handle)->source.fd;
}

static int read_start(void *loop, void *handle)
{
    struct floor_stream *stream = handle;
    return watch_for(stream, stream->events | EPOLLIN);
}

static int read_stop(void *loop, void *handle)
{
    struct floor_stream *stream = handle;
    return watch_for(stream, stream->events & ~(uint32_t)EPOLLIN);
}

static int stream_write(void *loop, void *handle, void *request, const struct iovec *parts,
                        size_t count)
{
    struct floor_stream *stream = handle;
    if (count > 1)
        return -ENOTSUP;
    stream->request = request;
    stream->unsent = parts[0];
    return watch_for(stream, stream->events | EPOLLOUT);
}

static int64_t try_write(void *loop, void *handle, const void *bytes, size_t count)
{
    const struct floor_stream *stream = handle;
    if (stream->request != NULL)
        return -EAGAIN;
    const ssize_t sent = write(stream->source.fd, bytes, count);
    return sent < 0 ? -errno : sent;
}

/* Closing the socket takes it out of the epoll set. */
static int stream_close(void *loop, void *handle)
{
    struct floor_stream *stream = handle;
    if (stream->source.active)
        close(stream->source.fd);
    stream->source.active = false;
    return LC_STOPPED;
}

const lc_streams floor_streams = {
    .stream_size = sizeof(struct floor_stream),
    .write_size = 1,
    .open = stream_open,
    .listen = stream_listen,
    .connect = stream_connect,
    .accept = stream_accept,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = stream_write,
    .try_write = try_write,
    .close = stream_close,
};
