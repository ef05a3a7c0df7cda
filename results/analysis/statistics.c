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

struct estimate estimate_median(const double *values, size_t count, double alpha)
{
    size_t rank = 0;
    for (double tail = binomial(0, count); 2 * tail <= alpha; tail += binomial(rank, count))
        rank++;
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

/* The regularised incomplete beta function, by its hypergeometric series (DLMF 8.17.8). */
static double incomplete_beta(double x, double a, double b)
{
    if (x > (a + 1) / (a + b + 2)) /* the series is short only below the peak */
        return 1 - incomplete_beta(1 - x, b, a);
    double sum = 0, term = 1;
    for (unsigned n = 0; term > sum * DBL_EPSILON; n++) {
        sum += term;
        term *= x * (a + b + n) / (a + 1 + n);
    }
    return sum * exp(a * log(x) + b * log1p(-x) - log_beta(a, b)) / a;
}

double student_quantile(double alpha, double freedom)
{
    /* Both tails beyond t hold I(x; freedom/2, 1/2), where x is freedom / (freedom + t^2). */
    double low = 0, high = 1;
    for (int step = 0; step < 100; step++) {
        const double x = (low + high) / 2;
        *(incomplete_beta(x, freedom / 2, 0.5) < alpha ? &low : &high) = x;
    }
    return sqrt(freedom / high - freedom);
}

struct estimate estimate_contrast(const struct group *groups, size_t count, double alpha)
{
    double contrast = 0, variance = 0, spread_of_variance = 0;
    for (const struct group *group = groups; group < groups + count; group++) {
        const double n = (double)group->count;
        double mean = 0, own = 0;
        for (size_t i = 0; i < group->count; i++)
            mean += group->values[i] / n;
        for (size_t i = 0; i < group->count; i++)
            own += pow(group->weight * (group->values[i] - mean), 2) / (n - 1) / n;
        contrast += group->weight * mean;
        variance += own;
        spread_of_variance += own * own / (n - 1);
    }
    const double freedom = variance * variance / spread_of_variance;
    const double margin = sqrt(variance) * (variance > 0 ? student_quantile(alpha, freedom) : 1);
    return (struct estimate){contrast, contrast - margin, contrast + margin};
}
