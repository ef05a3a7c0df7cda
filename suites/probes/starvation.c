/* Sources that are always ready, each beside a victim. */
#include <errno.h>
#include <sys/resource.h>

#include "suites/child/probe.h"

enum {
    VICTIM_COMES_AT = 5, /* links into the flood */
    MANY = 1500,         /* libuv takes 1024 from one poll, and most others fewer */
};

static struct {
    void (*start_victim)(struct loop *loop);
    struct handle *source;
    unsigned links, links_waited;
    uint64_t ready_at; /* of the victim, or 0 */
    bool victim_ran;
} flood;

static void on_victim(struct handle *victim, unsigned events)
{
    require_right_thread(victim, events);
    probe_note("the victim waited %u links, %.3f ms", flood.links_waited,
               in_ms(clock_now() - flood.ready_at));
    flood.victim_ran = true;
    handle_stop(victim);
    handle_stop(flood.source);
}

static void ready_watcher(struct loop *loop)
{
    watch(loop, ready_descriptor(), LC_READABLE, on_victim, NULL);
    flood.ready_at = clock_now();
}

static void due_timer(struct loop *loop)
{
    after(loop, LC_MS, on_victim, NULL);
    sleep_for(12 * LC_MS + loop->adapter->timer_resolution); /* past a tick of any coarse clock */
    flood.ready_at = clock_now();
}

static void sent_wake_up(struct loop *loop)
{
    handle_wake(start(loop, CAP_WAKE, on_victim, NULL));
    flood.ready_at = clock_now();
}

static void idle_hook(struct loop *loop)
{
    start(loop, CAP_IDLE, on_victim, NULL);
    flood.ready_at = clock_now();
}

static void on_link(struct handle *source, unsigned events)
{
    flood.source = source;
    if (++flood.links == VICTIM_COMES_AT) {
        flood.start_victim(source->loop);
    } else if (flood.ready_at != 0) {
        flood.links_waited++;
        uint64_t waited = clock_now() - flood.ready_at;
        probe_require(flood.links_waited <= STARVING_LINKS,
                      "the victim was ready, yet had not run after %u links, %.3f ms",
                      flood.links_waited - 1, in_ms(waited));
    }
}

static void run_flood(struct loop *loop, void (*start_victim)(struct loop *))
{
    flood.start_victim = start_victim;
    loop_run(loop);
    if (!flood.victim_ran)
        probe_fail("runs-once", "the loop ended after %u links, without the victim", flood.links);
}

static void flood_of_input(struct loop *loop, void (*start_victim)(struct loop *))
{
    watch(loop, ready_descriptor(), LC_READABLE, on_link, NULL);
    run_flood(loop, start_victim);
}

PROBE("starvation", flooding_descriptor_yields_to_a_wake_up, "no-starvation",
      "A descriptor that is always ready does not hold back a wake-up", NEEDS(IO) | NEEDS(WAKE))
{
    flood_of_input(loop, sent_wake_up);
}

PROBE("starvation", flooding_descriptor_yields_to_an_idle_hook, "idle-and-prepare",
      "An idle hook runs in each turn, also when the loop is never idle", NEEDS(IO) | NEEDS(IDLE))
{
    flood_of_input(loop, idle_hook);
}

static void restarts_itself(struct handle *timer, unsigned events)
{
    on_link(timer, events);
    handle_start_timer(timer, 0);
}

PROBE("starvation", zero_delay_timers_yield_to_an_idle_hook, "idle-and-prepare",
      "An idle hook runs between the links of a timer that restarts with no delay", NEEDS(IDLE))
{
    after(loop, 0, restarts_itself, NULL);
    run_flood(loop, idle_hook);
}

PROBE("starvation", idle_hook_yields_to_io, "no-starvation",
      "A loop that an idle hook keeps busy still polls", NEEDS(IDLE) | NEEDS(IO))
{
    start(loop, CAP_IDLE, on_link, NULL);
    run_flood(loop, ready_watcher);
}

static void *sends(void *wake)
{
    handle_wake(wake);
    return NULL;
}

/* Waiting for the sender makes certain what a fast thread would otherwise do only by luck. */
static void is_woken_again(struct handle *wake, unsigned events)
{
    on_link(wake, events);
    pthread_join(start_thread(sends, wake), NULL);
}

static void wakes_itself(struct handle *wake, unsigned events)
{
    on_link(wake, events);
    handle_wake(wake);
}

PROBE("starvation", flood_of_wake_ups_yields_to_a_timer, "no-starvation",
      "A thread that sends a wake-up during each callback does not hold back a due timer",
      NEEDS(WAKE), .if_hung = "wake-up")
{
    handle_wake(start(loop, CAP_WAKE, is_woken_again, NULL));
    run_flood(loop, due_timer);
}

PROBE("starvation", self_sent_wake_ups_yield_to_io, "no-starvation",
      "A wake-up that sends itself again lets I/O in", NEEDS(WAKE) | NEEDS(IO),
      .if_hung = "wake-up")
{
    handle_wake(start(loop, CAP_WAKE, wakes_itself, NULL));
    run_flood(loop, ready_watcher);
}

static unsigned served;

static void counts_calls(struct handle *io, unsigned events)
{
    unsigned *calls = io->data;
    if (++*calls == 1 && ++served == MANY)
        loop_stop(io->loop);
    probe_require(*calls <= STARVING_LINKS || served == MANY,
                  "one watcher had %d calls while %u others had none", STARVING_LINKS,
                  MANY - served);
}

PROBE("starvation", more_ready_descriptors_than_one_poll_returns, "no-starvation accepts-work",
      "Each of 1,500 descriptors that stay ready gets its call", NEEDS(IO) | NEEDS(STOP))
{
    static unsigned calls[MANY];
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < MANY + 100)
        host_fail(-EMFILE, "open %d descriptors; see `ulimit -n`", MANY + 100);
    for (unsigned i = 0; i < MANY; i++)
        watch(loop, ready_descriptor(), LC_READABLE, counts_calls, &calls[i]);
    loop_run(loop);
    probe_require(served == MANY, "the run ended when %u had been called", served);
}
