/* Faults in the pool. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "suites/test/broken/wrap.h"

static void complete_at_the_next_turn(void *loop)
{
    struct shadow *job = oldest(JOB);
    /* Not a lone job, whose handle may be queued again from its callback. */
    if (job != NULL && job->loop == loop && !job->worked && TAILQ_NEXT(job, link) != NULL) {
        start_own(loop, IMMEDIATE, NULL);
        run_ahead(job);
    }
}
FAULT(completes_a_job_that_still_works, "work-before-completion",
      .before_poll = complete_at_the_next_turn);

static void work_and_call_back(struct shadow *job)
{
    job->muted = true;
    do_work(job);
    lc_notify(job, 0);
}
FAULT(calls_back_on_the_pool, "loop-thread", .work = work_and_call_back);

static void skip_work(struct shadow *job)
{
}

static int work_at_once(struct shadow *shadow)
{
    if (shadow->kind == JOB || shadow->kind == SLOW_JOB)
        do_work(shadow);
    return start_soundly(shadow);
}
FAULT(works_on_the_loop, "loop-thread", .start = work_at_once, .work = skip_work);

static int pretend_to_cancel(struct shadow *shadow)
{
    shadow->mark = shadow->kind == JOB ? LC_CANCELLED : 0;
    return shadow->kind == JOB ? LC_LATER : stop_soundly(shadow);
}

static void deliver_with_mark(struct shadow *shadow, unsigned events)
{
    call_back(shadow, events | (unsigned)shadow->mark);
}
FAULT(only_pretends_to_cancel, "job-cancel", .escapes_fuzzer = true, .stop = pretend_to_cancel,
      .deliver = deliver_with_mark);

static void add_a_thread(unsigned threads)
{
    char text[16];
    snprintf(text, sizeof text, "%u", (threads > 0 ? threads : 4) + 1);
    setenv("UV_THREADPOOL_SIZE", text, 1);
    sound->pool_configure(threads);
}
FAULT(has_a_thread_too_many, "pool-size pool-slow-limit pool-order pool-shared",
      .calls.pool_configure = add_a_thread);

static void complete_newer_first(struct shadow *shadow, unsigned events)
{
    struct shadow *first = oldest(JOB);
    struct shadow *other = shadow == first ? TAILQ_NEXT(shadow, link) : first;
    if (shadow->kind == JOB && other != NULL && other->loop == shadow->loop && other->worked)
        run_ahead(other);
    call_back(shadow, events);
}
FAULT(swaps_completions, "pool-order", .deliver = complete_newer_first);

static void *work_apart(void *job)
{
    do_work(job);
    return NULL;
}

static int start_apart_on_a_second_loop(struct shadow *shadow)
{
    static const void *first_loop;
    first_loop = first_loop != NULL ? first_loop : shadow->loop;
    if (shadow->kind == JOB && shadow->loop != first_loop)
        pthread_create((pthread_t *)&shadow->mark, NULL, work_apart, shadow);
    return start_soundly(shadow);
}

static void work_or_join(struct shadow *job)
{
    if (job->mark != 0)
        pthread_join((pthread_t)job->mark, NULL);
    else
        do_work(job);
}
FAULT(gives_each_loop_its_threads, "pool-shared", .escapes_fuzzer = true,
      .start = start_apart_on_a_second_loop, .work = work_or_join);

static int start_slow_as_any(struct shadow *shadow)
{
    return shadow->kind == SLOW_JOB ? start_as(shadow, JOB) : start_soundly(shadow);
}
FAULT(lets_slow_jobs_fill_the_pool, "pool-slow-limit", .escapes_fuzzer = true,
      .start = start_slow_as_any);
