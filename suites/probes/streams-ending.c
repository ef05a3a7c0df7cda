/* Streams: how they end, by a shutdown, a reset or a close. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "suites/probes/streams.h"

enum {
    SMALL = 1000,
    QUEUED_WRITES = 4,
};

static void queue_large_writes(struct reporter *stream, notice_fn *callback)
{
    for (size_t i = 0; i < QUEUED_WRITES; i++)
        write_pattern(stream, i * (LARGE / 2), LARGE / 2, callback);
}

/* ---- Shutting down, and the peer's end ---- */

static void logs_shutdown(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind == LC_SHUT_DOWN)
        probe_log(notice->result == 0 ? "shut" : "failed");
    reads_pattern(stream, notice);
}

static void shut_down(struct reporter *stream)
{
    const int answer = stream_shutdown(stream);
    probe_require(answer >= 0, "the shutdown was refused: %s", strerror(-answer));
    if (answer == LC_STOPPED)
        probe_log("shut");
}

PROBE("streams", shutdown_follows_queued_writes, "stream-shutdown",
      "A shutdown waits for the writes before it, and the peer gets all of them and then the end",
      NEEDS(STREAM) | NEEDS(WRITE_QUEUE) | NEEDS(SHUTDOWN))
{
    const struct connection *connection = open_connection(loop, AF_INET, logs_shutdown);
    queue_large_writes(connection->stream, logs_write);
    shut_down(connection->stream);
    start_draining(connection, SIZE_MAX);
    loop_run(loop);
    probe_expect("written written written written shut");
    const size_t received = finish_draining();
    probe_require(received == PATTERN_SIZE, "the end came after %zu of %d bytes", received,
                  PATTERN_SIZE);
}

PROBE("streams", reading_goes_on_after_a_shutdown, "stream-shutdown",
      "A stream that has shut down still gets the answer that its peer sends at the end",
      NEEDS(STREAM) | NEEDS(SHUTDOWN))
{
    const struct connection *connection = open_connection(loop, AF_INET, logs_shutdown);
    shut_down(connection->stream);
    loop_run(loop);
    probe_require(receive_pattern(connection->peer, SIZE_MAX) == 0, "the peer got data");
    send_pattern(connection->peer, 0, SMALL);
    close(connection->peer);
    stream_start_reading(connection->stream);
    loop_run(loop);
    probe_expect("shut end");
    probe_require(connection->received == SMALL, "the answer was lost");
}

static void answers_the_end(struct reporter *stream, const struct notice *notice)
{
    if (takes_data(stream, notice))
        return;
    write_pattern(stream, 0, LARGE, logs_write);
    start_draining(stream->data, LARGE);
}

PROBE("streams", writing_goes_on_after_the_peers_end, "stream-end",
      "A stream whose peer has shut down can still send it a large answer", NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, answers_the_end);
    shutdown(connection->peer, SHUT_WR);
    stream_start_reading(connection->stream);
    loop_run(loop);
    probe_expect("end written");
    probe_require(finish_draining() == LARGE, "the answer was cut short");
}

PROBE("streams", input_outlasts_the_peers_close, "stream-end",
      "When input and a hang-up are both there at the first poll, all the input comes first",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, reads_pattern);
    /* More than one read's worth, as far as the machine's limit on buffers allows. */
    setsockopt(connection->peer, SOL_SOCKET, SO_SNDBUF, &(int){LARGE}, sizeof(int));
    const ssize_t sent = write(connection->peer, pattern(0), LARGE / 3);
    close(connection->peer);
    stream_start_reading(connection->stream);
    loop_run(loop);
    probe_expect("end");
    probe_require((ssize_t)connection->received == sent, "the end came after %zu of %zd bytes",
                  connection->received, sent);
}

static void rests_at_the_end(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind == LC_READ && !takes_data(stream, notice))
        require_rest(stream->loop, closes_stream, stream);
}

PROBE("streams", half_open_socket_sleeps, "sleeps-when-idle stream-end",
      "A loop sleeps beside a socket whose peer has shut down, and whose own write has to wait",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, rests_at_the_end);
    write_pattern(connection->stream, 0, LARGE, NULL);
    shutdown(connection->peer, SHUT_WR);
    stream_start_reading(connection->stream);
    loop_run(loop);
    probe_expect("end");
}

static void resets_peer(struct handle *timer, unsigned events)
{
    const struct connection *connection = timer->data;
    reset(connection->peer);
    await_events(connection->fd, 0);
}

static void stops_reading_and_rests(struct handle *timer, unsigned events)
{
    const struct connection *connection = timer->data;
    stream_stop_reading(connection->stream);
    resets_peer(timer, events);
    require_rest(timer->loop, closes_stream, connection->stream);
}

PROBE("streams", paused_socket_sleeps_after_a_reset, "sleeps-when-idle",
      "A loop sleeps beside a socket that has stopped reading, though the kernel flags its error",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, NULL);
    stream_start_reading(connection->stream);
    after(loop, LC_MS, stops_reading_and_rests, connection);
    loop_run(loop);
}

/* ---- Resets ---- */

static void must_not_end(struct reporter *stream, const struct notice *notice)
{
    probe_require(takes_data(stream, notice) || notice->result < 0,
                  "the connection was reset, but the stream reported a clean end of its input");
}

PROBE("streams", reset_is_an_error, "stream-reset",
      "A reader whose peer resets the connection gets an error, and not the end", NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, must_not_end);
    stream_start_reading(connection->stream);
    after(loop, LC_MS, resets_peer, connection);
    loop_run(loop);
    probe_expect("error");
}

PROBE("streams", reset_after_data_is_an_error, "stream-reset",
      "When data and a reset are both there at one poll, the data is not followed by a clean end",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, must_not_end);
    send_pattern(connection->peer, 0, SMALL);
    await_events(connection->fd, POLLIN);
    reset(connection->peer);
    await_events(connection->fd, 0);
    stream_start_reading(connection->stream);
    loop_run(loop);
    probe_expect("error");
}

PROBE("streams", reset_fails_a_blocked_write, "stream-reset",
      "A write that waits for room fails when the peer resets the connection", NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, NULL);
    write_pattern(connection->stream, 0, LARGE, logs_write);
    after(loop, LC_MS, resets_peer, connection);
    loop_run(loop);
    probe_expect("failed");
}

PROBE("streams", reset_fails_every_queued_write, "stream-reset stream-write",
      "After a reset, each write in the queue fails once", NEEDS(STREAM) | NEEDS(WRITE_QUEUE))
{
    const struct connection *connection = open_connection(loop, AF_INET, NULL);
    queue_large_writes(connection->stream, logs_write);
    after(loop, LC_MS, resets_peer, connection);
    loop_run(loop);
    probe_expect("failed failed failed failed");
}

PROBE("streams", write_to_a_closed_peer_fails, "stream-reset",
      "A write to a Unix socket whose peer has gone fails, at once or in its callback",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    const struct iovec part = {(void *)pattern(0), SMALL};
    close(connection->peer);
    if (stream_write(stream_new_write(connection->stream, logs_write, NULL), &part, 1) < 0)
        probe_log("failed");
    loop_run(loop);
    probe_expect("failed");
}

/* ---- Closing. judge_notice checks that nothing comes twice, or after the close callback. ---- */

/* The library may close the descriptor from its loop, so call this once that has run. */
static void require_closed(const struct connection *connection)
{
    probe_require(connection->stream->awaited == 0 && stream_outstanding(connection->stream) == 0,
                  "the loop ended before the close and each operation had called back");
    struct pollfd peer = {.fd = connection->peer};
    while (poll(&peer, 1, 0) < 0)
        continue;
    probe_require(peer.revents & POLLHUP, "the stream was closed, but its socket is still open");
}

static void close_and_linger(struct reporter *stream)
{
    stream_close(stream);
    after(stream->loop, A_WHILE, does_nothing, NULL);
}

static void closes_and_lingers(struct handle *timer, unsigned events)
{
    close_and_linger(timer->data);
}

static void must_fail(struct reporter *request, const struct notice *notice)
{
    probe_require(notice->result < 0, "a write that the close had cut short reported success");
}

PROBE("streams", close_ends_a_blocked_write, "stream-close",
      "To close a stream ends its read and its waiting write, and closes the socket", NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    stream_start_reading(connection->stream);
    write_pattern(connection->stream, 0, LARGE, must_fail);
    after(loop, LC_MS, closes_and_lingers, connection->stream);
    loop_run(loop);
    require_closed(connection);
}

static void closes_from_write(struct reporter *request, const struct notice *notice)
{
    close_and_linger(request->stream);
}

PROBE("streams", close_from_a_write_callback_ends_the_queue, "stream-close",
      "When the first write's callback closes the stream, the writes and the shutdown behind it "
      "each end once, before the close callback",
      NEEDS(STREAM) | NEEDS(WRITE_QUEUE))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    write_pattern(connection->stream, 0, 1, closes_from_write);
    queue_large_writes(connection->stream, must_fail);
    if (loop->adapter->streams->shutdown != NULL)
        stream_shutdown(connection->stream);
    loop_run(loop);
    require_closed(connection);
}

static struct connection *pair[2];

static void closes_both(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind != LC_READ)
        return;
    probe_log("read");
    stream_close(pair[0]->stream);
    close_and_linger(pair[1]->stream);
}

PROBE("streams", close_within_a_batch, "stream-close",
      "Of two streams with input, the first to be called closes both, and neither reads again",
      NEEDS(STREAM))
{
    for (size_t i = 0; i < 2; i++) {
        pair[i] = open_connection(loop, AF_UNIX, closes_both);
        send_pattern(pair[i]->peer, 0, 20 * SMALL);
        stream_start_reading(pair[i]->stream);
    }
    loop_run(loop);
    probe_expect("read");
    require_closed(pair[0]);
    require_closed(pair[1]);
}

PROBE("streams", close_ends_a_connect, "stream-close stream-connect",
      "A stream that is closed while it connects ends the connect once, before the close callback",
      NEEDS(STREAM))
{
    const struct endpoint endpoint = bind_endpoint(AF_INET, 1);
    struct reporter *stream = new_stream(loop, NULL, NULL);
    probe_require(stream_connect(stream, &endpoint.any, endpoint.length) == 0,
                  "the connect was refused");
    close_and_linger(stream);
    loop_run(loop);
    probe_require(stream->awaited == 0, "the loop ended before the connect and the close had");
}
