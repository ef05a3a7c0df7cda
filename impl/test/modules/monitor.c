/* Times are bounded only from below, or by a clock that the test reads itself. */
#include <phaseloop/monitor.h>

#include "ops.h"

static pl_monitor *monitor;
static bool was_slow;

static void be_slow(uint64_t ms)
{
    spin(ms);
    was_slow = true;
}

/* A busy machine can make any callback slow, so only the deliberate ones are noted. */
static void note_slow(pl_loop *loop, const char *phase, uint64_t duration, void *threshold_ms)
{
    cr_assert(duration > *(uint64_t *)threshold_ms * MS);
    if (was_slow)
        note("%s", phase);
    was_slow = false;
}

static void slow_task(pl_loop *loop, pl_task *task)
{
    be_slow(*(uint64_t *)task->data);
}

static void slow_hook(pl_loop *loop, pl_hook *hook)
{
    be_slow(6);
    pl_hook_stop(loop, hook);
}

static void slow_io(pl_loop *loop, pl_io *io, unsigned events)
{
    be_slow(6);
    pl_io_stop(loop, io);
}

static void slow_in_checkpoint(pl_loop *loop, pl_timer *timer)
{
    pl_task_queue(loop, timer->data, PL_MICROTASK, slow_task);
}

LOOP_TEST(monitor, names_the_phase_of_each_slow_callback)
{
    uint64_t threshold = 5, ms = 6;
    const pl_queue queues[] = {PL_CLOSE, PL_IMMEDIATE, PL_PENDING, PL_TICK};
    pl_task tasks[4] = {0};
    pl_hook hook = {0};
    pl_io io = {0};
    pl_timer timer = {.data = &tasks[0]};
    int fd = readable_fd();
    assert_ok(pl_monitor_start(loop, 5, note_slow, &threshold, &monitor));
    for (int i = 0; i < 4; i++) {
        tasks[i].data = &ms;
        pl_task_queue(loop, &tasks[i], queues[i], slow_task);
    }
    pl_hook_start(loop, &hook, PL_PREPARE, slow_hook);
    pl_io_start(loop, &io, fd, PL_READABLE, slow_io);
    assert_run(loop, "main pending prepare poll check close");
    pl_timer_start(loop, &timer, 1, slow_in_checkpoint);
    assert_run(loop, "timers");
    pl_monitor_stop(monitor);
    close(fd);
}

static void stop_monitor(pl_loop *loop, const char *phase, uint64_t duration, void *data)
{
    cr_assert(duration > 50 * MS);
    pl_monitor_stop(monitor);
    note_from(loop, PL_TICK, "slow");
}

LOOP_TEST(monitor, slow_is_over_50_ms_and_the_hook_may_stop_it)
{
    pl_monitor *second;
    pl_task brief = {.data = &(uint64_t){1}}, slow = {.data = &(uint64_t){51}};
    assert_ok(pl_monitor_start(loop, 0, stop_monitor, NULL, &monitor));
    assert_is(pl_monitor_start(loop, 0, NULL, NULL, &second), -EBUSY);
    cr_assert(!pl_is_alive(loop));
    pl_task_queue(loop, &brief, PL_IMMEDIATE, slow_task);
    pl_task_queue(loop, &slow, PL_IMMEDIATE, slow_task);
    note_from(loop, PL_IMMEDIATE, "next");
    assert_run(loop, "slow next");
}

static void add_duration(pl_loop *loop, const char *phase, uint64_t duration, void *total)
{
    *(uint64_t *)total += duration;
}

LOOP_TEST(monitor, time_asleep_or_outside_the_loop_is_not_busy)
{
    uint64_t reported = 0, began = clock_now();
    pl_health health;
    pl_task task = {.data = &(uint64_t){30}};
    assert_ok(pl_monitor_start(loop, 1, add_duration, &reported, &monitor));
    spin(100);
    uint64_t entered = clock_now();
    pl_task_queue(loop, &task, PL_IMMEDIATE, slow_task);
    assert_ok(pl_run(loop));
    cr_assert(reported >= 30 * MS && reported <= clock_now() - began - 100 * MS);
    pl_monitor_read(monitor, &health);
    cr_assert(health.utilisation == 1);

    uint64_t busy_at_most = clock_now() - entered;
    pl_op op = {0};
    for (int i = 0; i < 100 && health.utilisation > 0.5; i++) {
        pl_sleep(loop, &op, busy_at_most / MS);
        assert_ok(pl_run(loop));
        pl_monitor_read(monitor, &health);
    }
    cr_assert(health.utilisation <= 0.5);
    cr_assert(health.utilisation >= 30.0 * MS / (double)(clock_now() - entered));
    pl_monitor_stop(monitor);
}

ASYNC_TEST(monitor, the_histogram_shows_a_stall)
{
    pl_health health = {0};
    uint64_t began = clock_now();
    assert_ok(pl_monitor_start(loop, 0, NULL, NULL, &monitor));
    assert_is(pl_monitor_delay(monitor, 50), 0);
    for (uint64_t stall = 40; stall <= 80; stall += 40) {
        spin(stall);
        AWAIT(pl_sleep, 1);
    }
    pl_monitor_read(monitor, &health);
    cr_assert(health.delay_samples >= 2);
    uint64_t longest = pl_monitor_delay(monitor, 100);
    uint64_t second = pl_monitor_delay(monitor, 100 * ((double)health.delay_samples - 1.5) /
                                                    (double)health.delay_samples);
    cr_assert(longest >= 70 * MS && second >= 30 * MS && second <= longest);
    cr_assert(longest + second - second / 32 <= clock_now() - began);

    pl_monitor_reset(monitor);
    pl_monitor_read(monitor, &health);
    cr_assert(health.delay_samples == 0 && pl_monitor_delay(monitor, 100) == 0);
    pl_monitor_stop(monitor);
}

static int64_t nothing(void *unused)
{
    return 0;
}

LOOP_TEST(monitor, shows_how_many_jobs_wait_and_for_how_long)
{
    pl_health health;
    pl_op ops[3] = {0};
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    assert_ok(pl_monitor_start(loop, 0, NULL, NULL, &monitor));
    uint64_t began = clock_now();
    for (int i = 0; i < 3; i++)
        pl_work(loop, &ops[i], i == 0 ? PL_JOB_SLOW : PL_JOB_NORMAL, nothing, NULL);
    assert_ok(pl_op_cancel(&ops[2]));
    spin(20);
    pl_monitor_read(monitor, &health);
    assert_is(health.pool_waiting, 2);
    cr_assert(health.pool_oldest_wait >= 20 * MS && health.pool_mean_wait == 0);
    release_pool();
    assert_ok(pl_run(loop));
    pl_monitor_read(monitor, &health);
    cr_assert(health.pool_waiting == 0 && health.pool_oldest_wait == 0);
    cr_assert(health.pool_mean_wait >= 20 * MS && health.pool_mean_wait <= clock_now() - began);
    pl_monitor_stop(monitor);
}
