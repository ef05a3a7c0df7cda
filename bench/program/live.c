#include "bench/program/live.h"

#include <math.h>
#include <sched.h>

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/progress.h"
#include "bench/program/counts.h"
#include "bench/program/sample.h"
#include "results/analysis/counts.h"
#include "results/analysis/ranking.h"

/* Whole samples are short: the closer the two of a pair are in time, the more noise they share. */
#define WHOLE_DURATION (5 * LC_MS)
#define SLICED_DURATION (16 * LC_MS)

enum {
    MOST_LANES = 4,
    FEWEST_COUNTS = 2,
    MOST_COUNTS = 4, /* where the fewest show a change */
};

/* The comparison of one setting. */
struct trial {
    GPtrArray *both; /* struct series */
    struct series *base, *new;
    struct comparison *row;
    unsigned pairs;
    uint64_t spent;
    bool is_over;
    bool is_taken; /* by a lane, which alone may then use the rest */
};

static struct trial trial_new(const struct live_comparison *live, const struct setting *setting)
{
    const bool has_slices = live->has_slices && setting_has_slices(setting);
    const struct pace pace = {has_slices ? SLICED_DURATION : WHOLE_DURATION, live->time_limit,
                              .has_slices = has_slices};
    struct trial trial = {
        .both = g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
        .base = series_new(live->targets->pdata[0], setting, pace),
        .new = series_new(live->targets->pdata[1], setting, pace),
        .row = gate_comparison(live->policy, setting->entry->workload->name),
    };
    g_ptr_array_add(trial.both, trial.base);
    g_ptr_array_add(trial.both, trial.new);
    trial.row->base = g_strdup(trial.base->target->spec.label);
    trial.row->loop = g_strdup(trial.new->target->spec.label);
    trial.row->size = (int64_t)setting->size;
    setting_parameters(setting, trial.row->parameters);
    trial.row->metric =
        g_strdup(live->is_by_instructions ? METRIC_INSTRUCTIONS : setting->entry->workload->metric);
    return trial;
}

static void conclude(struct trial *trial, enum change verdict, char *message)
{
    gate_record(trial->row, (struct estimate){NAN, NAN, NAN});
    trial->row->verdict = verdict;
    trial->row->message = message;
    trial->is_over = true;
}

/* The folder that the library comes from is all that may differ. */
static char **environment_of(const struct series *series)
{
    return g_environ_unsetenv(g_strdupv(series->target->setup.environment), "LD_LIBRARY_PATH");
}

static bool are_identical(const struct trial *trial)
{
    const struct sample base = sample_take(trial->base, 1, SAMPLE_CHECKSUM);
    const struct sample changed = sample_take(trial->new, 1, SAMPLE_CHECKSUM);
    g_free(base.message);
    g_free(changed.message);
    g_auto(GStrv) before = environment_of(trial->base), after = environment_of(trial->new);
    if (base.verdict != VERDICT_PASS || changed.verdict != VERDICT_PASS)
        return false;
    return base.reply.checksum == changed.reply.checksum &&
           g_strv_equal((const char *const *)before, (const char *const *)after);
}

/* Two builds of one library work in the same way, or a pilot's luck would pass for a change. */
static void choose_ways(struct series *base, struct series *new)
{
    if (g_strcmp0(base->target->description.name, new->target->description.name) == 0) {
        series_pilot(base, new);
    } else {
        series_pilot(base, NULL);
        series_pilot(new, NULL);
    }
}

/* Ends the trial if either loop gives no figure. */
static void take_pair(struct trial *trial)
{
    if (trial->pairs++ == 0)
        choose_ways(trial->base, trial->new);
    series_take_round(trial->both);
    const struct series *lacking = series_ranking(trial->base) == NULL ? trial->base : trial->new;
    if (series_ranking(lacking) == NULL)
        conclude(trial, CHANGE_MISSING,
                 g_strdup_printf("%s has no figure (%s)", lacking->target->spec.label,
                                 verdict_names[lacking->verdict]));
    else
        trial->row->support =
            MAX(series_ranking(trial->base)->support, series_ranking(trial->new)->support);
}

/* ---- By time ---- */

static void time_once_more(const struct live_comparison *live, struct trial *trial)
{
    const uint64_t began = clock_now();
    take_pair(trial);
    trial->spent += clock_now() - began;
    if (trial->is_over)
        return;
    trial->is_over =
        gate_record_pairs(trial->row, series_ranking(trial->base)->samples,
                          series_ranking(trial->new)->samples, GATE_ALPHA / live->settings->len) ||
        (trial->pairs >= GATE_FEWEST_PAIRS && trial->spent >= live->budget) ||
        trial->pairs == MAX_SAMPLES;
}

/* What the lanes share. A lane is a thread that takes one pair after another. */
struct schedule {
    const struct live_comparison *live;
    const GArray *trials;
    uint64_t began;
    GMutex lock;
    guint over;
    cpu_set_t free_cores;
};

/* The open trial that has had least time, so that a noisy one cannot starve the others. Once time
 * is up, only those go on that lack the fewest pairs. */
static struct trial *next_trial(struct schedule *schedule, struct trial *last)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&schedule->lock);
    if (last != NULL) {
        last->is_taken = false;
        schedule->over += last->is_over;
    }
    const GArray *trials = schedule->trials;
    const double of_time =
        (double)(clock_now() - schedule->began) / (double)schedule->live->whole_budget;
    progress_show("Comparing", MIN(MAX(of_time, (double)schedule->over / trials->len), 0.99));
    struct trial *next = NULL;
    for (guint i = 0; i < trials->len; i++) {
        struct trial *trial = &g_array_index(trials, struct trial, i);
        if (!trial->is_taken && !trial->is_over &&
            (of_time < 1 || trial->pairs < GATE_FEWEST_PAIRS) &&
            (next == NULL || trial->spent < next->spent))
            next = trial;
    }
    if (next != NULL)
        next->is_taken = true;
    return next;
}

static void run_lane(struct schedule *schedule)
{
    for (struct trial *trial = NULL; (trial = next_trial(schedule, trial)) != NULL;)
        time_once_more(schedule->live, trial);
}

/* Its children inherit the core. */
static void run_lane_on_own_core(void *data, void *unused)
{
    struct schedule *schedule = data;
    cpu_set_t own;
    CPU_ZERO(&own);
    g_mutex_lock(&schedule->lock);
    for (size_t core = 0; core < CPU_SETSIZE && CPU_COUNT(&own) == 0; core++)
        if (CPU_ISSET(core, &schedule->free_cores))
            CPU_SET(core, &own);
    CPU_XOR(&schedule->free_cores, &schedule->free_cores, &own);
    g_mutex_unlock(&schedule->lock);
    sched_setaffinity(0, sizeof own, &own);
    run_lane(schedule);
}

static void compare_times(const struct live_comparison *live, const GArray *trials)
{
    struct schedule schedule = {live, trials, .began = clock_now()};
    if (live->needs_one_core &&
        sched_getaffinity(0, sizeof(cpu_set_t), &schedule.free_cores) == 0) {
        const int lanes = MIN(CPU_COUNT(&schedule.free_cores), MOST_LANES);
        GThreadPool *pool = g_thread_pool_new(run_lane_on_own_core, NULL, lanes, TRUE, NULL);
        for (int i = 0; i < lanes; i++)
            g_thread_pool_push(pool, &schedule, NULL);
        g_thread_pool_free(pool, FALSE, TRUE);
    } else {
        run_lane(&schedule);
    }
    progress_show("Comparing", 1);
}

/* ---- By instructions ---- */

static bool has_changed(const struct comparison *row)
{
    return row->verdict == CHANGE_SLOWER || row->verdict == CHANGE_FASTER;
}

static void compare_instructions(const struct live_comparison *live, struct trial *trial)
{
    take_pair(trial); /* which checks the work */
    for (guint counts = 1; !trial->is_over; counts++) {
        count_instructions(trial->both, live->results);
        const struct measurement *base = series_find(trial->base, METRIC_INSTRUCTIONS);
        const struct measurement *new = series_find(trial->new, METRIC_INSTRUCTIONS);
        if (base == NULL || new == NULL || MIN(base->samples->len, new->samples->len) < counts) {
            conclude(trial, CHANGE_MISSING, g_strdup("callgrind could not count it"));
            return;
        }
        gate_record(trial->row,
                    estimate_count_ratio(DOUBLES(new->samples), DOUBLES(base->samples)));
        trial->is_over =
            counts == MOST_COUNTS || (counts >= FEWEST_COUNTS && !has_changed(trial->row));
    }
    if (trial->row->verdict == CHANGE_INCONCLUSIVE)
        trial->row->message = g_strdup("its count depends on timing");
}

/* ---- The results ---- */

static void explain(const struct live_comparison *live, const struct trial *trial)
{
    static const struct {
        const char *metric;
        unsigned most;
    } counts[] = {
        {METRIC_SYSCALLS, 2}, {METRIC_ALLOCATIONS, 1}, {METRIC_INSTRUCTIONS, 3}, {METRIC_CALLS, 3}};
    if (!setting_ranks_by_time(&trial->base->setting))
        return;
    count_calls(trial->both, live->results);
    if (!live->is_by_instructions && why_no_instructions() == NULL)
        count_instructions(trial->both, live->results);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        counts_add_changes(trial->row->counts, series_find(trial->base, counts[i].metric),
                           series_find(trial->new, counts[i].metric), counts[i].most);
}

/* Takes over the trial. */
static void publish(const struct live_comparison *live, struct trial *trial)
{
    struct comparison *row = trial->row;
    if (has_changed(row))
        explain(live, trial);
    if (row->message == NULL && !live->is_by_instructions) {
        const char *obstacle = has_changed(row) ? why_no_instructions() : NULL;
        row->message = g_strdup_printf("%u pairs%s%s", trial->pairs, obstacle != NULL ? "; " : "",
                                       obstacle ?: "");
    }
    if (live->is_default_set && trial->base->verdict == VERDICT_UNSUPPORTED &&
        !series_is_broken(trial->new))
        schema_free(&comparison_schema, row);
    else
        g_ptr_array_add(live->results->comparisons, row);
    series_publish(trial->base, live->results);
    series_publish(trial->new, live->results);
    g_ptr_array_unref(trial->both);
}

void live_compare(const struct live_comparison *live)
{
    g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(struct trial));
    for (guint i = 0; i < live->settings->len; i++) {
        const struct trial trial =
            trial_new(live, &g_array_index(live->settings, struct setting, i));
        g_array_append_val(trials, trial);
    }
    struct trial *all = &g_array_index(trials, struct trial, 0);
    if (live->skips_identical && are_identical(all)) {
        for (guint i = 0; i < trials->len; i++)
            conclude(&all[i], CHANGE_SAME, g_strdup(GATE_IDENTICAL));
    } else if (live->is_by_instructions) {
        for (guint i = 0; i < trials->len; i++) {
            show_progress("Counting", live->settings, i, 0);
            compare_instructions(live, &all[i]);
        }
        show_progress("Counting", live->settings, trials->len, 0);
    } else {
        compare_times(live, trials);
    }
    for (guint i = 0; i < trials->len; i++)
        publish(live, &all[i]);
}
