/* libuv's streams: uv_tcp_t for TCP, and uv_pipe_t for Unix sockets and pipes. */
#include <errno.h>
#include <fcntl.h>
#include <loopcheck/adapter.h>
#include <stdlib.h>
#include <sys/un.h>
#include <uv.h>

/* Abstract addresses need these two, which are new in 1.46. */
int uv_pipe_bind2(uv_pipe_t *pipe, const char *name, size_t length, unsigned flags)
    __attribute__((weak));
int uv_pipe_connect2(uv_connect_t *request, uv_pipe_t *pipe, const char *name, size_t length,
                     unsigned flags, uv_connect_cb callback) __attribute__((weak));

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

static const char *path_of(const struct sockaddr *address)
{
    return ((const struct sockaddr_un *)address)->sun_path;
}

static int bind_pipe(uv_pipe_t *pipe, const char *path, size_t length)
{
    if (*path != '\0')
        return uv_pipe_bind(pipe, path);
    return uv_pipe_bind2 != NULL ? uv_pipe_bind2(pipe, path, length, 0) : UV_ENOTSUP;
}

lc_bind_fn libuv_bind;

int libuv_bind(void *loop, void *listener, const struct sockaddr *address, size_t length,
               int backlog)
{
    const bool is_tcp = address->sa_family != AF_UNIX;
    int error = init(loop, listener, is_tcp);
    if (error == 0)
        error = is_tcp ? uv_tcp_bind(listener, address, 0)
                       : bind_pipe(listener, path_of(address), length - sizeof(sa_family_t));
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
    const char *path = path_of(address);
    if (*path == '\0' && uv_pipe_connect2 == NULL)
        return UV_ENOTSUP;
    if (*path == '\0')
        return uv_pipe_connect2(&stream->connect, &stream->pipe, path, length - sizeof(sa_family_t),
                                0, on_connect);
    uv_pipe_connect(&stream->connect, &stream->pipe, path, on_connect);
    return 0;
}

static int descriptor(void *loop, void *stream)
{
    int fd;
    int error = uv_fileno(stream, &fd);
    return error != 0 ? error : fd;
}

/* ---- Descriptors, which libuv passes as handles ---- */

static uv_pipe_t *new_carrier(uv_loop_t *loop)
{
    uv_pipe_t *carrier = malloc(sizeof *carrier);
    if (carrier != NULL)
        uv_pipe_init(loop, carrier, 0);
    return carrier;
}

static void free_carrier(uv_handle_t *carrier)
{
    free(carrier);
}

static bool has_descriptor(struct libuv_stream *stream)
{
    return stream->handle.type == UV_NAMED_PIPE && stream->pipe.ipc &&
           uv_pipe_pending_count(&stream->pipe) > 0;
}

static void report_descriptors(struct libuv_stream *stream)
{
    for (uv_pipe_t *carrier;
         has_descriptor(stream) && (carrier = new_carrier(stream->handle.loop)) != NULL;) {
        const int error = uv_accept(&stream->stream, (uv_stream_t *)carrier);
        const int fd = error != 0 ? error : fcntl(descriptor(NULL, carrier), F_DUPFD_CLOEXEC, 0);
        const int result = error == 0 && fd < 0 ? -errno : fd;
        uv_close((uv_handle_t *)carrier, free_carrier);
        lc_report(stream, LC_DESCRIPTOR, result);
    }
}

static int open_for_passing(void *loop, void *stream, int fd)
{
    int error = uv_pipe_init(loop, stream, 1);
    return error != 0 ? error : uv_pipe_open(stream, fd);
}

static void on_passed(uv_write_t *request, int status)
{
    uv_close(request->data, free_carrier);
    lc_report(request, LC_WRITTEN, status);
}

static int pass(void *loop, void *stream, void *data, const struct iovec *part, int fd)
{
    uv_write_t *request = data;
    request->data = new_carrier(loop);
    if (request->data == NULL)
        return UV_ENOMEM;
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    int error = copy < 0 ? -errno : uv_pipe_open(request->data, copy);
    if (error == 0)
        error = uv_write2(request, stream, (const uv_buf_t *)part, 1, request->data, on_passed);
    if (error != 0)
        uv_close(request->data, free_carrier);
    return error;
}

const lc_passing libuv_passing = {sizeof(uv_write_t), open_for_passing, pass, .takes_many = true};

/* ---- Reading, writing and closing ---- */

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
        report_descriptors((struct libuv_stream *)stream);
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
    const int error = uv_read_stop(stream);
    return error == 0 && has_descriptor(stream) ? LC_TOO_LATE : error;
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
