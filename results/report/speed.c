/* Each workload: who is best, over which settings, and every figure. */
#include <math.h>
#include <string.h>

#include "results/report/page.h"

/* A process that is busy for this per cent of the time has no more to give. */
#define SATURATED 90

enum {
    MOST_COLUMNS = 40 /* more than one sample can report */
};

void add_cost_cell(struct block *table, const struct measurement *row,
                   const struct measurement *best)
{
    const struct estimate ratio = row == best ? (struct estimate){1, 1, 1} : ratio_of(row, best);
    const enum change outcome = ratio_outcome(ratio);
    struct block *cell =
        has_ratios(row) && isfinite(ratio.value)
            ? cell_add(table, ratio.value < 10 ? "%.2f×" : "%.0f×", ratio.value)
            : cell_add(table, "%s %s", figure(row->median).text, unit_label(row->unit));
    if (outcome == CHANGE_INCONCLUSIVE)
        block_append(cell, "?");
    else if (outcome != CHANGE_SLOWER)
        cell->style = "best";
}

void add_lack_cell(struct block *table, const struct ranking *ranking, const char *loop,
                   const struct measurement *row)
{
    const char *why = row == NULL                       ? "not run"
                      : row->support == SUPPORT_LAYERED ? "none"
                                                        : "too few runs";
    for (guint i = 0; i < ranking->lacks->len; i++) {
        const struct unmeasured *lack = ranking->lacks->pdata[i];
        if (strcmp(lack->loop, loop) == 0)
            why = lack->verdict == VERDICT_UNSUPPORTED ? "none"
                  : lack->verdict == VERDICT_TIMEOUT   ? "timed out"
                                                       : "failed";
    }
    cell_add(table, "%s", why)->style = "lacks";
}

static void add_lack(struct block *parent, const struct unmeasured *lack)
{
    g_autofree char *setting = SETTING_OF(lack);
    ITEM(parent, "%s on %s has no %s%sfigure (%s): %s", setting, lack->loop, lack->metric ?: "",
         lack->metric != NULL ? " " : "", verdict_names[lack->verdict], lack->message);
}

void add_lacks(struct block *parent, const struct results *results, bool all)
{
    for (guint i = 0; i < results->unmeasured->len && (all || parent->children->len < FEW_ROWS);
         i++) {
        const struct unmeasured *lack = results->unmeasured->pdata[i];
        if (all || (lack->verdict != VERDICT_UNSUPPORTED && lack->metric == NULL))
            add_lack(parent, lack);
    }
}

/* ---- One setting ---- */

static void add_metric_column(struct block *table, const struct measurement *metric)
{
    table_add_column(table, true, "%s <small>%s</small>",
                     metric_label(metric->workload, metric->metric).text, unit_label(metric->unit));
}

static void add_median(struct block *table, const struct measurement *row)
{
    cell_add(table, "%s", row != NULL ? figure(row->median).text : "");
}

static bool is_shown_beside(const struct measurement *metric, const struct measurement *first)
{
    static const char *const always[] = {METRIC_SYSCALLS,
                                         METRIC_ALLOCATIONS,
                                         METRIC_INSTRUCTIONS,
                                         METRIC_ADAPTER_COST,
                                         "requests",
                                         "bytes",
                                         "fixed",
                                         "early",
                                         "fast-p99",
                                         NULL};
    return g_strv_contains(always, metric->metric) ||
           (!has_ratios(first) &&
            (g_str_equal(metric->metric, "p50") || g_str_equal(metric->metric, "p99")));
}

static void append_outcome(struct block *text, const struct standing *standing)
{
    if (standing->rival == NULL)
        block_append(text, "no ranking");
    else if (standing->outcome == CHANGE_SLOWER)
        block_append(text, "%s leads", row_label(standing->best).text);
    else if (standing->outcome == CHANGE_SAME)
        block_append(text, "%s and %s are equal", row_label(standing->best).text,
                     row_label(standing->rival).text);
    else
        block_append(text, "too noisy to tell");
}

static void add_client_limit(struct block *parent, const struct ranking *ranking)
{
    struct block *text = NULL;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        const struct measurement *client = ranking_find(ranking, row->loop, "client-busy");
        const struct measurement *server = ranking_find(ranking, row->loop, "server-busy");
        if (client == NULL || server == NULL || client->median < SATURATED ||
            client->median <= server->median)
            continue;
        if (text == NULL)
            text = PARAGRAPH(parent, "The client, and not the server, limited the rate of: %s",
                             row_label(row).text);
        else
            block_append(text, ", %s", row_label(row).text);
    }
}

static void add_setting(struct block *parent, const struct results *results,
                        const struct ranking *ranking, bool has_all_metrics)
{
    const struct measurement *first = ranking_first(ranking);
    const struct standing standing = standing_of(results, ranking, NULL);
    struct block *text = PARAGRAPH(parent, "<b>%s</b>: ", ranking->setting);
    /* Where two loops were compared in pairs, that is the finer verdict. */
    if (results->comparisons->len == 0)
        append_outcome(text, &standing);
    g_autoptr(GPtrArray) beside = g_ptr_array_new();
    struct block *table = TABLE(parent, "Loop");
    add_metric_column(table, first);
    table_add_column(table, true, "95%% interval");
    table_add_column(table, true, "against the best");
    for (guint i = 1; i < MIN(ranking->metrics->len, MOST_COLUMNS); i++)
        if (has_all_metrics || is_shown_beside(ranking->metrics->pdata[i], first)) {
            g_ptr_array_add(beside, ranking->metrics->pdata[i]);
            add_metric_column(table, ranking->metrics->pdata[i]);
        }
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        cell_add(table, "%s", row_label(row).text);
        add_median(table, row);
        cell_add(table, isnan(row->low + row->high) ? NULL : "%s to %s", figure(row->low).text,
                 figure(row->high).text);
        if (standing.rival != NULL && is_ranked(results, row) && has_ratios(row) &&
            results->comparisons->len == 0)
            add_cost_cell(table, row, standing.best);
        else
            cell_add(table, NULL);
        for (guint j = 0; j < beside->len; j++)
            add_median(table, ranking_find(ranking, row->loop,
                                           ((struct measurement *)beside->pdata[j])->metric));
    }
    add_client_limit(parent, ranking);
}

void add_each_setting(struct block *parent, const struct page *page)
{
    for (guint i = 0; i < page->rankings->len; i++)
        add_setting(parent, page->results, page->rankings->pdata[i], false);
    add_lacks(parent, page->results, true);
}

/* ---- One workload ---- */

/* Over which values of the axis a lead holds. */
static void add_axis(struct block *parent, const struct results *results, const struct sweep *sweep,
                     const struct axis *axis)
{
    g_autofree char *name = axis_phrase(sweep, axis);
    struct block *table = table_add(parent, (const char *[]){NULL});
    table_add_column(table, false, "%s", name);
    for (guint i = 0; i < results->loops->len; i++)
        table_add_column(table, true, "%s", ((struct loop_info *)results->loops->pdata[i])->loop);
    for (guint i = 0; i < axis->rankings->len; i++) {
        const struct ranking *ranking = axis->rankings->pdata[i];
        const struct measurement *best = standing_of(results, ranking, NULL).best;
        g_autofree char *value = axis_value_phrase(axis, ranking);
        cell_add(table, "%s", value);
        for (guint j = 0; j < results->loops->len; j++) {
            const struct loop_info *loop = results->loops->pdata[j];
            const struct measurement *row =
                ranking_find(ranking, loop->loop, ranking_first(ranking)->metric);
            if (row != NULL && is_ranked(results, row) && !loop->default_only)
                add_cost_cell(table, row, best);
            else
                cell_add(table, NULL);
        }
    }
}

static void add_parts(struct block *parent, const struct ranking *ranking)
{
    struct block *table = TABLE(FOLD(parent, "System calls by name, and instructions by function"),
                                "Loop", "Count", "The largest parts, for each operation");
    for (guint i = 0; i < ranking->all->len; i++) {
        const struct measurement *row = ranking->all->pdata[i];
        if (row->parts->len == 0)
            continue;
        cell_add(table, "%s", row->loop);
        cell_add(table, "%s", metric_label(row->workload, row->metric).text);
        struct block *cell = cell_add(table, NULL);
        cell->style = "prose";
        for (guint j = 0; j < row->parts->len; j++) {
            const struct part *part = row->parts->pdata[j];
            block_append(cell, "%s<code>%s</code> %s", j > 0 ? ", " : "", part->name,
                         figure(part->value).text);
        }
    }
}

static void add_workload(struct block *parent, struct page *page, const struct sweep *sweep)
{
    const struct results *results = page->results;
    const struct workload_info *info = sweep->info;
    struct block *fold =
        block_identify(FOLD(parent, "<b>%s</b>", sweep->name), "workload-", sweep->name);
    fold->alias = g_strdup(sweep->name);
    if (info != NULL && info->operation != NULL)
        PARAGRAPH(fold, "Each figure is for one operation: %s.", info->operation);
    if (info != NULL && info->size_counts != NULL)
        ITEM(fold, "<code>size</code>: %s", info->size_counts);
    for (guint i = 0; info != NULL && i < info->meanings->len; i++) {
        const struct pair *pair = info->meanings->pdata[i];
        ITEM(fold, "<code>%s</code>: %s", pair->key, pair->value);
    }
    add_setting(fold, results, sweep->headline, false);
    if (sweep->axes->len > 0 && results->comparisons->len == 0)
        PARAGRAPH(fold, "At other settings, each loop against the best there:");
    for (guint i = 0; i < sweep->axes->len && results->comparisons->len == 0; i++)
        add_axis(fold, results, sweep, sweep->axes->pdata[i]);
    for (guint i = 0; i < sweep->axes->len; i++)
        if (((struct axis *)sweep->axes->pdata[i])->rankings->len > 2)
            chart_set_draw(&page->charts, chart_axis(results, sweep, sweep->axes->pdata[i]), fold);
    chart_set_draw(&page->charts, chart_curves(results, sweep, sweep->headline), fold);
    chart_set_draw(&page->charts, chart_trend(results, page->trend, sweep), fold);
    for (guint i = 0; i < sweep->rankings->len; i++) {
        const GPtrArray *lacks = ((struct ranking *)sweep->rankings->pdata[i])->lacks;
        for (guint j = 0; j < lacks->len; j++)
            if (sweep->rankings->pdata[i] == sweep->headline ||
                ((struct unmeasured *)lacks->pdata[j])->verdict != VERDICT_UNSUPPORTED)
                add_lack(fold, lacks->pdata[j]);
    }
    add_parts(fold, sweep->headline);
    struct block *all = FOLD(fold, "Every figure, at each setting");
    for (guint i = 0; i < sweep->rankings->len; i++)
        add_setting(all, results, sweep->rankings->pdata[i], true);
}

/* ---- All workloads ---- */

static void add_overview(struct block *section, const struct page *page)
{
    struct block *text = PARAGRAPH(section, NULL);
    struct block *table =
        TABLE(section, "Workload", "Measured", "Result", "Closest rival", ">Its cost");
    table->most_rows = MANY_ROWS;
    unsigned counts[CHANGE_MISSING + 1] = {0};
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        const struct standing standing = standing_of(page->results, sweep->headline, NULL);
        const struct measurement *first = ranking_first(sweep->headline);
        g_autofree char *setting = setting_phrase(sweep, sweep->headline);
        counts[standing.rival != NULL ? standing.outcome : CHANGE_MISSING]++;
        cell_add(table, "<a href='workload-%s'>%s</a> <small>%s</small>", sweep->name, sweep->name,
                 setting);
        cell_add(table, "%s", metric_label(first->workload, first->metric).text);
        append_outcome(cell_add(table, NULL), &standing);
        const bool has_leader = standing.rival != NULL && standing.outcome == CHANGE_SLOWER;
        cell_add(table, "%s", has_leader ? row_label(standing.rival).text : "");
        if (has_leader)
            add_cost_cell(table, standing.rival, standing.best);
        else
            cell_add(table, NULL);
    }
    block_append(text,
                 "A workload is one benchmark. Of %u workload%s, there is a leader in %u, the best "
                 "are equal within %.0f%% in %u, and noise hides the answer in %u.",
                 page->sweeps->len, plural(page->sweeps->len), counts[CHANGE_SLOWER],
                 100 * EQUAL_MARGIN, counts[CHANGE_SAME], counts[CHANGE_INCONCLUSIVE]);
    if (counts[CHANGE_MISSING] > 0)
        block_append(text,
                     " There is no ranking in %u: that needs two loops that do the work "
                     "themselves, with six samples each.",
                     counts[CHANGE_MISSING]);
}

static void add_default_only(struct block *section, const struct results *results)
{
    struct block *text = NULL;
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (loop->default_only && text == NULL)
            text = PARAGRAPH(section, "These ran only at each workload's default setting: %s",
                             loop->loop);
        else if (loop->default_only)
            block_append(text, ", %s", loop->loop);
    }
}

void add_speed(struct block *parent, struct page *page)
{
    struct block *section = SECTION(parent, "speed", "Speed");
    section->alias = g_strdup("winners");
    section->is_page_only =
        page->results->comparisons->len > 0 && page->results->unmeasured->len == 0;
    if (page->sweeps->len > 0 && page->results->comparisons->len == 0)
        add_overview(section, page);
    add_lacks(block_add(section, BLOCK_SECTION, "Loops that gave no figure"), page->results, false);
    if (page->sweeps->len == 0)
        return;
    struct block *workloads = SECTION(section, "workloads", "Each workload");
    workloads->is_page_only = true;
    PARAGRAPH(workloads, "A figure is a median, and less is better. A <b>plain</b> row is a server "
                         "that calls read and write itself, in place of the library's "
                         "streams. The <b>floor</b> is the bare system calls, as a baseline. It is "
                         "not ranked, nor is a <b>layered</b> row, which measures loopcheck's "
                         "stand-in for a feature that the library lacks. A question mark says that "
                         "the runs were too noisy to tell.");
    add_default_only(workloads, page->results);
    for (guint i = 0; i < page->sweeps->len; i++)
        add_workload(workloads, page, page->sweeps->pdata[i]);
}
