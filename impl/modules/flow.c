#include <phaseloop/flow.h>

#include "reaction.h"

/* ---- Locks. A release goes directly to the next waiter, so that none is overtaken. ----------- */

static int wait_in(pl_link *waiters, pl_op *op)
{
    list_append(ensure_list(waiters), &op->link);
    return 0;
}

static bool wake_next_waiter(pl_link *waiters)
{
    pl_op *next = first_op(waiters);
    if (next != NULL)
        pl_op_end(next, 0);
    return next != NULL;
}

int pl_semaphore_acquire(pl_loop *loop, pl_op *op, pl_semaphore *semaphore)
{
    int status;
    if (!pl_op_begin(loop, op, semaphore, pl_op_cancel_waiting, &status))
        return status;
    if (semaphore->permits == 0)
        return wait_in(&semaphore->waiters, op);
    semaphore->permits--;
    return pl_op_end(op, 0);
}

void pl_semaphore_release(pl_semaphore *semaphore)
{
    if (!wake_next_waiter(&semaphore->waiters))
        semaphore->permits++;
}

int pl_mutex_lock(pl_loop *loop, pl_op *op, pl_mutex *mutex)
{
    int status;
    if (!pl_op_begin(loop, op, mutex, pl_op_cancel_waiting, &status))
        return status;
    bool was_locked = mutex->locked;
    mutex->locked = true;
    return was_locked ? wait_in(&mutex->waiters, op) : pl_op_end(op, 0);
}

int pl_mutex_unlock(pl_mutex *mutex)
{
    if (!mutex->locked)
        return -EPERM;
    mutex->locked = wake_next_waiter(&mutex->waiters);
    return 0;
}

/* ---- Channels ------------------------------------------------------------------------------- */

static void *accept_item(pl_op *producer)
{
    pl_op_end(producer, 0);
    return producer->buffer;
}

static void give_item(pl_op *consumer, void *item)
{
    *(void **)consumer->buffer = item;
    pl_op_end(consumer, 1);
}

/* Makes one move. False if there is none to make. */
static bool move_item(pl_channel *channel)
{
    pl_op *producer = first_op(&channel->producers), *consumer = first_op(&channel->consumers);
    if (consumer != NULL && channel->count > 0) {
        give_item(consumer, channel->items[channel->first]);
        channel->first = (channel->first + 1) % channel->high_water;
        channel->count--;
    } else if (consumer != NULL && producer != NULL) {
        give_item(consumer, accept_item(producer));
    } else if (producer != NULL && channel->count < channel->high_water) {
        channel->items[(channel->first + channel->count++) % channel->high_water] =
            accept_item(producer);
    } else {
        return false;
    }
    return true;
}

static int join_channel(pl_loop *loop, pl_op *op, pl_channel *channel, pl_link *side, void *buffer)
{
    int status;
    if (!pl_op_begin(loop, op, channel, pl_op_cancel_waiting, &status))
        return status;
    op->buffer = buffer;
    wait_in(side, op);
    if (channel->closed)
        pl_op_end_all(&channel->producers, -EPIPE);
    while (move_item(channel))
        continue;
    if (channel->closed)
        pl_op_end_all(&channel->consumers, 0);
    return 0;
}

int pl_channel_put(pl_loop *loop, pl_op *op, pl_channel *channel, void *item)
{
    return join_channel(loop, op, channel, &channel->producers, item);
}

int pl_channel_take(pl_loop *loop, pl_op *op, pl_channel *channel, void **item)
{
    return join_channel(loop, op, channel, &channel->consumers, item);
}

void pl_channel_close(pl_channel *channel)
{
    channel->closed = true;
    pl_op_end_all(&channel->producers, -EPIPE);
    pl_op_end_all(&channel->consumers, 0);
}

/* ---- Map: each lane takes the next index when its last one has settled ---------------------- */

struct lane {
    struct map *map;
    size_t index;
    struct reaction wait;
};

struct map {
    pl_op *op;
    pl_map_fn *each;
    void *data;
    pl_outcome *results;
    size_t count, next, busy_lanes;
    int error;
    size_t lane_count;
    pl_hook before_free;
    struct lane lanes[];
};

static int stop_map(pl_op *op, int reason)
{
    struct map *map = op->owner;
    map->error = reason;
    pl_op_detach(op);
    return 0;
}

static void on_item_settled(pl_loop *loop, pl_task *task);

static void advance_lane(pl_loop *loop, pl_task *task)
{
    struct lane *lane = task->data;
    struct map *map = lane->map;
    if (map->error == 0 && map->next < map->count) {
        lane->index = map->next++;
        pl_react(loop, &lane->wait, map->each(loop, lane->index, map->data), on_item_settled, lane);
    } else if (--map->busy_lanes == 0) {
        pl_op_end(map->op, map->error);
        pl_hook_stop(loop, &map->before_free);
        free(map);
    }
}

static void on_item_settled(pl_loop *loop, pl_task *task)
{
    const struct lane *lane = task->data;
    struct map *map = lane->map;
    if (map->results != NULL)
        map->results[lane->index] = lane->wait.outcome;
    if (map->error == 0 && lane->wait.outcome.error < 0)
        stop_map(map->op, lane->wait.outcome.error);
    /* Not in this microtask: items that settle at once would keep the loop from turning. */
    pl_task_queue(loop, task, PL_PENDING, advance_lane);
}

static void free_map_with_loop(pl_loop *loop, pl_hook *hook)
{
    struct map *map = hook->data;
    for (size_t i = 0; i < map->lane_count; i++)
        pl_reaction_abandon(&map->lanes[i].wait);
    free(map);
}

int pl_map(pl_loop *loop, pl_op *op, size_t count, size_t limit, pl_map_fn *each, void *data,
           pl_outcome *results)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, stop_map, &status))
        return status;
    size_t lanes = limit < count ? limit : count;
    if (lanes == 0)
        return pl_op_end(op, limit == 0 ? -EINVAL : 0);
    bool fits = lanes < SIZE_MAX / 2 / sizeof(struct lane);
    struct map *map = fits ? calloc(1, sizeof *map + lanes * sizeof(struct lane)) : NULL;
    if (map == NULL)
        return pl_op_end(op, -ENOMEM);
    *map = (struct map){
        op, each, data, results, .count = count, .busy_lanes = lanes, .lane_count = lanes};
    release_with_loop(loop, &map->before_free, free_map_with_loop, map);
    op->owner = map;
    for (struct lane *lane = map->lanes; lane < map->lanes + lanes; lane++) {
        lane->map = map;
        lane->wait.task.data = lane;
        pl_task_queue(loop, &lane->wait.task, PL_PENDING, advance_lane);
    }
    return 0;
}

/* ---- Slices --------------------------------------------------------------------------------- */

static void run_slice(pl_loop *loop, pl_task *task)
{
    pl_op *op = task->data;
    uint64_t end = pl_update_time(loop) + (uint64_t)op->size * 1000;
    do {
        int64_t result = ((pl_compute_fn *)op->function)(op->buffer);
        if (op->cancel == NULL)
            return; /* the step cancelled its own op */
        if (result <= 0 && pl_is_inherited(loop)) {
            pl_op_end(op, result); /* the step forked, and the child must not call `done` */
            return;
        }
        if (result <= 0) {
            pl_op_deliver(op, result);
            return;
        }
    } while (pl_update_time(loop) < end && !pl_is_inherited(loop));
    pl_task_queue(loop, task, PL_IMMEDIATE, run_slice);
}

int pl_slices(pl_loop *loop, pl_op *op, uint32_t slice_us, pl_compute_fn *step, void *argument)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, pl_op_cancel_waiting, &status))
        return status;
    op->function = (void (*)(void))step;
    op->buffer = argument;
    op->size = slice_us;
    return pl_task_queue(loop, &op->task, PL_IMMEDIATE, run_slice);
}
