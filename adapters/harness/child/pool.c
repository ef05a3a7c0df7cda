#include "adapters/harness/child/pool.h"

#include <stdlib.h>

#include "adapters/harness/child/handle.h"
#include "adapters/harness/child/host.h"
#include "adapters/harness/child/native.h"
#include "adapters/harness/child/wake.h"

enum {
    DEFAULT_THREADS = 4,
    MAX_THREADS = 1024,
};

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct handle_list waiting = TAILQ_HEAD_INITIALIZER(waiting);

/* With the lock held, so that the loop cannot stop its wake-up before this has sent it. */
static void finish(struct handle *job)
{
    struct loop *loop = job->loop;
    bool first = TAILQ_EMPTY(&loop->finished_jobs);
    TAILQ_INSERT_TAIL(&loop->finished_jobs, job, link);
    if (first)
        handle_wake(loop->jobs_wake);
}

static void *run_worker(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (TAILQ_EMPTY(&waiting))
            pthread_cond_wait(&has_work, &lock);
        struct handle *job = TAILQ_FIRST(&waiting);
        TAILQ_REMOVE(&waiting, job, link);
        job->progress = JOB_TAKEN;
        pthread_mutex_unlock(&lock);
        handle_work(job);
        pthread_mutex_lock(&lock);
        finish(job);
    }
    return unused;
}

static void start_threads(void)
{
    const char *setting = getenv("UV_THREADPOOL_SIZE");
    unsigned long threads = setting != NULL ? strtoul(setting, NULL, 10) : DEFAULT_THREADS;
    threads = threads < 1 ? 1 : threads > MAX_THREADS ? MAX_THREADS : threads;
    while (threads-- > 0)
        host_start_thread(run_worker, NULL);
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
        handle_deliver(job, job->progress == JOB_CANCELLED ? LC_CANCELLED : 0);
    }
    if (loop->jobs == 0)
        handle_stop(wake);
}

static int queue(struct handle *job)
{
    struct loop *loop = job->loop;
    pthread_once(&started, start_threads);
    /* Completions come through a descriptor where possible. A library may give its own wake-ups
     * priority, and would then be blamed for whatever this pool starves. */
    if (loop->jobs++ == 0) {
        const struct source *source = is_native(loop, CAP_IO) ? &wake_source : &native_source;
        loop->jobs_wake = handle_new_internal(loop, KIND_WAKE, source, on_finished, NULL);
        handle_start(loop->jobs_wake);
    }

    pthread_mutex_lock(&lock);
    job->progress = JOB_WAITING;
    TAILQ_INSERT_TAIL(&waiting, job, link);
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int cancel(struct handle *job)
{
    pthread_mutex_lock(&lock);
    const bool in_time = job->progress == JOB_WAITING;
    if (in_time) {
        TAILQ_REMOVE(&waiting, job, link);
        job->progress = JOB_CANCELLED;
        finish(job);
    }
    pthread_mutex_unlock(&lock);
    return in_time ? LC_LATER : LC_TOO_LATE;
}

const struct source pool_source = {true, queue, .stop = cancel};
