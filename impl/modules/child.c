#include "child.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"

enum {
    LONGEST_DELAY_MS = 64 /* the timer begins at 1 ms, and doubles up to this */
};

/* Also true of a child that has been reaped, whose number may now be another process's. */
static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static void on_readable(pl_loop *loop, pl_io *io, unsigned events)
{
    const struct child_watcher *child = io->data;
    child->callback(loop, child->data);
}

static void on_timer(pl_loop *loop, pl_timer *timer)
{
    struct child_watcher *child = timer->data;
    if (has_exited(child->pid)) {
        pl_timer_start(loop, timer, 0, on_timer);
        child->callback(loop, child->data);
        return;
    }
    if (child->delay_ms < LONGEST_DELAY_MS)
        child->delay_ms *= 2;
    pl_timer_start(loop, timer, child->delay_ms, on_timer);
}

void pl_child_watch(pl_loop *loop, struct child_watcher *child, pid_t pid, child_fn *callback,
                    void *data)
{
    *child = (struct child_watcher){
        .pid = pid,
        .pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
        .io.data = child,
        .timer.data = child,
        .delay_ms = 1,
        .callback = callback,
        .data = data,
    };
    if (child->pidfd >= 0 &&
        pl_io_start(loop, &child->io, child->pidfd, PL_READABLE, on_readable) == 0)
        return;
    if (child->pidfd >= 0)
        close(child->pidfd);
    child->pidfd = -1;
    pl_timer_start(loop, &child->timer, child->delay_ms, on_timer);
}

bool pl_child_reap(pl_loop *loop, struct child_watcher *child, int *status)
{
    const pid_t reaped = waitpid(child->pid, status, WNOHANG);
    if (reaped == 0)
        return false;
    if (reaped < 0)
        *status = -errno;
    pl_child_unwatch(loop, child);
    return true;
}

bool pl_child_signal(const struct child_watcher *child, int number)
{
    return !has_exited(child->pid) && kill(child->pid, number) == 0;
}

void pl_child_unwatch(pl_loop *loop, struct child_watcher *child)
{
    pl_io_stop(loop, &child->io);
    pl_timer_stop(loop, &child->timer);
    pl_child_release(child);
}

void pl_child_release(struct child_watcher *child)
{
    if (child->pidfd >= 0)
        close(child->pidfd);
    child->pid = 0;
}
