/* Wake-ups from other threads. A lost one shows as a run that does not end. */
#include <semaphore.h>
#include <stdatomic.h>

#include "suites/child/probe.h"

enum {
    ROUNDS = 300,
    SENDERS = 4,
    SENDS = 5000, /* by each */
};

static void *sends(void *wake)
{
    handle_wake(wake);
    return NULL;
}

static void send_from_a_thread(struct handle *wake)
{
    pthread_join(start_thread(sends, wake), NULL);
}

static void *sends_later(void *wake)
{
    sleep_for(10 * LC_MS);
    return sends(wake);
}

static void logs_on_own_thread(struct handle *wake, unsigned events)
{
    require_right_thread(wake, events);
    logs_and_stops(wake, events);
}

PROBE("io", wake_up_ends_the_sleep, "wake-up loop-thread",
      "A wake-up keeps the loop alive, ends its sleep, and calls back on the loop's thread",
      NEEDS(WAKE))
{
    pthread_detach(start_thread(sends_later, start(loop, CAP_WAKE, logs_on_own_thread, "woken")));
    loop_run(loop);
    probe_expect("woken");
}

PROBE("io", wake_up_before_the_run, "wake-up", "A wake-up that comes before the run is kept",
      NEEDS(WAKE))
{
    send_from_a_thread(start(loop, CAP_WAKE, logs_and_stops, "woken"));
    loop_run(loop);
    probe_expect("woken");
}

static void is_woken_meanwhile(struct handle *wake, unsigned events)
{
    probe_log("first");
    wake->callback = logs_and_stops;
    send_from_a_thread(wake);
}

PROBE("io", wake_up_during_its_own_callback, "wake-up",
      "A wake-up that comes while its callback runs brings another call", NEEDS(WAKE))
{
    send_from_a_thread(start(loop, CAP_WAKE, is_woken_meanwhile, "second"));
    loop_run(loop);
    probe_expect("first second");
}

static void stops_both(struct handle *wake, unsigned events)
{
    probe_log("woken");
    handle_stop(wake);
    handle_stop(wake->data);
}

PROBE("io", stopped_wake_up_never_runs, "cleared-never-runs wake-up",
      "Of two wake-ups that were both sent, the one that the other stops does not run", NEEDS(WAKE))
{
    struct handle *one = start(loop, CAP_WAKE, stops_both, NULL);
    one->data = start(loop, CAP_WAKE, stops_both, one);
    send_from_a_thread(one);
    send_from_a_thread(one->data);
    after(loop, 5 * LC_MS, does_nothing, NULL);
    loop_run(loop);
    probe_expect("woken");
}

static sem_t answered;
static atomic_uint sent;

static void *sends_in_lock_step(void *wake)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        clock_spin(round % 30 * LC_US); /* to land at each point of the loop's way into its sleep */
        sent++;
        handle_wake(wake);
        while (sem_wait(&answered) != 0)
            continue;
    }
    return NULL;
}

static void answers_each_send(struct handle *wake, unsigned events)
{
    static unsigned seen;
    if (seen == sent)
        return;
    if (++seen == ROUNDS)
        loop_stop(wake->loop);
    sem_post(&answered);
}

PROBE("io", wake_ups_in_lock_step, "wake-up",
      "None of 300 wake-ups is lost when each comes just as the loop goes back to sleep",
      NEEDS(WAKE) | NEEDS(STOP))
{
    sem_init(&answered, 0, 0);
    pthread_detach(
        start_thread(sends_in_lock_step, start(loop, CAP_WAKE, answers_each_send, NULL)));
    loop_run(loop);
    probe_require(sent == ROUNDS, "the run ended after %u of %d wake-ups", sent, ROUNDS);
}

static void *floods(void *wake)
{
    for (unsigned i = 0; i < SENDS; i++) {
        sent++;
        handle_wake(wake);
    }
    return NULL;
}

static void waits_for_the_last(struct handle *wake, unsigned events)
{
    if (sent == SENDERS * SENDS)
        loop_stop(wake->loop);
}

PROBE("io", wake_ups_from_many_threads, "wake-up",
      "The last of 20,000 wake-ups from four threads is followed by a callback",
      NEEDS(WAKE) | NEEDS(STOP))
{
    struct handle *wake = start(loop, CAP_WAKE, waits_for_the_last, NULL);
    for (unsigned i = 0; i < SENDERS; i++)
        pthread_detach(start_thread(floods, wake));
    loop_run(loop);
    probe_require(sent == SENDERS * SENDS, "the run ended after %u wake-ups", sent);
}
