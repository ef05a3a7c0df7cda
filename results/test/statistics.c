#include "results/analysis/statistics.h"

#include <glib.h>
#include <math.h>

#include "impl/test/test.h"
#include "results/analysis/gate.h"
#include "results/analysis/ranking.h"

enum {
    MOST = 1000,
    TRIALS = 4000,
};

struct rank {
    size_t count;
    double alpha;
    size_t rank;
};

/* On the values 1 to n, an interval's ends are their own ranks. */
static void assert_ranks(median_fn *estimate, const struct rank *table)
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
        {5, .05, 0},      {6, .05, 1},  {8, .05, 1},   {9, .05, 2},   {12, .05, 3},
        {17, .05, 5},     {20, .05, 6}, {30, .05, 10}, {50, .05, 18}, {100, .05, 40},
        {1000, .05, 469}, {8, .01, 1},  {12, .01, 2},  {20, .01, 4},  {100, .01, 37},
        {1000, .01, 459}, {0},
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

TEST(statistics, a_ratio_is_taken_round_by_round_so_that_drift_cancels)
{
    const double under[] = {100, 400, 50, 900, 200, 10}, over[] = {120, 440, 55, 990, 220, 10};
    const struct estimate ratio = estimate_ratio(over, 6, under, 6, estimate_median, ALPHA);
    cr_assert_float_eq(ratio.value, 1.1, 1e-9);
    cr_assert_float_eq(ratio.low, 1.0, 1e-9);
    cr_assert_float_eq(ratio.high, 1.2, 1e-9);
    cr_assert(isnan(estimate_ratio(over, 6, under, 5, estimate_median, ALPHA).low));
    cr_assert(isnan(estimate_ratio((double[]){-1}, 1, under, 1, estimate_median, ALPHA).value));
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

static unsigned misses_when_peeking(median_fn *estimate, unsigned trials)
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

static double uniform(GRand *random)
{
    return g_rand_double_range(random, -1, 1);
}

static unsigned misses_of_six(double (*noise)(GRand *random), double alpha, unsigned trials)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    unsigned misses = 0;
    for (unsigned trial = 0; trial < trials; trial++) {
        double values[6];
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            values[i] = noise(random);
        misses += misses_zero(estimate_median(values, G_N_ELEMENTS(values), alpha));
    }
    return misses;
}

TEST(coverage, of_a_widened_range_is_exact_for_uniform_noise_and_holds_for_normal)
{
    assert_rate(misses_of_six(uniform, 0.005, 40000), 40000, 0.005, 0.005);
    assert_rate(misses_of_six(normal, 0.005, 40000), 40000, 0, 0.005);
}

/* ---- The three outcomes of a ranking ---- */

TEST(outcome, a_wide_interval_is_too_noisy_and_never_equal)
{
    cr_assert_eq(ratio_outcome((struct estimate){1.01, 0.96, 1.04}), CHANGE_SAME);
    cr_assert_eq(ratio_outcome((struct estimate){1.02, 0.95, 1.09}), CHANGE_INCONCLUSIVE);
    cr_assert_eq(ratio_outcome((struct estimate){1.02, 0.30, 4.50}), CHANGE_INCONCLUSIVE);
    cr_assert_eq(ratio_outcome((struct estimate){1.04, 1.02, 1.15}), CHANGE_INCONCLUSIVE);
    cr_assert_eq(ratio_outcome((struct estimate){1.50, 0.99, 2.00}), CHANGE_INCONCLUSIVE);
    cr_assert_eq(ratio_outcome((struct estimate){1.50, 1.01, 2.00}), CHANGE_SLOWER);
    cr_assert_eq(ratio_outcome((struct estimate){0.50, 0.40, 0.99}), CHANGE_FASTER);
    cr_assert_eq(ratio_outcome((struct estimate){1.00, NAN, NAN}), CHANGE_INCONCLUSIVE);
}

/* ---- The gate ---- */

static enum change judge(double ratio, double low, double high)
{
    return gate_judge((struct estimate){ratio, low, high}, 0.03);
}

TEST(gate, the_whole_interval_must_be_past_the_threshold)
{
    cr_assert_eq(judge(1.05, 1.031, 1.10), CHANGE_SLOWER);
    cr_assert_eq(judge(1.05, 1.029, 1.10), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(1.02, 1.01, 1.029), CHANGE_SAME);
    cr_assert_eq(judge(1.00, 0.96, 1.02), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(0.95, 0.90, 0.999), CHANGE_INCONCLUSIVE);
    cr_assert_eq(judge(0.95, 0.90, 0.97), CHANGE_FASTER);
    cr_assert_eq(judge(2.00, NAN, NAN), CHANGE_INCONCLUSIVE);
}

/* Samples scatter by 3%, and one in twenty is disturbed. */
static double timing(GRand *random, double cost)
{
    const double disturbance = g_rand_int_range(random, 0, 20) == 0 ? 1 + g_rand_double(random) : 1;
    return cost * exp(0.03 * normal(random)) * disturbance;
}

/* How many live comparisons end as slower. Each looks after every fourth of 600 pairs. */
static unsigned alarms_in(unsigned comparisons, double slowdown)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    unsigned alarms = 0;
    for (unsigned i = 0; i < comparisons; i++) {
        g_autoptr(GArray) base = g_array_new(FALSE, FALSE, sizeof(double));
        g_autoptr(GArray) new = g_array_new(FALSE, FALSE, sizeof(double));
        struct comparison row = {.threshold = 0.03};
        do {
            const double before = timing(random, 100), after = timing(random, 100 * slowdown);
            g_array_append_val(base, before);
            g_array_append_val(new, after);
        } while (new->len < 600 &&
                 (new->len % 4 != 0 || !gate_record_pairs(&row, base, new, GATE_ALPHA)));
        alarms += row.verdict == CHANGE_SLOWER;
    }
    return alarms;
}

TEST(gate, raises_no_alarm_below_its_threshold_and_catches_what_is_above)
{
    cr_assert_leq(alarms_in(100, 1.00), 1);
    cr_assert_leq(alarms_in(100, 1.02), 1);
    cr_assert_geq(alarms_in(100, 1.05), 90);
}

TEST(slices, noise_that_the_sides_share_cancels_and_a_stall_of_one_does_not_count)
{
    const double slices[] = {100, 200, 100, 200, 9000, /**/ 110, 220, 110, 220, 110};
    double results[2];
    combine_slices(slices, 2, 5, results);
    cr_assert_float_eq(results[1] / results[0], 1.1, 1e-9);
    cr_assert(results[0] >= 100 && results[0] <= 200);
}

TEST(counts, that_repeat_give_an_exact_ratio_and_others_a_wide_one)
{
    const double base[] = {1000, 1000}, more[] = {1010, 1010}, scattered[] = {1005, 1015};
    cr_assert_eq(gate_judge(estimate_count_ratio(more, 2, base, 2), 0.005), CHANGE_SLOWER);
    cr_assert_eq(gate_judge(estimate_count_ratio(base, 2, base, 2), 0.005), CHANGE_SAME);
    cr_assert_eq(gate_judge(estimate_count_ratio(scattered, 2, base, 2), 0.005),
                 CHANGE_INCONCLUSIVE);
}

TEST(outcome, the_cheaper_row_is_the_one_that_wins_most_rounds)
{
    g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) second = g_array_new(FALSE, FALSE, sizeof(double));
    g_array_append_vals(first, ((double[]){10, 11, 12, 30, 40, 50, 13}), 7);
    g_array_append_vals(second, ((double[]){9, 10, 11, 29, 39, 49, 20}), 7);
    const struct measurement lower_median = {.unit = "ns/op", .samples = first, .median = 13};
    const struct measurement winner = {.unit = "ns/op", .samples = second, .median = 20};
    cr_assert_eq(cheaper_of(&lower_median, &winner), &winner);
    cr_assert_eq(cheaper_of(&winner, &lower_median), &winner);
    cr_assert_eq(cheaper_of(NULL, &lower_median), &lower_median);
}
