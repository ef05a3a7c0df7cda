/* The loops that a command line names, which become the columns of a run. */
#ifndef BENCH_LOOPS_H
#define BENCH_LOOPS_H

#include "adapters/harness/parent/target.h"
#include "results/format/results.h"

/* clang-format off */
#define ENVIRONMENT_OPTION(variables) \
    {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(variables), \
     "Set an environment variable for one loop; may be repeated", "LABEL:NAME=VALUE"}
/* clang-format on */

/* A new array of struct target. `loops` are as --loop takes them, and "floor" is one. `variables`
 * are as --env takes them, or NULL. Wrong input ends the program. */
GPtrArray *loops_open(const char *const *loops, char *const *variables);

bool target_is_floor(const struct target *target);

/* Adds the floor, unless it is among the targets. */
void loops_add_floor(GPtrArray *targets);

/* Adds an external server, from [label=]COMMAND. */
void loops_add_server(GPtrArray *targets, const char *text);

bool target_is_server(const struct target *target);

/* Empty results that describe the targets. */
struct results *results_for(const GPtrArray *targets, char *const *variables);

#endif
