/* Recording where the child crashed, for the parent's backtrace. */
#ifndef CHILD_CRASH_H
#define CHILD_CRASH_H

#include "adapters/harness/common/record.h"

/* Handles each signal of a crash for which there is no handler yet, such as a sanitizer's. The
 * handler fills in `frames`, and the child then dies of the signal. */
void crash_install_handlers(struct stack_frame frames[RECORD_FRAMES]);

/* For another handler of such a signal: fills in the frames that the signal interrupted. */
void crash_record_stack(void);

/* For a fork that has a record of its own. */
void crash_record_in(struct stack_frame frames[RECORD_FRAMES]);

#endif
