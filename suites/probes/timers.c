/* Timers: restarting with another delay, using a handle again, and very many at once. */
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "suites/child/probe.h"

PROBE("timers", restart_with_a_shorter_delay, "timer-refresh",
      "A timer of an hour that is restarted with 2 ms runs then, and only then", NEEDS(RESTART))
{
    handle_restart_timer(after(loop, 3600 * LC_SECOND, logs, "timer"), 2 * LC_MS);
    loop_run(loop);
    probe_expect("timer");
}

PROBE("timers", restart_with_a_longer_delay, "timer-refresh",
      "A timer of 1 ms that is restarted with an hour loses its first deadline", NEEDS(RESTART))
{
    struct handle *timer = after(loop, LC_MS, logs, "timer");
    handle_restart_timer(timer, 3600 * LC_SECOND);
    after(loop, 15 * LC_MS, stops_other, timer);
    loop_run(loop);
    probe_expect("");
}

PROBE("timers", handle_is_used_again, "runs-once",
      "A timer's handle can be started again after it was cancelled, and after it has run", 0)
{
    struct handle *timer = after(loop, 3600 * LC_SECOND, logs, "timer");
    handle_stop(timer);
    for (int use = 0; use < 2; use++) {
        handle_start_timer(timer, LC_MS);
        loop_run(loop);
    }
    probe_expect("timer timer");
}

enum {
    MANY = 100000,
    DELAYS = 300,
    GROWTH = 4, /* from one round to the next */
};

/* If the work is quadratic, the next round then takes 2.4 s of processor time at most. */
#define ROUND_BUDGET (150 * LC_MS)

static struct numbered_timer {
    struct handle *timer;
    uint64_t due, due_by_loop; /* on the real clock and on the loop's */
    bool ran, cleared;
} many[MANY];

static void on_numbered(struct handle *timer, unsigned events)
{
    struct numbered_timer *numbered = timer->data;
    uint64_t slack = timer->loop->adapter->timer_resolution;
    if (numbered->cleared || numbered->ran)
        probe_fail(numbered->ran ? "runs-once" : "cleared-never-runs",
                   "timer %td ran after it had %s", numbered - many,
                   numbered->ran ? "run" : "been cleared");
    if (clock_now() + slack < numbered->due &&
        loop_now(timer->loop) + slack < numbered->due_by_loop)
        probe_fail("never-early", "timer %td ran %.3f ms early", numbered - many,
                   in_ms(numbered->due - clock_now()));
    numbered->ran = true;
}

static size_t count; /* of this round's timers */

static int lowest_free_descriptor(void)
{
    const int fd = quiet_descriptor();
    close(fd);
    return fd;
}

static void starts_many(struct handle *first, unsigned events)
{
    const int lowest = lowest_free_descriptor();
    for (size_t i = 0; i < count; i++) {
        uint64_t delay = (1 + i * 7919 % (DELAYS * count / MANY)) * LC_MS;
        many[i] =
            (struct numbered_timer){NULL, clock_now() + delay, loop_now(first->loop) + delay, 0, 0};
        many[i].timer = after(first->loop, delay, on_numbered, &many[i]);
    }
    *(bool *)first->data = lowest_free_descriptor() - lowest >= (int)count / 2;
    for (size_t i = 0; i < count; i += 3)
        many[i].cleared = handle_stop(many[i].timer) == LC_STOPPED;
}

/* Returns why the next round would be too large for this loop on this machine, or NULL. A list of
 * timers is legal and would take minutes, and so is a descriptor for each timer. */
static const char *run_round(struct loop *loop)
{
    const uint64_t began = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    bool takes_descriptors = false;
    after(loop, LC_MS, starts_many, &takes_descriptors);
    loop_run(loop);
    for (size_t i = 0; i < count; i++)
        probe_require(many[i].ran || i % 3 == 0, "timer %zu of %zu never ran", i, count);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (takes_descriptors && files.rlim_cur < (GROWTH + 1) * count)
        return "each takes a descriptor";
    return clock_read(CLOCK_PROCESS_CPUTIME_ID) - began > ROUND_BUDGET ? "more would take too long"
                                                                       : NULL;
}

PROBE("timers", hundred_thousand_at_once, "runs-once never-early cleared-never-runs",
      "Of up to 100,000 timers with 300 delays, a third are cleared and the rest run once, none "
      "early",
      0)
{
    for (count = MANY / GROWTH / GROWTH / GROWTH + 1;; count = MIN(count * GROWTH, MANY)) {
        const char *obstacle = run_round(loop);
        if (count == MANY)
            return;
        if (obstacle != NULL)
            return probe_note("it was tried with %zu timers, as %s", count, obstacle);
    }
}
