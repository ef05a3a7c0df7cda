#include "adapters/harness/parent/manifest.h"

#include <string.h>

#include "adapters/harness/common/files.h"

#define SUFFIX ".driver"

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void *find_names(void *unused)
{
    g_autofree char *path = private_path(".");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *file; folder != NULL && (file = g_dir_read_name(folder)) != NULL;)
        if (g_str_has_suffix(file, SUFFIX))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(SUFFIX)));
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    return g_ptr_array_free(names, FALSE);
}

const char *const *driver_names(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, find_names, NULL);
}

char **manifest_words(const char *name, const char *key)
{
    if (!g_strv_contains(driver_names(), name))
        return NULL;
    g_autofree char *folder = private_path(".");
    g_autofree char *path = g_strconcat(folder, "/", name, SUFFIX, NULL);
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    g_autofree char *value = g_key_file_get_value(file, "driver", key, NULL);
    if (value != NULL && *value == '\0')
        return g_new0(char *, 1);
    char **words;
    if (value == NULL || !g_shell_parse_argv(value, NULL, &words, NULL))
        return NULL;
    for (char **word = words; *word != NULL; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, "@DIR@", folder, 0);
        g_free(*word);
        *word = g_string_free(text, FALSE);
    }
    return words;
}
