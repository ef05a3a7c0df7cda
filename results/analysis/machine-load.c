#include "results/analysis/machine-load.h"

#include <math.h>
#include <string.h>

#include "results/analysis/statistics.h"

#define MOST_FOREIGN_LOAD 0.10
#define MOST_NOISE 0.10

double machine_noise(const struct results *results)
{
    g_autoptr(GArray) distances = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        if (strcmp(row->metric, "wall") != 0 || row->samples->len < FEWEST_SAMPLES ||
            row->median <= 0)
            continue;
        for (guint j = 0; j < row->samples->len; j++) {
            const double distance = fabs(g_array_index(row->samples, double, j) / row->median - 1);
            g_array_append_val(distances, distance);
        }
    }
    return estimate_median(DOUBLES(distances), ALPHA).value;
}

static char *disturbance(const struct machine *machine)
{
    if (machine->foreign_load > MOST_FOREIGN_LOAD)
        return g_strdup_printf("busy: other processes took %.0f%% of its cores' time",
                               100 * machine->foreign_load);
    /* The load average also counts the last minute's build, so it serves only for older files. */
    if (isnan(machine->foreign_load) && machine->cores > 0 &&
        machine->load > (double)machine->cores)
        return g_strdup_printf("busy: its load was %.1f as the run began", machine->load);
    if (machine->noise > MOST_NOISE)
        return g_strdup_printf("disturbed: a typical sample lies %.0f%% from its median",
                               100 * machine->noise);
    return NULL;
}

char *machine_warning(const struct results *results)
{
    if (results->machine == NULL || results->measurements->len == 0)
        return NULL;
    g_autofree char *cause = disturbance(results->machine);
    return cause != NULL ? g_strdup_printf("Warning: the machine was %s. The figures may be far "
                                           "off; measure again when it is quiet.",
                                           cause)
                         : NULL;
}
