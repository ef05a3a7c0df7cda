#include "results/analysis/ranking.h"

#include <math.h>
#include <string.h>

static struct ranking *ranking_new(const char *setting)
{
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){
        .setting = g_strdup(setting),
        .rows = g_ptr_array_new(),
        .all = g_ptr_array_new(),
        .metrics = g_ptr_array_new(),
        .lacks = g_ptr_array_new(),
        .index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return ranking;
}

static void ranking_free(void *data)
{
    struct ranking *ranking = data;
    g_free(ranking->setting);
    g_ptr_array_unref(ranking->rows);
    g_ptr_array_unref(ranking->all);
    g_ptr_array_unref(ranking->metrics);
    g_ptr_array_unref(ranking->lacks);
    g_hash_table_unref(ranking->index);
    g_free(ranking);
}

static char *index_key(const char *loop, const char *metric)
{
    return loop != NULL ? g_strdup_printf("%zu %s%s", strlen(loop), loop, metric)
                        : g_strconcat(" ", metric, NULL);
}

const struct measurement *ranking_find(const struct ranking *ranking, const char *loop,
                                       const char *metric)
{
    g_autofree char *key = index_key(loop, metric);
    return g_hash_table_lookup(ranking->index, key);
}

static void add_measurement(struct ranking *ranking, struct measurement *row)
{
    g_ptr_array_add(ranking->all, row);
    g_hash_table_insert(ranking->index, index_key(row->loop, row->metric), row);
    if (ranking_find(ranking, NULL, row->metric) == NULL) {
        g_hash_table_insert(ranking->index, index_key(NULL, row->metric), row);
        g_ptr_array_add(ranking->metrics, row);
    }
}

static int by_median(const void *a, const void *b)
{
    const struct measurement *const *left = a, *const *right = b;
    return ((*left)->median > (*right)->median) - ((*left)->median < (*right)->median);
}

/* On the metric that the file names for the workload, or else the first that it has. */
static void rank(const struct results *results, struct ranking *ranking)
{
    const struct measurement *first = ranking->all->pdata[0];
    const struct workload_info *workload = results_workload(results, first->workload);
    if (workload != NULL && workload->metric != NULL &&
        ranking_find(ranking, NULL, workload->metric) != NULL)
        first = ranking_find(ranking, NULL, workload->metric);
    g_ptr_array_remove(ranking->metrics, (void *)first);
    g_ptr_array_insert(ranking->metrics, 0, (void *)first);

    for (guint i = 0; i < ranking->all->len; i++) {
        struct measurement *row = ranking->all->pdata[i];
        if (strcmp(row->metric, first->metric) == 0)
            g_ptr_array_add(ranking->rows, row);
    }
    g_ptr_array_sort(ranking->rows, by_median);
}

GPtrArray *rankings_of(const struct results *results)
{
    GPtrArray *rankings = g_ptr_array_new_with_free_func(ranking_free);
    g_autoptr(GHashTable) by_setting = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->measurements->len; i++) {
        g_autofree char *setting = measurement_setting(results->measurements->pdata[i]);
        struct ranking *ranking = g_hash_table_lookup(by_setting, setting);
        if (ranking == NULL) {
            ranking = ranking_new(setting);
            g_ptr_array_add(rankings, ranking);
            g_hash_table_insert(by_setting, ranking->setting, ranking);
        }
        add_measurement(ranking, results->measurements->pdata[i]);
    }
    for (guint i = 0; i < results->unmeasured->len; i++) {
        struct unmeasured *lack = results->unmeasured->pdata[i];
        g_autofree char *setting = SETTING_OF(lack);
        struct ranking *ranking = g_hash_table_lookup(by_setting, setting);
        if (ranking != NULL && lack->metric == NULL)
            g_ptr_array_add(ranking->lacks, lack);
    }
    for (guint i = 0; i < rankings->len; i++)
        rank(results, rankings->pdata[i]);
    return rankings;
}

const char *library_of(const struct results *results, const struct measurement *row)
{
    return results_loop(results, row->loop)->name;
}

bool is_floor_row(const struct results *results, const struct measurement *row)
{
    return strcmp(library_of(results, row), FLOOR_NAME) == 0;
}

bool is_ranked(const struct results *results, const struct measurement *row)
{
    return row->support == SUPPORT_NATIVE && !isnan(row->median) && !isnan(row->low) &&
           !isnan(row->high) && !is_floor_row(results, row);
}

struct estimate ratio_of(const struct measurement *over, const struct measurement *under)
{
    if (over->samples->len > 0 && under->samples->len > 0)
        return estimate_ratio(DOUBLES(over->samples), DOUBLES(under->samples), estimate_median,
                              ALPHA);
    /* A file may leave its samples out. All that is then known is the two intervals. */
    if (under->median <= 0 || under->low <= 0)
        return (struct estimate){NAN, NAN, NAN};
    return (struct estimate){over->median / under->median, over->low / under->high,
                             over->high / under->low};
}

enum change ratio_outcome(struct estimate ratio)
{
    const double more = 1 + EQUAL_MARGIN, less = 1 / more;
    if (ratio.low >= less && ratio.high <= more)
        return CHANGE_SAME;
    if (ratio.low > 1 && ratio.value > more)
        return CHANGE_SLOWER;
    return ratio.high < 1 && ratio.value < less ? CHANGE_FASTER : CHANGE_INCONCLUSIVE;
}

/* A row whose median is higher, and which yet wins most rounds, is as good as unknown. */
static enum change outcome_against(const struct measurement *row, const struct measurement *best)
{
    const enum change outcome = row == best ? CHANGE_SAME : ratio_outcome(ratio_of(row, best));
    return outcome == CHANGE_FASTER ? CHANGE_INCONCLUSIVE : outcome;
}

static GPtrArray *ranked_rows(const struct results *results, const struct ranking *ranking,
                              const char *left_out)
{
    GPtrArray *rows = g_ptr_array_new();
    for (guint i = 0; i < ranking->rows->len; i++) {
        struct measurement *row = ranking->rows->pdata[i];
        if (is_ranked(results, row) && g_strcmp0(library_of(results, row), left_out) != 0)
            g_ptr_array_add(rows, row);
    }
    return rows;
}

const struct measurement *cheaper_of(const struct measurement *one, const struct measurement *other)
{
    if (one == NULL)
        return other;
    const double ratio = ratio_of(other, one).value;
    return (isnan(ratio) ? other->median < one->median : ratio < 1) ? other : one;
}

struct standing standing_of(const struct results *results, const struct ranking *ranking,
                            const char *left_out)
{
    g_autoptr(GPtrArray) rows = ranked_rows(results, ranking, left_out);
    if (rows->len == 0)
        return (struct standing){0};
    const struct measurement *best = NULL;
    for (guint i = 0; i < rows->len; i++)
        best = cheaper_of(best, rows->pdata[i]);
    g_autoptr(GPtrArray) rivals = ranked_rows(results, ranking, library_of(results, best));
    for (guint i = rivals->len; i-- > 0;)
        if (g_strcmp0(library_of(results, rivals->pdata[i]), left_out) == 0)
            g_ptr_array_remove_index(rivals, i);
    if (rivals->len == 0) {
        g_ptr_array_extend(rivals, rows, NULL, NULL);
        g_ptr_array_remove(rivals, (void *)best);
    }

    static const enum change closest_first[] = {CHANGE_SAME, CHANGE_INCONCLUSIVE, CHANGE_SLOWER};
    for (size_t i = 0; i < G_N_ELEMENTS(closest_first); i++)
        for (guint j = 0; j < rivals->len; j++)
            if (outcome_against(rivals->pdata[j], best) == closest_first[i])
                return (struct standing){best, rivals->pdata[j], ratio_of(rivals->pdata[j], best),
                                         closest_first[i]};
    return (struct standing){.best = best};
}
