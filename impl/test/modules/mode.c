/* Streams on descriptors that block, whose mode other processes may share. */
#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>

#include "ops.h"

static bool blocks(int fd)
{
    return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

static int64_t received;

static void count_bytes(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes,
                        void *expected)
{
    cr_assert(size > 0 && memcmp(bytes, (const char *)expected + received, (size_t)size) == 0);
    received += size;
}

/* One thread has both ends, so a call that waited would never return. Closes the descriptors. */
static void pass_a_megabyte(pl_loop *loop, int reading_end, int writing_end, bool stays_blocking)
{
    static char bytes[1 << 20];
    const struct iovec parts[] = {{bytes, 3}, {bytes + 3, sizeof bytes - 3}};
    pl_stream reader = {0}, writer = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)random_below(256);
    assert_ok(pl_stream_open(&reader, reading_end) | pl_stream_open(&writer, writing_end));
    pl_stream_writev(loop, noting("write"), &writer, parts, 2);
    assert_ok(pl_stream_read_start(loop, &reader, count_bytes, bytes));
    for (received = 0; received < (int64_t)sizeof bytes;)
        assert_is(pl_run_once(loop), 1);
    pl_stream_read_stop(&reader);
    assert_run(loop, "write:1048576");
    assert_is(blocks(reading_end), stays_blocking);
    assert_is(blocks(writing_end), stays_blocking);
    pl_stream_close(loop, NULL, &reader);
    pl_stream_close(loop, NULL, &writer);
}

LOOP_TEST(mode, a_pipe_keeps_it_and_its_stream_does_not_wait)
{
    int ends[2];
    assert_ok(pipe(ends));
    pass_a_megabyte(loop, ends[0], ends[1], true);
}

LOOP_TEST(mode, a_socket_keeps_it_and_its_stream_does_not_wait)
{
    int ends[2];
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pass_a_megabyte(loop, ends[0], ends[1], true);
}

/* A named pipe refuses RWF_NOWAIT, as any pipe does before Linux 6.4. */
LOOP_TEST(mode, a_named_pipe_keeps_it_and_its_stream_does_not_wait)
{
    assert_ok(mkfifo(scratch_path(), 0600));
    for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
        const int reading_end = open(scratch_path(), O_RDWR | flags);
        pass_a_megabyte(loop, reading_end, open(scratch_path(), O_WRONLY | flags), flags == 0);
    }
    remove_scratch();
}

/* Returns the master, and stores the other side, which is raw. */
static int open_terminal(int *terminal)
{
    struct termios settings;
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        skip_test("this machine has no pseudo-terminals");
    assert_ok(unlockpt(master));
    *terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    assert_ok(tcgetattr(*terminal, &settings));
    cfmakeraw(&settings);
    assert_ok(tcsetattr(*terminal, TCSANOW, &settings));
    return master;
}

LOOP_TEST(mode, a_terminal_of_the_programs_own_making_becomes_nonblocking)
{
    int terminal;
    const int master = open_terminal(&terminal);
    pass_a_megabyte(loop, master, terminal, false);
}

ASYNC_TEST(mode, a_terminal_that_is_the_standard_input_keeps_it)
{
    int terminal;
    char text[8] = "";
    pl_stream input = {0};
    const int master = open_terminal(&terminal), saved = dup(STDIN_FILENO);
    assert_ok(pl_stream_open(&input, dup2(terminal, STDIN_FILENO)));
    assert_is(write(master, "x", 1), 1);
    assert_is(AWAIT(pl_stream_read, &input, text, sizeof text), 1);
    cr_assert(blocks(terminal) && fcntl(STDIN_FILENO, F_GETFD) == 0);
    pl_stream_close(loop, NULL, &input);
    dup2(saved, STDIN_FILENO);
    assert_ok(close(saved) | close(master) | close(terminal));
}

LOOP_TEST(mode, a_listener_becomes_nonblocking)
{
    pl_address address;
    pl_stream server = {0};
    const int listener = listen_on_loopback(&address);
    assert_ok(fcntl(listener, F_SETFL, 0));
    assert_ok(pl_stream_open(&server, listener));
    cr_assert(!blocks(listener));
    pl_stream_close(loop, NULL, &server);
}
