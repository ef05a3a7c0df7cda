/* loopcheck js: a scenario as a JavaScript program. */
#include "suites/cli/commands.h"

enum status command_js(char **arguments)
{
    g_auto(GStrv) rest = cli_parse(
        arguments, "js FILE|SUITE/CASE",
        "Prints a scenario as a JavaScript program that needs nothing else. It is the code\n"
        "that is judged, and runs on Node, Deno, Bun and QuickJS.\n\n"
        "  loopcheck js race.loop >race.cjs && node race.cjs",
        NULL, 1, 1);
    GError *error = NULL;
    struct test_case *test_case = case_open(rest[0], &error);
    cli_check(error);
    if (test_case->probe != NULL)
        cli_die(STATUS_USAGE, "%s is a probe, which is written in C; see `loopcheck show`",
                rest[0]);
    g_autofree char *js = program_to_js(test_case->program);
    fputs(js, stdout);
    case_free(test_case);
    return STATUS_OK;
}
