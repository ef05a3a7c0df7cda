#include "results/report/speed-text.h"

#include <math.h>
#include <string.h>

#include "results/report/sweep.h"

enum {
    RANKINGS_SHOWN = 12
};

char *comparison_sentence(const struct comparison *row)
{
    GString *text = g_string_new(change_names[row->verdict]);
    if (isfinite(row->ratio)) {
        g_string_append_printf(text, ": %.3f", row->ratio);
        if (isfinite(row->low) && isfinite(row->high))
            g_string_append_printf(text, " (%.3f to %.3f)", row->low, row->high);
        g_string_append_printf(text, " times the %s of %s",
                               row->metric != NULL ? row->metric : "cost", row->base);
    }
    if (row->support == SUPPORT_LAYERED)
        g_string_append(text, " (layered)");
    if (row->verdict == CHANGE_SLOWER && row->warn_only)
        g_string_append(text, "; only a warning");
    if (row->message != NULL)
        g_string_append_printf(text, "; %s", row->message);
    return g_string_free(text, FALSE);
}

static void add_unmeasured(GString *text, const struct results *results)
{
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        g_autofree char *setting = SETTING_OF(row);
        g_string_append_printf(text, "%s on %s has no %s%sfigure (%s): %s\n", setting, row->loop,
                               row->metric != NULL ? row->metric : "",
                               row->metric != NULL ? " " : "", verdict_names[row->verdict],
                               row->message);
    }
}

static void add_ranking(GString *text, const struct results *results, const struct ranking *ranking)
{
    g_autofree char *sentence = ranking_sentence(results, ranking);
    g_string_append_printf(text, "%s: %s\n", ranking->setting, sentence);
}

/* Every setting, or if there are many, the default of each main workload. */
static void add_headlines(GString *text, const struct results *results)
{
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    g_autoptr(GPtrArray) sweeps = sweeps_of(results, rankings);
    if (rankings->len <= RANKINGS_SHOWN || !sweep_is_main(sweeps->pdata[0])) {
        for (guint i = 0; i < rankings->len; i++)
            add_ranking(text, results, rankings->pdata[i]);
        return;
    }
    guint shown = 0;
    for (; shown < sweeps->len && sweep_is_main(sweeps->pdata[shown]); shown++)
        add_ranking(text, results, ((const struct sweep *)sweeps->pdata[shown])->headline);
    g_string_append_printf(text, "The report has %u more settings.\n", rankings->len - shown);
}

void speed_summary_append(GString *text, const struct results *results)
{
    if (results->comparisons->len == 0)
        add_headlines(text, results);
    add_unmeasured(text, results);
    for (guint i = 0; i < results->comparisons->len; i++) {
        const struct comparison *row = results->comparisons->pdata[i];
        g_autofree char *setting = SETTING_OF(row);
        g_autofree char *sentence = comparison_sentence(row);
        g_string_append_printf(text, "%s on %s: %s\n", setting, row->loop, sentence);
    }
}

/* Whether a metric is printed beside the ranking one. */
static bool is_shown_beside(const struct measurement *metric, const struct measurement *first)
{
    static const char *const always[] = {METRIC_ADAPTER_COST, METRIC_SYSCALLS, "requests",
                                         "bandwidth",         "fixed",         NULL};
    const bool is_latency =
        !has_ratios(first) && !has_ratios(metric) &&
        (g_str_has_suffix(metric->metric, "p50") || g_str_has_suffix(metric->metric, "p99") ||
         g_str_has_suffix(metric->metric, "max"));
    return is_latency || g_strv_contains(always, metric->metric);
}

static void add_figures(GString *text, const struct ranking *ranking, const struct measurement *row)
{
    g_autofree char *label = row_label(row);
    g_autofree char *estimate = estimate_phrase(row);
    g_string_append_printf(text, "    %-20s %s %s", label, estimate, row->unit);
    for (guint i = 1; i < ranking->metrics->len; i++) {
        const struct measurement *metric = ranking->metrics->pdata[i];
        const struct measurement *other = ranking_find(ranking, row->loop, metric->metric);
        if (other == NULL || !is_shown_beside(other, row))
            continue;
        g_autofree char *name = metric_label(other);
        g_autofree char *median = figure_phrase(other->median);
        g_string_append_printf(text, ", %s %s %s", name, median, other->unit);
    }
    g_string_append_c(text, '\n');
}

static void add_ranges(GString *text, const struct results *results, const GPtrArray *rankings)
{
    g_autoptr(GPtrArray) sweeps = sweeps_of(results, rankings);
    for (guint i = 0; i < sweeps->len; i++) {
        const struct sweep *sweep = sweeps->pdata[i];
        for (guint j = 0;
             j < sweep->axes->len && standing_of(results, sweep->headline, NULL).rival != NULL;
             j++) {
            g_autofree char *range = range_phrase(results, sweep, sweep->axes->pdata[j], NULL);
            g_string_append_printf(text, "%s, by %s\n", sweep->name, range);
        }
    }
}

char *figures_of(const struct results *results)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const struct ranking *ranking = rankings->pdata[i];
        add_ranking(text, results, ranking);
        for (guint j = 0; j < ranking->rows->len; j++)
            add_figures(text, ranking, ranking->rows->pdata[j]);
        g_autofree char *limit = client_limit_sentence(ranking);
        if (limit != NULL)
            g_string_append_printf(text, "    %s\n", limit);
    }
    add_ranges(text, results, rankings);
    add_unmeasured(text, results);
    return g_string_free(text, FALSE);
}
