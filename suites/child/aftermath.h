/* What a call has left behind when it reports an injected failure. */
#ifndef CHILD_AFTERMATH_H
#define CHILD_AFTERMATH_H

#include "spec/history.h"

/* From now on, that is recorded before the child ends. `events` is the history. */
void aftermath_watch(const lc_adapter *adapter, struct event *events);

#endif
