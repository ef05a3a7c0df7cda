#include "adapters/harness/parent/orphans.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static char any_mark[40];
static char children_file[48]; /* of the main thread, to which the kernel gives orphans */

void orphans_adopt(void)
{
    g_snprintf(any_mark, sizeof any_mark, RUN_MARK_VARIABLE "=%08x-", (unsigned)getpid());
    g_snprintf(children_file, sizeof children_file, "/proc/self/task/%d/children", getpid());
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

static bool kill_one_generation(const char *mark)
{
    char children[32768], *rest = children;
    read_start(children_file, children, sizeof children);
    bool found = false;
    for (const char *word; (word = strtok_r(rest, " ", &rest)) != NULL;) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (has_mark(word, mark) && kill(pid, SIGKILL) == 0) {
            waitpid(pid, NULL, 0);
            found = true;
        }
    }
    return found;
}

void orphans_kill(const char *mark)
{
    while (kill_one_generation(mark != NULL ? mark : any_mark))
        continue;
}
