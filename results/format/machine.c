#include "results/format/machine.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "commit.h"

#ifdef __clang__
#define COMPILER __VERSION__
#else
#define COMPILER "gcc " __VERSION__
#endif

/* Not every architecture names its processor. */
static char *processor(const char *architecture)
{
    g_autofree char *text = NULL;
    g_autoptr(GRegex) pattern = g_regex_new("^model name\\s*: (.+)$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL) &&
        g_regex_match(pattern, text, 0, &match))
        return g_match_info_fetch(match, 1);
    return g_strdup(architecture);
}

/* The commit that is checked out in the current folder, or NULL. */
static char *project_commit(void)
{
    char *command[] = {"git", "rev-parse", "--verify", "--quiet", "HEAD", NULL};
    g_autofree char *output = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                      NULL, &output, NULL, &status, NULL) ||
        status != 0)
        return NULL;
    return g_strchomp(g_steal_pointer(&output));
}

void machine_describe(struct machine *machine)
{
    struct utsname system;
    uname(&system);
    cpu_set_t usable;
    CPU_ZERO(&usable);
    sched_getaffinity(0, sizeof usable, &usable);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    *machine = (struct machine){
        .cpu = processor(system.machine),
        .cores = CPU_COUNT(&usable),
        .kernel = g_strjoin(" ", system.sysname, system.release, NULL),
        .compiler = g_strdup(COMPILER),
        .date = g_date_time_format(now, "%FT%TZ"),
        .commit = g_strdup(LOOPCHECK_COMMIT),
        .project_commit = project_commit(),
        .load = NAN,
        .noise = NAN,
    };
    getloadavg(&machine->load, 1);
}
