/* loopbench compare: two loops now, or two results files. */
#include <math.h>
#include <string.h>

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "bench/program/series.h"
#include "results/analysis/gate.h"
#include "results/report/text.h"

enum {
    /* However long they take. Fewer could not reach the gate's level with all workloads. */
    FEWEST_PAIRS = 16
};

/* Short samples: the closer the two of a pair are in time, the more of the noise they share. */
#define PAIR_DURATION (5 * LC_MS)

struct duel {
    GPtrArray *targets; /* the base, and the new */
    const GArray *settings;
    guint done; /* of the settings */
    struct pace pace;
    uint64_t budget;
    double threshold, alpha;
    struct results *results;
};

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

/* False if either has no figure. */
static bool take_pair(const GPtrArray *both, GArray *changes)
{
    series_take_round(both);
    const struct measurement *base = series_ranking(both->pdata[0]);
    const struct measurement *new = series_ranking(both->pdata[1]);
    if (base == NULL || new == NULL)
        return false;
    const double before = g_array_index(base->samples, double, changes->len);
    const double after = g_array_index(new->samples, double, changes->len);
    const double change = before == after ? 0 : log(after / before);
    g_array_append_val(changes, change);
    return true;
}

static void explain_missing(const GPtrArray *both, struct comparison *row)
{
    const struct series *base = both->pdata[0];
    const struct series *lacking = base->verdict != VERDICT_PASS ? base : both->pdata[1];
    row->verdict = CHANGE_MISSING;
    row->message = g_strdup_printf("%s has no figure (%s)", lacking->target->spec.label,
                                   verdict_names[lacking->verdict]);
}

static void take_pairs(const struct duel *duel, const GPtrArray *both, struct comparison *row)
{
    const uint64_t began = clock_now(), deadline = began + duel->budget;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(double));
    struct estimate change;
    do {
        const double of_budget = (double)(clock_now() - began) / (double)(duel->budget + 1);
        show_progress("Comparing", duel->settings, duel->done,
                      MIN(of_budget, (double)changes->len / FEWEST_PAIRS));
        if (!take_pair(both, changes)) {
            explain_missing(both, row);
            return;
        }
        change = estimate_running_median(DOUBLES(changes), duel->alpha);
    } while (changes->len < FEWEST_PAIRS ||
             (gate_judge(change, duel->threshold) == CHANGE_INCONCLUSIVE &&
              changes->len < MAX_SAMPLES && clock_now() < deadline));

    gate_record(row, change, duel->threshold);
    row->support =
        MAX(series_ranking(both->pdata[0])->support, series_ranking(both->pdata[1])->support);
    row->message = g_strdup_printf("%u pairs", changes->len);
}

static void compare_setting(const struct duel *duel, const struct setting *setting)
{
    struct series *base = series_new(duel->targets->pdata[0], setting, duel->pace);
    struct series *new = series_new(duel->targets->pdata[1], setting, duel->pace);
    g_autoptr(GPtrArray) both = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    g_ptr_array_add(both, base);
    g_ptr_array_add(both, new);

    struct comparison *row = schema_new(&comparison_schema);
    row->base = g_strdup(base->target->spec.label);
    row->loop = g_strdup(new->target->spec.label);
    row->workload = g_strdup(setting->entry->workload->name);
    row->size = (int64_t)setting->size;
    setting_parameters(setting, row->parameters);
    row->metric = g_strdup(setting->entry->workload->metric);
    g_ptr_array_add(duel->results->comparisons, row);

    choose_ways(base, new);
    take_pairs(duel, both, row);
    series_publish(base, duel->results);
    series_publish(new, duel->results);
}

/* A loop may be compared with itself. The second then needs a label. */
static GPtrArray *open_both(char **loops)
{
    g_autofree char *again = NULL;
    if (strcmp(loops[0], loops[1]) == 0) {
        struct loop_spec spec;
        loop_spec_parse(loops[1], &spec);
        again = g_strconcat("again=", spec.loop, NULL);
        loop_spec_clear(&spec);
    }
    GError *error = NULL;
    GPtrArray *targets =
        targets_open((const char *[]){loops[0], again != NULL ? again : loops[1], NULL},
                     series_open_target, &error);
    cli_check(error);
    return targets;
}

static enum status gate_status(const GPtrArray *comparisons)
{
    enum status status = STATUS_OK;
    for (guint i = 0; i < comparisons->len; i++) {
        const struct comparison *row = comparisons->pdata[i];
        if (row->verdict == CHANGE_MISSING)
            return STATUS_CANNOT_RUN;
        if (row->verdict == CHANGE_SLOWER)
            status = STATUS_FINDING;
    }
    return status;
}

struct options {
    char **loops;
    struct choice choice;
    char *threshold, *budget, *time_limit, *json;
};

static struct results *compare_loops(const struct options *options, double threshold)
{
    g_autoptr(GArray) settings = settings_of(&options->choice, false);
    const uint64_t limit = cli_number("--time-limit", options->time_limit, 1, 86400, TIME_LIMIT_S);
    struct duel duel = {
        .settings = settings,
        .pace = {PAIR_DURATION, limit * LC_SECOND},
        .budget = cli_number("--budget", options->budget, 0, 86400, 25) * LC_SECOND,
        .threshold = threshold,
        .alpha = GATE_ALPHA / settings->len,
    };
    g_autoptr(GPtrArray) targets = duel.targets = open_both(options->loops);
    duel.results = results_for(targets);
    for (; duel.done < settings->len; duel.done++)
        compare_setting(&duel, &g_array_index(settings, struct setting, duel.done));
    show_progress("Comparing", settings, duel.done, 0);
    results_add_noise(duel.results);
    return duel.results;
}

/* Returns the new file's results, with the comparisons added. */
static struct results *compare_files(char **paths, double threshold)
{
    struct results *base = read_results(paths[0]), *new = read_results(paths[1]);
    for (guint i = 0; i < new->comparisons->len; i++)
        schema_free(&comparison_schema, new->comparisons->pdata[i]);
    g_ptr_array_set_size(new->comparisons, 0);

    g_autoptr(GString) warnings = g_string_new(NULL);
    gate_files(base, new, threshold, new->comparisons, warnings);
    if (new->comparisons->len == 0)
        cli_die(STATUS_CANNOT_RUN, "%s has no figure of a loop to compare with", paths[0]);
    fputs(warnings->str, stderr);
    results_free(base);
    return new;
}

static double threshold_from(const char *text)
{
    if (text == NULL)
        return 0.03;
    if (!g_regex_match_simple("^\\d{1,4}(\\.\\d+)?%?$", text, 0, 0))
        cli_die(STATUS_USAGE, "--threshold takes a percentage such as 3 or 2.5, not '%s'", text);
    return g_ascii_strtod(text, NULL) / 100;
}

static char **parse(char **arguments, struct options *options)
{
    const GOptionEntry entries[] = {
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->loops,
         "Give it twice: the base, then the new", "L"},
        CHOICE_OPTIONS(options->choice),
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &options->threshold,
         "The smallest change that counts (default 3)", "PERCENT"},
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &options->budget,
         "Call a workload inconclusive after this long (default 25)", "SECONDS"},
        TIME_LIMIT_OPTION(options->time_limit),
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->json, "Write the results file", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    char **paths = cli_parse(
        arguments, "compare --loop BASE --loop NEW [OPTION...] | BASE.json NEW.json",
        "Says for each workload whether NEW is faster, slower or the same. Exit status 1 is a\n"
        "slowdown, and 3 a figure that is missing. Two loops are measured now, in pairs, on the\n"
        "main workloads unless others are named. That is far more sensitive than two files.\n\n"
        "  loopbench compare --loop old=libuv@old/lib --loop new=libuv@new/lib --workload turn\n"
        "  loopbench compare monday.json tuesday.json",
        entries, 0, 2);

    const struct choice *choice = &options->choice;
    const bool measures = options->loops || choice->workloads || choice->sizes ||
                          choice->assignments || options->budget || options->time_limit;
    if (paths[0] != NULL && measures)
        cli_die(STATUS_USAGE, "with results files, the only options are --threshold and --json");
    if (g_strv_length(options->loops != NULL ? options->loops : paths) != 2)
        cli_die(STATUS_USAGE, "compare takes --loop BASE --loop NEW, or two results files");
    return paths;
}

enum status command_compare(char **arguments)
{
    struct options options = {0};
    g_auto(GStrv) paths = parse(arguments, &options);
    const double threshold = threshold_from(options.threshold);
    require_writable(options.json);

    struct results *results =
        paths[0] != NULL ? compare_files(paths, threshold) : compare_loops(&options, threshold);
    g_autofree char *summary = summary_of(results);
    fputs(summary, cli_text_stream((const char *[]){options.json}, 1));
    GPtrArray *files = files_new();
    if (options.json != NULL)
        files_add(files, options.json, results_to_json(results));
    write_files(files);

    const enum status status = gate_status(results->comparisons);
    results_free(results);
    g_strfreev(options.loops);
    choice_clear(&options.choice);
    char *texts[] = {options.threshold, options.budget, options.time_limit, options.json};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    return status;
}
