#include "adapters/harness/parent/orphans.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEARCH_EVERY_US = 20000
};

static char any_mark[40];
static _Atomic pid_t cleaner;

void orphans_adopt(void)
{
    /* The number of a process is not enough, as a program in a container may have the same. */
    g_snprintf(any_mark, sizeof any_mark, RUN_MARK_VARIABLE "=%08x%08x-", (unsigned)getpid(),
               g_random_int());
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

char **orphans_mark(const char *const *environment)
{
    static _Atomic unsigned count;
    GPtrArray *marked = g_ptr_array_new();
    /* Always of one length, as the environment's size moves the stack of what is measured. */
    g_ptr_array_add(marked, g_strdup_printf("%s%08x", any_mark, count++));
    for (; *environment != NULL; environment++)
        if (!g_str_has_prefix(*environment, RUN_MARK_VARIABLE "="))
            g_ptr_array_add(marked, g_strdup(*environment));
    g_ptr_array_add(marked, NULL);
    return (char **)g_ptr_array_free(marked, FALSE);
}

/* The start of a file, terminated. */
static size_t read_start(const char *path, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd >= 0 ? read(fd, buffer, size - 1) : 0;
    if (fd >= 0)
        close(fd);
    length = MAX(length, 0);
    buffer[length] = '\0';
    return (size_t)length;
}

static bool has_mark(const char *pid, const char *mark)
{
    char path[64], environment[32768];
    stpcpy(stpcpy(stpcpy(path, "/proc/"), pid), "/environ");
    size_t length = read_start(path, environment, sizeof environment);
    return memmem(environment, length, mark, strlen(mark)) != NULL;
}

static bool is_own_child(pid_t pid)
{
    siginfo_t unused;
    return waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool kill_if_marked(const char *name, const char *mark, bool only_children)
{
    const pid_t pid = (pid_t)strtol(name, NULL, 10);
    if (pid <= 0 || (only_children && !is_own_child(pid)) || !has_mark(name, mark) ||
        kill(pid, SIGKILL) != 0)
        return false;
    waitpid(pid, NULL, 0);
    return true;
}

/* Not every kernel lists a process's children, so this reads all of /proc. It does not allocate,
 * since a signal handler calls it. */
static bool kill_marked(const char *mark, bool only_children)
{
    const int folder = open("/proc", O_RDONLY | O_CLOEXEC);
    if (folder < 0)
        return false;
    bool found = false;
    alignas(struct dirent64) char entries[8192];
    for (ssize_t length; (length = getdents64(folder, entries, sizeof entries)) > 0;)
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            found |= kill_if_marked(entry->d_name, mark, only_children);
            at += entry->d_reclen;
        }
    close(folder);
    return found;
}

void orphans_kill(const char *mark)
{
    while (kill_marked(mark != NULL ? mark : any_mark, true))
        continue;
}

/* Only this program holds the write end of the pipe, so the read returns when it dies. */
static noreturn void clean_up_after_parent(int read_end, void (*kill_children)(void))
{
    prctl(PR_SET_NAME, "cleaner"); /* so that killall of the program's name leaves it */
    dup2(read_end, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    kill_children();
    do
        usleep(SEARCH_EVERY_US); /* a process shows no environment until its exec is complete */
    while (kill_marked(any_mark, false)); /* its orphans have gone to another parent */
    _exit(0);
}

int orphans_start_cleaner(void (*kill_children)(void))
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        clean_up_after_parent(ends[0], kill_children);
    }
    const int error = pid < 0 ? errno : 0;
    if (pid > 0) {
        setpgid(pid, pid); /* a signal to this program's group must not reach it */
        cleaner = pid;
    } else {
        close(ends[1]);
    }
    close(ends[0]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void orphans_stop_cleaner(void)
{
    const pid_t pid = atomic_exchange(&cleaner, 0);
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}
