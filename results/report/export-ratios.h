/* Each loop's cost as a ratio to another's, for scripts that hold a loop to a target. */
#ifndef RESULTS_EXPORT_RATIOS_H
#define RESULTS_EXPORT_RATIOS_H

#include "results/format/results.h"

/* CSV in a new string, with a row for each measurement. It is divided by that of the loop `base`,
 * or if `base` is NULL, by the lowest native one of another library. */
char *export_ratios(const struct results *results, const char *base);

#endif
