#include "results/report/sweep.h"

#include <inttypes.h>
#include <string.h>

static void free_sweep(void *data)
{
    struct sweep *sweep = data;
    g_free(sweep->name);
    g_ptr_array_unref(sweep->rankings);
    g_free(sweep);
}

static int by_size(const void *a, const void *b)
{
    const int64_t left = ranking_first(*(void *const *)a)->size;
    const int64_t right = ranking_first(*(void *const *)b)->size;
    return (left > right) - (left < right);
}

bool sweep_is_main(const struct sweep *sweep)
{
    return sweep->info != NULL && sweep->info->main;
}

static int main_first(const void *a, const void *b)
{
    return sweep_is_main(*(void *const *)b) - sweep_is_main(*(void *const *)a);
}

static void finish(struct sweep *sweep, bool has_siblings)
{
    g_ptr_array_sort(sweep->rankings, by_size);
    sweep->headline = sweep->rankings->pdata[sweep->rankings->len - 1];
    for (guint i = 0; sweep->info != NULL && i < sweep->rankings->len; i++)
        if (ranking_first(sweep->rankings->pdata[i])->size == sweep->info->size)
            sweep->headline = sweep->rankings->pdata[i];

    const struct measurement *row = ranking_first(sweep->headline);
    g_autofree char *parameters = pairs_join(row->parameters, ", ");
    sweep->name = g_strjoin(", ", row->workload,
                            has_siblings && *parameters != '\0' ? parameters : NULL, NULL);
}

static const char *workload_of(const struct sweep *sweep)
{
    return ranking_first(sweep->rankings->pdata[0])->workload;
}

GPtrArray *sweeps_of(const struct results *results, const GPtrArray *rankings)
{
    GPtrArray *sweeps = g_ptr_array_new_with_free_func(free_sweep);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < rankings->len; i++) {
        const struct measurement *row = ranking_first(rankings->pdata[i]);
        g_autofree char *setting = setting_name(row->workload, 0, row->parameters);
        char *key = g_strjoin("\n", setting, row->metric, row->unit, NULL);
        struct sweep *sweep = g_hash_table_lookup(by_key, key);
        if (sweep == NULL) {
            sweep = g_new(struct sweep, 1);
            *sweep = (struct sweep){.info = results_workload(results, row->workload),
                                    .rankings = g_ptr_array_new()};
            g_ptr_array_add(sweeps, sweep);
        }
        g_hash_table_insert(by_key, key, sweep);
        g_ptr_array_add(sweep->rankings, rankings->pdata[i]);
    }
    for (guint i = 0; i < sweeps->len; i++) {
        guint of_its_workload = 0;
        for (guint j = 0; j < sweeps->len; j++)
            of_its_workload +=
                g_str_equal(workload_of(sweeps->pdata[i]), workload_of(sweeps->pdata[j]));
        finish(sweeps->pdata[i], of_its_workload > 1);
    }
    g_ptr_array_sort(sweeps, main_first);
    return sweeps;
}

const char *sweep_counts(const struct sweep *sweep)
{
    return sweep->info != NULL && sweep->info->size_counts != NULL ? sweep->info->size_counts
                                                                   : "size";
}

char *count_phrase(int64_t count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, count);
    for (gssize at = (gssize)text->len - 3; at > (count < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
}

char *size_phrase(const struct sweep *sweep, const struct ranking *ranking)
{
    g_autofree char *size = count_phrase(ranking_first(ranking)->size);
    return g_strdup_printf("%s: %s", sweep_counts(sweep), size);
}
