/* The results of cases, arranged by loop, by rule and by suite. It borrows from the results. */
#ifndef RESULTS_MATRIX_H
#define RESULTS_MATRIX_H

#include "results/format/results.h"

/* One case on every loop. */
struct case_row {
    char *name; /* SUITE/CASE */
    const struct case_result *first;
    const struct case_result *cells[]; /* by column; NULL where a loop did not run the case */
};

/* The cases of a suite, or those that name a rule or in which it was broken. */
struct case_group {
    const char *name;        /* NULL for the cases that name no rule */
    const char *rule_id;     /* NULL for a suite */
    const struct rule *rule; /* NULL for a suite, and if the results lack the rule's text */
    GPtrArray *cases;        /* struct case_row */
};

struct matrix {
    GPtrArray *loops;          /* struct loop_info, one for each column: those that ran a case */
    GPtrArray *cases;          /* struct case_row */
    GPtrArray *rules, *suites; /* struct case_group */
    GHashTable *cases_by_name;
};

struct matrix matrix_of(const struct results *results);
void matrix_clear(struct matrix *matrix);

static inline const struct loop_info *matrix_loop(const struct matrix *matrix, guint column)
{
    return matrix->loops->pdata[column];
}

/* The name is SUITE/CASE. NULL if there is none. */
const struct case_row *matrix_case(const struct matrix *matrix, const char *name);

/* What a result says about one rule. A later mark is worse than an earlier one. */
enum mark {
    MARK_NOT_RUN,
    MARK_UNSUPPORTED,
    MARK_OTHER_RULE, /* the run broke another rule, and so says nothing about this one */
    MARK_PASS,
    MARK_DIFFERS,
    MARK_BY_DESIGN,
    MARK_KNOWN,
    MARK_UNEXPECTED,
    MARK_COUNT
};

/* With a NULL `rule`, this is the mark of the case as a whole. */
enum mark mark_of(const struct case_result *result, const char *rule);

/* The result of a loop that has the worst mark in a group, or NULL, and how many have that mark. */
struct worst_mark {
    enum mark mark;
    const struct case_result *example;
    unsigned count, layered;
};

struct worst_mark worst_mark_of(const struct case_group *group, guint column);

#endif
