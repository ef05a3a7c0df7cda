#include "results/report/speed-text.h"

#include <math.h>
#include <string.h>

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
    if (row->message != NULL)
        g_string_append_printf(text, "; %s", row->message);
    return g_string_free(text, FALSE);
}

static void add_unmeasured(GString *text, const struct results *results)
{
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        g_string_append_printf(
            text, "%s, size %" G_GINT64_FORMAT " on %s has no %s%sfigure (%s): %s\n", row->workload,
            row->size, row->loop, row->metric != NULL ? row->metric : "",
            row->metric != NULL ? " " : "", verdict_names[row->verdict], row->message);
    }
}

static void add_ranking(GString *text, const struct results *results, const struct ranking *ranking)
{
    g_autofree char *sentence = ranking_sentence(results, ranking);
    g_string_append_printf(text, "%s: %s\n", ranking->setting, sentence);
}

static bool is_headline(const struct results *results, const struct ranking *ranking)
{
    const struct measurement *row = ranking->rows->pdata[0];
    const struct workload_info *workload = results_workload(results, row->workload);
    return workload != NULL && workload->main && workload->size == row->size;
}

static void add_headlines(GString *text, const struct results *results)
{
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    guint headlines = 0;
    for (guint i = 0; i < rankings->len; i++)
        headlines += is_headline(results, rankings->pdata[i]);
    const bool shortens = headlines > 0 && rankings->len > RANKINGS_SHOWN;
    for (guint i = 0; i < rankings->len; i++)
        if (!shortens || is_headline(results, rankings->pdata[i]))
            add_ranking(text, results, rankings->pdata[i]);
    if (shortens)
        g_string_append_printf(text, "The report has %u more settings.\n",
                               rankings->len - headlines);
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

static void add_figures(GString *text, const struct results *results, const struct measurement *row)
{
    g_autofree char *label = row_label(row);
    g_autofree char *estimate = estimate_phrase(row);
    g_string_append_printf(text, "    %-20s %s %s", label, estimate, row->unit);

    g_autoptr(GPtrArray) others = measurements_beside(results, row);
    for (guint i = 0; i < others->len; i++) {
        const struct measurement *other = others->pdata[i];
        g_autofree char *median = figure_phrase(other->median);
        bool is_latency = strcmp(row->unit, "us") == 0 && strcmp(other->unit, "us") == 0;
        if (other != row && (is_latency || strcmp(other->metric, METRIC_ADAPTER_COST) == 0 ||
                             strcmp(other->metric, METRIC_SYSCALLS) == 0))
            g_string_append_printf(text, ", %s %s", other->metric, median);
    }
    g_string_append_c(text, '\n');
}

char *figures_of(const struct results *results)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const struct ranking *ranking = rankings->pdata[i];
        add_ranking(text, results, ranking);
        for (guint j = 0; j < ranking->rows->len; j++)
            add_figures(text, results, ranking->rows->pdata[j]);
    }
    add_unmeasured(text, results);
    return g_string_free(text, FALSE);
}
