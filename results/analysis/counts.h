/* Where two counts of the same work differ. */
#ifndef ANALYSIS_COUNTS_H
#define ANALYSIS_COUNTS_H

#include "results/format/results.h"

/* Adds a struct count_change for each of the `most` parts that changed most, or for the whole if
 * the count has no parts. Changes that are too small to matter are left out. Either measurement may
 * be NULL, and then nothing is added. */
void counts_add_changes(GPtrArray *changes, const struct measurement *before,
                        const struct measurement *after, unsigned most);

#endif
