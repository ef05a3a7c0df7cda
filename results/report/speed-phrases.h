/* Figures, ratios and rankings in words. Each function returns a new string.
 *
 * A ratio in a report is always the higher cost over the lower, so it is at least 1. */
#ifndef RESULTS_SPEED_PHRASES_H
#define RESULTS_SPEED_PHRASES_H

#include "results/analysis/ranking.h"

/* Three significant digits, or all of those before the point. */
char *figure_phrase(double value);

/* Such as "1,000,000". */
char *count_phrase(int64_t count);

/* Such as "623 (618 to 640)". */
char *estimate_phrase(const struct measurement *row);

/* The loop's label, marked if the row is layered or runs on plain read and write. */
char *row_label(const struct measurement *row);

/* What the workload's PREFIXp50 and its other percentiles measure, such as "request latency". */
char *percentiles_quantity(const char *workload, const char *prefix);

/* The metric's name, with what it measures if the workload times several things. */
char *metric_label(const struct measurement *row);

/* Whether its ratios mean anything. A latency may be below the clock's resolution, so two of them
 * are given side by side, and never divided. */
bool has_ratios(const struct measurement *row);

/* Such as "libev costs 2.00× as much (1.64 to 2.44)", or "libev has 565 us against 9.00 us". */
char *gap_phrase(const struct measurement *row, const struct measurement *best);

/* "equal within 10%" or "too noisy to tell". */
char *outcome_phrase(enum change outcome);

/* The best row, and those that are equal to it, and then those that cannot be told from it.
 * `left_out` is as for standing_of. */
char *leaders_phrase(const struct results *results, const struct ranking *ranking,
                     const char *left_out);

/* Who is best, or who is equal, or that it is too noisy to tell. */
char *ranking_sentence(const struct results *results, const struct ranking *ranking);

/* Names the rows whose rate was limited by the client and not by the server, or is NULL. */
char *client_limit_sentence(const struct ranking *ranking);

#endif
