#include "bench/program/series.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "adapters/harness/common/files.h"
#include "bench/program/loops.h"
#include "bench/program/round.h"
#include "results/analysis/ranking.h"

enum {
    PARTS_KEPT = 8 /* of a count, in the results */
};

struct series *series_new(const struct target *target, const struct setting *setting,
                          struct pace pace)
{
    struct series *series = g_new(struct series, 1);
    *series = (struct series){target, *setting, pace, .measurements = g_ptr_array_new()};
    return series;
}

void series_free(struct series *series)
{
    for (guint i = 0; i < series->measurements->len; i++)
        schema_free(&measurement_schema, series->measurements->pdata[i]);
    g_ptr_array_unref(series->measurements);
    g_free(series->message);
    g_free(series->twin);
    g_free(series);
}

void series_fail(struct series *series, enum verdict verdict, char *message)
{
    g_free(series->message);
    series->verdict = verdict;
    series->message = message;
}

bool series_is_broken(const struct series *series)
{
    return series->verdict != VERDICT_PASS && series->verdict != VERDICT_UNSUPPORTED &&
           !series->too_slow;
}

/* Slowness and a hang look alike from outside. A loop that hangs does so at the smallest size. */
static bool ends_when_small(const struct series *series)
{
    struct series small = *series;
    small.setting.size = series->setting.entry->workload->size.min;
    if (small.setting.size == series->setting.size)
        return false;
    struct sample sample = sample_take(&small, 1, SAMPLE_TIME);
    g_free(sample.message);
    return sample.verdict == VERDICT_PASS;
}

static void give_up(struct series *series, const struct sample *sample)
{
    series_fail(series, sample->verdict, sample->message);
    series->is_redundant = series->plain && sample->reply.is_redundant;
    if (sample->verdict != VERDICT_TIMEOUT)
        return;
    series->too_slow = ends_when_small(series);
    g_autofree char *lead = series->too_slow ? g_strdup_printf("too slow at %" PRIu64 ": a sample ",
                                                               series->setting.size)
                                             : g_strdup("");
    series_fail(series, VERDICT_TIMEOUT,
                g_strconcat(lead, sample->message, " (see --time-limit)", NULL));
}

struct measurement *series_find(const struct series *series, const char *metric)
{
    for (guint i = 0; i < series->measurements->len; i++) {
        struct measurement *row = series->measurements->pdata[i];
        if (strcmp(row->metric, metric) == 0)
            return row;
    }
    return NULL;
}

const struct measurement *series_ranking(const struct series *series)
{
    return series->verdict == VERDICT_PASS
               ? series_find(series, series->setting.entry->workload->metric)
               : NULL;
}

static char *label_of(const struct series *series)
{
    return g_strconcat(series->target->spec.label, series->plain ? PLAIN_SUFFIX : "", NULL);
}

struct measurement *series_add(struct series *series, const char *metric, const char *unit,
                               double value)
{
    struct measurement *row = series_find(series, metric);
    if (row == NULL) {
        row = schema_new(&measurement_schema);
        row->loop = label_of(series);
        row->workload = g_strdup(series->setting.entry->workload->name);
        row->size = (int64_t)series->setting.size;
        setting_parameters(&series->setting, row->parameters);
        row->metric = g_strdup(metric);
        row->unit = g_strdup(unit);
        if (series->measurements->len > 0)
            row->support = ((struct measurement *)series->measurements->pdata[0])->support;
        g_ptr_array_add(series->measurements, row);
    }
    g_array_append_val(row->samples, value);
    return row;
}

static void add_sample(struct series *series, const struct sample *sample)
{
    if (sample->verdict != VERDICT_PASS) {
        give_up(series, sample);
        return;
    }
    const struct sample_reply *reply = &sample->reply;
    series->uses_threads = (reply->needs & (LB_WAKE | LB_POOL)) != 0;
    for (size_t i = 0; i < reply->figure_count; i++) {
        const struct figure *figure = &reply->figures[i];
        if (!isfinite(figure->value))
            continue;
        struct measurement *row = series_add(series, figure->metric, figure->unit, figure->value);
        row->support = reply->support;
        row->plain = reply->plain;
        if (row != series_ranking(series) || row->samples->len > 1)
            continue;
        row->idiom = *reply->idiom != '\0' ? g_utf8_make_valid(reply->idiom, -1) : NULL;
        g_array_append_vals(row->curve, reply->curve, reply->point_count);
    }
}

void series_take_round(const GPtrArray *all)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (((struct series *)all->pdata[i])->verdict == VERDICT_PASS)
            g_ptr_array_insert(order, g_random_int_range(0, (gint32)order->len + 1), all->pdata[i]);
    g_autofree struct sample *samples = round_take(order, g_random_int());
    for (guint i = 0; i < order->len; i++)
        add_sample(order->pdata[i], &samples[i]);
}

void series_publish_lack(const struct series *series, const char *metric, enum verdict verdict,
                         const char *message, struct results *results)
{
    struct unmeasured *row = schema_new(&unmeasured_schema);
    row->loop = label_of(series);
    row->workload = g_strdup(series->setting.entry->workload->name);
    row->size = (int64_t)series->setting.size;
    setting_parameters(&series->setting, row->parameters);
    row->metric = g_strdup(metric);
    row->verdict = verdict;
    row->message = g_strdup(message);
    g_ptr_array_add(results->unmeasured, row);
}

struct series *series_new_twin(const struct series *series)
{
    /* By the name that was typed: an adapter from elsewhere may be built on another library. */
    const char *name = series->target->spec.name;
    g_autofree char *relative = g_strdup_printf("twins/%s.so", name);
    g_autofree char *file = private_path(relative);
    if (!g_strv_contains(built_in_loops, name) || !g_file_test(file, G_FILE_TEST_EXISTS) ||
        series->verdict != VERDICT_PASS || series->plain || target_is_server(series->target))
        return NULL;
    struct series *twin = series_new(series->target, &series->setting, series->pace);
    twin->way = series->way;
    twin->twin = g_steal_pointer(&file);
    return twin;
}

void series_add_adapter_cost(struct series *series, const struct series *twin,
                             struct results *results)
{
    const struct measurement *adapted = series_ranking(series), *direct = series_ranking(twin);
    if (adapted == NULL || twin->verdict == VERDICT_UNSUPPORTED)
        return;
    if (direct == NULL) {
        series_publish_lack(series, METRIC_ADAPTER_COST, twin->verdict, twin->message, results);
        return;
    }
    for (guint round = 0; round < direct->samples->len; round++) {
        const double bare = g_array_index(direct->samples, double, round);
        series_add(series, METRIC_DIRECT, direct->unit, bare);
        series_add(series, METRIC_ADAPTER_COST, direct->unit,
                   g_array_index(adapted->samples, double, round) - bare);
    }
}

static void publish_workload(const struct entry *entry, struct results *results)
{
    const lb_workload *workload = entry->workload;
    if (results_workload(results, workload->name) != NULL)
        return;
    struct workload_info *info = schema_new(&workload_schema);
    info->workload = g_strdup(workload->name);
    info->operation = g_strdup(workload->operation);
    info->metric = g_strdup(workload->metric);
    info->size_counts = g_strdup(workload->size.name);
    info->size = (int64_t)workload->size.value;
    info->main = workload->main_size > 0;
    const struct setting defaults = setting_default(entry);
    setting_parameters(&defaults, info->parameters);
    for (size_t i = 0; i < parameter_count(workload); i++)
        pairs_add(info->meanings, workload->parameters[i].name, workload->parameters[i].meaning);
    g_ptr_array_add(results->workloads, info);
}

static void publish_plain_loop(const struct series *series, struct results *results)
{
    g_autofree char *label = label_of(series);
    if (results_loop(results, label) != NULL)
        return;
    results_add_loop(results, label, &series->target->description, false);
    struct loop_info *loop = results->loops->pdata[results->loops->len - 1];
    loop->plain_of = g_strdup(series->target->spec.label);
}

void series_publish(struct series *series, struct results *results)
{
    if (series->plain)
        publish_plain_loop(series, results);
    publish_workload(series->setting.entry, results);
    if (series->verdict != VERDICT_PASS) {
        series_publish_lack(series, NULL, series->verdict, series->message, results);
        return;
    }
    for (guint i = 0; i < series->measurements->len; i++) {
        struct measurement *row = series->measurements->pdata[i];
        if (g_str_equal(row->metric, METRIC_CALLS)) { /* Only its changes say anything. */
            schema_free(&measurement_schema, row);
            continue;
        }
        const struct estimate estimate = estimate_median(DOUBLES(row->samples), ALPHA);
        row->median = estimate.value;
        row->low = estimate.low;
        row->high = estimate.high;
        while (row->parts->len > PARTS_KEPT)
            schema_free(&part_schema, g_ptr_array_steal_index(row->parts, row->parts->len - 1));
        g_ptr_array_add(results->measurements, row);
    }
    g_ptr_array_set_size(series->measurements, 0);
}
