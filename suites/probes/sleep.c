/* Ways in which a loop with nothing to do comes to spin. On the real clock, only processor time
 * shows that. */
#include <unistd.h>

#include "suites/probes/rest.h"

/* `set_up` gives the loop something that ends after about REST. */
static void require_sleep(struct loop *loop, void (*set_up)(struct loop *))
{
    if (simulation_is_on) { /* which ends the probe if the loop spins */
        set_up(loop);
        loop_run(loop);
        return;
    }
    struct rest_meter meter = {0};
    do {
        set_up(loop);
        rest_begin(&meter);
        loop_run(loop);
    } while (!rest_end(&meter));
    probe_note("it used %.2f ms of processor time to wait %g ms", in_ms(meter.used), in_ms(REST));
}

static void a_timer(struct loop *loop)
{
    after_now(loop, REST, does_nothing, NULL);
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
    after_now(loop, REST, stops_other, wake);
}

PROBE("liveness", sleeps_after_a_wake_up, "sleeps-when-idle",
      "A loop goes back to sleep once a wake-up has been delivered", NEEDS(WAKE))
{
    require_sleep(loop, a_spent_wake_up);
}
