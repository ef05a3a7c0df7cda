#include "suites/child/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "adapters/harness/child/shortage.h"
#include "adapters/harness/common/thread.h"
#include "suites/child/endpoint.h"

enum {
    CHUNK = 64 * 1024,
    SMALL_BUFFER = 32 * 1024,
    LARGE_BUFFER = 256 * 1024, /* more than a library reads at once */
    TCP_PATIENCE_MS = 2000,
};

/* ---- The pattern ---- */

static unsigned char chunk[CHUNK + PATTERN_PERIOD];

void pattern_fill(unsigned char *bytes, size_t from, size_t to)
{
    size_t at = from;
    for (; at < MIN(to, from + PATTERN_PERIOD); at++)
        bytes[at] = (unsigned char)(at % PATTERN_PERIOD);
    for (; at < to; at += at - from)
        memcpy(bytes + at, bytes + from, MIN(at - from, to - at));
}

static void fill_chunk(void)
{
    pattern_fill(chunk, 0, sizeof chunk);
}

static const unsigned char *chunk_at(uint64_t offset)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_chunk);
    return chunk + offset % PATTERN_PERIOD;
}

bool pattern_matches(uint64_t offset, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count; done += CHUNK)
        if (bytes == NULL || memcmp(chunk_at(offset + done), (const char *)bytes + done,
                                    MIN(CHUNK, count - done)) != 0)
            return false;
    return true;
}

/* ---- Connections ---- */

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

void shrink_send_buffer(int fd)
{
    set_option(fd, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

static int tcp_pair(int fds[2])
{
    struct endpoint endpoint;
    const int listener = endpoint_listen(&endpoint, CHANNEL_TCP);
    if (listener < 0)
        return listener;
    set_option(listener, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER);
    fcntl(listener, F_SETFL, 0);
    fds[0] = endpoint_dial(&endpoint);
    int error = MIN(fds[0], 0);
    while (error == 0 && (fds[1] = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) < 0)
        error = errno == EINTR ? 0 : -errno;
    if (error != 0 && fds[0] >= 0)
        close(fds[0]);
    close(listener);
    return error;
}

int peer_open(struct peer *peer, enum channel channel)
{
    int fds[2], error;
    if (channel == CHANNEL_TCP)
        error = tcp_pair(fds);
    else if (channel == CHANNEL_PIPE)
        error = pipe2(fds, O_NONBLOCK | O_CLOEXEC) == 0 ? 0 : -errno;
    else
        error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) == 0
                    ? 0
                    : -errno;
    if (error != 0)
        return error;
    const int near = fds[channel == CHANNEL_PIPE];
    *peer = (struct peer){.fd = fds[channel != CHANNEL_PIPE], .is_tcp = channel == CHANNEL_TCP};
    shrink_send_buffer(near);
    fcntl(near, F_SETPIPE_SZ, CHUNK); /* It has 16 pages, which may be larger. */
    set_option(peer->fd, SOL_SOCKET, SO_SNDBUF, LARGE_BUFFER);
    set_option(peer->fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return near;
}

int descriptor_to_pass(void)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) != 0)
        return -errno;
    close(fds[1]);
    return fds[0];
}

/* A process that is being started elsewhere holds a copy of each descriptor for a moment. The
 * shutdown acts at once in spite of that. */
void peer_close(struct peer *peer)
{
    if (peer->fd < 0)
        return;
    shutdown(peer->fd, SHUT_RDWR);
    close(peer->fd);
    peer->fd = -1;
}

/* ---- Moving bytes ---- */

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(LC_MAX_DESCRIPTORS * sizeof(int))];
};

static ssize_t send_with_descriptors(const struct peer *peer)
{
    const int fd = descriptor_to_pass();
    const size_t size = peer->descriptors_to_send * sizeof fd;
    union control control = {.header = {CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS}};
    for (size_t at = 0; at < size; at += sizeof fd)
        memcpy(CMSG_DATA(&control.header) + at, &fd, sizeof fd);
    struct iovec part = {(void *)chunk_at(peer->sent), 1};
    const struct msghdr message = {.msg_iov = &part,
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(size)};
    const ssize_t sent = sendmsg(peer->fd, &message, MSG_NOSIGNAL);
    const int error = errno;
    close(fd);
    errno = error;
    return sent;
}

static ssize_t send_next(struct peer *peer)
{
    if (peer->descriptor_at == peer->sent + 1)
        return send_with_descriptors(peer);
    const uint64_t end = peer->descriptor_at > peer->sent ? peer->descriptor_at - 1 : peer->queued;
    const size_t count = MIN(CHUNK, end - peer->sent);
    const ssize_t sent = send(peer->fd, chunk_at(peer->sent), count, MSG_NOSIGNAL);
    return sent < 0 && errno == ENOTSOCK ? write(peer->fd, chunk_at(peer->sent), count) : sent;
}

static void send_queued(struct peer *peer)
{
    while (peer->sent < peer->queued) {
        const ssize_t sent = send_next(peer);
        peer->has_met_reset |= sent < 0 && errno == ECONNRESET;
        if (sent >= 0)
            peer->sent += (uint64_t)sent;
        else if (errno == EAGAIN)
            return;
        else if (errno != EINTR)
            peer->queued = peer->sent; /* The near end has been closed. */
    }
    /* Each further shutdown would wake an edge-triggered watcher of the near end. */
    if (peer->then == THEN_SHUT_DOWN && !peer->is_shut_down)
        peer->is_shut_down = shutdown(peer->fd, SHUT_WR) == 0;
    else if (peer->then == THEN_CLOSE)
        peer_close(peer);
}

static void count_descriptors(struct peer *peer, const struct msghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    for (size_t i = 0; header != NULL && CMSG_LEN((i + 1) * sizeof(int)) <= header->cmsg_len; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(header) + i * sizeof fd, sizeof fd);
        close(fd);
        peer->descriptors++;
    }
}

static void receive_all(struct peer *peer)
{
    unsigned char bytes[16 * 1024];
    while (!(peer->got & (GOT_END | GOT_ERROR))) {
        union control control;
        struct iovec part = {bytes, sizeof bytes};
        struct msghdr message = {.msg_iov = &part,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t count = WITHOUT_SHORTAGE(recvmsg(peer->fd, &message, MSG_CMSG_CLOEXEC));
        if (count > 0)
            count_descriptors(peer, &message);
        else if (count < 0 && errno == ENOTSOCK)
            count = read(peer->fd, bytes, sizeof bytes);
        if (count < 0 && errno == EAGAIN)
            return;
        if (count > 0 && !pattern_matches(peer->received, bytes, (size_t)count))
            peer->got |= GOT_WRONG_BYTES;
        if (count > 0 && !(peer->got & GOT_WRONG_BYTES))
            peer->received += (uint64_t)count;
        else if (count == 0 || (count < 0 && errno != EINTR))
            peer->got |= count == 0 && !peer->has_met_reset ? GOT_END : GOT_ERROR;
    }
}

static void pump(struct peer *peer)
{
    if (peer->fd >= 0 && peer->is_reading)
        receive_all(peer);
    if (peer->fd >= 0)
        send_queued(peer);
}

void peers_pump(struct peers *peers)
{
    pthread_mutex_lock(&peers->lock);
    for (struct peer *peer = peers->newest_busy; peer != NULL; peer = peer->older_busy)
        pump(peer);
    pthread_mutex_unlock(&peers->lock);
}

/* ---- The thread. Unlike poll, epoll does not keep a descriptor open while it waits. ---- */

static void *pump_until_stopped(void *data)
{
    struct peers *peers = data;
    for (struct epoll_event event = {0}; event.data.ptr != peers;)
        if (epoll_wait(peers->epoll, &event, 1, -1) == 1)
            peers_pump(peers);
    return NULL;
}

static int start_thread(struct peers *peers)
{
    peers->epoll = epoll_create1(EPOLL_CLOEXEC);
    peers->stop = eventfd(0, EFD_CLOEXEC);
    if (peers->epoll < 0 || peers->stop < 0 ||
        epoll_ctl(peers->epoll, EPOLL_CTL_ADD, peers->stop,
                  &(struct epoll_event){EPOLLIN, {peers}}) != 0)
        return -errno;
    const int error = thread_start_without_signals(&peers->thread, pump_until_stopped, peers);
    peers->has_thread = error == 0;
    return error;
}

static int make_busy(struct peers *peers, struct peer *peer)
{
    peer->is_busy = true;
    peer->older_busy = peers->newest_busy;
    peers->newest_busy = peer;
    if (peers->pumps_by_hand)
        return 0;
    const int error = peers->has_thread ? 0 : start_thread(peers);
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET};
    if (error != 0)
        return error;
    return epoll_ctl(peers->epoll, EPOLL_CTL_ADD, peer->fd, &event) == 0 ? 0 : -errno;
}

/* Does at once what it can, leaves the rest to later pumps, and unlocks. */
static int proceed(struct peers *peers, struct peer *peer)
{
    pump(peer);
    const bool has_more = peer->fd >= 0 && (peer->is_reading || peer->sent < peer->queued);
    const int error = has_more && !peer->is_busy ? make_busy(peers, peer) : 0;
    pthread_mutex_unlock(&peers->lock);
    return error;
}

void peers_stop(struct peers *peers)
{
    if (peers->has_thread) {
        eventfd_write(peers->stop, 1);
        pthread_join(peers->thread, NULL);
        close(peers->stop);
        close(peers->epoll);
    }
    peers->has_thread = false;
    peers->newest_busy = NULL;
}

/* ---- Actions ---- */

bool peer_can_send(const struct peer *peer)
{
    return peer->then == THEN_NOTHING && peer->fd >= 0;
}

int peer_write(struct peers *peers, struct peer *peer, uint64_t count)
{
    pthread_mutex_lock(&peers->lock);
    peer->queued += count;
    return proceed(peers, peer);
}

bool peer_has_descriptor_queued(struct peers *peers, const struct peer *peer)
{
    pthread_mutex_lock(&peers->lock);
    const bool is_queued = peer->descriptor_at > peer->sent;
    pthread_mutex_unlock(&peers->lock);
    return is_queued;
}

int peer_pass(struct peers *peers, struct peer *peer, unsigned descriptors)
{
    pthread_mutex_lock(&peers->lock);
    peer->descriptor_at = ++peer->queued;
    peer->descriptors_to_send = descriptors;
    return proceed(peers, peer);
}

int peer_read(struct peers *peers, struct peer *peer)
{
    pthread_mutex_lock(&peers->lock);
    peer->is_reading = true;
    return proceed(peers, peer);
}

enum hang_up hang_up_of(enum op op, const struct peer *peer)
{
    if (op == OP_PEER_SHUTDOWN)
        return HANG_UP_SHUTDOWN;
    return op == OP_PEER_RESET && peer->is_tcp ? HANG_UP_RESET : HANG_UP_CLOSE;
}

int peer_hang_up(struct peers *peers, struct peer *peer, enum hang_up how)
{
    pthread_mutex_lock(&peers->lock);
    peer->then = how == HANG_UP_SHUTDOWN && peer->then != THEN_CLOSE ? THEN_SHUT_DOWN : THEN_CLOSE;
    if (how == HANG_UP_RESET) {
        peer->queued = peer->sent;
        /* This is how TCP is told to disconnect. */
        (void)connect(peer->fd, &(struct sockaddr){.sa_family = AF_UNSPEC},
                      sizeof(struct sockaddr));
    }
    return proceed(peers, peer);
}

int peer_give_away(struct peers *peers, struct peer *peer)
{
    pthread_mutex_lock(&peers->lock);
    const int fd = peer->fd;
    peer->fd = -1;
    pthread_mutex_unlock(&peers->lock);
    return fd;
}

uint64_t peer_count_taken(struct peers *peers, const struct peer *peer, int near)
{
    int waiting = 0;
    pthread_mutex_lock(&peers->lock);
    ioctl(near, FIONREAD, &waiting);
    const uint64_t taken = peer->sent - (uint64_t)waiting;
    pthread_mutex_unlock(&peers->lock);
    return taken;
}

uint64_t peer_finish_reading(struct peer *peer, bool is_end_due)
{
    for (bool waits = peer->fd >= 0; waits;) {
        receive_all(peer);
        waits = is_end_due && peer->is_tcp && !(peer->got & (GOT_END | GOT_ERROR)) &&
                poll(&(struct pollfd){peer->fd, .events = POLLIN}, 1, TCP_PATIENCE_MS) != 0;
    }
    return peer->got | (uint64_t)peer->descriptors << PEER_DESCRIPTORS_SHIFT;
}
