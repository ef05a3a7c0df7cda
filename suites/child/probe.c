#include "suites/child/probe.h"

#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "adapters/harness/child/process.h"
#include "spec/allowances.h"
#include "suites/child/senders.h"

struct handle *after(struct loop *loop, uint64_t delay, handle_fn *callback, const void *data)
{
    struct handle *timer = handle_new(loop, KIND_TIMEOUT, callback, (void *)data);
    loop_update_time(loop);
    handle_start_timer(timer, delay);
    return timer;
}

struct handle *watch(struct loop *loop, int fd, unsigned events, handle_fn *callback,
                     const void *data)
{
    struct handle *io = handle_new(loop, KIND_WATCHER, callback, (void *)data);
    io->argument = IS_UNTRACKED;
    handle_watch(io, fd, events);
    return io;
}

struct handle *watch_signal(struct loop *loop, int number, handle_fn *callback, const void *data)
{
    struct handle *watcher = handle_new(loop, KIND_SIGNAL, callback, (void *)data);
    senders_prepare_signal(number);
    signal_watch(watcher, number);
    return watcher;
}

void does_nothing(struct handle *handle, unsigned outcome)
{
}

void stops(struct handle *handle, unsigned outcome)
{
    handle_stop(handle);
}

void stops_other(struct handle *handle, unsigned outcome)
{
    handle_stop(handle->data);
}

int ready_descriptor(void)
{
    return require_call(eventfd(1, EFD_NONBLOCK | EFD_CLOEXEC), "open a descriptor");
}

int quiet_descriptor(void)
{
    return require_call(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "open a descriptor");
}

/* ---- Sleeping ---- */

enum {
    TRIES = 4,
    WAITS_IN_A_TRY = 8,
};

static struct {
    handle_fn *then;
    uint64_t began_at, used, least; /* processor times */
    long sleeps;                    /* of the loop's thread, before this wait */
    unsigned tries, waits;          /* the second is for this try */
} meter;

static long count_sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A busy machine gives a loop that spins less than the allowance in one wait. So a try goes on
 * until the thread has slept. */
static bool has_enough_waits(void)
{
    meter.used += clock_read(CLOCK_PROCESS_CPUTIME_ID) - meter.began_at;
    if (meter.used <= IDLE_CPU_MS * LC_MS)
        return count_sleeps() > meter.sleeps || ++meter.waits == WAITS_IN_A_TRY;
    meter.least = MIN(meter.least, meter.used);
    meter.used = meter.waits = 0;
    if (++meter.tries == TRIES)
        record(EVENT_SEEN, NULL, SEEN_BUSY, meter.least);
    return meter.tries == TRIES;
}

static void begin_wait(struct loop *loop, void *data);

/* The simulation sees a loop that spins for itself. */
static void end_wait(struct handle *timer, unsigned outcome)
{
    if (simulation_is_on || has_enough_waits())
        meter.then(timer, outcome);
    else
        begin_wait(timer->loop, timer->data);
}

static void begin_wait(struct loop *loop, void *data)
{
    after(loop, IDLE_WAIT_MS * LC_MS, end_wait, data);
    meter.sleeps = count_sleeps();
    meter.began_at = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

void check_sleep(struct loop *loop, handle_fn *then, void *data)
{
    meter = (__typeof__(meter)){.then = then, .least = UINT64_MAX};
    begin_wait(loop, data);
}
