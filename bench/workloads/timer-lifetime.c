/* Idle timeouts from start to end. The loop turns meanwhile and every timer fires, so this also
 * counts what a loop puts off: a restart that only takes a note, or a wheel's cascades. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

#include "adapters/harness/common/clock.h"

enum {
    TIMEOUT_MS,
    RESTARTS,
};

enum {
    RESTARTS_IN_A_TURN = 1000
};

/* A coarse clock ticks this seldom. */
#define LONGEST_TICK (10 * LC_MS)

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static lb_handles timers;
static uint64_t timeout, restarts_left, live;
static uint64_t earliest; /* that any timer may fire; 0 once one has */

static void on_spent_timer(void *timer, unsigned events)
{
    bench->wrong("a timer fired twice");
}

/* A timer's callback also says whether it is live, so that no more memory is touched. */
static lb_notify_fn **callback_of(void *timer)
{
    return &((lc_header *)timer - 1)->notify;
}

static void on_timer(void *timer, unsigned events)
{
    if (earliest != 0 && clock_now() < earliest)
        bench->wrong("a timer fired before its timeout");
    earliest = 0;
    *callback_of(timer) = on_spent_timer;
    if (--live == 0 && restarts_left == 0) {
        bench->finish(bench->size);
        bench->stop();
    }
}

static void start(void *timer, uint64_t delay)
{
    live++;
    *callback_of(timer) = on_timer;
    lb_require(bench, adapter->timer_start(loop, timer, delay), "start a timer");
}

static void restart(void *timer)
{
    if (*callback_of(timer) != on_spent_timer)
        lb_require(bench, adapter->timer_restart(loop, timer, timeout), "restart a timer");
    else
        start(timer, timeout);
}

static void on_traffic(void *io, unsigned events)
{
    if (restarts_left == 0) /* the last notice of a watcher that does not stop at once */
        return;
    for (unsigned i = 0; i < RESTARTS_IN_A_TURN && restarts_left > 0; i++, restarts_left--)
        restart(lb_handle(timers, lb_random(bench, 0, bench->size - 1)));
    if (restarts_left == 0)
        lb_require(bench, adapter->io_stop(loop, io), "stop a watcher");
}

static void start_all(void)
{
    bench->start();
    /* This one fires early in a loop that ignores a restart. */
    start(lb_handle(timers, 0), adapter->min_delay + LC_MS);
    restart(lb_handle(timers, 0));
    for (size_t i = 1; i < bench->size; i++)
        start(lb_handle(timers, i), timeout);
}

/* A descriptor that stays readable stands for the connections' traffic. */
static void begin(void)
{
    const int fd = eventfd(1, EFD_NONBLOCK);
    lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
    void *io = lb_handle_new(bench, adapter->io_size, on_traffic);
    lb_require(bench, adapter->io_start(loop, io, fd, LC_READABLE), "watch a descriptor");
    start_all();
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    adapter = bench->adapter;
    timeout = bench->parameters[TIMEOUT_MS] * LC_MS;
    restarts_left = bench->size * bench->parameters[RESTARTS];
    earliest = clock_now() + timeout - adapter->timer_resolution - LONGEST_TICK;
    lb_require_timers(bench, bench->size);
    bench->idiom("restart", adapter->timer_restart == NULL ? "cancel and start" : NULL);
    bench->idiom("few-delays", NULL);
    loop = bench->open(LB_IO, LC_ALLOWS_CACHED_TIME | LC_FEW_DELAYS);
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0, on_spent_timer);
    bench->run(begin);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-lifetime",
        .operation = "start a timeout, restart it a few times while the loop turns, and run it",
        .metric = "cpu",
        .size = {"timers", NULL, 10000, 1, 20000000},
        .parameters = {[TIMEOUT_MS] = {"timeout-ms", "the one delay of all timers", 50, 20, 60000},
                       [RESTARTS] = {"restarts", "of a timer, on average", 4, 1, 1000000}},
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
