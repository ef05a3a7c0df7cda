/* Measurements and comparisons as plain text. Strings are the caller's to free. */
#ifndef RESULTS_SPEED_TEXT_H
#define RESULTS_SPEED_TEXT_H

#include "results/report/speed-phrases.h"

/* Such as "slower: 1.052 (1.031 to 1.074) times the cpu of libuv". */
char *comparison_sentence(const struct comparison *row);

/* Appends a line for each main workload, each missing figure and each comparison. */
void speed_summary_append(GString *text, const struct results *results);

/* Each setting's figures, and what was not measured. */
char *figures_of(const struct results *results);

#endif
