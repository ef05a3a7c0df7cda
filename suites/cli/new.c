/* loopcheck new: a folder with an adapter for the user to change. */
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/scaffold.h"
#include "adapters/harness/common/text.h"
#include "suites/cli/commands.h"

/* The built-in tinypoll, under another name. */
static char *adapter_source(const char *name)
{
    g_autofree char *literal = g_strdup_printf("\"%s\"", name);
    GString *text = g_string_new(files_built_in("adapters/tinypoll/adapter.c"));
    g_string_replace(text, "\"tinypoll\"", literal, 1);
    return g_string_free(text, FALSE);
}

enum status command_new(char **arguments)
{
    g_auto(GStrv) paths =
        cli_parse(arguments, "new NAME",
                  "Writes the folder NAME, with a commented adapter over a tiny loop, and its\n"
                  "Makefile. It builds and passes as it is; replace its calls with your loop's.\n\n"
                  "  loopcheck new myloop\n"
                  "  make -C myloop\n"
                  "  loopcheck test --loop myloop/myloop.so",
                  NULL, 1, 1);
    g_autofree char *name = g_path_get_basename(paths[0]);
    if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,62}$", name, G_REGEX_DOLLAR_ENDONLY,
                              0))
        cli_die(STATUS_USAGE,
                "the name '%s' must be up to 63 of A-Z, a-z, 0-9 and _ . + -, and start with none "
                "of the last three",
                name);

    g_autofree char *source = g_strconcat(name, ".c", NULL);
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, source, adapter_source(name));
    files_add(files, "tinypoll.h", g_strdup(files_built_in("adapters/tinypoll/tinypoll.h")));
    files_add(files, "Makefile", scaffold_text("adapters/tinypoll/Makefile.in", name));
    GError *error = NULL;
    scaffold_write(paths[0], files, &error);
    cli_check(error);

    g_autofree char *folder = text_quote(paths[0]);
    printf("Wrote %s, the stand-in loop tinypoll.h and a Makefile. Next:\n\n"
           "  cd %s && make\n"
           "  loopcheck test --loop ./%s.so\n",
           source, folder, name);
    return STATUS_OK;
}
