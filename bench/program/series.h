/* The samples of one setting on one loop. Each is taken in a child of its own. */
#ifndef BENCH_SERIES_H
#define BENCH_SERIES_H

#include "adapters/harness/parent/coverage.h"
#include "adapters/harness/parent/target.h"
#include "bench/program/setting.h"
#include "results/format/results.h"

enum {
    MAX_SAMPLES = 2000
};

/* How the samples are taken. Times are in nanoseconds. */
struct pace {
    uint64_t duration;         /* of the timed part, where the workload leaves that open */
    uint64_t time_limit;       /* of a whole sample, or of a turn in one that has slices */
    bool has_slices;           /* if the workload lets itself be paused */
    struct coverage *coverage; /* to which each sample adds, or NULL */
};

struct series {
    const struct target *target;
    struct setting setting;
    struct pace pace;
    unsigned way;
    char *twin;              /* the file that stands in for the workload's, or NULL */
    GPtrArray *measurements; /* one for each metric */
    enum verdict verdict;    /* with anything but a pass, it has no figure */
    char *message;
    bool plain;        /* it is the row on read and write, beside the one on streams */
    bool is_redundant; /* it is that row, and the loop has no streams */
    bool uses_threads;
    bool too_slow; /* it timed out, though the workload's smallest size does not */
};

/* A series that has not begun. */
struct series *series_new(const struct target *target, const struct setting *setting,
                          struct pace pace);
void series_free(struct series *series);

/* Finds the loop's cheapest correct way, if the workload has several; with a partner, the one that
 * is cheapest for the two together. None of those samples is kept. */
void series_pilot(struct series *series, struct series *partner);

/* Takes a sample for each series that has not failed, in random order and all with one seed. Those
 * with slices stay alive together, and take turns. */
void series_take_round(const GPtrArray *all);

/* The same work written directly against the library, or NULL if there is no such twin. */
struct series *series_new_twin(const struct series *series);

/* Adds a sample of a metric. */
struct measurement *series_add(struct series *series, const char *metric, const char *unit,
                               double value);

/* NULL if it has no such samples. */
struct measurement *series_find(const struct series *series, const char *metric);

/* Says in the results why a series that has figures lacks this one. */
void series_publish_lack(const struct series *series, const char *metric, enum verdict verdict,
                         const char *message, struct results *results);

/* The twin must have run in the same rounds. */
void series_add_adapter_cost(struct series *series, const struct series *twin,
                             struct results *results);

/* Ends the series without a figure. It takes over the message. */
void series_fail(struct series *series, enum verdict verdict, char *message);

/* Whether it has no figure for a reason that should fail a run. */
bool series_is_broken(const struct series *series);

/* The samples of the metric that ranks the workload; NULL if there are none. */
const struct measurement *series_ranking(const struct series *series);

/* Moves its estimates into the results, or else the reason that it has none. */
void series_publish(struct series *series, struct results *results);

#endif
