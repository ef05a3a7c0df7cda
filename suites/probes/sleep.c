/* Ways in which a loop with nothing to do comes to spin. On the real clock, only processor time
 * shows that. */
#include <unistd.h>

#include "suites/child/probe.h"

#define WAIT (100 * LC_MS)
#define ALLOWANCE (4 * LC_MS) /* a loop that sleeps uses about a fiftieth of this */

enum {
    TRIES = 4
};

/* `set_up` gives the loop something that ends after about WAIT. */
static void require_sleep(struct loop *loop, void (*set_up)(struct loop *))
{
    if (simulation_is_on) { /* which ends the probe if the loop spins */
        set_up(loop);
        loop_run(loop);
        return;
    }
    uint64_t best = UINT64_MAX;
    for (int try = 0; try < TRIES && best > ALLOWANCE; try++) {
        set_up(loop);
        uint64_t before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        loop_run(loop);
        uint64_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID) - before;
        best = used < best ? used : best;
    }
    probe_require(best <= ALLOWANCE,
                  "in the best of %d tries it used %.1f ms of processor time to wait %g ms", TRIES,
                  in_ms(best), in_ms(WAIT));
    probe_note("it used %.2f ms of processor time to wait %g ms", in_ms(best), in_ms(WAIT));
}

static void a_timer(struct loop *loop)
{
    after_now(loop, WAIT, does_nothing, NULL);
}

enum {
    STEPS = 16
};

static void takes_a_step(struct handle *timer, unsigned events)
{
    static unsigned steps;
    if (++steps % STEPS != 0)
        handle_start_timer(timer, 5900 * LC_US);
}

static void fractional_timers(struct loop *loop)
{
    after(loop, 5900 * LC_US, takes_a_step, NULL);
}

PROBE("liveness", sleeps_through_the_last_millisecond, "sleeps-when-idle",
      "A loop does not spin away the fraction of a millisecond that poll cannot express", 0)
{
    require_sleep(loop, fractional_timers);
}

static void close_descriptor(struct handle *io)
{
    close(io->fd);
}

/* epoll goes on reporting a closed descriptor while a copy is open, and can no longer drop it. */
static void stops_and_closes(struct handle *io, unsigned events)
{
    io->on_stopped = close_descriptor;
    handle_stop(io);
}

static void a_closed_copy(struct loop *loop)
{
    int copy = host_require(dup(ready_descriptor()), "copy a descriptor");
    watch(loop, copy, LC_READABLE, stops_and_closes, NULL);
    a_timer(loop);
}

PROBE("liveness", sleeps_after_a_copy_is_closed, "sleeps-when-idle",
      "A descriptor that was stopped and closed does not wake the loop through its open copy",
      NEEDS(IO))
{
    require_sleep(loop, a_closed_copy);
}

static void a_spent_wake_up(struct loop *loop)
{
    struct handle *wake = start(loop, CAP_WAKE, does_nothing, NULL);
    handle_wake(wake);
    after_now(loop, WAIT, stops_other, wake);
}

PROBE("liveness", sleeps_after_a_wake_up, "sleeps-when-idle",
      "A loop goes back to sleep once a wake-up has been delivered", NEEDS(WAKE))
{
    require_sleep(loop, a_spent_wake_up);
}
