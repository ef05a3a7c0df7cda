/* The handles that the library runs and that use lc_notify: which member serves each kind. */
#ifndef CHILD_NATIVE_H
#define CHILD_NATIVE_H

#include "adapters/harness/child/state.h"

/* A start ends the child if the request is past a limit that the adapter declares. */
extern const struct source native_source;

/* The member that starts it. */
const char *native_start_name(const struct handle *handle);

void native_restart(struct handle *timer);

#endif
