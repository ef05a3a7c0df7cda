/* A sound history, put into words. Strings are the caller's to free. */
#ifndef CHECK_TRACE_H
#define CHECK_TRACE_H

#include "results/format/results.h"
#include "suites/check/finding.h"

/* The labels that were logged, joined by spaces. NULL if that is more than `limit` bytes. */
char *trace_order(const struct program *program, struct history history, size_t limit);

/* A row for each callback. The row of a finding, which may be NULL, is marked. */
char *trace_table(const struct program *program, struct history history,
                  const struct finding *finding);

/* Adds a struct step for each event, up to `limit` of them, keeping those that lead to `focus`. */
void trace_steps(const struct program *program, struct history history, uint32_t focus,
                 uint32_t limit, GPtrArray *steps);

/* How long the callback that logs `victim` first had to wait, or NULL if there was none. */
char *trace_victim(const struct program *program, struct history history);

#endif
