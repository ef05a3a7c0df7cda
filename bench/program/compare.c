/* loopbench compare: two loops now, or two results files. */
#include <math.h>
#include <string.h>

#include "adapters/harness/common/clock.h"
#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "bench/program/foreign-load.h"
#include "bench/program/loops.h"
#include "bench/program/series.h"
#include "results/analysis/gate.h"
#include "results/report/text.h"

/* Short samples: the closer the two of a pair are in time, the more of the noise they share. */
#define PAIR_DURATION (5 * LC_MS)

struct compare_options {
    char **loops, **variables;
    struct choice choice;
    char **thresholds, **warn_only;
    char *budget, *time_limit, *json;
};

/* A comparison of two loops that is under way. */
struct live_comparison {
    const GPtrArray *targets; /* the base, and the new */
    const GArray *settings;
    guint done; /* of the settings */
    struct pace pace;
    uint64_t budget; /* for each setting */
    const struct gate_policy *policy;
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

static void explain_missing(const GPtrArray *both, struct comparison *row)
{
    const struct series *base = both->pdata[0];
    const struct series *lacking = base->verdict != VERDICT_PASS ? base : both->pdata[1];
    gate_record(row, (struct estimate){NAN, NAN, NAN});
    row->verdict = CHANGE_MISSING;
    row->message = g_strdup_printf("%s has no figure (%s)", lacking->target->spec.label,
                                   verdict_names[lacking->verdict]);
}

static void take_pairs(const struct live_comparison *live, const GPtrArray *both,
                       struct comparison *row)
{
    const uint64_t began = clock_now();
    for (unsigned pairs = 1;; pairs++) {
        series_take_round(both);
        const struct measurement *base = series_ranking(both->pdata[0]);
        const struct measurement *new = series_ranking(both->pdata[1]);
        if (base == NULL || new == NULL) {
            explain_missing(both, row);
            return;
        }
        const double of_budget = (double)(clock_now() - began) / (double)(live->budget + 1);
        const double part = MIN(of_budget, (double)pairs / GATE_FEWEST_PAIRS);
        if (gate_record_pairs(row, base->samples, new->samples, GATE_ALPHA / live->settings->len) ||
            part >= 1 || pairs == MAX_SAMPLES) {
            row->support = MAX(base->support, new->support);
            row->message = g_strdup_printf("%u pairs", pairs);
            return;
        }
        show_progress("Comparing", live->settings, live->done, part);
    }
}

static void compare_setting(const struct live_comparison *live, const struct setting *setting)
{
    struct series *base = series_new(live->targets->pdata[0], setting, live->pace);
    struct series *new = series_new(live->targets->pdata[1], setting, live->pace);
    g_autoptr(GPtrArray) both = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    g_ptr_array_add(both, base);
    g_ptr_array_add(both, new);

    struct comparison *row = gate_comparison(live->policy, setting->entry->workload->name);
    row->base = g_strdup(base->target->spec.label);
    row->loop = g_strdup(new->target->spec.label);
    row->size = (int64_t)setting->size;
    setting_parameters(setting, row->parameters);
    row->metric = g_strdup(setting->entry->workload->metric);
    g_ptr_array_add(live->results->comparisons, row);

    show_progress("Comparing", live->settings, live->done, 0);
    choose_ways(base, new);
    take_pairs(live, both, row);
    series_publish(base, live->results);
    series_publish(new, live->results);
}

/* A loop may be compared with itself. The second then needs a label. */
static GPtrArray *open_both(const struct compare_options *options)
{
    char *const *loops = options->loops;
    g_autofree char *again = NULL;
    if (strcmp(loops[0], loops[1]) == 0) {
        struct loop_spec spec;
        loop_spec_parse(loops[1], &spec);
        again = g_strconcat("again=", spec.loop, NULL);
        loop_spec_clear(&spec);
    }
    return loops_open((const char *[]){loops[0], again != NULL ? again : loops[1], NULL},
                      options->variables);
}

/* A misspelt name would leave its workload at the usual threshold without a word. `compared` has
 * the names of the workloads that are compared, and is freed. */
static void require_known_workloads(const struct gate_policy *policy, GHashTable *compared)
{
    g_autoptr(GPtrArray) built_in = catalog_choose(NULL);
    for (guint i = 0; i < built_in->len; i++)
        g_hash_table_add(compared, (char *)((struct entry *)built_in->pdata[i])->workload->name);
    g_autofree char **valid = (char **)g_hash_table_get_keys_as_array(compared, NULL);
    g_autofree char **with_threshold =
        (char **)g_hash_table_get_keys_as_array(policy->thresholds, NULL);
    char **const lists[] = {with_threshold, policy->warn_only};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **name = lists[i]; name != NULL && *name != NULL; name++)
            if (!g_hash_table_contains(compared, *name))
                cli_unknown("workload", *name, (const char *const *)valid);
    g_hash_table_unref(compared);
}

static struct results *compare_loops(const struct compare_options *options,
                                     const struct gate_policy *policy)
{
    g_autoptr(GArray) settings = settings_of(&options->choice, EXTENT_MAIN);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < settings->len; i++)
        g_hash_table_add(names,
                         (char *)g_array_index(settings, struct setting, i).entry->workload->name);
    require_known_workloads(policy, names);

    const uint64_t limit = cli_number("--time-limit", options->time_limit, 1, 86400, TIME_LIMIT_S);
    const uint64_t budget = cli_number("--budget", options->budget, 0, 86400, 25);
    g_autoptr(GPtrArray) targets = open_both(options);
    struct live_comparison live = {
        .targets = targets,
        .settings = settings,
        .pace = {PAIR_DURATION, limit * LC_SECOND},
        .budget = budget * LC_SECOND,
        .policy = policy,
        .results = results_for(targets, options->variables),
    };
    const struct cpu_times start = cpu_times_now();
    for (; live.done < settings->len; live.done++)
        compare_setting(&live, &g_array_index(settings, struct setting, live.done));
    show_progress("Comparing", settings, live.done, 0);
    record_machine_load(live.results, start);
    return live.results;
}

/* Returns the new file's results, with the comparisons added. */
static struct results *compare_files(char **paths, const struct gate_policy *policy)
{
    struct results *base = read_results(paths[0]), *new = read_results(paths[1]);
    for (guint i = 0; i < new->comparisons->len; i++)
        schema_free(&comparison_schema, new->comparisons->pdata[i]);
    g_ptr_array_set_size(new->comparisons, 0);

    g_autoptr(GString) warnings = g_string_new(NULL);
    gate_files(base, new, policy, new->comparisons, warnings);
    if (new->comparisons->len == 0)
        cli_die(STATUS_CANNOT_RUN, "%s has no figure of a loop to compare with", paths[0]);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < new->comparisons->len; i++)
        g_hash_table_add(names, ((struct comparison *)new->comparisons->pdata[i])->workload);
    require_known_workloads(policy, names);
    cli_print(stderr, warnings->str);
    results_free(base);
    return new;
}

static enum status gate_status(const GPtrArray *comparisons)
{
    enum status status = STATUS_OK;
    for (guint i = 0; i < comparisons->len; i++) {
        const struct comparison *row = comparisons->pdata[i];
        if (row->verdict == CHANGE_MISSING)
            return STATUS_CANNOT_RUN;
        if (row->verdict == CHANGE_SLOWER && !row->warn_only)
            status = STATUS_FINDING;
    }
    return status;
}

static struct gate_policy policy_from(const struct compare_options *options)
{
    struct gate_policy policy = {
        .threshold = 0.03,
        .thresholds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .warn_only = options->warn_only,
    };
    for (char **text = options->thresholds; text != NULL && *text != NULL; text++) {
        const char *sign = strrchr(*text, '='), *percent = sign != NULL ? sign + 1 : *text;
        if (!g_regex_match_simple("^\\d{1,4}(\\.\\d+)?%?$", percent, 0, 0))
            cli_die(STATUS_USAGE,
                    "--threshold takes a percentage such as 3, 2.5 or pool=10, not '%s'", *text);
        const double threshold = g_ascii_strtod(percent, NULL) / 100;
        if (sign == NULL)
            policy.threshold = threshold;
        else
            g_hash_table_insert(policy.thresholds, g_strndup(*text, (size_t)(sign - *text)),
                                g_memdup2(&threshold, sizeof threshold));
    }
    return policy;
}

static char **parse(char **arguments, struct compare_options *options)
{
    const GOptionEntry entries[] = {
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->loops,
         "Give it twice: the base, then the new", "L"},
        ENVIRONMENT_OPTION(options->variables),
        CHOICE_OPTIONS(options->choice),
        {"threshold", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->thresholds,
         "The smallest change that counts (default 3); may be repeated", "[W=]PERCENT"},
        {"warn-only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->warn_only,
         "Report this workload's slowdown, but do not fail for it; may be repeated", "W"},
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
        "  loopbench compare monday.json tuesday.json --threshold timer-fire=10 --warn-only pool",
        entries, 0, 2);

    const struct choice *choice = &options->choice;
    const bool measures = options->loops || options->variables || choice->workloads ||
                          choice->sizes || choice->assignments || options->budget ||
                          options->time_limit;
    if (paths[0] != NULL && measures)
        cli_die(STATUS_USAGE,
                "with results files, the only options are --threshold, --warn-only and --json");
    if (g_strv_length(options->loops != NULL ? options->loops : paths) != 2)
        cli_die(STATUS_USAGE, "compare takes --loop BASE --loop NEW, or two results files");
    return paths;
}

static void clear_options(struct compare_options *options)
{
    g_strfreev(options->loops);
    g_strfreev(options->variables);
    choice_clear(&options->choice);
    g_strfreev(options->thresholds);
    g_strfreev(options->warn_only);
    g_free(options->budget);
    g_free(options->time_limit);
    g_free(options->json);
}

enum status command_compare(char **arguments)
{
    struct compare_options options = {0};
    g_auto(GStrv) paths = parse(arguments, &options);
    const struct gate_policy policy = policy_from(&options);
    require_writable(options.json);

    struct results *results =
        paths[0] != NULL ? compare_files(paths, &policy) : compare_loops(&options, &policy);
    g_autofree char *summary = summary_of(results);
    cli_print(cli_text_stream((const char *[]){options.json}, 1), summary);
    GPtrArray *files = files_new();
    if (options.json != NULL)
        files_add(files, options.json, results_to_json(results));
    write_files(files);

    const enum status status = gate_status(results->comparisons);
    results_free(results);
    g_hash_table_unref(policy.thresholds);
    clear_options(&options);
    return status;
}
