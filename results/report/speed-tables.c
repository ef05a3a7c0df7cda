/* The tables that sum up speed, in both report.html and report.md. */
#include <math.h>

#include "results/report/page.h"

enum {
    FEW_WORKLOADS = 8
};

void table_estimate(struct table table, const struct measurement *row)
{
    struct cell *cell = table_take(table, row != NULL ? figure_phrase(row->median) : NULL);
    if (row == NULL || isnan(row->low) || isnan(row->high))
        return;
    g_autofree char *low = figure_phrase(row->low);
    g_autofree char *high = figure_phrase(row->high);
    cell->note = g_strdup_printf("%s to %s", low, high);
}

static void add_count(GString *text, unsigned count, const char *what)
{
    if (count > 0)
        g_string_append_printf(text, "%s%u %s", g_str_has_suffix(text->str, ":") ? " " : ", ",
                               count, what);
}

static char *comparisons_headline(const GPtrArray *comparisons)
{
    static const enum change order[] = {CHANGE_SLOWER, CHANGE_MISSING, CHANGE_FASTER, CHANGE_SAME,
                                        CHANGE_INCONCLUSIVE};
    unsigned counts[G_N_ELEMENTS(order)] = {0};
    for (guint i = 0; i < comparisons->len; i++)
        counts[((struct comparison *)comparisons->pdata[i])->verdict]++;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u comparison%s:", comparisons->len, plural(comparisons->len));
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        add_count(text, counts[order[i]], change_names[order[i]]);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *speed_headline(const struct page *page)
{
    if (page->results->comparisons->len > 0)
        return comparisons_headline(page->results->comparisons);
    if (page->sweeps->len == 0)
        return g_strdup("No workload has a figure.");
    unsigned counts[CHANGE_MISSING + 1] = {0};
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        const struct standing standing = standing_of(page->results, sweep->headline, NULL);
        counts[standing.rival != NULL ? standing.outcome : CHANGE_MISSING]++;
    }
    g_autofree char *equal = outcome_phrase(CHANGE_SAME);
    g_autofree char *unclear = outcome_phrase(CHANGE_INCONCLUSIVE);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u workload%s:", page->sweeps->len, plural(page->sweeps->len));
    add_count(text, counts[CHANGE_SLOWER], "with a leader");
    add_count(text, counts[CHANGE_SAME], equal);
    add_count(text, counts[CHANGE_INCONCLUSIVE], unclear);
    add_count(text, counts[CHANGE_MISSING], "with no ranking");
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

static void add_leader(struct table table, const struct results *results,
                       const struct ranking *ranking)
{
    const struct standing standing = standing_of(results, ranking, NULL);
    if (standing.rival == NULL) {
        table_add(table, "no ranking")->style = "faint";
        return;
    }
    struct cell *cell = table_take(table, leaders_phrase(results, ranking, NULL));
    if (standing.outcome == CHANGE_SLOWER) {
        cell->style = "winner";
        cell->note = gap_phrase(standing.rival, standing.best);
    } else {
        cell->note = outcome_phrase(standing.outcome);
    }
}

struct table leaders_table(const struct page *page, bool foremost)
{
    struct table table = TABLE("Workload", "Best", "At other settings");
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        if (foremost != (page->sweeps->len <= FEW_WORKLOADS || sweep_is_main(sweep)))
            continue;
        struct cell *name = table_add(table, "%s", sweep->name);
        name->note = setting_phrase(sweep, sweep->headline);
        name->link = g_strdup(sweep->name);
        add_leader(table, page->results, sweep->headline);
        table_take(table, sweep->axes->len > 0 ? ranges_phrase(page->results, sweep, NULL)
                                               : g_strdup("Not measured."))
            ->style = "faint";
    }
    return table;
}

struct table comparisons_table(const struct results *results)
{
    struct table table = TABLE("Workload", "Loop", "Against its base");
    for (guint i = 0; i < results->comparisons->len; i++) {
        const struct comparison *row = results->comparisons->pdata[i];
        const bool fails =
            row->verdict == CHANGE_MISSING || (row->verdict == CHANGE_SLOWER && !row->warn_only);
        table_take(table, SETTING_OF(row));
        table_add(table, "%s", row->loop);
        table_take(table, comparison_sentence(row))->style = fails ? "alarm" : NULL;
    }
    return table;
}

struct table broken_workloads_table(const struct results *results)
{
    struct table table = TABLE("No figure for", "Loop", "Why");
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        if (row->verdict == VERDICT_UNSUPPORTED || row->metric != NULL)
            continue;
        g_autofree char *size = count_phrase(row->size);
        g_autofree char *parameters = pairs_join(row->parameters, ", ");
        table_add(table, "%s, size %s", row->workload, size)->note =
            *parameters != '\0' ? g_steal_pointer(&parameters) : NULL;
        table_add(table, "%s", row->loop);
        table_add(table, "%s: %s", verdict_names[row->verdict], row->message);
    }
    return table;
}
