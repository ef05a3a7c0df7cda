/* loopbench run: every setting on every loop. */
#include <string.h>

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "bench/program/foreign-load.h"
#include "bench/program/loops.h"
#include "bench/program/series.h"
#include "results/analysis/statistics.h"
#include "results/report/export.h"
#include "results/report/text.h"

enum {
    USUAL_SAMPLES = 12, /* the fewest whose interval leaves out the two best and the two worst */
    MAX_SERIES = RESULTS_MAX_ROWS / 10, /* so that the file, with all their metrics, can be read */
};

/* A setting that has taken this long makes do with the samples that it has. */
#define SETTING_BUDGET (2 * LC_SECOND)

struct run {
    GPtrArray *targets;
    const GArray *settings;
    guint done; /* of the settings */
    struct pace pace;
    unsigned min_samples, max_samples;
    bool quick;
    struct results *results;
    enum status status;
};

/* What the earlier settings of a workload have shown about one loop. */
struct precedent {
    unsigned way;
    bool has_way;
    struct series *timeout; /* the last series that timed out, or NULL */
};

static bool would_time_out(const struct setting *setting, const struct series *timeout)
{
    return timeout != NULL && setting->size >= timeout->setting.size &&
           (setting_has_same_parameters(setting, &timeout->setting) ||
            setting->origin == SETTING_SWEPT);
}

static struct series *begin(const struct run *run, const struct target *target,
                            const struct setting *setting, struct precedent *precedent)
{
    struct series *series = series_new(target, setting, run->pace);
    series->way = precedent->way;
    if (would_time_out(setting, precedent->timeout)) {
        series_void(series, VERDICT_TIMEOUT, g_strdup(precedent->timeout->message));
        series->too_slow = precedent->timeout->too_slow;
    } else if (!precedent->has_way) {
        series_pilot(series, NULL);
        precedent->way = series->way;
        precedent->has_way = true;
    }
    return series;
}

static void take_rounds(const struct run *run, const GPtrArray *all)
{
    const uint64_t began = clock_now();
    for (unsigned round = 0; round < run->max_samples; round++) {
        const double of_budget = (double)(clock_now() - began) / SETTING_BUDGET;
        const double part =
            MAX((double)round / run->max_samples, MIN((double)round / run->min_samples, of_budget));
        if (part >= 1)
            return;
        show_progress("Measuring", run->settings, run->done, part);
        series_take_round(all);
    }
}

/* The settings that have a twin. Of a workload's own sizes, only those that the time allows. */
static bool wants_twins(const struct run *run, const struct setting *setting)
{
    static const struct {
        const char *workload;
        uint64_t size;
    } twins[] = {{"timer-reset", 1000},  {"timer-fire", 10000}, {"turn", 1},
                 {"immediate-chain", 1}, {"fd-chain", 1000},    {"pool", 1000}};
    for (size_t i = 0; i < G_N_ELEMENTS(twins) && !run->quick && setting->entry->built_in; i++)
        if (strcmp(twins[i].workload, setting->entry->workload->name) == 0 &&
            (twins[i].size == setting->size || setting->origin == SETTING_TYPED))
            return true;
    return false;
}

static bool wants_calls_counted(const struct run *run, const struct setting *setting)
{
    const char *metric = setting->entry->workload->metric;
    return !run->quick && setting->origin != SETTING_SWEPT &&
           (strcmp(metric, "cpu") == 0 || strcmp(metric, "wall") == 0);
}

static void measure_with_twins(const struct run *run, const struct setting *setting, GPtrArray *all)
{
    g_autoptr(GPtrArray) entrants = g_ptr_array_new();
    g_ptr_array_extend(entrants, all, NULL, NULL);
    g_autofree struct series **twins = g_new0(struct series *, all->len);
    for (guint i = 0; i < all->len && wants_twins(run, setting); i++) {
        twins[i] = series_new_twin(all->pdata[i]);
        if (twins[i] != NULL)
            g_ptr_array_add(entrants, twins[i]);
    }
    take_rounds(run, entrants);
    for (guint i = 0; i < all->len; i++) {
        if (twins[i] == NULL)
            continue;
        series_add_adapter_cost(all->pdata[i], twins[i], run->results);
        series_free(twins[i]);
    }
}

/* Adds a series for each target to `finished`. */
static void measure(struct run *run, const struct setting *setting, struct precedent *precedents,
                    GPtrArray *finished)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint i = 0; i < run->targets->len; i++)
        g_ptr_array_add(all, begin(run, run->targets->pdata[i], setting, &precedents[i]));
    measure_with_twins(run, setting, all);
    for (guint i = 0; i < all->len; i++) {
        struct series *series = all->pdata[i];
        if (wants_calls_counted(run, setting))
            series_count_calls(series, run->results);
        if (series_is_broken(series))
            run->status = STATUS_CANNOT_RUN;
        if (series->verdict == VERDICT_TIMEOUT && !would_time_out(setting, precedents[i].timeout))
            precedents[i].timeout = series;
        series_publish(series, run->results);
        g_ptr_array_add(finished, series);
    }
}

static void measure_all(struct run *run, const GArray *settings)
{
    g_autoptr(GPtrArray) finished = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    g_autofree struct precedent *precedents = g_new0(struct precedent, run->targets->len);
    run->settings = settings;
    for (; run->done < settings->len; run->done++) {
        const struct setting *setting = &g_array_index(settings, struct setting, run->done);
        show_progress("Measuring", settings, run->done, 0);
        if (run->done > 0 && setting[-1].entry != setting->entry)
            memset(precedents, 0, run->targets->len * sizeof *precedents);
        measure(run, setting, precedents, finished);
    }
    show_progress("Measuring", settings, run->done, 0);
}

/* Whole workloads are dealt out, so that all that is compared ran on one machine. */
static void keep_shard(GArray *settings, const char *text)
{
    const struct shard shard = cli_shard(text);
    const struct entry *last = NULL;
    size_t workloads = 0;
    for (guint i = 0; i < settings->len;) {
        const struct entry *entry = g_array_index(settings, struct setting, i).entry;
        workloads += entry != last;
        last = entry;
        if (shard_has(shard, workloads - 1))
            i++;
        else
            g_array_remove_index(settings, i);
    }
    if (settings->len == 0)
        cli_die(STATUS_USAGE, "shard %s is empty: there are only %zu workloads to share out", text,
                workloads);
}

struct options {
    char **loops, **variables;
    struct choice choice;
    gboolean quick, full;
    char *samples, *duration, *time_limit, *shard, *json, *csv;
};

static void parse(char **arguments, struct options *options)
{
    const GOptionEntry entries[] = {
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->loops,
         "[LABEL=]NAME[@DIR], or an adapter's path; may be repeated", "L"},
        ENVIRONMENT_OPTION(options->variables),
        CHOICE_OPTIONS(options->choice),
        {"quick", 0, 0, G_OPTION_ARG_NONE, &options->quick,
         "Six short samples at one size, of the main set unless workloads are named", NULL},
        {"full", 0, 0, G_OPTION_ARG_NONE, &options->full, "Take the long sweeps too", NULL},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME, &options->samples, "Take this many samples", "N"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &options->duration,
         "Time each sample for this long (default 20, or 10 if quick)", "MS"},
        TIME_LIMIT_OPTION(options->time_limit),
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &options->shard,
         "Only the Ith of N shares of the workloads", "I/N"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->json, "Write the results file", "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_FILENAME, &options->csv, "Write a row for each measurement",
         "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_strfreev(cli_parse(arguments, "run [OPTION...]",
                         "Measures workloads on loops, and on the floor beside them.\n\n"
                         "  loopbench run --quick\n"
                         "  loopbench run --loop libuv --loop libev --workload timer-reset --size "
                         "1000,100000\n"
                         "  loopbench run --workload pool --set threads=16 --json pool.json\n"
                         "  loopbench run --workload ./chat.so",
                         entries, 0, 0));
}

static void clear_options(struct options *options)
{
    g_strfreev(options->loops);
    g_strfreev(options->variables);
    choice_clear(&options->choice);
    char *texts[] = {options->samples, options->duration, options->time_limit,
                     options->shard,   options->json,     options->csv};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

static struct run run_from(const struct options *options)
{
    const bool quick = options->quick;
    const unsigned samples = (unsigned)cli_number("--samples", options->samples, 1, MAX_SAMPLES, 0);
    const uint64_t ms = cli_number("--duration", options->duration, 1, 60000, quick ? 10 : 20);
    const uint64_t seconds =
        cli_number("--time-limit", options->time_limit, 1, 86400, TIME_LIMIT_S + 2 * (ms / 1000));
    struct run run = {
        .pace = {ms * LC_MS, seconds * LC_SECOND},
        .min_samples = samples > 0 ? samples : FEWEST_SAMPLES,
        .max_samples = samples > 0 ? samples
                       : quick     ? FEWEST_SAMPLES
                                   : USUAL_SAMPLES,
        .quick = quick,
        .targets =
            loops_open(options->loops != NULL ? (const char *const *)options->loops : default_loops,
                       options->variables),
    };
    loops_add_floor(run.targets);
    run.results = results_for(run.targets, options->variables);
    run.results->shard = g_strdup(options->shard);
    return run;
}

enum status command_run(char **arguments)
{
    struct options options = {0};
    parse(arguments, &options);
    FILE *out = cli_text_stream((const char *[]){options.json, options.csv}, 2);
    g_autoptr(GArray) settings = settings_of(&options.choice, options.quick  ? EXTENT_MAIN
                                                              : options.full ? EXTENT_FULL
                                                                             : EXTENT_SWEEPS);
    keep_shard(settings, options.shard);
    require_writable(options.json);
    require_writable(options.csv);

    struct run run = run_from(&options);
    if ((guint64)settings->len * run.targets->len > MAX_SERIES)
        cli_die(STATUS_USAGE,
                "%u settings on %u loops are past the limit of %d figures; make several runs",
                settings->len, run.targets->len, MAX_SERIES);
    const struct cpu_times start = cpu_times_now();
    measure_all(&run, settings);
    g_autofree char *figures = figures_of(run.results);
    cli_print(out, figures);
    fflush(out);
    record_machine_load(run.results, start);

    GPtrArray *files = files_new();
    if (options.json != NULL)
        files_add(files, options.json, results_to_json(run.results));
    if (options.csv != NULL)
        files_add(files, options.csv, export_csv(run.results));
    write_files(files);

    results_free(run.results);
    g_ptr_array_unref(run.targets);
    clear_options(&options);
    return run.status;
}
