/* Writing a report into a folder, which may hold an earlier report and the user's own files. */
#include <glib/gstdio.h>
#include <string.h>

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

/* `script` and the paths in `written` are relative to the folder. */
static void remove_unless_written(const char *folder, const char *script, GHashTable *written)
{
    static const char *const suffixes[] = {"svg", "dat", "gp"};
    const int stem = (int)(strlen(script) - strlen("gp"));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = g_strdup_printf("%.*s%s", stem, script, suffixes[i]);
        g_autofree char *whole_path = g_build_filename(folder, path, NULL);
        if (!g_hash_table_contains(written, path))
            g_unlink(whole_path);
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
        g_autofree char *script = g_build_filename("charts", name, NULL);
        if (is_chart_script(path, name))
            remove_unless_written(folder, script, written);
    }
}

bool report_write(const char *folder, const GPtrArray *files, GError **error)
{
    if (!files_write_below(folder, files, error))
        return false;
    remove_stale_charts(folder, files);
    return true;
}
