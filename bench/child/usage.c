#include "bench/child/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"

void processes_of_group(struct processes *processes)
{
    processes->count = 0;
    DIR *folder = opendir("/proc");
    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && id != getpid() && getpgid(id) == getpgrp() &&
            processes->count < MAX_PROCESSES)
            processes->ids[processes->count++] = id;
    }
    closedir(folder);
}

uint64_t usage_cpu(const struct processes *processes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < processes->count; i++) {
        clockid_t clock;
        struct timespec time;
        if (clock_getcpuclockid(processes->ids[i], &clock) == 0 && clock_gettime(clock, &time) == 0)
            sum += (uint64_t)time.tv_sec * LC_SECOND + (uint64_t)time.tv_nsec;
    }
    return sum;
}

enum {
    FILE_SIZE = 8192
};

/* What follows `key` in /proc/ID/`file`, or NULL. It allocates nothing, so as not to change the
 * memory that is measured. */
static const char *find_field(pid_t id, const char *file, const char *key, char text[FILE_SIZE])
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", id, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const ssize_t length = read(fd, text, FILE_SIZE - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *field = strstr(text, key);
    return field != NULL ? field + strlen(key) : NULL;
}

static uint64_t sum_of_field(const struct processes *processes, const char *file, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < processes->count; i++) {
        char text[FILE_SIZE];
        const char *field = find_field(processes->ids[i], file, key, text);
        if (field != NULL)
            sum += strtoull(field, NULL, 10);
    }
    return sum;
}

bool processes_are_running(const struct processes *processes)
{
    for (size_t i = 0; i < processes->count; i++) {
        char text[FILE_SIZE];
        if (find_field(processes->ids[i], "status", "\nState:\tR", text) != NULL)
            return true;
    }
    return false;
}

uint64_t usage_switches(const struct processes *processes)
{
    return sum_of_field(processes, "status", "\nvoluntary_ctxt_switches:") +
           sum_of_field(processes, "status", "\nnonvoluntary_ctxt_switches:");
}

/* smaps_rollup walks the page tables. The counts in `status` are only approximate. */
uint64_t usage_resident(const struct processes *processes)
{
    return 1024 * sum_of_field(processes, "smaps_rollup", "\nAnonymous:");
}

uint64_t usage_peak(const struct processes *processes)
{
    return 1024 * sum_of_field(processes, "status", "\nVmHWM:");
}
