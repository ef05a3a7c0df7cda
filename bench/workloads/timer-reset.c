/* Moving timers that are all live and never fire, as a server does with its idle timeouts. */
#include <loopcheck/workload.h>

enum {
    SHORTEST,
    LONGEST,
};

enum {
    CHECKED_TIMERS = 8,
    MOVES_IN_A_TURN = 64, /* on a loop that answers a cancel later */
};

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static lb_handles timers;

static uint64_t random_delay(void)
{
    return lb_random(bench, bench->parameters[SHORTEST], bench->parameters[LONGEST]) * LC_MS;
}

static void *random_timer(void)
{
    return lb_handle(timers, lb_random(bench, 0, bench->size - 1));
}

static void start(void *timer, uint64_t delay)
{
    lb_require(bench, adapter->timer_start(loop, timer, delay), "start a timer");
}

static void restart(void *timer, uint64_t delay)
{
    lb_require(bench, adapter->timer_restart(loop, timer, delay), "restart a timer");
}

static void refresh_and_restart(void *timer, uint64_t delay)
{
    adapter->update_time(loop);
    restart(timer, delay);
}

static void cancel_and_start(void *timer, uint64_t delay)
{
    lb_require_stopped(bench, adapter->timer_cancel(loop, timer));
    start(timer, delay);
}

/* ---- After the timed part, a few timers show that the same call moves a timer either way. ---- */

static size_t awaited;

static void on_any_timer(void *timer, unsigned events)
{
}

static void on_postponed(void *timer, unsigned events)
{
    bench->wrong("a timer fired at the time that it had been moved from");
}

static void on_brought_forward(void *timer, unsigned events)
{
    if (--awaited == 0)
        bench->stop();
}

/* Twice, since after a stall it may be overdue in the same turn as the timers that are checked. */
static void on_deadline(void *timer, unsigned events)
{
    static bool second_time;
    if (second_time)
        bench->wrong("a timer that was brought forward did not fire");
    second_time = true;
    start(timer, 100 * LC_MS);
}

static void check(void (*move)(void *timer, uint64_t delay))
{
    const uint64_t soon = adapter->min_delay + LC_MS;
    const size_t count = bench->size < CHECKED_TIMERS ? bench->size : CHECKED_TIMERS;
    for (size_t i = 0; i < count; i++) {
        void *timer = lb_handle(timers, i * (bench->size / count));
        bool forward = i % 2 == 0;
        ((lc_header *)timer - 1)->notify = forward ? on_brought_forward : on_postponed;
        move(timer, forward ? 60 * LC_SECOND : soon);
        move(timer, forward ? 2 * soon : 60 * LC_SECOND);
        awaited += forward;
    }
    void *deadline = lb_handle_new(bench, adapter->timer_size, on_deadline);
    start(deadline, 2 * soon + 100 * LC_MS);
}

/* ---- The timed parts. Each is one callback, so no timer fires and the cached time holds. ---- */

/* Scattered, as long use would leave them. A short sample moves only some of a million timers, and
 * a loop that keeps lists would otherwise find each one's neighbours close by in memory. */
static void start_all(void)
{
    for (size_t i = 0; i < bench->size; i++)
        start(lb_handle(timers, lb_scatter(i, bench->size)), random_delay());
}

static void reset_at_random(void)
{
    start_all();
    do {
        void *timer = random_timer();
        restart(timer, random_delay());
    } while (lb_next(bench));
    check(restart);
}

static void refresh_and_reset_at_random(void)
{
    start_all();
    do {
        void *timer = random_timer();
        refresh_and_restart(timer, random_delay());
    } while (lb_next(bench));
    check(refresh_and_restart);
}

static void replace_the_oldest(void)
{
    for (size_t i = 0; i < bench->size; i++)
        start(lb_handle(timers, i), random_delay());
    size_t oldest = 0;
    do {
        cancel_and_start(lb_handle(timers, oldest), random_delay());
        oldest = oldest + 1 < bench->size ? oldest + 1 : 0;
    } while (lb_next(bench));
    check(cancel_and_start);
}

/* ---- A completion-based loop only queues a request in the call, and does the rest in its next
 * turn. Such a loop therefore turns while it is timed. ---- */

static bool cancels_later(void)
{
    void *timer = lb_handle_new(bench, adapter->timer_size, on_any_timer);
    start(timer, 60 * LC_SECOND);
    return lb_require(bench, adapter->timer_cancel(loop, timer), "cancel a timer") != LC_STOPPED;
}

static void turn(void)
{
    lb_require(bench, adapter->turn != NULL ? adapter->turn(loop, false) : -ENOTSUP, "make a turn");
}

static void on_expired(void *timer, unsigned events)
{
    start(timer, random_delay());
}

static void restart_by_cancel(void *timer, uint64_t delay)
{
    lb_require(bench, bench->cancel_and_start(loop, timer, delay), "restart a timer");
}

/* A timer whose last cancel is still outstanding waits for it, so that each move is made in full.
 */
static void move_in_full(void *timer, bool by_cancel)
{
    if (!by_cancel) {
        restart(timer, random_delay());
        return;
    }
    while (lb_require(bench, bench->cancel_and_start(loop, timer, random_delay()),
                      "restart a timer") == LC_LATER)
        turn();
}

static void move_while_turning(void (*work)(void), bool by_cancel)
{
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0, on_expired);
    start_all();
    bench->cycle = MOVES_IN_A_TURN;
    uint64_t moves = 0;
    do {
        if (work == refresh_and_reset_at_random)
            adapter->update_time(loop);
        move_in_full(work == replace_the_oldest
                         ? lb_handle(timers, lb_scatter(moves % bench->size, bench->size))
                         : random_timer(),
                     by_cancel);
        if (++moves % MOVES_IN_A_TURN == 0)
            turn();
    } while (lb_next(bench));

    /* Some of those still wait for a notice, so the check is made on new timers. */
    bench->size = CHECKED_TIMERS;
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0, on_any_timer);
    for (size_t i = 0; i < bench->size; i++)
        start(lb_handle(timers, i), 60 * LC_SECOND);
    check(by_cancel ? restart_by_cancel : restart);
    bench->run(NULL);
}

static void run(lb_bench *the_bench, unsigned flags, void (*work)(void))
{
    bench = the_bench;
    adapter = bench->adapter;
    if (bench->parameters[SHORTEST] > bench->parameters[LONGEST])
        bench->cannot("draw a delay: shortest-ms is more than longest-ms", 0);
    lb_require_timers(bench, bench->size + 1);
    const bool by_cancel = work == replace_the_oldest || adapter->timer_restart == NULL;
    loop = bench->open(0, flags);
    if (cancels_later()) {
        bench->idiom(NULL, "a turn after every 64");
        move_while_turning(work, by_cancel);
        return;
    }
    timers = lb_handles_new(bench, bench->size, adapter->timer_size, 0, on_any_timer);
    bench->run(work);
}

static const char *restart_without_a_note(const lb_bench *the_bench)
{
    return the_bench->adapter->timer_restart == NULL ? "cancel and start" : NULL;
}

static void sample_reset(lb_bench *the_bench)
{
    the_bench->idiom("restart", restart_without_a_note(the_bench));
    run(the_bench, LC_ALLOWS_CACHED_TIME, reset_at_random);
}

static void sample_reset_fresh(lb_bench *the_bench)
{
    const lc_adapter *table = the_bench->adapter;
    bool can_refresh = table->now != NULL && table->update_time != NULL;
    bool counts_from_the_call = table->now == NULL || table->profile == LC_PROFILE_NODE;
    if (the_bench->way == 0 && can_refresh) {
        the_bench->idiom(NULL, "update the loop's clock");
        the_bench->idiom("restart", restart_without_a_note(the_bench));
        run(the_bench, LC_ALLOWS_CACHED_TIME, refresh_and_reset_at_random);
    } else if (the_bench->way == 1 && counts_from_the_call) {
        the_bench->idiom(NULL, "a restart that reads the clock itself");
        run(the_bench, 0, reset_at_random);
    } else {
        the_bench->unsupported("the loop cannot count a delay from a fresh clock");
    }
}

static void sample_cancel(lb_bench *the_bench)
{
    the_bench->idiom("timer", NULL);
    run(the_bench, LC_ALLOWS_CACHED_TIME, replace_the_oldest);
}

#define DELAYS                                                                                     \
    {                                                                                              \
        [SHORTEST] = {"shortest-ms", "the shortest delay", 1000, 1, 86400000},                     \
        [LONGEST] = {"longest-ms", "the longest delay", 60000, 1, 86400000},                       \
    }

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "timer-reset",
        .operation = "restart a random live timer with a random delay, on the loop's cached time",
        .metric = "cpu",
        .size = {"timers", NULL, 1000000, 2, 20000000},
        .sweep = {10, 100, 1000, 10000, 100000},
        .parameters = DELAYS,
        .main_size = 1000000,
        .traits = LB_SLICES,
        .sample = sample_reset,
    },
    {
        .contract = LB_CONTRACT,
        .name = "timer-reset-fresh",
        .operation = "restart a random live timer with a random delay, on a fresh clock",
        .metric = "cpu",
        .size = {"timers", NULL, 100000, 2, 20000000},
        .sweep = {10},
        .parameters = DELAYS,
        .ways = 2,
        .traits = LB_SLICES,
        .sample = sample_reset_fresh,
    },
    {
        .contract = LB_CONTRACT,
        .name = "timer-cancel",
        .operation = "cancel the oldest live timer, and start one with a random delay",
        .metric = "cpu",
        .size = {"timers", NULL, 100000, 2, 20000000},
        .sweep = {10, 1000},
        .parameters = DELAYS,
        .traits = LB_SLICES,
        .sample = sample_cancel,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
