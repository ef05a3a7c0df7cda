/* From a heap of results files to the runs that they came from. */
#ifndef RESULTS_RUNS_H
#define RESULTS_RUNS_H

#include "results/format/results.h"

/* What one loop got in one run. */
struct trend_point {
    char *loop;
    char *series; /* a setting and its metric, or NULL for the cases that pass */
    int64_t time; /* seconds since 1970 */
    double value, low, high;
    bool layered;
};

struct runs {
    struct results *latest; /* the newest cases and the newest measurements */
    GArray *trend;          /* struct trend_point, of every run, the oldest first */
    GPtrArray *notices;     /* char *: what a reader must know, such as that a shard is missing */
};

/* It takes over `results`, which has those of each file in `names`. Files merge into one
 * run until one of them repeats a result, which begins the next. A file or a shard that is given
 * twice is an error. */
struct runs *runs_new(const char *const *names, GPtrArray *results, GError **error);
void runs_free(struct runs *runs);

/* The `series` of a measurement. */
char *trend_series(const struct measurement *row);

#endif
