#include "adapters/harness/child/stream.h"

#include <errno.h>
#include <signal.h>

#include "adapters/harness/child/host.h"

#define ACCEPTING (NOTICE(CONNECTION) | NOTICE(ACCEPT_STOPPED))

/* Calls a member of the streams table with the loop, the handle, and any further arguments. */
#define STREAM_CALL(member, stream, ...)                                                           \
    REPORTER_CALL("streams->" #member,                                                             \
                  (int)(stream)->loop->adapter->streams->member(                                   \
                      (stream)->loop->native, reporter_native(stream), ##__VA_ARGS__))

static void await_also(struct reporter *reporter, unsigned notices)
{
    reporter_await(reporter, reporter->awaited | notices);
}

static void await_no_more(struct reporter *reporter, unsigned notices)
{
    reporter_await(reporter, reporter->awaited & ~notices);
}

/* The result of a call that the library may fail, but that it must be able to express. */
static int unless_unsupported(int result, const char *member)
{
    if (result == -ENOTSUP)
        host_require_accepted(result, member);
    return result;
}

struct reporter *stream_new(struct loop *loop, notice_fn *callback, void *data)
{
    signal(SIGPIPE, SIG_IGN);
    return reporter_new(loop, loop->adapter->streams->stream_size, callback, data);
}

void stream_open(struct reporter *stream, int fd)
{
    host_require_accepted(STREAM_CALL(open, stream, fd), "streams->open");
}

void stream_listen(struct reporter *listener, int fd, int backlog)
{
    await_also(listener, ACCEPTING);
    host_require_accepted(STREAM_CALL(listen, listener, fd, backlog), "streams->listen");
}

int stream_connect(struct reporter *stream, const struct sockaddr *address, size_t length)
{
    await_also(stream, NOTICE(CONNECTED));
    const int error = STREAM_CALL(connect, stream, address, length);
    if (error < 0)
        await_no_more(stream, NOTICE(CONNECTED));
    return unless_unsupported(error, "streams->connect");
}

void stream_accept(struct reporter *listener, struct reporter *stream, const struct notice *notice)
{
    host_require_accepted(STREAM_CALL(accept, listener, reporter_native(stream), notice->result),
                          "streams->accept");
}

void stream_resume_accepting(struct reporter *listener)
{
    if (listener->loop->adapter->streams->accept_resume == NULL)
        host_require_of_loop(-ENOSYS, "streams->accept_resume");
    await_also(listener, ACCEPTING);
    host_require_accepted(STREAM_CALL(accept_resume, listener), "streams->accept_resume");
}

void stream_start_reading(struct reporter *stream)
{
    await_also(stream, NOTICE(READ));
    host_require_accepted(STREAM_CALL(read_start, stream), "streams->read_start");
}

enum lc_answer stream_stop_reading(struct reporter *stream)
{
    if (!(stream->awaited & NOTICE(READ)))
        return LC_STOPPED;
    const int answer = host_require_of_loop(STREAM_CALL(read_stop, stream), "streams->read_stop");
    await_no_more(stream, NOTICE(READ));
    stream->tolerated = answer == LC_STOPPED ? 0 : NOTICE(READ);
    return answer == LC_STOPPED ? LC_STOPPED : LC_TOO_LATE;
}

struct reporter *stream_new_write(struct reporter *stream, notice_fn *callback, void *data)
{
    struct reporter *request =
        reporter_new(stream->loop, stream->loop->adapter->streams->write_size, callback, data);
    request->stream = stream;
    request->older_write = stream->older_write;
    stream->older_write = request;
    return request;
}

int stream_write(struct reporter *request, const struct iovec *parts, size_t count)
{
    reporter_await(request, NOTICE(WRITTEN));
    const int error = STREAM_CALL(write, request->stream, reporter_native(request), parts, count);
    if (error < 0)
        reporter_await(request, 0);
    return unless_unsupported(error, "streams->write");
}

int64_t stream_try_write(struct reporter *stream, const void *bytes, size_t count)
{
    if (stream->loop->adapter->streams->try_write == NULL)
        return -EAGAIN;
    return STREAM_CALL(try_write, stream, bytes, count);
}

int stream_shutdown(struct reporter *stream)
{
    await_also(stream, NOTICE(SHUT_DOWN));
    const int answer = STREAM_CALL(shutdown, stream);
    if (answer != LC_LATER)
        await_no_more(stream, NOTICE(SHUT_DOWN));
    return unless_unsupported(answer, "streams->shutdown");
}

enum lc_answer stream_close(struct reporter *stream)
{
    if (stream->is_closed)
        return stream->awaited != 0 ? LC_LATER : LC_STOPPED;
    stream->is_closed = true;
    stream->tolerated = 0;
    await_also(stream, NOTICE(CLOSED));
    await_no_more(stream, ACCEPTING | NOTICE(READ));
    if (host_require_of_loop(STREAM_CALL(close, stream), "streams->close") != LC_STOPPED)
        return LC_LATER;
    for (struct reporter *each = stream; each != NULL; each = each->older_write)
        reporter_await(each, 0);
    return LC_STOPPED;
}

size_t stream_outstanding(const struct reporter *stream)
{
    size_t count = 0;
    for (const struct reporter *each = stream; each != NULL; each = each->older_write)
        count += (size_t)__builtin_popcount(
            each->awaited & (NOTICE(CONNECTED) | NOTICE(WRITTEN) | NOTICE(SHUT_DOWN)));
    return count;
}

int stream_descriptor(struct reporter *stream)
{
    return host_require_of_loop(STREAM_CALL(descriptor, stream), "streams->descriptor");
}
