/*
 * Timed waits for something that stays there until it is taken: a lock, a semaphore, a thread's
 * end, a message or a signal. On the simulated clock, the real call is made again and again with a
 * timeout that has already run out.
 */
#include "adapters/harness/child/libc/replace.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/sem.h>
#include <threads.h>

static const struct timespec expired;

struct timed_call {
    long (*make)(const struct timed_call *call); /* gives a result, or a negative errno */
    long timed_out;                              /* what it gives if it would have to wait */
    bool is_interruptible;
    void *object, *argument;
    size_t size;
    unsigned number;
    long result;
};

static bool attempt(void *data)
{
    struct timed_call *call = data;
    call->result = call->make(call);
    return call->result != call->timed_out;
}

static long wait_until(struct timed_call call, uint64_t deadline)
{
    if (simulation_attempt(attempt, &call))
        return call.result;
    simulation_count_wait(time_until(deadline));
    while (simulation_retry(attempt, &call, deadline) == WAIT_INTERRUPTED)
        if (call.is_interruptible)
            return -EINTR;
    return call.result;
}

static long or_negative_errno(long result)
{
    return result < 0 ? -errno : result;
}

static long or_failure(long result)
{
    return result < 0 ? fail_with((int)-result) : result;
}

/* ---- Locks, and joining a thread ---- */

/* Defines the call that takes a deadline on the wall clock, and the one that takes a clock too. */
#define DEFINE_LOCKING(timed, clocked, type)                                                       \
    static long try_##timed(const struct timed_call *call)                                         \
    {                                                                                              \
        return -REAL(timed)(call->object, &expired);                                               \
    }                                                                                              \
    REPLACEMENT int clocked(typeof(type) *restrict lock, clockid_t clock,                          \
                            const struct timespec *restrict time)                                  \
    {                                                                                              \
        if (!is_simulated_timeout(time))                                                           \
            return REAL(clocked)(lock, clock, time);                                               \
        return (int)-wait_until((struct timed_call){try_##timed, -ETIMEDOUT, .object = lock},      \
                                deadline_at(clock, time));                                         \
    }                                                                                              \
    REPLACEMENT int timed(typeof(type) *restrict lock, const struct timespec *restrict time)       \
    {                                                                                              \
        return simulation_is_on ? clocked(lock, CLOCK_REALTIME, time) : REAL(timed)(lock, time);   \
    }

DEFINE_LOCKING(pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t)
DEFINE_LOCKING(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t)
DEFINE_LOCKING(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t)

REPLACEMENT int mtx_timedlock(mtx_t *restrict lock, const struct timespec *restrict time)
{
    return thrd_result(pthread_mutex_timedlock((pthread_mutex_t *)lock, time));
}

static long try_join(const struct timed_call *call)
{
    return -REAL(pthread_timedjoin_np)(*(const pthread_t *)call->object, call->argument, &expired);
}

REPLACEMENT int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock,
                                     const struct timespec *time)
{
    if (!is_simulated_timeout(time))
        return REAL(pthread_clockjoin_np)(thread, value, clock, time);
    return (int)-wait_until(
        (struct timed_call){try_join, -ETIMEDOUT, .object = &thread, .argument = value},
        deadline_at(clock, time));
}

REPLACEMENT int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *time)
{
    return simulation_is_on ? pthread_clockjoin_np(thread, value, CLOCK_REALTIME, time)
                            : REAL(pthread_timedjoin_np)(thread, value, time);
}

/* ---- Semaphores ---- */

static long try_semaphore(const struct timed_call *call)
{
    return or_negative_errno(REAL(sem_timedwait)(call->object, &expired));
}

REPLACEMENT int sem_clockwait(sem_t *restrict semaphore, clockid_t clock,
                              const struct timespec *restrict time)
{
    if (!is_simulated_timeout(time))
        return REAL(sem_clockwait)(semaphore, clock, time);
    return (int)or_failure(
        wait_until((struct timed_call){try_semaphore, -ETIMEDOUT, true, .object = semaphore},
                   deadline_at(clock, time)));
}

REPLACEMENT int sem_timedwait(sem_t *restrict semaphore, const struct timespec *restrict time)
{
    return simulation_is_on ? sem_clockwait(semaphore, CLOCK_REALTIME, time)
                            : REAL(sem_timedwait)(semaphore, time);
}

static long try_semaphore_set(const struct timed_call *call)
{
    return or_negative_errno(
        REAL(semtimedop)((int)call->number, call->object, call->size, &expired));
}

REPLACEMENT int semtimedop(int set, struct sembuf *operations, size_t count,
                           const struct timespec *time)
{
    if (!is_simulated_timeout(time))
        return REAL(semtimedop)(set, operations, count, time);
    return (int)or_failure(
        wait_until((struct timed_call){try_semaphore_set, -EAGAIN, true, operations, .size = count,
                                       .number = (unsigned)set},
                   deadline_after(time)));
}

/* ---- Messages and signals ---- */

static long try_send(const struct timed_call *call)
{
    return or_negative_errno(REAL(mq_timedsend)((mqd_t)call->number, call->object, call->size,
                                                *(const unsigned *)call->argument, &expired));
}

REPLACEMENT int mq_timedsend(mqd_t queue, const char *bytes, size_t size, unsigned priority,
                             const struct timespec *time)
{
    if (!is_simulated_timeout(time))
        return REAL(mq_timedsend)(queue, bytes, size, priority, time);
    return (int)or_failure(
        wait_until((struct timed_call){try_send, -ETIMEDOUT, true, (void *)bytes, &priority, size,
                                       .number = (unsigned)queue},
                   deadline_at(CLOCK_REALTIME, time)));
}

static long try_receive(const struct timed_call *call)
{
    return or_negative_errno(REAL(mq_timedreceive)((mqd_t)call->number, call->object, call->size,
                                                   call->argument, &expired));
}

REPLACEMENT ssize_t mq_timedreceive(mqd_t queue, char *restrict bytes, size_t size,
                                    unsigned *restrict priority,
                                    const struct timespec *restrict time)
{
    if (!is_simulated_timeout(time))
        return REAL(mq_timedreceive)(queue, bytes, size, priority, time);
    return or_failure(wait_until((struct timed_call){try_receive, -ETIMEDOUT, true, bytes, priority,
                                                     size, .number = (unsigned)queue},
                                 deadline_at(CLOCK_REALTIME, time)));
}

static long try_signal(const struct timed_call *call)
{
    return or_negative_errno(REAL(sigtimedwait)(call->object, call->argument, &expired));
}

REPLACEMENT int sigtimedwait(const sigset_t *restrict signals, siginfo_t *restrict info,
                             const struct timespec *restrict time)
{
    if (!is_simulated_timeout(time) || timespec_to_ns(time) == 0)
        return REAL(sigtimedwait)(signals, info, time);
    return (int)or_failure(wait_until(
        (struct timed_call){try_signal, -EAGAIN, true, (void *)signals, .argument = info},
        deadline_after(time)));
}

/* ---- Requests that libc's own threads carry out ---- */

static long try_aio(const struct timed_call *call)
{
    return or_negative_errno(REAL(aio_suspend)(call->object, (int)call->number, &expired));
}

REPLACEMENT int aio_suspend(const struct aiocb *const requests[], int count,
                            const struct timespec *restrict time)
{
    if (!is_simulated_timeout(time))
        return REAL(aio_suspend)(requests, count, time);
    return (int)or_failure(wait_until(
        (struct timed_call){try_aio, -EAGAIN, true, (void *)requests, .number = (unsigned)count},
        deadline_after(time)));
}

/* Its errors are its own, and it gives them as they are. */
static long try_lookup(const struct timed_call *call)
{
    return REAL(gai_suspend)(call->object, (int)call->number, &expired);
}

REPLACEMENT int gai_suspend(const struct gaicb *const requests[], int count,
                            const struct timespec *time)
{
    if (!is_simulated_timeout(time))
        return REAL(gai_suspend)(requests, count, time);
    return (int)wait_until((struct timed_call){try_lookup, EAI_AGAIN, .object = (void *)requests,
                                               .number = (unsigned)count},
                           deadline_after(time));
}
