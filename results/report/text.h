/* Results as plain text, for the terminal and the reports. Strings are the caller's to free. */
#ifndef RESULTS_TEXT_H
#define RESULTS_TEXT_H

#include "results/report/speed-text.h"

struct tally {
    unsigned cases;
    unsigned verdicts[VERDICT_COUNT];
    unsigned layered_passes, known, unexpected;
};

struct tally tally_of(const struct results *results, const char *loop);

/* Such as "40 pass (12 layered), 3 differs, 1 fail (1 known)". */
char *tally_sentence(struct tally tally);

/* Such as "fail (known, layered)". */
char *verdict_phrase(const struct case_result *result);

/* Everything that explains a verdict, on several lines. */
char *case_explanation(const struct results *results, const struct case_result *result);

/* An order as it is printed: cut short if it is long, and "(nothing)" if it is empty. */
char *order_phrase(const char *order);

char *step_line(const struct step *step);

/* A line for each loop, each main workload and each comparison. */
char *summary_of(const struct results *results);

#endif
