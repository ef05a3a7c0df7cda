/* loopcheck new: a folder with an adapter or a driver for the user to change. */
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/scaffold.h"
#include "adapters/harness/common/text.h"
#include "suites/cli/commands.h"

#define TEMPLATES "adapters/tinypoll/"
#define PYTHON "adapters/harness/python/loopcheck_"

struct language {
    const char *name;
    const char *source;    /* the file that the user changes */
    const char *extension; /* if it is renamed after the loop, or else NULL */
    const char *makefile;
    const char *others[6]; /* they are copied as they are */
    const char *command;   /* for a driver, or else NULL */
};

static const struct language languages[] = {
    {"c", TEMPLATES "adapter.c", ".c", TEMPLATES "Makefile.in", .others = {TEMPLATES "tinypoll.h"}},
    {"c++", TEMPLATES "cxx/adapter.cpp", ".cpp", TEMPLATES "cxx/Makefile.in",
     .others = {TEMPLATES "cxx/tinyloop.hpp"}},
    {"rust", TEMPLATES "rust/adapter.rs", NULL, TEMPLATES "rust/Makefile.in",
     .others = {TEMPLATES "rust/contract.rs", TEMPLATES "rust/tinyloop.rs",
                TEMPLATES "rust/Cargo.toml"}},
    /* A file that was named after the loop would hide the loop's own module. */
    {"python", TEMPLATES "python/driver.py", NULL, TEMPLATES "python/Makefile.in",
     .others = {TEMPLATES "python/tinyloop.py", PYTHON "driver.py", PYTHON "binding.py",
                PYTHON "handles.py", PYTHON "interpreter.py"},
     .command = "python3 driver.py"},
};

static const struct language *require_language(const char *name)
{
    const char *names[G_N_ELEMENTS(languages) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        if (g_ascii_strcasecmp(name, languages[i].name) == 0)
            return &languages[i];
        names[i] = languages[i].name;
    }
    cli_unknown("language", name, names);
}

static const char *base_name(const char *template)
{
    return strrchr(template, '/') + 1;
}

/* The template, with the loop's name in place of the stand-in's. */
static char *named_source(const struct language *language, const char *name)
{
    g_autofree char *literal = g_strdup_printf("\"%s\"", name);
    GString *text = g_string_new(files_built_in(language->source));
    g_string_replace(text, "\"tinypoll\"", literal, 1);
    return g_string_free(text, FALSE);
}

static void write_folder(const char *folder, const char *name, const struct language *language)
{
    g_autofree char *source = language->extension != NULL
                                  ? g_strconcat(name, language->extension, NULL)
                                  : g_strdup(base_name(language->source));
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, source, named_source(language, name));
    files_add(files, "Makefile", scaffold_text(language->makefile, name));
    for (const char *const *other = language->others; *other != NULL; other++)
        files_add(files, base_name(*other), g_strdup(files_built_in(*other)));
    GError *error = NULL;
    scaffold_write(folder, files, &error);
    cli_check(error);

    g_autofree char *quoted = text_quote(folder);
    printf("Wrote %s, a stand-in loop for it, and a Makefile. Next:\n\n", source);
    if (language->command != NULL)
        printf("  cd %s\n  loopcheck test --loop 'exec:%s'\n", quoted, language->command);
    else
        printf("  cd %s && make\n  loopcheck test --loop ./%s.so\n", quoted, name);
}

enum status command_new(char **arguments)
{
    g_autofree char *language = NULL;
    const GOptionEntry entries[] = {
        {"lang", 0, 0, G_OPTION_ARG_STRING, &language, "c (the default), c++, rust or python", "L"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths =
        cli_parse(arguments, "new NAME",
                  "Writes the folder NAME, with a commented adapter over a tiny loop, and its\n"
                  "Makefile. It builds and passes as it is; replace its calls with your loop's.\n"
                  "For Python it writes a driver instead.\n\n"
                  "  loopcheck new myloop\n"
                  "  make -C myloop\n"
                  "  loopcheck test --loop myloop/myloop.so",
                  entries, 1, 1);
    g_autofree char *name = g_path_get_basename(paths[0]);
    if (!g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,62}$", name, G_REGEX_DOLLAR_ENDONLY,
                              0))
        cli_die(STATUS_USAGE,
                "the name '%s' must be up to 63 of A-Z, a-z, 0-9 and _ . + -, and start with none "
                "of the last three",
                name);
    write_folder(paths[0], name, require_language(language != NULL ? language : "c"));
    return STATUS_OK;
}
