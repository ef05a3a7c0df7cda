#include "adapters/harness/child/fork_server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/common/record.h"

static int lowest_free_before;

static int lowest_free_descriptor(int from)
{
    const int fd = fcntl(SERVER_FD, F_DUPFD, from);
    close(fd);
    return fd;
}

void fork_server_prepare(void)
{
    lowest_free_before = lowest_free_descriptor(SERVER_FD);
}

static void send_reply(struct server_reply reply)
{
    if (send(SERVER_FD, &reply, sizeof reply, MSG_NOSIGNAL) != sizeof reply)
        _exit(0);
}

/* It arrives as the lowest free descriptor, which is RECORD_FD. */
static void receive_record(void)
{
    char byte;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(SERVER_FD, &message, 0) != 1)
        _exit(0);
}

void fork_server_run(void)
{
    if (!__libc_single_threaded || lowest_free_descriptor(0) != RECORD_FD ||
        lowest_free_descriptor(SERVER_FD) != lowest_free_before)
        _exit(0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (struct server_reply reply = {0};;) {
        send_reply(reply);
        receive_record();
        const pid_t pid = fork();
        if (pid == 0)
            break;
        reply.error = pid < 0 ? errno : 0;
        close(RECORD_FD);
        while (pid > 0 && waitpid(pid, &reply.status, 0) < 0 && errno == EINTR)
            continue;
        reply.has_children = waitpid(-1, NULL, WNOHANG) >= 0;
    }
    close(SERVER_FD);
}
