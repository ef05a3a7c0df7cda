/* SPDX-License-Identifier: MIT */
/* Child processes. This installs no handler, so SIGCHLD stays the program's. */
#ifndef PHASELOOP_PROCESS_H
#define PHASELOOP_PROCESS_H

#include <phaseloop/stream.h>
#include <sys/types.h>

PL_BEGIN_API

typedef enum pl_stdio_kind {
    PL_STDIO_INHERIT,
    PL_STDIO_NULL, /* /dev/null */
    PL_STDIO_FD,   /* a copy of `fd`, which stays the caller's */
    PL_STDIO_PIPE, /* a new pipe; `stream` is opened on the other end, for the caller to close */
} pl_stdio_kind;

typedef struct pl_stdio {
    pl_stdio_kind kind;
    int fd;
    pl_stream *stream;
} pl_stdio;

typedef struct pl_command {
    const char *const *arguments;   /* the program, which is looked up in the caller's $PATH,
                                       and then its arguments and NULL */
    const char *const *environment; /* NULL for the caller's */
    const char *directory;          /* NULL for the caller's */
    pl_stdio stdio[3];              /* the child's standard input, output and error */
    int cancel_signal;              /* 0 for SIGTERM */
} pl_command;

/* Starts a program, with no signal blocked or ignored. The result is its status, as from waitpid,
 * in the poll phase after it has ended; its pipes may still hold output then. The command need last
 * only for the call.
 *
 * The child's standard descriptors block. So one that it inherits, or gets by PL_STDIO_FD, loses
 * O_NONBLOCK for the caller too. A stream does not need that flag, unless it accepts connections.
 *
 * If the child could not be started, `*pid` is 0, no stream is opened, and the result says why,
 * such as -ENOENT. `pid` may be NULL. A cancel sends `cancel_signal`, and the result is still the
 * status.
 *
 * A child that has started gives its status or -ECHILD, which says that the status is lost: the
 * program ignores SIGCHLD, or has reaped the child itself. Unless it does one of those, `*pid` is
 * the child's until the result, so it is safe to send signals to.
 *
 * Where no pidfd can be had, as before Linux 5.3 or under valgrind, the result comes in the timers
 * phase, up to 64 ms late. */
int pl_spawn(pl_loop *loop, pl_op *op, const pl_command *command, pid_t *pid);

/* Whether the child of an outstanding pl_spawn keeps the loop alive, as it does at first. Its
 * result still comes while the loop runs. An op that has no running child gives -ESRCH. */
int pl_spawn_ref(pl_op *op);
int pl_spawn_unref(pl_op *op);

PL_END_API

#endif
