/* loopcheck's commands, and the options that several of them take. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "adapters/harness/common/cli.h"
#include "results/format/known.h"
#include "suites/run/batch.h"

enum status command_list(char **arguments);
enum status command_show(char **arguments);
enum status command_explain(char **arguments);
enum status command_js(char **arguments);
enum status command_test(char **arguments);
enum status command_run(char **arguments);
enum status command_compare(char **arguments);
enum status command_releases(char **arguments);
enum status command_fuzz(char **arguments);
enum status command_new(char **arguments);
enum status command_build(char **arguments);
enum status command_repro(char **arguments);

/* Which loops run, and how. Text is as it was typed, or NULL. */
struct loop_options {
    char **loops;
    char *profile, *clock, *timeout, *jobs, *wrap, *preemptions;
};

/* clang-format off */
#define LOOP_OPTION(options)                                                                       \
    {"loop", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(options).loops,                                  \
     "A loop: [LABEL=]NAME[@PATH], the path of an adapter, or exec:COMMAND", "L"}

#define LOOP_OPTIONS(options)                                                                      \
    LOOP_OPTION(options),                                                                          \
    {"profile", 0, 0, G_OPTION_ARG_STRING, &(options).profile,                                     \
     "Judge by core or by node, whatever the loop claims", "P"},                                   \
    {"clock", 0, 0, G_OPTION_ARG_STRING, &(options).clock,                                         \
     "Use the real or the simulated clock, whatever a case asks for", "CLOCK"},                    \
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &(options).timeout,                                     \
     "Stop a run after this long (default 10)", "SECONDS"}

#define JOBS_OPTION(options)                                                                       \
    {"jobs", 'j', 0, G_OPTION_ARG_STRING, &(options).jobs,                                           \
     "Runs at a time (default: 4 for each core, as most of them sleep)", "N"}

#define WRAP_OPTION(options)                                                                       \
    {"wrap", 0, 0, G_OPTION_ARG_FILENAME, &(options).wrap,                                         \
     "Run each child under this, such as valgrind or 'gdb --args'", "CMD"}

#define PREEMPTIONS_OPTION(options)                                                                \
    {"preemptions", 0, 0, G_OPTION_ARG_STRING, &(options).preemptions,                             \
     "In each schedule of a race: 1, the default, or 2, which takes minutes", "N"}

#define KNOWN_OPTION(files)                                                                        \
    {"known", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(files), "Add a file of known deviations", "FILE"}

#define JSON_OPTION(path)                                                                          \
    {"json", 0, 0, G_OPTION_ARG_FILENAME, &(path), "Write the results; - is standard output", "FILE"}

#define SELECTION_OPTIONS(selection)                                                               \
    {"suite", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(selection).suites, "Only this suite", "S"},     \
    {"case", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(selection).globs,                                \
     "Only cases that match CASE or SUITE/CASE", "GLOB"},                                          \
    {"rule", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(selection).rules,                                \
     "Only cases that name this rule", "ID"},                                                      \
    {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(selection).excluded,                          \
     "Leave out the cases that match CASE or SUITE/CASE", "GLOB"},                                 \
    {"shard", 0, 0, G_OPTION_ARG_STRING, &(selection).shard,                                       \
     "Only the Ith of N equal parts of the cases", "I/N"}
/* clang-format on */

/* Each of these ends the program if the user's input is wrong. */

GPtrArray *open_loops(const struct loop_options *options);
uint64_t time_limit_of(const struct loop_options *options);
bool preempts_twice(const struct loop_options *options);
unsigned threads_of(const struct loop_options *options);
void loop_options_clear(struct loop_options *options);

struct selection {
    char **suites, **globs, **rules, **excluded;
    char *shard;
    GPtrArray *all; /* select_cases leaves every case that it loaded here */
};

/* From the scenario files and folders in `paths`, or if there are none, from the built-in cases.
 * The cases in the new array last until selection_clear. */
GPtrArray *select_cases(struct selection *selection, char **paths);
void selection_clear(struct selection *selection);

const struct rule *require_rule(const char *id);

/* The built-in list, and those files. It warns of an entry that can match none of the targets, or
 * none of the built-in cases and `cases`, which may be NULL. */
struct known *load_known(char **files, const GPtrArray *cases, const GPtrArray *targets);

/* The same for another list than the built-in one. */
void add_known_files(struct known *known, char **files, const GPtrArray *cases,
                     const GPtrArray *targets);

/* For --write-known: what the file lists already, if it exists. */
struct known *load_baseline(const char *file);

/* Keeps other runs, such as parallel shards, from writing the file until this program has ended. */
void lock_baseline(const char *file);

/* Adds the result to the baseline if it is a failure that is not yet known, and marks it. */
void extend_baseline(struct known *baseline, const struct target *target,
                     struct case_result *result);

void list_loops(const struct loop_options *options);

/* With those loops and all the rules. */
struct results *start_results(const GPtrArray *targets);

/* Each may be NULL. */
struct outputs {
    char *json, *junit, *tap, *known, *coverage;
};

/* Checks that they can be written, and returns the stream for everything else. */
FILE *prepare_outputs(const struct outputs *outputs);
/* `known` is needed only if it is to be written. */
void write_outputs(const struct outputs *outputs, const struct results *results,
                   const struct known *known);
void outputs_clear(struct outputs *outputs);

/* Prints each line of a text four spaces in, less any control characters. */
void print_indented(FILE *out, const char *text);

/* In a new string, and in colour where `out` takes that. */
char *painted_verdict(FILE *out, const struct case_result *result);

/* A heading with the verdict, and everything that explains it. */
void print_case(FILE *out, const struct results *results, const struct case_result *result);

/* Positive if it got worse. In a race, chance picks the order, so only a failure is a change. */
int change_in(const struct test_case *test_case, const struct case_result *base,
              const struct case_result *new);

/* What the cases call for. */
enum status status_of(const struct results *results);

#endif
