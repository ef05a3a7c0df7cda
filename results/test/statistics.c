#include "results/analysis/statistics.h"

#include <glib.h>
#include <math.h>

#include "impl/test/test.h"
#include "results/analysis/gate.h"

enum {
    MOST = 1000,
    TRIALS = 4000,
};

typedef struct estimate estimator(const double *values, size_t count, double alpha);

struct rank {
    size_t count;
    double alpha;
    size_t rank;
};

/* On the values 1 to n, an interval's ends are their own ranks. */
static void assert_ranks(estimator *estimate, const struct rank *table)
{
    double values[MOST];
    for (; table->count > 0; table++) {
        for (size_t i = 0; i < table->count; i++)
            values[i] = (double)(table->count - i);
        const struct estimate found = estimate(values, table->count, table->alpha);
        cr_assert_eq(found.value, (double)(table->count + 1) / 2);
        if (table->rank == 0)
            cr_assert(isnan(found.low) && isnan(found.high), "n = %zu", table->count);
        else
            cr_assert(found.low == (double)table->rank &&
                          found.high == (double)(table->count + 1 - table->rank),
                      "n = %zu: %g to %g", table->count, found.low, found.high);
    }
}

/* Every expected value in this file is SciPy 1.10's. These come from binom.cdf. */
TEST(statistics, the_median_has_the_interval_of_the_sign_test)
{
    static const struct rank table[] = {
        {5, .05, 0},  {6, .05, 1},   {8, .05, 1},   {9, .05, 2},    {12, .05, 3},     {17, .05, 5},
        {20, .05, 6}, {30, .05, 10}, {50, .05, 18}, {100, .05, 40}, {1000, .05, 469}, {7, .01, 0},
        {8, .01, 1},  {12, .01, 2},  {20, .01, 4},  {100, .01, 37}, {1000, .01, 459}, {0},
    };
    assert_ranks(estimate_median, table);
}

/* Where betabinom.pmf(k, n, 0.5, 0.5) is at least 100 times binom.pmf(k, n, 0.5). */
TEST(statistics, the_running_median_has_the_interval_of_the_mixture_test)
{
    static const struct rank table[] = {
        {9, .01, 0},    {10, .01, 1},    {16, .01, 2},     {50, .01, 13},
        {100, .01, 32}, {500, .01, 206}, {1000, .01, 436}, {0},
    };
    assert_ranks(estimate_running_median, table);
}

TEST(statistics, quantiles_of_t)
{
    static const double table[][3] = {
        {.05, 1, 12.706205},   {.05, 2, 4.302653},    {.05, 5, 2.570582}, {.05, 10, 2.228139},
        {.05, 30, 2.042272},   {.05, 120, 1.979930},  {.01, 5, 4.032143}, {.001, 10, 4.586894},
        {1e-4, 7.5, 7.463771}, {.01, 3998, 2.577060},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        cr_assert_float_eq(student_quantile(table[i][0], table[i][1]), table[i][2], 1e-6, "row %zu",
                           i);
}

TEST(statistics, a_contrast_of_two_groups_is_the_interval_of_welch)
{
    const double before[] = {618, 620, 622, 624, 627, 640};
    const double after[] = {650, 641, 699, 655, 662, 648, 671, 644, 690};
    const struct estimate found =
        estimate_contrast((struct group[]){{after, 9, 1}, {before, 6, -1}}, 2, 0.01);
    cr_assert_float_eq(found.value, 37.055556, 1e-6);
    cr_assert_float_eq(found.low, 13.538809, 1e-6);
    cr_assert_float_eq(found.high, 60.572302, 1e-6);
}

/* ---- Coverage, by simulation ---- */

static double normal(GRand *random)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * M_PI * g_rand_double(random));
}

/* Skewed and long in the tail, as timings are. Its median is 0. */
static double skewed(GRand *random)
{
    return expm1(1.5 * normal(random));
}

static bool misses_zero(struct estimate estimate)
{
    return estimate.low > 0 || estimate.high < 0;
}

/* Within three standard errors. */
static void assert_rate(unsigned hits, unsigned trials, double least, double most)
{
    const double rate = (double)hits / trials, slack = 3 * sqrt(most * (1 - most) / trials);
    cr_assert(rate >= least - slack && rate <= most + slack, "%u of %u", hits, trials);
}

TEST(coverage, of_the_median_is_that_of_its_ranks)
{
    static const struct {
        size_t count;
        double misses;
    } table[] = {{6, 2.0 / 64}, {9, 20.0 / 512}, {12, 158.0 / 4096}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        unsigned misses = 0;
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            double values[12];
            for (size_t i = 0; i < table[row].count; i++)
                values[i] = skewed(random);
            misses += misses_zero(estimate_median(values, table[row].count, ALPHA));
        }
        assert_rate(misses, TRIALS, table[row].misses, table[row].misses);
    }
}

static unsigned misses_when_peeking(estimator *estimate, unsigned trials)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned misses = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        double values[100];
        bool missed = false;
        for (size_t count = 1; count <= G_N_ELEMENTS(values) && !missed; count++) {
            values[count - 1] = skewed(random);
            missed = misses_zero(estimate(values, count, ALPHA));
        }
        misses += missed;
    }
    return misses;
}

TEST(coverage, of_the_running_median_survives_a_look_after_each_value)
{
    cr_assert_leq(misses_when_peeking(estimate_running_median, 1000), 50);
    cr_assert_gt(misses_when_peeking(estimate_median, 1000), 150, "the plain interval must not");
}

TEST(coverage, of_a_contrast_holds_for_unequal_groups)
{
    static const double spreads[] = {1, 3, 0.5, 2};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned misses = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        double values[4][12];
        for (size_t group = 0; group < 4; group++)
            for (size_t i = 0; i < 12; i++)
                values[group][i] = 7 + spreads[group] * normal(random);
        const struct group groups[] = {
            {values[0], 6, 1}, {values[1], 12, -1}, {values[2], 6, -1}, {values[3], 9, 1}};
        misses += misses_zero(estimate_contrast(groups, 4, ALPHA));
    }
    assert_rate(misses, TRIALS, ALPHA, ALPHA);
}

/* ---- The gate's rule ---- */

static enum change judge(double ratio, double low, double high)
{
    return gate_judge((struct estimate){log(ratio), log(low), log(high)}, 0.03);
}

TEST(gate, a_change_must_be_both_significant_and_past_the_threshold)
{
    cr_assert_eq(judge(1.05, 1.001, 1.10), CHANGE_SLOWER);
    cr_assert_eq(judge(1.05, 0.999, 1.10), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(1.02, 1.01, 1.04), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(1.02, 1.01, 1.029), CHANGE_SAME);
    cr_assert_eq(judge(1.00, 0.96, 1.02), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(0.95, 0.90, 0.999), CHANGE_FASTER);
    cr_assert_eq(judge(2.00, NAN, NAN), CHANGE_INCONCLUSIVE);
}
