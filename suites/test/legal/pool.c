/* A pool of a fixed size, which ignores UV_THREADPOOL_SIZE. */
#include <stdlib.h>

#include "suites/test/legal/legal.h"

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct sources queue = TAILQ_HEAD_INITIALIZER(queue);

static void take(struct source *job)
{
    TAILQ_REMOVE(&queue, job, pool_link);
    job->in_pool_queue = false;
}

static void *run_worker(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        while (TAILQ_EMPTY(&queue))
            pthread_cond_wait(&has_work, &lock);
        struct source *job = TAILQ_FIRST(&queue);
        take(job);
        pthread_mutex_unlock(&lock);
        lc_notify(job, LC_WORK);
        pthread_mutex_lock(&lock);
        source_signal(job->loop, job);
    }
    return unused;
}

static void start_workers(void)
{
    for (int i = 0; i < (takes(ONE_THREAD) ? 1 : 6); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_worker, NULL) != 0)
            abort();
    }
}

int job_queue(void *loop, void *handle)
{
    struct source *job = handle;
    pthread_once(&started, start_workers);
    source_start(loop, job, SOURCE_JOB);
    pthread_mutex_lock(&lock);
    job->in_pool_queue = true;
    TAILQ_INSERT_TAIL(&queue, job, pool_link);
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    return 0;
}

int job_cancel(void *loop, void *handle)
{
    struct source *job = handle;
    pthread_mutex_lock(&lock);
    const bool in_time = job->in_pool_queue;
    if (in_time) {
        take(job);
        job->events = LC_CANCELLED;
        source_signal(loop, job);
    }
    pthread_mutex_unlock(&lock);
    return in_time || takes(CANCELS_LATER) ? LC_LATER : LC_TOO_LATE;
}

void pool_synchronize(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}
