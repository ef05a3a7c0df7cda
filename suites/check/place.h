/* Where a child was when it crashed or hung. */
#ifndef CHECK_PLACE_H
#define CHECK_PLACE_H

#include "spec/observations.h"

/* Such as "in the adapter's `timer_cancel`", in a new string; or NULL if the loop's thread was in
 * no call and no callback. A call that another thread was in takes the place of `run` and `turn`.
 */
char *place_describe(const struct observations *observations);

/* Whether every thread was outside the adapter, but for the loop's in `run` or `turn`. */
bool place_is_wait(const struct observations *observations);

#endif
