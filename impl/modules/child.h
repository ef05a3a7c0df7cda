/* Waiting for a child process. A pidfd reports its exit, so SIGCHLD stays the program's. */
#ifndef PL_CHILD_H
#define PL_CHILD_H

#include <phaseloop.h>
#include <sys/types.h>

struct child_watcher {
    pid_t pid; /* 0 while there is none */
    int pidfd;
    pl_io io;
};

/* The callback runs in each poll from the child's exit until it is reaped. If this fails, the child
 * has been killed and reaped. */
int pl_child_watch(pl_loop *loop, struct child_watcher *child, pid_t pid, pl_io_fn *callback);

/* Returns false if a debugger has yet to release the child. Otherwise the watcher has ended, and
 * `*status` is from waitpid, or a negative errno. */
bool pl_child_reap(pl_loop *loop, struct child_watcher *child, int *status);

/* Kills and reaps the child, and ends the watcher. */
void pl_child_kill(pl_loop *loop, struct child_watcher *child);

#endif
