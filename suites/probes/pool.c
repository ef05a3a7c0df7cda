/* The pool, seen from inside its jobs. Each job keeps its thread until it is unblocked. */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adapters/harness/child/threads.h"
#include "suites/child/probe.h"

/* How long to wait for a job that should start, and for one that should not. */
#define START_TIME_LIMIT (3 * LC_SECOND)
#define ASLEEP_TIME (100 * LC_MS)
#define SETTLING_TIME (30 * LC_MS)

struct job {
    struct handle *handle;
    const char *label; /* logged by its callback, unless it is NULL */
    sem_t gate;
    atomic_uint works;
};

static atomic_uint began, completed;

static void on_job(struct handle *handle, unsigned events)
{
    struct job *job = handle->data;
    require_right_thread(handle, events);
    if (events & LC_WORK) {
        job->works++;
        began++;
        while (sem_wait(&job->gate) != 0)
            continue;
        return;
    }
    completed++;
    if (events & LC_CANCELLED)
        probe_log("cancelled");
    if (job->label != NULL)
        probe_log(job->label);
}

static struct job *queue_as(struct loop *loop, enum capability kind, const char *label)
{
    struct job *job = host_allocate(sizeof *job);
    job->label = label;
    sem_init(&job->gate, 0, 0);
    job->handle = start(loop, kind, on_job, job);
    return job;
}

static struct job *queue(struct loop *loop, const char *label)
{
    return queue_as(loop, CAP_JOB, label);
}

static struct job *unblock(struct job *job)
{
    sem_post(&job->gate);
    return job;
}

static bool is_this_thread(pid_t thread)
{
    return thread == gettid();
}

/* The wait ends when every other thread has slept for some time, since no job can then be about to
 * start. It counts its own sleeps, so time that the machine spent elsewhere is not held against the
 * pool. A pool that adds threads slowly keeps `core`, and so gets longer for no-stall. */
static void await_starts(unsigned count, const char *rule)
{
    const bool is_core = rule != NULL && strcmp(rule, "no-stall") == 0;
    uint64_t signature = 0;
    for (uint64_t waited = LC_MS; began < count; waited += LC_MS) {
        bool pool_is_asleep = false;
        if (!is_core && waited % ASLEEP_TIME == 0) {
            const uint64_t before = signature;
            signature = threads_sleep_signature(is_this_thread);
            pool_is_asleep = signature != 0 && signature == before && began < count;
        }
        if (pool_is_asleep || waited >= START_TIME_LIMIT)
            probe_fail(rule, "%u jobs started, and not %u", began, count);
        sleep_for(LC_MS);
    }
}

static void require_starts(unsigned count)
{
    await_starts(count, NULL);
    sleep_for(SETTLING_TIME);
    probe_require(began == count, "%u jobs started, and not %u", began, count);
}

/* Queues one job more than should run at once. */
static void require_two_waves(struct loop *loop, enum capability kind, unsigned width)
{
    struct job **jobs = host_allocate((width + 1) * sizeof(struct job *));
    began = completed = 0;
    for (unsigned i = 0; i <= width; i++)
        jobs[i] = queue_as(loop, kind, NULL);
    require_starts(width);
    for (unsigned i = 0; i <= width; i++)
        unblock(jobs[i]);
    loop_run(loop);
    if (completed != width + 1)
        probe_fail("runs-once", "%u jobs had %u callbacks", width + 1, completed);
    probe_note("a wave of %u, and then 1", width);
}

PROBE("pool", second_wave_needs_no_turn, "pool-size",
      "A thread that comes free takes the next job while the loop is busy elsewhere", NEEDS(JOB),
      .pool = 1)
{
    unblock(queue(loop, "job"));
    unblock(queue(loop, "job"));
    await_starts(2, NULL);
    loop_run(loop);
    probe_expect("job job");
}

PROBE("pool", callbacks_come_in_order_of_completion, "pool-order",
      "A later job that ended first is called back first, also within one poll", NEEDS(JOB),
      .pool = 2)
{
    /* A thread takes its next job only when it has handed over the last. */
    struct job *slow = queue(loop, "slow");
    unblock(queue(loop, "quick"));
    struct job *third = queue(loop, NULL), *fourth = queue(loop, NULL);
    await_starts(3, NULL);
    unblock(slow);
    await_starts(4, NULL);
    unblock(third);
    unblock(fourth);
    loop_run(loop);
    probe_expect("quick slow");
}

static struct loop *second_loop(const struct loop *first)
{
    return loop_open(first->adapter, NEEDS(JOB), 0);
}

PROBE("pool", two_loops_share_the_threads, "pool-shared",
      "A job of one loop waits while another loop's jobs hold every thread",
      NEEDS(JOB) | NEEDS(SECOND_LOOP), .pool = 2)
{
    struct loop *other = second_loop(loop);
    struct job *first = queue(loop, NULL), *second = queue(loop, NULL);
    await_starts(2, "pool-size");
    unblock(queue(other, "other"));
    require_starts(2);
    unblock(first);
    loop_run(other);
    unblock(second);
    loop_run(loop);
    probe_expect("other");
}

PROBE("pool", each_loop_gets_its_own_callbacks, "pool-shared",
      "A job that has ended waits for its own loop to run, and not for any loop",
      NEEDS(JOB) | NEEDS(SECOND_LOOP), .pool = 1)
{
    struct loop *other = second_loop(loop);
    unblock(queue(loop, "first"));
    unblock(queue(other, "other"));
    loop_run(other);
    probe_log("between");
    loop_run(loop);
    probe_expect("other between first");
}

PROBE("pool", slow_jobs_take_half_the_threads, "pool-slow-limit",
      "In a pool of 5, slow jobs run 3 at a time", NEEDS(JOB) | NEEDS(SLOW_JOB), .pool = 5)
{
    require_two_waves(loop, CAP_SLOW_JOB, 3);
}

PROBE("pool", fast_job_passes_waiting_slow_ones, "pool-slow-limit",
      "A job starts at once, though more slow jobs than threads were queued before it",
      NEEDS(JOB) | NEEDS(SLOW_JOB))
{
    struct job *slow[6];
    for (size_t i = 0; i < 6; i++)
        slow[i] = queue_as(loop, CAP_SLOW_JOB, NULL);
    const struct job *fast = unblock(queue(loop, "fast"));
    require_starts(3);
    probe_require(fast->works == 1, "a slow job took the third thread");
    for (size_t i = 0; i < 6; i++)
        unblock(slow[i]);
    loop_run(loop);
    probe_expect("fast");
}

/* `core` names no size of pool, so it takes many jobs to be sure that the next one waits. */
static struct job **saturate(struct loop *loop, unsigned count)
{
    struct job **jobs = host_allocate(count * sizeof(struct job *));
    for (unsigned i = 0; i < count; i++)
        jobs[i] = queue(loop, NULL);
    await_starts(1, "no-stall");
    return jobs;
}

PROBE("pool", waiting_job_can_be_cancelled, "job-cancel",
      "A job that is cancelled in the queue does no work, says so, and spares those around it",
      NEEDS(JOB) | NEEDS(JOB_CANCEL), .pool = 1)
{
    enum {
        AHEAD = 256
    };
    struct job **ahead = saturate(loop, AHEAD);
    struct job *job = unblock(queue(loop, NULL));
    unblock(queue(loop, NULL));
    enum lc_answer answer = handle_stop(job->handle);
    for (unsigned i = 0; i < AHEAD; i++)
        unblock(ahead[i]);
    loop_run(loop);
    probe_require(answer != LC_TOO_LATE, "it was called too late, with %d jobs ahead", AHEAD);
    probe_require(job->works == 0, "the cancelled job did its work");
    probe_require(began == AHEAD + 1, "%u of the %d other jobs did their work", began, AHEAD + 1);
    probe_expect(answer == LC_LATER ? "cancelled" : "");
}

PROBE("pool", running_job_cannot_be_cancelled, "job-cancel",
      "A job that has started runs to its end, and is not reported as cancelled",
      NEEDS(JOB) | NEEDS(JOB_CANCEL))
{
    struct job *job = queue(loop, "done");
    await_starts(1, "no-stall");
    probe_require(handle_stop(job->handle) != LC_STOPPED, "the cancel claimed to have stopped it");
    unblock(job);
    loop_run(loop);
    probe_expect("done");
}

static void queues_itself(struct handle *job, unsigned events)
{
    require_right_thread(job, events);
    if (events & LC_WORK)
        began++;
    else if (++completed < 20)
        handle_start(job);
}

PROBE("pool", job_is_queued_again_from_its_callback, "runs-once",
      "One job's handle serves 20 times over, each time queued from its own callback", NEEDS(JOB))
{
    start(loop, CAP_JOB, queues_itself, NULL);
    loop_run(loop);
    probe_require(began == 20 && completed == 20, "it worked %u times and was called back %u times",
                  began, completed);
}
