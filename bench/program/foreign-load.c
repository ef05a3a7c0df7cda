#include "bench/program/foreign-load.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "results/analysis/machine-load.h"

static double seconds_per_tick(void)
{
    return 1 / (double)sysconf(_SC_CLK_TCK);
}

static double seconds_used(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/* The kernel measures idle time exactly, and only samples busy time. Time that a hypervisor steals
 * is not idle, so it counts as foreign load. NAN if /proc/stat lacks one of the cores. */
static double seconds_idle(const cpu_set_t *cores)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/proc/stat", &text, NULL, NULL))
        return NAN;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    double ticks = 0;
    int found = 0;
    for (char **line = lines; *line != NULL; line++) {
        size_t core;
        double idle, waiting;
        if (!g_str_has_prefix(*line, "cpu ") &&
            sscanf(*line, "cpu%zu %*f %*f %*f %lf %lf", &core, &idle, &waiting) == 3 &&
            CPU_ISSET(core, cores)) {
            ticks += idle + waiting;
            found++;
        }
    }
    return found == CPU_COUNT(cores) && ticks > 0 ? ticks * seconds_per_tick() : NAN;
}

struct cpu_times cpu_times_now(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    return (struct cpu_times){
        .elapsed = CPU_COUNT(&cores) * (double)clock_now() / LC_SECOND,
        .idle = seconds_idle(&cores),
        .own = seconds_used(RUSAGE_SELF) + seconds_used(RUSAGE_CHILDREN),
    };
}

void record_machine_load(struct results *results, struct cpu_times start)
{
    struct machine *machine = results->machine;
    const struct cpu_times end = cpu_times_now();
    const double elapsed = end.elapsed - start.elapsed;
    /* Each core's two counts are rounded to a tick, which matters in a short run. */
    const double rounding = 2 * (double)machine->cores * seconds_per_tick();
    const double foreign = elapsed - (end.idle - start.idle) - (end.own - start.own) - rounding;
    machine->foreign_load = foreign < 0 ? 0 : foreign / elapsed;
    machine->noise = machine_noise(results);

    g_autofree char *warning = machine_warning(results);
    if (warning != NULL)
        fprintf(stderr, "%s\n", warning);
}
