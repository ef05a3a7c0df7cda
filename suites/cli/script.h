/* `loopcheck run` for a JavaScript file. */
#ifndef CLI_SCRIPT_H
#define CLI_SCRIPT_H

#include "suites/cli/commands.h"

struct script_options {
    const char *path;
    unsigned times;
    uint64_t time_limit;
    bool wants_trace;
};

/* Runs the file on each target, prints the orders and how they differ, and adds a case for each
 * target to the results. It ends the program if the user's input is wrong. */
void run_script(FILE *out, const struct script_options *options, const GPtrArray *targets,
                struct results *results);

#endif
