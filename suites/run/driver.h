/* JavaScript runtimes as loops. js/runtime.cjs interprets a scenario on them. */
#ifndef RUN_DRIVER_H
#define RUN_DRIVER_H

#include "adapters/harness/parent/target.h"
#include "spec/lang/program.h"

const char *const *driver_names(void);

/* Opens any loop that loopcheck can run: a runtime, or else an adapter. */
struct target *loop_target_open(const char *text, GError **error);

static inline bool is_driver(const struct target *target)
{
    return target->setup.adapter == NULL;
}

/* Serves the request in the child's record, as the host would. */
void driver_run(struct child *child, const struct target *target, const struct program *program,
                uint64_t time_limit);

#endif
