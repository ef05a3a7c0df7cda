/*
 * What a report is made from. Results files are sorted into datasets: a dataset is the files that
 * were made together, such as the shards of one night. The report shows the latest dataset of cases
 * and the latest of measurements, and draws the trend of all.
 */
#ifndef RESULTS_INPUT_H
#define RESULTS_INPUT_H

#include "results/format/results.h"

/* One loop's figure in one dataset. */
struct trend_point {
    char *loop;
    char *series; /* a setting and its metric, or NULL for the number of cases that pass */
    int64_t time; /* seconds since 1970 */
    double value, low, high;
    bool layered;
};

struct report_input {
    struct results *latest;
    GArray *trend;      /* struct trend_point, the oldest first */
    GPtrArray *notices; /* char *: what a reader must know, such as that a shard is missing */
};

/* Takes over `results`, which holds those of each file in `names`. Files join one dataset until one
 * of them repeats a result, and that file begins the next. It is an error to give a file or a shard
 * twice. */
struct report_input *report_input_new(const char *const *names, GPtrArray *results, GError **error);
void report_input_free(struct report_input *input);

/* Adds earlier results to the trend, and to nothing else. */
void report_input_add_history(struct report_input *input, const struct results *results);

/* The `series` of a measurement, in a new string. */
char *trend_series(const struct measurement *row);

#endif
