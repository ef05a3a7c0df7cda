#include <fcntl.h>
#include <phaseloop/process.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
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
    pl_hook before_free, after_adopt;
};

/* ---- Standard input, output and error ------------------------------------------------------- */

/* What one start does for one standard descriptor. */
struct standard {
    int copy;          /* for the child; -1 if there is none */
    int made_blocking; /* the caller's descriptor, or -1 */
    bool has_stream;
};

/* Most programs fail at the first EAGAIN. The mode is shared with the caller, whose streams do not
 * depend on it. */
static int make_blocking(int fd, struct standard *standard)
{
    const int flags = fcntl(fd, F_GETFL);
    if (flags < 0)
        return -errno;
    if ((flags & O_NONBLOCK) == 0)
        return 0;
    if (ioctl(fd, FIONBIO, &(int){0}) < 0)
        return -errno;
    standard->made_blocking = fd;
    return 0;
}

static bool is_inherited_by_exec(int fd)
{
    return fcntl(fd, F_GETFD) == 0;
}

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
    int error = copy < 0 ? copy : (int)or_errno(ioctl(own, FIONBIO, &(int){1}));
    if (error == 0)
        error = pl_stream_open_nonblocking(stream, own);
    if (error == 0)
        return copy;
    close(own);
    if (copy >= 0)
        close(copy);
    return error;
}

static int prepare_stdio(const pl_stdio *stdio, int target, struct standard *standard,
                         posix_spawn_file_actions_t *actions)
{
    if (stdio->kind == PL_STDIO_INHERIT)
        return is_inherited_by_exec(target) ? make_blocking(target, standard) : 0;
    if (stdio->kind == PL_STDIO_NULL)
        return -posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    int fd = -EINVAL;
    if (stdio->kind == PL_STDIO_FD)
        fd = copy_above_stdio(stdio->fd);
    else if (stdio->kind == PL_STDIO_PIPE && stdio->stream != NULL)
        fd = open_pipe(stdio->stream, target == STDIN_FILENO);
    if (fd < 0)
        return fd;
    standard->copy = fd;
    standard->has_stream = stdio->kind == PL_STDIO_PIPE;
    const int error = stdio->kind == PL_STDIO_FD ? make_blocking(stdio->fd, standard) : 0;
    return error != 0 ? error : -posix_spawn_file_actions_adddup2(actions, fd, target);
}

static void undo_stdio(pl_loop *loop, const pl_stdio *stdio, const struct standard *standard)
{
    if (standard->made_blocking >= 0)
        ioctl(standard->made_blocking, FIONBIO, &(int){1});
    if (standard->has_stream)
        pl_stream_close(loop, NULL, stdio->stream);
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

static int spawn(pl_loop *loop, const pl_command *command, pid_t *pid)
{
    struct standard standards[STDIO_COUNT] = {{-1, -1, false}, {-1, -1, false}, {-1, -1, false}};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int target = 0; target < STDIO_COUNT && error == 0; target++)
        error = prepare_stdio(&command->stdio[target], target, &standards[target], &actions);
    if (error == 0 && command->directory != NULL)
        error = -posix_spawn_file_actions_addchdir_np(&actions, command->directory);
    if (error == 0)
        error = spawn_with_default_signals(command, &actions, pid);
    posix_spawn_file_actions_destroy(&actions);
    for (int target = 0; target < STDIO_COUNT; target++) {
        if (standards[target].copy >= 0)
            close(standards[target].copy);
        if (error != 0)
            undo_stdio(loop, &command->stdio[target], &standards[target]);
    }
    return error;
}

/* ---- A running child ------------------------------------------------------------------------ */

/* Frees the process, and returns its op. */
static pl_op *take_op(pl_loop *loop, struct process *process)
{
    pl_op *op = process->op;
    op->function = NULL;
    pl_hook_stop(loop, &process->before_free);
    pl_hook_stop(loop, &process->after_adopt);
    free(process);
    return op;
}

static void on_exited(pl_loop *loop, void *data)
{
    struct process *process = data;
    int status;
    if (pl_child_reap(loop, &process->child, &status))
        pl_op_deliver(take_op(loop, process), status);
}

/* The child runs on, and is the program's to reap. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    struct process *process = hook->data;
    pl_child_release(&process->child);
    free(process);
}

static void on_loop_adopted(pl_loop *loop, pl_hook *hook)
{
    struct process *process = hook->data;
    pl_child_unwatch(loop, &process->child);
    pl_op_end(take_op(loop, process), -ECHILD);
}

static int cancel(pl_op *op, int reason)
{
    const struct process *process = op->owner;
    pl_child_signal(&process->child, process->cancel_signal);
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
    if (pl_is_inherited(loop))
        return pl_op_end(op, -ECHILD);
    struct process *process = calloc(1, sizeof *process);
    if (process == NULL)
        return pl_op_end(op, -ENOMEM);
    pid_t child = 0;
    const int error = spawn(loop, command, &child);
    if (error != 0) {
        free(process);
        return pl_op_end(op, error);
    }
    /* The program is running, so nothing may fail from here on. */
    op->owner = process;
    op->function = (void (*)(void))on_exited;
    process->op = op;
    process->cancel_signal = command->cancel_signal != 0 ? command->cancel_signal : SIGTERM;
    pl_child_watch(loop, &process->child, child, on_exited, process);
    release_with_loop(loop, &process->before_free, on_loop_freed, process);
    call_when_adopted(loop, &process->after_adopt, on_loop_adopted, process);
    if (pid != NULL)
        *pid = child;
    return 0;
}

/* An op's `function` is on_exited for as long as its child is watched. */
static int set_referenced(pl_op *op, void (*apply)(pl_loop *loop, pl_handle *handle))
{
    if (op->function != (void (*)(void))on_exited)
        return -ESRCH;
    struct process *process = op->owner;
    apply(op->loop, &process->child.io.handle);
    apply(op->loop, &process->child.timer.handle);
    return 0;
}

int pl_spawn_ref(pl_op *op)
{
    return set_referenced(op, pl_ref);
}

int pl_spawn_unref(pl_op *op)
{
    return set_referenced(op, pl_unref);
}
