/* The results file, which both programs write and from which every report is made. Each member has
 * the name of its key; results/README.md says what they mean. */
#ifndef RESULTS_RESULTS_H
#define RESULTS_RESULTS_H

#include "results/format/machine.h"
#include "results/format/schema.h"
#include "spec/description.h"
#include "spec/rules.h"
#include "spec/verdict.h"

enum {
    RESULTS_FORMAT = 1,

    /* What one file may hold. A full run has about 1,000 measurements, in less than 1 MiB. */
    RESULTS_MAX_BYTES = 64 << 20,
    RESULTS_MAX_NAMES = 1000, /* each of loops, rules and workloads */
    RESULTS_MAX_ROWS = 20000, /* each of cases, measurements, lacks and comparisons */
};

struct loop_info {
    char *loop, *name, *version;
    lc_profile profile;
    char *options, *backend;
    GPtrArray *capabilities; /* struct pair */
    GPtrArray *environment;  /* char *: each NAME=VALUE that was set for this loop alone */
    char *unmapped;    /* capabilities of the library that its adapter lacks; NULL if unknown */
    bool default_only; /* it took no part in the sweeps */
    char *plain_of;    /* the loop that this row runs on read and write, and not on its streams */
};

struct outcome {
    char *order;
    int64_t count;
};

/* One event of a history. */
struct step {
    int64_t time; /* nanoseconds since the loop was created */
    char *event;
    char *phase; /* in which the callback that it concerns runs, or NULL */
    char *what;
    int64_t line;
};

/* One way in which a case failed. Each is matched with the known deviations by itself. */
struct failure {
    enum verdict verdict;
    char *rule;   /* or NULL */
    char *ending; /* "timeout", "exit", a signal's name or "crash"; NULL if it ran to its end */
    char *call;   /* the system call that had been made to fail, or NULL */
    char *message;
    bool known, by_design;
    char *known_reason, *known_link;
};

struct case_result {
    char *loop, *suite, *name; /* the key of `name` is "case" */
    char *title;
    GPtrArray *rules; /* char * */
    enum verdict verdict;
    bool known;
    bool by_design; /* it is known, and the library's manual says that it is meant */
    enum support support;
    GPtrArray *outcomes; /* struct outcome, the most frequent first */
    GPtrArray *expected; /* char * */
    GPtrArray *failures; /* struct failure, of all its runs; the one that decided comes first */
    char *broken_rule, *message;
    char *known_reason, *known_link; /* also when a listed case did not fail */
    char *source, *command, *backtrace;
    double seconds;
    int64_t schedules;  /* that were tried, of a race */
    int64_t programs;   /* that it generated, and the loop could run */
    int64_t blocks;     /* of the library, that no case before it had reached */
    GPtrArray *history; /* struct step */
};

/* A case whose verdict on a loop differs from its verdict on a base. */
struct case_change {
    char *loop, *base, *suite, *name; /* the key of `name` is "case" */
    enum verdict before, after;
    char *message;
    bool accepted;
    char *reason; /* why it is accepted */
};

struct workload_info {
    char *workload, *operation;
    char *metric;          /* the one that ranks it */
    char *size_counts;     /* such as "timers" */
    int64_t size;          /* the default; the others are its sweep */
    GPtrArray *parameters; /* struct pair: the defaults */
    GPtrArray *meanings;   /* struct pair: of each parameter */
    bool main;
};

/* A share of a count, such as the instructions of one function. */
struct part {
    char *name;
    double value;
};

/* What a measurement is of. */
struct measurement {
    char *loop, *workload;
    int64_t size;
    GPtrArray *parameters; /* struct pair */
    char *metric, *unit;
    enum support support;
    char *idiom;
    bool plain;      /* a server that calls read and write itself, in a workload about streams */
    GArray *samples; /* double */
    double median, low, high;
    GArray *curve;    /* double: from one sample, such as each job's wait in ascending order */
    GPtrArray *parts; /* struct part, the largest first */
};

/* A workload that gave no figure on a loop. */
struct unmeasured {
    char *loop, *workload;
    int64_t size;
    GPtrArray *parameters; /* struct pair */
    char *metric;          /* if only this one is lacking */
    enum verdict verdict;
    char *message;
};

enum change {
    CHANGE_INCONCLUSIVE,
    CHANGE_SAME,
    CHANGE_FASTER,
    CHANGE_SLOWER,
    CHANGE_MISSING, /* one of the two has no figure */
};

extern const char *const change_names[];

/* A count for each operation that differs between a base and a loop. */
struct count_change {
    char *metric;
    char *name; /* of a part, or NULL for the whole */
    double before, after;
};

/* One setting on a loop, against the same on a base. */
struct comparison {
    char *loop, *base, *workload;
    int64_t size;
    GPtrArray *parameters; /* struct pair */
    char *metric;
    enum support support;
    enum change verdict;
    double ratio, low, high; /* the loop's cost over the base's */
    double threshold;        /* a fraction, such as 0.03 */
    bool warn_only;          /* a slowdown does not change the exit status */
    char *message;
    GPtrArray *counts; /* struct count_change: those that changed most */
};

struct results {
    int64_t format;
    struct machine *machine;
    char *shard;
    char *base; /* the label of the loop that the cases were compared with, or NULL */
    GPtrArray *changes;
    GPtrArray *loops, *rules, *cases, *workloads, *measurements, *unmeasured, *comparisons;
};

extern const struct schema rule_schema, outcome_schema, step_schema, failure_schema, case_schema,
    case_change_schema, workload_schema, measurement_schema, unmeasured_schema, comparison_schema,
    part_schema, count_change_schema, results_schema;

/* Empty results from this machine. */
struct results *results_new(void);
void results_free(struct results *results);

/* The capabilities are left out unless it `has_capabilities`, which a server has not. */
void results_add_loop(struct results *results, const char *label,
                      const struct description *description, bool has_capabilities);

/* Gives the results a copy of every rule. */
void results_add_rules(struct results *results);

/* Each is NULL if there is none. */
const struct loop_info *results_loop(const struct results *results, const char *loop);
const struct rule *results_rule(const struct results *results, const char *id);
const struct workload_info *results_workload(const struct results *results, const char *workload);

char *results_to_json(const struct results *results);

/* An error starts with `name`. */
struct results *results_from_json(const char *name, const char *text, GError **error);

/* The same from a file; "-" is standard input. */
struct results *results_read(const char *path, GError **error);

/* Moves everything from `from`, and frees it. */
void results_absorb(struct results *into, struct results *from);

/* The same, but it fails if the two disagree on what a loop is, or both hold the same case or
 * measurement. */
bool results_merge(struct results *into, struct results *from, GError **error);

/* Whether it fails the run. */
bool case_is_unexpected(const struct case_result *result);

/* Tells figures that may be compared from those that may not. Parameters may be in any order. */
char *setting_name(const char *workload, int64_t size, const GPtrArray *parameters);
char *measurement_setting(const struct measurement *measurement);

/* For any row that has the three. */
#define SETTING_OF(row) setting_name((row)->workload, (row)->size, (row)->parameters)

#endif
