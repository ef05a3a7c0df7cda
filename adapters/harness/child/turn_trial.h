/* The trial that shows whether a library's blocking turn sleeps after it has run a callback. */
#ifndef CHILD_TURN_TRIAL_H
#define CHILD_TURN_TRIAL_H

#include <loopcheck/adapter.h>

/* It opens a loop of its own. */
bool try_blocking_turn(const lc_adapter *adapter);

#endif
