/* The sources that the adapter form copies: the probe's, the harness's and the adapter's. */
#include <gio/gio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "suites/child/probe.h"
#include "suites/repro/repro.h"

#define PROBES_FOLDER "suites/probes"

enum {
    ADAPTER_FILE_LIMIT = 16 << 20 /* bytes */
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Adds the paths of the C files that are built in below a folder. */
static void list_built_in(GPtrArray *paths, const char *folder)
{
    g_autofree char *resource = g_strconcat("/", folder, NULL);
    g_auto(GStrv) names = g_resources_enumerate_children(resource, 0, NULL);
    for (size_t i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (g_str_has_suffix(path, "/"))
            list_built_in(paths, path);
        else if (g_str_has_suffix(path, ".c"))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
}

static bool matches(const char *text, const char *format, const char *name)
{
    g_autoptr(GString) pattern = g_string_new(format);
    g_string_replace(pattern, "NAME", name, 0);
    return g_regex_match_simple(pattern->str, text, G_REGEX_MULTILINE, 0);
}

/* ---- The probe ---- */

/* A macro in capitals at the start of a line, such as PROBE, with the probe's name in it. */
#define DEFINES_PROBE "^[A-Z_]*PROBE\\w*\\((?:\"[^\"]*\",\\s*)?NAME\\s*,"

/* The name of the one static function or variable that a paragraph defines, or NULL. */
static char *static_name_in(const char *paragraph)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("\\A(?:/\\*(?:[^*]|\\*(?!/))*\\*/\\n)?" /* a comment */
                    "static [\\w *]*?(\\w+)"
                    "(?:\\([^;]*?\\)\\n\\{.*\\n\\}" /* a function's parameters and body */
                    "|(?:\\[\\w*\\])?(?: = [^;]*)?;)\\z",
                    G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, paragraph, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool uses_name(const char *paragraph, const char *name)
{
    /* Comments and strings are skipped, and a member is another name. */
    return matches(
        paragraph,
        "(?s:/\\*.*?\\*/|\"(?:\\\\.|[^\"\\\\\\n])*\")(*SKIP)(*FAIL)|(?<![\\w.])(?<!->)NAME\\b",
        name);
}

static bool is_unused(const GPtrArray *paragraphs, guint index)
{
    g_autofree char *name = static_name_in(paragraphs->pdata[index]);
    for (guint i = 0; name != NULL && i < paragraphs->len; i++)
        if (i != index && uses_name(paragraphs->pdata[i], name))
            return false;
    return name != NULL;
}

/* Paragraphs end at the empty lines that are followed by no indentation. */
static char *without_other_probes(const char *source, const char *name)
{
    g_auto(GStrv) all = g_regex_split_simple("\\n\\n(?=\\S)", source, 0, 0);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **paragraph = all; *paragraph != NULL; paragraph++)
        if (matches(*paragraph, DEFINES_PROBE, name) ||
            !(matches(*paragraph, DEFINES_PROBE, "\\w+") ||
              g_str_has_prefix(*paragraph, "/* ----")))
            g_ptr_array_add(kept, g_strchomp(*paragraph));
    for (guint before = 0; before != kept->len;) {
        before = kept->len;
        for (guint i = kept->len; i-- > 0;)
            if (is_unused(kept, i))
                g_ptr_array_remove_index(kept, i);
    }
    g_ptr_array_add(kept, NULL);
    g_autofree char *text = g_strjoinv("\n\n", (char **)kept->pdata);
    return g_strconcat(text, "\n", NULL);
}

char *probe_to_c(const struct probe *probe)
{
    return without_other_probes(files_built_in(probe->file), probe->name);
}

/* ---- The harness ---- */

/* The names in a source's #include "..." lines. */
static GPtrArray *includes_of(const char *source)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) pattern =
        g_regex_new("^[ \\t]*#[ \\t]*include[ \\t]*\"([^\"\\n]+)\"", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, source, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(names, g_match_info_fetch(match, 1));
    return names;
}

static bool is_listed(const GPtrArray *files, const char *path)
{
    for (guint i = 0; i < files->len; i++)
        if (strcmp(((const struct text_file *)files->pdata[i])->path, path) == 0)
            return true;
    return false;
}

static void add_built_in(GPtrArray *files, const char *path, const char *source);

static void add_built_in_headers(GPtrArray *files, const char *source)
{
    g_autoptr(GPtrArray) headers = includes_of(source);
    for (guint i = 0; i < headers->len; i++)
        add_built_in(files, headers->pdata[i], files_built_in(headers->pdata[i]));
}

static void add_built_in(GPtrArray *files, const char *path, const char *source)
{
    g_autofree char *destination = g_build_filename("harness", path, NULL);
    if (is_listed(files, destination))
        return;
    files_add(files, destination, g_strdup(source));
    add_built_in_headers(files, source);
}

void add_harness_files(GPtrArray *files)
{
    add_built_in_headers(files, ((const struct text_file *)files->pdata[0])->text);
    add_built_in(files, "loopcheck/adapter.h",
                 files_built_in("adapters/include/loopcheck/adapter.h"));
    add_built_in(files, "main.c", files_built_in("suites/repro/harness/main.c"));

    static const char *const folders[] = {"adapters/harness/child", "spec", "suites/child",
                                          PROBES_FOLDER};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        list_built_in(paths, folders[i]);
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GString) source = g_string_new(files_built_in(paths->pdata[i]));
        /* The child becomes a function, which harness/main.c calls after a fork. */
        g_string_replace(source, "\nint main(", "\nint child_main(", 1);
        if (!matches(source->str, DEFINES_PROBE, "\\w+"))
            add_built_in(files, paths->pdata[i], source->str);
    }
}

/* ---- The adapter ---- */

/* A header that is not there, or lies outside the source's folder, is left to CPPFLAGS. */
static bool add_adapter_file(GPtrArray *files, const char *folder, const char *path, GError **error)
{
    g_autofree char *destination = g_build_filename("adapter", path + strlen(folder), NULL);
    if (is_listed(files, destination))
        return true;
    char *source = files_read_text(path, ADAPTER_FILE_LIMIT, error);
    if (source == NULL)
        return false;
    files_add(files, destination, source);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *inside = g_build_filename(folder, "/", NULL);
    g_autoptr(GPtrArray) includes = includes_of(source);
    for (guint i = 0; i < includes->len; i++) {
        g_autofree char *header = g_canonicalize_filename(includes->pdata[i], parent);
        if (g_str_has_prefix(header, inside) && g_file_test(header, G_FILE_TEST_IS_REGULAR) &&
            !add_adapter_file(files, folder, header, error))
            return false;
    }
    return true;
}

bool add_adapter_files(GPtrArray *files, const char *const *sources, GError **error)
{
    for (; *sources != NULL; sources++) {
        g_autofree char *path = g_canonicalize_filename(*sources, NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        if (!add_adapter_file(files, folder, path, error))
            return false;
    }
    return true;
}

static void list_installed_sources(GPtrArray *sources, const char *name)
{
    g_autofree char *relative = g_build_filename("../../share/loopcheck/adapters", name, NULL);
    g_autofree char *folder = private_path(relative);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *file; entries != NULL && (file = g_dir_read_name(entries)) != NULL;)
        if (g_str_has_suffix(file, ".c") || g_str_has_suffix(file, ".cpp"))
            g_ptr_array_add(sources, g_build_filename(folder, file, NULL));
    g_ptr_array_sort(sources, by_text);
}

char **find_adapter_sources(const struct target *target)
{
    GPtrArray *sources = g_ptr_array_new();
    const char *adapter = target->setup.adapter;
    const char *suffix = strrchr(adapter, '.');
    g_autofree char *beside =
        g_strdup_printf("%.*s.c", suffix != NULL ? (int)(suffix - adapter) : 0, adapter);
    if (g_file_test(beside, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(sources, g_steal_pointer(&beside));
    else if (g_strv_contains(built_in_loops, target->description.name))
        list_installed_sources(sources, target->description.name);
    const bool is_empty = sources->len == 0;
    g_ptr_array_add(sources, NULL);
    return (char **)g_ptr_array_free(sources, is_empty);
}
