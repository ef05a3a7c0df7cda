/* The clock, and the timers phase. */
#include <errno.h>
#include <time.h>

#include "backend.h"
#include "loop.h"

_Static_assert(sizeof(pl_timer) <= 48, "a timer is 48 bytes at most");

uint64_t pl_read_clock(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

uint64_t pl_update_time(pl_loop *loop)
{
    loop->now = pl_read_clock();
    wheel_set_time(&loop->wheel, loop->now);
    return loop->now;
}

uint64_t pl_now(pl_loop *loop)
{
    return loop->now != 0 ? loop->now : pl_update_time(loop);
}

static void disarm(pl_loop *loop, const pl_timer *timer)
{
    if (timer == loop->running_interval)
        loop->running_interval = NULL;
    else if (handle_is_active(&timer->handle))
        wheel_remove(&loop->wheel, timer);
}

__attribute__((noinline)) static void rearm(pl_loop *loop, pl_timer *timer, uint64_t deadline,
                                            uint32_t kind)
{
    disarm(loop, timer);
    handle_start(loop, &timer->handle, kind);
    pl_wheel_add(&loop->wheel, timer, deadline);
}

static inline void arm(pl_loop *loop, pl_timer *timer, uint64_t deadline, uint32_t kind)
{
    /* Most restarts move a live timer, and change none of the loop's counts. */
    if ((timer->handle.flags & ~(uint32_t)HANDLE_UNREFERENCED) == (HANDLE_ACTIVE | kind) &&
        (kind != HANDLE_INTERVAL || timer != loop->running_interval))
        wheel_move(&loop->wheel, timer, deadline);
    else
        rearm(loop, timer, deadline, kind);
}

static void arm_after(pl_loop *loop, pl_timer *timer, uint64_t delay_ms, uint32_t kind)
{
    timer->delay_ms = delay_ms >= 1 && delay_ms <= PL_DELAY_MAX ? (uint32_t)delay_ms : 1;
    arm(loop, timer, pl_update_time(loop) + timer->delay_ms * NS_PER_MS, kind);
}

void pl_timer_start(pl_loop *loop, pl_timer *timer, uint64_t delay_ms, pl_timer_fn *callback)
{
    timer->callback = callback;
    arm_after(loop, timer, delay_ms, 0);
}

void pl_timer_start_interval(pl_loop *loop, pl_timer *timer, uint64_t period_ms,
                             pl_timer_fn *callback)
{
    timer->callback = callback;
    arm_after(loop, timer, period_ms, HANDLE_INTERVAL);
}

static inline void start_at(pl_loop *loop, pl_timer *timer, uint64_t deadline,
                            pl_timer_fn *callback)
{
    timer->callback = callback;
    timer->delay_ms = 0;
    arm(loop, timer, deadline, 0);
}

void pl_timer_start_at(pl_loop *loop, pl_timer *timer, uint64_t deadline, pl_timer_fn *callback)
{
    pl_now(loop); /* after a long sleep, the wheel must learn the time before it places a timer */
    start_at(loop, timer, deadline, callback);
}

/* A separate function, so that the usual case needs no stack frame. */
__attribute__((noinline)) static void start_cached_slowly(pl_loop *loop, pl_timer *timer,
                                                          uint64_t delay_ns, pl_timer_fn *callback)
{
    uint64_t deadline = pl_now(loop) + delay_ns;
    pl_timer_start_at(loop, timer, deadline < delay_ns ? UINT64_MAX : deadline, callback);
}

void pl_timer_start_cached(pl_loop *loop, pl_timer *timer, uint64_t delay_ns, pl_timer_fn *callback)
{
    uint64_t deadline = loop->now + delay_ns;
    if (deadline > delay_ns) /* the time is known, and the sum did not overflow */
        start_at(loop, timer, deadline, callback);
    else
        start_cached_slowly(loop, timer, delay_ns, callback);
}

int pl_timer_refresh(pl_loop *loop, pl_timer *timer)
{
    if (timer->delay_ms == 0)
        return -EINVAL;
    if (timer != loop->running_interval)
        arm_after(loop, timer, timer->delay_ms, timer->handle.flags & HANDLE_INTERVAL);
    return 0;
}

void pl_timer_stop(pl_loop *loop, pl_timer *timer)
{
    disarm(loop, timer);
    handle_stop(loop, &timer->handle);
    timer->delay_ms = 0;
}

static void fire_interval(pl_loop *loop, pl_timer *timer)
{
    uint64_t next = pl_update_time(loop) + timer->delay_ms * NS_PER_MS;
    loop->running_interval = timer;
    timer->callback(loop, timer);
    /* Ask the loop, not the timer, which may have been stopped and freed. */
    if (loop->running_interval != NULL)
        arm(loop, timer, next, HANDLE_INTERVAL);
}

void pl_run_timers(pl_loop *loop)
{
    if (!wheel_may_have_timers(&loop->wheel))
        return;
    loop->now = pl_read_clock();
    pl_wheel_expire(&loop->wheel, loop->now, &loop->due);

    for (pl_link *link; (link = next_to_run(loop, &loop->due)) != NULL;) {
        pl_timer *timer = PL_OWNER(pl_timer, link);
        if (timer->handle.flags & HANDLE_INTERVAL) {
            fire_interval(loop, timer);
        } else {
            handle_stop(loop, &timer->handle);
            timer->callback(loop, timer);
        }
        checkpoint(loop, PL_SPAN_TIMERS);
        wheel_flush(&loop->wheel);
    }
    pl_wheel_cascade(&loop->wheel, loop->now);
}

uint64_t pl_sleep_deadline(pl_loop *loop)
{
    if (!wheel_may_have_timers(&loop->wheel))
        return BACKEND_FOREVER;
    loop->now = pl_read_clock();
    uint64_t next = pl_wheel_next(&loop->wheel, loop->now);
    return next > loop->now ? next : BACKEND_AT_ONCE;
}
