#include "adapters/harness/child/table.h"

#include "adapters/harness/child/wake.h"

static struct loop *layer;

/* Where the layer steps in, the workload's handle holds a pointer to the layer's. */

static void forward_callback(struct handle *handle, unsigned events)
{
    lc_notify(handle->data, events);
}

static struct handle *handle_in(void *slot, enum kind kind)
{
    struct handle **handle = slot;
    if (*handle == NULL) {
        *handle = handle_new(layer, kind, forward_callback, slot);
        (*handle)->gets_late_notice = true;
    }
    return *handle;
}

static int start_handle(enum kind kind, void *slot)
{
    handle_start(handle_in(slot, kind));
    return 0;
}

static int stop_handle(void *loop, void *slot)
{
    return (int)handle_stop(*(struct handle **)slot);
}

static int start_tick(void *loop, void *slot)
{
    return start_handle(KIND_TICK, slot);
}

static int start_microtask(void *loop, void *slot)
{
    return start_handle(KIND_MICROTASK, slot);
}

static int start_immediate(void *loop, void *slot)
{
    return start_handle(KIND_IMMEDIATE, slot);
}

static int start_wake(void *loop, void *slot)
{
    return start_handle(KIND_WAKE, slot);
}

static void send_wake(void *loop, void *slot)
{
    handle_wake(*(struct handle **)slot);
}

static int queue_job(void *loop, void *slot)
{
    return start_handle(KIND_JOB, slot);
}

/* This is what a user of the library would write, so it counts as native. */
static int start_level_triggered(void *loop, void *slot, int fd, unsigned events)
{
    struct handle *io = handle_in(slot, KIND_WATCHER);
    io->fd = fd;
    io->argument = events;
    return handle_try_start(io);
}

void table_complete(lc_adapter *table, struct loop *loop, capabilities needs)
{
    const capabilities layered = needs & loop->support.layered;
    const size_t size = sizeof(struct handle *);
    layer = loop;

    if (layered & NEEDS(TICK)) {
        table->tick = (lc_source){size, start_tick, NULL};
        table->microtask = (lc_source){size, start_microtask, NULL};
    }
    if (layered & NEEDS(IMMEDIATE))
        table->immediate = (lc_source){size, start_immediate, stop_handle};
    if (layered & NEEDS(WAKE)) {
        table->wake = (lc_source){size, start_wake, stop_handle};
        table->wake_send = send_wake;
    }
    if (layered & NEEDS(JOB)) {
        table->job_size = size;
        table->job_queue = queue_job;
    }
    if (table->traits & LC_ONE_SHOT_IO) {
        table->io_size = size;
        table->io_start = start_level_triggered;
        table->io_stop = stop_handle;
    }
}
