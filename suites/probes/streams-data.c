/* Streams: the bytes, the completion of writes, and stopping reads. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "suites/probes/streams.h"

static void require_count(size_t got, size_t sent)
{
    if (got != sent)
        probe_fail("stream-bytes", "%zu bytes arrived, of %zu that were sent", got, sent);
}

/* The close lets a peer that is short of bytes see the end, and not wait for ever. */
static void logs_write_and_closes(struct reporter *request, const struct notice *notice)
{
    logs_write(request, notice);
    stream_close(request->stream);
}

/* ---- Bytes ---- */

PROBE("streams", large_write_arrives_whole, "stream-bytes stream-write",
      "One write of many times the socket's buffer arrives whole, through short writes",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_INET, NULL);
    write_pattern(connection->stream, 0, LARGE, logs_write_and_closes);
    start_draining(connection, SIZE_MAX);
    loop_run(loop);
    require_count(finish_draining(), LARGE);
    probe_expect("written");
}

PROBE("streams", gathered_write_keeps_its_parts_in_order, "stream-bytes",
      "A write of 16 parts of uneven sizes is taken up again in the middle of a part",
      NEEDS(STREAM))
{
    static struct iovec parts[LC_MAX_PARTS];
    size_t total = 0;
    for (size_t i = 0; i < LC_MAX_PARTS; i++) {
        parts[i] = (struct iovec){(void *)pattern(total), i % 3 == 0 ? 1 : 40000 + 1001 * i};
        total += parts[i].iov_len;
    }
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    struct reporter *request = stream_new_write(connection->stream, logs_write_and_closes, NULL);
    probe_require(stream_write(request, parts, LC_MAX_PARTS) == 0, "the write was refused");
    start_draining(connection, SIZE_MAX);
    loop_run(loop);
    require_count(finish_draining(), total);
    probe_expect("written");
}

static void *sends_and_closes(void *data)
{
    const struct connection *connection = data;
    send_pattern(connection->peer, 0, LARGE);
    close(connection->peer);
    return NULL;
}

PROBE("streams", large_input_arrives_whole, "stream-bytes stream-end",
      "Input of many times the socket's buffer arrives whole, and then its end", NEEDS(STREAM))
{
    struct connection *connection = open_connection(loop, AF_INET, reads_pattern);
    stream_start_reading(connection->stream);
    pthread_detach(start_thread(sends_and_closes, connection));
    loop_run(loop);
    require_count(connection->received, LARGE);
    probe_expect("end");
}

PROBE("streams", pipe_carries_bytes, "stream-bytes stream-end",
      "Both ends of a pipe work as streams, and to close one ends the other", NEEDS(STREAM))
{
    static struct connection reader;
    int fds[2];
    host_require(pipe2(fds, O_NONBLOCK | O_CLOEXEC) < 0 ? -errno : 0, "open a pipe");
    struct reporter *writer = new_stream(loop, NULL, NULL);
    reader.stream = new_stream(loop, reads_pattern, &reader);
    stream_open(reader.stream, fds[0]);
    stream_open(writer, fds[1]);
    stream_start_reading(reader.stream);
    write_pattern(writer, 0, LARGE, logs_write_and_closes);
    loop_run(loop);
    require_count(reader.received, LARGE);
    probe_expect("written end");
}

static void *sends_then_drains(void *data)
{
    const struct connection *connection = data;
    send_pattern(connection->peer, 0, LARGE);
    require_count(receive_pattern(connection->peer, LARGE), LARGE);
    close(connection->peer);
    return NULL;
}

PROBE("streams", blocked_write_does_not_hold_up_reading, "stream-bytes",
      "A stream reads on while its write waits, for a peer that sends everything before it reads",
      NEEDS(STREAM))
{
    struct connection *connection = open_connection(loop, AF_UNIX, reads_pattern);
    write_pattern(connection->stream, 0, LARGE, NULL);
    stream_start_reading(connection->stream);
    pthread_detach(start_thread(sends_then_drains, connection));
    loop_run(loop);
    require_count(connection->received, LARGE);
    probe_expect("end");
}

PROBE("streams", direct_write_does_not_overtake, "stream-bytes",
      "A write without a request stays behind a queued one, though the socket has room again",
      NEEDS(STREAM) | NEEDS(WRITE_QUEUE))
{
    if (loop->adapter->streams->try_write == NULL)
        host_unsupported("the adapter has no try_write");
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    write_pattern(connection->stream, 0, LARGE / 4, logs_write);
    start_draining(connection, LARGE / 4);
    await_events(connection->fd, POLLOUT);
    stream_try_write(connection->stream, pattern(LARGE / 4), 100);
    loop_run(loop);
    finish_draining();
    probe_expect("written");
}

/* ---- The completion of writes ---- */

enum {
    QUEUED_WRITES = 200
};

static struct reporter *requests[QUEUED_WRITES];
static size_t completed;

static void completes_in_order(struct reporter *request, const struct notice *notice)
{
    probe_require(notice->result == 0, "a write to an open connection failed");
    probe_require(request == requests[completed], "a later write completed before number %zu",
                  completed + 1);
    if (++completed == QUEUED_WRITES)
        stream_close(request->stream);
}

PROBE("streams", queued_writes_complete_in_order, "stream-write stream-bytes",
      "200 writes, some tiny and some too large for the buffer, each complete once and in order",
      NEEDS(STREAM) | NEEDS(WRITE_QUEUE))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, NULL);
    size_t total = 0;
    for (size_t i = 0; i < QUEUED_WRITES; i++) {
        const size_t size = i % 50 == 10 ? LARGE / 4 : 1 + i;
        requests[i] = write_pattern(connection->stream, total, size, completes_in_order);
        total += size;
    }
    start_draining(connection, SIZE_MAX);
    loop_run(loop);
    probe_require(completed == QUEUED_WRITES, "the loop ended after %zu of %d writes", completed,
                  QUEUED_WRITES);
    require_count(finish_draining(), total);
}

static void lets_peer_read(struct handle *timer, unsigned events)
{
    probe_log("draining");
    start_draining(timer->data, LARGE);
}

PROBE("streams", write_completes_only_when_sent, "stream-write",
      "A write to a peer that does not read stays outstanding, and so keeps the loop alive",
      NEEDS(STREAM))
{
    struct connection *connection = open_connection(loop, AF_INET, NULL);
    write_pattern(connection->stream, 0, LARGE, logs_write);
    after(loop, A_WHILE, lets_peer_read, connection);
    loop_run(loop);
    probe_expect("draining written");
}

PROBE("streams", write_that_fits_calls_back_later, "run-to-completion stream-write",
      "A write that the socket takes at once still completes from the loop", NEEDS(STREAM))
{
    write_pattern(open_connection(loop, AF_INET, NULL)->stream, 0, 1, logs_write);
    probe_log("returned");
    loop_run(loop);
    probe_expect("returned written");
}

/* ---- Stopping reads ---- */

enum {
    SMALL = 1000
};

static void reads_until_complete(struct reporter *stream, const struct notice *notice)
{
    const struct connection *connection = stream->data;
    if (takes_data(stream, notice) && connection->received == SMALL) {
        probe_log("read");
        stream_stop_reading(stream);
    }
}

static void resumes_reading(struct handle *timer, unsigned events)
{
    const struct connection *connection = timer->data;
    int waiting = 0;
    ioctl(connection->fd, FIONREAD, &waiting);
    probe_require(waiting == SMALL, "the library took input from a stream that was not reading");
    probe_log("resumed");
    stream_start_reading(connection->stream);
}

static void sends_to_stopped_stream(struct handle *timer, unsigned events)
{
    const struct connection *connection = timer->data;
    send_pattern(connection->peer, 0, SMALL);
    after_now(timer->loop, A_WHILE, resumes_reading, connection);
}

static void stops_reading(struct handle *timer, unsigned events)
{
    const struct connection *connection = timer->data;
    stream_stop_reading(connection->stream);
    after_now(timer->loop, LC_MS, sends_to_stopped_stream, connection);
}

PROBE("streams", stopped_stream_leaves_input_in_the_kernel, "stream-read-stop",
      "Input for a stream that has stopped reading waits in the socket, until it reads again",
      NEEDS(STREAM))
{
    const struct connection *connection = open_connection(loop, AF_UNIX, reads_until_complete);
    stream_start_reading(connection->stream);
    after(loop, LC_MS, stops_reading, connection);
    loop_run(loop);
    probe_expect("resumed read");
}

static void starts_reading(struct handle *timer, unsigned events)
{
    stream_start_reading(timer->data);
}

static void pauses_after_each_read(struct reporter *stream, const struct notice *notice)
{
    static struct handle *pause;
    if (pause != NULL)
        handle_stop(pause);
    if (!takes_data(stream, notice))
        return;
    stream_stop_reading(stream);
    pause = after(stream->loop, LC_MS, starts_reading, stream);
}

PROBE("streams", pausing_loses_no_input, "stream-read-stop stream-bytes",
      "A stream that stops in each read callback, with more input waiting, is silent until it "
      "starts again and loses nothing",
      NEEDS(STREAM))
{
    struct connection *connection = open_connection(loop, AF_UNIX, pauses_after_each_read);
    stream_start_reading(connection->stream);
    pthread_detach(start_thread(sends_and_closes, connection));
    loop_run(loop);
    require_count(connection->received, LARGE);
    probe_expect("end");
}

static struct connection *pair[2];

static void stops_both(struct reporter *stream, const struct notice *notice)
{
    stream_stop_reading(pair[0]->stream);
    stream_stop_reading(pair[1]->stream);
    after(stream->loop, A_WHILE, does_nothing, NULL);
}

PROBE("streams", reading_stopped_within_a_batch, "stream-read-stop",
      "Of two streams with input, the first to be called stops the other", NEEDS(STREAM))
{
    for (size_t i = 0; i < 2; i++) {
        pair[i] = open_connection(loop, AF_UNIX, stops_both);
        send_pattern(pair[i]->peer, 0, 1);
        stream_start_reading(pair[i]->stream);
    }
    loop_run(loop);
    probe_require(pair[0]->stream->awaited == 0, "the loop ended with input unread");
}
