/* A workload's contests at all of its sizes. */
#ifndef RESULTS_SWEEP_H
#define RESULTS_SWEEP_H

#include "results/analysis/ranking.h"

struct sweep {
    char *name;                       /* with its parameters, if the workload has several sweeps */
    const struct workload_info *info; /* or NULL */
    GPtrArray *contests;              /* the smallest first */
    const struct contest *headline;   /* at the default size, or else the largest */
};

/* A new array of struct sweep, those of the main workloads first. It borrows the contests. */
GPtrArray *sweeps_of(const struct results *results, const GPtrArray *contests);

/* Any row tells a contest's workload, size, parameters, metric and unit. */
static inline const struct measurement *contest_first(const struct contest *contest)
{
    return contest->rows->pdata[0];
}

bool sweep_is_main(const struct sweep *sweep);

/* What the size counts, such as "timers". */
const char *sweep_counts(const struct sweep *sweep);

/* Such as "timers: 1,000,000". */
char *size_phrase(const struct sweep *sweep, const struct contest *contest);

/* Such as "1,000,000". */
char *count_phrase(int64_t count);

#endif
