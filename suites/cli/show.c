/* loopcheck show: a case's source. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "suites/child/probe.h"
#include "suites/cli/commands.h"

static void print_lines(char *const *lines, unsigned first, unsigned end)
{
    for (unsigned i = first; i < end; i++) {
        g_autofree char *line = g_strdup_printf("%4u  %s", i + 1, lines[i]);
        cli_print(stdout, g_strchomp(line));
        putchar('\n');
    }
}

static char **split_lines(const char *text)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    return g_regex_split_simple("\r\n?|\n", trimmed, 0, 0);
}

/* A paragraph at the top level of a C file: a function or a declaration, with its comment. */
struct paragraph {
    unsigned first, end;
    char *name; /* of the function that it defines, or NULL */
    bool is_shown;
};

static GArray *paragraphs_of(char *const *lines)
{
    g_autoptr(GRegex) definition = g_regex_new("^static [^=(]*?(\\w+)\\(", 0, 0, NULL);
    GArray *paragraphs = g_array_new(FALSE, TRUE, sizeof(struct paragraph));
    struct paragraph next = {0};
    for (unsigned i = 0; lines[i] != NULL; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(definition, lines[i], 0, &match) && next.name == NULL)
            next.name = g_match_info_fetch(match, 1);
        if (lines[i + 1] != NULL && (lines[i][0] != '\0' || g_ascii_isspace(lines[i + 1][0])))
            continue;
        next.end = i + 1;
        g_array_append_val(paragraphs, next);
        next = (struct paragraph){.first = i + 1};
    }
    return paragraphs;
}

static bool mentions(char *const *lines, const struct paragraph *paragraph, const char *name)
{
    g_autofree char *word = g_strconcat("\\b", name, "\\b", NULL);
    for (unsigned i = paragraph->first; i < paragraph->end; i++)
        if (g_regex_match_simple(word, lines[i], 0, 0))
            return true;
    return false;
}

/* The probe, and each function of its file that it uses. Those are defined above their uses. */
static void show_probe(const struct probe *probe)
{
    g_auto(GStrv) lines = split_lines(files_built_in(probe->file));
    g_autoptr(GArray) paragraphs = paragraphs_of(lines);
    struct paragraph *all = (struct paragraph *)(void *)paragraphs->data;
    for (guint i = paragraphs->len; i-- > 0;) {
        all[i].is_shown |= all[i].first < probe->line && probe->line <= all[i].end;
        for (guint j = 0; all[i].is_shown && j < i; j++)
            all[j].is_shown |= all[j].name != NULL && mentions(lines, &all[i], all[j].name);
    }
    printf("%s\nIt is a probe because %s.\n\n", probe->file, probe->reason);
    for (guint i = 0; i < paragraphs->len; i++) {
        if (all[i].is_shown)
            print_lines(lines, all[i].first, all[i].end);
        g_free(all[i].name);
    }
}

enum status command_show(char **arguments)
{
    g_auto(GStrv) rest =
        cli_parse(arguments, "show SUITE/CASE",
                  "Prints a case's source, with the line numbers that messages cite. For a probe, "
                  "that is its\n"
                  "C function and the functions of its file that it uses.\n\n"
                  "  loopcheck show ordering/all-ready-from-poll\n"
                  "  loopcheck run ordering/all-ready-from-poll --loop libuv --trace",
                  NULL, 1, 1);
    GError *error = NULL;
    struct test_case *test_case = case_open(rest[0], &error);
    cli_check(error);
    if (test_case->probe != NULL) {
        show_probe(test_case->probe);
    } else {
        g_auto(GStrv) lines = split_lines(test_case->source);
        print_lines(lines, 0, g_strv_length(lines));
    }
    case_free(test_case);
    return STATUS_OK;
}
