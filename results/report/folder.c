/* Writing a report into a folder, which may hold an earlier report and the user's own files. */
#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "results/report/chart-set.h"
#include "results/report/report.h"

enum {
    SCRIPT_LIMIT = 16 << 20 /* bytes */
};

static bool is_chart_script(const char *path, const char *name)
{
    if (!g_str_has_suffix(name, ".gp") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_autofree char *start = g_strconcat(CHART_SCRIPT_START, name, " >", NULL);
    g_autofree char *script = files_read_text(path, SCRIPT_LIMIT, NULL);
    return script != NULL && g_str_has_prefix(script, start);
}

static void remove_unless_written(const char *script, GHashTable *written)
{
    static const char *const suffixes[] = {"svg", "dat", "gp"};
    const int stem = (int)(strlen(script) - strlen("gp"));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strdup_printf("%.*s%s", stem, script, suffixes[i]);
        if (!g_hash_table_contains(written, path))
            g_unlink(path);
    }
}

static void remove_stale_charts(const char *folder, const GPtrArray *files)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++)
        g_hash_table_add(written, ((const struct text_file *)files->pdata[i])->path);
    g_autofree char *charts = g_build_filename(folder, "charts", NULL);
    g_autoptr(GDir) entries = g_dir_open(charts, 0, NULL);
    for (const char *name; entries != NULL && (name = g_dir_read_name(entries)) != NULL;) {
        g_autofree char *path = g_build_filename(charts, name, NULL);
        if (is_chart_script(path, name))
            remove_unless_written(path, written);
    }
}

bool report_write(const char *folder, const GPtrArray *files, GError **error)
{
    g_autoptr(GPtrArray) inside = files_new();
    for (guint i = 0; i < files->len; i++) {
        const struct text_file *file = files->pdata[i];
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (g_mkdir_with_parents(parent, 0777) != 0)
            return error_set(error, ERROR_SYSTEM, "cannot make the folder %s: %s", parent,
                             g_strerror(errno));
        files_add(inside, path, g_strdup(file->text));
    }
    if (!files_write(inside, error))
        return false;
    remove_stale_charts(folder, inside);
    return true;
}
