/*
 * GIO's streams: GSocketConnection and GSocketListener, and GUnixInputStream or GUnixOutputStream
 * for one end of a pipe.
 *
 * GIO allows one write at a time on a stream, and refuses to close it during that. A
 * closing stream therefore cancels its operations, and is closed after the last of their callbacks.
 */
#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <loopcheck/adapter.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum {
    BUFFER_SIZE = 64 * 1024
};

struct gio_stream {
    GMainContext *context;
    GSocketListener *listener;
    GSocket *accepted; /* of a listener, while it is being reported */
    GSocketConnection *connection;
    GInputStream *input;
    GOutputStream *output;
    GSource *readable; /* while it reads */
    GCancellable *cancellable;
    char *buffer;
    int fd;
    unsigned operations; /* those that wait, and the one whose callback runs */
    bool is_closing;
};

struct gio_write {
    struct gio_stream *stream;
    GOutputVector parts[LC_MAX_PARTS];
};

/* 0, or a negative errno. GIO gives several causes one code, such as ECONNRESET and EPIPE. */
static int as_errno(const GError *error)
{
    static const int causes[] = {
        EAGAIN,    EPIPE,  ECANCELED,    ECONNREFUSED, ENOTCONN, EMFILE,     ENOENT,
        ETIMEDOUT, EACCES, EHOSTUNREACH, ENETUNREACH,  EINVAL,   EADDRINUSE, ENOMEM,
    };
    if (error == NULL)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (g_error_matches(error, G_IO_ERROR, (int)g_io_error_from_errno(causes[i])))
            return -causes[i];
    return -EIO;
}

/* ---- The life of a stream ---- */

static struct gio_stream *begin(GMainLoop *loop, struct gio_stream *stream)
{
    stream->context = g_main_loop_get_context(loop);
    stream->cancellable = g_cancellable_new();
    return stream;
}

static void close_now(struct gio_stream *stream)
{
    if (stream->connection != NULL)
        g_io_stream_close(G_IO_STREAM(stream->connection), NULL, NULL);
    else if (stream->input != NULL)
        g_input_stream_close(stream->input, NULL, NULL);
    else if (stream->output != NULL)
        g_output_stream_close(stream->output, NULL, NULL);
    g_clear_object(&stream->input);
    g_clear_object(&stream->output);
    g_clear_object(&stream->connection);
    g_clear_object(&stream->listener);
    g_clear_object(&stream->cancellable);
    g_free(stream->buffer);
}

/* Encloses the call that starts an operation, which calls back in the thread's default context. */
#define START(stream, call)                                                                        \
    do {                                                                                           \
        (stream)->operations++;                                                                    \
        g_main_context_push_thread_default((stream)->context);                                     \
        (call);                                                                                    \
        g_main_context_pop_thread_default((stream)->context);                                      \
    } while (0)

/* The last step of each operation's callback. */
static void finish(struct gio_stream *stream)
{
    if (--stream->operations > 0 || !stream->is_closing)
        return;
    close_now(stream);
    lc_report(stream, LC_CLOSED, 0);
}

static int read_stop(void *loop, void *handle)
{
    struct gio_stream *stream = handle;
    if (stream->readable != NULL)
        g_source_destroy(stream->readable);
    g_clear_pointer(&stream->readable, g_source_unref);
    return LC_STOPPED;
}

static int stream_close(void *loop, void *handle)
{
    struct gio_stream *stream = handle;
    stream->is_closing = true;
    read_stop(loop, stream);
    g_cancellable_cancel(stream->cancellable);
    if (stream->listener != NULL)
        g_socket_listener_close(stream->listener);
    if (stream->operations > 0)
        return LC_LATER;
    close_now(stream);
    return LC_STOPPED;
}

/* ---- Opening, connecting and shutting down ---- */

static void adopt_socket(struct gio_stream *stream, GSocket *socket)
{
    stream->fd = g_socket_get_fd(socket);
    stream->connection = g_socket_connection_factory_create_connection(socket);
    stream->input = g_object_ref(g_io_stream_get_input_stream(G_IO_STREAM(stream->connection)));
    stream->output = g_object_ref(g_io_stream_get_output_stream(G_IO_STREAM(stream->connection)));
}

static void adopt_pipe(struct gio_stream *stream, int fd)
{
    stream->fd = fd;
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        stream->input = g_unix_input_stream_new(fd, TRUE);
    else
        stream->output = g_unix_output_stream_new(fd, TRUE);
}

static int stream_open(void *loop, void *handle, int fd)
{
    struct gio_stream *stream = begin(loop, handle);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    if (!S_ISSOCK(status.st_mode)) {
        adopt_pipe(stream, fd);
        return 0;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fd, &error);
    if (socket != NULL)
        adopt_socket(stream, socket);
    return as_errno(error);
}

static void on_connect(GObject *source, GAsyncResult *result, void *handle)
{
    struct gio_stream *stream = handle;
    g_autoptr(GError) error = NULL;
    g_socket_connection_connect_finish(stream->connection, result, &error);
    lc_report(stream, LC_CONNECTED, as_errno(error));
    finish(stream);
}

static int stream_connect(void *loop, void *handle, const struct sockaddr *address, size_t length)
{
    struct gio_stream *stream = begin(loop, handle);
    g_autoptr(GSocketAddress) peer = g_socket_address_new_from_native((void *)address, length);
    if (peer == NULL)
        return -EAFNOSUPPORT;
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket = g_socket_new(
        g_socket_address_get_family(peer), G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT, &error);
    if (socket == NULL)
        return as_errno(error);
    adopt_socket(stream, socket);
    START(stream, g_socket_connection_connect_async(stream->connection, peer, stream->cancellable,
                                                    on_connect, stream));
    return 0;
}

static int descriptor(void *loop, void *stream)
{
    return ((struct gio_stream *)stream)->fd;
}

static int stream_shutdown(void *loop, void *handle)
{
    const struct gio_stream *stream = handle;
    if (stream->connection == NULL)
        return -ENOTSOCK;
    g_autoptr(GError) error = NULL;
    g_socket_shutdown(g_socket_connection_get_socket(stream->connection), FALSE, TRUE, &error);
    return error != NULL ? as_errno(error) : LC_STOPPED;
}

/* ---- Accepting ---- */

static int accept_next(void *loop, void *handle);

static void on_accept(GObject *source, GAsyncResult *result, void *handle)
{
    struct gio_stream *listener = handle;
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket =
        g_socket_listener_accept_socket_finish(listener->listener, result, NULL, &error);
    listener->accepted = socket;
    if (!listener->is_closing)
        lc_report(listener, socket != NULL ? LC_CONNECTION : LC_ACCEPT_STOPPED, as_errno(error));
    listener->accepted = NULL;
    if (socket != NULL && !listener->is_closing)
        accept_next(NULL, listener);
    finish(listener);
}

static int accept_next(void *loop, void *handle)
{
    struct gio_stream *listener = handle;
    START(listener, g_socket_listener_accept_socket_async(listener->listener, listener->cancellable,
                                                          on_accept, listener));
    return 0;
}

static int accept_from(void *loop, struct gio_stream *listener, GSocket *socket)
{
    g_autoptr(GError) error = NULL;
    listener->fd = g_socket_get_fd(socket);
    listener->listener = g_socket_listener_new();
    if (!g_socket_listener_add_socket(listener->listener, socket, NULL, &error))
        return as_errno(error);
    return accept_next(loop, listener);
}

static int stream_listen(void *loop, void *handle, int fd, int backlog)
{
    struct gio_stream *listener = begin(loop, handle);
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket = g_socket_new_from_fd(fd, &error);
    return socket != NULL ? accept_from(loop, listener, socket) : as_errno(error);
}

lc_bind_fn glib_bind;

int glib_bind(void *loop, void *handle, const struct sockaddr *address, size_t length, int backlog)
{
    struct gio_stream *listener = begin(loop, handle);
    g_autoptr(GSocketAddress) own = g_socket_address_new_from_native((void *)address, length);
    g_autoptr(GError) error = NULL;
    g_autoptr(GSocket) socket = g_socket_new(
        (GSocketFamily)address->sa_family, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_DEFAULT, &error);
    if (socket == NULL)
        return as_errno(error);
    g_socket_set_listen_backlog(socket, backlog);
    if (!g_socket_bind(socket, own, FALSE, &error) || !g_socket_listen(socket, &error))
        return as_errno(error);
    return accept_from(loop, listener, socket);
}

static int stream_accept(void *loop, void *listener, void *stream, int64_t token)
{
    adopt_socket(begin(loop, stream), ((struct gio_stream *)listener)->accepted);
    return 0;
}

/* ---- Reading ---- */

static gboolean on_readable(GObject *input, void *handle)
{
    struct gio_stream *stream = handle;
    g_autoptr(GError) error = NULL;
    const gssize count = g_pollable_input_stream_read_nonblocking(
        G_POLLABLE_INPUT_STREAM(input), stream->buffer, BUFFER_SIZE, NULL, &error);
    if (as_errno(error) == -EAGAIN)
        return G_SOURCE_CONTINUE;
    stream->operations++;
    if (count > 0) {
        lc_report_bytes(stream, stream->buffer, (size_t)count);
    } else {
        read_stop(NULL, stream);
        lc_report(stream, LC_READ, as_errno(error));
    }
    finish(stream);
    return G_SOURCE_CONTINUE;
}

/* g_input_stream_read_async cannot be paused: once cancelled, it drops what it has already read. */
static int read_start(void *loop, void *handle)
{
    struct gio_stream *stream = handle;
    if (stream->input == NULL)
        return -EBADF;
    if (stream->readable != NULL)
        return 0;
    if (stream->buffer == NULL)
        stream->buffer = g_malloc(BUFFER_SIZE);
    stream->readable =
        g_pollable_input_stream_create_source(G_POLLABLE_INPUT_STREAM(stream->input), NULL);
    g_source_set_callback(stream->readable, G_SOURCE_FUNC(on_readable), stream, NULL);
    g_source_attach(stream->readable, stream->context);
    return 0;
}

/* ---- Writing ---- */

static void on_write(GObject *source, GAsyncResult *result, void *request)
{
    struct gio_stream *stream = ((struct gio_write *)request)->stream;
    g_autoptr(GError) error = NULL;
    g_output_stream_writev_all_finish(stream->output, result, NULL, &error);
    lc_report(request, LC_WRITTEN, as_errno(error));
    finish(stream);
}

/* GIO changes the parts as it goes, so it gets a copy. */
static int stream_write(void *loop, void *handle, void *data, const struct iovec *parts,
                        size_t count)
{
    struct gio_stream *stream = handle;
    struct gio_write *request = data;
    if (stream->output == NULL)
        return -EBADF;
    request->stream = stream;
    for (size_t i = 0; i < count; i++)
        request->parts[i] = (GOutputVector){parts[i].iov_base, parts[i].iov_len};
    START(stream, g_output_stream_writev_all_async(stream->output, request->parts, count,
                                                   G_PRIORITY_DEFAULT, stream->cancellable,
                                                   on_write, request));
    return 0;
}

static int64_t try_write(void *loop, void *handle, const void *bytes, size_t count)
{
    const struct gio_stream *stream = handle;
    if (stream->output == NULL)
        return -EBADF;
    if (g_output_stream_has_pending(stream->output))
        return -EAGAIN;
    g_autoptr(GError) error = NULL;
    const gssize written = g_pollable_output_stream_write_nonblocking(
        G_POLLABLE_OUTPUT_STREAM(stream->output), bytes, count, NULL, &error);
    return written >= 0 ? written : as_errno(error);
}

const lc_streams glib_streams = {
    .stream_size = sizeof(struct gio_stream),
    .write_size = sizeof(struct gio_write),
    .open = stream_open,
    .listen = stream_listen,
    .connect = stream_connect,
    .accept = stream_accept,
    .accept_resume = accept_next,
    .descriptor = descriptor,
    .read_start = read_start,
    .read_stop = read_stop,
    .write = stream_write,
    .try_write = try_write,
    .shutdown = stream_shutdown,
    .close = stream_close,
};
