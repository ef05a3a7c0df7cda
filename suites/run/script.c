#include "suites/run/script.h"

#include "suites/run/capture.h"
#include "suites/run/driver.h"

/* adapters/node/tracer.cjs describes the rows that start with this. */
#define ROW_MARK "\x1Eloopcheck\x1F"

enum {
    SCRIPT_OUTPUT_LIMIT = 16 << 20, /* bytes */
    CALLBACK_WIDTH = 27,
    PLACE_WIDTH = 24,
};

enum row_field {
    FIELD_SHOWN,
    FIELD_TIME,
    FIELD_PHASE,
    FIELD_CALLBACK,
    FIELD_PLACE,
    FIELD_COUNT
};

bool is_script_path(const char *path)
{
    return g_regex_match_simple("[.][mc]?js\\z", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool manifest_has(const struct target *target, const char *key)
{
    g_auto(GStrv) words = is_driver(target) ? manifest_words(target->spec.name, key) : NULL;
    return words != NULL;
}

bool target_runs_scripts(const struct target *target)
{
    return manifest_has(target, "script");
}

bool target_traces_scripts(const struct target *target)
{
    return manifest_has(target, "trace");
}

static bool take_output(const char *bytes, size_t count, void *output)
{
    return g_string_append_len(output, bytes, (gssize)count)->len <= SCRIPT_OUTPUT_LIMIT;
}

static void append_cell(GString *table, const char *text, int width)
{
    g_string_append_printf(table, "%s%*s ", text, MAX(width - (int)g_utf8_strlen(text, -1), 0), "");
}

/* The second and later lines of `printed` go below the first. */
static void append_row(GString *table, char **fields, const char *printed)
{
    const size_t start = table->len;
    g_string_append_printf(table, "%10s  %-12s ", fields[FIELD_TIME], fields[FIELD_PHASE]);
    append_cell(table, fields[FIELD_CALLBACK], CALLBACK_WIDTH);
    append_cell(table, fields[FIELD_PLACE], PLACE_WIDTH);
    const int indent = (int)g_utf8_strlen(table->str + start, -1);
    for (; *printed != '\0'; printed++) {
        g_string_append_c(table, *printed);
        if (*printed == '\n')
            g_string_append_printf(table, "%*s", indent, "");
    }
    while (g_ascii_isspace(table->str[table->len - 1]))
        g_string_truncate(table, table->len - 1);
    g_string_append_c(table, '\n');
}

/* A row of the trace, and what has been printed since. */
struct trace_row {
    char **fields;
    bool shown;
    GString *printed;
};

static void finish_row(GString *table, struct trace_row *row)
{
    if (row->fields != NULL && (row->shown || row->printed->len > 0))
        append_row(table, row->fields, row->printed->str);
    g_clear_pointer(&row->fields, g_strfreev);
    g_string_truncate(row->printed, 0);
}

/* Takes the rows out of the output, and makes the table from them. */
static void separate_trace(struct script_run *run)
{
    GString *table = g_string_new(NULL);
    append_row(table, (char *[]){"", "time/ms", "phase", "callback", "scheduled at"}, "output");
    g_auto(GStrv) pieces = g_strsplit(run->output, ROW_MARK, 0);
    GString *output = g_string_new(pieces[0]);
    struct trace_row row = {.printed = g_string_new(NULL)};
    for (size_t i = 1; pieces[0] != NULL && pieces[i] != NULL; i++) {
        char *printed = pieces[i];
        char **fields = g_strsplit(strsep(&printed, "\n"), "\t", FIELD_COUNT);
        if (g_strv_length(fields) == FIELD_COUNT) {
            finish_row(table, &row);
            row.fields = fields;
            row.shown = strcmp(fields[FIELD_SHOWN], "1") == 0;
        } else {
            g_strfreev(fields);
            row.shown = true;
        }
        g_string_append(row.printed, printed != NULL ? printed : "");
        g_string_append(output, printed != NULL ? printed : "");
    }
    finish_row(table, &row);
    g_string_free(row.printed, TRUE);
    g_free(run->output);
    run->output = g_string_free(output, FALSE);
    run->table = g_string_free(table, g_strv_length(pieces) < 2);
}

static char **command_for(const struct target *target, const char *path, bool traced)
{
    g_auto(GStrv) arguments = manifest_words(target->spec.name, traced ? "trace" : "script");
    /* No runtime takes an absolute path for an option or for the name of a package. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, target->setup.program);
    g_strv_builder_addv(command, (const char **)arguments);
    g_strv_builder_add(command, absolute);
    return g_strv_builder_end(command);
}

static void take_ending(struct script_run *run, const struct process_result *result,
                        uint64_t time_limit)
{
    run->ending = capture_ending(result);
    if (run->ending == ENDING_CRASHED && result->end == PROCESS_EXITED) {
        g_autofree char *said = g_strstrip(g_utf8_make_valid(result->output, -1));
        run->message = g_strdup_printf("the program exited with status %d%s%s", result->code,
                                       *said != '\0' ? ":\n" : "", said);
    } else if (run->ending != ENDING_COMPLETE) {
        run->message = process_describe(result, time_limit);
    }
}

struct script_run script_run(const struct target *target, const char *path, bool traced,
                             uint64_t time_limit)
{
    g_auto(GStrv) argv = command_for(target, path, traced);
    const struct process_request request = {
        .argv = (const char *const *)argv,
        .environment = (const char *const *)target->setup.environment,
        .time_limit = time_limit,
        .redirects_output = true,
    };
    g_autoptr(GString) bytes = g_string_new(NULL);
    struct process_result result;
    capture_run(&request, &(struct capture){"", take_output, bytes}, &result);
    if (bytes->len > SCRIPT_OUTPUT_LIMIT)
        return (struct script_run){
            ENDING_FAILED,
            g_strdup_printf("the output is past the limit of %d MiB", SCRIPT_OUTPUT_LIMIT >> 20),
            .output = g_strdup("")};

    struct script_run run = {.output = g_utf8_make_valid(bytes->str, (gssize)bytes->len)};
    take_ending(&run, &result, time_limit);
    if (traced)
        separate_trace(&run);
    if (*run.output != '\0' && !g_str_has_suffix(run.output, "\n")) {
        g_autofree char *unterminated = run.output;
        run.output = g_strconcat(unterminated, "\n", NULL);
    }
    return run;
}

void script_run_clear(struct script_run *run)
{
    g_free(run->message);
    g_free(run->output);
    g_free(run->table);
}
