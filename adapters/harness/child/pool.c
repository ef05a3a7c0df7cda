/* A layered pool: one queue, one lock, and a wake-up while a loop has jobs outstanding. */
#include <stdlib.h>

#include "adapters/harness/child/layer.h"

enum {
    DEFAULT_THREADS = 4,
    MAX_THREADS = 1024,
};

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct handle_list waiting = TAILQ_HEAD_INITIALIZER(waiting);

/* With the lock held, so that the loop cannot stop its wake-up before this has sent it. */
static void finish(struct handle *job, unsigned events)
{
    struct loop *loop = job->loop;
    bool first = TAILQ_EMPTY(&loop->finished_jobs);
    job->events = (uint8_t)events;
    TAILQ_INSERT_TAIL(&loop->finished_jobs, job, link);
    if (first)
        handle_wake(loop->jobs_wake);
}

static void take(struct handle *job)
{
    TAILQ_REMOVE(&waiting, job, link);
    job->waiting = false;
}

static void *run_worker(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (TAILQ_EMPTY(&waiting))
            pthread_cond_wait(&has_work, &lock);
        struct handle *job = TAILQ_FIRST(&waiting);
        take(job);
        pthread_mutex_unlock(&lock);
        CALL_VOID(CALL_WORK, job, 0, job->callback(job, LC_WORK));
        pthread_mutex_lock(&lock);
        finish(job, 0);
    }
    return unused;
}

static void start_threads(void)
{
    const char *setting = getenv("UV_THREADPOOL_SIZE");
    unsigned long threads = setting != NULL ? strtoul(setting, NULL, 10) : DEFAULT_THREADS;
    threads = threads < 1 ? 1 : threads > MAX_THREADS ? MAX_THREADS : threads;
    while (threads-- > 0) {
        pthread_t thread;
        host_require(-pthread_create(&thread, NULL, run_worker, NULL), "start a pool thread");
    }
}

static void on_finished(struct handle *wake, unsigned events)
{
    struct loop *loop = wake->loop;
    struct handle_list finished = TAILQ_HEAD_INITIALIZER(finished);
    pthread_mutex_lock(&lock);
    TAILQ_CONCAT(&finished, &loop->finished_jobs, link);
    pthread_mutex_unlock(&lock);

    for (struct handle *job; (job = TAILQ_FIRST(&finished)) != NULL; loop->jobs--) {
        TAILQ_REMOVE(&finished, job, link);
        handle_deliver(job, job->events);
    }
    if (loop->jobs == 0)
        handle_stop(wake);
}

void pool_queue(struct handle *job)
{
    struct loop *loop = job->loop;
    pthread_once(&started, start_threads);
    /* Completions come through a descriptor where possible. A library may give its own wake-ups
     * priority, and would then be blamed for whatever this pool starves. */
    if (loop->jobs++ == 0) {
        loop->jobs_wake =
            handle_new_internal(loop, CAP_WAKE, is_native(loop, CAP_IO), on_finished, NULL);
        handle_start(loop->jobs_wake);
    }

    pthread_mutex_lock(&lock);
    job->waiting = true;
    TAILQ_INSERT_TAIL(&waiting, job, link);
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
}

enum lc_answer pool_cancel(struct handle *job)
{
    pthread_mutex_lock(&lock);
    bool in_time = job->waiting;
    if (in_time) {
        take(job);
        finish(job, LC_CANCELLED);
    }
    pthread_mutex_unlock(&lock);
    return in_time ? LC_LATER : LC_TOO_LATE;
}
