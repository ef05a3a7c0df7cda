/*
 * The thread pool, which all loops share. Its threads last as long as the process.
 *
 * A loop pushes a job onto `submit_queue`, a lock-free stack. A thread that holds `pool.lock` takes
 * the whole stack, and appends it, oldest first, to the queues `normal` and `slow`. A finished job
 * goes back through its loop's inbox.
 *
 * Invariants:
 *
 * 1. An outstanding job is in one place: the stack, a queue, a thread or an inbox. Its `waiting` is
 *    true exactly while it is in a queue, and only then can it be cancelled.
 * 2. Jobs start in the order of their `serial`, except that at most (size + 1) / 2 slow jobs run.
 * 3. At most one thread is waking, and it looks for work before it sleeps again.
 * 4. While a job may start and a thread sleeps, some thread is waking or is about to be woken. The
 *    submitter that finds the stack empty wakes a thread, and later submitters rely on that
 * wake-up. A thread that takes a job and leaves others behind wakes the next thread.
 *
 * Memory ordering:
 *
 * - The push and the exchange that takes the stack are sequentially consistent, so `work` sees what
 *   the loop wrote before it queued the job. Nothing pops single nodes, so there is no ABA problem.
 * - No job is overlooked. A thread finds the stack empty and counts itself as sleeping without
 *   releasing the lock. The submitter that then fills the stack takes the lock after its push, so
 *   it sees that count. The semaphore keeps a wake-up that comes before the thread is asleep.
 * - Everything else in `pool` is guarded by the lock.
 */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "loop.h"

enum {
    SPIN_NS_PER_JOB = 1500,
    MAX_SPIN_JOBS = 8, /* which makes about the time that a sleeping thread takes to wake */
};

/* What a loop touches to queue a job: no lock, and none of the threads' cache lines. */
static struct submit_queue {
    alignas(CACHE_LINE) pl_link *_Atomic top; /* newest first */
    atomic_bool is_open;                      /* all threads have started */
} submit_queue;

struct pool {
    alignas(CACHE_LINE) pthread_mutex_t lock; /* guards all of this, and `waiting` in jobs */
    pl_link normal, slow;
    uint64_t serial, timed_jobs, total_wait;
    size_t waiting;
    unsigned size, started, sleeping, running_slow;
    bool is_waking; /* a thread has been woken or is spinning, and has yet to look for work */
    sem_t wake_up;
};

#define EMPTY_POOL                                                                                 \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .normal = {&pool.normal, &pool.normal},                 \
        .slow = {&pool.slow, &pool.slow},                                                          \
    }

static struct pool pool = EMPTY_POOL;

/* A forked child has none of the threads, and the jobs are the parent's. The totals go on, because
 * their readers subtract earlier readings. */
static void reset_in_child(void)
{
    const uint64_t timed_jobs = pool.timed_jobs, total_wait = pool.total_wait;
    submit_queue = (struct submit_queue){0};
    pool = (struct pool)EMPTY_POOL;
    pool.timed_jobs = timed_jobs;
    pool.total_wait = total_wait;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

/* As in Node: leading digits count, none or 0 mean one thread, and a negative number wraps. */
static unsigned configured_size(void)
{
    const char *text = getenv("PL_THREADPOOL_SIZE");
    if (text == NULL)
        text = getenv("UV_THREADPOOL_SIZE");
    if (text == NULL)
        return PL_POOL_DEFAULT;
    long size = strtol(text, NULL, 10);
    if (size < 0 || size > PL_POOL_MAX)
        return PL_POOL_MAX;
    return size == 0 ? 1 : (unsigned)size;
}

static uint64_t oldest_in(const pl_link *queue)
{
    return list_is_empty(queue) ? UINT64_MAX : PL_OWNER(const pl_job, queue->next)->serial;
}

static void take_submissions(void)
{
    if (submit_queue.top == NULL)
        return;
    pl_link submitted;
    list_init(&submitted);
    list_append_stack(&submitted, atomic_exchange(&submit_queue.top, NULL));
    for (pl_link *link; (link = list_pop(&submitted)) != NULL;) {
        pl_job *job = PL_OWNER(pl_job, link);
        job->serial = pool.serial++;
        job->waiting = true;
        pool.waiting++;
        list_append(job->slow ? &pool.slow : &pool.normal, link);
    }
}

/* The queue whose head is the oldest job that may start, or NULL. */
static pl_link *next_queue(void)
{
    if (list_is_empty(&pool.normal))
        take_submissions();
    bool slow_may_start = pool.running_slow < (pool.size + 1) / 2;
    if (slow_may_start && oldest_in(&pool.slow) < oldest_in(&pool.normal))
        return &pool.slow;
    return list_is_empty(&pool.normal) ? NULL : &pool.normal;
}

/* Only one thread wakes at a time. Short jobs are then often finished before another thread has
 * been woken, and long ones still get every thread. */
static void unlock_and_wake_a_thread(void)
{
    bool wakes = pool.sleeping > 0 && !pool.is_waking && next_queue() != NULL;
    pool.sleeping -= wakes;
    pool.is_waking |= wakes;
    pthread_mutex_unlock(&pool.lock);
    if (wakes)
        sem_post(&pool.wake_up);
}

/* A thread that is faster than the loop would be woken for every job, at the cost of a system call
 * on each side. So it waits for a batch, and waits longer after a longer run of jobs. It does not
 * yield, because on a busy machine a yield takes milliseconds. */
static void spin_after(unsigned jobs)
{
    pool.is_waking = true;
    pthread_mutex_unlock(&pool.lock);
    const uint64_t end = pl_read_clock() + (uint64_t)jobs * SPIN_NS_PER_JOB;
    while (pl_read_clock() < end)
        continue;
    pthread_mutex_lock(&pool.lock);
    pool.is_waking = false;
}

/* A sleeping thread blocks all signals, so that it does not receive one that the program has since
 * blocked for sigwait or a signalfd. A job runs with the mask that the thread inherited. */
static void sleep_until_woken(void)
{
    sigset_t all, inherited;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &inherited);
    while (sem_wait(&pool.wake_up) != 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &inherited, NULL);
}

/* `streak` counts the jobs that this thread has found without waiting. */
static pl_link *wait_for_queue(unsigned *streak)
{
    pl_link *queue;
    for (; (queue = next_queue()) == NULL; *streak = 0) {
        if (*streak > 0 && !pool.is_waking) {
            spin_after(*streak);
            continue;
        }
        pool.sleeping++;
        pthread_mutex_unlock(&pool.lock);
        sleep_until_woken();
        pthread_mutex_lock(&pool.lock);
        pool.is_waking = false;
    }
    *streak += *streak < MAX_SPIN_JOBS;
    return queue;
}

static uint64_t wait_so_far(const pl_job *job)
{
    return job->queued_at != 0 ? pl_read_clock() - job->queued_at : 0;
}

static void *run_thread(void *unused)
{
    const unsigned generation = pl_generation;
    pthread_mutex_lock(&pool.lock);
    for (unsigned streak = 0;;) {
        pl_link *queue = wait_for_queue(&streak);
        pl_job *job = PL_OWNER(pl_job, list_pop(queue));
        bool slow = queue == &pool.slow;
        job->waiting = false;
        pool.waiting--;
        pool.timed_jobs += job->queued_at != 0;
        pool.total_wait += wait_so_far(job);
        pool.running_slow += slow;
        unlock_and_wake_a_thread();

        job->work(job);
        if (generation != pl_generation)
            return unused; /* the job forked, and this is the child's only thread */
        pl_inbox_post_job(job, 0);

        pthread_mutex_lock(&pool.lock);
        pool.running_slow -= slow;
    }
}

static int start_threads(void)
{
    pthread_mutex_lock(&pool.lock);
    if (pool.size == 0) {
        pool.size = configured_size();
        sem_init(&pool.wake_up, 0, 0);
    }

    int error = 0;
    while (error == 0 && pool.started < pool.size) {
        pthread_t thread;
        error = pthread_create(&thread, NULL, run_thread, NULL);
        if (error == 0) {
            pthread_detach(thread);
            pool.started++;
        }
    }
    submit_queue.is_open = error == 0;
    pthread_mutex_unlock(&pool.lock);
    return -error;
}

static void submit(pl_job *job)
{
    pl_link *top = atomic_load_explicit(&submit_queue.top, memory_order_relaxed);
    do
        job->link.next = top;
    while (!atomic_compare_exchange_weak(&submit_queue.top, &top, &job->link));
    if (top == NULL) {
        pthread_mutex_lock(&pool.lock);
        unlock_and_wake_a_thread();
    }
}

int pl_job_queue(pl_loop *loop, pl_job *job, pl_job_kind kind, pl_work_fn *work, pl_done_fn *done)
{
    if ((unsigned)kind > PL_JOB_SLOW)
        return -EINVAL;
    if (job->loop != NULL)
        return -EBUSY;
    if (is_inherited(loop))
        return -ECHILD;
    int error = submit_queue.is_open ? 0 : start_threads();
    if (error != 0)
        return error;

    job->loop = loop;
    job->work = work;
    job->done = done;
    job->slow = kind == PL_JOB_SLOW;
    job->queued_at = is_observed(loop) ? pl_read_clock() : 0;
    loop->jobs++;
    loop->references++;
    submit(job);
    return 0;
}

int pl_job_cancel(pl_job *job)
{
    if (job->loop != NULL && is_inherited(job->loop))
        return -ECHILD;
    pthread_mutex_lock(&pool.lock);
    take_submissions();
    bool waiting = job->waiting;
    pool.waiting -= waiting;
    if (waiting)
        list_remove(&job->link);
    job->waiting = false;
    pthread_mutex_unlock(&pool.lock);

    if (!waiting)
        return -EBUSY;
    pl_inbox_post_job(job, -ECANCELED);
    return 0;
}

void pl_pool_read(pl_pool_state *state)
{
    pthread_mutex_lock(&pool.lock);
    take_submissions();
    const pl_link *queue =
        oldest_in(&pool.slow) < oldest_in(&pool.normal) ? &pool.slow : &pool.normal;
    *state = (pl_pool_state){
        .waiting = pool.waiting,
        .oldest_wait = pool.waiting > 0 ? wait_so_far(PL_OWNER(const pl_job, queue->next)) : 0,
        .timed_jobs = pool.timed_jobs,
        .total_wait = pool.total_wait,
    };
    pthread_mutex_unlock(&pool.lock);
}
