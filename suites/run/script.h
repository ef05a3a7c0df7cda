/* Running a user's own JavaScript file, unchanged. Nothing is judged: an order is the lines that
 * the program printed to standard output. */
#ifndef RUN_SCRIPT_H
#define RUN_SCRIPT_H

#include "adapters/harness/parent/target.h"

struct script_run {
    enum ending ending;
    char *message; /* for every ending but a complete one, with the program's own error */
    char *output;  /* valid UTF-8, in which each line ends with a newline */
    char *table;   /* the trace, or NULL if none was written */
};

/* Whether the name ends in .js, .mjs or .cjs. */
bool is_script_path(const char *path);

bool target_runs_scripts(const struct target *target);
bool target_traces_scripts(const struct target *target);

/* The target must be able to do what is asked. */
struct script_run script_run(const struct target *target, const char *path, bool traced,
                             uint64_t time_limit);
void script_run_clear(struct script_run *run);

#endif
