/* loopbench report: one report from results files. */
#include "results/report/report.h"
#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"

static struct report_input *read_input(char **paths)
{
    GPtrArray *files = g_ptr_array_new();
    for (char **path = paths; *path != NULL; path++)
        g_ptr_array_add(files, read_results(*path));
    GError *error = NULL;
    struct report_input *input = report_input_new((const char *const *)paths, files, &error);
    cli_check(error);
    return input;
}

static void read_history(struct report_input *input, const char *folder)
{
    GError *error = NULL;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &error);
    if (entries == NULL)
        cli_die(STATUS_USAGE, "--history: %s", error->message);
    for (const char *name; (name = g_dir_read_name(entries)) != NULL;) {
        if (name[0] == '.' || !g_str_has_suffix(name, ".json"))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct results *results = read_results(path);
        report_input_add_history(input, results);
        results_free(results);
    }
}

enum status command_report(char **arguments)
{
    g_autofree char *folder = NULL;
    g_autofree char *history = NULL;
    const GOptionEntry options[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Write the report into this folder", "DIR"},
        {"history", 0, 0, G_OPTION_ARG_FILENAME, &history,
         "Add the results files in this folder to the trend only", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "report FILE.json... --out DIR",
        "Makes report.html, report.md and charts/ from results files, and prints a summary.\n"
        "Shards merge. Of results from several dates it shows the latest, and draws the trend.\n\n"
        "  loopbench report conformance.json bench.json --out report\n"
        "  loopbench report nightly/*.json --out report",
        options, 1, G_MAXUINT);
    if (folder == NULL || *folder == '\0')
        cli_die(STATUS_USAGE, "say where the report goes, with --out DIR");

    struct report_input *input = read_input(paths);
    if (history != NULL)
        read_history(input, history);
    GError *undrawn = NULL, *error = NULL;
    g_autofree char *summary = NULL;
    g_autoptr(GPtrArray) files = report_make(input, &summary, &undrawn);
    report_write(folder, files, &error);
    cli_check(error);

    cli_print(stdout, summary);
    for (guint i = 0; i < input->notices->len; i++) {
        cli_print(stderr, input->notices->pdata[i]);
        fputc('\n', stderr);
    }
    report_input_free(input);
    cli_check(undrawn);
    return STATUS_OK;
}
