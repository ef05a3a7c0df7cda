/*
 * Timers on io_uring: a timeout request each, which an update request moves.
 *
 * An update fails if its timeout has already expired. That expiry is for a deadline that no longer
 * holds, and the timeout is then made again. The two completions come in either order, so a timer
 * calls back only once it has both.
 */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "ring.h"

/* A relative timeout would count from the submission, which may be long after this call. An
 * interval has no other kind. */
static void set_time(struct ring_timer *timer, uint64_t delay)
{
    struct timespec from = {0};
    if (!timer->repeats)
        clock_gettime(CLOCK_MONOTONIC, &from);
    const uint64_t nanoseconds = (uint64_t)from.tv_nsec + delay % LC_SECOND;
    timer->time.tv_sec = from.tv_sec + (long long)(delay / LC_SECOND + nanoseconds / LC_SECOND);
    timer->time.tv_nsec = (long long)(nanoseconds % LC_SECOND);
}

static int request_timeout(struct ring_loop *loop, struct ring_timer *timer)
{
    struct io_uring_sqe *entry = ring_entry(loop, &timer->timeout);
    if (entry == NULL)
        return -EBUSY;
    timer->has_timeout = true;
    timer->is_stale = timer->is_cancelling = false;
    io_uring_prep_timeout(entry, &timer->time, 0,
                          timer->repeats ? RING_TIMEOUT_MULTISHOT : IORING_TIMEOUT_ABS);
    return 0;
}

/* The kernel may also end a multishot request by itself, and then it is made again. */
static void settle(struct ring_loop *loop, struct ring_timer *timer)
{
    if (timer->has_timeout || timer->updates > 0)
        return;
    const bool is_due = timer->has_expired && !timer->is_stale;
    if (!timer->is_cancelling && (timer->repeats || !is_due) && request_timeout(loop, timer) != 0)
        abort();
    if (is_due || timer->is_cancelling)
        lc_notify(timer, is_due ? 0 : LC_CANCELLED);
}

/* After a cancel, the host expects one notice, and an interval's last completion is that. A cancel
 * misses an interval that has expired and is yet to be armed again, so it is then repeated. */
static void on_timeout(struct ring_loop *loop, struct operation *operation, int result,
                       unsigned flags)
{
    struct ring_timer *timer = (struct ring_timer *)operation;
    if (result != -ETIME && result != -ECANCELED)
        abort();
    if (!(flags & IORING_CQE_F_MORE)) {
        timer->has_timeout = false;
        timer->has_expired = result == -ETIME;
        settle(loop, timer);
    } else if (timer->is_cancelling) {
        if (ring_cancel(loop, operation) != 0)
            abort();
    } else if (timer->is_stale) {
        timer->is_stale = false; /* The kernel has now armed it again, as the update would have. */
    } else if (timer->updates == 0) {
        lc_notify(timer, 0);
    }
}

static void on_update(struct ring_loop *loop, struct operation *operation, int result,
                      unsigned flags)
{
    struct ring_timer *timer = OWNER_OF(operation, struct ring_timer, update);
    timer->updates--;
    timer->is_stale |= result < 0;
    settle(loop, timer);
}

static int start(struct ring_loop *loop, struct ring_timer *timer, uint64_t delay, bool repeats)
{
    timer->timeout.complete = on_timeout;
    timer->repeats = repeats;
    set_time(timer, delay);
    return request_timeout(loop, timer);
}

int ring_timer_start(void *loop, void *handle, uint64_t delay)
{
    return start(loop, handle, delay, false);
}

int ring_timer_start_largest(void *loop, void *handle)
{
    struct ring_timer *timer = handle;
    timer->timeout.complete = on_timeout;
    timer->time.tv_sec = INT64_MAX;
    return request_timeout(loop, timer);
}

int ring_interval_start(void *loop, void *handle, uint64_t period)
{
    return start(loop, handle, period, true);
}

int ring_timer_restart(void *loop, void *handle, uint64_t delay)
{
    struct ring_timer *timer = handle;
    if (!timer->has_timeout && timer->updates == 0)
        return start(loop, timer, delay, timer->repeats);
    struct io_uring_sqe *entry = ring_entry(loop, &timer->update);
    if (entry == NULL)
        return -EBUSY;
    set_time(timer, delay);
    timer->update.complete = on_update;
    timer->updates++;
    io_uring_prep_timeout_update(entry, &timer->time, (uintptr_t)&timer->timeout,
                                 timer->repeats ? 0 : IORING_TIMEOUT_ABS);
    return 0;
}

int ring_timer_cancel(void *loop, void *handle)
{
    struct ring_timer *timer = handle;
    timer->is_cancelling = true;
    const int error = ring_cancel(loop, &timer->timeout);
    return error != 0 ? error : LC_LATER;
}
