#include "results/report/speed-phrases.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A process that is busy for this per cent of the time has no more to give. */
#define SATURATED 90

char *figure_phrase(double value)
{
    const double size = fabs(value);
    if (size >= 1e15)
        return g_strdup_printf("%.3g", value);
    const int decimals = size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 || size == 0 ? 2 : 3;
    return g_strdup_printf("%.*f", decimals, value);
}

char *count_phrase(int64_t count)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, count);
    for (gssize at = (gssize)text->len - 3; at > (count < 0); at -= 3)
        g_string_insert_c(text, at, ',');
    return g_string_free(text, FALSE);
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
    const bool needs_mark = row->plain && !g_str_has_suffix(row->loop, PLAIN_SUFFIX);
    return g_strconcat(row->loop, needs_mark ? PLAIN_SUFFIX : "",
                       row->support == SUPPORT_LAYERED ? " (layered)" : "", NULL);
}

static const char *known_quantity(const char *workload, const char *prefix)
{
    static const struct {
        const char *workloads, *prefix, *quantity;
    } quantities[] = {
        {"pool-saturation", "", "request latency"}, {"pool-saturation", "wait-", "job's wait"},
        {"timer-lateness", "", "timing error"},     {"timer-lateness", "late-", "lateness"},
        {"timer-lateness", "early-", "earliness"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(quantities); i++)
        if (g_str_has_prefix(workload, quantities[i].workloads) &&
            strcmp(prefix, quantities[i].prefix) == 0)
            return quantities[i].quantity;
    return NULL;
}

char *percentiles_quantity(const char *workload, const char *prefix)
{
    const char *quantity = known_quantity(workload, prefix);
    if (quantity != NULL)
        return g_strdup(quantity);
    return strlen(prefix) > 1 && g_str_has_suffix(prefix, "-")
               ? g_strndup(prefix, strlen(prefix) - 1)
               : g_strconcat(prefix, "latency", NULL);
}

char *metric_label(const struct measurement *row)
{
    const char *dash = strrchr(row->metric, '-'), *level = dash != NULL ? dash + 1 : row->metric;
    g_autofree char *prefix = g_strndup(row->metric, (size_t)(level - row->metric));
    const char *quantity = has_ratios(row) ? NULL : known_quantity(row->workload, prefix);
    return quantity != NULL ? g_strdup_printf("%s %s", quantity, level) : g_strdup(row->metric);
}

bool has_ratios(const struct measurement *row)
{
    return strcmp(row->unit, "us") != 0;
}

char *gap_phrase(const struct measurement *row, const struct measurement *best)
{
    g_autofree char *label = row_label(row);
    const struct estimate ratio = ratio_of(row, best);
    if (!has_ratios(row) || !isfinite(ratio.low + ratio.value + ratio.high)) {
        g_autofree char *own = figure_phrase(row->median);
        g_autofree char *lowest = figure_phrase(best->median);
        return g_strdup_printf("%s has %s %s against %s %s", label, own, row->unit, lowest,
                               best->unit);
    }
    g_autofree char *value = figure_phrase(ratio.value);
    g_autofree char *low = figure_phrase(ratio.low);
    g_autofree char *high = figure_phrase(ratio.high);
    return g_strdup_printf("%s costs %s× as much (%s to %s)", label, value, low, high);
}

char *outcome_phrase(enum change outcome)
{
    return outcome == CHANGE_SAME ? g_strdup_printf("equal within %.0f%%", 100 * EQUAL_MARGIN)
                                  : g_strdup("too noisy to tell");
}

static bool has_loop(const GPtrArray *rows, const char *loop)
{
    for (guint i = 0; i < rows->len; i++)
        if (g_strcmp0(((const struct measurement *)rows->pdata[i])->loop, loop) == 0)
            return true;
    return false;
}

/* A loop's plain row says nothing new if its streams are at least as well placed. */
static void add_labels(GString *text, const struct results *results, const GPtrArray *rows,
                       const GPtrArray *leaders)
{
    for (guint i = 0; i < rows->len; i++) {
        const struct measurement *row = rows->pdata[i];
        const char *streams = results_loop(results, row->loop)->plain_of;
        if (has_loop(rows, streams) || has_loop(leaders, streams))
            continue;
        g_autofree char *label = row_label(row);
        g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", label);
    }
}

char *leaders_phrase(const struct results *results, const struct ranking *ranking,
                     const char *left_out)
{
    g_autoptr(GPtrArray) equal = rows_that_are(results, ranking, left_out, CHANGE_SAME);
    g_autoptr(GPtrArray) unclear = rows_that_are(results, ranking, left_out, CHANGE_INCONCLUSIVE);
    GString *text = g_string_new(NULL);
    add_labels(text, results, equal, equal);
    g_autoptr(GString) others = g_string_new(NULL);
    add_labels(others, results, unclear, equal);
    const bool is_unclear = standing_of(results, ranking, left_out).outcome == CHANGE_INCONCLUSIVE;
    if (others->len > 0)
        g_string_append_printf(text, is_unclear ? ", %s" : ", and perhaps %s", others->str);
    return g_string_free(text, FALSE);
}

char *ranking_sentence(const struct results *results, const struct ranking *ranking)
{
    const struct standing standing = standing_of(results, ranking, NULL);
    if (standing.rival == NULL)
        return g_strdup("no ranking: that needs two native loops with at least six samples each");
    g_autofree char *metric = metric_label(standing.best);
    if (standing.outcome != CHANGE_SLOWER) {
        g_autofree char *outcome = outcome_phrase(standing.outcome);
        g_autofree char *leaders = leaders_phrase(results, ranking, NULL);
        return g_strdup_printf("%s on %s: %s", outcome, metric, leaders);
    }
    g_autofree char *best = row_label(standing.best);
    g_autofree char *gap = gap_phrase(standing.rival, standing.best);
    return g_strdup_printf("%s is %s on %s: %s", best,
                           strcmp(standing.best->unit, "ns/op") == 0 ? "fastest" : "lowest", metric,
                           gap);
}

char *client_limit_sentence(const struct ranking *ranking)
{
    g_autoptr(GString) loops = g_string_new(NULL);
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        const struct measurement *client = ranking_find(ranking, row->loop, "client-busy");
        const struct measurement *server = ranking_find(ranking, row->loop, "server-busy");
        if (client == NULL || server == NULL || client->median < SATURATED ||
            client->median <= server->median)
            continue;
        g_autofree char *label = row_label(row);
        g_string_append_printf(loops, "%s%s", loops->len > 0 ? ", " : "", label);
    }
    return loops->len > 0 ? g_strdup_printf("The client, and not the server, limited the rate of "
                                            "%s.",
                                            loops->str)
                          : NULL;
}
