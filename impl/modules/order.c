/*
 * A call waits on its pool thread. Places are taken in the order that the jobs are queued, and jobs
 * start in that order. So whatever a call waits for already has a thread, and the places before it
 * are no more than the threads.
 */
#include "order.h"

#include <pthread.h>
#include <string.h>

struct order {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pl_link places;
};

#define EMPTY_ORDER                                                                                \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,                                       \
        {                                                                                          \
            &order.places, &order.places                                                           \
        }                                                                                          \
    }

static struct order order = EMPTY_ORDER;

/* The calls are the parent's. */
static void reset_in_child(void)
{
    order = (struct order)EMPTY_ORDER;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

int pl_order_queue(pl_op *op, struct pool_request *request, struct place *place,
                   int64_t (*work)(struct pool_request *request))
{
    pthread_mutex_lock(&order.lock);
    const int error = pl_request_queue(op, request, PL_JOB_NORMAL, work);
    if (error == 0)
        list_append(&order.places, &place->link);
    pthread_mutex_unlock(&order.lock);
    return error;
}

void pl_order_take(struct place *place)
{
    pthread_mutex_lock(&order.lock);
    list_append(&order.places, &place->link);
    pthread_mutex_unlock(&order.lock);
}

static bool is_same_file(const struct place *one, const struct place *other)
{
    if (one->path != NULL && other->path != NULL)
        return strcmp(one->path, other->path) == 0;
    return one->path == other->path && one->fd == other->fd;
}

static bool must_wait(const struct place *place)
{
    for (const pl_link *link = place->link.prev; link != &order.places; link = link->prev) {
        const struct place *earlier = PL_OWNER(const struct place, link);
        if ((place->access == ACCESS_CLOSE || place->access == earlier->access) &&
            is_same_file(place, earlier))
            return true;
    }
    return false;
}

void pl_order_wait(const struct place *place)
{
    if (place->access == ACCESS_FREE)
        return;
    pthread_mutex_lock(&order.lock);
    while (must_wait(place))
        pthread_cond_wait(&order.changed, &order.lock);
    pthread_mutex_unlock(&order.lock);
}

void pl_order_leave(struct place *place)
{
    pthread_mutex_lock(&order.lock);
    list_remove(&place->link);
    pthread_cond_broadcast(&order.changed);
    pthread_mutex_unlock(&order.lock);
}
