#include "suites/child/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "adapters/harness/child/shortage.h"

enum {
    /* With segments as large as loopback's, a small window would wait for the kernel's timers. */
    SMALL_SEGMENT = 4096
};

int endpoint_prepare(struct endpoint *endpoint, enum channel channel)
{
    *endpoint = (struct endpoint){.file = -1, .local.sun_family = AF_UNIX};
    char *path = endpoint->local.sun_path;
    const size_t room = sizeof endpoint->local.sun_path;
    if (channel == CHANNEL_TCP) {
        endpoint->ip = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        endpoint->length = sizeof endpoint->ip;
    } else if (channel == CHANNEL_ABSTRACT) {
        unsigned long long name;
        if (getrandom(&name, sizeof name, 0) < 0)
            return -errno;
        const int length = snprintf(path + 1, room - 1, "loopcheck-%016llx", name);
        endpoint->length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    } else {
        char folder[] = "/tmp/loopcheck-XXXXXX";
        if (mkdtemp(folder) == NULL)
            return -errno;
        snprintf(path, room, "%s/socket", folder);
        endpoint->length = sizeof endpoint->local;
    }
    return 0;
}

int endpoint_complete(struct endpoint *endpoint, int fd)
{
    char *path = endpoint->local.sun_path;
    if (endpoint->any.sa_family == AF_INET)
        return getsockname(fd, &endpoint->any, &endpoint->length) == 0 ? 0 : -errno;
    if (*path == '\0')
        return 0;
    endpoint->file = WITHOUT_SHORTAGE(open(path, O_PATH | O_CLOEXEC));
    const int error = endpoint->file < 0 ? -errno : 0;
    unlink(path);
    *strrchr(path, '/') = '\0';
    rmdir(path);
    memset(path, 0, sizeof endpoint->local.sun_path);
    snprintf(path, sizeof endpoint->local.sun_path, "/proc/%d/fd/%d", getpid(), endpoint->file);
    return error;
}

/* It listens unless the backlog is negative. */
static int bind_socket(struct endpoint *endpoint, enum channel channel, int backlog)
{
    const int fd = socket(channel == CHANNEL_TCP ? AF_INET : AF_UNIX,
                          SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, IPPROTO_TCP, TCP_MAXSEG, &(int){SMALL_SEGMENT}, sizeof(int));
    int error = endpoint_prepare(endpoint, channel);
    if (error == 0) {
        const bool is_bound = bind(fd, &endpoint->any, endpoint->length) == 0 &&
                              (backlog < 0 || listen(fd, backlog) == 0);
        const int bind_error = is_bound ? 0 : -errno;
        error = endpoint_complete(endpoint, fd);
        error = bind_error != 0 ? bind_error : error;
    }
    if (error != 0)
        close(fd);
    return error != 0 ? error : fd;
}

int endpoint_listen(struct endpoint *endpoint, enum channel channel)
{
    return bind_socket(endpoint, channel, BACKLOG);
}

int endpoint_refuse(struct endpoint *endpoint, enum channel channel)
{
    const int fd = bind_socket(endpoint, channel, channel == CHANNEL_FULL ? 0 : -1);
    while (fd >= 0 && channel == CHANNEL_FULL && endpoint_visit(endpoint) == 0)
        continue;
    return fd;
}

/* A Unix connect is answered at once. A TCP connect to a full backlog would be tried again. */
int endpoint_dial(const struct endpoint *endpoint)
{
    const bool is_tcp = endpoint->any.sa_family == AF_INET;
    const int fd = socket(endpoint->any.sa_family,
                          SOCK_STREAM | SOCK_CLOEXEC | (is_tcp ? 0 : SOCK_NONBLOCK), 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2}, sizeof(struct timeval));
    int error;
    do
        error = connect(fd, &endpoint->any, endpoint->length) == 0 ? 0 : errno;
    while (error == EINTR);
    if (error != 0) {
        close(fd);
        return error == EINPROGRESS ? -EAGAIN : -error;
    }
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

int endpoint_visit(const struct endpoint *endpoint)
{
    const int fd = endpoint_dial(endpoint);
    return fd < 0 ? fd : close(fd);
}

void endpoint_close(struct endpoint *endpoint)
{
    if (endpoint->file >= 0)
        close(endpoint->file);
    endpoint->file = -1;
}
