/* The page's section on speed: which loop for what, and then each workload's charts and figures. */
#include <math.h>
#include <string.h>

#include "results/report/page.h"

enum {
    MOST_PERCENTILE_CHARTS = 4,
    MOST_COLUMNS = 32, /* as many as one sample can report */
};

static struct table figures_table(const struct ranking *ranking)
{
    const guint columns = MIN(ranking->metrics->len, MOST_COLUMNS);
    g_autoptr(GPtrArray) headings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headings, g_strdup("Loop"));
    for (guint i = 0; i < columns; i++) {
        const struct measurement *metric = ranking->metrics->pdata[i];
        g_autofree char *label = metric_label(metric);
        g_ptr_array_add(headings, g_strdup_printf(">%s, %s", label, metric->unit));
    }
    g_ptr_array_add(headings, g_strdup(">Samples"));
    g_ptr_array_add(headings, NULL);

    struct table table = table_new((const char *const *)headings->pdata);
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        table_take(table, row_label(row));
        for (guint j = 0; j < columns; j++) {
            const struct measurement *metric = ranking->metrics->pdata[j];
            table_estimate(table, ranking_find(ranking, row->loop, metric->metric));
        }
        table_add(table, "%u", row->samples->len);
    }
    return table;
}

/* Takes over the text, which may be NULL. */
static void add_note(struct page *page, char *text)
{
    if (text != NULL)
        markup_printf(page->html, "<p><small>%s</small></p>\n", text);
    g_free(text);
}

/* Where loops were compared in pairs, that is the finer verdict, and the summary gives it. */
static void add_sentence(struct page *page, const struct sweep *sweep,
                         const struct ranking *ranking)
{
    g_autofree char *setting = setting_phrase(sweep, ranking);
    g_autofree char *sentence = ranking_sentence(page->results, ranking);
    markup_printf(page->html, "<p>%s <small>(%s)</small></p>\n",
                  page->results->comparisons->len == 0 ? sentence : "", setting);
    add_note(page, client_limit_sentence(ranking));
}

static void add_ranges(struct page *page, const struct sweep *sweep)
{
    for (guint i = 0; i < sweep->axes->len && page->results->comparisons->len == 0; i++) {
        g_autofree char *range = range_phrase(page->results, sweep, sweep->axes->pdata[i], NULL);
        markup_printf(page->html, "<p>By %s</p>\n", range);
    }
}

/* Each loop's median on one metric, after `start`. NULL if all are zero or there are none. */
static char *medians_sentence(const struct ranking *ranking, const char *metric, const char *start)
{
    g_autoptr(GString) medians = g_string_new(NULL);
    bool has_any = false;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        const struct measurement *other = ranking_find(ranking, row->loop, metric);
        if (other == NULL)
            continue;
        g_autofree char *label = row_label(row);
        g_autofree char *median = other->median < 100
                                      ? g_strdup_printf("%g", round(other->median * 100) / 100)
                                      : figure_phrase(other->median);
        has_any = has_any || other->median >= 0.005;
        g_string_append_printf(medians, "%s%s in %s", medians->len > 0 ? ", " : "", median, label);
    }
    return has_any ? g_strdup_printf("%s: %s.", start, medians->str) : NULL;
}

/* Each loop that lacks a figure, with the first setting at which it does. */
static void add_lacks(struct page *page, const struct sweep *sweep)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sweep->rankings->len; i++) {
        const struct ranking *ranking = sweep->rankings->pdata[i];
        for (guint j = 0; j < ranking->lacks->len; j++) {
            const struct unmeasured *lack = ranking->lacks->pdata[j];
            g_autofree char *setting = setting_phrase(sweep, ranking);
            if (g_hash_table_add(seen, lack->loop))
                add_note(page,
                         g_strdup_printf("%s has no figure (%s), first at %s: %s.", lack->loop,
                                         verdict_names[lack->verdict], setting, lack->message));
        }
    }
}

static void add_percentile_charts(struct page *page, const struct sweep *sweep)
{
    const GPtrArray *metrics = sweep->headline->metrics;
    for (guint i = 0, drawn = 0; i < metrics->len && drawn < MOST_PERCENTILE_CHARTS; i++) {
        const char *metric = ((const struct measurement *)metrics->pdata[i])->metric;
        if (!g_str_has_suffix(metric, "p50"))
            continue;
        g_autofree char *prefix = g_strndup(metric, strlen(metric) - strlen("p50"));
        page_chart(page, chart_percentiles(page->results, sweep, prefix));
        drawn++;
    }
}

static void add_charts(struct page *page, const struct sweep *sweep)
{
    const struct results *results = page->results;
    const char *metric = ranking_first(sweep->headline)->metric;
    g_string_append(page->html, "<div class=\"charts\">\n");
    page_chart(page, chart_bars(results, sweep, sweep->headline));
    for (guint i = 0; i < sweep->axes->len; i++) {
        page_chart(page, chart_axis(results, sweep, sweep->axes->pdata[i], metric));
        if (strcmp(metric, "p99") == 0)
            page_chart(page, chart_axis(results, sweep, sweep->axes->pdata[i], "p50"));
    }
    add_percentile_charts(page, sweep);
    for (guint i = 0; i < sweep->rankings->len; i++)
        page_chart(page, chart_curves(results, sweep, sweep->rankings->pdata[i]));
    page_chart(page, chart_trend(results, page->trend, sweep));
    g_string_append(page->html, "</div>\n");
}

static void add_sweep(struct page *page, const struct sweep *sweep)
{
    /* The figures that most often explain a gap, or that a user wants beside the cost. */
    static const char *const side_metrics[][2] = {
        {METRIC_SYSCALLS, "System calls for each operation"},
        {"requests", "Requests a second"},
        {"bandwidth", "Megabytes a second, each way"},
        {"early", "Per cent of the timers that fire early"},
        {"fixed", "Bytes in an empty loop"},
    };
    markup_printf(page->html, "<section class=\"workload\"><h3 id=\"%s\">%s</h3>\n", sweep->name,
                  sweep->name);
    if (sweep->info != NULL && sweep->info->operation != NULL)
        markup_printf(page->html, "<p class=\"faint\">One operation: %s.</p>\n",
                      sweep->info->operation);
    add_sentence(page, sweep, sweep->headline);
    add_ranges(page, sweep);
    add_charts(page, sweep);
    add_lacks(page, sweep);
    for (size_t i = 0; i < G_N_ELEMENTS(side_metrics); i++)
        add_note(page, medians_sentence(sweep->headline, side_metrics[i][0], side_metrics[i][1]));

    g_string_append(page->html, "<details><summary>All figures</summary>\n");
    g_autofree char *parameters = pairs_join(ranking_first(sweep->headline)->parameters, ", ");
    if (*parameters != '\0')
        markup_printf(page->html, "<p>Parameters: <code>%s</code></p>\n", parameters);
    for (guint i = 0; i < sweep->rankings->len; i++) {
        add_sentence(page, sweep, sweep->rankings->pdata[i]);
        table_to_html(figures_table(sweep->rankings->pdata[i]), page->html);
    }
    g_string_append(page->html, "</details></section>\n");
}

static void add_needs(struct page *page)
{
    struct table needs = needs_table(page);
    const bool has_rows = table_rows(needs) > 0;
    if (has_rows)
        g_string_append(page->html, "<h3 id=\"which-loop-for-what\">Which loop for what</h3>\n");
    table_to_html(needs, page->html);
    if (has_rows)
        g_string_append(page->html,
                        "<p>This is what each of those libraries gives up. An established library "
                        "is held against the best of the established ones.</p>\n");
    table_to_html(trade_offs_table(page), page->html);
    if (has_rows)
        g_string_append(page->html, "<h3>Workloads</h3>\n");
}

static void add_default_only(struct page *page)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    for (guint i = 0; i < page->results->loops->len; i++) {
        const struct loop_info *loop = page->results->loops->pdata[i];
        if (loop->default_only)
            g_string_append_printf(labels, "%s%s", labels->len > 0 ? ", " : "", loop->loop);
    }
    if (labels->len > 0)
        markup_printf(page->html,
                      "<p>These were measured only at each workload's default setting, and are not "
                      "in its ranges: %s.</p>\n",
                      labels->str);
}

void page_speed(struct page *page)
{
    g_string_append(page->html, "<h2 id=\"speed\">Speed</h2>\n");
    if (page->results->comparisons->len == 0)
        add_needs(page);
    g_string_append(
        page->html,
        "<p>A figure is a median, with its 95% interval. A <b>plain</b> row is a server that calls "
        "read and write on the loop's watchers, in place of the library's streams. The "
        "<b>floor</b> is the bare system calls, with no semantics to keep; a loop that makes "
        "fewer can beat it. It is not ranked, nor is a <b>layered</b> row, drawn pale or dashed, "
        "which measures the harness.</p>\n");
    add_default_only(page);
    g_string_append(page->html, "<div class=\"workloads\">\n");
    page_chart(page, chart_overview(page->results, page->sweeps));
    for (guint i = 0; i < page->sweeps->len; i++)
        add_sweep(page, page->sweeps->pdata[i]);
    g_string_append(page->html, "</div>\n");
}
