/* Layered ticks, microtasks, immediates and close callbacks: what Node builds on libuv. */
#ifndef CHILD_QUEUES_H
#define CHILD_QUEUES_H

#include "adapters/harness/child/state.h"

extern const struct source queues_source;

void queues_open(struct loop *loop, capabilities needs);
void queues_checkpoint(struct loop *loop);
void queues_run_after_poll(struct loop *loop);

#endif
