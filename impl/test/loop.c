/* The turn, the three ways to run, stop, liveness, tasks and hooks. */
#include <malloc.h>
#include <unistd.h>

#include "faults.h"
#include "fixture.h"

static void note_io_once(pl_loop *loop, pl_io *io, unsigned events)
{
    note("io");
    pl_io_stop(loop, io);
    close(io->fd);
    note_from(loop, PL_PENDING, "pending-again");
    pl_timer_start_at(loop, io->data, 0, note_timer);
}

LOOP_TEST(loop, a_turn_passes_every_phase_in_order)
{
    pl_timer timer = {.data = "timer"};
    pl_io io = {.data = &timer};
    pl_hook hooks[] = {{.data = "idle"}, {.data = "prepare"}, {.data = "check"}};
    note_from(loop, PL_CLOSE, "close");
    note_from(loop, PL_IMMEDIATE, "immediate");
    for (pl_point point = PL_IDLE; point <= PL_CHECK; point++)
        assert_ok(pl_hook_start(loop, &hooks[point], point, note_hook));
    assert_ok(pl_io_start(loop, &io, readable_fd(), PL_READABLE, note_io_once));
    note_from(loop, PL_PENDING, "pending");
    note_from(loop, PL_MICROTASK, "micro");
    note_from(loop, PL_TICK, "tick");
    assert_is(pl_run_once(loop), 1);
    assert_trace("tick micro pending idle prepare io pending-again immediate check close timer");
}

LOOP_TEST(loop, overdue_timers_precede_the_first_turn)
{
    pl_timer timer = {.data = "timer"};
    note_from(loop, PL_PENDING, "pending");
    pl_timer_start_at(loop, &timer, 0, note_timer);
    assert_run(loop, "timer pending");
}

static void queue_both(pl_loop *loop, pl_task *task)
{
    note_task(loop, task);
    note_from(loop, PL_MICROTASK, "m");
    note_from(loop, PL_TICK, "t");
}

LOOP_TEST(loop, a_checkpoint_follows_each_task)
{
    for (pl_queue queue = PL_PENDING; queue <= PL_CLOSE; queue++) {
        pl_task a = {.data = "a"}, b = {.data = "b"};
        assert_ok(pl_task_queue(loop, &a, queue, queue_both));
        assert_ok(pl_task_queue(loop, &b, queue, queue_both));
        assert_run(loop, queue == PL_CLOSE ? "b t m a t m" : "a t m b t m");
    }
}

static void checkpoint_within(pl_loop *loop, pl_task *task)
{
    queue_both(loop, task);
    pl_checkpoint(loop);
    note("end");
}

LOOP_TEST(loop, a_checkpoint_runs_at_once_unless_one_is_running)
{
    pl_task task = {.data = "begin"};
    assert_ok(pl_task_queue(loop, &task, PL_IMMEDIATE, checkpoint_within));
    assert_run(loop, "begin t m end");
    assert_ok(pl_task_queue(loop, &task, PL_MICROTASK, checkpoint_within));
    pl_checkpoint(loop);
    assert_trace("begin end m t");
}

static void queue_again(pl_loop *loop, pl_task *task)
{
    note("x");
    assert_ok(pl_task_queue(loop, task, *(pl_queue *)task->data, queue_again));
}

LOOP_TEST(loop, a_phase_runs_only_its_snapshot)
{
    for (pl_queue queue = PL_PENDING; queue <= PL_CLOSE; queue++) {
        pl_task task = {.data = &queue};
        assert_ok(pl_task_queue(loop, &task, queue, queue_again));
        assert_is(pl_run_once(loop), 1);
        assert_trace(queue == PL_PENDING ? "x x x x x x x x x" : "x");
        pl_task_cancel(loop, &task);
    }
}

static void free_self_and_other(pl_loop *loop, pl_task *task)
{
    note("first");
    pl_task_cancel(loop, task->data);
    free(task->data);
    free(task);
}

LOOP_TEST(loop, a_task_may_free_itself_and_the_next)
{
    for (pl_queue queue = PL_TICK; queue <= PL_CLOSE; queue++) {
        pl_task *a = zeroed(sizeof *a), *b = zeroed(sizeof *b);
        a->data = b;
        b->data = a;
        assert_ok(pl_task_queue(loop, a, queue, free_self_and_other));
        assert_ok(pl_task_queue(loop, b, queue, free_self_and_other));
        assert_run(loop, "first");
    }
}

LOOP_TEST(loop, a_refused_start_changes_nothing)
{
    pl_task task = {.data = "task"};
    pl_hook hook = {.data = "hook"};
    assert_is(pl_task_queue(loop, &task, (pl_queue)99, note_task), -EINVAL);
    assert_is(pl_hook_start(loop, &hook, (pl_point)99, note_hook), -EINVAL);
    pl_task_cancel(loop, &task);
    pl_hook_stop(loop, &hook);
    cr_assert(!pl_is_alive(loop));
    assert_ok(pl_task_queue(loop, &task, PL_CLOSE, note_task));
    assert_ok(pl_hook_start(loop, &hook, PL_BEFORE_EXIT, note_hook));
    assert_is(pl_task_queue(loop, &task, PL_TICK, NULL), -EBUSY);
    assert_is(pl_hook_start(loop, &hook, PL_IDLE, NULL), -EBUSY);
    assert_run(loop, "task hook");
}

static void try_to_reenter(pl_loop *loop, pl_task *task)
{
    note("%s", status_name(pl_run(loop)));
    note("%s", status_name(pl_run_once(loop)));
    note("%s", status_name(pl_run_nowait(loop)));
    note("%s", status_name(pl_loop_free(loop)));
}

LOOP_TEST(loop, a_callback_can_neither_run_nor_free_its_loop)
{
    pl_task task = {0};
    assert_ok(pl_task_queue(loop, &task, PL_IMMEDIATE, try_to_reenter));
    assert_run(loop, "EBUSY EBUSY EBUSY EBUSY");
    assert_ok(pl_task_queue(loop, &task, PL_TICK, try_to_reenter));
    pl_checkpoint(loop);
    assert_trace("EBUSY EBUSY EBUSY EBUSY");
}

static void stop_loop(pl_loop *loop, pl_task *task)
{
    pl_stop(loop);
}

LOOP_TEST(loop, stop_finishes_the_turn_without_sleeping)
{
    pl_timer far = {0};
    pl_task task = {0};
    pl_hook check = {.data = "check"}, exit = {.data = "exit"};
    pl_timer_start(loop, &far, HOUR_MS, note_timer);
    assert_ok(pl_hook_start(loop, &check, PL_CHECK, note_hook));
    assert_ok(pl_hook_start(loop, &exit, PL_BEFORE_EXIT, note_hook));
    assert_ok(pl_task_queue(loop, &task, PL_PENDING, stop_loop));
    assert_is(pl_run(loop), 1);
    assert_trace("check");
}

LOOP_TEST(loop, stop_between_runs_ends_only_the_next)
{
    note_from(loop, PL_IMMEDIATE, "immediate");
    note_from(loop, PL_TICK, "tick");
    pl_stop(loop);
    assert_is(pl_run(loop), 1);
    assert_trace("tick");
    assert_run(loop, "immediate");
}

LOOP_TEST(loop, nowait_does_not_sleep_and_once_does)
{
    pl_timer far = {0}, near = {.data = "near"};
    pl_timer_start(loop, &far, HOUR_MS, note_timer);
    assert_is(pl_run_nowait(loop), 1);
    pl_timer_stop(loop, &far);
    long before = polls();
    pl_timer_start(loop, &near, 30, note_timer);
    assert_ok(pl_run_once(loop));
    assert_trace("near");
    cr_assert(polls() - before <= 2, "the loop spun");
}

LOOP_TEST(loop, waiting_work_keeps_poll_from_sleeping)
{
    pl_timer far = {0};
    pl_hook idle = {.data = "idle"};
    pl_timer_start(loop, &far, HOUR_MS, note_timer);
    for (pl_queue queue = PL_PENDING; queue <= PL_CLOSE; queue++) {
        note_from(loop, queue, "task");
        assert_is(pl_run_once(loop), 1);
    }
    assert_ok(pl_hook_start(loop, &idle, PL_IDLE, note_hook));
    assert_is(pl_run_once(loop), 1);
    assert_trace("task task task idle");
}

LOOP_TEST(loop, an_unreferenced_immediate_lets_poll_sleep)
{
    pl_timer timer = {.data = "timer"};
    pl_task task = {.data = "immediate"};
    assert_ok(pl_task_queue(loop, &task, PL_IMMEDIATE, note_task));
    pl_unref(loop, &task.handle);
    assert_run(loop, "");
    pl_timer_start(loop, &timer, 20, note_timer);
    assert_ok(pl_run_once(loop));
    assert_trace("immediate timer");
}

LOOP_TEST(loop, a_reference_is_a_lasting_setting_and_not_a_count)
{
    pl_timer timer = {0};
    pl_unref(loop, &timer.handle);
    pl_unref(loop, &timer.handle);
    pl_timer_start(loop, &timer, HOUR_MS, note_timer);
    pl_timer_stop(loop, &timer);
    cr_assert(!pl_is_active(&timer.handle));
    pl_timer_start(loop, &timer, HOUR_MS, note_timer);
    cr_assert(pl_is_active(&timer.handle) && !pl_is_alive(loop));
    pl_ref(loop, &timer.handle);
    cr_assert(pl_is_alive(loop));
    pl_ref(loop, &timer.handle);
    pl_unref(loop, &timer.handle);
    assert_run(loop, "");
}

static void revive_once(pl_loop *loop, pl_hook *hook)
{
    note("exit");
    if (hook->data != NULL)
        note_from(loop, PL_IMMEDIATE, hook->data);
    hook->data = NULL;
}

LOOP_TEST(loop, before_exit_may_revive_pl_run_alone)
{
    pl_hook hook = {.data = "revived"};
    assert_ok(pl_hook_start(loop, &hook, PL_BEFORE_EXIT, revive_once));
    cr_assert(!pl_is_alive(loop));
    assert_ok(pl_run_once(loop));
    assert_ok(pl_run_nowait(loop));
    assert_trace("");
    assert_run(loop, "exit revived exit");
}

static pl_hook late = {.data = "late"};

static void replace_next_hook(pl_loop *loop, pl_hook *hook)
{
    note("replace");
    note_from(loop, PL_TICK, "tick");
    pl_hook_stop(loop, hook->data);
    pl_hook_stop(loop, hook);
    free(hook->data);
    free(hook);
    assert_ok(pl_hook_start(loop, &late, PL_IDLE, note_hook));
}

LOOP_TEST(loop, hooks_keep_their_order_while_they_come_and_go)
{
    pl_hook first = {.data = "first"}, last = {.data = "last"};
    pl_hook *second = zeroed(sizeof *second), *third = zeroed(sizeof *third);
    second->data = third;
    assert_ok(pl_hook_start(loop, &first, PL_IDLE, note_hook));
    assert_ok(pl_hook_start(loop, second, PL_IDLE, replace_next_hook));
    assert_ok(pl_hook_start(loop, third, PL_IDLE, note_hook));
    assert_ok(pl_hook_start(loop, &last, PL_IDLE, note_hook));
    assert_is(pl_run_once(loop), 1);
    assert_trace("first replace tick last");
    assert_is(pl_run_once(loop), 1);
    assert_trace("first last late");
}

LOOP_TEST(loop, a_failed_poll_ends_the_run_and_loses_nothing)
{
    note_from(loop, PL_IMMEDIATE, "immediate");
    fail_call("epoll_wait", 1);
    assert_is(pl_run(loop), -EINVAL);
    assert_trace("immediate");
    assert_run(loop, "");
}

static void ignore_task(pl_loop *loop, pl_task *task)
{
}

static void ignore_hook(pl_loop *loop, pl_hook *hook)
{
    pl_hook_stop(loop, hook);
}

static void ignore_timer(pl_loop *loop, pl_timer *timer)
{
}

static void ignore_io(pl_loop *loop, pl_io *io, unsigned events)
{
    pl_io_stop(loop, io);
}

static void ignore_wake(pl_loop *loop, pl_wake *wake)
{
    pl_wake_stop(loop, wake);
}

static void no_work(pl_job *job)
{
}

static void count_job(pl_loop *loop, pl_job *job, int status)
{
    ++*(int *)job->data;
}

LOOP_TEST(loop, the_hot_path_does_not_allocate)
{
    int fd = readable_fd(), jobs = 0;
    long before = 0;
    cr_assert(allocations() > 0, "allocations are not being counted");
    for (int round = 0; round < 200; round++) {
        pl_task task = {0};
        pl_hook hook = {0};
        pl_timer timer = {0};
        pl_io io = {0};
        pl_wake wake = {0};
        pl_job job = {.data = &jobs};
        pl_task_queue(loop, &task, (pl_queue)(round % (PL_CLOSE + 1)), ignore_task);
        pl_hook_start(loop, &hook, (pl_point)(round % (PL_BEFORE_EXIT + 1)), ignore_hook);
        pl_timer_start(loop, &timer, HOUR_MS, ignore_timer);
        pl_timer_start_at(loop, &timer, 0, ignore_timer);
        pl_io_start(loop, &io, fd, PL_READABLE, ignore_io);
        pl_wake_start(loop, &wake, ignore_wake);
        pl_wake_send(loop, &wake);
        pl_job_queue(loop, &job, PL_JOB_NORMAL, no_work, count_job);
        assert_ok(pl_run(loop));
        if (round == 0)
            before = allocations();
    }
    assert_is(jobs, 200);
    assert_is(allocations(), before);
    close(fd);
}

LOOP_TEST(loop, an_empty_one_takes_at_most_16_kb)
{
    pl_loop *other;
    const size_t before = mallinfo2().uordblks;
    assert_ok(pl_loop_new(&other));
    const size_t used = mallinfo2().uordblks - before; /* 0 with a sanitizer's allocator */
    cr_assert(used <= 16000 && malloc_usable_size(other) <= 16000, "%zu bytes", used);
    assert_ok(pl_loop_free(other));
}

static void try_to_free(pl_loop *loop, pl_hook *hook)
{
    note("%s:%s", (const char *)hook->data, status_name(pl_loop_free(loop)));
    cr_assert(!pl_is_active(&hook->handle));
}

LOOP_TEST(loop, a_free_calls_its_hooks_and_touches_no_other_handle)
{
    pl_loop *other;
    pl_hook hooks[] = {{.data = "first"}, {.data = "stopped"}, {.data = "last"}};
    assert_ok(pl_loop_new(&other));
    for (size_t i = 0; i < 3; i++)
        assert_ok(pl_hook_start(other, &hooks[i], PL_BEFORE_FREE, try_to_free));
    pl_hook_stop(other, &hooks[1]);
    assert_run(other, "");
    pl_task *task = zeroed(sizeof *task);
    assert_ok(pl_task_queue(other, task, PL_TICK, NULL));
    free(task);
    assert_ok(pl_loop_free(other));
    assert_trace("first:EBUSY last:EBUSY");
}
