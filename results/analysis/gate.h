/* Judging a change in cost. Nothing here measures. */
#ifndef ANALYSIS_GATE_H
#define ANALYSIS_GATE_H

#include "results/analysis/statistics.h"
#include "results/format/results.h"

/* The chance that any interval of one `compare` misses. It is shared out among the comparisons. */
#define GATE_ALPHA 0.01

/* `change` is the logarithm of the ratio of costs, and `threshold` a fraction, such as 0.03. */
enum change gate_judge(struct estimate change, double threshold);

/* Fills in the row's ratio, interval and verdict. */
void gate_record(struct comparison *row, struct estimate change, double threshold);

/* Adds a comparison to `into` for each loop and setting of `base`, and what a reader should know to
 * `warnings`. Each ratio is divided by the floor's, where both files have that. */
void gate_files(const struct results *base, const struct results *new, double threshold,
                GPtrArray *into, GString *warnings);

#endif
