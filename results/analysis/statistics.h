/* Medians and ratios, with their intervals. Every interval in a report comes from here. */
#ifndef ANALYSIS_STATISTICS_H
#define ANALYSIS_STATISTICS_H

#include <stddef.h>

#define ALPHA 0.05

enum {
    FEWEST_SAMPLES = 6 /* that give an interval */
};

/* A GArray of double, as the pointer and the count that these functions take. */
#define DOUBLES(array) (const double *)(const void *)(array)->data, (array)->len

/* `low` and `high` are NAN where the data are too few for an interval. */
struct estimate {
    double value, low, high;
};

/* An estimate of the median, whose interval misses it with a chance of at most `alpha`. */
typedef struct estimate median_fn(const double *values, size_t count, double alpha);

/* The interval is a pair of order statistics, and assumes nothing about the shape of the noise.
 * If `alpha` is so small that not even the least and the greatest value will do, their range is
 * widened. That assumes noise that is symmetric and has one peak. */
median_fn estimate_median;

/* For values that keep coming. The chance that any of the intervals ever misses is at most
 * `alpha`, so the caller may look after each value and stop at any time. */
median_fn estimate_running_median;

/* The median of over[i] / under[i], for each i that both have. The samples of one round share the
 * machine's drift, which therefore cancels. Samples of separate runs may be paired too, since they
 * are independent. All is NAN if a value is negative. */
struct estimate estimate_ratio(const double *over, size_t over_count, const double *under,
                               size_t under_count, median_fn *median, double alpha);

/* One value for each of `sides` rows of `count` slices, where the slices of a column were taken
 * together. Each column's common noise is divided out first, as in Tukey's median polish. With two
 * sides, the ratio of the results is the median of the columns' ratios. */
void combine_slices(const double *slices, size_t sides, size_t count, double *results);

/* The ratio of two counts that should repeat exactly. Its interval is ten times as wide as their
 * scatter, so it is a point only if they do. */
struct estimate estimate_count_ratio(const double *over, size_t over_count, const double *under,
                                     size_t under_count);

#endif
