/*
 * The longest turn among many idle timeouts. Half of the connections have traffic, which restarts
 * their timeouts, and the other half are silent. The sample ends when one timer fires, just ahead
 * of the silent ones. By then a loop must have done whatever it put off to get them in order, so a
 * timer wheel has crossed a boundary on each of its levels that held them, whatever its geometry.
 */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

#include "adapters/harness/common/clock.h"

enum {
    SPAN_MS,
    RESTARTS,
};

enum {
    SHORTEST_SPAN_MS = 30,
    TIMERS_PER_SPAN_MS = 1000,
    /* Between the timer that ends the sample and the first timeout, so that no timeout is due. */
    MARGIN_MS = 10,
};

/* A coarse clock ticks this seldom. */
#define LONGEST_TICK (10 * LC_MS)

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static lb_handles timers;
static uint64_t span_ms, earliest_end, restarts;
static uint64_t turn_began, longest_turn; /* in the thread's CPU time */
static bool is_over;

static uint64_t random_timeout(void)
{
    return (span_ms + MARGIN_MS + lb_random(bench, 0, span_ms / 2)) * LC_MS;
}

static void end_turn(void)
{
    const uint64_t now = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (now - turn_began > longest_turn)
        longest_turn = now - turn_began;
    turn_began = now;
}

static void on_traffic(void *io, unsigned events)
{
    if (is_over)
        return;
    end_turn();
    const uint64_t active = (bench->size + 1) / 2;
    for (uint64_t i = 0; i < bench->parameters[RESTARTS]; i++) {
        void *timer = lb_handle(timers, 2 * lb_random(bench, 0, active - 1));
        lb_require(bench, adapter->timer_restart(loop, timer, random_timeout()), "restart a timer");
    }
    restarts += bench->parameters[RESTARTS];
}

/* Usually the timer of the span, but after a stall a loop may run a timeout before it. */
static void on_timer(void *timer, unsigned events)
{
    if (is_over)
        return;
    is_over = true;
    end_turn();
    if (clock_now() < earliest_end)
        bench->wrong("a timer fired before its timeout");
    if (restarts == 0)
        bench->unsupported("starting the timers took longer than span-ms");
    bench->finish(restarts);
    bench->report("longest-turn", "us", (double)longest_turn / LC_US);
    bench->stop();
}

static void start(void *timer, uint64_t delay)
{
    lb_require(bench, adapter->timer_start(loop, timer, delay), "start a timer");
}

/* A descriptor that stays readable stands for the connections' traffic. */
static void begin(void)
{
    const int fd = eventfd(1, EFD_NONBLOCK);
    lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
    void *io = lb_handle_new(bench, adapter->io_size, on_traffic);
    lb_require(bench, adapter->io_start(loop, io, fd, LC_READABLE), "watch a descriptor");

    start(lb_handle_new(bench, adapter->timer_size, on_timer), span_ms * LC_MS);
    /* Scattered, as long use would leave them. */
    for (size_t i = 0; i < bench->size; i++)
        start(lb_handle(timers, lb_scatter(i, bench->size)), random_timeout());
    bench->start();
    turn_began = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    adapter = bench->adapter;
    span_ms = bench->parameters[SPAN_MS];
    if (span_ms == 0)
        span_ms = SHORTEST_SPAN_MS + bench->size / TIMERS_PER_SPAN_MS;
    earliest_end = clock_now() + span_ms * LC_MS - adapter->timer_resolution - LONGEST_TICK;
    lb_require_timers(bench, bench->size + 1);
    bench->idiom("restart", adapter->timer_restart == NULL ? "cancel and start" : NULL);
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0, on_timer);
    loop = bench->open(LB_IO, LC_ALLOWS_CACHED_TIME);
    bench->run(begin);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-stall",
        .operation =
            "restart one of many idle timeouts while the loop turns, until the first is due",
        .metric = "longest-turn",
        .size = {"timers", NULL, 100000, 1, 20000000},
        .sweeps = {{"size", {1000000}, .is_long = true}},
        .parameters = {[SPAN_MS] = {"span-ms", "until the first timeout; 0 suits the size", 0, 0,
                                    3600000},
                       [RESTARTS] = {"restarts", "in each turn", 100, 1, 1000000}},
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
