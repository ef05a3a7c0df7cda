/* A layered pool: one queue, one lock, and a wake-up while a loop has jobs outstanding. */
#ifndef CHILD_POOL_H
#define CHILD_POOL_H

#include "adapters/harness/child/state.h"

extern const struct source pool_source;

#endif
