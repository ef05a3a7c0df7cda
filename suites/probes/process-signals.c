/* Signal watchers. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "suites/probes/process.h"

static unsigned calls;

struct reporter *watch_signal(struct loop *loop, int number, notice_fn *callback, const void *data)
{
    notice_observer = judge_notice;
    /* The harness may have been started with this signal blocked. */
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    struct reporter *watcher = signal_watch(loop, number, callback, (void *)data);
    if (watcher == NULL)
        host_require_accepted(-EBUSY, "signals->start");
    return watcher;
}

void logs_signal_and_stops(struct reporter *watcher, const struct notice *notice)
{
    if (notice->kind != LC_SIGNALLED || watcher->is_closed)
        return;
    probe_require(notice->result == watcher->number, "the watcher of signal %d was told of %d",
                  watcher->number, (int)notice->result);
    probe_log(watcher->data);
    signal_unwatch(watcher);
}

static void stops_loop(struct handle *timer, unsigned events)
{
    loop_stop(timer->loop);
}

void run_briefly(struct loop *loop)
{
    after(loop, LC_MS, stops_loop, NULL);
    loop_run(loop);
    loop->last_run = STOPPED_BY_LAYER;
    after(loop, LC_MS, stops_loop, NULL);
    loop_run(loop);
}

void stops_watching(struct handle *timer, unsigned events)
{
    signal_unwatch(timer->data);
}

static void signal_self(int number)
{
    kill(getpid(), number);
}

/* ---- Delivery ---- */

static void *signals_process_later(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    sleep_for(A_WHILE);
    signal_self(SIGTERM);
    return NULL;
}

PROBE("process", signal_ends_the_sleep, "signal-delivery",
      "A signal watcher alone keeps the loop alive, and its signal wakes it", NEEDS(SIGNAL))
{
    watch_signal(loop, SIGTERM, logs_signal_and_stops, "signal");
    pthread_detach(start_thread(signals_process_later, NULL));
    loop_run(loop);
    probe_expect("signal");
}

static void *takes_signal_later(void *unused)
{
    sleep_for(A_WHILE);
    raise(SIGUSR1);
    return NULL;
}

PROBE("process", signal_on_another_thread_reaches_the_loop, "signal-delivery loop-thread",
      "A signal that another thread takes wakes the loop, and calls back on the loop's thread",
      NEEDS(SIGNAL))
{
    if (loop->adapter->signals->needs_blocking)
        host_unsupported("the library needs the signal to be blocked in every thread");
    watch_signal(loop, SIGUSR1, logs_signal_and_stops, "signal");
    pthread_detach(start_thread(takes_signal_later, NULL));
    loop_run(loop);
    probe_expect("signal");
}

static void signals_and_stops_loop(struct handle *timer, unsigned events)
{
    signal_self(SIGUSR1);
    loop_stop(timer->loop);
}

PROBE("process", signal_at_the_end_of_a_run_is_kept, "signal-delivery",
      "A signal that is caught in the last callback of a run is delivered by the next run at the "
      "latest",
      NEEDS(SIGNAL) | NEEDS(STOP))
{
    watch_signal(loop, SIGUSR1, logs_signal_and_stops, "signal");
    run_briefly(loop);
    after(loop, LC_MS, signals_and_stops_loop, NULL);
    loop_run(loop);
    loop_run(loop);
    probe_expect("signal");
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
    host_require(pipe2(fds, O_CLOEXEC) < 0 ? -errno : 0, "open a pipe");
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

static struct reporter *flooded, *rare;
static bool has_flood_come, has_rare_signal_come;

static void notes_rare_signal(struct reporter *watcher, const struct notice *notice)
{
    has_rare_signal_come |= notice->kind == LC_SIGNALLED;
}

static void counts(struct reporter *watcher, const struct notice *notice)
{
    has_flood_come |= notice->kind == LC_SIGNALLED;
    calls++;
}

static void gives_up_on_rare_signal(struct handle *timer, unsigned events)
{
    signal_unwatch(flooded);
    signal_unwatch(rare);
}

static void on_fence(struct reporter *watcher, const struct notice *notice)
{
    if (notice->kind != LC_SIGNALLED)
        return;
    signal_unwatch(watcher);
    after_now(watcher->loop, A_WHILE, gives_up_on_rare_signal, NULL);
}

/* A third signal, sent once the flood has drained, shows when the second should have come. */
static void sends_fence_when_quiet(struct handle *timer, unsigned events)
{
    if (calls == 0)
        signal_self(SIGHUP);
    else
        after_now(timer->loop, A_WHILE, sends_fence_when_quiet, NULL);
    calls = 0;
}

PROBE("process", flood_of_one_signal_does_not_lose_another, "signal-delivery",
      "After enough of one signal to fill any pipe or socket between two polls, one of another is "
      "still delivered",
      NEEDS(SIGNAL))
{
    flooded = watch_signal(loop, SIGUSR1, counts, NULL);
    rare = watch_signal(loop, SIGTERM, notes_rare_signal, NULL);
    watch_signal(loop, SIGHUP, on_fence, NULL);
    const int flood = largest_capacity(); /* a signal takes one byte at least */
    for (int i = 0; i < flood; i++)
        signal_self(SIGUSR1);
    signal_self(SIGTERM);
    calls = 1;
    after_now(loop, A_WHILE, sends_fence_when_quiet, NULL);
    loop_run(loop);
    probe_require(has_rare_signal_come, "the one SIGTERM was lost, after %d of SIGUSR1", flood);
    probe_require(has_flood_come, "none of %d of SIGUSR1 was delivered", flood);
}

/* ---- Stopping ---- */

PROBE("process", stopping_one_watcher_leaves_the_other, "signal-stop",
      "When one of two watchers of a signal is stopped, the other still gets it", NEEDS(SIGNAL))
{
    /* Its default action is to do nothing, so a library that restores that is seen to hang. */
    watch_signal(loop, SIGWINCH, logs_signal_and_stops, "first");
    struct reporter *second = signal_watch(loop, SIGWINCH, logs_signal_and_stops, "second");
    if (second != NULL)
        signal_unwatch(second);
    else
        probe_note("the library refuses a second watcher, and the first is unharmed");
    signal_self(SIGWINCH);
    loop_run(loop);
    probe_expect("first");
}

PROBE("process", stopping_restores_the_default_action, "signal-stop",
      "Once its last watcher has been stopped, a signal has its default action again, and is not "
      "left blocked",
      NEEDS(SIGNAL))
{
    signal(SIGTERM, SIG_DFL);
    after(loop, LC_MS, stops_watching, watch_signal(loop, SIGTERM, NULL, NULL));
    loop_run(loop);
    struct sigaction action;
    sigaction(SIGTERM, NULL, &action);
    probe_require(action.sa_handler == SIG_DFL, "SIGTERM is still caught or ignored");
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    probe_require(!sigismember(&blocked, SIGTERM), "SIGTERM is left blocked");
}
