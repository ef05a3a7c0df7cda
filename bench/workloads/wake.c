/* Another thread counts up messages, and wakes the loop after each. Wake-ups may merge, so the
 * sender may be only so far ahead: a loop gains nothing by being slow to wake. */
#include <loopcheck/workload.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "adapters/harness/common/clock.h"

enum {
    GAP_US
};

static lb_bench *bench;
static void *loop, *wake;
static sem_t progress;

static struct {
    alignas(64) _Atomic uint64_t count;
    atomic_bool over;
} sent, received;

/* The sender's work between two messages. It is measured in the thread's CPU time, so any time
 * for which a spinning loop keeps the sender from a core still counts against the loop. */
static void compute(uint64_t duration)
{
    const uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t spent = 0;
    while (spent < duration) {
        clock_spin(duration - spent);
        spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    bench->exclude(spent);
}

static void *send_all(void *unused)
{
    void (*const send)(void *, void *) = bench->adapter->wake_send;
    const uint64_t window = bench->size, gap = bench->parameters[GAP_US] * LC_US;
    for (uint64_t count = 0; !received.over;) {
        if (count - received.count >= window) {
            sem_wait(&progress);
            continue;
        }
        if (gap > 0)
            compute(gap);
        sent.count = ++count;
        send(loop, wake);
    }
    sent.over = true;
    send(loop, wake);
    return unused;
}

static void on_wake(void *handle, unsigned events)
{
    if (sent.over) {
        bench->stop();
        return;
    }
    const uint64_t count = sent.count;
    for (uint64_t message = received.count; message < count; message++)
        if (!lb_next(bench))
            received.over = true;
    received.count = count;
    sem_post(&progress);
}

static void start_sender(void)
{
    pthread_t sender;
    lb_require(bench, -pthread_create(&sender, NULL, send_all, NULL), "start a thread");
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    bench->cycle = bench->size;
    sem_init(&progress, 0, 0);
    bench->idiom("wake", NULL);
    loop = bench->open(LB_WAKE, LC_ALLOWS_CACHED_TIME);
    wake = lb_handle_new(bench, bench->adapter->wake.size, on_wake);
    lb_require(bench, bench->adapter->wake.start(loop, wake), "start a wake-up");
    bench->run(start_sender);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "wake-rate",
        .operation = "another thread posts a message and wakes the loop, which takes it",
        .metric = "wall",
        .size = {"messages in flight", NULL, 1000, 1, 1000000},
        .sweeps = {{"cores", .values = {1}}},
        /* No slices: the two threads take longer than one to settle into their usual pace. */
        .sample = sample,
    },
    {
        .contract = LB_CONTRACT,
        .name = "wake-round-trip",
        .operation = "another thread wakes the loop, and sleeps until the callback answers",
        .metric = "wall",
        .size = {"messages in flight", NULL, 1, 1, 1000000},
        .parameters = {[GAP_US] = {"gap-us",
                                   "the sender's work between wake-ups, which is not counted", 0, 0,
                                   100000}},
        .sweeps = {{"gap-us", .values = {3, 30, 1000}},
                   {"cores", .values = {1}},
                   {"gap-us", {10, 100}, .is_long = true}},
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
