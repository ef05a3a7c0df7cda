/* The calls that the parts of the layer make to each other. */
#ifndef CHILD_LAYER_H
#define CHILD_LAYER_H

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/loop.h"

static inline bool is_native(const struct loop *loop, enum capability capability)
{
    return (loop->support.native >> capability & 1) != 0;
}

static inline bool is_among(const struct handle *handle, capabilities kinds)
{
    return (kinds >> handle->kind & 1) != 0;
}

#define TIMER_KINDS (NEEDS(TIMEOUT) | NEEDS(INTERVAL))
#define JOB_KINDS (NEEDS(JOB) | NEEDS(SLOW_JOB))
#define HOOK_KINDS (NEEDS(PREPARE) | NEEDS(CHECK) | NEEDS(BEFORE_EXIT))

/* ---- handle.c ---- */

/* A handle for the layer's own use. It is run by the library unless it is `layered`. */
struct handle *handle_new_internal(struct loop *loop, enum capability kind, bool layered,
                                   handle_fn *callback, void *data);

/* Runs a handle's callback, and the checkpoint after it. */
void handle_deliver(struct handle *handle, unsigned events);

/* ---- native.c: the adapter's members for each kind of handle ---- */

/* The adapter's part of the handle, and its size. */
static inline void *native_of(struct handle *handle)
{
    return &handle->header + 1;
}
size_t native_size(const lc_adapter *adapter, enum capability kind);

/* Returns the adapter's result. native_start_name gives the member that this calls. */
int native_start(struct handle *handle);
const char *native_start_name(const struct handle *handle);

/* Ends the child if the request is past a limit that the adapter declares. */
void native_require_within_limits(const struct handle *handle);

bool native_can_stop(const struct handle *handle);
enum lc_answer native_stop(struct handle *handle);
void native_set_ref(struct handle *handle);

/* Returns LC_STOPPED, LC_LATER or -ENOTSUP. */
int native_release(struct handle *handle);

/* ---- loop.c ---- */

/* Called when a callback has returned, and may have left nothing to wait for. */
void loop_after_callback(struct loop *loop);

/* ---- queues.c ---- */

void queues_open(struct loop *loop, capabilities needs);
void queues_add(struct handle *handle);
void queues_remove(struct handle *immediate);
void queues_checkpoint(struct loop *loop);
void queues_run_after_poll(struct loop *loop);

/* Keeps poll from sleeping for just as long as something urgent waits. */
void queues_adjust_idle(struct loop *loop);

/* ---- wake.c and pool.c ---- */

void wake_start(struct handle *wake);
void wake_stop(struct handle *wake);
void wake_send(const struct handle *wake);

void pool_queue(struct handle *job);
enum lc_answer pool_cancel(struct handle *job);

#endif
