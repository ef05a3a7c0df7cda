/* What changed from a base: which workloads and why, and which cases. */
#include <math.h>

#include "results/analysis/gate.h"
#include "results/report/page.h"

static bool fails(const struct comparison *row)
{
    return row->verdict == CHANGE_MISSING || (row->verdict == CHANGE_SLOWER && !row->warn_only);
}

static void add_count(struct block *item, const struct count_change *count)
{
    struct block *line = ITEM(item, "%s", metric_label("", count->metric).text);
    if (count->name != NULL)
        block_append(line, " %s <code>%s</code>",
                     g_str_equal(count->metric, METRIC_INSTRUCTIONS) ? "in" : "of", count->name);
    block_append(line, " for each operation: from %s to %s", figure(count->before).text,
                 figure(count->after).text);
}

static void add_changed_setting(struct block *section, const struct comparison *row)
{
    g_autofree char *setting = SETTING_OF(row);
    struct block *item = ITEM(section, "<b>%s</b>: <a href='workload-%s'>%s</a> on %s",
                              change_names[row->verdict], row->workload, setting, row->loop);
    if (isfinite(row->ratio))
        block_append(item, ", %.3f times the %s of %s", row->ratio,
                     metric_label(row->workload, row->metric ?: "cost").text, row->base);
    if (row->verdict == CHANGE_SLOWER && row->warn_only)
        block_append(item, "; only a warning");
    if (row->verdict == CHANGE_MISSING && row->message != NULL)
        block_append(item, "; %s", row->message);
    for (guint i = 0; i < MIN(row->counts->len, FEW_ROWS); i++)
        add_count(item, row->counts->pdata[i]);
}

/* Those that fail the gate first, and then the largest change. */
static int by_urgency(const void *a, const void *b)
{
    const struct comparison *left = *(void *const *)a, *right = *(void *const *)b;
    const double one = fabs(log(left->ratio)), other = fabs(log(right->ratio));
    return fails(right) - fails(left) ?: (int)right->verdict - (int)left->verdict ?: (one < other) - (one > other);
}

static void add_speed_counts(struct block *section, const GPtrArray *comparisons)
{
    static const char *const words[] = {[CHANGE_SAME] = "the same",
                                        [CHANGE_FASTER] = "faster",
                                        [CHANGE_SLOWER] = "slower",
                                        [CHANGE_MISSING] = "without a figure"};
    unsigned counts[CHANGE_MISSING + 1] = {0};
    for (guint i = 0; i < comparisons->len; i++)
        counts[((struct comparison *)comparisons->pdata[i])->verdict]++;
    struct block *text = PARAGRAPH(section, NULL);
    if (counts[CHANGE_INCONCLUSIVE] > 0)
        block_append(text, "<b>Speed could not be established in %u of %u comparison%s.</b> ",
                     counts[CHANGE_INCONCLUSIVE], comparisons->len, plural(comparisons->len));
    const char *separator = "Comparisons of speed: ";
    for (enum change change = CHANGE_MISSING; change > CHANGE_INCONCLUSIVE; change--)
        if (counts[change] > 0) {
            block_append(text, "%s%u %s", separator, counts[change], words[change]);
            separator = ", ";
        }
    if (counts[CHANGE_INCONCLUSIVE] < comparisons->len)
        block_append(text, ".");
}

static void add_comparisons(struct block *section, const GPtrArray *sorted)
{
    struct block *table =
        TABLE(section, "Workload", "Loop", "Verdict", ">Cost over the base's", ">Interval", "Note");
    table->most_rows = MANY_ROWS;
    for (guint i = 0; i < sorted->len; i++) {
        const struct comparison *row = sorted->pdata[i];
        g_autofree char *setting = SETTING_OF(row);
        cell_add(table, "<a href='workload-%s'>%s</a>", row->workload, setting);
        cell_add(table, "%s%s", row->loop, row->support == SUPPORT_LAYERED ? " (layered)" : "");
        cell_add(table, "%s", change_names[row->verdict])->style = fails(row) ? "alarm" : NULL;
        cell_add(table, isfinite(row->ratio) ? "%.3f" : NULL, row->ratio);
        cell_add(table, isfinite(row->low + row->high) ? "%.3f to %.3f" : NULL, row->low,
                 row->high);
        cell_add(table, "%s", row->message ?: "");
    }
}

static void add_changed_case(struct block *table, const struct page *page,
                             const struct case_change *change)
{
    const enum change_kind kind = change_kind_of(change);
    g_autofree char *name = g_strjoin("/", change->suite, change->name, NULL);
    const struct case_row *row = matrix_case(&page->matrix, name);
    cell_add(table, "<a href='%s'>%s</a>", name, name);
    struct block *cell = cell_add(table, "%s: %s → %s", change_kind_names[kind],
                                  verdict_names[change->before], verdict_names[change->after]);
    cell->style = kind == CASE_WORSE ? "alarm" : NULL;
    for (guint i = 0; row != NULL && i < page->matrix.loops->len; i++) {
        const struct case_result *now = row->cells[i];
        if (now != NULL && now->verdict == change->after && g_str_equal(now->loop, change->loop) &&
            verdict_is_failure(now->verdict))
            block_append(cell, " <small>%s</small>",
                         failure_kind_names[failure_kind_of(page->results, now)]);
    }
    cell_add(table, "%s", (change->accepted ? change->reason : change->message) ?: "")->style =
        "prose";
}

static void add_changed_cases(struct block *section, const struct page *page)
{
    const GPtrArray *changes = page->results->changes;
    struct block *text = PARAGRAPH(section, "Cases against %s:", page->results->base);
    struct block *table = TABLE(section, "Case", "Change", "Why");
    table->most_rows = FEW_ROWS;
    for (enum change_kind kind = CASE_WORSE; kind < CHANGE_KINDS; kind++) {
        const guint before = table->children->len;
        for (guint i = 0; i < changes->len; i++)
            if (change_kind_of(changes->pdata[i]) == kind)
                add_changed_case(table, page, changes->pdata[i]);
        if (kind != CASE_ACCEPTED || table->children->len > before)
            block_append(text, " %u %s%s", table->children->len - before, change_kind_names[kind],
                         kind == CASE_BETTER ? "." : ",");
    }
}

void add_changes(struct block *parent, const struct page *page)
{
    struct block *section = SECTION(parent, "changes", "What changed");
    section->is_kept = true;
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy(page->results->comparisons, NULL, NULL);
    g_ptr_array_sort(sorted, by_urgency);
    const bool is_identical =
        sorted->len > 0 &&
        g_strcmp0(((struct comparison *)sorted->pdata[0])->message, GATE_IDENTICAL) == 0;
    for (guint i = 0; i < MIN(sorted->len, FEW_ROWS); i++)
        if (((struct comparison *)sorted->pdata[i])->verdict > CHANGE_SAME)
            add_changed_setting(section, sorted->pdata[i]);
    if (is_identical)
        PARAGRAPH(section, "Speed was not measured, since " GATE_IDENTICAL ".");
    else if (sorted->len > 0)
        add_speed_counts(section, sorted);
    if (page->results->base != NULL)
        add_changed_cases(section, page);
    if (!is_identical)
        add_comparisons(section, sorted);
}
