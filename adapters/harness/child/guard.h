/* Handles whose adapter's part can be made to fault on access, once the library has released it. */
#ifndef CHILD_GUARD_H
#define CHILD_GUARD_H

#include "adapters/harness/child/state.h"

/* A zeroed handle whose header starts a page, with `native_size` bytes after that header. It is
 * NULL once there are very many, since the kernel limits the mappings of a process. */
struct handle *guard_allocate(size_t native_size);

/* Makes the header and what follows it fault on access. The rest of the handle stays readable. */
void guard_protect(struct handle *handle);

/* The freed handle of the loop that holds that address, or NULL. A signal handler may call this. */
const struct handle *guard_find(const struct loop *loop, const void *address);

#endif
