/* Wake-ups. A layered one is an eventfd that the library watches. */
#ifndef CHILD_WAKE_H
#define CHILD_WAKE_H

#include "adapters/harness/child/state.h"

extern const struct source wake_source;

/* For a native or a layered one, from any thread. */
void handle_wake(struct handle *wake);

#endif
