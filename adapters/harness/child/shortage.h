/* Telling a limit of the machine from a limit of the library, which may use the same errno. */
#ifndef CHILD_SHORTAGE_H
#define CHILD_SHORTAGE_H

#include <stdbool.h>

/* Whether the machine is to blame for a negative errno: it lacks a system call, or it
 * now refuses this process a few descriptors, some memory or a thread. */
bool shortage_explains(int error);

#endif
