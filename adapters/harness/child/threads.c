#include "adapters/harness/child/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "adapters/harness/child/shortage.h"

static int open_for_reading(const char *path)
{
    shortage_lift();
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    shortage_restore();
    return fd;
}

/* The simulated clock calls this file with its lock held, and has its own `close`. */
static void close_directly(int fd)
{
    syscall(SYS_close, fd);
}

/* The text is empty if the thread has gone. */
static void read_thread_file(pid_t thread, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    const int fd = open_for_reading(path);
    const ssize_t length = fd >= 0 ? read(fd, text, size - 1) : 0;
    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close_directly(fd);
}

/* 0 if it is awake, or else one more than the number of times that it has gone to sleep. */
static uint64_t sleep_count(pid_t thread)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    char status[4096];
    read_thread_file(thread, "status", status, sizeof status);
    if (strstr(status, "\nState:\tS") == NULL)
        return 0;
    const char *line = strstr(status, key);
    return 1 + (line != NULL ? strtoull(line + sizeof key - 1, NULL, 10) : 0);
}

bool thread_is_asleep(pid_t thread)
{
    return sleep_count(thread) > 0;
}

bool thread_is_traced(pid_t thread)
{
    char status[4096];
    read_thread_file(thread, "status", status, sizeof status);
    return strstr(status, "\nTracerPid:") != NULL && strstr(status, "\nTracerPid:\t0\n") == NULL;
}

/* This is the kernel's number for a thread's clock, which pthread_getcpuclockid gives too. */
uint64_t thread_processor_time(pid_t thread)
{
    struct timespec time = {0};
    syscall(SYS_clock_gettime, (clockid_t)(~(unsigned)thread << 3 | 6), &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t thread_time_waiting_for_cpu(pid_t thread)
{
    char times[128];
    read_thread_file(thread, "schedstat", times, sizeof times);
    const char *second = strchr(times, ' ');
    return second != NULL ? strtoull(second, NULL, 10) : 0;
}

static uint64_t add_threads(uint64_t signature, const char *entries, ssize_t length,
                            bool (*is_exempt)(pid_t thread))
{
    for (ssize_t at = 0; at < length;) {
        const struct dirent64 *entry = (const struct dirent64 *)(const void *)(entries + at);
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        at += entry->d_reclen;
        if (thread == 0 || is_exempt(thread))
            continue;
        const uint64_t count = sleep_count(thread);
        if (count == 0)
            return 0;
        signature += count + ((uint64_t)thread << 32);
    }
    return signature;
}

uint64_t threads_sleep_signature(bool (*is_exempt)(pid_t thread))
{
    const int folder = open_for_reading("/proc/self/task");
    if (folder < 0)
        return 0;
    alignas(struct dirent64) char entries[4096];
    uint64_t signature = 1;
    for (ssize_t length;
         signature != 0 && (length = getdents64(folder, entries, sizeof entries)) > 0;)
        signature = add_threads(signature, entries, length, is_exempt);
    close_directly(folder);
    return signature;
}
