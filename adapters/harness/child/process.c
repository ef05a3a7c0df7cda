#include "adapters/harness/child/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"

#define ENDED (NOTICE(EXITED) | NOTICE(KILLED))

static unsigned watchers_of[NSIG];

struct reporter *signal_watch(struct loop *loop, int number, notice_fn *callback, void *data)
{
    const lc_signals *signals = loop->adapter->signals;
    struct reporter *watcher = reporter_new(loop, signals->size, callback, data);
    watcher->number = number;
    const int error = REPORTER_CALL("signals->start",
                                    signals->start(loop->native, reporter_native(watcher), number));
    if (error == -EBUSY)
        return NULL;
    host_require_accepted(error, "signals->start");
    reporter_await(watcher, NOTICE(SIGNALLED));
    watchers_of[number]++;
    return watcher;
}

/* A blocked signal that the library has not read is still the kernel's, and would have its default
 * action as soon as it was unblocked. A program that means to live on takes it first. */
static void take_pending_signal(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    while (sigtimedwait(&only, NULL, &(struct timespec){0}) == number)
        continue;
}

enum lc_answer signal_unwatch(struct reporter *watcher)
{
    const struct loop *loop = watcher->loop;
    if (watcher->is_closed)
        return watcher->awaited != 0 ? LC_LATER : LC_STOPPED;
    watcher->is_closed = true;
    if (--watchers_of[watcher->number] == 0 && loop->adapter->signals->needs_blocking)
        take_pending_signal(watcher->number);
    const int answer = host_require_of_loop(
        REPORTER_CALL("signals->stop",
                      loop->adapter->signals->stop(loop->native, reporter_native(watcher))),
        "signals->stop");
    watcher->tolerated = answer == LC_STOPPED ? 0 : NOTICE(SIGNALLED);
    reporter_await(watcher, answer == LC_LATER ? NOTICE(CLOSED) : 0);
    return (enum lc_answer)answer;
}

pid_t process_start_unwatched(const lc_command *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (command->input >= 0)
        posix_spawn_file_actions_adddup2(&actions, command->input, STDIN_FILENO);
    if (command->output >= 0)
        posix_spawn_file_actions_adddup2(&actions, command->output, STDOUT_FILENO);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    pid_t pid;
    const int error = posix_spawn(&pid, command->arguments[0], &actions, &attributes,
                                  (char *const *)command->arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error != 0 ? -error : pid;
}

struct reporter *process_new(struct loop *loop, notice_fn *callback, void *data)
{
    return reporter_new(loop, loop->adapter->children->size, callback, data);
}

void process_watch(struct reporter *child, pid_t pid)
{
    const struct loop *loop = child->loop;
    child->number = pid;
    reporter_await(child, ENDED);
    host_require_accepted(
        REPORTER_CALL("children->watch",
                      loop->adapter->children->watch(loop->native, reporter_native(child), pid)),
        "children->watch");
}

static int spawn(struct reporter *child, const lc_command *command)
{
    const struct loop *loop = child->loop;
    reporter_await(child, ENDED);
    const int result = REPORTER_CALL(
        "children->spawn",
        loop->adapter->children->spawn(loop->native, reporter_native(child), command));
    if (result < 0)
        reporter_await(child, 0);
    else
        child->number = result;
    return result < 0 ? result : 0;
}

int process_start(struct reporter *child, const lc_command *command)
{
    if (child->loop->adapter->children->spawn != NULL)
        return spawn(child, command);
    const pid_t pid = process_start_unwatched(command);
    if (pid < 0)
        return pid;
    process_watch(child, pid);
    return 0;
}

static void tell_of_fork(const struct loop *loop, lc_fork_stage stage)
{
    if (loop->adapter->on_fork != NULL)
        host_require_of_loop(REPORTER_CALL("on_fork", loop->adapter->on_fork(loop->native, stage)),
                             "on_fork");
}

pid_t process_fork(struct loop *loop)
{
    const pid_t parent = getpid();
    tell_of_fork(loop, LC_BEFORE_FORK);
    const pid_t pid = fork();
    if (pid < 0)
        host_fail(-errno, "fork");
    if (pid == 0) {
        observations = NULL; /* they are in the record */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(1);
    }
    tell_of_fork(loop, pid == 0 ? LC_IN_CHILD : LC_IN_PARENT);
    return pid;
}
