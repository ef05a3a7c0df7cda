/* Results as plain text, for the terminal and the reports. Strings are the caller's to free. */
#ifndef RESULTS_TEXT_H
#define RESULTS_TEXT_H

#include "results/report/speed-text.h"

/* What a starvation case calls the callback that must get its turn. */
#define VICTIM_LABEL "victim"

static inline const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

/* SUITE/CASE. */
char *case_full_name(const struct case_result *result);

/* How many cases a loop ran, and how they ended. */
struct tally {
    unsigned cases;
    unsigned verdicts[VERDICT_COUNT];
    unsigned layered_passes;
    unsigned known, by_design, unexpected; /* of the failures; each is counted once */
};

struct tally tally_of(const struct results *results, const char *loop);

/* Such as "40 pass (12 layered), 3 differs, 2 fail; 1 known, 1 by design, 0 unexpected". */
char *tally_sentence(struct tally tally);

/* Such as "fail (known, layered)". */
char *verdict_phrase(const struct case_result *result);

enum change_kind {
    CASE_WORSE,
    CASE_ACCEPTED, /* it got worse, and that is intended */
    CASE_BETTER,
    CHANGE_KINDS
};

extern const char *const change_kind_names[CHANGE_KINDS];
enum change_kind change_kind_of(const struct case_change *change);

/* Everything that explains a verdict, on several lines. */
char *case_explanation(const struct results *results, const struct case_result *result);

/* An order as it is printed: cut short if it is long, and "(nothing)" if it is empty. */
char *order_phrase(const char *order);

/* One event of a history, without a newline. */
char *step_line(const struct step *step);

/* A line for each loop, each main workload and each comparison. */
char *summary_of(const struct results *results);

#endif
