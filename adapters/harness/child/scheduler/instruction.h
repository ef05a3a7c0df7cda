/* What an x86-64 instruction can do to other threads. */
#ifndef SCHEDULER_INSTRUCTION_H
#define SCHEDULER_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>

/* False only if it certainly uses nothing but registers and its own thread's stack, and calls no
 * other library. To hold a thread before such an instruction is the same as before the next. */
bool instruction_may_be_seen(const uint8_t *code, bool rbp_is_in_stack);

#endif
