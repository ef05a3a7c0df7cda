/* Making one of the library's system calls fail. This works on either clock. */
#ifndef SIMULATION_INJECTION_H
#define SIMULATION_INJECTION_H

#include <stdbool.h>

#include "spec/conditions.h"

#define MAY_FAIL(name) (1U << INJECTION_##name)

/* Fails the library's call with that number, counting from 1 among those that can fail in that way.
 * io_uring is instead refused throughout, by a seccomp filter, since liburing bypasses libc. */
void injection_start(enum injection kind, unsigned number);

/* For a function that replaces libc's. `kinds` has MAY_FAIL for each error that its man page
 * allows. If this call is to fail, it sets errno and returns true. */
bool injection_fails(const char *call, unsigned kinds);

#endif
