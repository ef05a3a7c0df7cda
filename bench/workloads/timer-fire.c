/* Starting many timers at once, and running them all. */
#include <loopcheck/workload.h>

#include "adapters/harness/common/clock.h"

enum {
    LONGEST,
    REPEAT,
};

/* A coarse clock ticks this seldom. */
#define LONGEST_TICK (10 * LC_MS)

static lb_bench *bench;
static void *loop;
static lb_handles timers;
static uint64_t waiting, longest_delay;

/* Of the timers that have yet to fire. It shows a swap without touching more memory. */
static uintptr_t sum_of_addresses;

static void start_all(void);

static void on_timer(void *timer, unsigned events)
{
    sum_of_addresses -= (uintptr_t)timer;
    if (--waiting == 0) {
        bench->finish(bench->size);
        bench->stop();
    }
}

static void on_repeated_timer(void *timer, unsigned events)
{
    sum_of_addresses -= (uintptr_t)timer;
    if (--waiting > 0)
        return;
    bool goes_on = sum_of_addresses == 0;
    for (size_t i = 0; i < bench->size; i++)
        goes_on = lb_next(bench) && goes_on;
    if (goes_on)
        start_all();
    else
        bench->stop();
}

static void start_all(void)
{
    waiting = bench->size;
    if (bench->parameters[REPEAT] == 0)
        bench->start();
    for (size_t i = 0; i < bench->size; i++) {
        void *timer = lb_handle(timers, i);
        uint64_t delay = lb_random(bench, 1, bench->parameters[LONGEST]) * LC_MS;
        longest_delay = delay > longest_delay ? delay : longest_delay;
        sum_of_addresses += (uintptr_t)timer;
        lb_require(bench, bench->adapter->timer_start(loop, timer, delay), "start a timer");
    }
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    const lc_adapter *adapter = bench->adapter;
    lb_require_timers(bench, bench->size);
    bench->idiom("timer", NULL);
    const uint64_t began = clock_now();
    loop = bench->open(0, LC_ALLOWS_CACHED_TIME);
    bench->cycle = bench->size;
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0,
                            bench->parameters[REPEAT] > 0 ? on_repeated_timer : on_timer);
    bench->run(start_all);
    if (sum_of_addresses != 0)
        bench->wrong("the timers did not each fire once");
    if (clock_now() - began + adapter->timer_resolution + LONGEST_TICK < longest_delay)
        bench->wrong("the timers had all fired before the last was due");
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-fire",
        .operation = "start a timer with a random delay, and run it",
        .metric = "cpu",
        .size = {"timers", NULL, 100000, 1, 20000000},
        .sweep = {10, 10000},
        .parameters = {[LONGEST] = {"longest-ms", "the longest delay", 200, 1, 60000},
                       [REPEAT] = {"repeat", "with 1, all start again when the last has run", 0, 0,
                                   1}},
        .sweeps = {{"longest-ms", {20}, .size = 10000},
                   {"size", {100, 1000, 1000000}, .is_long = true},
                   {"longest-ms", {2000}, .is_long = true}},
        .main_size = 100000,
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
