/* Estimates with intervals. Those of a median assume nothing about the shape of the noise. */
#ifndef ANALYSIS_STATISTICS_H
#define ANALYSIS_STATISTICS_H

#include <stddef.h>

#define ALPHA 0.05

enum {
    FEWEST_SAMPLES = 6 /* that give an interval */
};

/* A GArray of double, as the two arguments that these functions take. */
#define DOUBLES(array) (const double *)(const void *)(array)->data, (array)->len

/* `low` and `high` are NAN where the data are too few for an interval. */
struct estimate {
    double value, low, high;
};

/* The interval is a pair of order statistics, and misses the true median with a chance of at most
 * `alpha`. At 0.05 that takes six values. */
struct estimate estimate_median(const double *values, size_t count, double alpha);

/* The same for values that keep coming: the chance that any of the intervals ever misses is at
 * most `alpha`, so one may look after each value and stop at will. */
struct estimate estimate_running_median(const double *values, size_t count, double alpha);

/* The t that Student's distribution exceeds, on either side, with a chance of `alpha`. */
double student_quantile(double alpha, double freedom);

struct group {
    const double *values;
    size_t count; /* at least two */
    double weight;
};

/* The weighted sum of the means of independent groups, with Welch and Satterthwaite's interval. It
 * takes the noise to be roughly normal: a rank test cannot reach a small `alpha` from six values.
 */
struct estimate estimate_contrast(const struct group *groups, size_t count, double alpha);

#endif
