/* libuv's streams: uv_tcp_t for TCP, and uv_pipe_t for Unix sockets and pipes. */
#include <loopcheck/adapter.h>
#include <sys/un.h>
#include <uv.h>

struct libuv_stream {
    union {
        uv_handle_t handle;
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    };
    uv_connect_t connect;
    uv_shutdown_t shutdown;
};

static int init(uv_loop_t *loop, struct libuv_stream *stream, bool is_tcp)
{
    return is_tcp ? uv_tcp_init(loop, &stream->tcp) : uv_pipe_init(loop, &stream->pipe, 0);
}

static int stream_open(void *loop, void *handle, int fd)
{
    struct libuv_stream *stream = handle;
    const bool is_tcp = uv_guess_handle(fd) == UV_TCP;
    int error = init(loop, stream, is_tcp);
    if (error != 0)
        return error;
    return is_tcp ? uv_tcp_open(&stream->tcp, fd) : uv_pipe_open(&stream->pipe, fd);
}

static void on_connection(uv_stream_t *listener, int status)
{
    lc_report(listener, LC_CONNECTION, status);
}

static int stream_listen(void *loop, void *listener, int fd, int backlog)
{
    int error = stream_open(loop, listener, fd);
    return error != 0 ? error : uv_listen(listener, backlog, on_connection);
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t token)
{
    int error = init(loop, stream, ((uv_handle_t *)listener)->type == UV_TCP);
    return error != 0 ? error : uv_accept(listener, stream);
}

static void on_connect(uv_connect_t *request, int status)
{
    lc_report(request->handle, LC_CONNECTED, status);
}

static int stream_connect(void *loop, void *handle, const struct sockaddr *address, size_t length)
{
    struct libuv_stream *stream = handle;
    const bool is_tcp = address->sa_family != AF_UNIX;
    int error = init(loop, stream, is_tcp);
    if (error != 0)
        return error;
    if (is_tcp)
        return uv_tcp_connect(&stream->connect, &stream->tcp, address, on_connect);
    const char *path = ((const struct sockaddr_un *)address)->sun_path;
    if (*path == '\0')
        return UV_ENOTSUP; /* an abstract address needs uv_pipe_connect2, of 1.46 */
    uv_pipe_connect(&stream->connect, &stream->pipe, path, on_connect);
    return 0;
}

static int descriptor(void *loop, void *stream)
{
    int fd;
    int error = uv_fileno(stream, &fd);
    return error != 0 ? error : fd;
}

/* Each read is reported before the next begins, so all streams of a thread share one buffer. */
static void on_allocate(uv_handle_t *stream, size_t suggested, uv_buf_t *buffer)
{
    static _Thread_local char bytes[64 * 1024];
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

/* To libuv a count of 0 is EAGAIN, and after an error the manual has the caller stop reading. */
static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    if (count > 0) {
        lc_report_bytes(stream, buffer->base, (size_t)count);
    } else if (count < 0) {
        uv_read_stop(stream);
        lc_report(stream, LC_READ, count == UV_EOF ? 0 : count);
    }
}

static int read_start(void *loop, void *stream)
{
    return uv_read_start(stream, on_allocate, on_read);
}

static int read_stop(void *loop, void *stream)
{
    return uv_read_stop(stream);
}

static void on_write(uv_write_t *request, int status)
{
    lc_report(request, LC_WRITTEN, status);
}

/* On Unix, libuv lays out uv_buf_t as struct iovec. */
static int stream_write(void *loop, void *stream, void *request, const struct iovec *parts,
                        size_t count)
{
    return uv_write(request, stream, (const uv_buf_t *)parts, (unsigned)count, on_write);
}

static int64_t try_write(void *loop, void *stream, const void *bytes, size_t count)
{
    const uv_buf_t buffer = {.base = (char *)bytes, .len = count};
    return uv_try_write(stream, &buffer, 1);
}

static void on_shutdown(uv_shutdown_t *request, int status)
{
    lc_report(request->handle, LC_SHUT_DOWN, status);
}

static int stream_shutdown(void *loop, void *handle)
{
    struct libuv_stream *stream = handle;
    int error = uv_shutdown(&stream->shutdown, &stream->stream, on_shutdown);
    return error != 0 ? error : LC_LATER;
}

static void on_close(uv_handle_t *stream)
{
    lc_report(stream, LC_CLOSED, 0);
}

static int stream_close(void *loop, void *handle)
{
    struct libuv_stream *stream = handle;
    if (stream->handle.loop == NULL)
        return LC_STOPPED;
    uv_close(&stream->handle, on_close);
    return LC_LATER;
}

const lc_streams libuv_streams = {
    .stream_size = sizeof(struct libuv_stream),
    .write_size = sizeof(uv_write_t),
    .queues_writes = true,
    .open = stream_open,
    .listen = stream_listen,
    .connect = stream_connect,
    .accept = stream_accept,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = stream_write,
    .try_write = try_write,
    .shutdown = stream_shutdown,
    .close = stream_close,
};
