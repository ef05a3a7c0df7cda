#include "child.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"

static void end_watcher(pl_loop *loop, struct child_watcher *child)
{
    pl_io_stop(loop, &child->io);
    if (child->pidfd >= 0)
        close(child->pidfd);
    child->pid = 0;
}

void pl_child_kill(pl_loop *loop, struct child_watcher *child)
{
    /* ESRCH means that someone else has reaped it, and its number may be another process's. */
    if (child->pidfd != -ESRCH && kill(child->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    end_watcher(loop, child);
}

int pl_child_watch(pl_loop *loop, struct child_watcher *child, pid_t pid, pl_io_fn *callback)
{
    child->pid = pid;
    child->pidfd = (int)or_errno(syscall(SYS_pidfd_open, pid, 0));
    const int error = child->pidfd < 0
                          ? child->pidfd
                          : pl_io_start(loop, &child->io, child->pidfd, PL_READABLE, callback);
    if (error != 0)
        pl_child_kill(loop, child);
    return error;
}

bool pl_child_reap(pl_loop *loop, struct child_watcher *child, int *status)
{
    const pid_t reaped = waitpid(child->pid, status, WNOHANG);
    if (reaped == 0)
        return false;
    if (reaped < 0)
        *status = -errno;
    end_watcher(loop, child);
    return true;
}
