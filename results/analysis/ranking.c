#include "results/analysis/ranking.h"

#include <math.h>
#include <string.h>

static void free_ranking(void *data)
{
    struct ranking *ranking = data;
    g_free(ranking->setting);
    g_ptr_array_unref(ranking->rows);
    g_ptr_array_unref(ranking->all);
    g_free(ranking);
}

static int by_median(const void *a, const void *b)
{
    const struct measurement *const *left = a, *const *right = b;
    return ((*left)->median > (*right)->median) - ((*left)->median < (*right)->median);
}

const struct measurement *ranking_find(const struct ranking *ranking, const char *loop,
                                       const char *metric)
{
    for (guint i = 0; i < ranking->all->len; i++) {
        const struct measurement *row = ranking->all->pdata[i];
        if (g_strcmp0(row->metric, metric) == 0 && (loop == NULL || strcmp(row->loop, loop) == 0))
            return row;
    }
    return NULL;
}

/* On the metric that the file names for the workload, or else the first that it has. */
static void rank(const struct results *results, struct ranking *ranking)
{
    const struct measurement *first = ranking->all->pdata[0];
    const struct workload_info *workload = results_workload(results, first->workload);
    const bool is_named = workload != NULL && ranking_find(ranking, NULL, workload->metric) != NULL;
    for (guint i = 0; i < ranking->all->len; i++) {
        struct measurement *row = ranking->all->pdata[i];
        if (strcmp(row->metric, is_named ? workload->metric : first->metric) == 0)
            g_ptr_array_add(ranking->rows, row);
    }
    g_ptr_array_sort(ranking->rows, by_median);
}

GPtrArray *rankings_of(const struct results *results)
{
    GPtrArray *rankings = g_ptr_array_new_with_free_func(free_ranking);
    g_autoptr(GHashTable) by_setting = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->measurements->len; i++) {
        g_autofree char *setting = measurement_setting(results->measurements->pdata[i]);
        struct ranking *ranking = g_hash_table_lookup(by_setting, setting);
        if (ranking == NULL) {
            ranking = g_new(struct ranking, 1);
            *ranking = (struct ranking){g_strdup(setting), g_ptr_array_new(), g_ptr_array_new()};
            g_ptr_array_add(rankings, ranking);
            g_hash_table_insert(by_setting, ranking->setting, ranking);
        }
        g_ptr_array_add(ranking->all, results->measurements->pdata[i]);
    }
    for (guint i = 0; i < rankings->len; i++)
        rank(results, rankings->pdata[i]);
    return rankings;
}

bool is_floor_row(const struct results *results, const struct measurement *row)
{
    return strcmp(results_loop(results, row->loop)->name, FLOOR_NAME) == 0;
}

bool is_ranked(const struct results *results, const struct measurement *row)
{
    return row->support == SUPPORT_NATIVE && !isnan(row->median + row->low + row->high) &&
           !is_floor_row(results, row);
}

struct standing standing_of(const struct results *results, const struct ranking *ranking)
{
    struct standing standing = {0};
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (!is_ranked(results, row))
            continue;
        if (standing.best == NULL) {
            standing.best = row;
            continue;
        }
        if (row->low <= standing.best->high)
            return (struct standing){standing.best, row, true};
        standing.next = standing.next != NULL ? standing.next : row;
    }
    return standing;
}

char *leaders_phrase(const struct results *results, const struct ranking *ranking)
{
    const struct measurement *best = standing_of(results, ranking).best;
    GString *text = g_string_new(NULL);
    for (guint i = 0; best != NULL && i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        if (row == best || (is_ranked(results, row) && row->low <= best->high))
            g_string_append_printf(text, "%s%s", row == best ? "" : ", ", row->loop);
    }
    return g_string_free(text, FALSE);
}

struct ratio ratio_of(const struct measurement *over, const struct measurement *under)
{
    if (!(under->low > 0 && under->median > 0))
        return (struct ratio){NAN, NAN, NAN};
    return (struct ratio){over->median / under->median, over->low / under->high,
                          over->high / under->low};
}

char *ranking_sentence(const struct results *results, const struct ranking *ranking)
{
    const struct standing standing = standing_of(results, ranking);
    const struct measurement *best = standing.best, *next = standing.next;
    if (next == NULL)
        return g_strdup("no ranking: that needs two native loops with at least six samples each");
    if (standing.is_tie) {
        g_autofree char *leaders = leaders_phrase(results, ranking);
        return g_strdup_printf("a tie on %s: %s", best->metric, leaders);
    }
    const bool is_speed = strcmp(best->unit, "ns/op") == 0;
    const struct ratio ratio = is_speed ? ratio_of(next, best) : ratio_of(best, next);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s is %s on %s", best->loop, is_speed ? "fastest" : "lowest",
                    best->metric);
    if (!isnan(ratio.value))
        g_string_append_printf(text, ": %.2f times %s %s (%.2f to %.2f)", ratio.value,
                               is_speed ? "as fast as" : "that of", next->loop, ratio.low,
                               ratio.high);
    return g_string_free(text, FALSE);
}

GPtrArray *measurements_beside(const struct results *results, const struct measurement *row)
{
    g_autofree char *setting = measurement_setting(row);
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < results->measurements->len; i++) {
        struct measurement *other = results->measurements->pdata[i];
        if (other->size != row->size || strcmp(other->workload, row->workload) != 0 ||
            strcmp(other->loop, row->loop) != 0)
            continue;
        g_autofree char *other_setting = measurement_setting(other);
        if (strcmp(setting, other_setting) == 0)
            g_ptr_array_add(rows, other);
    }
    return rows;
}

const struct measurement *measurement_on(const struct results *results,
                                         const struct measurement *row, const char *metric)
{
    g_autoptr(GPtrArray) rows = measurements_beside(results, row);
    for (guint i = 0; i < rows->len; i++) {
        const struct measurement *other = rows->pdata[i];
        if (strcmp(other->metric, metric) == 0)
            return other;
    }
    return NULL;
}

char *figure_phrase(double value)
{
    const double size = fabs(value);
    const int decimals = size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 || size == 0 ? 2 : 3;
    return g_strdup_printf("%.*f", decimals, value);
}

char *estimate_phrase(const struct measurement *row)
{
    g_autofree char *median = figure_phrase(row->median);
    g_autofree char *low = figure_phrase(row->low);
    g_autofree char *high = figure_phrase(row->high);
    if (isnan(row->low) || isnan(row->high))
        return g_strconcat(median, " (no interval)", NULL);
    return g_strdup_printf("%s (%s to %s)", median, low, high);
}

char *row_label(const struct measurement *row)
{
    return g_strconcat(row->loop, row->support == SUPPORT_LAYERED ? " (layered)" : "", NULL);
}
