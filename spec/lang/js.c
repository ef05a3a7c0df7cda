/* A scenario as a JavaScript program: the code of the JavaScript driver, and then the plan. */
#include <jansson.h>
#include <stdlib.h>

#include "adapters/harness/common/files.h"
#include "spec/lang/plan.h"

static void append_comment(GString *js, const char *heading, const char *text)
{
    g_string_append_printf(js, "// %s", heading);
    /* JavaScript also ends a line at characters that the scenario language does not. */
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        bool breaks = g_unichar_isspace(character) || g_unichar_iscntrl(character);
        g_string_append_unichar(js, breaks ? ' ' : character);
    }
    g_string_append_c(js, '\n');
}

static void append_string_element(GString *js, const char *heading, const char *text)
{
    json_t *string = json_string(text);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    g_string_append_printf(js, "%s%s,\n", heading, quoted);
    free(quoted);
    json_decref(string);
}

/* Appends each line of `text`, which ends with a newline, and frees it. */
static void append_lines(GString *js, void (*append)(GString *, const char *, const char *),
                         char *text)
{
    char *rest = text;
    for (const char *line; (line = strtok_r(rest, "\n", &rest)) != NULL;)
        append(js, "    ", line);
    g_free(text);
}

char *program_to_js(const struct program *program)
{
    GString *js = g_string_new(NULL);
    if (program->title != NULL)
        append_comment(js, "", program->title);
    g_string_append(js, "// This program runs the following scenario, with the code that loopcheck "
                        "judges:\n//\n");
    append_lines(js, append_comment, program_print(program));
    g_string_append(js, "//\n");
    for (guint i = 0; i < program->expected->len; i++)
        append_comment(js, i == 0 ? "Expected on Node 24: " : "or: ", program->expected->pdata[i]);
    g_string_append(js, "// Save it as FILE.cjs, and run that with node, bun, `deno run -A` or "
                        "`qjs --std`.\n\"use strict\";\n");

    static const char *const parts[] = {"core",         "node",         "node-inputs",
                                        "node-process", "node-streams", "node-threads",
                                        "quickjs",      "main"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = g_strdup_printf("adapters/harness/javascript/%s.js", parts[i]);
        g_string_append(js, files_built_in(path));
    }
    g_string_append(js, "main([\n");
    append_lines(js, append_string_element, program_to_plan(program));
    return g_string_free(g_string_append(js, "]);\n"), FALSE);
}
