/* loopbench compare: two loops now, or two results files. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "bench/program/counts.h"
#include "bench/program/foreign-load.h"
#include "bench/program/live.h"
#include "bench/program/loops.h"
#include "results/report/report.h"

enum {
    BUDGET_S = 25,       /* for one setting */
    WHOLE_BUDGET_S = 80, /* for the default set, unless the other is given */
};

struct compare_options {
    char **loops, **variables;
    struct choice choice;
    char **thresholds, **warn_only;
    char *budget, *time_limit, *json, *gate_on;
    gboolean no_slices, measure_identical;
};

static bool is_by_instructions(const struct compare_options *options)
{
    return g_strcmp0(options->gate_on, "instructions") == 0;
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
    g_autoptr(GArray) settings = settings_of(&options->choice, EXTENT_GATE);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < settings->len; i++)
        g_hash_table_add(names,
                         (char *)g_array_index(settings, struct setting, i).entry->workload->name);
    require_known_workloads(policy, names);

    const uint64_t limit = cli_number("--time-limit", options->time_limit, 1, 86400, TIME_LIMIT_S);
    const uint64_t budget = cli_number("--budget", options->budget, 0, 86400, BUDGET_S);
    const bool is_default_set = options->choice.workloads == NULL;
    if (is_by_instructions(options) && why_no_instructions() != NULL)
        cli_die(STATUS_CANNOT_RUN, "cannot count instructions: %s", why_no_instructions());
    g_autoptr(GPtrArray) targets = open_both(options);
    const struct target *base = targets->pdata[0], *new = targets->pdata[1];
    const struct live_comparison live = {
        .targets = targets,
        .settings = settings,
        .is_default_set = is_default_set,
        .needs_one_core = is_default_set && options->choice.assignments == NULL,
        .is_by_instructions = is_by_instructions(options),
        .has_slices = !options->no_slices,
        /* Whoever names one loop twice wants to see the noise. */
        .skips_identical =
            !options->measure_identical && strcmp(base->spec.loop, new->spec.loop) != 0,
        .time_limit = limit * LC_SECOND,
        .budget = budget * LC_SECOND,
        .whole_budget =
            LC_SECOND * (is_default_set && options->budget == NULL ? WHOLE_BUDGET_S
                                                                   : (budget + 1) * settings->len),
        .policy = policy,
        .results = results_for(targets, options->variables),
    };
    const struct cpu_times start = cpu_times_now();
    live_compare(&live);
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
        .threshold = is_by_instructions(options) ? 0.005 : 0.03,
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
         "The smallest change that counts (default 3, or 0.5 of instructions); may be repeated",
         "[W=]PERCENT"},
        {"warn-only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->warn_only,
         "Report this workload's slowdown, but do not fail for it; may be repeated", "W"},
        {"gate-on", 0, 0, G_OPTION_ARG_FILENAME, &options->gate_on,
         "time (the default), or instructions, which noise cannot move; that needs valgrind",
         "WHAT"},
        FRESH_OPTION(options->no_slices),
        {"measure-identical", 0, 0, G_OPTION_ARG_NONE, &options->measure_identical,
         "Measure two builds even if they have the same code", NULL},
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &options->budget,
         "Call a setting inconclusive after this long (default 25, and 80 for the whole default "
         "set)",
         "SECONDS"},
        TIME_LIMIT_OPTION(options->time_limit),
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->json, "Write the results file", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    char **paths = cli_parse(
        arguments, "compare --loop BASE --loop NEW [OPTION...] | BASE.json NEW.json",
        "Says for each workload whether NEW is faster, slower or the same. Exit status 1 is a\n"
        "slowdown, and 3 a figure that is missing. Two loops are measured now, in pairs, on a\n"
        "default set unless workloads are named. That is far more sensitive than two files, and\n"
        "names the system calls and the functions that changed.\n\n"
        "  loopbench compare --loop old=libuv@old/lib --loop new=libuv@new/lib --workload turn\n"
        "  loopbench compare monday.json tuesday.json --threshold timer-fire=10 --warn-only pool",
        entries, 0, 2);

    const struct choice *choice = &options->choice;
    const bool measures = options->loops || options->variables || choice->workloads ||
                          choice->sizes || choice->assignments || options->budget ||
                          options->time_limit || options->gate_on || options->no_slices ||
                          options->measure_identical;
    static const char *const gates[] = {"time", "instructions", NULL};
    if (options->gate_on != NULL && !g_strv_contains(gates, options->gate_on))
        cli_die(STATUS_USAGE, "--gate-on takes time or instructions, not '%s'", options->gate_on);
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
    g_free(options->gate_on);
}

enum status command_compare(char **arguments)
{
    struct compare_options options = {0};
    g_auto(GStrv) paths = parse(arguments, &options);
    const struct gate_policy policy = policy_from(&options);
    require_writable(options.json);

    struct results *results =
        paths[0] != NULL ? compare_files(paths, &policy) : compare_loops(&options, &policy);
    g_autofree char *summary = report_speed(results);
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
