/* Drivers: programs in any language that interpret a scenario on their own loop, and write its
 * history. spec/drivers.md describes the protocol. */
#ifndef RUN_DRIVER_H
#define RUN_DRIVER_H

#include "adapters/harness/parent/manifest.h"
#include "suites/run/setup.h"

/* Opens any loop that loopcheck can run: a driver, or else an adapter. */
struct target *loop_target_open(const char *text, GError **error);

/* Whether the statement is optional, and the loop is a driver that does not have it. */
bool driver_lacks(const struct target *target, enum op op);

/* Serves the request in the child's record, as an adapter's child would: it leaves the history in
 * the record, and sets the child's ending and message. */
void driver_run(struct child *child, const struct target *target, const struct program *program,
                uint64_t time_limit);

#endif
