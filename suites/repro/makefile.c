/* A reproduction's Makefile. Its defaults link the very library that the finding was made on. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"
#include "suites/repro/repro.h"

struct library_flags {
    const char *adapter, *compile, *link;
};

static const struct library_flags *built_in_flags(const char *name)
{
    static const struct library_flags table[] = {ADAPTER_FLAGS};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (strcmp(table[i].adapter, name) == 0)
            return &table[i];
    return NULL;
}

static void add_path(GString *flags, const char *option, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *quoted = text_quote(absolute);
    g_string_append_printf(flags, " %s%s", option, quoted);
}

static char *compile_flags(const struct target *target)
{
    const struct library_flags *known = built_in_flags(target->description.name);
    GString *flags = g_string_new(known != NULL ? known->compile : "");
    if (strcmp(target->description.name, "phaseloop") == 0) {
        g_autofree char *headers = private_path("../../include");
        add_path(flags, "-I", headers);
    } else if (target->spec.path != NULL) {
        g_autofree char *folder = g_path_get_dirname(target->description.library);
        g_autofree char *headers = g_build_filename(folder, "..", "include", NULL);
        if (g_file_test(headers, G_FILE_TEST_IS_DIR))
            add_path(flags, "-I", headers);
    }
    return g_string_free(flags, FALSE);
}

/* Such a library ends a program at its start, with status 1, unless that has the sanitizer too. */
static bool has_address_sanitizer(const char *library)
{
    static const char symbol[] = "__asan_init";
    g_autofree char *bytes = NULL;
    gsize size;
    return g_file_get_contents(library, &bytes, &size, NULL) &&
           memmem(bytes, size, symbol, sizeof symbol) != NULL;
}

static char *link_flags(const struct target *target)
{
    const char *library = target->description.library;
    const struct library_flags *known = built_in_flags(target->description.name);
    const bool has_usual_flags = known != NULL && *known->link != '\0';
    const bool is_installed = has_usual_flags && target->spec.path == NULL &&
                              g_strv_contains(built_in_loops, target->spec.name);
    GString *flags = g_string_new(NULL);
    if (!is_installed && *library != '\0' && !is_same_file(library, target->setup.adapter)) {
        g_autofree char *folder = g_path_get_dirname(library);
        add_path(flags, has_usual_flags ? "-L" : "", has_usual_flags ? folder : library);
        add_path(flags, "-Wl,--disable-new-dtags -Xlinker -rpath -Xlinker ", folder);
    }
    if (has_usual_flags)
        g_string_append_printf(flags, " %s", known->link);
    if (has_address_sanitizer(library))
        g_string_append(flags, " -fsanitize=address");
    return g_string_free(flags, FALSE);
}

/* `value` is for the shell, and make must pass it on unchanged. */
static void add_default(GString *text, const char *variable, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "$", "$$", 0);
    g_string_replace(escaped, "#", "\\#", 0);
    g_string_append_printf(text, "%s ?= %s\n", variable,
                           g_strstrip(g_strdelimit(escaped->str, "\r\n", ' ')));
}

/* What the user has in the environment now is kept for whoever runs make later. */
static GString *start_makefile(const struct target *target)
{
    GString *text = g_string_new("# `make` builds ./repro, which exits with 1 if the fault shows, "
                                 "and with 0 if not.\n"
                                 "# For another build of the library, set CPPFLAGS and LDLIBS.\n");
    g_autofree char *compile = compile_flags(target);
    g_autofree char *link = link_flags(target);
    add_default(text, "CPPFLAGS", g_getenv("CPPFLAGS") != NULL ? g_getenv("CPPFLAGS") : compile);
    add_default(text, "CFLAGS", "-g");
    add_default(text, "LDLIBS", g_getenv("LDLIBS") != NULL ? g_getenv("LDLIBS") : link);
    return text;
}

char *reproduction_makefile(const struct reproduction *what, const char *const *sources)
{
    GString *text = start_makefile(what->target);
    g_autoptr(GString) list = g_string_new(NULL);
    bool is_cxx = false;
    for (; sources != NULL && *sources != NULL; sources++) {
        g_autofree char *name = g_path_get_basename(*sources);
        g_autofree char *quoted = text_quote(name);
        g_string_append_printf(list, " adapter/%s", quoted);
        is_cxx = is_cxx || !g_str_has_suffix(name, ".c");
    }
    if (list->len > 0)
        add_default(text, "ADAPTER", list->str);
    g_string_append_printf(
        text,
        "\n# It is always built again, since make cannot tell that the library has changed.\n"
        ".PHONY: repro clean\n"
        "repro:\n"
        "\t$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o repro repro.c%s $(LDLIBS)%s -pthread -ldl "
        "-lm\n"
        "\nclean:\n\trm -f repro\n",
        list->len > 0 ? " -D_GNU_SOURCE -Iadapter $(ADAPTER)" : "", is_cxx ? " -lstdc++" : "");
    return g_string_free(text, FALSE);
}
