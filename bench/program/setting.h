/* The settings that a command line picks from the workloads. */
#ifndef BENCH_SETTING_H
#define BENCH_SETTING_H

#include "bench/program/catalog.h"

enum {
    MAX_SETTINGS = 2000 /* of one workload */
};

enum setting_origin {
    SETTING_DEFAULT,
    SETTING_SWEPT,
    SETTING_TYPED, /* its size comes from --size */
};

/* A workload with its size and parameters. Only figures of one setting are ever compared. */
struct setting {
    const struct entry *entry;
    uint64_t size;
    uint64_t parameters[LB_MAX_PARAMETERS];
    uint64_t cores; /* 0 is all */
    enum setting_origin origin;
};

/* The options as they were typed. Any may be NULL. */
struct choice {
    char **workloads, **sizes, **assignments;
};

/* How many settings of each workload are taken, unless the command line names them. */
enum extent {
    EXTENT_MAIN,   /* one; and if no workload is named, only those of the main set */
    EXTENT_GATE,   /* one; but if no workload is named, the settings of the gate */
    EXTENT_SWEEPS, /* the default, and the sweeps that are quick */
    EXTENT_FULL,
};

/* clang-format off */
#define WORKLOAD_OPTION(names) \
    {"workload", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(names), \
     "A workload's name, or the path of your own; may be repeated", "W"}

#define CHOICE_OPTIONS(choice) \
    WORKLOAD_OPTION((choice).workloads), \
    {"size", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).sizes, \
     "These sizes instead of each workload's own", "N,..."}, \
    {"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).assignments, \
     "Set a parameter in each workload that has it, or the number of cores", "KEY=VALUE,..."}

#define TIME_LIMIT_S 10
#define TIME_LIMIT_OPTION(text) \
    {"time-limit", 0, 0, G_OPTION_ARG_FILENAME, &(text), \
     "Give up on a sample after this long (default " G_STRINGIFY(TIME_LIMIT_S) ")", "SECONDS"}

#define FRESH_OPTION(flag) \
    {"no-slices", 0, 0, G_OPTION_ARG_NONE, &(flag), \
     "Let each sample run to its end, and not take turns with the others", NULL}
/* clang-format on */

void choice_clear(struct choice *choice);

/* A new array of struct setting, in order of workload. Those of a workload that have the same
 * parameters are in order of size. Wrong input ends the program. */
GArray *settings_of(const struct choice *choice, enum extent extent);

/* The workload at its default size and parameters. */
struct setting setting_default(const struct entry *entry);

bool setting_has_same_parameters(const struct setting *a, const struct setting *b);

/* Whether its main metric is the time of an operation, which counts of calls can explain. */
bool setting_ranks_by_time(const struct setting *setting);

/* Whether its samples may take turns in slices. */
bool setting_has_slices(const struct setting *setting);

/* Adds the setting's parameters to a list of struct pair. */
void setting_parameters(const struct setting *setting, GPtrArray *pairs);

/* Says that so many of the settings are done, and a fraction of the next. */
void show_progress(const char *verb, const GArray *settings, guint done, double part);

#endif
