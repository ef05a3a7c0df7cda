/* A crashed child's stack, as text. Any thread may call this. */
#ifndef PARENT_BACKTRACE_H
#define PARENT_BACKTRACE_H

#include "adapters/harness/common/record.h"

/* A line for each frame, innermost first, in a new string; or NULL if the child recorded none.
 * Frames have their function, file and line if addr2line is installed and can find them. */
char *backtrace_describe(const struct stack_frame frames[RECORD_FRAMES]);

/* One such line. */
char *backtrace_describe_frame(const struct stack_frame *frame);

/* The offset of the innermost frame that is not libc's, or 0. */
uint64_t backtrace_site(const struct stack_frame frames[RECORD_FRAMES]);

#endif
