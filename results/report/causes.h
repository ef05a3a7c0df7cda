/*
 * Failures, grouped by their likely cause, so that one fault is reported once however many cases it
 * breaks. Results of one loop share a cause if they have:
 *
 *   - the same entry in a list of known deviations and the same kind, or else
 *   - the same verdict and the same broken rule, for `fail` and `differs`, or else
 *   - the same verdict and the same ending, such as one signal in one function.
 */
#ifndef RESULTS_CAUSES_H
#define RESULTS_CAUSES_H

#include "results/report/matrix.h"
#include "results/report/text.h"

/* It borrows from the results. */
struct cause {
    char *description;  /* one line, such as "broke never-early" or "died of signal 11 in f" */
    GPtrArray *results; /* const struct case_result, in the order of the file */
    const struct case_result *example; /* of those of `kind`, the one with the shortest scenario */
    enum failure_kind kind;            /* a broken promise if any of the results is one */
};

/* A new array of struct cause, for the results that have this mark. A NULL `loop` is every loop.
 * Loops are in the order of the file, and each loop's most frequent cause comes first. */
GPtrArray *causes_of(const struct results *results, const char *loop, enum mark mark);

/* The lines that go ahead of the example on a terminal, in a new string. They say how many cases
 * share the cause, and name a few. There are none for a single case. */
char *cause_heading(const struct cause *cause);

#endif
