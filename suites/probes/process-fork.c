/* A loop across fork(2). The forked process has no record, so it reports through shared memory. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suites/probes/process.h"

/* The forked process has next to nothing to do, so this much processor time means that it spins. */
#define SPIN_LIMIT_US 300000

static struct {
    char rule[64], message[256];
} * finding;

static pid_t forked = -1;
static unsigned calls;

static noreturn void fail_in_child(const char *rule, const char *message)
{
    snprintf(finding->rule, sizeof finding->rule, "%s", rule);
    snprintf(finding->message, sizeof finding->message, "%s", message);
    _exit(1);
}

/* Returns true in the forked process. */
static bool fork_probe(struct loop *loop)
{
    finding =
        mmap(NULL, sizeof *finding, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    host_require(finding == MAP_FAILED ? -errno : 0, "map memory");
    const bool limits_time = !host_is_wrapped();
    forked = process_fork(loop);
    if (forked != 0)
        return false;
    report_finding = fail_in_child;
    loop->filter_readiness = NULL;
    if (limits_time)
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = SPIN_LIMIT_US}, NULL);
    return true;
}

static noreturn void end_child(bool is_right, const char *otherwise)
{
    if (!is_right)
        fail_in_child("fork-carries-on", otherwise);
    _exit(0);
}

static void require_child_succeeded(void)
{
    int status = 0;
    while (waitpid(forked, &status, 0) < 0 && errno == EINTR)
        continue;
    if (finding->rule[0] != '\0')
        probe_fail(finding->rule, "in the forked process, %s", finding->message);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        probe_fail("fork-carries-on", "the forked process spun, and its loop did not end");
    if (status != 0)
        probe_fail("fork-carries-on", "the forked process died in the library, with status %#x",
                   (unsigned)status);
}

/* ---- Timers and descriptors ---- */

static void counts_input(struct handle *io, unsigned events)
{
    eventfd_t count;
    if (eventfd_read(io->fd, &count) != 0)
        return;
    calls++;
    handle_stop(io);
}

static void makes_ready(struct handle *timer, unsigned events)
{
    eventfd_write(((const struct handle *)timer->data)->fd, 1);
}

PROBE("process", forked_loop_keeps_its_timers_and_watchers, "fork-carries-on",
      "In the forked process, a timer and a watcher from before the fork still call back",
      NEEDS(FORK) | NEEDS(IO) | NEEDS(STOP))
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, counts_input, NULL);
    run_briefly(loop);
    after(loop, LC_MS, makes_ready, io);
    if (fork_probe(loop)) {
        loop_run(loop);
        end_child(calls == 1, "the loop ended before the watcher had run");
    }
    require_child_succeeded();
}

PROBE("process", forked_loop_does_not_stop_the_parents_watcher, "fork-isolation",
      "When the forked process stops a watcher, the parent's copy of it still works",
      NEEDS(FORK) | NEEDS(IO) | NEEDS(STOP))
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, counts_input, NULL);
    run_briefly(loop);
    if (fork_probe(loop)) {
        handle_stop(io);
        after(loop, LC_MS, does_nothing, NULL);
        loop_run(loop);
        _exit(0);
    }
    require_child_succeeded();
    after(loop, LC_MS, makes_ready, io);
    loop_run(loop);
    probe_require(calls == 1, "the parent's loop ended before its watcher had run");
}

static struct handle *pair[2];

/* The child stops the watchers that it has inherited, as a server's worker would. */
static void forks_at_first_input(struct handle *io, unsigned events)
{
    if (forked == 0)
        fail_in_child("fork-isolation", "a stopped watcher was called for the parent's input");
    counts_input(io, events);
    if (forked >= 0)
        return;
    if (fork_probe(io->loop)) {
        handle_stop(pair[0]);
        handle_stop(pair[1]);
        calls = 0;
        after(io->loop, LC_MS, makes_ready,
              watch(io->loop, quiet_descriptor(), LC_READABLE, counts_input, NULL));
    } else {
        require_child_succeeded();
    }
}

PROBE("process", fork_inside_a_callback, "fork-isolation fork-carries-on",
      "After a fork in the middle of a batch, the child leaves the rest of it to the parent, and "
      "serves a watcher of its own",
      NEEDS(FORK) | NEEDS(IO))
{
    for (size_t i = 0; i < 2; i++)
        pair[i] = watch(loop, ready_descriptor(), LC_READABLE, forks_at_first_input, NULL);
    loop_run(loop);
    if (forked == 0)
        end_child(calls == 1, "the loop ended before the new watcher had run");
    probe_require(calls == 2, "the parent got %u of its 2 inputs", calls);
}

/* ---- Signals ---- */

static void counts_signal(struct reporter *watcher, const struct notice *notice)
{
    if (notice->kind != LC_SIGNALLED)
        return;
    calls++;
    signal_unwatch(watcher);
}

PROBE("process", childs_signal_does_not_reach_the_parent, "fork-isolation",
      "A signal to a forked process that never runs the loop does not call the parent's watcher",
      NEEDS(SIGNAL) | NEEDS(STOP))
{
    struct reporter *watcher = watch_signal(loop, SIGWINCH, counts_signal, NULL);
    run_briefly(loop);
    if (fork_probe(loop)) {
        raise(SIGWINCH);
        _exit(0);
    }
    require_child_succeeded();
    after_now(loop, A_WHILE, stops_watching, watcher);
    loop_run(loop);
    probe_require(calls == 0, "the parent's watcher was called for the child's signal");
}

PROBE("process", forked_loop_gets_its_own_signals, "fork-carries-on",
      "In the forked process, a signal watcher from before the fork gets that process's signals",
      NEEDS(FORK) | NEEDS(SIGNAL) | NEEDS(STOP))
{
    watch_signal(loop, SIGUSR1, counts_signal, NULL);
    run_briefly(loop);
    if (fork_probe(loop)) {
        raise(SIGUSR1);
        loop_run(loop);
        end_child(calls == 1, "the loop ended before the signal was delivered");
    }
    require_child_succeeded();
}

PROBE("process", parents_signal_is_not_taken_by_the_child, "fork-isolation",
      "A signal to the parent after the fork waits for the parent, while the child's loop runs",
      NEEDS(FORK) | NEEDS(SIGNAL) | NEEDS(STOP))
{
    struct reporter *watcher = watch_signal(loop, SIGUSR1, counts_signal, NULL);
    const int sent = eventfd(0, EFD_CLOEXEC);
    eventfd_t count;
    run_briefly(loop);
    if (fork_probe(loop)) {
        eventfd_read(sent, &count);
        after_now(loop, A_WHILE, stops_watching, watcher);
        loop_run(loop);
        if (calls > 0)
            fail_in_child("fork-isolation", "a watcher was called for the parent's signal");
        _exit(0);
    }
    raise(SIGUSR1);
    eventfd_write(sent, 1);
    require_child_succeeded();
    loop_run(loop);
    probe_require(calls == 1, "the parent's loop ended before its signal was delivered");
}

PROBE("process", signal_caught_before_a_fork, "fork-carries-on",
      "With a signal caught and not yet delivered, the forked process can stop the watcher and "
      "end, and the parent gets the signal",
      NEEDS(FORK) | NEEDS(SIGNAL))
{
    struct reporter *watcher = watch_signal(loop, SIGUSR1, counts_signal, NULL);
    raise(SIGUSR1);
    if (fork_probe(loop)) {
        signal_unwatch(watcher);
        loop_run(loop);
        _exit(0);
    }
    require_child_succeeded();
    loop_run(loop);
    probe_require(calls == 1, "the parent's loop ended before its signal was delivered");
}
