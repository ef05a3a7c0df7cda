/* What the results say, as every report and summary puts it. Strings are the caller's to free. */
#ifndef RESULTS_DIGEST_H
#define RESULTS_DIGEST_H

#include "results/analysis/ranking.h"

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

/* Such as "slower: 1.052 (1.031 to 1.074) times the cpu of libuv". */
char *comparison_sentence(const struct comparison *row);

/* A line for each loop, each main workload and each comparison. */
char *summary_of(const struct results *results);

/* Each contest's figures as plain text, and what was not measured. */
char *figures_of(const struct results *results);

#endif
