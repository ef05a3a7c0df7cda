#include "results/report/sweep.h"

#include <string.h>

enum {
    MOST_AXES = 8 /* of a workload; a grid of settings would have one for each of its lines */
};

static void free_axis(void *data)
{
    struct axis *axis = data;
    g_ptr_array_unref(axis->rankings);
    g_free(axis);
}

static void free_sweep(void *data)
{
    struct sweep *sweep = data;
    g_free(sweep->name);
    g_ptr_array_unref(sweep->rankings);
    g_ptr_array_unref(sweep->axes);
    g_free(sweep);
}

static const char *value_in(const GPtrArray *pairs, const char *key)
{
    for (guint i = 0; i < pairs->len; i++)
        if (strcmp(((const struct pair *)pairs->pdata[i])->key, key) == 0)
            return ((const struct pair *)pairs->pdata[i])->value;
    return "0";
}

/* ---- Axes ---- */

int64_t axis_value(const struct axis *axis, const struct ranking *ranking)
{
    const struct measurement *row = ranking_first(ranking);
    if (axis->parameter == NULL)
        return row->size;
    const int64_t value = g_ascii_strtoll(value_in(row->parameters, axis->parameter), NULL, 10);
    return value == 0 && strcmp(axis->parameter, PARAMETER_CORES) == 0 ? G_MAXINT64 : value;
}

static int by_axis_value(const void *a, const void *b, void *axis)
{
    const int64_t left = axis_value(axis, *(void *const *)a);
    const int64_t right = axis_value(axis, *(void *const *)b);
    return (left > right) - (left < right);
}

/* The name of the ranking's setting without one parameter, or without the size if that is NULL. */
static char *setting_without(const struct ranking *ranking, const char *parameter)
{
    const struct measurement *row = ranking_first(ranking);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (guint i = 0; i < row->parameters->len; i++)
        if (g_strcmp0(((struct pair *)row->parameters->pdata[i])->key, parameter) != 0)
            g_ptr_array_add(others, row->parameters->pdata[i]);
    return setting_name(row->workload, parameter != NULL ? row->size : 0, others);
}

static void add_axes(struct sweep *sweep, const char *parameter)
{
    g_autoptr(GHashTable) by_rest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) axes = g_ptr_array_new_with_free_func(free_axis);
    for (guint i = 0; i < sweep->rankings->len; i++) {
        char *rest = setting_without(sweep->rankings->pdata[i], parameter);
        struct axis *axis = g_hash_table_lookup(by_rest, rest);
        if (axis == NULL) {
            axis = g_new(struct axis, 1);
            *axis = (struct axis){parameter, g_ptr_array_new()};
            g_ptr_array_add(axes, axis);
        }
        g_hash_table_insert(by_rest, rest, axis);
        g_ptr_array_add(axis->rankings, sweep->rankings->pdata[i]);
    }
    for (guint i = 0; i < axes->len && sweep->axes->len < MOST_AXES; i++) {
        struct axis *axis = axes->pdata[i];
        if (axis->rankings->len < 2)
            continue;
        g_ptr_array_sort_with_data(axis->rankings, by_axis_value, axis);
        g_ptr_array_add(sweep->axes, g_ptr_array_steal_index(axes, i--));
    }
}

static void find_axes(struct sweep *sweep)
{
    add_axes(sweep, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sweep->rankings->len && sweep->rankings->len > 1; i++) {
        const GPtrArray *parameters = ranking_first(sweep->rankings->pdata[i])->parameters;
        for (guint j = 0; j < parameters->len && g_hash_table_size(seen) < 2 * MOST_AXES; j++) {
            char *key = ((struct pair *)parameters->pdata[j])->key;
            if (g_hash_table_add(seen, key))
                add_axes(sweep, key);
        }
    }
}

/* ---- Sweeps ---- */

/* Older files do not give the defaults. Those of their first setting serve instead. */
static const GPtrArray *defaults_of(const struct sweep *sweep)
{
    const bool is_given = sweep->info != NULL && sweep->info->parameters->len > 0;
    return is_given ? sweep->info->parameters
                    : ranking_first(sweep->rankings->pdata[0])->parameters;
}

static unsigned distance_from_defaults(const struct sweep *sweep, const struct ranking *ranking)
{
    const struct measurement *row = ranking_first(ranking);
    unsigned distance = sweep->info == NULL || row->size != sweep->info->size;
    for (guint i = 0; i < row->parameters->len; i++) {
        const struct pair *pair = row->parameters->pdata[i];
        distance += strcmp(pair->value, value_in(defaults_of(sweep), pair->key)) != 0 ? 2 : 0;
    }
    return distance;
}

/* Of those that are equally near to the defaults, the largest. */
static void choose_headline(struct sweep *sweep)
{
    unsigned least = G_MAXUINT;
    for (guint i = 0; i < sweep->rankings->len; i++) {
        const struct ranking *ranking = sweep->rankings->pdata[i];
        const unsigned distance = distance_from_defaults(sweep, ranking);
        if (i == 0 || distance < least ||
            (distance == least &&
             ranking_first(ranking)->size > ranking_first(sweep->headline)->size)) {
            sweep->headline = ranking;
            least = distance;
        }
    }
}

bool sweep_is_main(const struct sweep *sweep)
{
    return sweep->info != NULL && sweep->info->main;
}

static int main_first(const void *a, const void *b)
{
    return sweep_is_main(*(void *const *)b) - sweep_is_main(*(void *const *)a);
}

/* A workload has a second sweep only if a file ranks it on two metrics. */
static struct sweep *sweep_new(const struct results *results, const char *workload,
                               GHashTable *names)
{
    struct sweep *sweep = g_new(struct sweep, 1);
    *sweep = (struct sweep){.name = g_strdup(workload),
                            .info = results_workload(results, workload),
                            .rankings = g_ptr_array_new(),
                            .axes = g_ptr_array_new_with_free_func(free_axis)};
    while (g_hash_table_contains(names, sweep->name)) {
        g_autofree char *taken = sweep->name;
        sweep->name = g_strdup_printf("%s-%u", taken, g_hash_table_size(names) + 1);
    }
    g_hash_table_add(names, sweep->name);
    return sweep;
}

GPtrArray *sweeps_of(const struct results *results, const GPtrArray *rankings)
{
    GPtrArray *sweeps = g_ptr_array_new_with_free_func(free_sweep);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rankings->len; i++) {
        const struct measurement *row = ranking_first(rankings->pdata[i]);
        char *key = g_strjoin("\n", row->workload, row->metric, row->unit, NULL);
        struct sweep *sweep = g_hash_table_lookup(by_key, key);
        if (sweep == NULL) {
            sweep = sweep_new(results, row->workload, names);
            g_ptr_array_add(sweeps, sweep);
        }
        g_hash_table_insert(by_key, key, sweep);
        g_ptr_array_add(sweep->rankings, rankings->pdata[i]);
    }
    for (guint i = 0; i < sweeps->len; i++) {
        choose_headline(sweeps->pdata[i]);
        find_axes(sweeps->pdata[i]);
    }
    g_ptr_array_sort(sweeps, main_first);
    return sweeps;
}

/* ---- In words ---- */

static const char *size_name(const struct sweep *sweep)
{
    return sweep->info != NULL && sweep->info->size_counts != NULL ? sweep->info->size_counts
                                                                   : "size";
}

const char *axis_name(const struct sweep *sweep, const struct axis *axis)
{
    return axis->parameter != NULL ? axis->parameter : size_name(sweep);
}

char *axis_value_phrase(const struct axis *axis, const struct ranking *ranking)
{
    const int64_t value = axis_value(axis, ranking);
    return g_strdup(value == G_MAXINT64 ? "all" : whole_number(value).text);
}

static void add_size(GString *text, const struct sweep *sweep, const struct ranking *ranking)
{
    g_string_append_printf(text, "%s: %s", size_name(sweep),
                           whole_number(ranking_first(ranking)->size).text);
}

static void add_changes(GString *text, const GPtrArray *parameters, const GPtrArray *usual,
                        const char *except)
{
    for (guint i = 0; i < parameters->len; i++) {
        const struct pair *pair = parameters->pdata[i];
        if (g_strcmp0(pair->key, except) != 0 &&
            strcmp(pair->value, value_in(usual, pair->key)) != 0)
            g_string_append_printf(text, "%s%s: %s", text->len > 0 ? ", " : "", pair->key,
                                   pair->value);
    }
}

char *setting_phrase(const struct sweep *sweep, const struct ranking *ranking)
{
    GString *text = g_string_new(NULL);
    add_size(text, sweep, ranking);
    add_changes(text, ranking_first(ranking)->parameters, defaults_of(sweep), NULL);
    return g_string_free(text, FALSE);
}

char *axis_phrase(const struct sweep *sweep, const struct axis *axis)
{
    const struct measurement *row = ranking_first(axis->rankings->pdata[0]);
    const struct measurement *headline = ranking_first(sweep->headline);
    g_autoptr(GString) held = g_string_new(NULL);
    if (axis->parameter != NULL && row->size != headline->size)
        add_size(held, sweep, axis->rankings->pdata[0]);
    add_changes(held, row->parameters, headline->parameters, axis->parameter);
    return held->len > 0 ? g_strdup_printf("%s (%s)", axis_name(sweep, axis), held->str)
                         : g_strdup(axis_name(sweep, axis));
}
