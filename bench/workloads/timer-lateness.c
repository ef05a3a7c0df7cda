/* How far from its deadline a timer fires. The ranking counts early like late, so that firing
 * early wins nothing. The two are also reported apart, where a timer that is early is 0 late. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

#include "adapters/harness/common/clock.h"

enum {
    FIRINGS,
    BUSY,
};

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static lb_handles timers;
static uint64_t *errors, *times_late, *times_early, started, fired, early, exchanges;
static uint64_t cpu_waiting; /* which leaves out the starting */

static void start(void *timer)
{
    const uint64_t delay = adapter->min_delay + lb_random(bench, 2, 3) * LC_MS;
    /* The real clock is read first. No loop's own reading can then be older. */
    *LB_DATA(uint64_t, timer) = clock_now() + delay;
    if (adapter->update_time != NULL)
        adapter->update_time(loop);
    lb_require(bench, adapter->timer_start(loop, timer, delay), "start a timer");
}

/* The starts are spread over a millisecond. Timers that restarted themselves would fall into step
 * with a loop that counts in milliseconds, and hide its rounding. */
static void start_batch(void)
{
    for (size_t i = 0; i < bench->size && started < bench->parameters[FIRINGS]; i++, started++) {
        clock_spin(lb_random(bench, 0, 2 * LC_MS / (bench->size + 1)));
        start(lb_handle(timers, i));
    }
    cpu_waiting -= clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

static void on_timer(void *timer, unsigned events)
{
    const uint64_t now = clock_now();
    uint64_t *due = LB_DATA(uint64_t, timer);
    if (*due == 0)
        bench->wrong("a timer fired twice");
    times_early[fired] = now < *due ? *due - now : 0;
    times_late[fired] = now < *due ? 0 : now - *due;
    errors[fired] = times_early[fired] + times_late[fired];
    fired++;
    early += now < *due;
    *due = 0;
    if (fired < started)
        return;
    cpu_waiting += clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (fired < bench->parameters[FIRINGS])
        start_batch();
    else
        bench->stop();
}

static void on_readable(void *io, unsigned events)
{
    const int fd = *LB_DATA(int, io);
    eventfd_t count;
    exchanges += eventfd_read(fd, &count) == 0 && eventfd_write(fd, 1) == 0;
}

static void add_load(size_t count)
{
    bench->need_descriptors(count + bench->size);
    const lb_handles busy =
        lb_handles_new(bench, count, adapter->io_size, sizeof(int), on_readable);
    for (size_t i = 0; i < count; i++) {
        void *io = lb_handle(busy, i);
        const int fd = *LB_DATA(int, io) = eventfd(1, EFD_NONBLOCK);
        lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
        lb_require(bench, adapter->io_start(loop, io, fd, LC_READABLE), "watch a descriptor");
    }
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    adapter = bench->adapter;
    const uint64_t firings = bench->parameters[FIRINGS], busy = bench->parameters[BUSY];
    /* Its timers would seem early by the age of its cached time. */
    if (adapter->now != NULL && adapter->update_time == NULL && adapter->profile != LC_PROFILE_NODE)
        bench->unsupported("the loop cannot count a delay from a fresh clock");
    bench->idiom(NULL, "on a fresh clock, and the library's finest");
    loop = bench->open(busy > 0 ? LB_IO : 0, LC_ALLOWS_CACHED_TIME | LC_NEEDS_PRECISION);
    errors = bench->allocate(firings * sizeof *errors);
    times_late = bench->allocate(firings * sizeof *times_late);
    times_early = bench->allocate(firings * sizeof *times_early);
    add_load(busy);
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, sizeof(uint64_t), on_timer);
    bench->run(start_batch);
    if (busy > 0 && exchanges == 0)
        bench->wrong("the busy descriptors were never reported");
    bench->percentiles("", errors, firings);
    bench->percentiles("late-", times_late, firings);
    bench->percentiles("early-", times_early, firings);
    bench->report("early", "%", 100 * (double)early / (double)firings);
    if (busy == 0)
        bench->report("cpu", "ns/op", (double)cpu_waiting / (double)firings);
}

#define TIMERS "timers at a time", NULL, 32, 1, 1000
#define COUNT "firings", "timers that fire in a sample", 1000, 1000, 10000000

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-lateness",
        .operation = "a timer of 2 or 3 ms on an idle loop: its distance from its deadline",
        .metric = "p50",
        .size = {TIMERS},
        .parameters = {[FIRINGS] = {COUNT}},
        .sample = sample,
    },
    {
        .contract = LB_CONTRACT,
        .name = "timer-lateness-busy",
        .operation = "the same timer, on a loop whose descriptors are always ready",
        .metric = "p50",
        .size = {TIMERS},
        .parameters = {[FIRINGS] = {COUNT}, [BUSY] = {"busy", "ready descriptors", 10, 1, 100000}},
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
