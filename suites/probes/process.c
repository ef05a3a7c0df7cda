/* Signals, children and forks that go past the loop. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/child/process.h"
#include "suites/child/children.h"
#include "suites/child/probe.h"
#include "suites/child/senders.h"
#include "suites/child/watchdog.h"

#define A_WHILE (10 * LC_MS)

/* ---- Signals ---- */

static void *takes_signal_later(void *data)
{
    const struct handle *watcher = data;
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    sleep_for(A_WHILE);
    record(EVENT_SEND, &watcher->id, 1, 0);
    raise((int)watcher->argument);
    return NULL;
}

PROBE("process", signal_on_another_thread_reaches_the_loop, "signal-delivery loop-thread",
      "A signal that another thread takes wakes the loop, and calls back on the loop's thread",
      "a scenario's threads block every signal", NEEDS(SIGNAL), .clock = CHOOSE_REAL)
{
    if (loop->adapter->signals->needs_blocking)
        host_unsupported("the library needs the signal to be blocked in every thread");
    const pthread_t thread =
        host_start_thread(takes_signal_later, watch_signal(loop, SIGUSR1, stops, NULL));
    loop_run(loop);
    pthread_join(thread, NULL);
}

/* The most bytes that can wait in a pipe or a socket. For any other descriptor it is 0. */
static int capacity_of(int fd)
{
    int bytes = fcntl(fd, F_GETPIPE_SZ);
    if (bytes < 0 && getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, &(socklen_t){sizeof bytes}) != 0)
        return 0;
    return bytes;
}

/* The largest capacity among the open descriptors, which include any that the library has enlarged.
 * It is at least that of a new pipe, so that a queue in memory is flooded too. */
static int largest_capacity(void)
{
    int fds[2];
    require_call(pipe2(fds, O_CLOEXEC), "open a pipe");
    DIR *folder = opendir("/proc/self/fd");
    if (folder == NULL)
        host_fail(-errno, "list the open descriptors");
    int largest = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        const int capacity = fd > STDERR_FILENO ? capacity_of(fd) : 0;
        largest = MAX(largest, capacity);
    }
    closedir(folder);
    close(fds[0]);
    close(fds[1]);
    return largest;
}

static void send_signals(const struct handle *watcher, int count)
{
    record(EVENT_SEND, &watcher->id, (uint64_t)count, 0);
    for (int i = 0; i < count; i++)
        kill(getpid(), (int)watcher->argument);
}

PROBE("process", flood_of_one_signal_does_not_lose_another, "signal-delivery",
      "After enough of one signal to fill any pipe or socket between two polls, one of another is "
      "still delivered",
      "it sizes the flood by the library's own descriptors", NEEDS(SIGNAL),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    const struct handle *flooded = watch_signal(loop, SIGUSR1, stops, NULL);
    const struct handle *rare = watch_signal(loop, SIGTERM, stops, NULL);
    send_signals(flooded, largest_capacity()); /* a signal takes one byte at least */
    send_signals(rare, 1);
    /* On the simulated clock this runs only when the loop has nothing else to do. */
    if (simulation_is_on) {
        after(loop, A_WHILE, stops_other, flooded);
        after(loop, A_WHILE, stops_other, rare);
    }
    loop_run(loop);
}

static void stops_loop(struct handle *timer, unsigned outcome)
{
    loop_stop(timer->loop);
}

PROBE("process", childs_signal_does_not_reach_the_parent, "fork-isolation",
      "A signal to a forked process that never runs the loop does not call the parent's watcher",
      "it also forks a loop that cannot be told of that", NEEDS(SIGNAL) | NEEDS(STOP),
      .clock = CHOOSE_REAL)
{
    struct handle *watcher = watch_signal(loop, SIGWINCH, stops, NULL);
    /* Some libraries tell the kernel of a watcher only when they next poll. */
    after(loop, LC_MS, stops_loop, NULL);
    loop_run(loop);
    loop->last_run = STOPPED_BY_LAYER;
    if (process_fork(loop) == 0) {
        raise(SIGWINCH);
        process_end_fork();
    }
    process_join();
    after(loop, A_WHILE, stops_other, watcher);
    loop_run(loop);
}

/* ---- Children ---- */

PROBE("process", unwatched_child_is_left_alone, "other-children",
      "The loop does not reap a child that another part of the program will wait for",
      "it starts a child that the loop is not told of", NEEDS(CHILD), .clock = CHOOSE_REAL)
{
    const lc_command command = {(const char *[]){"/bin/sh", "-c", "exit", NULL}, -1, -1};
    const pid_t other = host_require(process_start_unwatched(&command), "start a shell");
    siginfo_t info;
    while (waitid(P_PID, (id_t)other, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    struct handle *child = handle_new(loop, KIND_CHILD, does_nothing, NULL);
    host_require_accepted(process_start(child, &command, NULL), "children->spawn");
    loop_run(loop);
    if (waitpid(other, NULL, WNOHANG) != other)
        record(EVENT_SEEN, NULL, SEEN_CHILD_REAPED, 0);
}

PROBE("process", child_of_a_masked_thread, "child-signal-mask",
      "A child does not block a signal that the thread which started it blocks",
      "it changes its thread's signal mask", NEEDS(CHILD) | NEEDS(SPAWN), .clock = CHOOSE_REAL)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGNAL_BLOCKED_BY_PROGRAM);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    struct peer peer;
    struct handle *child = handle_new(loop, KIND_CHILD, does_nothing, NULL);
    host_require_accepted(children_start_waiting(child, (const char *[]){"/bin/cat", NULL}, &peer),
                          "children->spawn");
    peer_close(&peer);
    loop_run(loop);
}

/* ---- The end of the process ---- */

PROBE("lifetime", exit_after_jobs, "exit-is-prompt",
      "exit() ends the process cleanly once the pool has done its jobs and the loop is destroyed",
      "it calls exit() after it has destroyed the loop", NEEDS(JOB), .clock = CHOOSE_REAL)
{
    for (int i = 0; i < 8; i++)
        handle_start(handle_new(loop, KIND_JOB, does_nothing, NULL));
    loop_run(loop);
    loop_close(loop);
    watchdog_exit();
}
