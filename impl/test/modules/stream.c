#include <sys/resource.h>

#include "ops.h"

static char large[4 << 20]; /* more than a socket holds */
static pl_stream one, other, server;

static void close_all(pl_loop *loop)
{
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
    pl_stream_close(loop, NULL, &server);
}

static void connect_through(pl_loop *loop, pl_coroutine *self, pl_op *op, int listener)
{
    pl_address address;
    assert_ok(pl_address_of(&address, listener));
    assert_ok(pl_stream_open(&server, listener));
    assert_ok(AWAIT(pl_stream_connect, &one, &address));
    assert_is(pl_stream_open_nonblocking(&other, -1), -EBADF);
    assert_ok(pl_stream_open_nonblocking(&other, (int)AWAIT(pl_stream_accept, &server)));
    assert_is(AWAIT(pl_stream_connect, &one, &address), -EISCONN);
}

/* With every thread of the pool held, so that a use of it would hang. */
static void exchange_messages(pl_loop *loop, pl_coroutine *self, pl_op *op, int listener)
{
    char text[8] = "";
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    connect_through(loop, self, op, listener);
    assert_is(AWAIT(pl_stream_write, &one, "ping", 4), 4);
    assert_ok(AWAIT(pl_stream_shutdown, &one));
    assert_is(AWAIT(pl_stream_write, &one, "x", 1), -EPIPE);
    assert_is(AWAIT(pl_stream_read, &other, text, sizeof text), 4);
    cr_assert_str_eq(text, "ping");
    assert_ok(AWAIT(pl_stream_read, &other, text, sizeof text));
    assert_is(AWAIT(pl_stream_write, &other, "pong", 4), 4);
    assert_is(AWAIT(pl_stream_read, &one, text, sizeof text), 4);
    cr_assert_str_eq(text, "pong");
    close_all(loop);
    release_pool();
}

ASYNC_TEST(stream, works_over_ipv4)
{
    pl_address address;
    exchange_messages(loop, self, op, listen_on_loopback(&address));
    assert_is(AWAIT(pl_stream_read, &one, large, 1), -EBADF);
}

ASYNC_TEST(stream, works_over_ipv6)
{
    pl_address address;
    assert_ok(pl_address_ip(&address, "::1", 0));
    int listener = pl_listen(&address);
    if (listener == -EADDRNOTAVAIL || listener == -EAFNOSUPPORT)
        skip_test("this machine has no IPv6 loopback");
    exchange_messages(loop, self, op, listener);
}

ASYNC_TEST(stream, works_over_a_unix_path)
{
    pl_address address;
    assert_ok(pl_address_unix(&address, scratch_path()));
    exchange_messages(loop, self, op, pl_listen(&address));
    assert_is(pl_listen(&address), -EADDRINUSE);
    remove_scratch();
}

TEST(address, refuses_what_is_not_one)
{
    pl_address address;
    char path[109] = "";
    assert_is(pl_address_ip(&address, "localhost", 1), -EINVAL);
    assert_is(pl_address_ip(&address, "127.0.0.256", 1), -EINVAL);
    assert_is(pl_address_unix(&address, path), -EINVAL);
    assert_ok(pl_address_unix(&address, memset(path, 'a', 107)));
    assert_is(pl_address_port(&address), 0);
    assert_is(pl_address_unix(&address, memset(path, 'a', 108)), -ENAMETOOLONG);
    assert_is(pl_address_of(&address, -1), -EBADF);
}

LOOP_TEST(stream, an_error_known_at_once_arrives_in_the_pending_phase)
{
    pl_address missing;
    assert_ok(pl_address_unix(&missing, scratch_path()));
    note_from(loop, PL_PENDING, "before");
    assert_ok(pl_stream_connect(loop, noting("connect"), &one, &missing));
    note_from(loop, PL_PENDING, "after");
    note_from(loop, PL_MICROTASK, "microtask");
    assert_run(loop, "microtask before connect:ENOENT after");
    remove_scratch();
}

LOOP_TEST(stream, a_refused_or_cancelled_connect_leaves_it_closed)
{
    pl_address address;
    int bound = socket(AF_INET, SOCK_STREAM, 0); /* holds the port, and does not listen */
    assert_ok(pl_address_ip(&address, "127.0.0.1", 0));
    assert_ok(bind(bound, &address.any, address.size));
    assert_ok(pl_address_of(&address, bound));
    pl_stream_connect(loop, noting("connect"), &one, &address);
    assert_run(loop, "connect:ECONNREFUSED");

    assert_ok(listen(bound, 1));
    pl_op *op = noting("connect");
    pl_stream_connect(loop, op, &one, &address);
    pl_stream_write(loop, noting("early"), &one, "x", 1);
    assert_ok(pl_op_cancel(op));
    assert_run(loop, "early:ENOTCONN connect:ECANCELED");
    close(bound);
}

LOOP_TEST(stream, a_write_to_a_closed_peer_is_an_error_and_no_signal)
{
    signal(SIGPIPE, SIG_DFL);
    open_pair(&one, &other);
    pl_stream_close(loop, NULL, &other);
    pl_stream_write(loop, noting("write"), &one, "x", 1);
    pl_stream_read(loop, noting("empty"), &one, large, 0);
    pl_stream_read(loop, noting("read"), &one, large, 1);
    pl_stream_read(loop, noting("second"), &one, large, 1);
    assert_is(pl_stream_open(&one, 0), -EBUSY);
    assert_run(loop, "write:EPIPE empty:EINVAL second:EBUSY read:0");
    close_all(loop);
}

ASYNC_TEST(stream, writes_wait_for_the_reader_and_keep_their_order)
{
    static char text[65536];
    open_pair(&one, &other);
    pl_op *dropped = noting("dropped");
    pl_stream_write(loop, noting("large"), &one, large, sizeof large);
    pl_stream_write(loop, dropped, &one, "d", 1);
    pl_stream_write(loop, noting("small"), &one, "s", 1);
    pl_stream_shutdown(loop, noting("shutdown"), &one);
    assert_ok(pl_op_cancel(dropped));
    AWAIT(pl_sleep, 5);
    assert_trace("dropped:ECANCELED");
    int64_t total = 0, last = 0;
    for (int64_t size; (size = AWAIT(pl_stream_read, &other, text, sizeof text)) > 0; total += size)
        last = (unsigned char)text[size - 1];
    assert_is(total, sizeof large + 1);
    assert_is(last, 's');
    AWAIT(pl_sleep, 1);
    assert_trace("large:4194304 small:1 shutdown:0");
    close_all(loop);
}

LOOP_TEST(stream, nothing_follows_a_write_that_was_cancelled_half_way)
{
    open_pair(&one, &other);
    pl_op *op = noting("large");
    pl_stream_write(loop, op, &one, large, sizeof large);
    pl_stream_write(loop, noting("queued"), &one, "x", 1);
    assert_ok(pl_op_cancel(op));
    pl_stream_write(loop, noting("later"), &one, "x", 1);
    assert_run(loop, "large:ECANCELED queued:ECANCELED later:ECANCELED");
    close_all(loop);
}

static void close_and_free(pl_loop *loop, pl_task *task)
{
    note_from(loop, PL_CLOSE, "close-phase");
    assert_ok(pl_stream_close(loop, noting("closed"), task->data));
    free(task->data);
}

LOOP_TEST(stream, a_close_ends_after_the_operations_that_it_cancels)
{
    pl_task task = {.data = zeroed(sizeof(pl_stream))};
    open_pair(task.data, &other);
    pl_stream_read(loop, noting("read"), task.data, large, 1);
    pl_stream_write(loop, noting("write"), task.data, large, sizeof large);
    pl_task_queue(loop, &task, PL_IMMEDIATE, close_and_free);
    assert_run(loop, "close-phase read:ECANCELED write:ECANCELED closed:0");
    close_all(loop);
}

ASYNC_TEST(stream, unread_data_and_a_hangup_do_not_make_an_idle_one_spin)
{
    open_pair(&one, &other);
    AWAIT(pl_stream_write, &other, "ab", 2);
    assert_is(AWAIT(pl_stream_read, &one, large, 1), 1);
    pl_stream_close(loop, NULL, &other);
    long before = polls();
    AWAIT(pl_sleep, 30);
    cr_assert(polls() - before < 10, "%ld polls", polls() - before);
    assert_is(AWAIT(pl_stream_read, &one, large, 1), 1);
    close_all(loop);
}

ASYNC_TEST(stream, accepting_without_descriptors_does_not_spin_and_loses_no_connection)
{
    pl_address address;
    struct rlimit limit;
    assert_ok(pl_stream_open(&server, listen_on_loopback(&address)));
    assert_ok(AWAIT(pl_stream_connect, &one, &address));
    assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
    int lowest_free = dup(one.fd);
    close(lowest_free);
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, limit.rlim_max}));
    uint64_t began = clock_now();
    long before = polls();
    for (int i = 0; i < 3; i++)
        assert_is(AWAIT(pl_stream_accept, &server), -EMFILE);
    cr_assert(clock_now() - began >= 200 * MS && polls() - before < 20);
    assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
    assert_ok(pl_stream_open(&other, (int)AWAIT(pl_stream_accept, &server)));
    close_all(loop);
}

/* The writer offers 1 MiB at a time. The reader takes 32 KiB in a turn. */
enum {
    GIGABYTE = 1 << 30,
    CHUNK = 1 << 20,
    READ_SIZE = 1 << 15
};
static int64_t sent, received, furthest_ahead;

static void write_next_chunk(pl_loop *loop, pl_op *op, int64_t result)
{
    sent += result;
    if (sent - received > furthest_ahead)
        furthest_ahead = sent - received;
    if (result >= 0 && sent < GIGABYTE)
        pl_stream_write(loop, op, &one, memset(large, (int)(sent / CHUNK), CHUNK), CHUNK);
    else
        pl_stream_close(loop, NULL, &one);
}

ASYNC_TEST(stream, a_slow_reader_keeps_memory_flat_over_a_gigabyte)
{
    static unsigned char bytes[READ_SIZE];
    pl_address address;
    pl_op writer = {.done = write_next_chunk};
    connect_through(loop, self, op, listen_on_loopback(&address));
    long memory = peak_memory_kb(), allocated = allocations();
    write_next_chunk(loop, &writer, 0);
    for (int64_t size; (size = AWAIT(pl_stream_read, &other, bytes, READ_SIZE)) > 0;
         received += size)
        if (bytes[0] != (unsigned char)(received / CHUNK))
            break;
    assert_is(received, GIGABYTE);
    assert_is(allocations(), allocated);
    cr_assert(furthest_ahead < GIGABYTE / 8); /* what the kernel's buffers hold */
    cr_assert(IS_SANITIZED || peak_memory_kb() - memory < 4096);
    close_all(loop);
}
