#include "suites/child/children.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"
#include "adapters/harness/child/process.h"
#include "adapters/harness/child/shortage.h"
#include "adapters/harness/child/simulation/simulation.h"
#include "adapters/harness/child/threads.h"

enum {
    /* One a millisecond. Some libraries have threads that never sleep for long. */
    SETTLING_LOOKS = 3000
};

/* ---- What a child has been given ---- */

static fd_set inherited_descriptors;
static uint64_t blocked_before, ignored_before;

/* The text of a line of /proc/PID/status, or "" if the process has gone. */
static const char *status_of(pid_t pid, const char *key)
{
    static char text[4096];
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    const int fd = WITHOUT_SHORTAGE(open(path, O_RDONLY | O_CLOEXEC));
    const ssize_t length = fd >= 0 ? read(fd, text, sizeof text - 1) : 0;
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
    const char *line = strstr(text, key);
    return line != NULL ? line + strlen(key) : "";
}

static uint64_t signals_of(pid_t pid, const char *key)
{
    return strtoull(status_of(pid, key), NULL, 16);
}

/* Gives its first descriptor that it did not inherit from whoever started this process, or 0. If
 * the process is this one, those are noted. */
static int scan_descriptors(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = WITHOUT_SHORTAGE(opendir(path));
    int found = 0;
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd <= STDERR_FILENO || fd >= FD_SETSIZE)
            continue;
        if (pid == getpid() && fcntl(fd, F_GETFD) == 0)
            FD_SET(fd, &inherited_descriptors);
        else if (found == 0 && !FD_ISSET(fd, &inherited_descriptors))
            found = fd;
    }
    if (folder != NULL)
        closedir(folder);
    return found;
}

void children_note_inheritance(void)
{
    scan_descriptors(getpid());
    blocked_before = signals_of(getpid(), "\nSigBlk:");
    /* The harness ignores SIGPIPE, and glibc the two signals that it keeps for itself. */
    ignored_before =
        signals_of(getpid(), "\nSigIgn:") | UINT64_C(1) << (SIGPIPE - 1) | UINT64_C(3) << 31;
}

static void note_signals(const struct handle *child, enum sighting sighting, uint64_t signals)
{
    if (signals != 0)
        record(EVENT_SEEN, &child->id, sighting, (uint64_t)__builtin_ctzll(signals) + 1);
}

/* The child echoes one line. It has then finished starting, and holds only what it inherited. */
static void inspect(const struct handle *child, int fd)
{
    char byte = '\n';
    struct pollfd answer = {fd, .events = POLLIN};
    send(fd, &byte, 1, MSG_NOSIGNAL);
    while (poll(&answer, 1, -1) < 0)
        continue;
    if (read(fd, &byte, 1) != 1)
        return record(EVENT_SEEN, &child->id, SEEN_NO_STDIO, 0);
    const int stray = scan_descriptors(child->pid);
    if (stray != 0)
        record(EVENT_SEEN, &child->id, SEEN_CHILD_FILE, (uint64_t)stray);
    const uint64_t blocked = signals_of(child->pid, "\nSigBlk:") & ~blocked_before;
    const uint64_t by_program = UINT64_C(1) << (SIGNAL_BLOCKED_BY_PROGRAM - 1);
    note_signals(child, SEEN_CHILD_MASK, blocked & by_program);
    note_signals(child, SEEN_CHILD_SIGNAL,
                 (blocked & ~by_program) | (signals_of(child->pid, "\nSigIgn:") & ~ignored_before));
}

int children_start_waiting(struct handle *child, const char *const *arguments, struct peer *peer)
{
    const int near = host_require(peer_open(peer, CHANNEL_UNIX), "open a connection");
    fcntl(near, F_SETFL, 0);
    const int error = process_start(child, &(lc_command){arguments, near, near}, NULL);
    const bool blocks = !(fcntl(near, F_GETFL) & O_NONBLOCK);
    close(near);
    if (error == 0 && !blocks)
        record(EVENT_SEEN, &child->id, SEEN_STDIO_NONBLOCK, 0);
    else if (error == 0 && child->pid > 0)
        inspect(child, peer->fd);
    return error;
}

/* ---- Statements ---- */

/* It leaves the child to be reaped. The library may have done that on a thread of its own. */
static void await_exit(struct handle *child)
{
    siginfo_t info;
    while (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
}

static bool has_connections(void)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older)
        if (is_among(object->handle, SOCKET_KINDS | KIND(WATCHER)))
            return true;
    return false;
}

unsigned do_child(const struct statement *statement, struct object *target)
{
    struct object *object = object_new(statement);
    const bool waits = (object->handle->argument & WAITS_FOR_INPUT) != 0;
    char script[64];
    snprintf(script, sizeof script, "%sexit %" PRIu64, waits ? "read line; echo; read line; " : "",
             statement->number);
    const char *arguments[] = {"/bin/sh", "-c", script, NULL};
    if (statement->op == OP_CHILD_CAT || statement->op == OP_CHILD_MISSING) {
        arguments[0] = statement->op == OP_CHILD_CAT ? "/bin/cat" : "/dev/null/no-program";
        arguments[1] = NULL;
    }
    if (waits)
        object->peer = host_allocate(sizeof *object->peer);
    const int error =
        waits ? children_start_waiting(object->handle, arguments, object->peer)
              : process_start(object->handle, &(lc_command){arguments, -1, -1}, await_exit);
    if (statement->op != OP_CHILD_MISSING)
        host_require_accepted(error, "children->spawn");
    /* A spawn returns before the child has closed its copies of the descriptors. Until then, to
     * close one here would have no effect on its other end. */
    if (error == 0 && !waits && object->handle->pid > 0 && has_connections())
        await_exit(object->handle);
    return error < 0 ? GOT_ERROR : 0;
}

/* Once the library has reaped it, another process may have its ID. */
static bool is_unreaped(const struct handle *child)
{
    siginfo_t info;
    return is_active(child) && child->pid > 0 &&
           waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool is_alive(const struct handle *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

unsigned do_kill(const struct statement *statement, struct object *target)
{
    if (!is_unreaped(target->handle))
        return 0;
    record(EVENT_KILL, &target->handle->id, statement->number, 0);
    kill(target->handle->pid, (int)statement->number);
    /* The thread does not sleep meanwhile, or a scheduler would take it to have finished. */
    while (statement->number == SIGKILL && !calls_on_loop_thread() && is_alive(target->handle))
        sched_yield();
    return 0;
}

static bool is_this_thread(pid_t thread)
{
    return thread == gettid();
}

static bool are_children_at_rest(void)
{
    for (const struct object *object = scenario.newest; object != NULL; object = object->older) {
        struct handle *child = object->handle;
        if (child->id.kind != KIND_CHILD || !is_unreaped(child))
            continue;
        if (!(child->argument & WAITS_FOR_INPUT))
            await_exit(child);
        else if (strchr("RD", *status_of(child->pid, "\nState:\t") ?: 'Z') != NULL)
            return false;
    }
    return true;
}

/* The simulated clock moves only when every other thread is asleep. */
unsigned do_settle(const struct statement *statement, struct object *target)
{
    uint64_t before = 0;
    for (int look = 0; look < SETTLING_LOOKS; look++) {
        if (simulation_is_on)
            simulation_spin(LC_US);
        else
            usleep(1000);
        const uint64_t now = simulation_is_on ? 1 : threads_sleep_signature(is_this_thread);
        if (simulation_is_on || (now != 0 && now == before && are_children_at_rest())) {
            record(EVENT_SETTLED, NULL, 0, 0);
            break;
        }
        before = now;
    }
    return 0;
}

void children_check_reaping(void)
{
    for (const struct loop *loop = loops_newest(); loop != NULL; loop = loop->older)
        for (const struct handle *child = loop->newest; child != NULL; child = child->older)
            if (child->id.kind == KIND_CHILD && is_active(child))
                return;
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0)
        record(EVENT_SEEN, NULL, SEEN_ZOMBIE, 0);
}
