#include "bench/child/connection.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PERIOD = 251,       /* a prime, so that it divides no usual buffer size */
    CHUNK = 256 * 1024, /* the most that one call sends or receives */
};

static const unsigned char *pattern_at(uint64_t position)
{
    static unsigned char pattern[CHUNK + PERIOD];
    if (pattern[1] == 0)
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (unsigned char)(i % PERIOD);
    return pattern + position % PERIOD;
}

static int connect_to(uint16_t port, int epoll, struct client_connection *connection)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const struct linger reset_on_close = {.l_onoff = 1};
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = connection}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close) == 0 &&
        (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 ||
         errno == EINPROGRESS) &&
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0)
        return fd;
    const int error = -errno;
    close(fd);
    return error;
}

int connection_open(struct client_connection *connection, int epoll, uint16_t port, bool is_relayed)
{
    static uint64_t opened;
    connection->due = connection->sent = connection->received = opened++;
    connection->in = connection->out = connect_to(port, epoll, connection);
    if (is_relayed && connection->out >= 0)
        connection->in = connect_to(port, epoll, connection);
    return connection->in < 0 ? connection->in : 0;
}

int connection_send(struct client_connection *connection, uint64_t count)
{
    connection->due += count;
    while (connection->sent < connection->due) {
        const uint64_t left = connection->due - connection->sent;
        const ssize_t length = send(connection->out, pattern_at(connection->sent),
                                    left < CHUNK ? left : CHUNK, MSG_NOSIGNAL);
        if (length < 0)
            return errno == EAGAIN ? 0 : -errno;
        connection->sent += (size_t)length;
    }
    return 0;
}

int connection_receive(struct client_connection *connection)
{
    static unsigned char answer[CHUNK];
    for (;;) {
        const ssize_t length = recv(connection->in, answer, sizeof answer, 0);
        if (length < 0)
            return errno == EAGAIN ? 0 : -errno;
        if (length == 0)
            return -EPIPE;
        if (connection->received + (size_t)length > connection->sent ||
            memcmp(answer, pattern_at(connection->received), (size_t)length) != 0)
            return CONNECTION_WRONG_ANSWER;
        connection->received += (size_t)length;
        if (length < CHUNK) /* a short read has emptied the socket */
            return 0;
    }
}

void connection_close(struct client_connection *connection)
{
    shutdown(connection->out, SHUT_WR);
    close(connection->out);
    if (connection->in != connection->out)
        close(connection->in);
}
