/* Lists of struct failure. */
#ifndef RESULTS_FAILURE_H
#define RESULTS_FAILURE_H

#include "results/format/results.h"

/* An empty list, which frees its failures. */
GPtrArray *failures_new(void);

/* Whether the list has one with the same rule and call, and if it is a crash, the same ending. A
 * loop can miss one deadline by failing or by timing out, so those two are alike. */
bool failures_have(const GPtrArray *failures, const struct failure *failure);

/* Adds a copy of what happened, unless failures_have it. */
void failures_add(GPtrArray *failures, const struct failure *failure);
void failures_add_all(GPtrArray *failures, const GPtrArray *more);

#endif
