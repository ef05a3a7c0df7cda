/* The linker sends every call that can fail through here, to be counted and made to fail. */
#ifndef FAULTS_H
#define FAULTS_H

#include <stddef.h>

/* Makes the nth call from now fail, counting from 1; with a name, the nth call of that function.
 * Calls on all threads count, and in children forked afterwards. */
void fail_call(const char *name, long nth);

/* Makes the next call of a function fail with this errno, in place of its usual one. */
void fail_next_call_with(const char *name, int error);

/* Ends that, and gives the name of the function that failed, or NULL. The name is empty if the
 * call was one that cannot fail. */
const char *stop_failing(void);

/* The negative errno of the last call that was made to fail. */
int injected_error(void);

/* The name of each function that can be made to fail, and then NULL. */
const char *fallible_call(size_t index);

/* Totals since the test began. */
long allocations(void);
long polls(void); /* calls of epoll_wait, and into io_uring */

#endif
