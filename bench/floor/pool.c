/* The floor's pool. Jobs cross between threads in batches: a lock and a signal for each batch. */
#include <pthread.h>
#include <stdlib.h>

#include "bench/floor/floor.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static struct queue waiting, finished; /* under the lock */
static size_t waiting_count;           /* and so is this */

static struct queue queued;
static size_t queued_count, threads;

static void on_finished(void *wake, unsigned events)
{
    pthread_mutex_lock(&lock);
    struct queue_link *jobs = queue_take_all(&finished);
    pthread_mutex_unlock(&lock);
    notify_each(jobs, 0);
}

static struct {
    lc_header header;
    struct floor_source source;
} wake = {.header.notify = on_finished};

static void append(struct queue *to, struct queue from)
{
    if (to->head == NULL)
        to->head = from.head;
    else
        to->tail->next = from.head;
    to->tail = from.tail;
}

/* A thread's share of what waits, so that jobs that block still run side by side. */
static struct queue take_share(void)
{
    size_t share = (waiting_count + threads - 1) / threads;
    struct queue batch = {waiting.head, waiting.head};
    for (waiting_count -= share; share > 1; share--)
        batch.tail = batch.tail->next;
    waiting.head = batch.tail->next;
    batch.tail->next = NULL;
    if (waiting_count > 0)
        pthread_cond_signal(&has_work);
    return batch;
}

static void *serve(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (waiting_count == 0)
            pthread_cond_wait(&has_work, &lock);
        struct queue batch = take_share();
        pthread_mutex_unlock(&lock);

        notify_each(batch.head, LC_WORK);

        pthread_mutex_lock(&lock);
        append(&finished, batch);
        pthread_mutex_unlock(&lock);
        floor_wake_send(NULL, &wake.source);
    }
    return unused;
}

static int start_threads(void)
{
    const char *setting = getenv("UV_THREADPOOL_SIZE");
    threads = setting != NULL ? strtoul(setting, NULL, 10) : 4;
    int error = floor_wake_start(NULL, &wake.source);
    pthread_t thread;
    for (size_t i = 0; i < threads && error == 0; i++)
        error = -pthread_create(&thread, NULL, serve, NULL);
    return error;
}

int floor_job_queue(void *loop, void *job)
{
    queue_push(&queued, job);
    queued_count++;
    return threads == 0 ? start_threads() : 0;
}

void floor_flush_jobs(void)
{
    if (queued_count == 0)
        return;
    pthread_mutex_lock(&lock);
    append(&waiting, queued);
    waiting_count += queued_count;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_work);
    queued.head = NULL;
    queued_count = 0;
}
