/* A workload's rankings at all of its settings. */
#ifndef RESULTS_SWEEP_H
#define RESULTS_SWEEP_H

#include "results/report/labels.h"

/* Two or more rankings that differ only in the size, or only in one parameter. */
struct axis {
    const char *parameter; /* NULL for the size */
    GPtrArray *rankings;   /* in order of its value */
};

struct sweep {
    char *name;                       /* the workload's */
    const struct workload_info *info; /* or NULL */
    GPtrArray *rankings;
    const struct ranking *headline; /* the one nearest to the workload's defaults */
    GPtrArray *axes;                /* struct axis */
};

/* A new array of struct sweep, those of the main workloads first. It borrows the rankings. */
GPtrArray *sweeps_of(const struct results *results, const GPtrArray *rankings);

bool sweep_is_main(const struct sweep *sweep);

/* What the axis counts, such as "timers" or "gap-us". */
const char *axis_name(const struct sweep *sweep, const struct axis *axis);

/* Where the ranking lies on the axis. A parameter that a setting leaves out is 0. */
int64_t axis_value(const struct axis *axis, const struct ranking *ranking);

/* Each of these returns a new string. */

/* Such as "1,000", or "all" of the cores. */
char *axis_value_phrase(const struct axis *axis, const struct ranking *ranking);

/* The size and whatever differs from the defaults, such as "timers: 1,000, longest-ms: 20". */
char *setting_phrase(const struct sweep *sweep, const struct ranking *ranking);

/* The axis's name, and what is held at other than the headline's value along it. */
char *axis_phrase(const struct sweep *sweep, const struct axis *axis);

#endif
