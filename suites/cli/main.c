#include "suites/cli/commands.h"

int main(int argc, char **argv)
{
    static const struct command commands[] = {
        {"test", "Run the suites, or your own scenarios, on some loops", command_test},
        {"run", "Run one scenario, and show every order that came", command_run},
        {"repro", "Write a program that shows one finding without loopcheck", command_repro},
        {"fuzz", "Judge generated programs, and shrink what fails", command_fuzz},
        {"compare", "Find the cases that got worse from one build to another", command_compare},
        {"releases", "Draw which case changed at which release", command_releases},
        {"list", "List the loops, the rules or the cases", command_list},
        {"show", "Print the source of a case", command_show},
        {"explain", "State a rule, with its reason, its source and its cases", command_explain},
        {"js", "Print a scenario as a JavaScript program", command_js},
        {"new", "Start an adapter for your own loop", command_new},
        {"build", "Compile an adapter against your own build of a library", command_build},
        {NULL, NULL, NULL},
    };
    return cli_main(argv, "Checks event loops against the rules of Node's model.", commands);
}
