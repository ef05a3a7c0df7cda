/* Passing descriptors over a stream. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "ops.h"

static char large[4 << 20]; /* more than a socket holds */
static pl_stream one, other;

static void close_both(pl_loop *loop)
{
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
}

static ino_t inode_of(int fd)
{
    struct stat status;
    assert_ok(fstat(fd, &status));
    return status.st_ino;
}

ASYNC_TEST(passing, descriptors_arrive_once_and_in_order_with_the_writes)
{
    int ends[2];
    assert_ok(pipe(ends));
    open_pair(&one, &other);
    pl_op before = {0}, send = {0}, after = {0};
    const pl_fd_message sent = {large, sizeof large, {ends[1], one.fd}, .fd_count = 2};
    pl_stream_write(loop, &before, &one, large, sizeof large);
    pl_stream_send_fds(loop, &send, &one, &sent);
    pl_stream_write(loop, &after, &one, "x", 1);

    static char buffer[65536];
    unsigned descriptors = 0;
    for (size_t total = 0; total <= 2 * sizeof large;) {
        pl_fd_message received = {buffer, sizeof buffer, .fd_count = 9};
        const int64_t size = AWAIT(pl_stream_receive_fds, &other, &received);
        cr_assert(size > 0 && !received.has_lost_fds);
        descriptors += received.fd_count;
        for (unsigned i = 0; i < received.fd_count; i++) {
            cr_assert(total <= sizeof large && total + (size_t)size > sizeof large);
            assert_is(inode_of(received.fds[i]), inode_of(sent.fds[i]));
            assert_is(fcntl(received.fds[i], F_GETFD), FD_CLOEXEC);
            close(received.fds[i]);
        }
        total += (size_t)size;
    }
    assert_is(descriptors, 2);
    assert_is(pl_await_op(self, &send), sizeof large);
    assert_is(pl_await_op(self, &after), 1);
    close(ends[0]);
    close(ends[1]);
    close_both(loop);
}

ASYNC_TEST(passing, a_refusal_leaves_the_stream_usable)
{
    char byte = 'a';
    open_pair(&one, &other);
    pl_fd_message message = {&byte, 1, {one.fd, -1}, .fd_count = 2};
    assert_is(AWAIT(pl_stream_send_fds, &one, &message), -EBADF);
    message.fd_count = 0;
    assert_is(AWAIT(pl_stream_send_fds, &one, &message), -EINVAL);
    message.fd_count = PL_MAX_FDS + 1;
    assert_is(AWAIT(pl_stream_send_fds, &one, &message), -EINVAL);
    message = (pl_fd_message){&byte, 0, {one.fd}, .fd_count = 1};
    assert_is(AWAIT(pl_stream_send_fds, &one, &message), -EINVAL);
    assert_is(AWAIT(pl_stream_write, &one, "b", 1), 1);
    assert_is(AWAIT(pl_stream_read, &other, &byte, 1), 1);
    assert_is(byte, 'b');
    close_both(loop);
    assert_is(AWAIT(pl_stream_receive_fds, &one, &(pl_fd_message){&byte, 1, .fd_count = 0}),
              -EBADF);

    pl_address address;
    const int listener = listen_on_loopback(&address);
    assert_ok(AWAIT(pl_stream_connect, &one, &address));
    message = (pl_fd_message){&byte, 1, {listener}, .fd_count = 1};
    assert_is(AWAIT(pl_stream_send_fds, &one, &message), -EOPNOTSUPP);
    assert_is(AWAIT(pl_stream_receive_fds, &one, &message), -EOPNOTSUPP);
    assert_is(AWAIT(pl_stream_write, &one, "b", 1), 1);
    close(listener);
    close_both(loop);
}

static void send_copies(int socket, size_t count)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(32 * sizeof(int))] = {0};
    const struct msghdr header = {.msg_iov = &(struct iovec){"x", 1},
                                  .msg_iovlen = 1,
                                  .msg_control = control,
                                  .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    *CMSG_FIRSTHDR(&header) = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof(int)),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS};
    for (size_t i = 0; i < count; i++)
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)) + i * sizeof(int), &socket, sizeof(int));
    assert_is(sendmsg(socket, &header, 0), 1);
}

ASYNC_TEST(passing, descriptors_past_the_limit_are_closed_and_reported)
{
    char byte;
    open_pair(&one, &other);
    for (int has_credentials = 0; has_credentials <= 1; has_credentials++) {
        assert_ok(setsockopt(other.fd, SOL_SOCKET, SO_PASSCRED, &has_credentials, sizeof(int)));
        for (size_t count = 1; count <= 32; count++) {
            send_copies(one.fd, count);
            pl_fd_message received = {&byte, 1, .fd_count = 0};
            assert_is(AWAIT(pl_stream_receive_fds, &other, &received), 1);
            assert_is(received.has_lost_fds, count > PL_MAX_FDS);
            assert_is(received.fd_count, count > PL_MAX_FDS ? PL_MAX_FDS : count);
            for (unsigned i = 0; i < received.fd_count; i++)
                assert_ok(close(received.fds[i]));
        }
    }
    close_both(loop);
}

ASYNC_TEST(passing, a_descriptor_for_which_there_is_no_room_is_reported)
{
    char byte;
    open_pair(&one, &other);
    send_copies(one.fd, 1);
    struct rlimit usual;
    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    const int lowest_free = dup(one.fd);
    close(lowest_free);
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max}));
    pl_fd_message received = {&byte, 1, .fd_count = 0};
    assert_is(AWAIT(pl_stream_receive_fds, &other, &received), 1);
    assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
    cr_assert(received.fd_count == 0 && received.has_lost_fds);
    close_both(loop);
}
