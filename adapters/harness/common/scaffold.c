#include "adapters/harness/common/scaffold.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/text.h"

char *scaffold_text(const char *template, const char *name)
{
    g_autofree char *prefix = private_path("../..");
    g_autofree char *quoted = text_quote(prefix);
    g_autoptr(GString) word = g_string_new(quoted);
    g_string_replace(word, "$", "$$", 0);
    g_string_replace(word, "#", "\\#", 0);

    GString *text = g_string_new(files_built_in(template));
    g_string_replace(text, "@NAME@", name, 0);
    g_string_replace(text, "@PREFIX@", word->str, 0);
    return g_string_free(text, FALSE);
}

bool scaffold_write(const char *folder, const GPtrArray *files, GError **error)
{
    if (g_mkdir(folder, 0777) != 0)
        return error_set(error, errno == EEXIST ? ERROR_INPUT : ERROR_SYSTEM,
                         "cannot make the folder %s: %s", folder, g_strerror(errno));
    g_autoptr(GPtrArray) inside = files_new();
    for (guint i = 0; i < files->len; i++) {
        const struct text_file *file = files->pdata[i];
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        files_add(inside, path, g_strdup(file->text));
    }
    if (files_write(inside, error))
        return true;
    g_rmdir(folder);
    return false;
}
