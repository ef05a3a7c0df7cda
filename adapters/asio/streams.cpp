/*
 * Asio's sockets and acceptors, and stream_descriptor for pipes.
 *
 * Asio allows one async_write at a time on a stream. A stream counts its handlers, those that wait
 * and the one that runs, and a closed stream is destructed after the last of them.
 */
#include <asio/basic_socket_acceptor.hpp>
#include <asio/bind_cancellation_slot.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/generic/stream_protocol.hpp>
#include <asio/write.hpp>
#include <memory>

#include "loop.hpp"

namespace
{

using protocol = asio::generic::stream_protocol;
using executor = asio::io_context::executor_type;
using socket_type = asio::basic_stream_socket<protocol, executor>;

constexpr size_t buffer_size = 64 * 1024;

/* One of the first three is open. An acceptor accepts into `socket`. */
struct stream {
    socket_type socket;
    asio::basic_socket_acceptor<protocol, executor> acceptor;
    asio::posix::basic_stream_descriptor<executor> pipe;
    asio::cancellation_signal cancel_read;
    std::unique_ptr<char[]> buffer;
    unsigned handlers = 0;
    bool wants_input = false, is_reading = false, is_writing = false, is_closed = false;

    explicit stream(asio::io_context &context) : socket(context), acceptor(context), pipe(context)
    {
    }
};

/* The parts of a write, as a sequence of buffers. */
struct write_request {
    asio::const_buffer parts[LC_MAX_PARTS];
};

struct buffer_range {
    const asio::const_buffer *first, *last;

    const asio::const_buffer *begin() const
    {
        return first;
    }

    const asio::const_buffer *end() const
    {
        return last;
    }
};

stream &stream_of(void *handle)
{
    return *std::launder(static_cast<stream *>(handle));
}

stream &construct(void *loop, void *handle)
{
    loop_of(loop).release_fired();
    return *new (handle) stream(loop_of(loop).context);
}

/* Makes a handler that is counted. */
template <typename Body> auto counted(stream &self, Body body)
{
    self.handlers++;
    return [&self, body](const std::error_code &error, auto... results) -> void {
        body(error, results...);
        if (--self.handlers > 0 || !self.is_closed)
            return;
        void *handle = &self;
        self.~stream();
        lc_report(handle, LC_CLOSED, 0);
    };
}

/* The protocol of a socket. That of a pipe has the family AF_UNSPEC. */
protocol protocol_of(int fd)
{
    sockaddr_storage address{};
    socklen_t length = sizeof address;
    getsockname(fd, reinterpret_cast<sockaddr *>(&address), &length);
    return {address.ss_family, 0};
}

int stream_open(void *loop, void *handle, int fd)
{
    stream &self = construct(loop, handle);
    const protocol kind = protocol_of(fd);
    if (kind.family() == AF_UNSPEC)
        self.pipe.assign(fd);
    else
        self.socket.assign(kind, fd);
    return 0;
}

int accept_next(void *loop, void *handle)
{
    stream &self = stream_of(handle);
    self.acceptor.async_accept(self.socket, counted(self, [loop, &self](std::error_code error) {
                                   if (self.is_closed)
                                       return;
                                   lc_report(&self, error ? LC_ACCEPT_STOPPED : LC_CONNECTION,
                                             as_errno(error));
                                   if (!error && !self.is_closed)
                                       accept_next(loop, &self);
                               }));
    return 0;
}

int stream_listen(void *loop, void *handle, int fd, int backlog)
{
    construct(loop, handle).acceptor.assign(protocol_of(fd), fd);
    return accept_next(loop, handle);
}

int stream_bind(void *loop, void *handle, const sockaddr *address, size_t length, int backlog)
{
    auto &acceptor = construct(loop, handle).acceptor;
    const protocol::endpoint endpoint(address, length);
    acceptor.open(endpoint.protocol());
    acceptor.bind(endpoint);
    acceptor.listen(backlog);
    return accept_next(loop, handle);
}

int stream_accept(void *loop, void *listener, void *handle, int64_t token)
{
    construct(loop, handle).socket = std::move(stream_of(listener).socket);
    return 0;
}

int stream_connect(void *loop, void *handle, const sockaddr *address, size_t length)
{
    stream &self = construct(loop, handle);
    self.socket.async_connect(protocol::endpoint(address, length),
                              counted(self, [&self](std::error_code error) {
                                  lc_report(&self, LC_CONNECTED, as_errno(error));
                              }));
    return 0;
}

int descriptor(void *loop, void *handle)
{
    stream &self = stream_of(handle);
    if (self.acceptor.is_open())
        return self.acceptor.native_handle();
    return self.pipe.is_open() ? self.pipe.native_handle() : self.socket.native_handle();
}

void read_next(stream &self);

void on_read(stream &self, const std::error_code &error, size_t count)
{
    if (self.is_closed)
        return;
    if (!error) {
        lc_report_bytes(&self, self.buffer.get(), count);
    } else if (error != asio::error::operation_aborted) {
        self.wants_input = false;
        lc_report(&self, LC_READ, error == asio::error::eof ? 0 : as_errno(error));
    }
    self.is_reading = false;
    read_next(self);
}

void read_next(stream &self)
{
    if (!self.wants_input || self.is_reading || self.is_closed)
        return;
    self.is_reading = true;
    const auto buffer = asio::buffer(self.buffer.get(), buffer_size);
    auto handler = asio::bind_cancellation_slot(
        self.cancel_read.slot(), counted(self, [&self](std::error_code error, size_t count) {
            on_read(self, error, count);
        }));
    if (self.pipe.is_open())
        self.pipe.async_read_some(buffer, std::move(handler));
    else
        self.socket.async_read_some(buffer, std::move(handler));
}

int read_start(void *loop, void *handle)
{
    stream &self = stream_of(handle);
    if (self.buffer == nullptr)
        self.buffer.reset(new char[buffer_size]);
    self.wants_input = true;
    read_next(self);
    return 0;
}

/* A read that has completed is past cancelling, even if its handler has not run. */
int read_stop(void *loop, void *handle)
{
    stream &self = stream_of(handle);
    self.wants_input = false;
    if (!self.is_reading)
        return LC_STOPPED;
    self.cancel_read.emit(asio::cancellation_type::total);
    return LC_TOO_LATE;
}

int stream_write(void *loop, void *handle, void *data, const iovec *parts, size_t count)
{
    stream &self = stream_of(handle);
    auto *request = new (data) write_request;
    for (size_t i = 0; i < count; i++)
        request->parts[i] = asio::buffer(parts[i].iov_base, parts[i].iov_len);
    const buffer_range buffers{request->parts, request->parts + count};
    auto handler = counted(self, [&self, request](std::error_code error, size_t written) {
        self.is_writing = false;
        lc_report(request, LC_WRITTEN, as_errno(error));
    });
    self.is_writing = true;
    if (self.pipe.is_open())
        asio::async_write(self.pipe, buffers, std::move(handler));
    else
        asio::async_write(self.socket, buffers, std::move(handler));
    return 0;
}

template <typename Stream> int64_t write_without_waiting(Stream &to, asio::const_buffer bytes)
{
    std::error_code error;
    if (!to.non_blocking())
        to.non_blocking(true, error);
    const size_t written = error ? 0 : to.write_some(bytes, error);
    return error ? as_errno(error) : static_cast<int64_t>(written);
}

int64_t try_write(void *loop, void *handle, const void *bytes, size_t count)
{
    stream &self = stream_of(handle);
    if (self.is_writing)
        return -EAGAIN;
    return self.pipe.is_open() ? write_without_waiting(self.pipe, asio::buffer(bytes, count))
                               : write_without_waiting(self.socket, asio::buffer(bytes, count));
}

int stream_shutdown(void *loop, void *handle)
{
    stream_of(handle).socket.shutdown(asio::socket_base::shutdown_send);
    return LC_STOPPED;
}

int stream_close(void *loop, void *handle)
{
    stream &self = stream_of(handle);
    self.is_closed = true;
    self.socket.close();
    self.acceptor.close();
    self.pipe.close();
    if (self.handlers > 0)
        return LC_LATER;
    self.~stream();
    return LC_STOPPED;
}

constexpr lc_streams make_table()
{
    lc_streams table{};
    table.stream_size = sizeof(stream);
    table.write_size = sizeof(write_request);
    table.open = guarded<stream_open>::call;
    table.listen = guarded<stream_listen>::call;
    table.connect = guarded<stream_connect>::call;
    table.accept = guarded<stream_accept>::call;
    table.accept_resume = guarded<accept_next>::call;
    table.descriptor = descriptor;
    table.read_start = guarded<read_start>::call;
    table.read_stop = read_stop;
    table.write = guarded<stream_write>::call;
    table.try_write = try_write;
    table.shutdown = guarded<stream_shutdown>::call;
    table.close = guarded<stream_close>::call;
    return table;
}

} // namespace

const lc_streams asio_streams = make_table();
lc_bind_fn *const asio_bind = guarded<stream_bind>::call;
