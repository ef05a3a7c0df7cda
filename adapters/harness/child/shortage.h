/* Shortages of resources: telling the machine's from the library's, and making one on purpose. */
#ifndef CHILD_SHORTAGE_H
#define CHILD_SHORTAGE_H

#include <stdbool.h>

/* Whether the machine is to blame for a negative errno: it lacks a system call, or it
 * now refuses this process a few descriptors, some memory or a thread. */
bool shortage_explains(int error);

/* Lowers the limit on descriptors, so that only that many more can be opened. */
void shortage_limit_descriptors(unsigned free_count);

/* That limit does not hold for a descriptor that the harness opens between these two calls. Any
 * thread may make them, and they leave errno as it is. */
void shortage_lift(void);
void shortage_restore(void);

#define WITHOUT_SHORTAGE(call)                                                                     \
    ({                                                                                             \
        shortage_lift();                                                                           \
        const __auto_type taken = (call);                                                          \
        shortage_restore();                                                                        \
        taken;                                                                                     \
    })

#endif
