/* Judging a change in cost. Nothing here measures. */
#ifndef ANALYSIS_GATE_H
#define ANALYSIS_GATE_H

#include "results/analysis/statistics.h"
#include "results/format/results.h"

/* The chance that any interval of one `compare` misses. It is shared out among the comparisons. */
#define GATE_ALPHA 0.01

/* However long they take. Fewer could not reach the gate's level with all workloads. */
#define GATE_FEWEST_PAIRS 16

/* The message of a comparison for which nothing had to be measured. */
#define GATE_IDENTICAL "the two builds have the same code"

/* What counts as a slowdown. A threshold is a fraction, such as 0.03. */
struct gate_policy {
    double threshold;
    GHashTable *thresholds; /* from a workload's name to its own double */
    char **warn_only;       /* the workloads whose slowdown fails nothing, or NULL */
};

/* A change is slower or faster only if the whole interval of the ratio lies past the threshold. */
enum change gate_judge(struct estimate ratio, double threshold);

/* A new comparison with the policy's terms for its workload. Its verdict is CHANGE_MISSING. */
struct comparison *gate_comparison(const struct gate_policy *policy, const char *workload);

/* Fills in the row's ratio, interval and verdict. */
void gate_record(struct comparison *row, struct estimate ratio);

/* Records what the pairs of samples so far show, and says whether that ends the comparison. It may
 * be called after each pair: `alpha` is the chance of a wrong `slower` or `faster` at any look. Any
 * other verdict has a 95% interval, which also holds at every look. */
bool gate_record_pairs(struct comparison *row, const GArray *base, const GArray *new, double alpha);

/* Adds a comparison to `into` for each loop and setting of `base`, and what a reader should know to
 * `warnings`. Each ratio is divided by the floor's, where both files have that. That correction may
 * explain a change away, but a change that only the correction shows is inconclusive. */
void gate_files(const struct results *base, const struct results *new,
                const struct gate_policy *policy, GPtrArray *into, GString *warnings);

#endif
