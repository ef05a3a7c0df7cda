/* loopbench new: a folder with a workload for the user to change. */
#include "adapters/harness/common/files.h"
#include "adapters/harness/common/scaffold.h"
#include "bench/program/catalog.h"
#include "bench/program/commands.h"

enum status command_new(char **arguments)
{
    g_auto(GStrv) names =
        cli_parse(arguments, "new NAME",
                  "Writes the folder NAME, with a commented workload and its Makefile. It builds\n"
                  "and runs as it is; change it to do what your own program does.\n\n"
                  "  loopbench new chat\n"
                  "  make -C chat\n"
                  "  loopbench run --workload chat/chat.so",
                  NULL, 1, 1);
    const char *name = names[0];
    const char *problem = workload_name_problem(name);
    if (problem != NULL)
        cli_die(STATUS_USAGE, "the name '%s' %s", name, problem);

    g_autofree char *source = g_strconcat(name, ".c", NULL);
    g_autoptr(GPtrArray) files = files_new();
    files_add(files, source, scaffold_text("bench/template/workload.c", name));
    files_add(files, "Makefile", scaffold_text("bench/template/Makefile", name));
    GError *error = NULL;
    scaffold_write(name, files, &error);
    cli_check(error);
    printf("Wrote %s/%s and its Makefile. Next:\n\n"
           "  cd %s && make\n"
           "  loopbench run --workload ./%s.so\n",
           name, source, name, name);
    return STATUS_OK;
}
