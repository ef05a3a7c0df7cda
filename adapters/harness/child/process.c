#include "adapters/harness/child/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/child/blocks.h"
#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/notice.h"
#include "adapters/harness/child/shortage.h"
#include "spec/allowances.h"

/* ---- Signals ---- */

static unsigned watchers_of[NSIG], stopping_watchers_of[NSIG];

static void on_signal(void *native, lc_notice notice, int64_t result, const void *bytes)
{
    struct handle *watcher = handle_of(native);
    if (!handle_begin_notice(watcher))
        return;
    if (notice == LC_CLOSED) {
        stopping_watchers_of[watcher->argument] -= watcher->state == HANDLE_STOPPING;
        notice_closed(watcher);
        watcher->answer = LC_STOPPED;
    } else if (notice != LC_SIGNALLED) {
        host_require_of_loop(-EPROTO, "lc_report");
    } else if (watcher->answer == LC_STOPPED) { /* Otherwise the stop has announced it. */
        watcher->value = 1;
        const bool is_its_own = (uint64_t)result == watcher->argument;
        handle_call_back(watcher, is_its_own ? GOT_DATA : GOT_WRONG_BYTES, NULL);
    }
    handle_end_notice(watcher);
}

bool signal_watch(struct handle *watcher, int number)
{
    const struct loop *loop = watcher->loop;
    watcher->argument = (uint64_t)number;
    notice_begin(watcher, on_signal, NULL);
    const int error = CALL("signals->start",
                           loop->adapter->signals->start(loop->native, native_of(watcher), number));
    if (error == -EBUSY && watchers_of[number] + stopping_watchers_of[number] > 0) {
        notice_answered(watcher, error, 0);
        handle_set_state(watcher, HANDLE_GONE);
        return false;
    }
    host_require_accepted(error, "signals->start");
    handle_set_state(watcher, HANDLE_ACTIVE);
    watchers_of[number]++;
    return true;
}

bool signal_is_watched(int number)
{
    return watchers_of[number] > 0;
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

static int stop_signal(struct handle *watcher)
{
    const struct loop *loop = watcher->loop;
    const int number = (int)watcher->argument;
    if (is_ended(watcher))
        return (int)watcher->answer;
    if (--watchers_of[number] == 0 && loop->adapter->signals->needs_blocking)
        take_pending_signal(number);
    const int answer = host_require_of_loop(
        CALL("signals->stop", loop->adapter->signals->stop(loop->native, native_of(watcher))),
        "signals->stop");
    watcher->answer = (enum lc_answer)answer;
    stopping_watchers_of[number] += answer == LC_LATER;
    handle_set_state(watcher, answer == LC_LATER ? HANDLE_STOPPING : HANDLE_GONE);
    return answer;
}

static size_t size(const lc_adapter *adapter, enum kind kind)
{
    return kind == KIND_SIGNAL ? adapter->signals->size : adapter->children->size;
}

const struct source signal_source = {.stop = stop_signal, .set_ref = notice_set_ref, .size = size};

/* ---- Children ---- */

const struct source child_source = {.set_ref = notice_set_ref, .size = size};

static void on_child(void *native, lc_notice notice, int64_t result, const void *bytes)
{
    struct handle *child = handle_of(native);
    if (notice != LC_EXITED && notice != LC_KILLED)
        host_require_of_loop(-EPROTO, "lc_report");
    if (!handle_begin_notice(child))
        return;
    if (result < 0 && child->argument != STATUS_MISSING)
        host_require_accepted((int)result, "children->spawn");
    handle_set_state(child, HANDLE_GONE);
    notice_result(child, notice == LC_KILLED ? STATUS_KILLED + result : result, 0);
    handle_end_notice(child);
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

int process_start(struct handle *child, const lc_command *command,
                  void (*before_watch)(struct handle *child))
{
    const struct loop *loop = child->loop;
    const lc_children *children = loop->adapter->children;
    notice_begin(child, on_child, NULL);
    handle_set_state(child, HANDLE_ACTIVE);
    child->pid =
        children->spawn != NULL
            ? CALL("children->spawn", children->spawn(loop->native, native_of(child), command))
            : host_require(WITHOUT_SHORTAGE(process_start_unwatched(command)), "start a child");
    if (child->pid < 0) {
        handle_set_state(child, HANDLE_GONE);
        notice_answered(child, child->pid, 0);
        return child->pid;
    }
    if (children->spawn != NULL)
        return 0;
    if (before_watch != NULL)
        before_watch(child);
    host_require_accepted(
        CALL("children->watch", children->watch(loop->native, native_of(child), child->pid)),
        "children->watch");
    return 0;
}

/* ---- Fork ---- */

static pid_t forked;
static int gate; /* an eventfd, at which the new process waits for its turn */

static void tell_of_fork(const struct loop *loop, lc_fork_stage stage)
{
    if (loop->adapter->on_fork != NULL)
        host_require_of_loop(CALL("on_fork", loop->adapter->on_fork(loop->native, stage)),
                             "on_fork");
}

static void begin_new_process(const struct loop *loop)
{
    eventfd_t count;
    host_adopt_record();
    blocks_resume();
    while (eventfd_read(gate, &count) != 0)
        continue;
    close(gate);
    record(EVENT_FORKED, NULL, 0, 0);
    if (!host_is_wrapped())
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = FORKED_CPU_MS * 1000L},
                  NULL);
    tell_of_fork(loop, LC_IN_CHILD);
}

pid_t process_fork(struct loop *loop)
{
    process_join();
    gate = eventfd(0, EFD_CLOEXEC);
    host_require(gate < 0 ? -errno : 0, "open a descriptor");
    tell_of_fork(loop, LC_BEFORE_FORK);
    record(EVENT_FORK, NULL, 0, 0);
    host_share_record_with_forks(true);
    forked = fork();
    const int error = errno;
    host_share_record_with_forks(false);
    if (forked < 0)
        host_fail(-error, "fork");
    if (forked == 0)
        begin_new_process(loop);
    else
        tell_of_fork(loop, LC_IN_PARENT);
    return forked;
}

void process_join(void)
{
    if (forked == 0)
        return;
    const struct observations before = *observations;
    int status = 0;
    eventfd_write(gate, 1);
    while (waitpid(forked, &status, 0) < 0 && errno == EINTR)
        continue;
    close(gate);
    forked = 0;
    host_end_if_recorded();
    observations->current = before.current;
    observations->owed_notices = before.owed_notices;
    record(EVENT_JOIN, NULL, (uint64_t)status, 0);
}

void process_end_fork(void)
{
    record(EVENT_EXIT, NULL, 0, 0);
    _exit(0);
}
