/*
 * The simulated clock. The files in ../libc stand between the library and libc, and while the
 * simulation is on they pass every clock reading, wait and timerfd to this folder.
 *
 * Time moves in two ways: by a small step for each reading and each wait, and by a jump when the
 * process has nothing to do. A jump goes to the earliest deadline of any waiting thread or timerfd.
 * It happens only while
 *
 * - no waiting thread has a descriptor that is ready, or a lock or the like that it could take, and
 * - every other thread is blocked in the kernel, and so cannot make one ready.
 *
 * A run with one thread therefore repeats exactly. In a run with several, anything that was sent to
 * the loop before a jump has really been ignored by it, however busy the machine is.
 *
 * Other processes and TCP do not hold time back. Cases that depend on them use the real clock.
 */
#ifndef SIMULATION_SIMULATION_H
#define SIMULATION_SIMULATION_H

#include <loopcheck/adapter.h>
#include <poll.h>
#include <signal.h>
#include <time.h>

#define FOR_EVER UINT64_MAX

/* The monotonic clock at the start of a run, unless the case chooses. It is far from any power of
 * two, and ahead of a real machine's, so that a deadline which escapes the simulation is not due.
 */
#define USUAL_UPTIME (UINT64_C(1000) * 24 * 3600 * LC_SECOND)

/* Any thread may make these calls, while the loop's thread is waiting. Each is optional. */
struct simulation_hooks {
    /* A thread is about to poll or to sleep. */
    void (*on_wait)(void);
    /* The loop is about to sleep for that long, in a wait that has that timeout. Each may be
     * FOR_EVER. */
    void (*on_sleep)(uint64_t duration, uint64_t timeout);
    /* It keeps waking for nothing, so after this sleep the process is paused for that long. */
    void (*on_pause)(uint64_t duration);
    /* The loop has polled very many times, with no sleep and no callback in between. */
    void (*on_spin)(uint64_t last_timeout);
    /* Nothing can ever happen again. The child ends as stuck when this returns. */
    void (*on_stuck)(void);
    /* The earliest time after `now` at which one of the case's timers is due, or FOR_EVER. */
    uint64_t (*next_deadline)(uint64_t now);
};

extern bool simulation_is_on;

/* Call this once, on the loop's thread, before the loop is created. */
void simulation_start(uint64_t uptime);
void simulation_set_hooks(const struct simulation_hooks *hooks);

/* ---- For cases ---- */

/* As if the calling thread were busy for that long, while the others carry on. */
void simulation_spin(uint64_t duration);

/* Sets the wall clock forward or back, and leaves the monotonic one alone. */
void simulation_shift_wall_clock(int64_t shift);

/* Stops the process for that long in the loop's next sleep, which then fails with EINTR, as after
 * SIGSTOP and SIGCONT. */
void simulation_pause_next_sleep(uint64_t duration);

/* ---- For the scheduler, on either clock ---- */

/* Between these two, which nest, the clock does not jump and a loop that spins is not reported. */
void simulation_stop_time(void);
void simulation_restart_time(void);

bool simulation_is_waiting(pid_t thread);

/* 0 if some wait can end without a jump. Otherwise it changes whenever one begins or ends. */
uint64_t simulation_state_of_waits(void);

/* ---- For the functions that replace libc's ---- */

/* Whether it is a clock of elapsed time, and not one of processor time. */
bool simulation_has_clock(clockid_t clock);
uint64_t simulation_read(clockid_t clock);

/* The monotonic time at which that clock will show `reading`. */
uint64_t simulation_deadline(clockid_t clock, uint64_t reading);

/* Call this once for each call that polls or sleeps, also if it need not wait. */
void simulation_count_wait(uint64_t timeout);

/* Likewise for each poll on the real clock, where only `on_spin` is called. */
void simulation_count_real_poll(uint64_t timeout);

enum wait_result {
    WAIT_READY,
    WAIT_TIMED_OUT,
    WAIT_INTERRUPTED,
};

/* Waits until one of the descriptors is ready, or until a monotonic time. `mask` is as in ppoll. */
enum wait_result simulation_wait(struct pollfd *fds, nfds_t count, uint64_t deadline,
                                 const sigset_t *mask);

/* Waits until `attempt` succeeds, or until a monotonic time. It is called on this thread, again and
 * again, and must not block. */
enum wait_result simulation_retry(bool (*attempt)(void *data), void *data, uint64_t deadline);

/* Makes one such attempt, and gives its result. */
bool simulation_attempt(bool (*attempt)(void *data), void *data);

/* Waits until simulation_wake is called for the address, or until a monotonic time. No such call is
 * missed from the moment that `is_wait_needed` is called; if that gives false, it returns at once.
 */
enum wait_result simulation_sleep_on(const void *address, bool (*is_wait_needed)(void *data),
                                     void *data, uint64_t deadline);

/* Ends up to `most` of those waits, and returns how many it did. */
int simulation_wake(const void *address, int most);

/* A simulated timerfd is an eventfd, which is read and polled in the same way. These three take the
 * arguments of the real calls; the last two are only for a descriptor that timerfd_is_simulated. */
int timerfd_simulated_create(clockid_t clock, int flags);
int timerfd_simulated_settime(int fd, int flags, const struct itimerspec *value,
                              struct itimerspec *old);
int timerfd_simulated_gettime(int fd, struct itimerspec *value);
bool timerfd_is_simulated(int fd);
void timerfd_forget(int fd);

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a > FOR_EVER - b ? FOR_EVER : a + b;
}

static inline bool timespec_is_valid(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < (long)LC_SECOND;
}

static inline uint64_t timespec_to_ns(const struct timespec *time)
{
    if ((uint64_t)time->tv_sec >= FOR_EVER / LC_SECOND)
        return FOR_EVER;
    return (uint64_t)time->tv_sec * LC_SECOND + (uint64_t)time->tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / LC_SECOND), (long)(ns % LC_SECOND)};
}

/* Call this after sending the process a signal. Time then stands still until it has been handled.
 */
void simulation_note_signal(void);

#endif
