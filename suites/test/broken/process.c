/* Faults in signal watchers, child processes and fork. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suites/test/broken/streams.h"

/* ---- Signals ---- */

static void ignore_signal_meanwhile(NOTICE_PARAMETERS)
{
    struct sigaction handler;
    const int number = (int)result;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, &handler);
    pass_on(handle, notice, result, bytes);
    sigaction(number, &handler, NULL);
}
/* It puts the handler back even if the callback has stopped the watcher. */
STREAM_FAULT(loses_a_signal_during_its_callback, "signal-delivery signal-stop",
             ignore_signal_meanwhile);

static void *watchers[NSIG];

static void report_at_once(int number)
{
    if (watchers[number] != NULL)
        lc_report(watchers[number], LC_SIGNALLED, number);
}

static int report_from_the_handler(void *loop, void *watcher, int number)
{
    const int error = sound->signals->start(loop, watcher, number);
    watchers[number] = watcher;
    sigaction(number, &(struct sigaction){.sa_handler = report_at_once}, NULL);
    return error;
}
/* The sound loop never learns of the signal, so it neither wakes nor knows whom to call. */
STREAM_FAULT(calls_back_from_the_signal_handler,
             "loop-thread run-to-completion ends-when-idle signal-stop", NULL,
             faulty_signals.start = report_from_the_handler);

static void *stopped_watcher;

static int stop_after_next_signal(void *loop, void *watcher)
{
    if (stopped_watcher != NULL)
        sound->signals->stop(loop, stopped_watcher);
    stopped_watcher = watcher;
    return LC_STOPPED;
}
STREAM_FAULT(stops_a_signal_watcher_late, "signal-stop ends-when-idle", NULL,
             faulty_signals.stop = stop_after_next_signal);

static int stop_and_ignore(void *loop, void *watcher)
{
    const int answer = sound->signals->stop(loop, watcher);
    signal(SIGTERM, SIG_IGN);
    return answer;
}
STREAM_FAULT(keeps_swallowing_a_signal, "signal-stop", NULL, faulty_signals.stop = stop_and_ignore);

static int stop_and_block(void *loop, void *watcher)
{
    const int answer = sound->signals->stop(loop, watcher);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    return answer;
}
STREAM_FAULT(leaves_a_signal_blocked, "signal-stop", NULL, faulty_signals.stop = stop_and_block);

/* Each signal takes one byte of a queue that all share, and is lost if that is full. */
static int signal_queue[2];
static struct sigaction sound_actions[NSIG];

static void pass_on_unless_full(int number, siginfo_t *info, void *context)
{
    const int saved = errno;
    const struct sigaction *action = &sound_actions[number];
    const bool has_room = write(signal_queue[1], "", 1) == 1;
    if (has_room && (action->sa_flags & SA_SIGINFO))
        action->sa_sigaction(number, info, context);
    else if (has_room)
        action->sa_handler(number);
    errno = saved;
}

static int start_behind_the_queue(void *loop, void *watcher, int number)
{
    const int error = start_filtered(loop, watcher, number);
    const struct sigaction own = {.sa_sigaction = pass_on_unless_full,
                                  .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction earlier;
    sigaction(number, &own, &earlier);
    if (earlier.sa_sigaction != pass_on_unless_full)
        sound_actions[number] = earlier;
    return error;
}

static void empty_the_queue(NOTICE_PARAMETERS)
{
    char taken[4096];
    while (read(signal_queue[0], taken, sizeof taken) > 0)
        continue;
    pass_on(handle, notice, result, bytes);
}

static void queue_signals_in_a_large_pipe(void)
{
    if (pipe2(signal_queue, O_NONBLOCK | O_CLOEXEC) != 0)
        abort();
    fcntl(signal_queue[1], F_SETPIPE_SZ, 80 * 1024);
    faulty_signals.start = start_behind_the_queue;
}
STREAM_FAULT(loses_signals_when_a_large_pipe_is_full, "signal-delivery", empty_the_queue,
             queue_signals_in_a_large_pipe());

/* As in nodejs/node#28502. */
static bool has_run;

static int run_and_note(void *loop)
{
    const int result = sound->run(loop);
    has_run = true;
    return result;
}

static void drop_after_a_run(NOTICE_PARAMETERS)
{
    if (notice != LC_SIGNALLED || !has_run)
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(drops_a_signal_at_the_end_of_a_run, "signal-delivery", drop_after_a_run,
             table->run = run_and_note);

/* ---- Children ---- */

static void report_as_a_shell_does(NOTICE_PARAMETERS)
{
    if (notice == LC_KILLED)
        pass_on(handle, LC_EXITED, 128 + result, NULL);
    else
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(takes_a_death_for_an_exit, "child-exit", report_as_a_shell_does);

static void report_exit_twice(NOTICE_PARAMETERS)
{
    pass_on(handle, notice, result, bytes);
    if (notice == LC_EXITED)
        pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(reports_an_exit_twice, "child-exit", report_exit_twice);

static int reap_others_first(void *loop, void *child, const lc_command *command)
{
    static bool has_children;
    while (!has_children && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    has_children = true;
    return sound->children->spawn(loop, child, command);
}
STREAM_FAULT(reaps_children_of_others, "other-children", NULL,
             faulty_children.spawn = reap_others_first);

static void leave_a_zombie(NOTICE_PARAMETERS)
{
    siginfo_t info;
    const pid_t pid = fork();
    if (pid == 0)
        _exit(0);
    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT);
    pass_on(handle, notice, result, bytes);
}
STREAM_FAULT(leaves_zombies, "child-reaping", leave_a_zombie);

static int exit_with_127_if_missing(void *loop, void *child, const lc_command *command)
{
    static const char *const shell[] = {"/bin/sh", "-c", "exit 127", NULL};
    const lc_command failure = {shell, -1, -1};
    const bool exists = access(command->arguments[0], X_OK) == 0;
    return sound->children->spawn(loop, child, exists ? command : &failure);
}
STREAM_FAULT(takes_a_missing_program_for_an_exit, "child-start", NULL,
             faulty_children.spawn = exit_with_127_if_missing);

/* As in vibe-d/eventcore#113. */
static int spawn_on_the_first_loop(void *loop, void *child, const lc_command *command)
{
    static void *first;
    first = first != NULL ? first : loop;
    return sound->children->spawn(first, child, command);
}
STREAM_FAULT(watches_all_children_on_one_loop, "child-exit", NULL,
             faulty_children.spawn = spawn_on_the_first_loop);

/* As in swiftlang/swift-corelibs-foundation#4772. The sound loop clears the mask, so env(1) sets
 * it. */
static int spawn_with_the_mask(void *loop, void *child, const lc_command *command)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    const char *const arguments[] = {"/usr/bin/env", "--block-signal=QUIT", command->arguments[0],
                                     NULL};
    const lc_command masked = {arguments, command->input, command->output};
    return sound->children->spawn(loop, child, sigismember(&blocked, SIGQUIT) ? &masked : command);
}
STREAM_FAULT(leaves_a_child_its_signal_mask, "child-signal-mask", NULL,
             faulty_children.spawn = spawn_with_the_mask);

/* ---- Fork ---- */

static int ignore_the_fork(void *loop, lc_fork_stage stage)
{
    return 0;
}
STREAM_FAULT(cannot_carry_on_after_a_fork, "fork-carries-on", NULL,
             table->on_fork = ignore_the_fork);

static void signal_parent(int number)
{
    kill(getppid(), number);
}

/* To the parent, this is what a signal pipe that both still share looks like. */
static int share_signals(void *loop, lc_fork_stage stage)
{
    const int error = sound->on_fork(loop, stage);
    if (stage == LC_IN_CHILD)
        signal(SIGWINCH, signal_parent);
    return error;
}
STREAM_FAULT(passes_the_childs_signal_to_the_parent, "fork-isolation", NULL,
             table->on_fork = share_signals);
