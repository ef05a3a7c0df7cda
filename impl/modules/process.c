#include <fcntl.h>
#include <phaseloop/process.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "child.h"
#include "module.h"

enum {
    STDIO_COUNT = 3
};

struct process {
    struct child_watcher child;
    pl_op *op;
    int cancel_signal;
    pl_hook before_free;
};

/* ---- Standard input, output and error ------------------------------------------------------- */

/* The descriptors that are opened for one start; -1 where there is none. */
struct descriptors {
    int child[STDIO_COUNT];
    bool has_stream[STDIO_COUNT];
};

/* Above the standard three, so that installing one in the child cannot overwrite another. */
static int copy_above_stdio(int fd)
{
    return (int)or_errno(fcntl(fd, F_DUPFD_CLOEXEC, STDIO_COUNT));
}

/* Opens the stream, and returns the child's end. */
static int open_pipe(pl_stream *stream, bool child_reads)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    const int own = ends[child_reads ? 1 : 0], other = ends[child_reads ? 0 : 1];
    const int copy = copy_above_stdio(other);
    close(other);
    const int error = copy < 0 ? copy : pl_stream_open(stream, own);
    if (error == 0)
        return copy;
    close(own);
    if (copy >= 0)
        close(copy);
    return error;
}

static int prepare_stdio(const pl_stdio *stdio, int target, struct descriptors *opened,
                         posix_spawn_file_actions_t *actions)
{
    if (stdio->kind == PL_STDIO_INHERIT)
        return 0;
    if (stdio->kind == PL_STDIO_NULL)
        return -posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    int fd = -EINVAL;
    if (stdio->kind == PL_STDIO_FD)
        fd = copy_above_stdio(stdio->fd);
    else if (stdio->kind == PL_STDIO_PIPE && stdio->stream != NULL)
        fd = open_pipe(stdio->stream, target == STDIN_FILENO);
    if (fd < 0)
        return fd;
    opened->child[target] = fd;
    opened->has_stream[target] = stdio->kind == PL_STDIO_PIPE;
    return -posix_spawn_file_actions_adddup2(actions, fd, target);
}

/* ---- Starting ------------------------------------------------------------------------------- */

static int spawn_with_default_signals(const pl_command *command,
                                      const posix_spawn_file_actions_t *actions, pid_t *pid)
{
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char *const *environment =
        command->environment != NULL ? (char *const *)command->environment : environ;
    const int error = posix_spawnp(pid, command->arguments[0], actions, &attributes,
                                   (char *const *)command->arguments, environment);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

static int spawn(const pl_command *command, struct descriptors *opened, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int target = 0; target < STDIO_COUNT && error == 0; target++)
        error = prepare_stdio(&command->stdio[target], target, opened, &actions);
    if (error == 0 && command->directory != NULL)
        error = -posix_spawn_file_actions_addchdir_np(&actions, command->directory);
    if (error == 0)
        error = spawn_with_default_signals(command, &actions, pid);
    posix_spawn_file_actions_destroy(&actions);
    for (int target = 0; target < STDIO_COUNT; target++)
        if (opened->child[target] >= 0)
            close(opened->child[target]);
    return error;
}

static void on_exited(pl_loop *loop, pl_io *io, unsigned events)
{
    struct process *process = io->data;
    pl_op *op = process->op;
    int status;
    if (!pl_child_reap(loop, &process->child, &status))
        return;
    pl_hook_stop(loop, &process->before_free);
    free(process);
    pl_op_deliver(op, status);
}

/* The child runs on, and is the program's to reap. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    struct process *process = hook->data;
    close(process->child.pidfd);
    free(process);
}

static int start(pl_loop *loop, struct process *process, const pl_command *command)
{
    struct descriptors opened = {.child = {-1, -1, -1}};
    pid_t pid = 0;
    int error = spawn(command, &opened, &pid);
    if (error == 0)
        error = pl_child_watch(loop, &process->child, pid, on_exited);
    for (int target = 0; target < STDIO_COUNT && error != 0; target++)
        if (opened.has_stream[target])
            pl_stream_close(loop, NULL, command->stdio[target].stream);
    return error;
}

static int cancel(pl_op *op, int reason)
{
    const struct process *process = op->owner;
    if (!pl_is_inherited(op->loop))
        kill(process->child.pid, process->cancel_signal);
    pl_op_detach(op);
    return 0;
}

int pl_spawn(pl_loop *loop, pl_op *op, const pl_command *command, pid_t *pid)
{
    int status;
    const bool has_begun = pl_op_begin(loop, op, NULL, cancel, &status);
    if (status == 0 && pid != NULL)
        *pid = 0;
    if (!has_begun)
        return status;
    if (command->arguments == NULL || command->arguments[0] == NULL ||
        (unsigned)command->cancel_signal >= NSIG)
        return pl_op_end(op, -EINVAL);
    struct process *process = calloc(1, sizeof *process);
    if (process == NULL)
        return pl_op_end(op, -ENOMEM);
    const int error = start(loop, process, command);
    if (error != 0) {
        free(process);
        return pl_op_end(op, error);
    }
    op->owner = process;
    process->op = op;
    process->child.io.data = process;
    process->cancel_signal = command->cancel_signal != 0 ? command->cancel_signal : SIGTERM;
    release_with_loop(loop, &process->before_free, on_loop_freed, process);
    if (pid != NULL)
        *pid = process->child.pid;
    return 0;
}
