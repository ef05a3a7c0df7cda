/*
 * How soon an event from another thread reaches a sleeping loop. A loop that loses it, and finds it
 * only when a capped sleep ends, passes every test of order.
 *
 * The simulated clock does not move while the loop has something to do, so each try is exact. On
 * the real clock the best of many tries is judged, less the time that the loop waited for a
 * processor.
 */
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "adapters/harness/child/threads.h"
#include "suites/child/probe.h"

#define SIMULATED_LIMIT (SIMULATED_WAKING_US * LC_US)
#define REAL_LIMIT (REAL_WAKING_MS * LC_MS)
#define TIME_TO_FALL_ASLEEP (2300 * LC_US)

enum {
    SIMULATED_TRIES = 3,
    REAL_TRIES = 30,
};

static _Atomic uint64_t sent_at, waited_before;
static uint64_t delay;
static struct handle *distant_timer;

static uint64_t time_waiting_for_cpu(void)
{
    return simulation_is_on ? 0 : thread_time_waiting_for_cpu(getpid());
}

static void note_sending(void)
{
    waited_before = time_waiting_for_cpu();
    sent_at = clock_now();
}

static void notes_arrival(struct handle *handle, unsigned events)
{
    if (sent_at == 0)
        return;
    const uint64_t elapsed = clock_now() - sent_at;
    delay = elapsed - MIN(elapsed, time_waiting_for_cpu() - waited_before);
    handle_stop(handle);
    handle_stop(distant_timer);
}

/* `set_up` starts something that calls note_sending once the loop is asleep, and ends in a call of
 * notes_arrival. */
static void require_prompt(struct loop *loop, void (*set_up)(struct loop *), const char *what)
{
    uint64_t best = UINT64_MAX;
    for (int try = 0;
         simulation_is_on ? try < SIMULATED_TRIES : try < REAL_TRIES && best > REAL_LIMIT; try++) {
        sent_at = 0;
        distant_timer = after(loop, 600 * LC_SECOND, does_nothing, NULL);
        set_up(loop);
        loop_run(loop);
        if (simulation_is_on && delay > SIMULATED_LIMIT)
            probe_fail("no-stall", "the loop slept on for %.3f ms after %s", in_ms(delay), what);
        best = MIN(best, delay);
    }
    if (best > REAL_LIMIT)
        probe_fail("no-stall", "in the best of %d tries, the loop slept on for %.3f ms after %s",
                   REAL_TRIES, in_ms(best), what);
}

static void *wakes_later(void *wake)
{
    sleep_for(TIME_TO_FALL_ASLEEP);
    note_sending();
    handle_wake(wake);
    return NULL;
}

/* The sender must have returned before its wake-up is stopped. */
static void joins_the_sender(struct handle *wake, unsigned events)
{
    require_right_thread(wake, events);
    if (sent_at == 0 || !wake->active)
        return;
    const uint64_t arrived = clock_now();
    pthread_join(*(const pthread_t *)wake->data, NULL);
    sent_at += clock_now() - arrived;
    notes_arrival(wake, events);
}

static void a_wake_up(struct loop *loop)
{
    static pthread_t sender;
    sender = start_thread(wakes_later, start(loop, CAP_WAKE, joins_the_sender, &sender));
}

PROBE("io", wake_up_is_prompt, "no-stall", "A wake-up ends the loop's sleep at once", NEEDS(WAKE),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    require_prompt(loop, a_wake_up, "a wake-up was sent");
}

static void *writes_later(void *io)
{
    sleep_for(TIME_TO_FALL_ASLEEP);
    note_sending();
    eventfd_write(((const struct handle *)io)->fd, 1);
    return NULL;
}

static void some_input(struct loop *loop)
{
    pthread_detach(start_thread(writes_later,
                                watch(loop, quiet_descriptor(), LC_READABLE, notes_arrival, NULL)));
}

PROBE("io", input_is_prompt, "no-stall", "Input ends the loop's sleep at once", NEEDS(IO),
      .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    require_prompt(loop, some_input, "its descriptor became ready");
}

static void works_briefly(struct handle *job, unsigned events)
{
    require_right_thread(job, events);
    if (events & LC_WORK) {
        sleep_for(TIME_TO_FALL_ASLEEP);
        note_sending();
    } else {
        notes_arrival(job, events);
    }
}

static void a_job(struct loop *loop)
{
    start(loop, CAP_JOB, works_briefly, NULL);
}

PROBE("pool", finished_job_is_prompt, "no-stall", "A job that ends wakes the loop at once",
      NEEDS(JOB), .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    require_prompt(loop, a_job, "a job's work had returned");
}

enum {
    JOBS_AHEAD = 256 /* `core` names no size of pool */
};

static sem_t gate;

static void blocks(struct handle *job, unsigned events)
{
    require_right_thread(job, events);
    while ((events & LC_WORK) && sem_wait(&gate) != 0)
        continue;
}

static struct handle *last_resort;

static void opens_the_gate(struct handle *handle, unsigned events)
{
    for (int i = 0; i < JOBS_AHEAD; i++)
        sem_post(&gate);
}

static void is_reported(struct handle *job, unsigned events)
{
    if (events & LC_WORK)
        probe_fail("job-cancel", "a job did its work, though it was cancelled before it started");
    notes_arrival(job, events);
    if (last_resort->active)
        opens_the_gate(job, events);
    handle_stop(last_resort);
}

static void cancels(struct handle *timer, unsigned events)
{
    last_resort = after(timer->loop, 100 * LC_MS, opens_the_gate, NULL);
    note_sending();
    const enum lc_answer answer = handle_stop(timer->data);
    if (answer == LC_TOO_LATE)
        host_unsupported("the loop could not cancel a job that was waiting");
    if (answer == LC_STOPPED)
        is_reported(timer->data, 0);
}

static void a_cancelled_job(struct loop *loop)
{
    for (int i = 0; i < JOBS_AHEAD; i++)
        start(loop, CAP_JOB, blocks, NULL);
    after(loop, TIME_TO_FALL_ASLEEP, cancels, start(loop, CAP_JOB, is_reported, NULL));
}

PROBE("pool", cancelled_job_is_prompt, "no-stall job-cancel",
      "A cancelled job is reported at once, though every thread of the pool is busy",
      NEEDS(JOB) | NEEDS(JOB_CANCEL), .pool = 1, .clock = CHOOSE_SIMULATED_IF_POSSIBLE)
{
    sem_init(&gate, 0, 0);
    require_prompt(loop, a_cancelled_job, "a job was cancelled");
}

PROBE("faults", out_of_descriptors_with_a_wake_up, "survives-failures",
      "When descriptors run out, the loop reports that or delivers each wake-up", NEEDS(WAKE),
      .injection = INJECTION_EMFILE)
{
    require_prompt(loop, a_wake_up, "a wake-up was sent");
}
