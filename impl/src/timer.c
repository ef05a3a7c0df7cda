/* The clock, and the timers phase. */
#include <errno.h>
#include <time.h>

#include "backend.h"
#include "loop.h"

_Static_assert(sizeof(pl_timer) <= 48, "a timer is 48 bytes at most");

/* A timer's delay takes 45 bits. The low 31 are in `delay_low`, and the rest in the handle's flags.
 * The top bit of `delay_low` says that there is a delay, so that one store can forget it. */
#define DELAY_LOW_BITS 31
#define HAS_DELAY (UINT32_C(1) << DELAY_LOW_BITS)
#define LONGEST_DELAY_MS (UINT64_MAX / NS_PER_MS)

_Static_assert(LONGEST_DELAY_MS >> DELAY_LOW_BITS <= HANDLE_DELAY >> HANDLE_DELAY_SHIFT,
               "the flags have room for the high bits");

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
    if ((timer->handle.flags & ~(uint32_t)HANDLE_LASTING) == (HANDLE_ACTIVE | kind) &&
        (kind != HANDLE_INTERVAL || timer != loop->running_interval))
        wheel_move(&loop->wheel, timer, deadline);
    else
        rearm(loop, timer, deadline, kind);
}

uint64_t pl_node_delay(double delay_ms)
{
    return delay_ms >= 1 && delay_ms <= PL_DELAY_MAX ? (uint64_t)delay_ms : 1;
}

static void store_delay(pl_timer *timer, uint64_t delay_ms)
{
    const uint64_t kept = delay_ms < LONGEST_DELAY_MS ? delay_ms : LONGEST_DELAY_MS;
    const uint32_t high = (uint32_t)(kept >> DELAY_LOW_BITS) << HANDLE_DELAY_SHIFT;
    timer->delay_low = (uint32_t)kept | HAS_DELAY;
    timer->handle.flags = (timer->handle.flags & ~(uint32_t)HANDLE_DELAY) | high;
}

static uint64_t stored_delay_ns(const pl_timer *timer)
{
    const uint64_t high = (timer->handle.flags & HANDLE_DELAY) >> HANDLE_DELAY_SHIFT;
    return (high << DELAY_LOW_BITS | (timer->delay_low & ~HAS_DELAY)) * NS_PER_MS;
}

static uint64_t deadline_after(uint64_t now, uint64_t delay_ns)
{
    return delay_ns < WHEEL_NEVER - now ? now + delay_ns : WHEEL_NEVER;
}

static void arm_after_delay(pl_loop *loop, pl_timer *timer, uint32_t kind)
{
    arm(loop, timer, deadline_after(pl_update_time(loop), stored_delay_ns(timer)), kind);
}

void pl_timer_start(pl_loop *loop, pl_timer *timer, uint64_t delay_ms, pl_timer_fn *callback)
{
    timer->callback = callback;
    store_delay(timer, delay_ms);
    arm_after_delay(loop, timer, 0);
}

void pl_timer_start_interval(pl_loop *loop, pl_timer *timer, uint64_t period_ms,
                             pl_timer_fn *callback)
{
    timer->callback = callback;
    store_delay(timer, period_ms);
    arm_after_delay(loop, timer, HANDLE_INTERVAL);
}

static inline void start_at(pl_loop *loop, pl_timer *timer, uint64_t deadline,
                            pl_timer_fn *callback)
{
    timer->callback = callback;
    timer->delay_low = 0;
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
    start_at(loop, timer, deadline_after(pl_now(loop), delay_ns), callback);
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
    if (timer->delay_low == 0)
        return -EINVAL;
    if (timer != loop->running_interval)
        arm_after_delay(loop, timer, timer->handle.flags & HANDLE_INTERVAL);
    return 0;
}

void pl_timer_stop(pl_loop *loop, pl_timer *timer)
{
    disarm(loop, timer);
    handle_stop(loop, &timer->handle);
    timer->delay_low = 0;
}

static void fire_interval(pl_loop *loop, pl_timer *timer)
{
    uint64_t next = deadline_after(pl_update_time(loop), stored_delay_ns(timer));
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
