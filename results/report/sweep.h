/* A workload's rankings at all of its sizes. */
#ifndef RESULTS_SWEEP_H
#define RESULTS_SWEEP_H

#include "results/analysis/ranking.h"

struct sweep {
    char *name;                       /* with its parameters, if the workload has several sweeps */
    const struct workload_info *info; /* or NULL */
    GPtrArray *rankings;              /* the smallest first */
    const struct ranking *headline;   /* at the default size, or else the largest */
};

/* A new array of struct sweep, those of the main workloads first. It borrows the rankings. */
GPtrArray *sweeps_of(const struct results *results, const GPtrArray *rankings);

/* Any row tells a ranking's workload, size, parameters, metric and unit. */
static inline const struct measurement *ranking_first(const struct ranking *ranking)
{
    return ranking->rows->pdata[0];
}

bool sweep_is_main(const struct sweep *sweep);

/* What the size counts, such as "timers". */
const char *sweep_counts(const struct sweep *sweep);

/* Such as "timers: 1,000,000". */
char *size_phrase(const struct sweep *sweep, const struct ranking *ranking);

/* Such as "1,000,000". */
char *count_phrase(int64_t count);

#endif
