/* loopbench export: measurements in another tool's format. */
#include "results/report/export.h"

#include <unistd.h>

#include "bench/program/commands.h"
#include "results/report/export-ratios.h"

static const struct {
    const char *name;
    char *(*write)(const struct results *results);
} formats[] = {
    {"csv", export_csv},
    {"google-benchmark", export_google_benchmark},
    {"github-action-benchmark", export_github_action_benchmark},
    {"bencher", export_bencher_v0},
    {"bencher-v1", export_bencher_v1},
    {"ratios", NULL}, /* it takes a base */
};

static size_t format_named(const char *name)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        names[i] = formats[i].name;
        if (name == NULL || strcmp(name, names[i]) == 0)
            return i;
    }
    cli_unknown("format", name, names);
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

static void require_loop(const struct results *results, const char *label)
{
    if (label == NULL || results_loop(results, label) != NULL)
        return;
    const char **labels = g_new0(const char *, results->loops->len + 1);
    for (guint i = 0; i < results->loops->len; i++)
        labels[i] = ((const struct loop_info *)results->loops->pdata[i])->loop;
    cli_unknown("loop", label, labels);
}

enum status command_export(char **arguments)
{
    g_autofree char *format = NULL;
    g_autofree char *base = NULL;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
         "csv (the default), google-benchmark, github-action-benchmark, bencher-v1, bencher "
         "(version 0) or ratios",
         "F"},
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &base,
         "Divide the ratios by this loop, and not by the best other library", "LABEL"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "export FILE.json... [--format F]",
        "Merges results files, and prints their measurements in another tool's format.\n\n"
        "  loopbench export bench.json --format bencher-v1 >bencher.json\n"
        "  loopbench export bench.json --format ratios --base floor",
        options, 1, G_MAXUINT);
    char *(*const write)(const struct results *) = formats[format_named(format)].write;
    if (write != NULL && base != NULL)
        cli_die(STATUS_USAGE, "--base goes with --format ratios");

    struct results *results = read_and_merge(paths);
    if (results->measurements->len == 0)
        cli_die(STATUS_USAGE, "there is no measurement in %s", paths[1] ? "these files" : paths[0]);
    require_loop(results, base);
    g_autofree char *text = write != NULL ? write(results) : export_ratios(results, base);
    if (isatty(STDOUT_FILENO))
        cli_print(stdout, text);
    else
        fputs(text, stdout);
    results_free(results);
    return STATUS_OK;
}
