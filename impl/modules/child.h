/* Waiting for a child process. A pidfd reports its exit, so SIGCHLD stays the program's. Where no
 * pidfd can be had or watched, a timer asks for the exit instead. */
#ifndef PL_CHILD_H
#define PL_CHILD_H

#include <phaseloop.h>
#include <sys/types.h>

typedef void child_fn(pl_loop *loop, void *data);

struct child_watcher {
    pid_t pid; /* 0 while there is none */
    int pidfd; /* -1 if the timer is used */
    pl_io io;
    pl_timer timer;
    unsigned delay_ms;
    child_fn *callback;
    void *data;
};

/* The callback runs in each turn from the child's exit until it is reaped. This cannot fail. */
void pl_child_watch(pl_loop *loop, struct child_watcher *child, pid_t pid, child_fn *callback,
                    void *data);

/* Returns false if a debugger has yet to release the child. Otherwise the watcher has ended, and
 * `*status` is from waitpid, or -ECHILD if something else has reaped the child. */
bool pl_child_reap(pl_loop *loop, struct child_watcher *child, int *status);

/* Returns false, and sends nothing, if the child has exited or is another process's. */
bool pl_child_signal(const struct child_watcher *child, int number);

/* Each ends the watcher and leaves the child alone. The second is for a loop that is being freed.
 */
void pl_child_unwatch(pl_loop *loop, struct child_watcher *child);
void pl_child_release(struct child_watcher *child);

#endif
