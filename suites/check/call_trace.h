/* A run's calls to the adapter and its callbacks, put into words. Strings are the caller's to free.
 */
#ifndef CHECK_CALL_TRACE_H
#define CHECK_CALL_TRACE_H

#include <glib.h>

#include "spec/observations.h"

/* Such as "in the adapter's `timer_cancel`", or NULL if the loop's thread was in no call and no
 * callback. A call that another thread was in takes the place of `run` and `turn`. */
char *call_trace_place(const struct observations *observations);

/* Whether every thread was outside the adapter, but for the loop's in `run` or `turn`. */
bool call_trace_was_waiting(const struct observations *observations);

/* A row for each entry of the log. */
char *call_trace_table(const struct observations *observations);

/* Adds a struct step for each of the last `limit` entries. */
void call_trace_steps(const struct observations *observations, uint32_t limit, GPtrArray *steps);

#endif
