/* Signals that the program never asked for, arriving while the loop waits. */
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/time.h>

#include "suites/child/probe.h"

#define DELAY (60 * LC_MS)

enum {
    /* At one a millisecond. They are counted as they are handled, so a stall adds none. */
    SIGNAL_LIMIT = 600
};

static volatile sig_atomic_t signals;

static void set_period(suseconds_t microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void on_signal(int number)
{
    if (++signals == SIGNAL_LIMIT)
        signal(number, SIG_IGN);
}

static void start_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    set_period(1000);
}

PROBE("io", signals_do_not_put_off_a_timer, "signals-are-harmless",
      "A timer runs on time while a signal interrupts the wait each millisecond", 0,
      .clock = CHOOSE_REAL)
{
    start_signals();
    after(loop, DELAY, logs, "timer");
    loop_run(loop);
    set_period(0);
    probe_expect("timer");
    probe_require(signals < SIGNAL_LIMIT, "a timer of %g ms ran only once %d signals had ended",
                  in_ms(DELAY), SIGNAL_LIMIT);
}

static void *makes_ready_later(void *watcher)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (signals < 20)
        sleep_for(2 * LC_MS);
    eventfd_write(((const struct handle *)watcher)->fd, 1);
    return NULL;
}

PROBE("io", signals_do_not_end_the_run, "signals-are-harmless",
      "A loop that waits for a descriptor alone goes on waiting after 20 signals", NEEDS(IO),
      .clock = CHOOSE_REAL)
{
    struct handle *io = watch(loop, quiet_descriptor(), LC_READABLE, logs_and_stops, "readable");
    pthread_detach(start_thread(makes_ready_later, io));
    start_signals();
    loop_run(loop);
    set_period(0);
    probe_expect("readable");
}

PROBE("io", signals_do_not_end_a_blocking_turn, "single-turn",
      "One turn that may block lasts until its timer has run, whatever signals come", NEEDS(TURN),
      .clock = CHOOSE_REAL)
{
    start_signals();
    /* A stall can make a turn that ends too soon look right, but not each of several. */
    for (int try = 0; try < 4; try++) {
        const struct handle *timer = after_now(loop, DELAY, does_nothing, NULL);
        uint64_t begin = clock_now();
        loop_turn(loop, true);
        probe_require(!timer->active, "the turn returned after %.1f ms, before its timer of %g ms",
                      in_ms(clock_now() - begin), in_ms(DELAY));
    }
    set_period(0);
}
