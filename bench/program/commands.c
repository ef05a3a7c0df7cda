/* The files that the commands read and write. */
#include "bench/program/commands.h"

#include "adapters/harness/common/files.h"

struct results *read_results(const char *path)
{
    GError *error = NULL;
    struct results *results = results_read(path, &error);
    cli_check(error);
    return results;
}

void require_writable(const char *path)
{
    GError *error = NULL;
    files_check_writable(path, &error);
    cli_check(error);
}

void write_files(GPtrArray *files)
{
    GError *error = NULL;
    files_write(files, &error);
    cli_check(error);
    g_ptr_array_unref(files);
}
