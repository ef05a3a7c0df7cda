#include "adapters/harness/test/support.h"

#include <sys/wait.h>

const char *keep(char *text)
{
    static GPtrArray *kept;
    if (kept == NULL)
        kept = g_ptr_array_new();
    g_ptr_array_add(kept, text);
    return text;
}

const char *built(const char *path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *relative = g_build_filename("..", "..", path, NULL);
    return keep(g_canonicalize_filename(relative, program));
}

/* It stays after the test, for a look at what went wrong. `make test` empties the whole. */
static const char *own_folder(void)
{
    static char *folder;
    if (folder == NULL) {
        g_mkdir_with_parents(built("scratch"), 0777);
        folder = g_strdup_printf("%s/%s-XXXXXX", built("scratch"), criterion_current_test->name);
        cr_assert_not_null(g_mkdtemp(folder));
    }
    return folder;
}

struct ran run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *path = g_strjoin(":", built("bin"), g_getenv("PATH"), NULL);
    g_auto(GStrv) environment = g_environ_setenv(
        g_environ_setenv(g_get_environ(), "PATH", path, TRUE), "BUILD", built("."), TRUE);
    char *argv[] = {"timeout", "--kill-after=5", "300", "bash", "-c", command, NULL};
    char *out, *err;
    int status;
    cr_assert(g_spawn_sync(own_folder(), argv, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &out,
                           &err, &status, NULL));
    return (struct ran){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), keep(out),
                        keep(err)};
}

void put_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(own_folder(), name, NULL);
    cr_assert(g_file_set_contents(path, text, -1, NULL));
}

const char *get_file(const char *name)
{
    g_autofree char *path = g_build_filename(own_folder(), name, NULL);
    char *text;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL), "there is no %s", name);
    return keep(text);
}
