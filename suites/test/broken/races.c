/*
 * Faults that are a few instructions wide. Each replaces the wake-ups, the pool and the signals of
 * the sound loop with these, which are for one loop and share one eventfd. With no fault they are
 * sound, as `has_threads_of_its_own` shows.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "suites/test/broken/wrap.h"

enum race {
    NO_RACE,
    STOP_DOES_NOT_WAIT,
    BUSY_AFTER_FLAG,
    IDLE_COUNT_OUTSIDE_LOCK,
    FINISHED_WITHOUT_LOCK,
    CANCEL_WITHOUT_LOCK,
    LOCK_IS_NOT_ATOMIC,
    READS_AFTER_LOOKING,
    HANDLER_TAKES_LOCK,
    FORGETS_BEFORE_RESTORING,
};

static enum race race;

/* ---- The eventfd ---- */

static int event_fd;
static unsigned users;
static struct {
    lc_header header;
    max_align_t watcher[32];
} reader;

static void deliver_wakes(void);
static void deliver_jobs(void);
static void deliver_signals(void);

static void on_readable(void *watcher, unsigned events)
{
    eventfd_t count;
    if (race != READS_AFTER_LOOKING)
        eventfd_read(event_fd, &count);
    deliver_signals();
    if (race == READS_AFTER_LOOKING)
        eventfd_read(event_fd, &count);
    deliver_wakes();
    deliver_jobs();
}

static void add_user(void *loop)
{
    if (event_fd == 0)
        event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    reader.header.notify = on_readable;
    if (users++ == 0)
        sound->io_start(loop, reader.watcher, event_fd, LC_READABLE);
}

static int remove_user(void *loop)
{
    return --users == 0 ? sound->io_stop(loop, reader.watcher) : LC_STOPPED;
}

/* ---- Wake-ups ---- */

struct wake {
    LIST_ENTRY(wake) link;
    atomic_bool is_pending;
    atomic_int senders;
};

static LIST_HEAD(, wake) wakes;

static int wake_start(void *loop, void *wake)
{
    LIST_INSERT_HEAD(&wakes, (struct wake *)wake, link);
    add_user(loop);
    return 0;
}

static int wake_stop(void *loop, void *handle)
{
    struct wake *wake = handle;
    while (race != STOP_DOES_NOT_WAIT && wake->senders > 0)
        sched_yield();
    LIST_REMOVE(wake, link);
    return remove_user(loop);
}

static void wake_send(void *loop, void *handle)
{
    struct wake *wake = handle;
    if (race != BUSY_AFTER_FLAG)
        wake->senders++;
    const bool was_pending = atomic_exchange(&wake->is_pending, true);
    if (race == BUSY_AFTER_FLAG)
        wake->senders++;
    if (!was_pending)
        eventfd_write(event_fd, 1);
    wake->senders--;
}

/* A callback may stop any of them, so the search starts again after each. */
static void deliver_wakes(void)
{
    for (struct wake *wake = LIST_FIRST(&wakes); wake != NULL;) {
        const bool is_pending = atomic_exchange(&wake->is_pending, false);
        if (is_pending)
            lc_notify(wake, 0);
        wake = is_pending ? LIST_FIRST(&wakes) : LIST_NEXT(wake, link);
    }
}

/* ---- A pool of one thread ---- */

struct job {
    TAILQ_ENTRY(job) link;
    struct job *finished_before;
    void *loop;
    atomic_bool is_queued;
    bool is_cancelled;
};

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, job) queue = TAILQ_HEAD_INITIALIZER(queue);
static atomic_bool is_worker_idle, is_finished_locked;
static struct job *_Atomic finished;

static void lock_finished(void)
{
    while (race == LOCK_IS_NOT_ATOMIC ? is_finished_locked
                                      : atomic_exchange(&is_finished_locked, true))
        sched_yield();
    is_finished_locked = true;
}

static void finish(struct job *job)
{
    lock_finished();
    job->finished_before = finished;
    finished = job;
    is_finished_locked = false;
    eventfd_write(event_fd, 1);
}

static void deliver_jobs(void)
{
    if (race != FINISHED_WITHOUT_LOCK)
        lock_finished();
    struct job *job = finished;
    finished = NULL;
    if (race != FINISHED_WITHOUT_LOCK)
        is_finished_locked = false;
    for (struct job *next; job != NULL; job = next) {
        next = job->finished_before;
        remove_user(job->loop);
        lc_notify(job, job->is_cancelled ? LC_CANCELLED : 0);
    }
}

static void *work(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&pool_lock);
        for (is_worker_idle = true; TAILQ_EMPTY(&queue);)
            pthread_cond_wait(&has_work, &pool_lock);
        is_worker_idle = false;
        struct job *job = TAILQ_FIRST(&queue);
        TAILQ_REMOVE(&queue, job, link);
        job->is_queued = false;
        pthread_mutex_unlock(&pool_lock);
        lc_notify(job, LC_WORK);
        finish(job);
    }
    return unused;
}

static int job_queue(void *loop, void *handle)
{
    static pthread_t worker;
    struct job *job = handle;
    *job = (struct job){.loop = loop, .is_queued = true};
    add_user(loop);
    if (worker == 0)
        pthread_create(&worker, NULL, work, NULL);
    const bool was_idle = is_worker_idle;
    pthread_mutex_lock(&pool_lock);
    TAILQ_INSERT_TAIL(&queue, job, link);
    if (race == IDLE_COUNT_OUTSIDE_LOCK ? was_idle : is_worker_idle)
        pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&pool_lock);
    return 0;
}

static int job_cancel(void *loop, void *handle)
{
    struct job *job = handle;
    if (race != CANCEL_WITHOUT_LOCK)
        pthread_mutex_lock(&pool_lock);
    job->is_cancelled = job->is_queued;
    if (job->is_cancelled)
        TAILQ_REMOVE(&queue, job, link);
    if (race != CANCEL_WITHOUT_LOCK)
        pthread_mutex_unlock(&pool_lock);
    if (!job->is_cancelled)
        return LC_TOO_LATE;
    finish(job);
    return LC_LATER;
}

/* ---- Signals ---- */

struct watcher {
    int number;
    atomic_bool is_caught;
};

static struct watcher *_Atomic watchers[NSIG];
static pthread_mutex_t signals_lock = PTHREAD_MUTEX_INITIALIZER;

static void on_signal(int number)
{
    if (race == HANDLER_TAKES_LOCK)
        pthread_mutex_lock(&signals_lock);
    watchers[number]->is_caught = true;
    if (race == HANDLER_TAKES_LOCK)
        pthread_mutex_unlock(&signals_lock);
    eventfd_write(event_fd, 1);
}

static int signal_start(void *loop, void *handle, int number)
{
    struct watcher *watcher = handle;
    if (watchers[number] != NULL)
        return -EBUSY;
    watcher->number = number;
    add_user(loop);
    pthread_mutex_lock(&signals_lock);
    watchers[number] = watcher;
    pthread_mutex_unlock(&signals_lock);
    sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    return 0;
}

static int signal_stop(void *loop, void *handle)
{
    const struct watcher *watcher = handle;
    if (race == FORGETS_BEFORE_RESTORING)
        watchers[watcher->number] = NULL;
    signal(watcher->number, SIG_DFL);
    watchers[watcher->number] = NULL;
    return remove_user(loop);
}

static void deliver_signals(void)
{
    static const int numbers[] = {SIGUSR2, SIGHUP, SIGTERM, SIGWINCH};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct watcher *watcher = watchers[numbers[i]];
        if (watcher != NULL && atomic_exchange(&watcher->is_caught, false))
            lc_report(watcher, LC_SIGNALLED, numbers[i]);
    }
}

/* ---- The faults ---- */

static int release(void *loop, void *handle, lc_handle_kind kind)
{
    return kind == LC_HANDLE_WAKE || kind == LC_HANDLE_JOB ? LC_STOPPED : -ENOTSUP;
}

static void replace_members(lc_adapter *table, enum race chosen)
{
    static const lc_signals signals = {sizeof(struct watcher), false, signal_start, signal_stop};
    race = chosen;
    table->profile = LC_PROFILE_CORE;
    table->traits &= ~(unsigned)(LC_MANY_LOOPS | LC_CHILDREN_ON_MANY_LOOPS);
    table->wake = (lc_source){sizeof(struct wake), wake_start, wake_stop};
    table->wake_send = wake_send;
    table->job_size = sizeof(struct job);
    table->job_queue = job_queue;
    table->job_cancel = job_cancel;
    table->signals = &signals;
    table->release = release;
    table->slow_job_queue = NULL;
    table->set_ref = NULL;
    table->set_input_ref = NULL;
    table->on_fork = NULL;
}

#define RACE(name, chosen)                                                                         \
    static void name(lc_adapter *table)                                                            \
    {                                                                                              \
        replace_members(table, chosen);                                                            \
    }                                                                                              \
    FAULT(name, "any-schedule", .escapes_fuzzer = true, .alter = (name))

RACE(has_threads_of_its_own, NO_RACE);
RACE(stops_a_wake_up_under_its_sender, STOP_DOES_NOT_WAIT);
RACE(marks_a_sender_after_the_flag, BUSY_AFTER_FLAG);
RACE(counts_idle_workers_outside_the_lock, IDLE_COUNT_OUTSIDE_LOCK);
RACE(takes_finished_jobs_without_the_lock, FINISHED_WITHOUT_LOCK);
RACE(cancels_without_the_lock, CANCEL_WITHOUT_LOCK);
RACE(tests_its_lock_and_then_sets_it, LOCK_IS_NOT_ATOMIC);
RACE(reads_its_pipe_after_looking_for_signals, READS_AFTER_LOOKING);
RACE(takes_a_lock_in_its_handler, HANDLER_TAKES_LOCK);
RACE(forgets_a_watcher_before_its_handler, FORGETS_BEFORE_RESTORING);

/* It should block the signal, which would then wait. */
static int ignore_signals_meanwhile(void *loop, lc_fork_stage stage)
{
    static struct sigaction before;
    if (stage == LC_BEFORE_FORK)
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    else
        sigaction(SIGUSR2, &before, NULL);
    return sound->on_fork(loop, stage);
}

static void ignores_signals_during_a_fork(lc_adapter *table)
{
    table->on_fork = ignore_signals_meanwhile;
}

FAULT(ignores_signals_during_a_fork, "any-schedule", .escapes_fuzzer = true,
      .alter = ignores_signals_during_a_fork);
