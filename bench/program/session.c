#include "bench/program/session.h"

#include <string.h>

#include "adapters/harness/common/clock.h"
#include "bench/program/counts.h"
#include "bench/program/loops.h"
#include "results/analysis/ranking.h"

enum {
    MOST_ROUNDS = 100
};

/* Rows whose interval lies beyond this ratio need no further round. */
#define FAR_APART 1.25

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
    pace.has_slices = pace.has_slices && setting_has_slices(setting);
    if (!session->has_fixed_duration && !session->is_brief && pace.has_slices)
        pace.duration = (is_swept ? 5 : 16) * LC_MS;
    else if (!session->has_fixed_duration && is_swept)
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

static bool is_contender(const struct series *series)
{
    const struct measurement *row = series_ranking(series);
    return row != NULL && row->support == SUPPORT_NATIVE && series->twin == NULL &&
           !target_is_floor(series->target);
}

/* The interval holds at every look, so stopping at the first answer does not favour a wrong one. */
static bool is_open(const struct series *one, const struct series *other)
{
    if (other == NULL || one->target == other->target)
        return false;
    const GArray *over = series_ranking(one)->samples, *under = series_ranking(other)->samples;
    const struct estimate now =
        estimate_ratio(DOUBLES(over), DOUBLES(under), estimate_median, ALPHA);
    if (now.low > FAR_APART || now.high < 1 / FAR_APART || now.low == now.high)
        return false;
    return ratio_outcome(estimate_ratio(DOUBLES(over), DOUBLES(under), estimate_running_median,
                                        ALPHA)) == CHANGE_INCONCLUSIVE;
}

/* The cheapest contender that is not of the library of `except`, or NULL. */
static const struct series *cheapest(const GPtrArray *all, const struct series *except)
{
    const struct series *best = NULL;
    for (guint i = 0; i < all->len; i++) {
        const struct series *series = all->pdata[i];
        if (!is_contender(series) ||
            (except != NULL &&
             strcmp(series->target->description.name, except->target->description.name) == 0))
            continue;
        const struct measurement *row = series_ranking(series);
        if (best == NULL || cheaper_of(series_ranking(best), row) == row)
            best = series;
    }
    return best;
}

/* Keeps the rows that cannot yet be told from one of the two leading libraries, and those leaders.
 * No row comes back, so the Nth samples of any two are of one round. */
static void keep_open(GPtrArray *rows, const GPtrArray *all)
{
    const struct series *first = cheapest(all, NULL);
    const struct series *leaders[] = {first, first != NULL ? cheapest(all, first) : NULL};
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(leaders); j++)
            if (is_contender(rows->pdata[i]) && g_ptr_array_find(rows, leaders[j], NULL) &&
                is_open(rows->pdata[i], leaders[j])) {
                g_hash_table_add(open, rows->pdata[i]);
                g_hash_table_add(open, (void *)leaders[j]);
            }
    for (guint i = rows->len; i-- > 0;)
        if (!g_hash_table_contains(open, rows->pdata[i]))
            g_ptr_array_remove_index(rows, i);
}

static void take_rounds(const struct session *session, guint done, const GPtrArray *all)
{
    const unsigned fewest = session->samples > 0 ? session->samples : FEWEST_SAMPLES;
    for (unsigned round = 0; round < fewest; round++) {
        show_progress("Measuring", session->settings, done, (double)round / fewest);
        series_take_round(all);
    }
    if (session->samples > 0)
        return;
    const bool is_swept =
        g_array_index(session->settings, struct setting, done).origin == SETTING_SWEPT;
    const uint64_t budget = (is_swept ? 300 : 2000) * LC_MS * (session->is_full ? 2 : 1);
    const uint64_t end = clock_now() + budget;
    g_autoptr(GPtrArray) open = g_ptr_array_copy((GPtrArray *)all, NULL, NULL);
    keep_open(open, all);
    /* More slices narrow an interval faster than more rounds do. */
    for (guint i = 0; i < open->len && !session->has_fixed_duration; i++) {
        struct pace *pace = &((struct series *)open->pdata[i])->pace;
        pace->duration *= pace->has_slices ? 2 : 1;
    }
    for (unsigned round = fewest; round < MOST_ROUNDS && open->len > 0 && clock_now() < end;
         round++) {
        series_take_round(open);
        keep_open(open, all);
    }
}

/* The settings that have a twin. Of a workload's own sizes, only those that the time allows. */
static bool wants_twins(const struct session *session, const struct setting *setting)
{
    static const struct {
        const char *workload;
        uint64_t size; /* 0 if only a size that the user gives has a twin */
    } twins[] = {{"timer-reset", 1000},  {"timer-fire", 0},  {"turn", 1},
                 {"immediate-chain", 1}, {"fd-chain", 1000}, {"pool", 1000},
                 {"stream-echo", 100},   {"stream-bulk", 0}, {"stream-accept", 0}};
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

static void add_counts(const struct session *session, const struct setting *setting,
                       const GPtrArray *all)
{
    if (session->is_brief || setting->origin == SETTING_SWEPT || !setting_ranks_by_time(setting))
        return;
    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    g_autoptr(GPtrArray) profiled = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        struct series *series = all->pdata[i];
        if (series->twin == NULL && !target_is_server(series->target))
            g_ptr_array_add(counted, series);
        if (is_contender(series) && !series->plain && !target_is_server(series->target))
            g_ptr_array_add(profiled, series);
    }
    count_calls(counted, session->results);
    /* callgrind takes a second or more for each. */
    const bool is_main =
        setting->entry->workload->main_size > 0 && setting->origin == SETTING_DEFAULT;
    if ((is_main || session->is_full) && why_no_instructions() == NULL)
        count_instructions(profiled, session->results);
}

/* Takes over the series. Returns false if it is broken. */
static bool finish(const struct session *session, struct series *series, struct column *column)
{
    const bool all_worked = !series_is_broken(series);
    column->is_dropped = series->is_redundant;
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
    add_counts(session, setting, all);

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
