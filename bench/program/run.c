/* loopbench run: every setting on every loop. */
#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "bench/program/foreign-load.h"
#include "bench/program/loops.h"
#include "bench/program/session.h"
#include "results/analysis/statistics.h"
#include "results/report/export.h"
#include "results/report/report.h"

enum {
    MAX_SERIES = RESULTS_MAX_ROWS / 10, /* so that the file, with all their metrics, can be read */
};

struct measure_options {
    char **loops, **variables, **servers, **default_only;
    struct choice choice;
    gboolean quick, full, gate_set, no_floor, no_slices;
    char *samples, *duration, *time_limit, *wrap, *shard, *json, *csv, *coverage;
};

static void parse(char **arguments, struct measure_options *options)
{
    const GOptionEntry entries[] = {
        {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->loops,
         "[LABEL=]NAME[@DIR], or an adapter's path; may be repeated", "L"},
        ENVIRONMENT_OPTION(options->variables),
        {"server", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->servers,
         "Also measure an echo server that listens on 127.0.0.1:$PORT; may be repeated",
         "[label=]COMMAND"},
        {"no-floor", 0, 0, G_OPTION_ARG_NONE, &options->no_floor,
         "Leave out the row of bare system calls", NULL},
        CHOICE_OPTIONS(options->choice),
        {"quick", 0, 0, G_OPTION_ARG_NONE, &options->quick,
         "Six short samples at one size, of the main set unless workloads are named", NULL},
        {"full", 0, 0, G_OPTION_ARG_NONE, &options->full, "Take the long sweeps too", NULL},
        {"gate-set", 0, 0, G_OPTION_ARG_NONE, &options->gate_set,
         "Take the settings that `compare` takes by default", NULL},
        FRESH_OPTION(options->no_slices),
        {"default-only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->default_only,
         "Leave this loop out of the sweeps; may be repeated", "LABEL"},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME, &options->samples, "Take this many samples", "N"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &options->duration,
         "Time each sample for this long (default 5 to 20; 200 with a server)", "MS"},
        TIME_LIMIT_OPTION(options->time_limit),
        {"wrap", 0, 0, G_OPTION_ARG_FILENAME, &options->wrap,
         "Take one sample of a second on each loop, under this command", "COMMAND"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &options->shard,
         "Only the Ith of N shares of the workloads", "I/N"},
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options->json, "Write the results file", "FILE"},
        {"csv", 0, 0, G_OPTION_ARG_FILENAME, &options->csv, "Write a row for each measurement",
         "FILE"},
        COVERAGE_OPTION(options->coverage),
        G_OPTION_ENTRY_NULL,
    };
    g_strfreev(cli_parse(
        arguments, "run [OPTION...]",
        "Measures workloads on loops, and on the floor beside them.\n\n"
        "  loopbench run --quick\n"
        "  loopbench run --loop libuv --loop libev --workload timer-reset --size 1000,100000\n"
        "  loopbench run --workload pool --set threads=2,16 --json pool.json\n"
        "  loopbench run --loop libuv --server 'node echo.js' --workload stream-echo\n"
        "  loopbench run --loop libuv --workload turn --wrap 'perf record'\n"
        "  loopbench run --workload ./chat.so",
        entries, 0, 0));
    if (options->full && (options->quick || options->wrap != NULL || options->gate_set))
        cli_die(STATUS_USAGE, "--full cannot go with --quick, --wrap or --gate-set");
    if (options->wrap != NULL && options->servers != NULL)
        cli_die(STATUS_USAGE, "--wrap cannot go with --server; put the wrapper in its command");
}

static void clear_options(struct measure_options *options)
{
    char **lists[] = {options->loops, options->variables, options->servers, options->default_only};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    choice_clear(&options->choice);
    char *texts[] = {options->samples, options->duration, options->time_limit, options->wrap,
                     options->shard,   options->json,     options->csv,        options->coverage};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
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

static GArray *choose_settings(struct measure_options *options)
{
    enum extent extent = options->full ? EXTENT_FULL : EXTENT_SWEEPS;
    /* Each sample of a server is long, so only --full sweeps it. */
    if (options->quick || options->wrap != NULL || (options->servers != NULL && !options->full))
        extent = EXTENT_MAIN;
    if (options->gate_set)
        extent = EXTENT_GATE;
    if (options->servers != NULL && options->choice.workloads == NULL && !options->quick)
        options->choice.workloads = catalog_echo_servers();
    GArray *settings = settings_of(&options->choice, extent);
    keep_shard(settings, options->shard);

    bool has_server_workload = false;
    for (guint i = 0; i < settings->len; i++)
        if (g_array_index(settings, struct setting, i).entry->workload->traits & LB_ECHO_SERVER)
            has_server_workload = true;
    if (options->servers != NULL && !has_server_workload && options->shard == NULL)
        cli_die(STATUS_USAGE,
                "--server needs a workload that is an echo server, such as stream-echo");
    return settings;
}

static GPtrArray *choose_targets(const struct measure_options *options)
{
    GError *error = NULL;
    if (options->wrap != NULL)
        targets_wrap(options->wrap, &error);
    cli_check(error);
    GPtrArray *targets =
        loops_open(options->loops != NULL ? (const char *const *)options->loops : default_loops,
                   options->variables);
    for (char **server = options->servers; server != NULL && *server != NULL; server++)
        loops_add_server(targets, *server);
    if (options->wrap == NULL && !options->no_floor)
        loops_add_floor(targets);
    return targets;
}

static void mark_default_only(struct results *results, char *const *labels)
{
    for (; labels != NULL && *labels != NULL; labels++) {
        struct loop_info *loop = (struct loop_info *)results_loop(results, *labels);
        if (loop == NULL)
            cli_die(STATUS_USAGE, "--default-only takes the label of a loop, not '%s'", *labels);
        loop->default_only = true;
    }
}

static struct session session_from(const struct measure_options *options)
{
    const bool is_wrapped = options->wrap != NULL;
    /* A server with a JIT compiler needs time to warm up, and a profiler to collect samples. */
    const uint64_t usual_ms = is_wrapped                 ? 1000
                              : options->servers != NULL ? 200
                              : options->quick           ? 10
                                                         : 20;
    const uint64_t usual_samples = is_wrapped ? 1 : options->quick ? FEWEST_SAMPLES : 0;
    const uint64_t ms = cli_number("--duration", options->duration, 1, 60000, usual_ms);
    const uint64_t seconds = cli_number("--time-limit", options->time_limit, 1, 86400,
                                        is_wrapped ? 3600 : TIME_LIMIT_S + 2 * (ms / 1000));
    return (struct session){
        .pace = {ms * LC_MS, seconds * LC_SECOND,
                 .has_slices = !options->no_slices && !is_wrapped && options->servers == NULL,
                 .coverage = options->coverage != NULL ? coverage_new() : NULL},
        .samples =
            (unsigned)cli_number("--samples", options->samples, 1, MAX_SAMPLES, usual_samples),
        .has_fixed_duration = options->duration != NULL,
        .is_brief = options->quick || is_wrapped,
        .is_full = options->full,
    };
}

static void write_outputs(const struct measure_options *options, const struct results *results)
{
    GPtrArray *files = files_new();
    if (options->json != NULL)
        files_add(files, options->json, results_to_json(results));
    if (options->csv != NULL)
        files_add(files, options->csv, export_csv(results));
    write_files(files);
}

enum status command_run(char **arguments)
{
    struct measure_options options = {0};
    parse(arguments, &options);
    FILE *out = cli_text_stream((const char *[]){options.json, options.csv}, 2);
    g_autoptr(GArray) settings = choose_settings(&options);
    require_writable(options.json);
    require_writable(options.csv);
    require_writable(options.coverage);
    struct session session = session_from(&options);
    g_autoptr(GPtrArray) targets = choose_targets(&options);
    if ((guint64)settings->len * targets->len > MAX_SERIES)
        cli_die(STATUS_USAGE,
                "%u settings on %u loops are past the limit of %d figures; make several runs",
                settings->len, targets->len, MAX_SERIES);

    session.targets = targets;
    session.settings = settings;
    session.results = results_for(targets, options.variables);
    session.results->shard = g_strdup(options.shard);
    mark_default_only(session.results, options.default_only);
    const struct cpu_times start = cpu_times_now();
    const bool all_worked = session_measure(&session);

    g_autofree char *figures = report_speed(session.results);
    cli_print(out, figures);
    fflush(out);
    record_machine_load(session.results, start);
    write_outputs(&options, session.results);
    GError *error = NULL;
    coverage_write(session.pace.coverage, options.coverage, out, &error);
    cli_check(error);
    g_clear_pointer(&session.pace.coverage, coverage_free);
    results_free(session.results);
    clear_options(&options);
    return all_worked ? STATUS_OK : STATUS_CANNOT_RUN;
}
