/* "Which loop for what": the workloads' rankings, as answers to a user's needs. */
#include <string.h>

#include "results/report/page.h"

/* Few readers will adopt this project's own loop, so each need is also answered without it. */
#define OWN_LIBRARY "phaseloop"

static const struct need {
    const char *words, *workload;
    bool is_side_effect; /* it is no row of its own, and counts only among what a loop gives up */
} needs[] = {
    {"Many small requests", "stream-echo", false},
    {"Bulk transfer", "stream-bulk", false},
    {"Short connections", "stream-accept", false},
    {"A million idle timeouts", "timer-reset", false},
    {"Precise timers", "timer-lateness", false},
    {"Handing work to threads", "pool", false},
    {"Memory for an idle connection", "stream-memory", true},
    {"Memory for a timer", "timer-memory", true},
    {"The longest turn among idle timeouts", "timer-stall", true},
};

/* NULL unless the results rank some loop at the need's workload. */
static const struct sweep *sweep_for(const struct page *page, const struct need *need)
{
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        if (strcmp(sweep->name, need->workload) == 0)
            return standing_of(page->results, sweep->headline, NULL).best != NULL ? sweep : NULL;
    }
    return NULL;
}

static bool has_library(const struct results *results, const GPtrArray *rows, const char *library)
{
    for (guint i = 0; i < rows->len; i++)
        if (strcmp(library_of(results, rows->pdata[i]), library) == 0)
            return true;
    return false;
}

/* The rows that are not shown to be behind the best. */
static GPtrArray *leading_rows(const struct results *results, const struct ranking *ranking,
                               const char *left_out)
{
    GPtrArray *rows = rows_that_are(results, ranking, left_out, CHANGE_SAME);
    g_ptr_array_extend_and_steal(rows,
                                 rows_that_are(results, ranking, left_out, CHANGE_INCONCLUSIVE));
    return rows;
}

/* Whether the leaders are level, and how far the next library is behind them. */
static char *margin_phrase(const struct results *results, const struct ranking *ranking,
                           const char *left_out)
{
    const struct standing standing = standing_of(results, ranking, left_out);
    if (standing.rival == NULL)
        return g_strdup("no other has a native figure");
    if (standing.outcome == CHANGE_SLOWER)
        return gap_phrase(standing.rival, standing.best);

    g_autofree char *outcome = outcome_phrase(standing.outcome);
    g_autoptr(GPtrArray) behind = rows_that_are(results, ranking, left_out, CHANGE_SLOWER);
    if (behind->len == 0)
        return g_steal_pointer(&outcome);
    g_autofree char *gap = gap_phrase(behind->pdata[0], standing.best);
    return g_strconcat(outcome, "; ", gap, NULL);
}

static void add_answer(struct table table, const struct results *results, const struct sweep *sweep,
                       const char *left_out)
{
    if (standing_of(results, sweep->headline, left_out).best == NULL) {
        table_add(table, "none has a native figure");
        return;
    }
    g_autofree char *margin = margin_phrase(results, sweep->headline, left_out);
    g_autofree char *ranges = ranges_phrase(results, sweep, left_out);
    const bool leads = standing_of(results, sweep->headline, left_out).outcome == CHANGE_SLOWER;
    table_take(table, leaders_phrase(results, sweep->headline, left_out))->note = g_strdup_printf(
        "%s%s%s", margin, leads && *ranges != '\0' ? ". By " : "", leads ? ranges : "");
}

static bool has_own_library(const struct results *results)
{
    for (guint i = 0; i < results->loops->len; i++)
        if (strcmp(((const struct loop_info *)results->loops->pdata[i])->name, OWN_LIBRARY) == 0)
            return true;
    return false;
}

struct table needs_table(const struct page *page)
{
    const bool has_own = has_own_library(page->results);
    struct table table =
        TABLE("Need", "Best or equal", has_own ? "Among the established libraries" : NULL);
    for (const struct need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
        const struct sweep *sweep = sweep_for(page, need);
        if (sweep == NULL || need->is_side_effect)
            continue;
        g_autofree char *setting = setting_phrase(sweep, sweep->headline);
        g_autofree char *metric = metric_label(ranking_first(sweep->headline));
        struct cell *cell = table_add(table, "%s", need->words);
        cell->note = g_strdup_printf("%s, on %s; %s", sweep->name, metric, setting);
        cell->link = g_strdup(sweep->name);
        add_answer(table, page->results, sweep, NULL);
        if (has_own)
            add_answer(table, page->results, sweep, OWN_LIBRARY);
    }
    return table;
}

/* ---- What each gives up ---- */

/* An established library is held against the other established ones. */
static const char *left_out_for(const char *library)
{
    return strcmp(library, OWN_LIBRARY) == 0 ? NULL : OWN_LIBRARY;
}

static bool leads_somewhere(const struct page *page, const char *library)
{
    for (const struct need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
        const struct sweep *sweep = sweep_for(page, need);
        if (sweep == NULL || need->is_side_effect)
            continue;
        g_autoptr(GPtrArray) rows =
            leading_rows(page->results, sweep->headline, left_out_for(library));
        if (has_library(page->results, rows, library))
            return true;
    }
    return false;
}

/* The library's lowest row, of those on plain read and write or of the others. */
static const struct measurement *lowest_row(const struct results *results,
                                            const struct ranking *ranking, const char *library,
                                            bool plain)
{
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (row->plain == plain && strcmp(library_of(results, row), library) == 0)
            return row;
    }
    return NULL;
}

static char *cost_phrase(const struct measurement *row, const struct measurement *best)
{
    g_autofree char *label = row_label(best);
    if (has_ratios(row) && best->median > 0) {
        g_autofree char *ratio = figure_phrase(ratio_of(row, best).value);
        return g_strdup_printf("%s× the cost of %s", ratio, label);
    }
    g_autofree char *own = figure_phrase(row->median);
    g_autofree char *lowest = figure_phrase(best->median);
    return g_strdup_printf("%s %s, where %s has %s", own, row->unit, label, lowest);
}

/* NULL if the library is not shown to be behind. Its streams count, if it has any. */
static char *loss_phrase(const struct results *results, const struct ranking *ranking,
                         const char *library)
{
    const struct measurement *plain = lowest_row(results, ranking, library, true);
    const struct measurement *row = lowest_row(results, ranking, library, false);
    row = row != NULL ? row : plain;
    if (row == NULL)
        return g_strdup("no figure");
    if (row->support != SUPPORT_NATIVE)
        return g_strdup("its adapter lacks it, so the harness supplies it");

    const char *left_out = left_out_for(library);
    g_autoptr(GPtrArray) behind = rows_that_are(results, ranking, left_out, CHANGE_SLOWER);
    if (!g_ptr_array_find(behind, row, NULL))
        return NULL;
    g_autofree char *cost = cost_phrase(row, standing_of(results, ranking, left_out).best);
    const bool plain_avoids_it = plain != NULL && !g_ptr_array_find(behind, plain, NULL);
    return g_strconcat(cost, plain_avoids_it ? ", unless you call read and write yourself" : "",
                       NULL);
}

static void add_losses(struct table table, const struct page *page, const char *library)
{
    const guint rows_before = table_rows(table);
    for (const struct need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
        const struct sweep *sweep = sweep_for(page, need);
        char *loss = sweep != NULL ? loss_phrase(page->results, sweep->headline, library) : NULL;
        if (loss == NULL)
            continue;
        table_add(table, "%s", library);
        table_add(table, "%s", need->words)->link = g_strdup(sweep->name);
        table_take(table, loss);
    }
    if (table_rows(table) == rows_before) {
        table_add(table, "%s", library);
        table_add(table, "Nothing");
        table_add(table, "it is not shown to be behind at any of these needs");
    }
}

struct table trade_offs_table(const struct page *page)
{
    struct table table = TABLE("Library", "Gives up", "By how much");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < page->results->loops->len; i++) {
        char *library = ((struct loop_info *)page->results->loops->pdata[i])->name;
        if (g_hash_table_add(seen, library) && leads_somewhere(page, library))
            add_losses(table, page, library);
    }
    return table;
}
