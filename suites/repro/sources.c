/* The sources of an adapter, to be copied beside a program that calls it. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "suites/repro/repro.h"

enum {
    ADAPTER_FILE_LIMIT = 16 << 20 /* bytes */
};

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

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
    files_add(files, "adapter/loopcheck/adapter.h",
              g_strdup(files_built_in("adapters/include/loopcheck/adapter.h")));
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
