/* Child processes. Each that has to wait reads a pipe, and so ends when the probe does. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suites/probes/process.h"

enum {
    MANY = 100,
    GENERATIONS = 5,
};

static unsigned ended;

static void open_pipe(int fds[2])
{
    host_require(pipe2(fds, O_CLOEXEC) < 0 ? -errno : 0, "open a pipe");
}

static struct reporter *start_shell(struct loop *loop, const char *script, int input, int output,
                                    notice_fn *callback)
{
    const char *const arguments[] = {"/bin/sh", "-c", script, NULL};
    notice_observer = judge_notice;
    struct reporter *child = process_new(loop, callback, NULL);
    const int error = process_start(child, &(lc_command){arguments, input, output});
    host_require_accepted(error, "children->spawn");
    /* To kill(2), 0 would mean the whole process group. */
    if (child->number <= 0)
        probe_fail("child-start", "the child has no process ID");
    return child;
}

/* Returns a child that exits with 5 once `*release` has been closed. */
static struct reporter *start_waiting_shell(struct loop *loop, int *release, notice_fn *callback)
{
    int fds[2];
    open_pipe(fds);
    struct reporter *child = start_shell(loop, "read line; exit 5", fds[0], -1, callback);
    close(fds[0]);
    *release = fds[1];
    return child;
}

static void logs_end(struct reporter *child, const struct notice *notice)
{
    char label[32];
    snprintf(label, sizeof label, "%s-%d", notice->kind == LC_KILLED ? "signal" : "exit",
             (int)notice->result);
    probe_log(label);
    after(child->loop, A_WHILE, does_nothing, NULL); /* a second report would come by then */
}

/* Waits outside the loop for the child to end or to stop, and leaves it to be reaped. The library
 * may have done that already, on a thread of its own. */
static void await_child(pid_t pid, int change)
{
    siginfo_t info;
    while (waitid(P_PID, (id_t)pid, &info, change | WNOWAIT) != 0 && errno == EINTR)
        continue;
}

static void require_no_child(void)
{
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0)
        probe_fail("child-reaping", "a child that has ended is left as a zombie");
}

/* ---- The end of a child ---- */

static void closes_descriptor(struct handle *timer, unsigned events)
{
    probe_log("released");
    close(*(const int *)timer->data);
}

PROBE("process", exit_status_is_reported_once, "child-exit child-reaping",
      "A child keeps the loop alive, and its exit wakes the loop with the status", NEEDS(CHILD))
{
    static int release;
    start_waiting_shell(loop, &release, logs_end);
    after(loop, A_WHILE, closes_descriptor, &release);
    loop_run(loop);
    probe_expect("released exit-5");
    require_no_child();
}

PROBE("process", death_by_signal_is_told_from_an_exit, "child-exit",
      "A child that is killed is reported with its signal, and not with a status", NEEDS(CHILD))
{
    int release;
    kill(start_waiting_shell(loop, &release, logs_end)->number, SIGKILL);
    loop_run(loop);
    probe_expect("signal-9");
}

PROBE("process", child_that_ends_at_once_is_reported, "child-exit",
      "A child that has ended before the loop first polls, or before it is watched, is reported",
      NEEDS(CHILD))
{
    const char *const arguments[] = {"/bin/sh", "-c", "exit 255", NULL};
    if (loop->adapter->children->watch != NULL) {
        const pid_t pid = process_start_unwatched(&(lc_command){arguments, -1, -1});
        await_child(host_require(pid, "start a shell"), WEXITED);
        notice_observer = judge_notice;
        process_watch(process_new(loop, logs_end, NULL), pid);
    } else {
        await_child(start_shell(loop, arguments[2], -1, -1, logs_end)->number, WEXITED);
    }
    loop_run(loop);
    probe_expect("exit-255");
}

static struct reporter *children[MANY];

static void checks_own_status(struct reporter *child, const struct notice *notice)
{
    probe_require(notice->kind == LC_EXITED && notice->result >= 0 && notice->result < MANY &&
                      children[notice->result] == child,
                  "a child was reported with a status that is not its own");
    ended++;
}

PROBE("process", hundred_children_end_at_once, "child-exit child-reaping",
      "100 children that end between two polls, so that their signals merge, are each reported",
      NEEDS(CHILD))
{
    int fds[2];
    open_pipe(fds);
    for (int i = 0; i < MANY; i++) {
        char script[32];
        snprintf(script, sizeof script, "read line; exit %d", i);
        children[i] = start_shell(loop, script, fds[0], -1, checks_own_status);
    }
    close(fds[1]);
    for (int i = 0; i < MANY; i++)
        await_child(children[i]->number, WEXITED);
    loop_run(loop);
    probe_require(ended == MANY, "the loop ended after %u of %d children", ended, MANY);
    require_no_child();
}

static void starts_successor(struct reporter *child, const struct notice *notice)
{
    if (++ended < GENERATIONS)
        await_child(start_shell(child->loop, "exit", -1, -1, starts_successor)->number, WEXITED);
}

PROBE("process", child_that_ends_in_an_exit_callback_is_reported, "child-exit",
      "A child that starts and ends within the exit callback of another is reported", NEEDS(CHILD))
{
    start_shell(loop, "exit", -1, -1, starts_successor);
    loop_run(loop);
    probe_require(ended == GENERATIONS, "the loop ended after %u of %d children", ended,
                  GENERATIONS);
}

static void continues_child(struct handle *timer, unsigned events)
{
    const struct reporter *child = timer->data;
    probe_log("continued");
    if (child->awaited != 0)
        kill(child->number, SIGCONT);
}

PROBE("process", stopped_child_has_not_ended, "child-exit",
      "A child that is stopped and continued is reported only when it exits", NEEDS(CHILD))
{
    int release;
    const struct reporter *child = start_waiting_shell(loop, &release, logs_end);
    kill(child->number, SIGSTOP);
    await_child(child->number, WSTOPPED);
    close(release);
    after_now(loop, A_WHILE, continues_child, child);
    loop_run(loop);
    probe_expect("continued exit-5");
}

PROBE("process", unwatched_child_is_left_alone, "other-children",
      "The loop does not reap a child that another part of the program will wait for", NEEDS(CHILD))
{
    const char *const arguments[] = {"/bin/sh", "-c", "exit 3", NULL};
    const pid_t other = process_start_unwatched(&(lc_command){arguments, -1, -1});
    await_child(host_require(other, "start a shell"), WEXITED);
    start_shell(loop, "exit 0", -1, -1, logs_end);
    loop_run(loop);
    probe_expect("exit-0");
    probe_require(waitpid(other, NULL, WNOHANG) == other, "the loop took the other child's status");
}

/* ---- Starting a child ---- */

static void logs_failure(struct reporter *child, const struct notice *notice)
{
    probe_log(notice->kind == LC_EXITED && notice->result < 0 ? "error" : "ran");
}

PROBE("process", missing_program_is_an_error, "child-start child-reaping",
      "A program that does not exist gives one error, at once or in the callback, and no zombie",
      NEEDS(CHILD) | NEEDS(SPAWN))
{
    const char *const arguments[] = {"/dev/null/no-program", NULL};
    notice_observer = judge_notice;
    if (process_start(process_new(loop, logs_failure, NULL), &(lc_command){arguments, -1, -1}) < 0)
        probe_log("error");
    after(loop, A_WHILE, does_nothing, NULL);
    loop_run(loop);
    probe_expect("error");
    require_no_child();
}

static void requires_death(struct reporter *child, const struct notice *notice)
{
    probe_require(notice->kind != LC_EXITED || notice->result != 5,
                  "the child outlived the signal");
    if (notice->kind != LC_KILLED || notice->result != SIGTERM)
        probe_fail("child-exit", "a child that SIGTERM killed was not reported as such");
    probe_log("killed");
}

PROBE("process", watched_signal_still_kills_a_child, "child-start",
      "A child neither blocks nor ignores a signal that its parent's loop watches",
      NEEDS(CHILD) | NEEDS(SPAWN) | NEEDS(SIGNAL))
{
    int release;
    struct reporter *watcher = watch_signal(loop, SIGTERM, NULL, NULL);
    const struct reporter *child = start_waiting_shell(loop, &release, requires_death);
    kill(child->number, SIGTERM);
    close(release);
    signal_unwatch(watcher);
    loop_run(loop);
    probe_expect("killed");
}

static void closes_when_written(struct reporter *request, const struct notice *notice)
{
    stream_close(request->stream);
}

static void counts_end(struct reporter *child, const struct notice *notice)
{
    ended += notice->kind == LC_EXITED && notice->result == 0;
}

static struct reporter *open_own_end(struct loop *loop, int fd, struct connection *connection)
{
    struct reporter *stream = new_stream(loop, reads_pattern, connection);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    stream_open(stream, fd);
    return stream;
}

PROBE("process", child_filters_through_pipes, "child-start stream-bytes",
      "Data goes through a child's standard input and output, whole, and the end follows",
      NEEDS(CHILD) | NEEDS(STREAM))
{
    static struct connection output;
    int to_child[2], from_child[2];
    open_pipe(to_child);
    open_pipe(from_child);
    start_shell(loop, "exec cat", to_child[0], from_child[1], counts_end);
    close(to_child[0]);
    close(from_child[1]);
    stream_start_reading(open_own_end(loop, from_child[0], &output));
    write_pattern(open_own_end(loop, to_child[1], NULL), 0, LARGE, closes_when_written);
    loop_run(loop);
    probe_expect("end");
    probe_require(output.received == LARGE && ended == 1,
                  "%zu of %d bytes came back, and the child %s", output.received, LARGE,
                  ended == 1 ? "exited with 0" : "did not exit with 0");
}
