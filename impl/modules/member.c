/* The part of a cluster that runs in each member. */
#include "member.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "module.h"

struct member_state {
    pl_member member;
    int channel;
    pl_io watcher;
};

int pl_member_send(pl_member *member, const void *bytes, size_t size)
{
    if (size == 0 || size > PL_CLUSTER_MESSAGE_MAX)
        return -EMSGSIZE;
    if (send(((struct member_state *)member)->channel, bytes, size, MSG_NOSIGNAL) >= 0)
        return 0;
    return errno == ECONNRESET ? -EPIPE : -errno;
}

/* Otherwise this process would hold the primary's connections open, and the channels of its
 * siblings. */
static int close_as_exec_would(int listener, int channel)
{
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        int fd = entry->d_name[0] != '.' ? (int)strtol(entry->d_name, NULL, 10) : -1;
        if (fd >= 0 && fd != listener && fd != channel && fd != dirfd(folder) &&
            fcntl(fd, F_GETFD) == FD_CLOEXEC)
            close(fd);
    }
    closedir(folder);
    return 0;
}

/* The primary never writes: the only event is the end. */
static void on_channel_ended(pl_loop *loop, pl_io *io, unsigned events)
{
    pl_io_stop(loop, io);
    pl_abort_now(loop, io->data, -ECANCELED);
}

void pl_member_run(const pl_loop *inherited, const pl_cluster_options *options, unsigned index,
                   int channel)
{
    struct member_state self = {
        .member = {.index = index, .listener = options->listener, .data = options->data},
        .channel = channel,
        .watcher.data = &self.member.stop,
    };
    pl_loop *loop = NULL;
    int error = close_as_exec_would(options->listener, channel);
    if (error == 0)
        error = pl_loop_new_on(&loop, pl_loop_backend(inherited));
    if (error == 0)
        error = pl_io_start(loop, &self.watcher, channel, PL_READABLE, on_channel_ended);
    if (error != 0) {
        dprintf(STDERR_FILENO, "phaseloop: cluster member %u cannot start: %s\n", index,
                strerror(-error));
        _exit(EXIT_FAILURE);
    }
    pl_unref(loop, &self.watcher.handle);
    int status = options->body(loop, &self.member);
    fflush(NULL);
    _exit(status);
}
