/* The calls that the parts of the layer make to each other. */
#ifndef CHILD_LAYER_H
#define CHILD_LAYER_H

#include "adapters/harness/child/loop.h"

static inline bool is_native(const struct loop *loop, enum capability capability)
{
    return (loop->support.native >> capability & 1) != 0;
}

/* An handle that the library runs, or else the layer, whatever the loop's support for its kind. */
struct handle *handle_new_as(struct loop *loop, enum capability kind, bool layered,
                             handle_fn *callback, void *data);

/* Runs an handle's callback, and the checkpoint after it. */
void handle_deliver(struct handle *handle, unsigned events);

/* Called when a callback has returned, and may have left nothing to wait for. */
void loop_after_callback(struct loop *loop);

void queues_open(struct loop *loop, capabilities needs);
void queues_close(struct loop *loop);
void queues_add(struct handle *handle);
void queues_remove(struct handle *immediate);
void queues_checkpoint(struct loop *loop);
void queues_run_after_poll(struct loop *loop);

/* Keeps poll from sleeping for just as long as something urgent waits. */
void queues_adjust_idle(struct loop *loop);

void wake_start(struct handle *wake);
void wake_stop(struct handle *wake);
void wake_send(const struct handle *wake);

void pool_queue(struct handle *job);
enum lc_answer pool_cancel(struct handle *job);

#endif
