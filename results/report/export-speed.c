/* Measurements, in the formats of other tools. */
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "results/analysis/ranking.h"
#include "results/report/export-ratios.h"
#include "results/report/export.h"

static void add_csv_field(GString *csv, const char *text)
{
    g_autoptr(GString) field = g_string_new(text);
    /* A spreadsheet would take these for the start of a formula, after white space too. */
    const char first = text[strspn(text, " ")];
    if (first != '\0' && strchr("=+-@\t\r\n", first) != NULL)
        g_string_prepend_c(field, '\'');
    g_string_replace(field, "\"", "\"\"", 0);
    const char *quote = strpbrk(text, ",\"\r\n") != NULL ? "\"" : "";
    g_string_append_printf(csv, "%s%s%s,", quote, field->str, quote);
}

static void add_csv_number(GString *csv, double number)
{
    if (isfinite(number))
        g_string_append_printf(csv, "%.12g", number);
    g_string_append_c(csv, ',');
}

static void add_csv_setting(GString *csv, const struct measurement *row)
{
    g_autofree char *parameters = pairs_join(row->parameters, " ");
    add_csv_field(csv, row->workload);
    add_csv_number(csv, (double)row->size);
    add_csv_field(csv, parameters);
    add_csv_field(csv, row->metric);
}

char *export_csv(const struct results *results)
{
    GString *csv =
        g_string_new("loop,workload,size,parameters,metric,unit,support,median,low,high,samples\n");
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        add_csv_field(csv, row->loop);
        add_csv_setting(csv, row);
        add_csv_field(csv, row->unit);
        add_csv_field(csv, support_names[row->support]);
        add_csv_number(csv, row->median);
        add_csv_number(csv, row->low);
        add_csv_number(csv, row->high);
        g_string_append_printf(csv, "%u\n", row->samples->len);
    }
    return g_string_free(csv, FALSE);
}

/* The lowest native figure of another library on the row's metric, or NULL. */
static const struct measurement *best_other(const struct results *results,
                                            const struct ranking *ranking,
                                            const struct measurement *row)
{
    const struct measurement *best = NULL;
    for (guint i = 0; i < ranking->rows->len; i++) {
        const char *loop = ((const struct measurement *)ranking->rows->pdata[i])->loop;
        const struct measurement *other = ranking_find(ranking, loop, row->metric);
        if (other != NULL && other->support == SUPPORT_NATIVE && !is_floor_row(results, other) &&
            strcmp(library_of(results, other), library_of(results, row)) != 0 &&
            (best == NULL || other->median < best->median))
            best = other;
    }
    return best;
}

static void add_csv_ratio(GString *csv, const struct measurement *row,
                          const struct measurement *base)
{
    static const char *const outcomes[] = {[CHANGE_INCONCLUSIVE] = "too-noisy",
                                           [CHANGE_SAME] = "equal",
                                           [CHANGE_FASTER] = "lower",
                                           [CHANGE_SLOWER] = "higher"};
    const struct estimate ratio = ratio_of(row, base);
    add_csv_field(csv, row->loop);
    add_csv_field(csv, base->loop);
    add_csv_setting(csv, row);
    add_csv_number(csv, ratio.value);
    add_csv_number(csv, ratio.low);
    add_csv_number(csv, ratio.high);
    g_string_append_printf(csv, "%s\n", outcomes[ratio_outcome(ratio)]);
}

char *export_ratios(const struct results *results, const char *base)
{
    GString *csv =
        g_string_new("loop,base,workload,size,parameters,metric,ratio,low,high,outcome\n");
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const struct ranking *ranking = rankings->pdata[i];
        for (guint j = 0; j < ranking->all->len; j++) {
            const struct measurement *row = ranking->all->pdata[j];
            const struct measurement *under = base != NULL
                                                  ? ranking_find(ranking, base, row->metric)
                                                  : best_other(results, ranking, row);
            if (under != NULL && under != row)
                add_csv_ratio(csv, row, under);
        }
    }
    return g_string_free(csv, FALSE);
}

/* Such as "pool/1000/threads:4/libuv". */
static char *name_of(const struct measurement *row)
{
    g_autofree char *parameters = g_strdelimit(pairs_join(row->parameters, "/"), "=", ':');
    return g_strdup_printf("%s/%" G_GINT64_FORMAT "/%s%s%s", row->workload, row->size, parameters,
                           *parameters != '\0' ? "/" : "", row->loop);
}

static char *text_of(json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_INDENT(1) | JSON_REAL_PRECISION(12));
    json_decref(json);
    return g_strconcat(text, "\n", NULL);
}

static void add_repetitions(json_t *list, const struct measurement *wall,
                            const struct measurement *cpu)
{
    g_autofree char *name = name_of(wall);
    const int count = (int)MIN(wall->samples->len, cpu->samples->len);
    for (int i = 0; i < count; i++)
        json_array_append_new(
            list, json_pack("{ss ss ss si si si sf sf ss}", "name", name, "run_name", name,
                            "run_type", "iteration", "repetitions", count, "repetition_index", i,
                            "iterations", 1, "real_time", g_array_index(wall->samples, double, i),
                            "cpu_time", g_array_index(cpu->samples, double, i), "time_unit", "ns"));
}

char *export_google_benchmark(const struct results *results)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const struct ranking *ranking = rankings->pdata[i];
        for (guint j = 0; j < ranking->all->len; j++) {
            const struct measurement *row = ranking->all->pdata[j];
            const struct measurement *cpu = ranking_find(ranking, row->loop, "cpu");
            if (strcmp(row->metric, "wall") == 0 && cpu != NULL)
                add_repetitions(list, row, cpu);
        }
    }
    return text_of(
        json_pack("{s{ss} so}", "context", "executable", "loopbench", "benchmarks", list));
}

/* The two trackers raise an alert on any figure that grows, so they get the ranking ones only.
 * They do not get the floor, which would raise alerts about the machine. */
static char *export_ranking(const struct results *results, json_t *json,
                            void (*add)(json_t *json, const char *name,
                                        const struct measurement *row))
{
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    for (guint i = 0; i < rankings->len; i++) {
        const struct ranking *ranking = rankings->pdata[i];
        for (guint j = 0; j < ranking->rows->len; j++) {
            g_autofree char *name = name_of(ranking->rows->pdata[j]);
            if (!is_floor_row(results, ranking->rows->pdata[j]))
                add(json, name, ranking->rows->pdata[j]);
        }
    }
    return text_of(json);
}

static void add_github_row(json_t *list, const char *name, const struct measurement *row)
{
    g_autofree char *low = g_strdup_printf("%.4g", row->low);
    g_autofree char *high = g_strdup_printf("%.4g", row->high);
    json_t *range = isnan(row->low + row->high) ? NULL : json_sprintf("%s to %s", low, high);
    json_t *extra = json_sprintf("%s, %s, the median of %u samples", row->metric,
                                 support_names[row->support], row->samples->len);
    json_array_append_new(list, json_pack("{ss ss sf so* so}", "name", name, "unit", row->unit,
                                          "value", row->median, "range", range, "extra", extra));
}

char *export_github_action_benchmark(const struct results *results)
{
    return export_ranking(results, json_array(), add_github_row);
}

static json_t *bencher_measures(const struct measurement *row)
{
    /* json_real gives NULL for a missing bound, and "o*" then leaves the key out. */
    return json_pack("{s{sf so* so*}}", row->metric, "value", row->median, "lower_value",
                     json_real(row->low), "upper_value", json_real(row->high));
}

static void add_bencher_v0_row(json_t *object, const char *name, const struct measurement *row)
{
    json_object_set_new(object, name, bencher_measures(row));
}

char *export_bencher_v0(const struct results *results)
{
    return export_ranking(results, json_object(), add_bencher_v0_row);
}

/* The setting stays in the name, so that a project which moves to version 1 keeps its history. */
static void add_bencher_v1_row(json_t *object, const char *name, const struct measurement *row)
{
    json_object_set_new(object, name, json_pack("[{so}]", "measures", bencher_measures(row)));
}

char *export_bencher_v1(const struct results *results)
{
    return export_ranking(results, json_object(), add_bencher_v1_row);
}
