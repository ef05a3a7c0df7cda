#include "adapters/harness/parent/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "adapters/harness/parent/orphans.h"

enum {
    FIRST_PASSED_FD = 3,
    SLOT_RESERVED = -1,
    /* Between looks at a process whose output is still open. Closing it ends the wait at once. */
    LOOK_EVERY_MS = 100,
    MAX_STRETCH = 10, /* of a time limit, on a busy machine */
};

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};

static _Atomic pid_t *groups; /* PROCESS_MAX of them, in memory that the cleaner shares */
static int setup_error;
static atomic_bool interrupted;
static atomic_int attached; /* how many share this program's terminal */

static void kill_group(pid_t leader)
{
    kill(-leader, SIGKILL);
    kill(leader, SIGKILL); /* it may be in another group */
}

/* This program is the subreaper, so the group's orphans are its children and it must reap them. */
static int reap_group(pid_t leader)
{
    int status = 0;
    while (waitpid(leader, &status, 0) < 0 && errno == EINTR)
        continue;
    for (siginfo_t info = {0};
         waitid(P_PGID, (id_t)leader, &info, WEXITED | WNOHANG | WNOWAIT) == 0;) {
        kill(-leader, SIGKILL); /* one may have joined since */
        waitpid(-leader, NULL, 0);
    }
    return status;
}

static void kill_all_groups(void)
{
    for (size_t i = 0; i < PROCESS_MAX; i++)
        if (groups[i] > 0)
            kill_group(groups[i]);
}

static void end_all_children(void)
{
    interrupted = true;
    for (size_t i = 0; i < PROCESS_MAX; i++) {
        pid_t group;
        while ((group = groups[i]) == SLOT_RESERVED) /* another thread is starting it */
            continue;
        if (group > 0) {
            kill_group(group);
            reap_group(group);
        }
    }
    orphans_kill(NULL);
    orphans_stop_cleaner();
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    if (number == SIGINT && info->si_code == SI_KERNEL && attached > 0)
        return; /* Ctrl-C is for the debugger */
    end_all_children();
    signal(number, SIG_DFL);
    raise(number);
}

static void install_handlers(void)
{
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART},
                     before;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &before);
        if (fatal_signals[i] != SIGHUP || before.sa_handler != SIG_IGN) /* nohup */
            sigaction(fatal_signals[i], &action, NULL);
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to collect */
}

/* However this program ends, its children end too. */
static void set_up(void)
{
    groups = mmap(NULL, PROCESS_MAX * sizeof *groups, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (groups == MAP_FAILED) {
        setup_error = errno;
        return;
    }
    orphans_adopt();
    install_handlers();
    atexit(end_all_children);
    setup_error = orphans_start_cleaner(kill_all_groups);
}

/* A child that an interrupt has killed gives no result, so this thread waits for the program to
 * end. */
static void wait_if_interrupted(void)
{
    while (interrupted)
        pause();
}

static _Atomic pid_t *reserve_slot(void)
{
    for (size_t i = 0;; i = (i + 1) % PROCESS_MAX) {
        pid_t empty = 0;
        if (atomic_compare_exchange_strong(&groups[i], &empty, SLOT_RESERVED))
            return &groups[i];
    }
}

static int spawn(const struct process_request *request, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (!request->attached)
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* Each descriptor first moves to a number above all of them, so that none is overwritten. */
    int count = (int)request->fd_count, spare = FIRST_PASSED_FD + count;
    for (int i = 0; i < count; i++)
        spare = MAX(spare, request->fds[i] + 1);
    for (int i = 0; i < count; i++)
        posix_spawn_file_actions_adddup2(&actions, request->fds[i], spare + i);
    for (int i = 0; i < count; i++) {
        posix_spawn_file_actions_adddup2(&actions, spare + i, FIRST_PASSED_FD + i);
        posix_spawn_file_actions_addclose(&actions, spare + i);
    }
    if (request->redirects_output)
        posix_spawn_file_actions_adddup2(&actions, FIRST_PASSED_FD, STDOUT_FILENO);
    if (!request->attached)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    const int group = request->attached ? 0 : POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(&attributes,
                             (short)(group | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    int error = posix_spawnp(pid, request->argv[0], &actions, &attributes,
                             (char *const *)request->argv, (char *const *)request->environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Starts the process and enters it in `groups`, as one step to the signal handler. */
static int start(const struct process_request *request, int output, _Atomic pid_t **slot)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *slot = reserve_slot();
    pid_t pid = 0;
    int error = interrupted ? EINTR : spawn(request, output, &pid);
    **slot = error == 0 ? pid : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* Waits for output or for the socket, and keeps what fits. False once there will be no more. */
static bool take_output(int fd, int socket, int wait_ms, struct process_result *result)
{
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN}, {.fd = socket, .events = POLLIN}};
    if (poll(fds, G_N_ELEMENTS(fds), wait_ms) <= 0 || fds[0].revents == 0)
        return true;
    char chunk[16384];
    ssize_t length = read(fd, chunk, sizeof chunk - 1);
    if (length <= 0)
        return length < 0 && errno == EINTR;
    chunk[length] = '\0';
    g_strlcat(result->output, chunk, sizeof result->output);
    return true;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

/* It stays a zombie, so that its number cannot go to another group before this one is killed. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* How long its threads have been ready to run without getting a processor. They are summed, since
 * each may be waiting for the one before it, as when a pool's threads wake each other. */
static uint64_t time_waiting_for_cpu(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    uint64_t total = 0;
    for (const char *name; threads != NULL && (name = g_dir_read_name(threads)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, "schedstat", NULL);
        g_autofree char *times = NULL;
        if (g_file_get_contents(path, &times, NULL, NULL) && strchr(times, ' ') != NULL)
            total += g_ascii_strtoull(strchr(times, ' '), NULL, 10);
    }
    return total;
}

static bool is_asleep(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *status = NULL;
    const char *name_end =
        g_file_get_contents(path, &status, NULL, NULL) ? strrchr(status, ')') : NULL;
    return name_end != NULL && g_str_has_prefix(name_end, ") S");
}

/* The time used is summed over short waits, and a wait that took far too long counts as a normal
 * one. So a pause of the whole process tree, as by `docker pause`, uses up none of the limit. */
bool process_await(const struct process *process, const struct process_request *request,
                   const struct process_task *task, struct process_result *result)
{
    const int socket = task != NULL ? task->socket : -1;
    uint64_t limit = request->time_limit, used = 0, allowed = limit, last_look = clock_now();
    bool open = true;
    unsigned looks = 0, looks_asleep = 0;
    for (gulong nap_us = 20; task != NULL ? !is_readable(socket) : !has_ended(*process->slot);) {
        const pid_t pid = task != NULL ? *task->pid : *process->slot;
        const uint64_t now = clock_now();
        used += MIN(now - last_look, 2 * LOOK_EVERY_MS * LC_MS);
        last_look = now;
        const uint64_t rest =
            request->new_limit != NULL ? atomic_exchange(request->new_limit, 0) : 0;
        if (rest != 0)
            allowed = limit = used + rest;
        /* A runtime that waits still wakes now and then, as to collect garbage. */
        if (used > limit / 2 && used < limit) {
            looks++;
            looks_asleep += is_asleep(pid);
        }
        if (used >= allowed)
            allowed = MIN(limit + time_waiting_for_cpu(pid), MAX_STRETCH * limit);
        if (used >= allowed) {
            result->was_asleep = 2 * looks_asleep > looks || is_asleep(pid);
            return false;
        }
        if (open) {
            open = take_output(process->output, socket,
                               (int)MIN((allowed - used) / LC_MS + 1, LOOK_EVERY_MS), result);
        } else {
            g_usleep(nap_us);
            nap_us = MIN(nap_us * 3 / 2, 10000);
        }
    }
    take_output(process->output, -1, 0, result);
    return true;
}

void process_take_status(struct process_result *result, int status)
{
    result->end = WIFEXITED(status) ? PROCESS_EXITED : PROCESS_KILLED;
    result->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

int process_launch(const struct process_request *request, struct process *process)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    int output[2];
    if (setup_error != 0 || pipe2(output, O_CLOEXEC) != 0)
        return setup_error != 0 ? setup_error : errno;
    g_auto(GStrv) environment = orphans_mark(request->environment);
    struct process_request marked = *request;
    marked.environment = (const char *const *)environment;
    const int error = start(&marked, output[1], &process->slot);
    close(output[1]);
    wait_if_interrupted();
    if (error != 0) {
        close(output[0]);
        return error;
    }
    process->output = output[0];
    process->mark = g_strdup(environment[0]);
    return 0;
}

int process_finish(struct process *process)
{
    const pid_t pid = *process->slot;
    wait_if_interrupted();
    kill_group(pid);
    *process->slot = 0;
    const int status = reap_group(pid);
    orphans_kill(process->mark);
    close(process->output);
    g_free(process->mark);
    wait_if_interrupted();
    return status;
}

void process_run(const struct process_request *request, struct process_result *result)
{
    struct process process = {0};
    *result = (struct process_result){.end = PROCESS_NOT_STARTED,
                                      .code = process_launch(request, &process)};
    if (process.mark == NULL)
        return;
    attached += request->attached;
    const bool in_time = process_await(&process, request, NULL, result);
    attached -= request->attached;
    const int status = process_finish(&process);
    if (request->attached && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
        raise(SIGINT);
    process_take_status(result, status);
    if (!in_time)
        result->end = PROCESS_TIMED_OUT;
}

char *process_describe(const struct process_result *result, uint64_t time_limit)
{
    GString *text = g_string_new(NULL);
    if (result->end == PROCESS_NOT_STARTED)
        g_string_printf(text, "cannot start a child: %s", g_strerror(result->code));
    else if (result->end == PROCESS_TIMED_OUT)
        g_string_printf(text, "did not end within %g s", (double)time_limit / LC_SECOND);
    else if (result->end == PROCESS_KILLED)
        g_string_printf(text, "died of signal %d (%s)", result->code, g_strsignal(result->code));
    else
        g_string_printf(text, "exited early, with status %d", result->code);

    g_autofree char *output = g_strstrip(g_utf8_make_valid(result->output, -1));
    if (*output != '\0')
        g_string_append_printf(text, "; it printed:\n%s", output);
    return g_string_free(text, FALSE);
}
