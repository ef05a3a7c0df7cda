#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "suites/probes/rest.h"
#include "suites/probes/streams.h"

enum {
    SMALL_BUFFER = 32 * 1024,
    SMALL_SEGMENT = 4096,
};

static int checked(int result, const char *action)
{
    return host_require(result < 0 ? -errno : result, action);
}

/* ---- Judging ---- */

static void fail_probe(const char *rule, const char *message)
{
    probe_fail(rule, "%s", message);
}

void (*report_finding)(const char *rule, const char *message) = fail_probe;

static void judge_unexpected(const struct reporter *reporter, lc_notice kind)
{
    static const struct {
        const char *rule, *message;
    } findings[] = {
        [LC_CONNECTION] = {"stream-accept", "a listener that had stopped reported a connection"},
        [LC_ACCEPT_STOPPED] = {"stream-accept", "a listener that had stopped reported an error"},
        [LC_CONNECTED] = {"stream-connect", "a connect reported a second time"},
        [LC_READ] = {"stream-read-stop", "a stream reported a read, though it was not reading"},
        [LC_WRITTEN] = {"stream-write", "a write reported a second time"},
        [LC_SHUT_DOWN] = {"stream-shutdown", "a shutdown reported a second time"},
        [LC_CLOSED] = {"stream-close", "a close was reported that was not outstanding"},
        [LC_SIGNALLED] = {"signal-stop", "a signal watcher called back after it was stopped"},
        [LC_EXITED] = {"child-exit", "a child's end was reported a second time"},
        [LC_KILLED] = {"child-exit", "a child's end was reported a second time"},
    };
    const struct reporter *stream = reporter->stream != NULL ? reporter->stream : reporter;
    if (stream->is_closed && kind < LC_CLOSED)
        report_finding("stream-close", "a closed stream or listener called back for work that the "
                                       "close had ended, or that had already been reported");
    report_finding(findings[kind].rule, findings[kind].message);
}

void judge_notice(struct reporter *reporter, const struct notice *notice)
{
    if (!pthread_equal(pthread_self(), reporter->loop->thread))
        report_finding("loop-thread", "a callback ran on another thread");
    if (notice->is_nested)
        report_finding("run-to-completion", "a callback ran within a call, or within another one");
    if (!notice->is_expected)
        judge_unexpected(reporter, notice->kind);
    if (notice->kind == LC_CLOSED && stream_outstanding(reporter) > 0)
        report_finding("stream-close", "the close callback came before that of an operation");
}

static struct {
    handle_fn *then;
    struct rest_meter meter;
} rest;

static void ends_rest(struct handle *timer, unsigned events)
{
    if (rest_end(&rest.meter))
        return rest.then(timer, events);
    after_now(timer->loop, REST, ends_rest, timer->data);
    rest_begin(&rest.meter);
}

void require_rest(struct loop *loop, handle_fn *then, void *data)
{
    rest.then = then;
    rest.meter = (struct rest_meter){0};
    rest_begin(&rest.meter);
    after_now(loop, REST, ends_rest, data);
}

void require_turn_for(const char *victim, unsigned links)
{
    if (links > CHAIN_LIMIT)
        probe_fail("no-starvation", "%s was ready, yet had not run after %d links of the chain",
                   victim, CHAIN_LIMIT);
}

/* ---- Data ---- */

static char pattern_bytes[PATTERN_SIZE];

static void fill_pattern(void)
{
    uint32_t state = 1;
    for (size_t i = 0; i < sizeof pattern_bytes; i++) {
        state = state * 1664525 + 1013904223;
        pattern_bytes[i] = (char)(state >> 24);
    }
}

const char *pattern(size_t offset)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_pattern);
    return pattern_bytes + offset;
}

void require_pattern(size_t *offset, const void *bytes, size_t count)
{
    if (count > PATTERN_SIZE - *offset || memcmp(pattern(*offset), bytes, count) != 0)
        probe_fail("stream-bytes", "after %zu right bytes, the next %zu were not what was sent",
                   *offset, count);
    *offset += count;
}

/* ---- Sockets ---- */

static int new_socket(int family)
{
    return checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "open a socket");
}

/* The socket's file is removed at once, so that no way of ending can leave it behind. It stays
 * within reach through a descriptor. */
static void bind_to_removed_path(struct endpoint *endpoint)
{
    char folder[] = "/tmp/loopcheck-XXXXXX";
    char *path = endpoint->local.sun_path;
    checked(mkdtemp(folder) != NULL ? 0 : -1, "make a folder for a socket");
    snprintf(path, sizeof endpoint->local.sun_path, "%s/socket", folder);
    endpoint->length = sizeof endpoint->local;
    const int bound = bind(endpoint->fd, &endpoint->any, endpoint->length);
    const int file = bound == 0 ? open(path, O_PATH | O_CLOEXEC) : -1;
    const int error = errno;
    unlink(path);
    rmdir(folder);
    host_require(file < 0 ? -error : 0, "bind a Unix socket");
    snprintf(path, sizeof endpoint->local.sun_path, "/proc/self/fd/%d", file);
}

static void bind_to_loopback(struct endpoint *endpoint)
{
    struct sockaddr_in *address = (struct sockaddr_in *)&endpoint->storage;
    address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    endpoint->length = sizeof *address;
    /* With segments as large as loopback's, a small window would wait for the kernel's timers. */
    setsockopt(endpoint->fd, IPPROTO_TCP, TCP_MAXSEG, &(int){SMALL_SEGMENT}, sizeof(int));
    checked(bind(endpoint->fd, &endpoint->any, endpoint->length), "bind a loopback port");
    checked(getsockname(endpoint->fd, &endpoint->any, &endpoint->length), "find a port");
}

struct endpoint bind_endpoint(int family, int backlog)
{
    struct endpoint endpoint = {.fd = new_socket(family), .storage.ss_family = (sa_family_t)family};
    if (family == AF_UNIX)
        bind_to_removed_path(&endpoint);
    else
        bind_to_loopback(&endpoint);
    if (backlog >= 0)
        checked(listen(endpoint.fd, backlog), "listen");
    return endpoint;
}

void await_events(int fd, short events)
{
    struct pollfd entry = {.fd = fd, .events = events};
    while (poll(&entry, 1, -1) <= 0)
        continue;
}

int try_dial(const struct endpoint *endpoint)
{
    const int fd = new_socket(endpoint->any.sa_family);
    if (connect(fd, &endpoint->any, endpoint->length) != 0 && errno != EINPROGRESS) {
        const int error = errno;
        close(fd);
        return -error;
    }
    await_events(fd, POLLOUT);
    return fd;
}

int dial(const struct endpoint *endpoint)
{
    return host_require(try_dial(endpoint), "connect");
}

void shrink_buffers(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SMALL_BUFFER}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){SMALL_BUFFER}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void tcp_pair(int fds[2])
{
    const struct endpoint endpoint = bind_endpoint(AF_INET, 1);
    fds[0] = dial(&endpoint);
    await_events(endpoint.fd, POLLIN);
    fds[1] = checked(accept4(endpoint.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), "accept");
    close(endpoint.fd);
}

struct reporter *new_stream(struct loop *loop, notice_fn *callback, void *data)
{
    notice_observer = judge_notice;
    return stream_new(loop, callback, data);
}

struct connection *open_connection(struct loop *loop, int family, notice_fn *callback)
{
    int fds[2];
    if (family == AF_UNIX)
        socket_pair(fds);
    else
        tcp_pair(fds);
    shrink_buffers(fds[0]);
    shrink_buffers(fds[1]);
    struct connection *connection = host_allocate(sizeof *connection);
    *connection = (struct connection){new_stream(loop, callback, connection), fds[0], fds[1], 0};
    stream_open(connection->stream, connection->fd);
    return connection;
}

void reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(fd);
}

void send_pattern(int fd, size_t offset, size_t count)
{
    for (const size_t end = offset + count; offset < end;) {
        const ssize_t sent = write(fd, pattern(offset), end - offset);
        if (sent >= 0)
            offset += (size_t)sent;
        else if (errno == EAGAIN || errno == EINTR)
            await_events(fd, POLLOUT);
        else
            probe_fail(NULL, "the peer could not send to the stream: %s", strerror(errno));
    }
}

size_t receive_pattern(int fd, size_t count)
{
    char bytes[8192];
    size_t offset = 0;
    while (offset < count) {
        const ssize_t received = read(fd, bytes, sizeof bytes);
        if (received > 0)
            require_pattern(&offset, bytes, (size_t)received);
        else if (received < 0 && (errno == EAGAIN || errno == EINTR))
            await_events(fd, POLLIN);
        else
            break;
    }
    return offset;
}

static struct {
    pthread_t thread;
    int fd;
    size_t count;
} drain;

static void *drains(void *unused)
{
    drain.count = receive_pattern(drain.fd, drain.count);
    return NULL;
}

void start_draining(const struct connection *connection, size_t count)
{
    drain.fd = connection->peer;
    drain.count = count;
    drain.thread = start_thread(drains, NULL);
}

size_t finish_draining(void)
{
    pthread_join(drain.thread, NULL);
    return drain.count;
}

/* ---- Streams ---- */

struct reporter *write_pattern(struct reporter *stream, size_t offset, size_t count,
                               notice_fn *callback)
{
    struct iovec *part = host_allocate(sizeof *part);
    *part = (struct iovec){(void *)pattern(offset), count};
    struct reporter *request = stream_new_write(stream, callback, stream->data);
    const int error = stream_write(request, part, 1);
    probe_require(error == 0, "a write to an open connection was refused: %s", strerror(-error));
    return request;
}

bool takes_data(struct reporter *stream, const struct notice *notice)
{
    struct connection *connection = stream->data;
    if (notice->result > 0)
        require_pattern(&connection->received, notice->bytes, (size_t)notice->result);
    else
        probe_log(notice->result == 0 ? "end" : "error");
    return notice->result > 0;
}

void reads_pattern(struct reporter *stream, const struct notice *notice)
{
    if (notice->kind == LC_READ)
        takes_data(stream, notice);
}

void logs_write(struct reporter *request, const struct notice *notice)
{
    probe_log(notice->result == 0 ? "written" : "failed");
}

void closes_stream(struct handle *timer, unsigned events)
{
    stream_close(timer->data);
}
