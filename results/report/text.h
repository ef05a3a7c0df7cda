/* The results of cases as plain text, for the terminal and the reports. Strings are the caller's to
 * free. */
#ifndef RESULTS_TEXT_H
#define RESULTS_TEXT_H

#include "results/format/results.h"

#define PROMISE_MEANING                                                                            \
    "A promise is what the libraries' manuals or POSIX say, or what no correct program can do "    \
    "without."
#define HARDENING_MEANING                                                                          \
    "Hardening is what loopcheck asks for beyond what manuals and POSIX promise."

static inline const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

/* SUITE/CASE. */
char *case_full_name(const struct case_result *result);

/* "promise" or "hardening". */
const char *rule_kind(const struct rule *rule);

/* What that kind of rule is, as a sentence. */
const char *rule_kind_meaning(const struct rule *rule);

enum failure_kind {
    FAILURE_NONE, /* the verdict is not fail, timeout or crash */
    FAILURE_PROMISE,
    FAILURE_HARDENING,
    FAILURE_BY_DESIGN,
    FAILURE_KINDS
};

/* Such as "broken promise". FAILURE_NONE has NULL. */
extern const char *const failure_kind_names[FAILURE_KINDS];

/* Unless it is by design, a failure has the kind of the rule that it broke. One that broke none is
 * hardening only if all of its case's rules are. */
enum failure_kind failure_kind_of(const struct results *results, const struct case_result *result);

/* How many cases a loop ran, and how they ended. */
struct tally {
    unsigned cases;
    unsigned verdicts[VERDICT_COUNT];
    unsigned layered_passes;
    unsigned failures[FAILURE_KINDS];
    unsigned known[FAILURE_KINDS]; /* those of them that are listed as known deviations */
    unsigned unexpected;           /* the other failures, and the errors */
};

struct tally tally_of(const struct results *results, const char *loop);

/* Such as "fail (known, layered)". */
char *verdict_phrase(const struct case_result *result);

/* The same with the kind of a failure, such as "fail (known), missed hardening". */
char *verdict_and_kind(const struct results *results, const struct case_result *result);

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

/* A line for each loop and for its untested rules. */
char *summary_of(const struct results *results);

#endif
