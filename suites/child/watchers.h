/* The statements for watchers of descriptors. */
#ifndef CHILD_WATCHERS_H
#define CHILD_WATCHERS_H

#include "suites/child/object.h"

statement_fn do_io, do_watch, do_watch_file, do_watch_same, do_watch_reuse, do_want;

/* As `inspect` of struct callback_hooks. It drops a spurious call, and reads one byte if the
 * watcher has a peer. */
bool watchers_inspect(struct handle *watcher, unsigned *outcome);

/* Those of its events that are ready now, by poll(2), with LC_HANGUP and LC_ERROR. */
unsigned readiness_of(const struct handle *watcher);

/* Closes the descriptors of the last `io` statements. */
void watchers_finish(void);

#endif
