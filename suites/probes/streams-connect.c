/* Streams: connecting and accepting. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "suites/probes/streams.h"

enum {
    BACKLOG = 100,
    WAITING = 64,
};

static struct endpoint endpoint;
static struct reporter *listener;
static unsigned accepted;

static void start_listening(struct loop *loop, int family, notice_fn *callback)
{
    endpoint = bind_endpoint(family, BACKLOG);
    listener = new_stream(loop, callback, NULL);
    stream_listen(listener, endpoint.fd, BACKLOG);
}

/* Returns NULL for a notice that is not a connection. */
static struct reporter *take_connection(const struct notice *notice, notice_fn *callback,
                                        void *data)
{
    if (notice->kind != LC_CONNECTION || notice->result < 0)
        return NULL;
    struct reporter *stream = new_stream(listener->loop, callback, data);
    stream_accept(listener, stream, notice);
    accepted++;
    return stream;
}

/* ---- Connecting ---- */

static struct connection server_side;

static void accepts_one_reader(struct reporter *self, const struct notice *notice)
{
    server_side.stream = take_connection(notice, reads_pattern, &server_side);
    if (server_side.stream == NULL)
        return;
    stream_start_reading(server_side.stream);
    stream_close(listener);
}

static void closes_when_written(struct reporter *request, const struct notice *notice)
{
    stream_close(request->stream);
}

static void writes_when_connected(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_CONNECTED)
        return;
    probe_require(notice->result == 0, "the connect failed: %s", strerror((int)-notice->result));
    probe_log("connected");
    shrink_buffers(stream_descriptor(stream));
    write_pattern(stream, 0, LARGE, closes_when_written);
}

static void connect_to_own_listener(struct loop *loop, int family)
{
    start_listening(loop, family, accepts_one_reader);
    const int error = stream_connect(new_stream(loop, writes_when_connected, NULL), &endpoint.any,
                                     endpoint.length);
    probe_require(error == 0, "the connect failed: %s", strerror(-error));
    loop_run(loop);
    probe_expect("connected end");
    if (server_side.received != LARGE)
        probe_fail("stream-bytes", "%zu of %d bytes arrived", server_side.received, LARGE);
}

PROBE("streams", tcp_client_reaches_its_own_server, "stream-connect stream-accept",
      "One loop connects, accepts and carries data over TCP", NEEDS(STREAM))
{
    connect_to_own_listener(loop, AF_INET);
}

PROBE("streams", unix_client_reaches_its_own_server, "stream-connect stream-accept",
      "One loop connects, accepts and carries data over a Unix socket", NEEDS(STREAM))
{
    connect_to_own_listener(loop, AF_UNIX);
}

/* The stream stays open for a while, so that a second report would be seen. */
static void logs_connect(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_CONNECTED)
        return;
    probe_log(notice->result < 0 ? "failed" : "connected");
    after(stream->loop, A_WHILE, closes_stream, stream);
}

static void require_refusal(struct loop *loop, int family)
{
    endpoint = bind_endpoint(family, -1);
    struct reporter *stream = new_stream(loop, logs_connect, NULL);
    if (stream_connect(stream, &endpoint.any, endpoint.length) < 0)
        logs_connect(stream, &(struct notice){.kind = LC_CONNECTED, .result = -1});
    loop_run(loop);
    probe_expect("failed");
}

PROBE("streams", refused_tcp_connect_reports_once, "stream-connect",
      "A connect to a port on which nobody listens fails once", NEEDS(STREAM))
{
    require_refusal(loop, AF_INET);
}

PROBE("streams", refused_unix_connect_reports_once, "stream-connect",
      "A connect that the kernel refuses within the call fails once", NEEDS(STREAM))
{
    require_refusal(loop, AF_UNIX);
}

static void must_be_connected(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_CONNECTED)
        return;
    struct sockaddr_un peer;
    socklen_t length = sizeof peer;
    probe_require(notice->result < 0 ||
                      getpeername(stream_descriptor(stream), (void *)&peer, &length) == 0,
                  "the connect reported success, but the socket is not connected");
    probe_note(notice->result < 0 ? "the connect failed" : "the connect waited for room");
    stream_close(stream);
}

static void empties_backlog(struct handle *timer, unsigned events)
{
    for (int fd; (fd = accept4(endpoint.fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(fd);
}

PROBE("streams", full_backlog_is_no_success, "stream-connect",
      "A Unix connect to a full backlog fails or waits, and never reports a success that is none",
      NEEDS(STREAM))
{
    endpoint = bind_endpoint(AF_UNIX, 0);
    while (try_dial(&endpoint) >= 0)
        continue;
    struct reporter *stream = new_stream(loop, must_be_connected, NULL);
    if (stream_connect(stream, &endpoint.any, endpoint.length) < 0)
        stream_close(stream);
    after(loop, A_WHILE, empties_backlog, NULL);
    loop_run(loop);
    probe_require(stream->is_closed, "the loop ended before the connect had reported");
}

/* ---- Accepting ---- */

static void accepts_all(struct reporter *self, const struct notice *notice)
{
    if (take_connection(notice, NULL, NULL) != NULL && accepted == WAITING)
        after(self->loop, A_WHILE, closes_stream, listener);
}

PROBE("streams", every_waiting_connection_is_accepted, "stream-accept",
      "64 connections that all wait before the first poll are each accepted once", NEEDS(STREAM))
{
    start_listening(loop, AF_UNIX, accepts_all);
    for (int i = 0; i < WAITING; i++)
        dial(&endpoint);
    loop_run(loop);
    probe_require(accepted == WAITING, "%u of %d connections were accepted", accepted, WAITING);
}

static void accepts_one_and_closes(struct reporter *self, const struct notice *notice)
{
    if (take_connection(notice, NULL, NULL) == NULL)
        return;
    stream_close(listener);
    after(self->loop, A_WHILE, does_nothing, NULL);
}

PROBE("streams", closed_listener_accepts_no_more, "stream-close",
      "A listener that is closed in its callback leaves the other connections, and its socket goes",
      NEEDS(STREAM))
{
    start_listening(loop, AF_UNIX, accepts_one_and_closes);
    for (int i = 0; i < 3; i++)
        dial(&endpoint);
    loop_run(loop);
    probe_require(accepted == 1, "%u connections were accepted", accepted);
    probe_require(try_dial(&endpoint) == -ECONNREFUSED, "the closed listener's socket is open");
}

/* ---- Running out of descriptors ---- */

static struct rlimit usual_limit;
static bool is_short_of_descriptors;

static void set_descriptor_limit(struct rlimit limit)
{
    host_require(setrlimit(RLIMIT_NOFILE, &limit) < 0 ? -errno : 0, "limit descriptors");
}

/* Descriptors below the limit are all in use from here on. One that the library closes, as libuv
 * does its reserve, is free for it again. */
static void use_up_descriptors(void)
{
    host_intend_shortage();
    getrlimit(RLIMIT_NOFILE, &usual_limit);
    const int lowest_free = quiet_descriptor();
    close(lowest_free);
    set_descriptor_limit((struct rlimit){(rlim_t)lowest_free, usual_limit.rlim_max});
    is_short_of_descriptors = true;
}

static void resumes_accepting(struct handle *timer, unsigned events)
{
    if (!listener->is_closed)
        stream_resume_accepting(listener);
}

/* Where the library has stopped, the program decides when to try again. */
static void accepts_under_shortage(struct reporter *self, const struct notice *notice)
{
    if (notice->kind == LC_ACCEPT_STOPPED) {
        probe_note("the library leaves the pause after the error to the program");
        after_now(self->loop, 5 * A_WHILE, resumes_accepting, NULL);
    }
    if (take_connection(notice, NULL, NULL) != NULL && !is_short_of_descriptors)
        stream_close(listener);
}

/* The client's socket is made first, and the listener has had a turn to set itself up. */
static void connect_under_shortage(void)
{
    const int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    use_up_descriptors();
    host_require(connect(client, &endpoint.any, endpoint.length) < 0 ? -errno : 0, "connect");
}

static void ends_shortage(struct handle *timer, unsigned events)
{
    set_descriptor_limit(usual_limit);
    is_short_of_descriptors = false;
    if (timer->data != NULL)
        stream_close(timer->data);
    else
        probe_require(try_dial(&endpoint) >= 0, "the socket listens no more");
}

static void begins_shortage_and_rests(struct handle *timer, unsigned events)
{
    connect_under_shortage();
    require_rest(timer->loop, ends_shortage, listener);
}

PROBE("streams", accept_rests_without_descriptors, "sleeps-when-idle stream-accept",
      "A listener does not spin while accept fails with EMFILE", NEEDS(STREAM))
{
    start_listening(loop, AF_UNIX, accepts_under_shortage);
    after(loop, LC_MS, begins_shortage_and_rests, NULL);
    loop_run(loop);
}

static void begins_shortage(struct handle *timer, unsigned events)
{
    connect_under_shortage();
    after_now(timer->loop, A_WHILE, ends_shortage, NULL);
}

PROBE("streams", accept_recovers_with_descriptors, "stream-accept",
      "After accept has failed with EMFILE, a listener takes connections again", NEEDS(STREAM))
{
    start_listening(loop, AF_UNIX, accepts_under_shortage);
    after(loop, LC_MS, begins_shortage, NULL);
    loop_run(loop);
    probe_require(listener->is_closed, "the loop ended with a connection waiting");
}
