#include <glib/gstdio.h>

#include "results/report/text.h"
#include "suites/cli/commands.h"

static void print_results(FILE *out, const struct results *results, bool verbose)
{
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (verbose || case_is_unexpected(row))
            print_case(out, results, row);
    }
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (row->known)
            fprintf(out, "known: %s/%s on %s: %s\n", row->suite, row->name, row->loop,
                    verdict_names[row->verdict]);
        else if (row->known_reason != NULL && row->verdict == VERDICT_PASS)
            fprintf(out, "listed as a known deviation, but it passes: %s/%s on %s\n", row->suite,
                    row->name, row->loop);
    }
    g_autofree char *summary = summary_of(results);
    fputs(summary, out);
}

/* What the file for --write-known lists already. A stream has nothing to read back. */
static struct known *open_baseline(const char *file)
{
    struct known *baseline = known_empty();
    GStatBuf status;
    if (file != NULL && strcmp(file, "-") != 0 && !g_str_has_prefix(file, "/dev/") &&
        g_stat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
        read_known(baseline, file);
    return baseline;
}

/* The failure of an adapter that did not even load is no deviation of any loop. */
static void extend_baseline(struct known *baseline, const struct target *target,
                            struct case_result *result)
{
    if (result->known || target->loading != ENDING_COMPLETE)
        return;
    known_apply(baseline, &target->description, result);
    if (verdict_is_failure(result->verdict) && !result->known) {
        known_record(baseline, &target->description, result);
        known_apply(baseline, &target->description, result);
    }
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
        KNOWN_OPTION(known_files),
        {"write-known", 0, 0, G_OPTION_ARG_FILENAME, &outputs.known,
         "Add today's failures to this file of known deviations", "FILE"},
        JSON_OPTION(outputs.json),
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &outputs.junit, "Write JUnit XML", "FILE"},
        {"tap", 0, 0, G_OPTION_ARG_FILENAME, &outputs.tap, "Write TAP", "FILE"},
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
    const struct run_options options = {.time_limit = time_limit_of(&loops), .wants_steps = true};
    g_autoptr(GPtrArray) cases = select_cases(&selection, paths);
    struct known *known = load_known(known_files);
    struct known *baseline = open_baseline(outputs.known);
    g_autoptr(GPtrArray) targets = open_loops(&loops);

    struct results *results = start_results(targets);
    results->shard = g_strdup(selection.shard);
    batch_run(results, cases, targets, &options, threads_of(&loops));
    for (guint i = 0; i < results->cases->len; i++) {
        const struct target *target = targets->pdata[i % targets->len];
        known_apply(known, &target->description, results->cases->pdata[i]);
        if (outputs.known != NULL)
            extend_baseline(baseline, target, results->cases->pdata[i]);
    }
    print_results(out, results, verbose || selection.globs != NULL);
    write_outputs(&outputs, results, baseline);

    enum status status = status_of(results);
    results_free(results);
    known_free(known);
    known_free(baseline);
    loop_options_clear(&loops);
    selection_clear(&selection);
    outputs_clear(&outputs);
    return status;
}
