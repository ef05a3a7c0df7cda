/* The checks on a results file that its schema cannot make. */
#ifndef RESULTS_CHECK_H
#define RESULTS_CHECK_H

#include "results/format/results.h"

/* Each row's loop is listed, nothing is given twice, and each estimate fits its samples. */
bool results_check(const struct results *results, GError **error);

bool results_check_no_repeats(const struct results *results, GError **error);

#endif
