/* phaseloop's signal watchers and child processes. */
#include <loopcheck/adapter.h>
#include <phaseloop/process.h>
#include <phaseloop/signal.h>
#include <sys/wait.h>

#pragma weak pl_spawn

static void on_signal(pl_loop *loop, pl_signal *watcher, int number)
{
    lc_report(watcher, LC_SIGNALLED, number);
}

static int signal_start(void *loop, void *watcher, int number)
{
    return pl_signal_start(loop, watcher, number, on_signal);
}

static int signal_stop(void *loop, void *watcher)
{
    pl_signal_stop(loop, watcher);
    return LC_STOPPED;
}

const lc_signals phaseloop_signals = {
    .size = sizeof(pl_signal),
    .start = signal_start,
    .stop = signal_stop,
};

static void on_ended(pl_loop *loop, pl_op *op, int64_t result)
{
    const int status = (int)result;
    if (status < 0)
        lc_report(op, LC_EXITED, status);
    else if (WIFSIGNALED(status))
        lc_report(op, LC_KILLED, WTERMSIG(status));
    else
        lc_report(op, LC_EXITED, WEXITSTATUS(status));
}

static pl_stdio stdio_from(int fd)
{
    return (pl_stdio){.kind = fd >= 0 ? PL_STDIO_FD : PL_STDIO_INHERIT, .fd = fd};
}

static int spawn(void *loop, void *child, const lc_command *command)
{
    const pl_command own = {
        .arguments = command->arguments,
        .stdio = {stdio_from(command->input), stdio_from(command->output)},
    };
    pl_op *op = child;
    pid_t pid = 0;
    op->done = on_ended;
    const int error = pl_spawn(loop, op, &own, &pid);
    return error != 0 ? error : pid;
}

const lc_children phaseloop_children = {
    .size = sizeof(pl_op),
    .spawn = spawn,
};
