#include "bench/program/session.h"

#include <string.h>

#include "adapters/harness/common/clock.h"
#include "bench/program/loops.h"
#include "results/analysis/ranking.h"

/* How many rounds a setting gets. Beyond the fewest, it makes do with those that it has once it has
 * taken `budget` for each loop. */
struct effort {
    unsigned most_rounds;
    uint64_t budget;
};

/* A row of the current workload, and what its earlier settings have shown. */
struct column {
    const struct target *target;
    bool plain;
    bool is_dropped; /* a plain row that would only repeat the loop's own */
    unsigned way;
    struct setting piloted; /* at which the way was found; the sweeps keep that way */
    struct series *timeout; /* the last series that timed out, or NULL */
};

static bool is_server(const struct setting *setting)
{
    return (setting->entry->workload->traits & LB_ECHO_SERVER) != 0;
}

static void clear_column(void *data)
{
    struct column *column = data;
    g_clear_pointer(&column->timeout, series_free);
}

static GArray *columns_for(const struct session *session, const struct setting *setting)
{
    GArray *columns = g_array_new(FALSE, FALSE, sizeof(struct column));
    g_array_set_clear_func(columns, clear_column);
    for (guint i = 0; i < session->targets->len; i++) {
        struct column column = {.target = session->targets->pdata[i]};
        const bool is_external = target_is_server(column.target);
        if (is_server(setting) || !is_external)
            g_array_append_val(columns, column);
        column.plain = true;
        if (is_server(setting) && !is_external && !target_is_floor(column.target) &&
            column.target->setup.wrapper == NULL)
            g_array_append_val(columns, column);
    }
    return columns;
}

static bool would_time_out(const struct setting *setting, const struct series *timeout)
{
    return timeout != NULL && setting->size >= timeout->setting.size &&
           (setting_has_same_parameters(setting, &timeout->setting) ||
            setting->origin == SETTING_SWEPT);
}

/* NULL if the column takes no part in the setting. */
static struct series *begin(const struct session *session, const struct setting *setting,
                            struct column *column)
{
    const bool is_swept = setting->origin == SETTING_SWEPT;
    if (column->is_dropped ||
        (is_swept && results_loop(session->results, column->target->spec.label)->default_only))
        return NULL;
    struct pace pace = session->pace;
    if (is_swept && !session->has_fixed_duration)
        pace.duration /= 2;
    struct series *series = series_new(column->target, setting, pace);
    series->plain = column->plain;
    series->way = column->way;
    if (would_time_out(setting, column->timeout)) {
        series_fail(series, VERDICT_TIMEOUT, g_strdup(column->timeout->message));
        series->too_slow = column->timeout->too_slow;
    } else if (column->piloted.entry == NULL ||
               (!is_swept && !setting_has_same_parameters(setting, &column->piloted))) {
        series_pilot(series, NULL);
        column->way = series->way;
        column->piloted = *setting;
    }
    return series;
}

static struct effort effort_for(const struct setting *setting)
{
    const char *metric = setting->entry->workload->metric;
    if (strcmp(metric, "bytes") == 0) /* memory hardly varies */
        return (struct effort){FEWEST_SAMPLES, 0};
    /* The intervals of 9, 12 and 17 samples leave out one, two and four at each end. Servers differ
     * by little, so they need the most. */
    if (setting->origin == SETTING_SWEPT)
        return (struct effort){9, 200 * LC_MS};
    if (is_server(setting) && strcmp(metric, "cpu") == 0)
        return (struct effort){17, 600 * LC_MS};
    return (struct effort){12, 400 * LC_MS};
}

static void take_rounds(const struct session *session, guint done, const GPtrArray *all)
{
    const struct effort effort =
        effort_for(&g_array_index(session->settings, struct setting, done));
    const unsigned fewest = session->samples > 0 ? session->samples : FEWEST_SAMPLES;
    const unsigned most = session->samples > 0 ? session->samples : effort.most_rounds;
    const uint64_t began = clock_now();
    for (unsigned round = 0; round < most; round++) {
        const double of_budget =
            (double)(clock_now() - began) / (double)(effort.budget * all->len + 1);
        const double part = MAX((double)round / most, MIN((double)round / fewest, of_budget));
        if (part >= 1)
            return;
        show_progress("Measuring", session->settings, done, part);
        series_take_round(all);
    }
}

/* The settings that have a twin. Of a workload's own sizes, only those that the time allows. */
static bool wants_twins(const struct session *session, const struct setting *setting)
{
    static const struct {
        const char *workload;
        uint64_t size; /* 0 if only a size that the user gives has a twin */
    } twins[] = {{"timer-reset", 1000},  {"timer-fire", 10000}, {"turn", 1},
                 {"immediate-chain", 1}, {"fd-chain", 1000},    {"pool", 1000},
                 {"stream-echo", 100},   {"stream-bulk", 0},    {"stream-accept", 0}};
    const struct setting defaults = setting_default(setting->entry);
    const bool is_swept_parameter =
        setting->origin == SETTING_SWEPT && !setting_has_same_parameters(setting, &defaults);
    if (session->is_brief || !setting->entry->built_in || is_swept_parameter)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
        if (strcmp(twins[i].workload, setting->entry->workload->name) == 0)
            return twins[i].size == setting->size || setting->origin == SETTING_TYPED;
    return false;
}

static bool wants_calls_counted(const struct session *session, const struct series *series)
{
    const char *metric = series->setting.entry->workload->metric;
    return !session->is_brief && series->setting.origin != SETTING_SWEPT &&
           !target_is_server(series->target) &&
           (strcmp(metric, "cpu") == 0 || strcmp(metric, "wall") == 0);
}

/* Takes over the series. Returns false if it is broken. */
static bool finish(const struct session *session, struct series *series, struct column *column)
{
    const bool all_worked = !series_is_broken(series);
    column->is_dropped = series->is_redundant;
    if (wants_calls_counted(session, series))
        series_count_calls(series, session->results);
    if (!series->is_redundant)
        series_publish(series, session->results);
    if (series->verdict == VERDICT_TIMEOUT && !would_time_out(&series->setting, column->timeout)) {
        clear_column(column);
        column->timeout = series;
    } else {
        series_free(series);
    }
    return all_worked;
}

static bool measure_setting(const struct session *session, guint done, GArray *columns)
{
    const struct setting *setting = &g_array_index(session->settings, struct setting, done);
    struct series **own = g_new0(struct series *, columns->len);
    struct series **twins = g_new0(struct series *, columns->len);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint i = 0; i < columns->len; i++) {
        own[i] = begin(session, setting, &g_array_index(columns, struct column, i));
        if (own[i] == NULL)
            continue;
        g_ptr_array_add(all, own[i]);
        twins[i] = wants_twins(session, setting) ? series_new_twin(own[i]) : NULL;
        if (twins[i] != NULL)
            g_ptr_array_add(all, twins[i]);
    }
    take_rounds(session, done, all);

    bool all_worked = true;
    for (guint i = 0; i < columns->len; i++) {
        if (twins[i] != NULL) {
            series_add_adapter_cost(own[i], twins[i], session->results);
            series_free(twins[i]);
        }
        if (own[i] != NULL && !finish(session, own[i], &g_array_index(columns, struct column, i)))
            all_worked = false;
    }
    g_free(own);
    g_free(twins);
    return all_worked;
}

bool session_measure(const struct session *session)
{
    const GArray *settings = session->settings;
    g_autoptr(GArray) columns = NULL;
    bool all_worked = true;
    for (guint done = 0; done < settings->len; done++) {
        const struct setting *setting = &g_array_index(settings, struct setting, done);
        show_progress("Measuring", settings, done, 0);
        if (done == 0 || setting[-1].entry != setting->entry) {
            g_clear_pointer(&columns, g_array_unref);
            columns = columns_for(session, setting);
        }
        if (!measure_setting(session, done, columns))
            all_worked = false;
    }
    show_progress("Measuring", settings, settings->len, 0);
    return all_worked;
}
