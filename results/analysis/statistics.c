#include "results/analysis/statistics.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The interval runs from the `rank`th smallest to the `rank`th largest; 0 gives none. */
static struct estimate by_rank(const double *values, size_t count, size_t rank)
{
    if (count == 0)
        return (struct estimate){NAN, NAN, NAN};
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, by_value);
    return (struct estimate){
        .value = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
        .low = rank > 0 ? sorted[rank - 1] : NAN,
        .high = rank > 0 ? sorted[count - rank] : NAN,
    };
}

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

/* The chance of just so many heads from a fair coin. */
static double binomial(size_t heads, size_t tosses)
{
    const double k = (double)heads, n = (double)tosses;
    return exp(-log_beta(k + 1, n - k + 1) - log(n + 1) - n * M_LN2);
}

/* For uniform noise, the range misses the median with a chance of (1 + factor)^(1 - count) once
 * it is stretched by `factor` about its middle. No symmetric noise with one peak does worse. */
static struct estimate widened_range(const double *values, size_t count, double alpha)
{
    const struct estimate range = by_rank(values, count, 1);
    const double factor = pow(alpha, 1 / (1 - (double)count)) - 1;
    const double extra = (factor - 1) * (range.high - range.low) / 2;
    return (struct estimate){range.value, range.low - extra, range.high + extra};
}

struct estimate estimate_median(const double *values, size_t count, double alpha)
{
    size_t rank = 0;
    for (double tail = binomial(0, count); 2 * tail <= alpha; tail += binomial(rank, count))
        rank++;
    if (rank == 0 && count >= FEWEST_SAMPLES)
        return widened_range(values, count, alpha);
    return by_rank(values, count, rank);
}

/* How much likelier the tosses are under a coin of unknown bias, with Jeffreys's prior, than under
 * a fair one. For a fair coin that is a martingale, so by Ville's inequality it ever reaches
 * 1/alpha with a chance of at most alpha. */
static double log_evidence(size_t heads, size_t tosses)
{
    const double k = (double)heads, n = (double)tosses;
    return log_beta(k + 0.5, n - k + 0.5) - log_beta(0.5, 0.5) + n * M_LN2;
}

struct estimate estimate_running_median(const double *values, size_t count, double alpha)
{
    size_t rank = 0;
    while (2 * rank < count && log_evidence(rank, count) >= -log(alpha))
        rank++;
    return by_rank(values, count, rank);
}

struct estimate estimate_ratio(const double *over, size_t over_count, const double *under,
                               size_t under_count, median_fn *median, double alpha)
{
    const size_t count = MIN(over_count, under_count);
    for (size_t i = 0; i < count; i++)
        if (over[i] < 0 || under[i] < 0)
            return (struct estimate){NAN, NAN, NAN};

    /* The noise of a ratio is symmetric in its logarithm. */
    double *logs = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        logs[i] = over[i] == under[i] ? 0 : log(over[i]) - log(under[i]);
    const struct estimate estimate = median(logs, count, alpha);
    g_free(logs);
    return (struct estimate){exp(estimate.value), exp(estimate.low), exp(estimate.high)};
}

static double median_of(const double *values, size_t count)
{
    return by_rank(values, count, 0).value;
}

void combine_slices(const double *slices, size_t sides, size_t count, double *results)
{
    double *logs = g_new0(double, (sides * count));
    double *column = g_new0(double, sides);
    for (size_t i = 0; i < sides * count; i++)
        logs[i] = log(fmax(slices[i], DBL_MIN));
    for (size_t side = 0; side < sides; side++)
        results[side] = median_of(logs + side * count, count);
    for (size_t slice = 0; slice < count; slice++) {
        for (size_t side = 0; side < sides; side++)
            column[side] = logs[side * count + slice] - results[side];
        const double noise = median_of(column, sides);
        for (size_t side = 0; side < sides; side++)
            logs[side * count + slice] -= noise;
    }
    for (size_t side = 0; side < sides; side++)
        results[side] = exp(median_of(logs + side * count, count));
    g_free(column);
    g_free(logs);
}

struct estimate estimate_count_ratio(const double *over, size_t over_count, const double *under,
                                     size_t under_count)
{
    const struct estimate top = by_rank(over, over_count, 1),
                          bottom = by_rank(under, under_count, 1);
    const double ratio = top.value / bottom.value;
    const double margin = pow(top.high / top.low * bottom.high / bottom.low, 5);
    return (struct estimate){ratio, ratio / margin, ratio * margin};
}
