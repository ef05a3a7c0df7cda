/* The commands that only read results files. */
#include <errno.h>

#include "adapters/harness/common/files.h"
#include "bench/program/commands.h"
#include "results/report/export.h"
#include "results/report/report.h"
#include "results/report/text.h"

struct results *read_results(const char *path)
{
    GError *error = NULL;
    struct results *results = results_read(path, &error);
    cli_check(error);
    return results;
}

void require_writable(const char *path)
{
    GError *error = NULL;
    files_check_writable(path, &error);
    cli_check(error);
}

void write_files(GPtrArray *files)
{
    GError *error = NULL;
    files_write(files, &error);
    cli_check(error);
    g_ptr_array_unref(files);
}

static struct results *read_and_merge(char **paths)
{
    struct results *all = schema_new(&results_schema);
    for (; *paths != NULL; paths++) {
        GError *error = NULL;
        if (!results_merge(all, read_results(*paths), &error))
            cli_die(STATUS_USAGE, "%s: %s", *paths, error->message);
    }
    return all;
}

enum status command_export(char **arguments)
{
    static const char *const formats[] = {"csv", "google-benchmark", "github-action-benchmark",
                                          "bencher", NULL};
    static char *(*const exporters[])(const struct results *) = {
        export_csv, export_google_benchmark, export_github_action_benchmark, export_bencher};

    g_autofree char *format = NULL;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
         "csv (the default), google-benchmark, github-action-benchmark or bencher", "F"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "export FILE.json... [--format F]",
        "Merges results files, and prints their measurements in another tool's format.\n\n"
        "  loopbench export bench.json --format bencher >bencher.json",
        options, 1, G_MAXUINT);
    size_t chosen = 0;
    while (format != NULL && strcmp(format, formats[chosen]) != 0)
        if (formats[++chosen] == NULL)
            cli_unknown("format", format, formats);

    struct results *results = read_and_merge(paths);
    if (results->measurements->len == 0)
        cli_die(STATUS_USAGE, "there is no measurement in %s", paths[1] ? "these files" : paths[0]);
    g_autofree char *text = exporters[chosen](results);
    fputs(text, stdout);
    results_free(results);
    return STATUS_OK;
}

static struct runs *read_runs(char **paths)
{
    GPtrArray *files = g_ptr_array_new();
    for (char **path = paths; *path != NULL; path++)
        g_ptr_array_add(files, read_results(*path));
    GError *error = NULL;
    struct runs *runs = runs_new((const char *const *)paths, files, &error);
    cli_check(error);
    return runs;
}

static void write_below(const char *folder, GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        struct text_file *file = files->pdata[i];
        g_autofree char *relative = file->path;
        file->path = g_build_filename(folder, relative, NULL);
        g_autofree char *parent = g_path_get_dirname(file->path);
        if (g_mkdir_with_parents(parent, 0777) != 0)
            cli_die(STATUS_CANNOT_RUN, "cannot make the folder %s: %s", parent, g_strerror(errno));
    }
    write_files(files);
}

enum status command_report(char **arguments)
{
    g_autofree char *folder = NULL;
    const GOptionEntry options[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Write the report into this folder", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "report FILE.json... --out DIR",
        "Makes report.html, report.md and charts/ from results files, and prints a summary.\n"
        "Shards merge. Of runs from several dates it shows the latest, and draws the trend.\n\n"
        "  loopbench report conformance.json bench.json --out report\n"
        "  loopbench report nightly/*.json --out report",
        options, 1, G_MAXUINT);
    if (folder == NULL || *folder == '\0')
        cli_die(STATUS_USAGE, "say where the report goes, with --out DIR");

    struct runs *runs = read_runs(paths);
    GError *undrawn = NULL;
    write_below(folder, report_make(runs, &undrawn));

    g_autofree char *summary = summary_of(runs->latest);
    fputs(summary, stdout);
    for (guint i = 0; i < runs->notices->len; i++)
        fprintf(stderr, "%s\n", (char *)runs->notices->pdata[i]);
    runs_free(runs);
    cli_check(undrawn);
    return STATUS_OK;
}
