/* Turns that do not block: quiet ones, or with an event every few turns. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

enum way {
    WITHOUT_WAITING,
    WITH_AN_IDLE_HOOK,
};

#include "bench/workloads/quiet.h"

enum {
    EVENT_EVERY
};

enum {
    MOST_TURNS_UNREPORTED = 100
};

static lb_bench *bench;
static void *loop;
static int last_fd;
static uint64_t event_every, turns_since_event;
static uint64_t unread;       /* events that have been written */
static uint64_t unread_turns; /* for which there have been some */

static void on_readable(void *io, unsigned events)
{
    static uint64_t spurious_calls;
    if (unread == 0)
        count_spurious_call(bench, &spurious_calls, bench->size);
    /* While it stays readable, libev would not run the idle hook. */
    eventfd_t count;
    if (eventfd_read(last_fd, &count) == 0)
        unread = unread_turns = spurious_calls = 0;
}

static void write_event(void)
{
    lb_require(bench, eventfd_write(last_fd, 1) != 0 ? -errno : 0, "write to a descriptor");
    unread++;
}

/* Counts a turn, and says whether there is to be another. One more event follows the timed part,
 * which a loop that only seemed to turn would miss. */
static bool next_turn(void)
{
    static bool wrote_last_event;
    if (unread > 0 && ++unread_turns > MOST_TURNS_UNREPORTED)
        bench->wrong("a readable descriptor was not reported for %d turns", MOST_TURNS_UNREPORTED);
    if (lb_next(bench)) {
        if (++turns_since_event == event_every) {
            turns_since_event = 0;
            write_event();
        }
        return true;
    }
    if (!wrote_last_event)
        write_event();
    wrote_last_event = true;
    return unread > 0;
}

static void on_turn(void *hook, unsigned events)
{
    if (!next_turn())
        bench->stop();
}

static void start_hook(const lc_source *hook, lb_notify_fn *notify)
{
    lb_require(bench, hook->start(loop, lb_handle_new(bench, hook->size, notify)), "start a hook");
}

static void open_loop(unsigned needs)
{
    const lc_adapter *adapter = bench->adapter;
    bench->cycle = event_every = bench->parameters[EVENT_EVERY];
    bench->need_descriptors(bench->size);
    loop = bench->open(needs | LB_IO, LC_ALLOWS_CACHED_TIME);
    for (size_t i = 0; i < bench->size; i++) {
        last_fd = eventfd(0, EFD_NONBLOCK);
        lb_require(bench, last_fd < 0 ? -errno : 0, "open a descriptor");
        void *io = lb_handle_new(bench, adapter->io_size, on_readable);
        lb_require(bench, adapter->io_start(loop, io, last_fd, LC_READABLE), "watch a descriptor");
    }
}

static void make_turns(void)
{
    int (*const turn)(void *, bool) = bench->adapter->turn;
    do
        lb_require(bench, turn(loop, false), "make a turn");
    while (next_turn());
}

static void sample_turn(lb_bench *the_bench)
{
    bench = the_bench;
    const lc_adapter *adapter = bench->adapter;
    /* libev skips its idle hook in a turn that has an event, so the hook would miscount turns. */
    const bool has_events = bench->parameters[EVENT_EVERY] > 0;
    const bool with_hook = has_events ? adapter->turn == NULL : bench->way == WITH_AN_IDLE_HOOK;
    if (with_hook ? adapter->idle.start == NULL : adapter->turn == NULL)
        bench->unsupported("the loop has neither a turn nor an idle hook");
    bench->idiom(with_hook ? "idle" : "turn", with_hook ? "an idle hook" : "a turn with no wait");
    open_loop(0);
    if (with_hook) {
        start_hook(&adapter->idle, on_turn);
        bench->run(NULL);
    } else {
        make_turns();
    }
}

static lb_handles immediates; /* two, which take turns */

static void queue_immediate(void)
{
    static size_t count;
    lb_require(bench, bench->adapter->immediate.start(loop, lb_handle(immediates, count++ % 2)),
               "start an immediate");
}

static void on_immediate(void *immediate, unsigned events)
{
    if (next_turn())
        queue_immediate();
    else
        bench->stop();
}

static void do_nothing(void *hook, unsigned events)
{
}

/* One callback after each poll needs no queue. A library's two hooks do it, and that is native. */
static void sample_chain(lb_bench *the_bench)
{
    bench = the_bench;
    const lc_adapter *adapter = bench->adapter;
    if (adapter->immediate.start == NULL && adapter->check.start && adapter->idle.start) {
        bench->idiom(NULL, "a check hook, and an idle hook that keeps poll from sleeping");
        open_loop(0);
        start_hook(&adapter->idle, do_nothing);
        start_hook(&adapter->check, on_turn);
        bench->run(NULL);
    } else {
        bench->idiom("immediate", NULL);
        open_loop(LB_IMMEDIATES);
        immediates = lb_handles_new(bench, 2, adapter->immediate.size, 0, on_immediate);
        bench->run(queue_immediate);
    }
}

#define EVENTS "event-every", "turns from one event to the next; 0 is no event", 0, 0, 1000000

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "turn",
        .operation = "one turn of the loop, kept from blocking in the library's cheapest way",
        .metric = "cpu",
        .size = {"quiet descriptors", NULL, 1, 1, 1000000},
        .parameters = {[EVENT_EVERY] = {EVENTS}},
        .sweeps = {{"event-every", .values = {1, 5, 100}},
                   {"event-every", {2, 10, 30}, .is_long = true}},
        .ways = 2,
        .main_size = 1,
        .traits = LB_SLICES,
        .sample = sample_turn,
    },
    {
        .contract = LB_CONTRACT,
        .name = "immediate-chain",
        .operation = "one turn, whose immediate queues the next",
        .metric = "cpu",
        .size = {"quiet descriptors", NULL, 1, 1, 1000000},
        .parameters = {[EVENT_EVERY] = {EVENTS}},
        .sweeps = {{"event-every", .values = {5}}, {"event-every", {1, 100}, .is_long = true}},
        .traits = LB_SLICES,
        .sample = sample_chain,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
