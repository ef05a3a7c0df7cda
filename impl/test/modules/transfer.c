/* Streams: errors, pipes, gathered writes, continuous reading, and moving between loops. */
#include <fcntl.h>
#include <sys/resource.h>

#include "ops.h"

static char large[16 << 20]; /* more than a socket holds */
static pl_stream one, other;

/* Opens `one` on a TCP connection, and returns the peer's descriptor. */
static int open_tcp(void)
{
    pl_address address;
    const int listener = listen_on_loopback(&address), peer = socket(AF_INET, SOCK_STREAM, 0);
    assert_ok(connect(peer, &address.any, address.size));
    fcntl(listener, F_SETFL, 0);
    assert_ok(pl_stream_open(&one, accept(listener, NULL, NULL)));
    close(listener);
    return peer;
}

static void reset(int peer)
{
    const struct linger at_once = {.l_onoff = 1};
    assert_ok(setsockopt(peer, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
    close(peer);
}

static void close_both(pl_loop *loop)
{
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
}

ASYNC_TEST(stream, a_reset_is_an_error_for_reads_and_writes_whichever_meets_it_first)
{
    char byte;
    for (int first = 0; first < 3; first++) {
        const int peer = open_tcp();
        pl_op read = {0}, write = {0};
        if (first != 0)
            pl_stream_read(loop, &read, &one, &byte, 1);
        if (first != 1)
            pl_stream_write(loop, &write, &one, large, sizeof large);
        reset(peer);
        assert_is(pl_await_op(self, &read), first != 0 ? -ECONNRESET : 0);
        assert_is(pl_await_op(self, &write), first != 1 ? -ECONNRESET : 0);
        assert_is(AWAIT(pl_stream_read, &one, &byte, 1), -ECONNRESET);
        assert_is(AWAIT(pl_stream_write, &one, "x", 1), -ECONNRESET);
        close_both(loop);
    }
}

ASYNC_TEST(stream, bytes_that_came_before_a_reset_are_read_before_its_error)
{
    const int peer = open_tcp();
    char text[8];
    assert_is(send(peer, "abc", 3, 0), 3);
    pl_stream_write(loop, op, &one, large, sizeof large);
    reset(peer);
    assert_is(pl_await_op(self, op), -ECONNRESET);
    assert_is(AWAIT(pl_stream_read, &one, text, sizeof text), 3);
    assert_is(AWAIT(pl_stream_read, &one, text, sizeof text), -ECONNRESET);
    close_both(loop);
}

ASYNC_TEST(stream, an_accept_is_retried_after_an_error_of_the_new_connection)
{
    const int errors[] = {ECONNABORTED, EHOSTDOWN,   EHOSTUNREACH, ENETDOWN, ENETUNREACH,
                          ENONET,       ENOPROTOOPT, EOPNOTSUPP,   EPROTO};
    pl_address address;
    assert_ok(pl_stream_open(&other, listen_on_loopback(&address)));
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        assert_ok(AWAIT(pl_stream_connect, &one, &address));
        fail_next_call_with("accept4", errors[i]);
        assert_ok(close((int)AWAIT(pl_stream_accept, &other)));
        cr_assert(stop_failing() != NULL);
        pl_stream_close(loop, NULL, &one);
    }
    close_both(loop);
}

ASYNC_TEST(stream, an_accept_on_a_datagram_socket_is_an_error)
{
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    assert_is(send(ends[1], "x", 1, 0), 1);
    assert_ok(pl_stream_open(&one, ends[0]) | pl_stream_open(&other, ends[1]));
    assert_is(AWAIT(pl_stream_accept, &one), -EOPNOTSUPP);
    close_both(loop);
}

static void open_pipe(pl_stream *reader, pl_stream *writer)
{
    int ends[2];
    assert_ok(pipe(ends));
    assert_ok(pl_stream_open(reader, ends[0]) | pl_stream_open(writer, ends[1]));
}

ASYNC_TEST(stream, a_pipe_carries_more_than_it_holds_and_a_shutdown_ends_it)
{
    static char bytes[65536];
    int64_t total = 0, size;
    open_pipe(&one, &other);
    pl_stream_write(loop, noting("write"), &other, large, 1 << 20);
    pl_stream_shutdown(loop, noting("shutdown"), &other);
    while ((size = AWAIT(pl_stream_read, &one, bytes, sizeof bytes)) > 0)
        total += size;
    cr_assert(size == 0 && total == 1 << 20);
    assert_is(AWAIT(pl_stream_write, &other, "x", 1), -EPIPE);
    assert_trace("write:1048576 shutdown:0");
    close_both(loop);
}

ASYNC_TEST(stream, a_broken_pipe_is_an_error_and_leaves_the_signal_as_it_was)
{
    sigset_t pipe_signal, pending;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    signal(SIGPIPE, SIG_DFL);
    for (int was_pending = 0; was_pending <= 1; was_pending++) {
        if (was_pending) {
            sigprocmask(SIG_BLOCK, &pipe_signal, NULL);
            raise(SIGPIPE);
        }
        open_pipe(&one, &other);
        pl_stream_close(loop, NULL, &one);
        assert_is(AWAIT(pl_stream_write, &other, "x", 1), -EPIPE);
        sigpending(&pending);
        assert_is(sigismember(&pending, SIGPIPE), was_pending);
        close_both(loop);
    }
}

/* As when the standard output is redirected. */
ASYNC_TEST(stream, a_write_that_fills_a_file_gives_the_cause)
{
    struct rlimit limit;
    assert_ok(getrlimit(RLIMIT_FSIZE, &limit));
    assert_ok(pl_stream_open(&one, open(scratch_path(), O_WRONLY | O_CREAT, 0600)));
    remove_scratch();
    assert_is(AWAIT(pl_stream_write, &one, large, 100000), 100000);
    assert_ok(setrlimit(RLIMIT_FSIZE, &(struct rlimit){150000, limit.rlim_max}));
    const int64_t result = AWAIT(pl_stream_write, &one, large, 100000);
    assert_ok(setrlimit(RLIMIT_FSIZE, &limit));
    assert_is(result, -EFBIG);
    close_both(loop);
}

/* There are more parts than one call takes, some are empty, and the socket fills up within one. */
ASYNC_TEST(stream, a_gathered_write_arrives_whole_and_in_order)
{
    static struct iovec parts[2000];
    static char received[4 << 20];
    size_t total = 0, used = 0;
    seed_random(1);
    for (size_t i = 0; i < sizeof received; i++)
        large[i] = (char)random_below(256);
    for (size_t i = 0; i < 2000; i++) {
        parts[i] = (struct iovec){large + total, random_below(4) == 0 ? 0 : random_below(2000)};
        total += parts[i].iov_len;
    }
    pl_op write = {0};
    open_pair(&one, &other);
    pl_stream_writev(loop, &write, &one, parts, 2000);
    assert_is(pl_stream_try_write(&one, "x", 1), -EAGAIN);
    while (used < total)
        used += (size_t)AWAIT(pl_stream_read, &other, received + used, 1 + random_below(100000));
    assert_is(pl_await_op(self, &write), total);
    cr_assert(used == total && memcmp(received, large, total) == 0);
    assert_ok(AWAIT(pl_stream_writev, &one, NULL, 0));
    close_both(loop);
}

LOOP_TEST(stream, a_try_takes_what_fits_and_keeps_an_error)
{
    assert_is(pl_stream_try_write(&one, "x", 1), -EBADF);
    open_pair(&one, &other);
    const int64_t taken = pl_stream_try_write(&one, large, sizeof large);
    cr_assert(taken > 0 && taken < (int64_t)sizeof large);
    assert_is(pl_stream_try_write(&one, large, sizeof large), -EAGAIN);
    pl_stream_close(loop, NULL, &other);
    const int64_t error = pl_stream_try_write(&one, "x", 1);
    cr_assert(error == -EPIPE || error == -ECONNRESET);
    assert_is(pl_stream_try_write(&one, "x", 1), error);
    close_both(loop);
}

static void note_data(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes, void *data)
{
    if (size > 0)
        note("%.*s", (int)size, (const char *)bytes);
    else
        note_result(data, size);
}

LOOP_TEST(stream, continuous_reading_lasts_until_a_stop_the_end_or_an_error)
{
    char byte;
    assert_is(pl_stream_read_start(loop, &one, note_data, "end"), -EBADF);
    open_pair(&one, &other);
    assert_ok(pl_stream_read_start(loop, &one, note_data, "end"));
    assert_is(pl_stream_read_start(loop, &one, NULL, NULL), -EBUSY);
    pl_stream_read(loop, noting("read"), &one, &byte, 1);
    pl_stream_try_write(&other, "a", 1);
    assert_is(pl_run_once(loop), 1);
    pl_stream_try_write(&other, "b", 1);
    pl_stream_read_stop(&one);
    assert_run(loop, "read:EBUSY a");
    pl_stream_close(loop, NULL, &other);
    assert_ok(pl_stream_read_start(loop, &one, note_data, "end"));
    assert_run(loop, "b end:0");
    close_both(loop);

    reset(open_tcp());
    assert_ok(pl_stream_read_start(loop, &one, note_data, "end"));
    assert_run(loop, "end:ECONNRESET");
    close_both(loop);
}

static void close_and_free(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes,
                           void *data)
{
    note_result("data", size);
    pl_stream_close(loop, NULL, stream);
    free(stream);
}

LOOP_TEST(stream, a_data_callback_may_free_its_stream_though_more_is_waiting)
{
    pl_stream *stream = zeroed(sizeof *stream);
    open_pair(stream, &other);
    cr_assert(pl_stream_try_write(&other, large, sizeof large) > 65536);
    assert_ok(pl_stream_read_start(loop, stream, close_and_free, NULL));
    assert_run(loop, "data:65536");
    close_both(loop);
}

LOOP_TEST(stream, an_idle_one_may_move_to_another_loop_and_a_busy_one_may_not)
{
    char byte;
    open_pair(&one, &other);
    pl_stream_try_write(&other, "abc", 3);
    for (int i = 0; i < 2; i++) {
        pl_loop *own;
        assert_ok(pl_loop_new(&own));
        pl_stream_read(own, noting("read"), &one, &byte, 1);
        pl_stream_write(loop, noting("elsewhere"), &one, "x", 1);
        assert_run(loop, "elsewhere:EXDEV");
        assert_ok(pl_run_once(own));
        assert_trace("read:1");
        assert_ok(pl_loop_free(own));
    }
    pl_stream_read(loop, noting("read"), &one, &byte, 1);
    assert_run(loop, "read:1");
    assert_is(byte, 'c');
    close_both(loop);
}
