/* Waiting on the simulated clock, and deciding when it may jump. */
#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/simulation/internal.h"
#include "adapters/harness/child/threads.h"
#include "spec/allowances.h"

#define WAIT_STEP LC_US
#define END_OF_TIME (UINT64_C(1) << 63)
#define LONGEST_IDLENESS (UINT64_C(365) * 24 * 3600 * LC_SECOND)

/* These are real times. */
#define FIRST_NAP (40 * LC_US)
#define LONGEST_NAP LC_MS
#define WRAPPED_SETTLING (20 * LC_MS)
#define STUCK_SETTLING (100 * LC_MS)

enum {
    IDLE_SLEEPS = 8
};

struct waiter {
    LIST_ENTRY(waiter) link;
    pid_t thread;
    bool is_loop; /* the loop's thread, in the library's code */
    bool is_interrupted;
    struct pollfd *fds;
    nfds_t count;
    uint64_t deadline;
};

static LIST_HEAD(, waiter) waiters;
static struct simulation_hooks hooks;
static uint64_t pause_in_next_sleep;

/* What the loop has done since its last callback. */
static struct {
    uint64_t callbacks, since;
    unsigned sleeps;
    unsigned waits; /* since its last sleep */
} idle;

void simulation_set_hooks(const struct simulation_hooks *new_hooks)
{
    hooks = *new_hooks;
}

void simulation_pause_next_sleep(uint64_t duration)
{
    pause_in_next_sleep = duration;
}

static int really_poll(struct pollfd *fds, nfds_t count, uint64_t timeout, const sigset_t *mask)
{
    struct timespec time = timespec_from_ns(timeout);
    return (int)syscall(SYS_ppoll, fds, count, &time, mask, (size_t)(_NSIG / 8));
}

/* ---- Whether anything can happen without a jump ---- */

static bool is_waiting(pid_t thread)
{
    for (const struct waiter *waiter = waiters.lh_first; waiter != NULL;
         waiter = waiter->link.le_next)
        if (waiter->thread == thread)
            return true;
    return false;
}

/* The threads are read one after another, so a second look must confirm the first. */
static bool others_stay_asleep(uint64_t duration)
{
    if (__libc_single_threaded)
        return true;
    const uint64_t signature = threads_sleep_signature(is_waiting);
    if (signature != 0 && duration > 0)
        really_poll(NULL, 0, duration, NULL);
    return signature != 0 && signature == threads_sleep_signature(is_waiting);
}

static bool can_return(const struct waiter *waiter)
{
    return waiter->is_interrupted || simulation_now() >= waiter->deadline ||
           (waiter->count > 0 && really_poll(waiter->fds, waiter->count, 0, NULL) != 0);
}

static bool is_quiescent(uint64_t settling)
{
    if (!others_stay_asleep(settling))
        return false;
    for (const struct waiter *waiter = waiters.lh_first; waiter != NULL;
         waiter = waiter->link.le_next)
        if (can_return(waiter))
            return false;
    return true;
}

/* ---- Jumps ---- */

static struct waiter *waiting_loop(void)
{
    struct waiter *waiter = waiters.lh_first;
    while (waiter != NULL && !waiter->is_loop)
        waiter = waiter->link.le_next;
    return waiter;
}

static uint64_t earliest_deadline(const struct waiter *left_out)
{
    uint64_t earliest = FOR_EVER;
    for (const struct waiter *waiter = waiters.lh_first; waiter != NULL;
         waiter = waiter->link.le_next)
        if (waiter != left_out)
            earliest = MIN(earliest, waiter->deadline);
    return earliest;
}

/* When the case next expects something to happen. */
static uint64_t horizon(const struct waiter *loop)
{
    const uint64_t timer =
        hooks.next_deadline != NULL ? hooks.next_deadline(simulation_now()) : FOR_EVER;
    return MIN(timer, earliest_deadline(loop));
}

static noreturn void end_as_stuck(void)
{
    if (hooks.on_stuck != NULL)
        hooks.on_stuck();
    host_stuck("would never have ended");
}

/*
 * Many loops sleep for a minute at most, and would take millions of sleeps to reach a timer that is
 * years away. So once a loop has woken many times for nothing, each of its sleeps is followed by a
 * pause of 7/8 of the time that is left. The pauses stop well before the timer is due, so they
 * cannot make it late, and a timer that comes early still does.
 */
static uint64_t pause_after(const struct waiter *loop, uint64_t end, uint64_t duration)
{
    if (++idle.sleeps <= IDLE_SLEEPS)
        return 0;
    const uint64_t until = horizon(loop);
    if (until < END_OF_TIME) {
        idle.since = end;
        return until > end && (until - end) / 32 > duration ? (until - end) / 8 * 7 : 0;
    }
    /* Nothing is to come, or a timer is overdue. The pauses double until the run counts as stuck.
     */
    if (end - idle.since > LONGEST_IDLENESS)
        end_as_stuck();
    return end - idle.since > LC_SECOND ? end - idle.since : 0;
}

static void report(void (*hook)(uint64_t), uint64_t duration)
{
    if (hook != NULL)
        hook(duration);
}

static void sleep_until(struct waiter *loop, uint64_t end)
{
    const uint64_t duration = end - MIN(end, simulation_now());
    uint64_t pause = pause_in_next_sleep;
    if (pause > 0) {
        pause_in_next_sleep = 0;
        loop->is_interrupted = true;
        end = simulation_now();
    } else if (duration > LONGEST_PAUSE_US * LC_US) {
        idle.waits = 0;
        report(hooks.on_sleep, duration);
        pause = pause_after(loop, end, duration);
    }
    simulation_move_to(end);
    if (pause > 0) {
        report(hooks.on_pause, pause);
        simulation_move_to(end + pause);
    }
}

/* Returns false if the caller should first give the other threads some real time. */
static bool try_to_jump(void)
{
    /* Under valgrind, a thread that could run is blocked until it gets its turn. */
    if (!is_quiescent(host_is_wrapped() ? WRAPPED_SETTLING : 0))
        return false;
    struct waiter *loop = waiting_loop();
    const uint64_t now = simulation_now();
    const uint64_t end = MIN(earliest_deadline(NULL), timerfds_expire(now));
    if (end >= END_OF_TIME) {
        /* A thread of the library may be in a timed wait that the simulation does not see. */
        if (!is_quiescent(STUCK_SETTLING))
            return false;
        if (loop != NULL)
            report(hooks.on_sleep, FOR_EVER);
        end_as_stuck();
    }
    if (loop != NULL)
        sleep_until(loop, end);
    else
        simulation_move_to(end);
    return true;
}

static enum wait_result wait_as(struct waiter *self, const sigset_t *mask)
{
    simulation_lock();
    LIST_INSERT_HEAD(&waiters, self, link);
    for (uint64_t nap = FIRST_NAP;; nap = MIN(2 * nap, LONGEST_NAP)) {
        simulation_update_expiry();
        const bool has_jumped = try_to_jump();
        if (has_jumped)
            nap = FIRST_NAP;
        if (can_return(self))
            break;
        if (has_jumped && __libc_single_threaded)
            continue;
        simulation_unlock();
        const bool interrupted =
            really_poll(self->fds, self->count, nap, mask) < 0 && errno == EINTR;
        simulation_lock();
        self->is_interrupted |= interrupted;
        if (can_return(self))
            break;
    }
    LIST_REMOVE(self, link);
    simulation_unlock();
    if (self->is_interrupted)
        return WAIT_INTERRUPTED;
    return simulation_now() >= self->deadline ? WAIT_TIMED_OUT : WAIT_READY;
}

static bool is_loop_in_library(void)
{
    return calls_in_library() && calls_on_loop_thread();
}

enum wait_result simulation_wait(struct pollfd *fds, nfds_t count, uint64_t deadline,
                                 const sigset_t *mask)
{
    struct waiter self = {.thread = gettid(),
                          .is_loop = is_loop_in_library(),
                          .fds = fds,
                          .count = count,
                          .deadline = deadline};
    return wait_as(&self, mask);
}

void simulation_spin(uint64_t duration)
{
    const uint64_t end = saturating_add(simulation_now(), duration);
    while (simulation_wait(NULL, 0, end, NULL) != WAIT_TIMED_OUT)
        continue;
}

/* ---- A loop that spins ---- */

/* Each wait takes longer than the last, so that a loop which spins still reaches its timers. */
static void speed_up_spin(void)
{
    const uint64_t now = simulation_now();
    simulation_lock();
    const uint64_t until = horizon(NULL);
    simulation_unlock();
    if (until >= END_OF_TIME && now - idle.since > LONGEST_IDLENESS)
        end_as_stuck();
    wait_as(
        &(struct waiter){.thread = gettid(), .deadline = MIN(until, now + (now - idle.since) / 8)},
        NULL);
}

void simulation_count_wait(void)
{
    simulation_lock();
    simulation_move_to(simulation_now() + WAIT_STEP);
    simulation_unlock();
    if (!is_loop_in_library())
        return;
    if (idle.since == 0 || idle.callbacks != calls_progress_count()) {
        idle.callbacks = calls_progress_count();
        idle.since = simulation_now();
        idle.sleeps = idle.waits = 0;
    }
    if (++idle.waits == SPINNING_POLLS && hooks.on_spin != NULL)
        hooks.on_spin();
    if (idle.waits >= SPINNING_POLLS)
        speed_up_spin();
}
