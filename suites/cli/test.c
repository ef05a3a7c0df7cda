#include "results/report/causes.h"
#include "results/report/text.h"
#include "suites/cli/commands.h"
#include "suites/run/intermittent.h"

/* Explains one case of each cause, and names the others. */
static void print_failures(FILE *out, const struct results *results)
{
    g_autoptr(GPtrArray) causes = causes_of(results, NULL, MARK_UNEXPECTED);
    for (guint i = 0; i < causes->len; i++) {
        const struct cause *cause = causes->pdata[i];
        g_autofree char *heading = cause_heading(cause);
        cli_print(out, heading);
        print_case(out, results, cause->example);
    }
}

static void print_results(FILE *out, const struct results *results, bool verbose)
{
    for (guint i = 0; verbose && i < results->cases->len; i++)
        print_case(out, results, results->cases->pdata[i]);
    if (!verbose)
        print_failures(out, results);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (row->known)
            fprintf(out, "%s: %s/%s on %s: %s\n", row->by_design ? "by design" : "known",
                    row->suite, row->name, row->loop, verdict_names[row->verdict]);
        else if (row->known_reason != NULL && row->verdict == VERDICT_PASS)
            fprintf(out, "listed as a known deviation, but it passes: %s/%s on %s\n", row->suite,
                    row->name, row->loop);
    }
    g_autofree char *summary = summary_of(results);
    cli_print(out, summary);
}

static void mark_known(struct results *results, const GPtrArray *targets, const struct known *known)
{
    for (guint i = 0; i < results->cases->len; i++) {
        const struct target *target = targets->pdata[i % targets->len];
        known_apply(known, &target->description, results->cases->pdata[i]);
    }
}

/* What --write-known is to write: the entries that the file has now, and one for each new failure.
 */
static struct known *baseline_with_failures(const char *file, struct results *results,
                                            const GPtrArray *targets)
{
    lock_baseline(file);
    struct known *baseline = load_baseline(file);
    for (guint i = 0; i < results->cases->len; i++)
        extend_baseline(baseline, targets->pdata[i % targets->len], results->cases->pdata[i]);
    return baseline;
}

enum status command_test(char **arguments)
{
    struct loop_options loops = {0};
    struct selection selection = {0};
    struct outputs outputs = {0};
    g_auto(GStrv) known_files = NULL;
    gboolean verbose = FALSE;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        JOBS_OPTION(loops),
        SELECTION_OPTIONS(selection),
        WRAP_OPTION(loops),
        PREEMPTIONS_OPTION(loops),
        KNOWN_OPTION(known_files),
        {"write-known", 0, 0, G_OPTION_ARG_FILENAME, &outputs.known,
         "Add today's failures to this file of known deviations", "FILE"},
        JSON_OPTION(outputs.json),
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs.junit, "Write JUnit XML", "FILE"},
        {"tap", 0, 0, G_OPTION_ARG_FILENAME, &outputs.tap, "Write TAP", "FILE"},
        COVERAGE_OPTION(outputs.coverage),
        {"verbose", 0, 0, G_OPTION_ARG_NONE, &verbose, "Explain every verdict, as --case does",
         NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "test [FILE|DIR]...",
        "Runs the built-in cases, or else those scenarios, on each loop. Without --loop these are\n"
        "phaseloop, libuv, libev and libevent.\n\n"
        "  loopcheck test --loop libuv --suite starvation\n"
        "  loopcheck test --loop ./mine.so --write-known known.json\n"
        "  loopcheck test --loop ./mine.so --known known.json --junit junit.xml\n"
        "  loopcheck test --loop ./mine.so --case 'timers/*' --wrap 'valgrind -q "
        "--error-exitcode=9'\n"
        "  loopcheck test scenarios/ --loop ./mine.so",
        entries, 0, G_MAXUINT);

    FILE *out = prepare_outputs(&outputs);
    struct run_options options = {.time_limit = time_limit_of(&loops),
                                  .wants_steps = true,
                                  .coverage = coverage_new(),
                                  .preempts_twice = preempts_twice(&loops)};
    g_autoptr(GPtrArray) cases = select_cases(&selection, paths);
    g_autoptr(GPtrArray) targets = open_loops(&loops);
    struct known *known = load_known(known_files, selection.all, targets);
    options.known = known;
    if (outputs.known != NULL)
        known_free(load_baseline(outputs.known)); /* a bad file is refused before the run */

    struct results *results = start_results(targets);
    results->shard = g_strdup(selection.shard);
    batch_run(results, cases, targets, &options, threads_of(&loops));
    mark_known(results, targets, known);
    struct known *baseline = NULL;
    if (outputs.known != NULL) {
        find_intermittent_failures(results, cases, targets, &options, threads_of(&loops));
        mark_known(results, targets, known);
        baseline = baseline_with_failures(outputs.known, results, targets);
    }
    print_results(out, results, verbose || selection.globs != NULL);
    write_outputs(&outputs, results, baseline);
    GError *error = NULL;
    coverage_write(options.coverage, outputs.coverage, out, &error);
    cli_check(error);
    coverage_free(options.coverage);

    enum status status = status_of(results);
    results_free(results);
    known_free(known);
    known_free(baseline);
    loop_options_clear(&loops);
    selection_clear(&selection);
    outputs_clear(&outputs);
    return status;
}
