/* Each workload's charts and figures. */
#include <math.h>
#include <string.h>

#include "results/report/page.h"

/* A measurement for each metric that any loop has in the ranking, the ranking one first. */
static GPtrArray *metrics_of(const struct ranking *ranking)
{
    GPtrArray *metrics = g_ptr_array_new();
    g_ptr_array_add(metrics, ranking->rows->pdata[0]);
    for (guint i = 0; i < ranking->all->len; i++) {
        struct measurement *row = ranking->all->pdata[i];
        if (ranking_find(ranking, NULL, row->metric) == row &&
            strcmp(row->metric, ranking_first(ranking)->metric) != 0)
            g_ptr_array_add(metrics, row);
    }
    return metrics;
}

static struct table figures_table(const struct ranking *ranking)
{
    g_autoptr(GPtrArray) metrics = metrics_of(ranking);
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headings, g_strdup("Loop"));
    for (guint i = 0; i < metrics->len; i++) {
        const struct measurement *metric = metrics->pdata[i];
        g_ptr_array_add(headings, g_strdup_printf(">%s, %s", metric->metric, metric->unit));
    }
    g_ptr_array_add(headings, g_strdup(">Samples"));
    g_ptr_array_add(headings, NULL);

    struct table table = table_new((const char *const *)headings->pdata);
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        table_take(table, row_label(row));
        for (guint j = 0; j < metrics->len; j++)
            table_estimate(table, ranking_find(ranking, row->loop,
                                               ((struct measurement *)metrics->pdata[j])->metric));
        table_add(table, "%u", row->samples->len);
    }
    return table;
}

void table_estimate(struct table table, const struct measurement *row)
{
    struct cell *cell = table_take(table, row != NULL ? figure_phrase(row->median) : NULL);
    if (row == NULL || isnan(row->low + row->high))
        return;
    g_autofree char *low = figure_phrase(row->low);
    g_autofree char *high = figure_phrase(row->high);
    cell->note = g_strdup_printf("%s to %s", low, high);
}

/* Where loops were compared in pairs, that is the finer verdict, and the summary gives it. */
static void add_sentence(struct page *page, const struct sweep *sweep,
                         const struct ranking *ranking)
{
    g_autofree char *size = size_phrase(sweep, ranking);
    g_autofree char *sentence = ranking_sentence(page->results, ranking);
    markup_printf(page->html, "<p>%s <small>(%s)</small></p>\n",
                  page->results->comparisons->len == 0 ? sentence : "", size);
}

/* They are the usual reason for a wide gap, and for a loop that beats the floor. */
static void add_system_calls(struct page *page, const struct ranking *ranking)
{
    g_autoptr(GString) counts = g_string_new(NULL);
    bool has_any = false;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        const struct measurement *calls = ranking_find(ranking, row->loop, METRIC_SYSCALLS);
        if (calls == NULL)
            continue;
        const double count = round(calls->median * 100) / 100;
        has_any = has_any || count > 0;
        g_string_append_printf(counts, "%s%g in %s", counts->len > 0 ? ", " : "", count, row->loop);
    }
    if (has_any)
        markup_printf(page->html, "<p><small>System calls for each operation: %s.</small></p>\n",
                      counts->str);
}

static void add_charts(struct page *page, const struct sweep *sweep)
{
    const struct results *results = page->results;
    g_string_append(page->html, "<div class=\"charts\">\n");
    page_chart(page, chart_bars(results, sweep, sweep->headline));
    page_chart(page, chart_sizes(results, sweep));
    g_autoptr(GPtrArray) metrics = metrics_of(sweep->headline);
    for (guint i = 0; i < metrics->len; i++) {
        const char *metric = ((struct measurement *)metrics->pdata[i])->metric;
        if (!g_str_has_suffix(metric, "p50"))
            continue;
        g_autofree char *prefix = g_strndup(metric, strlen(metric) - strlen("p50"));
        page_chart(page, chart_percentiles(results, sweep, prefix));
    }
    for (guint i = 0; i < sweep->rankings->len; i++)
        page_chart(page, chart_curves(results, sweep, sweep->rankings->pdata[i]));
    page_chart(page, chart_trend(results, page->trend, sweep));
    g_string_append(page->html, "</div>\n");
}

static void add_sweep(struct page *page, const struct sweep *sweep, guint number)
{
    markup_printf(page->html, "<section class=\"workload\"><h3 id=\"workload-%u\">%s</h3>\n",
                  number, sweep->name);
    g_autofree char *parameters = pairs_join(ranking_first(sweep->headline)->parameters, ", ");
    if (sweep->info != NULL && sweep->info->operation != NULL)
        markup_printf(page->html, "<p class=\"faint\">One operation: %s.</p>\n",
                      sweep->info->operation);
    add_sentence(page, sweep, sweep->headline);
    add_charts(page, sweep);
    add_system_calls(page, sweep->headline);

    g_string_append(page->html, "<details><summary>All figures</summary>\n");
    if (*parameters != '\0')
        markup_printf(page->html, "<p>Parameters: <code>%s</code></p>\n", parameters);
    for (guint i = 0; i < sweep->rankings->len; i++) {
        add_sentence(page, sweep, sweep->rankings->pdata[i]);
        table_to_html(figures_table(sweep->rankings->pdata[i]), page->html);
    }
    g_string_append(page->html, "</details></section>\n");
}

void page_speed(struct page *page)
{
    g_string_append(
        page->html,
        "<h2 id=\"speed\">Speed</h2>\n<p>A figure is a median, with its 95% interval. The "
        "<b>floor</b> is the bare system calls, with no semantics to keep; a loop that makes "
        "fewer can beat it. It is not ranked, nor is a <b>layered</b> row, drawn pale or dashed, "
        "which measures the harness.</p>\n"
        "<div class=\"workloads\">\n");
    page_chart(page, chart_overview(page->results, page->sweeps));

    for (guint i = 0; i < page->sweeps->len; i++)
        add_sweep(page, page->sweeps->pdata[i], i + 1);
    g_string_append(page->html, "</div>\n");
}
