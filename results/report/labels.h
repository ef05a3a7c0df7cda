/* Numbers and names as a reader sees them. */
#ifndef RESULTS_LABELS_H
#define RESULTS_LABELS_H

#include "results/analysis/ranking.h"

/* Returned by value, so that `figure(x).text` can be an argument. */
struct label {
    char text[256];
};

/* Three significant digits, or all of those before the point. */
struct label figure(double value);

/* Such as "1,000,000". */
struct label whole_number(int64_t number);

/* The loop's label, marked if the row is layered or runs on plain read and write. */
struct label row_label(const struct measurement *row);

/* In plain words, such as "CPU time" or "timing error, p50". */
struct label metric_label(const char *workload, const char *metric);

/* Such as "ns". It is empty for a count. */
const char *unit_label(const char *unit);

/* Whether its ratios mean anything. A latency may be below the clock's resolution, so two of them
 * are given side by side, and never divided. */
bool has_ratios(const struct measurement *row);

#endif
