#include <unistd.h>

#include "fixture.h"

static struct {
    pl_io io;
    pl_wake wake;
    pl_job waiting;
    int fd;
} parent;

static void no_work(pl_job *job)
{
}

static void note_status(pl_loop *loop, pl_job *job, int status)
{
    note("job:%s", status_name(status));
}

static void note_readable(pl_loop *loop, pl_io *io, unsigned events)
{
    note("io");
    pl_io_stop(loop, io);
}

static void run_child(pl_loop *inherited)
{
    pl_job job = {0};
    pl_pool_state pool;
    pl_loop *own;
    note("%s", status_name(pl_run(inherited)));
    note("%s", status_name(pl_job_queue(inherited, &job, PL_JOB_NORMAL, no_work, note_status)));
    note("%s", status_name(pl_job_cancel(&parent.waiting)));
    note("%s", status_name(pl_io_start(inherited, &parent.io, parent.fd, PL_WRITABLE, NULL)));
    note("%s", status_name(pl_loop_adopt(inherited)));
    pl_wake_send(inherited, &parent.wake);
    pl_wake_stop(inherited, &parent.wake);
    pl_io_stop(inherited, &parent.io);
    note("%s", status_name(pl_loop_free(inherited)));
    pl_pool_read(&pool);
    note("%zu", pool.waiting);
    if (pl_loop_new(&own) == 0 && pl_job_queue(own, &job, PL_JOB_NORMAL, no_work, note_status) == 0)
        pl_run(own);
    _exit(strcmp(take_trace(), "ECHILD ECHILD ECHILD ECHILD EBUSY ok 0 job:ok") != 0);
}

LOOP_TEST(fork, the_child_gets_a_new_pool_and_leaves_the_parent_undisturbed)
{
    parent.fd = readable_fd();
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    assert_ok(pl_job_queue(loop, &parent.waiting, PL_JOB_NORMAL, no_work, note_status));
    assert_ok(pl_io_start(loop, &parent.io, parent.fd, PL_READABLE, note_readable));
    assert_ok(pl_wake_start(loop, &parent.wake, NULL));
    pid_t child = fork();
    if (child == 0)
        run_child(loop);
    assert_child_succeeds(child);

    assert_is(pl_run_nowait(loop), 1);
    assert_trace("io");
    pl_wake_stop(loop, &parent.wake);
    release_pool();
    assert_run(loop, "job:ok");
    close(parent.fd);
}

/* ---- A fork in each kind of callback, with two handles of every kind ready to run -------------
 */

enum {
    QUEUES = PL_EPILOGUE + 1,
    POINTS = PL_BEFORE_EXIT + 1,
};

static struct handles {
    pl_task tasks[QUEUES];
    pl_hook hooks[POINTS];
    pl_timer timer;
    pl_io io;
    pl_wake wake;
    pl_job job;
} ready[2];

static int callbacks, fork_at;
static pid_t forked = -1;
static bool adopts;

static void count_callback(pl_loop *loop)
{
    if (++callbacks != fork_at)
        return;
    forked = fork();
    if (forked == 0 && adopts)
        assert_ok(pl_loop_adopt(loop));
}

static void on_task(pl_loop *loop, pl_task *task)
{
    count_callback(loop);
}

static void on_hook(pl_loop *loop, pl_hook *hook)
{
    pl_hook_stop(loop, hook);
    count_callback(loop);
}

static void on_timer(pl_loop *loop, pl_timer *timer)
{
    count_callback(loop);
}

static void on_io(pl_loop *loop, pl_io *io, unsigned events)
{
    pl_io_stop(loop, io);
    close(io->fd);
    count_callback(loop);
}

static void on_wake(pl_loop *loop, pl_wake *wake)
{
    pl_wake_stop(loop, wake);
    count_callback(loop);
}

static void on_done(pl_loop *loop, pl_job *job, int status)
{
    count_callback(loop);
}

/* Returns how many callbacks will follow. A loop with a job cannot be adopted. */
static int start_all(pl_loop *loop, struct handles *handles)
{
    for (int queue = 0; queue < QUEUES; queue++)
        assert_ok(pl_task_queue(loop, &handles->tasks[queue], (pl_queue)queue, on_task));
    for (int point = 0; point < POINTS; point++)
        assert_ok(pl_hook_start(loop, &handles->hooks[point], (pl_point)point, on_hook));
    pl_timer_start_at(loop, &handles->timer, 0, on_timer);
    assert_ok(pl_io_start(loop, &handles->io, readable_fd(), PL_READABLE, on_io));
    assert_ok(pl_wake_start(loop, &handles->wake, on_wake));
    pl_wake_send(loop, &handles->wake);
    if (!adopts)
        assert_ok(pl_job_queue(loop, &handles->job, PL_JOB_NORMAL, no_work, on_done));
    return QUEUES + POINTS + 3 + !adopts;
}

static void stop_all(pl_loop *loop, struct handles *handles)
{
    for (int queue = 0; queue < QUEUES; queue++)
        pl_task_cancel(loop, &handles->tasks[queue]);
    for (int point = 0; point < POINTS; point++)
        pl_hook_stop(loop, &handles->hooks[point]);
    pl_timer_stop(loop, &handles->timer);
    pl_io_stop(loop, &handles->io);
    pl_wake_stop(loop, &handles->wake);
}

static void fork_in_each_callback(pl_loop *loop, bool (*check_child)(pl_loop *, int, int))
{
    for (int total = fork_at = 1; fork_at <= total; fork_at++) {
        callbacks = 0;
        total = start_all(loop, &ready[0]) + start_all(loop, &ready[1]);
        spin(1); /* so that both jobs usually end in one poll */
        const int status = pl_run(loop);
        if (forked == 0)
            _exit(!check_child(loop, status, total));
        assert_child_succeeds(forked);
        assert_ok(status);
        assert_is(callbacks, total);
    }
}

static bool ran_nothing_and_can_clean_up(pl_loop *loop, int status, int total)
{
    stop_all(loop, &ready[0]);
    stop_all(loop, &ready[1]);
    return status == -ECHILD && callbacks == fork_at && pl_loop_free(loop) == 0;
}

LOOP_TEST(fork, a_child_that_returns_from_any_callback_runs_no_other)
{
    fork_in_each_callback(loop, ran_nothing_and_can_clean_up);
}

static bool ran_the_rest(pl_loop *loop, int status, int total)
{
    return status == 0 && callbacks == total && pl_loop_free(loop) == 0;
}

LOOP_TEST(fork, a_child_that_adopts_the_loop_in_any_callback_runs_the_rest_and_so_does_the_parent)
{
    adopts = true;
    fork_in_each_callback(loop, ran_the_rest);
}

static bool adopts_after_the_run(pl_loop *loop, int status, int total)
{
    return pl_is_inherited(loop) && pl_loop_adopt(loop) == 0 &&
           ran_the_rest(loop, pl_run(loop), total);
}

static void fork_without_adopting(pl_loop *loop, pl_wake *wake)
{
    pl_wake_stop(loop, wake);
    forked = fork();
}

LOOP_TEST(fork, a_child_that_adopts_the_loop_after_the_run_loses_no_callback)
{
    pl_wake first = {0};
    adopts = true;
    assert_ok(pl_wake_start(loop, &first, fork_without_adopting));
    pl_wake_send(loop, &first);
    const int total = start_all(loop, &ready[0]);
    const int status = pl_run(loop);
    if (forked == 0)
        _exit(!adopts_after_the_run(loop, status, total));
    assert_child_succeeds(forked);
    assert_is(callbacks, total);
}

static void fork_in_work(pl_job *job)
{
    const pid_t child = fork();
    if (child == 0)
        leave_test_body();
    *(pid_t *)job->data = child;
}

LOOP_TEST(fork, a_child_that_returns_from_a_job_exits)
{
    if (IS_SANITIZED)
        skip_test("the sanitizers' checks at exit need the main thread");
    pl_job job = {.data = &forked};
    assert_ok(pl_job_queue(loop, &job, PL_JOB_NORMAL, fork_in_work, note_status));
    assert_run(loop, "job:ok");
    assert_child_succeeds(forked);
}
