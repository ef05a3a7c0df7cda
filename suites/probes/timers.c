/* Timers: restarting with another delay, using a handle again, and very many at once. */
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
    MANY = 100000
};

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

static int lowest_free_descriptor(void)
{
    const int fd = quiet_descriptor();
    close(fd);
    return fd;
}

/* A descriptor for each timer is legal, and the machine's limit is not the loop's fault. */
static void require_room(size_t started, int lowest_at_first)
{
    struct rlimit files;
    if (lowest_free_descriptor() - lowest_at_first >= (int)started &&
        getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < MANY + 100)
        host_unsupported("each timer takes a descriptor, and the limit on those is below %d",
                         MANY + 100);
}

static void starts_many(struct handle *first, unsigned events)
{
    uint64_t budget = clock_read(CLOCK_THREAD_CPUTIME_ID) + LC_SECOND / 2;
    const int lowest = lowest_free_descriptor();
    for (size_t i = 0; i < MANY; i++) {
        if (i == 256)
            require_room(i, lowest);
        uint64_t delay = (1 + i * 7919 % 300) * LC_MS;
        many[i] =
            (struct numbered_timer){NULL, clock_now() + delay, loop_now(first->loop) + delay, 0, 0};
        many[i].timer = after(first->loop, delay, on_numbered, &many[i]);
        /* A sorted list is legal, and would take minutes. */
        if (i % 1024 == 0 && clock_read(CLOCK_THREAD_CPUTIME_ID) > budget)
            host_unsupported("starting only %zu timers took half a second of processor time", i);
    }
    for (size_t i = 0; i < MANY; i += 3)
        many[i].cleared = handle_stop(many[i].timer) == LC_STOPPED;
}

PROBE("timers", hundred_thousand_at_once, "runs-once never-early cleared-never-runs",
      "Of 100,000 timers with 300 delays, a third are cleared and the rest run once, none early", 0)
{
    after(loop, LC_MS, starts_many, NULL);
    loop_run(loop);
    for (size_t i = 0; i < MANY; i++)
        probe_require(many[i].ran || i % 3 == 0, "timer %zu never ran", i);
}
