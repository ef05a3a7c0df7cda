/* Measurements that may be compared, and how they rank. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "results/analysis/statistics.h"
#include "results/format/results.h"

/* The row of bare system calls. It is shown beside the loops, and never ranked. */
#define FLOOR_NAME "floor"

/* The metrics that come from a workload's direct twin. */
#define METRIC_DIRECT "direct"
#define METRIC_ADAPTER_COST "adapter-cost"

/* Counts for each operation. The parts of `calls` are named "CALLER → FUNCTION". */
#define METRIC_SYSCALLS "syscalls"
#define METRIC_ALLOCATIONS "allocations"
#define METRIC_INSTRUCTIONS "instructions"
#define METRIC_CALLS "calls"

/* It ends the label of the row that runs a loop on plain read and write. */
#define PLAIN_SUFFIX " (plain)"

/* How many cores a sample may use. A setting without it uses all. */
#define PARAMETER_CORES "cores"

/* Two costs are equal if their ratio is shown to lie within this of 1. The layout of the code in
 * memory alone can move a figure by several per cent. */
#define EQUAL_MARGIN 0.05

/* The measurements of one setting. It borrows them from the results. */
struct ranking {
    char *setting;
    GPtrArray *rows;    /* const struct measurement on the ranking metric, the lowest first */
    GPtrArray *all;     /* those of every metric */
    GPtrArray *metrics; /* one of them for each metric, the ranking one first */
    GPtrArray *lacks;   /* const struct unmeasured: the loops that have no figure at all */
    GHashTable *index;
};

/* A new array of struct ranking, in the order of the file. */
GPtrArray *rankings_of(const struct results *results);

/* Any row tells a ranking's workload, size, parameters, metric and unit. */
static inline const struct measurement *ranking_first(const struct ranking *ranking)
{
    return ranking->rows->pdata[0];
}

/* A NULL `loop` is any. NULL if there is no such measurement. */
const struct measurement *ranking_find(const struct ranking *ranking, const char *loop,
                                       const char *metric);

/* Two builds or two settings of a loop have different labels, and the same library. */
const char *library_of(const struct results *results, const struct measurement *row);

bool is_floor_row(const struct results *results, const struct measurement *row);

/* Native, not the floor, and with an interval. */
bool is_ranked(const struct results *results, const struct measurement *row);

/* One figure as a multiple of another, with its 95% interval, from their samples round by round. */
struct estimate ratio_of(const struct measurement *over, const struct measurement *under);

/* CHANGE_SAME if the interval lies within EQUAL_MARGIN of 1. CHANGE_SLOWER or CHANGE_FASTER if it
 * excludes 1 and the ratio is past the margin. Otherwise it is too noisy to tell, which is
 * CHANGE_INCONCLUSIVE. */
enum change ratio_outcome(struct estimate ratio);

/* It goes by their ratio, which is sharper than their medians. `one` may be NULL. */
const struct measurement *cheaper_of(const struct measurement *one,
                                     const struct measurement *other);

/* The cheapest ranked row, and its closest rival. That is a row of another library, unless there is
 * no other library. Without a `rival` there is no ranking. */
struct standing {
    const struct measurement *best, *rival;
    struct estimate ratio; /* the rival's cost over the best's */
    /* CHANGE_SLOWER if every rival is, CHANGE_SAME if one is equal, or else CHANGE_INCONCLUSIVE. */
    enum change outcome;
};

/* Rows of the library `left_out` take no part; it may be NULL. */
struct standing standing_of(const struct results *results, const struct ranking *ranking,
                            const char *left_out);

#endif
