#include "adapters/harness/child/table.h"

#include <errno.h>

#include "adapters/harness/child/host.h"

static struct loop *layer;

/* ---- A layered handle holds the layer's handle. ---- */

static void on_handle(struct handle *handle, unsigned events)
{
    lc_notify(handle->data, events);
}

static int start_handle(enum capability kind, void *native)
{
    struct handle **handle = native;
    if (*handle == NULL)
        *handle = handle_new(layer, kind, on_handle, native);
    handle_start(*handle);
    return 0;
}

static int stop_handle(void *loop, void *native)
{
    return (int)handle_stop(*(struct handle **)native);
}

static int start_tick(void *loop, void *native)
{
    return start_handle(CAP_TICK, native);
}

static int start_microtask(void *loop, void *native)
{
    return start_handle(CAP_MICROTASK, native);
}

static int start_immediate(void *loop, void *native)
{
    return start_handle(CAP_IMMEDIATE, native);
}

static int start_wake(void *loop, void *native)
{
    return start_handle(CAP_WAKE, native);
}

static void send_wake(void *loop, void *native)
{
    handle_wake(*(struct handle **)native);
}

static int queue_job(void *loop, void *native)
{
    return start_handle(CAP_JOB, native);
}

/* ---- These two are what a user of the library would write, and count as native. ---- */

static int cancel_and_start(void *loop, void *timer, uint64_t delay)
{
    int answer = layer->adapter->timer_cancel(loop, timer);
    if (answer != LC_STOPPED)
        return answer < 0 ? answer : -ENOTSUP;
    return layer->adapter->timer_start(loop, timer, delay);
}

/* It follows the handle of a watcher that fires only once. */
struct watch {
    void (*notify)(void *io, unsigned events);
    int fd;
    unsigned events;
    bool wanted, armed;
};

static size_t watch_offset;

static struct watch *watch_of(void *io)
{
    return (struct watch *)(void *)((char *)io + watch_offset);
}

static int arm(void *io)
{
    struct watch *watch = watch_of(io);
    watch->armed = true;
    return layer->adapter->io_start(layer->native, io, watch->fd, watch->events);
}

static void on_one_shot(void *io, unsigned events)
{
    struct watch *watch = watch_of(io);
    watch->armed = false;
    watch->notify(io, events);
    if (watch->wanted && !watch->armed)
        host_require(arm(io), "watch a descriptor again");
}

static int start_one_shot(void *loop, void *io, int fd, unsigned events)
{
    struct watch *watch = watch_of(io);
    lc_header *header = (lc_header *)io - 1;
    *watch = (struct watch){watch->notify != NULL ? watch->notify : header->notify, fd, events,
                            .wanted = true};
    header->notify = on_one_shot;
    return arm(io);
}

static int stop_one_shot(void *loop, void *io)
{
    struct watch *watch = watch_of(io);
    bool armed = watch->armed;
    watch->wanted = watch->armed = false;
    return armed ? layer->adapter->io_stop(loop, io) : LC_STOPPED;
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
    if (table->timer_restart == NULL)
        table->timer_restart = cancel_and_start;
    if (table->traits & LC_ONE_SHOT_IO) {
        watch_offset = (table->io_size + 15) / 16 * 16;
        table->io_size = watch_offset + sizeof(struct watch);
        table->io_start = start_one_shot;
        table->io_stop = stop_one_shot;
    }
}
