/*
 * What a live handle takes: its own size, and its share of the loop and of all else that the
 * library allocates. malloc's count is exact, but misses a library's own allocator, its static
 * arrays and its mappings. So the count is checked against resident memory, which serves if it is
 * well above.
 */
#include <errno.h>
#include <loopcheck/workload.h>
#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "bench/workloads/quiet.h"

/* Resident memory grows by whole pages, and also by the stack and the library's own relocations. */
#define RESIDENT_SLACK (64 * 1024.0)

struct memory_use {
    double heap, resident;
};

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static int (*start_one)(void *handle);
static lb_notify_fn *on_handle;
static size_t handle_size;
static struct memory_use baseline; /* what the process would use without the loop */

static struct memory_use memory_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (struct memory_use){(double)(heap.uordblks + heap.hblkhd), (double)bench->resident()};
}

static double bytes_of_library(void)
{
    const struct memory_use now = memory_in_use();
    const double heap = now.heap - baseline.heap, resident = now.resident - baseline.resident;
    return resident > heap + RESIDENT_SLACK ? resident : heap;
}

/* The workload's own memory is no part of the library's. */
static lb_handles new_handles(size_t count, size_t size, lb_notify_fn *notify)
{
    const struct memory_use before = memory_in_use();
    const lb_handles handles = lb_handles_new(bench, count, size, 0, notify);
    const struct memory_use after = memory_in_use();
    baseline.heap += after.heap - before.heap;
    baseline.resident += after.resident - before.resident;
    return handles;
}

static void on_timer(void *timer, unsigned events)
{
    bench->wrong("a timer fired long before it was due");
}

static void on_watcher(void *io, unsigned events)
{
    static uint64_t calls;
    count_spurious_call(bench, &calls, bench->size);
}

/* A little later, for a library that puts off some of a start until it polls. */
static void on_settled(void *timer, unsigned events)
{
    const double count = (double)bench->size;
    bench->report("bytes", "B", (double)handle_size + bytes_of_library() / count);
    bench->report("resident", "B",
                  (double)handle_size + (memory_in_use().resident - baseline.resident) / count);
    bench->stop();
}

static void start_all(void)
{
    bench->report("fixed", "B", bytes_of_library());
    const lb_handles handles = new_handles(bench->size, handle_size, on_handle);
    void *timer = new_handles(1, adapter->timer_size, on_settled).first;
    for (size_t i = 0; i < bench->size; i++)
        lb_require(bench, start_one(lb_handle(handles, i)), "start a handle");
    lb_require(bench, adapter->timer_start(loop, timer, adapter->min_delay + 2 * LC_MS),
               "start a timer");
}

static int start_timer(void *timer)
{
    return adapter->timer_start(loop, timer, lb_random(bench, 50000, 60000) * LC_MS);
}

static int start_watcher(void *io)
{
    const int fd = eventfd(0, EFD_NONBLOCK);
    return fd < 0 ? -errno : adapter->io_start(loop, io, fd, LC_READABLE);
}

static void run(lb_bench *the_bench, unsigned needs)
{
    bench = the_bench;
    adapter = bench->adapter;
    prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL); /* a huge page would count as 2 MB */
    baseline = memory_in_use();
    loop = bench->open(needs, LC_ALLOWS_CACHED_TIME);
    handle_size = needs & LB_IO ? adapter->io_size : adapter->timer_size;
    start_one = needs & LB_IO ? start_watcher : start_timer;
    on_handle = needs & LB_IO ? on_watcher : on_timer;
    bench->run(start_all);
}

static void sample_timers(lb_bench *the_bench)
{
    lb_require_timers(the_bench, the_bench->size + 1);
    run(the_bench, 0);
}

static void sample_watchers(lb_bench *the_bench)
{
    the_bench->need_descriptors(the_bench->size);
    run(the_bench, LB_IO);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-memory",
        .operation = "a live timer: its handle, and its share of the loop's memory",
        .metric = "bytes",
        .size = {"timers", NULL, 10000, 1, 20000000},
        .sweep = {10},
        .sample = sample_timers,
    },
    {
        .contract = LB_CONTRACT,
        .name = "watcher-memory",
        .operation = "a live watcher: its handle, and its share of the loop's memory",
        .metric = "bytes",
        .size = {"watchers", NULL, 1000, 1, 1000000},
        .sweep = {10},
        .sample = sample_watchers,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
