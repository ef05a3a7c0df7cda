/* Waiting on the simulated clock, and deciding when it may jump. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include "adapters/harness/child/calls.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/simulation/internal.h"
#include "adapters/harness/child/simulation/waiter.h"
#include "adapters/harness/common/clock.h"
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

static struct simulation_hooks hooks;
static uint64_t pause_in_next_sleep;
static atomic_uint stops_of_time;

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

/* ---- Jumps ---- */

/* When the case next expects something to happen. A thread of the library that keeps waking, like
 * a loop that does, is not worth waiting for. */
static uint64_t horizon(void)
{
    const uint64_t timer =
        hooks.next_deadline != NULL ? hooks.next_deadline(simulation_now()) : FOR_EVER;
    return MIN(timer, waiters_earliest_deadline(true));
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
static uint64_t pause_after(uint64_t end, uint64_t duration)
{
    if (++idle.sleeps <= IDLE_SLEEPS)
        return 0;
    const uint64_t until = horizon();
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

static void report_sleep(const struct waiter *loop, uint64_t duration)
{
    if (hooks.on_sleep != NULL)
        hooks.on_sleep(duration, loop->timeout);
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
        report_sleep(loop, duration);
        pause = pause_after(end, duration);
    }
    simulation_move_to(end);
    if (pause > 0) {
        if (hooks.on_pause != NULL)
            hooks.on_pause(pause);
        simulation_move_to(end + pause);
    }
}

/* Returns false if the caller should first give the other threads some real time. */
static bool try_to_jump(struct waiter *self)
{
    if (stops_of_time > 0 && self->attempt == NULL)
        return false;
    /* Under valgrind, a thread that could run is blocked until it gets its turn. */
    if (!waiters_are_quiescent(self, host_is_wrapped() ? WRAPPED_SETTLING : 0) || stops_of_time > 0)
        return false;
    struct waiter *loop = waiters_loop();
    const uint64_t now = simulation_now();
    const uint64_t end = MIN(waiters_earliest_deadline(false), timerfds_expire(now));
    if (end >= END_OF_TIME) {
        /* A thread of the library may be in a timed wait that the simulation does not see. */
        if (!waiters_are_quiescent(self, STUCK_SETTLING))
            return false;
        if (loop != NULL)
            report_sleep(loop, FOR_EVER);
        end_as_stuck();
    }
    if (loop != NULL)
        sleep_until(loop, end);
    else /* a thread of the library may keep waking while the case is busy */
        simulation_move_to(end + pause_after(end, end - MIN(end, now)));
    return true;
}

/* Call this with the lock, once `self` has been added. It removes that, and unlocks. */
static enum wait_result finish_wait(struct waiter *self, const sigset_t *mask)
{
    for (uint64_t nap = FIRST_NAP;; nap = MIN(2 * nap, LONGEST_NAP)) {
        simulation_update_expiry();
        /* A pool may have hundreds of idle threads, and one of them is enough to move the clock. */
        const bool may_jump = self->address == NULL || self == waiters_newest();
        const bool has_jumped = may_jump && try_to_jump(self);
        if (has_jumped)
            nap = FIRST_NAP;
        if (waiter_can_return(self))
            break;
        if (has_jumped && __libc_single_threaded)
            continue;
        const uint64_t signals = signals_sent;
        simulation_unlock();
        const bool interrupted =
            really_poll(self->fds, self->count, nap, mask) < 0 && errno == EINTR;
        simulation_lock();
        self->is_interrupted |= interrupted;
        self->signals_seen = signals;
        if (waiter_can_return(self))
            break;
    }
    waiters_remove(self);
    simulation_unlock();
    if (self->is_done)
        return WAIT_READY;
    if (self->is_interrupted)
        return WAIT_INTERRUPTED;
    return simulation_now() >= self->deadline ? WAIT_TIMED_OUT : WAIT_READY;
}

static void begin_wait(struct waiter *self)
{
    const uint64_t now = simulation_now();
    self->thread = gettid();
    self->timeout = self->deadline == FOR_EVER ? FOR_EVER : MAX(self->deadline, now) - now;
    simulation_lock();
    waiters_add(self);
}

static enum wait_result wait_as(struct waiter *self, const sigset_t *mask)
{
    begin_wait(self);
    return finish_wait(self, mask);
}

static bool is_loop_in_library(void)
{
    return calls_in_library() && calls_on_loop_thread();
}

enum wait_result simulation_wait(struct pollfd *fds, nfds_t count, uint64_t deadline,
                                 const sigset_t *mask)
{
    struct waiter self = {
        .is_loop = is_loop_in_library(), .fds = fds, .count = count, .deadline = deadline};
    return wait_as(&self, mask);
}

/* An attempt may sleep for a moment, in which another thread must not move the clock. So it is made
 * with the lock held, and therefore must not be a cancellation point. */
bool simulation_attempt(bool (*attempt)(void *data), void *data)
{
    int cancelability;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelability);
    simulation_lock();
    const bool is_done = attempt(data);
    simulation_unlock();
    pthread_setcancelstate(cancelability, NULL);
    return is_done;
}

enum wait_result simulation_retry(bool (*attempt)(void *data), void *data, uint64_t deadline)
{
    struct waiter self = {
        .is_loop = is_loop_in_library(), .attempt = attempt, .data = data, .deadline = deadline};
    int cancelability;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelability);
    const enum wait_result result = wait_as(&self, NULL);
    pthread_setcancelstate(cancelability, NULL);
    return result;
}

enum wait_result simulation_sleep_on(const void *address, bool (*is_wait_needed)(void *data),
                                     void *data, uint64_t deadline)
{
    struct waiter self = {
        .is_loop = is_loop_in_library(), .address = address, .deadline = deadline};
    begin_wait(&self);
    self.is_done = !is_wait_needed(data);
    return finish_wait(&self, NULL);
}

int simulation_wake(const void *address, int most)
{
    simulation_lock();
    const int count = waiters_wake(address, most);
    simulation_unlock();
    return count;
}

void simulation_note_signal(void)
{
    simulation_lock();
    signals_sent += !__libc_single_threaded;
    simulation_unlock();
}

void simulation_spin(uint64_t duration)
{
    const uint64_t end = saturating_add(simulation_now(), duration);
    while (wait_as(&(struct waiter){.is_case = true, .deadline = end}, NULL) != WAIT_TIMED_OUT)
        continue;
}

/* ---- For the scheduler ---- */

void simulation_stop_time(void)
{
    stops_of_time++;
}

void simulation_restart_time(void)
{
    stops_of_time--;
}

bool simulation_is_waiting(pid_t thread)
{
    simulation_lock();
    const bool is_waiting = waiters_include(thread);
    simulation_unlock();
    return is_waiting;
}

uint64_t simulation_state_of_waits(void)
{
    simulation_lock();
    const uint64_t state = waiters_state();
    simulation_unlock();
    return state;
}

/* ---- A loop that spins ---- */

/* Each wait takes longer than the last, so that a loop which spins still reaches its timers. */
static void speed_up_spin(void)
{
    const uint64_t now = simulation_now();
    simulation_lock();
    const uint64_t until = horizon();
    simulation_unlock();
    if (until >= END_OF_TIME && now - idle.since > LONGEST_IDLENESS)
        end_as_stuck();
    wait_as(&(struct waiter){.deadline = MIN(until, now + (now - idle.since) / 8)}, NULL);
}

/* A wait of a millisecond may be spun away, so the polls count only once they have taken long. */
void simulation_count_real_poll(uint64_t timeout)
{
    static long sleeps;
    if (!is_loop_in_library() || hooks.on_spin == NULL || stops_of_time > 0)
        return;
    if (idle.callbacks != calls_progress_count()) {
        idle.callbacks = calls_progress_count();
        idle.waits = 0;
    }
    struct rusage usage;
    if (++idle.waits % SPINNING_POLLS != 0 || getrusage(RUSAGE_THREAD, &usage) != 0)
        return;
    const uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (idle.waits == SPINNING_POLLS || usage.ru_nvcsw != sleeps) {
        idle.since = used;
        sleeps = usage.ru_nvcsw;
    } else if (idle.since != 0 && used - idle.since >= SPINNING_CPU_MS * LC_MS) {
        idle.since = 0;
        hooks.on_spin(timeout);
    }
}

void simulation_count_wait(uint64_t timeout)
{
    if (hooks.on_wait != NULL)
        hooks.on_wait();
    simulation_lock();
    simulation_move_to(simulation_now() + WAIT_STEP);
    simulation_unlock();
    if (!is_loop_in_library() || stops_of_time > 0)
        return;
    if (idle.since == 0 || idle.callbacks != calls_progress_count()) {
        idle.callbacks = calls_progress_count();
        idle.since = simulation_now();
        idle.sleeps = idle.waits = 0;
    }
    if (++idle.waits == SPINNING_POLLS && hooks.on_spin != NULL)
        hooks.on_spin(timeout);
    if (idle.waits >= SPINNING_POLLS)
        speed_up_spin();
}
