/*
 * Timed waits for a wake-up that is lost if nobody waits: condition variables and futexes. On the
 * simulated clock a thread waits in the simulation, so each wake-up goes there as well as to libc.
 */
#include "adapters/harness/child/libc/replace.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"

#define REAL_CONDITION(name) REAL_SINCE(name, "GLIBC_2.3.2")

/* ---- Condition variables ---- */

static bool unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
    return true;
}

REPLACEMENT int pthread_cond_clockwait(pthread_cond_t *restrict condition,
                                       pthread_mutex_t *restrict mutex, clockid_t clock,
                                       const struct timespec *restrict time)
{
    if (!is_simulated_timeout(time))
        return REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
    pthread_testcancel();
    const uint64_t deadline = deadline_at(clock, time);
    simulation_count_wait(time_until(deadline));
    const enum wait_result result = simulation_sleep_on(condition, unlock, mutex, deadline);
    pthread_mutex_lock(mutex);
    return result == WAIT_TIMED_OUT ? ETIMEDOUT : 0;
}

/* No call gives a condition variable's clock. glibc has kept it in this bit since 2.25. */
static clockid_t clock_of(const pthread_cond_t *condition)
{
    const unsigned flags = __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED);
    return flags & 2 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

REPLACEMENT int pthread_cond_timedwait(pthread_cond_t *restrict condition,
                                       pthread_mutex_t *restrict mutex,
                                       const struct timespec *restrict time)
{
    if (!simulation_is_on)
        return REAL_CONDITION(pthread_cond_timedwait)(condition, mutex, time);
    return pthread_cond_clockwait(condition, mutex, clock_of(condition), time);
}

REPLACEMENT int pthread_cond_signal(pthread_cond_t *condition)
{
    if (simulation_is_on && simulation_wake(condition, 1) == 1)
        return 0;
    return REAL_CONDITION(pthread_cond_signal)(condition);
}

REPLACEMENT int pthread_cond_broadcast(pthread_cond_t *condition)
{
    if (simulation_is_on)
        simulation_wake(condition, INT_MAX);
    return REAL_CONDITION(pthread_cond_broadcast)(condition);
}

REPLACEMENT int cnd_timedwait(cnd_t *restrict condition, mtx_t *restrict mutex,
                              const struct timespec *restrict time)
{
    return thrd_result(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, time));
}

REPLACEMENT int cnd_signal(cnd_t *condition)
{
    return thrd_result(pthread_cond_signal((pthread_cond_t *)condition));
}

REPLACEMENT int cnd_broadcast(cnd_t *condition)
{
    return thrd_result(pthread_cond_broadcast((pthread_cond_t *)condition));
}

/* ---- syscall(2), through which GLib, Rust and C++ use futexes, and some loops read the time ----
 */

enum {
    SYSCALL_ARGUMENTS = 6
};

union argument {
    long number;
    void *pointer;
};

static long real_syscall(long number, const union argument *a)
{
    return REAL(syscall)(number, a[0].number, a[1].number, a[2].number, a[3].number, a[4].number,
                         a[5].number);
}

struct futex_wait {
    const uint32_t *word;
    uint32_t value;
    bool has_changed;
};

static bool has_its_value(void *data)
{
    struct futex_wait *wait = data;
    wait->has_changed = __atomic_load_n(wait->word, __ATOMIC_SEQ_CST) != wait->value;
    return !wait->has_changed;
}

static long wait_on_futex(struct futex_wait wait, uint64_t deadline)
{
    simulation_count_wait(time_until(deadline));
    const enum wait_result result = simulation_sleep_on(wait.word, has_its_value, &wait, deadline);
    if (result == WAIT_READY)
        return wait.has_changed ? fail_with(EAGAIN) : 0;
    return fail_with(result == WAIT_TIMED_OUT ? ETIMEDOUT : EINTR);
}

static long simulated_futex(const union argument *arguments)
{
    const int operation = (int)arguments[1].number;
    const struct futex_wait wait = {arguments[0].pointer, .value = (uint32_t)arguments[2].number};
    const struct timespec *time = arguments[3].pointer;
    const clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return is_simulated_timeout(time) ? wait_on_futex(wait, deadline_after(time))
                                          : real_syscall(SYS_futex, arguments);
    case FUTEX_WAIT_BITSET:
        return is_simulated_timeout(time) ? wait_on_futex(wait, deadline_at(clock, time))
                                          : real_syscall(SYS_futex, arguments);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return simulation_wake(wait.word, (int)wait.value) + real_syscall(SYS_futex, arguments);
    default:
        host_unsupported("the simulated clock does not cover futex operation %d", operation);
    }
}

/* As libc's does, it takes six arguments whether or not the caller has passed them. */
__attribute__((no_sanitize("address"))) REPLACEMENT long syscall(long number, ...)
{
    union argument arguments[SYSCALL_ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        arguments[i].number = va_arg(list, long);
    va_end(list);

    if (simulation_is_on && number == SYS_futex)
        return simulated_futex(arguments);
    if (simulation_is_on && number == SYS_clock_gettime)
        return clock_gettime((clockid_t)arguments[0].number, arguments[1].pointer);
    if (simulation_is_on && number == SYS_gettimeofday)
        return gettimeofday(arguments[0].pointer, arguments[1].pointer);
    return real_syscall(number, arguments);
}
