#include "faults.h"
#include "fixture.h"

static void no_work(pl_job *job)
{
}

static void note_job(pl_loop *loop, pl_job *job, int status)
{
    note("%s:%s", (const char *)job->data, status_name(status));
}

/* One more job cannot begin: time only gives a wrong pool the chance to show itself. */
static void assert_full(pl_loop *loop, pl_job_kind kind)
{
    pl_job extra = {.data = "extra"};
    assert_ok(pl_job_queue(loop, &extra, kind, no_work, note_job));
    spin(20);
    assert_ok(pl_job_cancel(&extra));
    assert_is(pl_run_once(loop), 1);
    assert_trace("extra:ECANCELED");
}

static void assert_size(pl_loop *loop, const char *own, const char *libuv, int threads)
{
    if (own != NULL)
        setenv("PL_THREADPOOL_SIZE", own, 1);
    if (libuv != NULL)
        setenv("UV_THREADPOOL_SIZE", libuv, 1);
    hold_pool(loop, threads, PL_JOB_NORMAL);
    setenv("PL_THREADPOOL_SIZE", "100", 1); /* too late */
    assert_full(loop, PL_JOB_NORMAL);
    release_pool();
    assert_ok(pl_run(loop));
}

#define SIZE_TEST(name, own, libuv, threads)                                                       \
    LOOP_TEST(pool_size, name)                                                                     \
    {                                                                                              \
        assert_size(loop, own, libuv, threads);                                                    \
    }

SIZE_TEST(is_four_by_default, NULL, NULL, 4)
SIZE_TEST(follows_the_variable_of_libuv, NULL, "6", 6)
SIZE_TEST(prefers_its_own_variable, "2", "6", 2)
SIZE_TEST(is_one_for_zero, "0", NULL, 1)
SIZE_TEST(is_one_for_a_word, "abc", NULL, 1)
SIZE_TEST(is_one_for_nothing, "", NULL, 1)
SIZE_TEST(reads_leading_digits, "3x", NULL, 3)
SIZE_TEST(has_a_limit, "2000", NULL, PL_POOL_MAX)
SIZE_TEST(is_the_limit_for_a_negative_number, "-1", NULL, PL_POOL_MAX)

LOOP_TEST(pool, slow_jobs_leave_half_the_threads_free)
{
    setenv("PL_THREADPOOL_SIZE", "5", 1);
    pl_job waiting = {.data = "slow"};
    hold_pool(loop, 3, PL_JOB_SLOW);
    assert_full(loop, PL_JOB_SLOW);
    assert_ok(pl_job_queue(loop, &waiting, PL_JOB_SLOW, no_work, note_job));
    hold_pool(loop, 2, PL_JOB_NORMAL);
    release_pool();
    assert_run(loop, "slow:ok");
}

LOOP_TEST(pool, jobs_begin_in_order_and_a_cancelled_one_never)
{
    setenv("PL_THREADPOOL_SIZE", "1", 1);
    pl_job a = {.data = "a"}, b = {.data = "b"}, c = {.data = "c"}, d = {.data = "d"};
    hold_pool(loop, 1, PL_JOB_NORMAL);
    assert_is(pl_job_queue(loop, &a, (pl_job_kind)9, no_work, note_job), -EINVAL);
    assert_ok(pl_job_queue(loop, &a, PL_JOB_NORMAL, no_work, note_job));
    assert_ok(pl_job_queue(loop, &b, PL_JOB_NORMAL, NULL, note_job));
    assert_ok(pl_job_queue(loop, &c, PL_JOB_SLOW, no_work, note_job));
    assert_ok(pl_job_queue(loop, &d, PL_JOB_NORMAL, no_work, note_job));
    assert_is(pl_job_queue(loop, &a, PL_JOB_NORMAL, NULL, NULL), -EBUSY);
    assert_ok(pl_job_cancel(&b));
    assert_is(pl_job_cancel(&b), -EBUSY);
    assert_is(pl_loop_free(loop), -EBUSY);
    assert_trace("");
    release_pool();
    assert_run(loop, "b:ECANCELED a:ok c:ok d:ok");
}

LOOP_TEST(pool, a_job_that_has_begun_cannot_be_cancelled)
{
    setenv("PL_THREADPOOL_SIZE", "1", 1);
    pl_job job = {.data = "job"};
    assert_ok(pl_job_queue(loop, &job, PL_JOB_NORMAL, no_work, note_job));
    hold_pool(loop, 1, PL_JOB_NORMAL);
    assert_is(pl_job_cancel(&job), -EBUSY);
    release_pool();
    assert_run(loop, "job:ok");
}

LOOP_TEST(pool, is_shared_by_all_loops)
{
    pl_loop *other;
    pl_timer far = {0};
    assert_ok(pl_loop_new(&other));
    pl_timer_start(other, &far, HOUR_MS, NULL);
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    assert_full(other, PL_JOB_NORMAL);
    assert_ok(pl_loop_free(other));
    release_pool();
    assert_ok(pl_run(loop));
}

static void queue_thrice(pl_loop *loop, pl_job *job, int status)
{
    static int calls;
    note_from(loop, PL_TICK, "done");
    if (++calls < 3)
        assert_ok(pl_job_queue(loop, job, PL_JOB_NORMAL, no_work, queue_thrice));
    else
        free(job);
}

LOOP_TEST(pool, done_may_queue_the_job_again_or_free_it)
{
    assert_ok(pl_job_queue(loop, zeroed(sizeof(pl_job)), PL_JOB_NORMAL, no_work, queue_thrice));
    assert_run(loop, "done done done");
}

LOOP_TEST(pool, recovers_when_a_thread_could_not_start)
{
    pl_job job = {.data = "job"};
    fail_call("pthread_create", 3);
    assert_is(pl_job_queue(loop, &job, PL_JOB_NORMAL, no_work, note_job), -EAGAIN);
    assert_run(loop, "");
    assert_size(loop, NULL, NULL, PL_POOL_DEFAULT);
}
