/* The floor: the bare system calls behind the adapter's table, with no order or liveness to keep.
 * There is one loop, and it is never destroyed. */
#ifndef BENCH_FLOOR_H
#define BENCH_FLOOR_H

#include <loopcheck/adapter.h>

/* A tick, an immediate or a job. */
struct queue_link {
    struct queue_link *next;
};

/* Oldest first. */
struct queue {
    struct queue_link *head, *tail;
};

static inline void queue_push(struct queue *queue, struct queue_link *handle)
{
    handle->next = NULL;
    if (queue->head == NULL)
        queue->head = handle;
    else
        queue->tail->next = handle;
    queue->tail = handle;
}

static inline struct queue_link *queue_take_all(struct queue *queue)
{
    struct queue_link *head = queue->head;
    queue->head = NULL;
    return head;
}

/* A callback may queue its handle again. */
static inline void notify_each(struct queue_link *handle, unsigned events)
{
    for (struct queue_link *next; handle != NULL; handle = next) {
        next = handle->next;
        lc_notify(handle, events);
    }
}

/* Anything in the epoll set. */
struct floor_source {
    int fd;
    bool active;
    _Atomic bool signalled; /* a wake-up that is on its way */
};

/* epoll_ctl(2) for the source. Returns 0 or a negative errno. */
int floor_control(struct floor_source *source, int operation, uint32_t events);

extern const lc_streams floor_streams;

int floor_wake_start(void *loop, void *wake);
void floor_wake_send(void *loop, void *handle);

int floor_job_queue(void *loop, void *job);

/* Hands the jobs that were queued in this turn to the threads. */
void floor_flush_jobs(void);

#endif
