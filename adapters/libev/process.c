/* libev's signal and child watchers. */
#include <ev.h>
#include <loopcheck/adapter.h>
#include <sys/wait.h>

/* From adapter.c. An unreferenced watcher must be referenced again before it stops. */
void libev_undo_unref(struct ev_loop *loop, void *watcher);

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    lc_report(watcher, LC_SIGNALLED, watcher->signum);
}

static int signal_start(void *loop, void *handle, int number)
{
    ev_signal *watcher = handle;
    ev_signal_init(watcher, on_signal, number);
    ev_signal_start(loop, watcher);
    return 0;
}

static int signal_stop(void *loop, void *watcher)
{
    libev_undo_unref(loop, watcher);
    ev_signal_stop(loop, watcher);
    return LC_STOPPED;
}

const lc_signals libev_signals = {
    .size = sizeof(ev_signal),
    .start = signal_start,
    .stop = signal_stop,
};

/* libev leaves the watcher of a child that has ended for its user to stop. */
static void on_child(struct ev_loop *loop, ev_child *child, int events)
{
    libev_undo_unref(loop, child);
    ev_child_stop(loop, child);
    if (WIFSIGNALED(child->rstatus))
        lc_report(child, LC_KILLED, WTERMSIG(child->rstatus));
    else
        lc_report(child, LC_EXITED, WEXITSTATUS(child->rstatus));
}

static int child_watch(void *loop, void *handle, int pid)
{
    ev_child *child = handle;
    ev_child_init(child, on_child, pid, 0);
    ev_child_start(loop, child);
    return 0;
}

const lc_children libev_children = {
    .size = sizeof(ev_child),
    .watch = child_watch,
};
