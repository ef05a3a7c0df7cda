#include <phaseloop/flow.h>

#include "ops.h"

LOOP_TEST(mutex, is_first_come_first_served)
{
    pl_mutex mutex = {0};
    pl_op *cancelled = noting("b");
    assert_is(pl_mutex_unlock(&mutex), -EPERM);
    pl_mutex_lock(loop, noting("a"), &mutex);
    pl_mutex_lock(loop, cancelled, &mutex);
    pl_mutex_lock(loop, noting("c"), &mutex);
    assert_run(loop, "a:0");
    assert_ok(pl_op_cancel(cancelled));
    assert_ok(pl_mutex_unlock(&mutex));
    pl_mutex_lock(loop, noting("newcomer"), &mutex);
    assert_run(loop, "b:ECANCELED c:0");
    assert_ok(pl_mutex_unlock(&mutex));
    assert_run(loop, "newcomer:0");
    assert_ok(pl_mutex_unlock(&mutex));
    assert_is(pl_mutex_unlock(&mutex), -EPERM);
}

LOOP_TEST(semaphore, admits_as_many_as_it_has_permits)
{
    pl_semaphore semaphore = {.permits = 2};
    pl_abort timeout = {0};
    pl_semaphore_acquire(loop, noting("a"), &semaphore);
    pl_semaphore_acquire(loop, noting("b"), &semaphore);
    pl_semaphore_acquire(loop, noting_until("c", &timeout), &semaphore);
    pl_semaphore_acquire(loop, noting("d"), &semaphore);
    pl_abort_after(loop, &timeout, 1);
    assert_run(loop, "a:0 b:0 c:ETIMEDOUT");
    for (int i = 0; i < 3; i++)
        pl_semaphore_release(&semaphore);
    assert_run(loop, "d:0");
    assert_is(semaphore.permits, 2);
}

LOOP_TEST(channel, holds_producers_at_its_mark_and_drains_after_a_close)
{
    void *room[2], *taken[4];
    pl_channel channel = {.items = room, .high_water = 2};
    const char *names[] = {"a", "b", "c", "d"};
    for (int i = 0; i < 4; i++)
        pl_channel_put(loop, noting(names[i]), &channel, (void *)names[i]);
    assert_run(loop, "a:0 b:0");
    pl_channel_take(loop, noting("take"), &channel, &taken[0]);
    assert_run(loop, "take:1 c:0");
    pl_channel_close(&channel);
    pl_channel_put(loop, noting("late"), &channel, NULL);
    for (int i = 1; i < 4; i++)
        pl_channel_take(loop, noting("take"), &channel, &taken[i]);
    assert_run(loop, "d:EPIPE late:EPIPE take:1 take:1 take:0");
    cr_assert(taken[0] == names[0] && taken[1] == names[1] && taken[2] == names[2]);
}

LOOP_TEST(channel, without_room_hands_over_directly)
{
    pl_channel channel = {0};
    void *taken = NULL;
    pl_channel_put(loop, noting("put"), &channel, &channel);
    assert_run(loop, "");
    pl_channel_take(loop, noting("take"), &channel, &taken);
    pl_channel_take(loop, noting("more"), &channel, &taken);
    assert_run(loop, "put:0 take:1");
    cr_assert(taken == &channel);
    pl_channel_close(&channel);
    assert_run(loop, "more:0");
}

/* The producer could make 9 items in a turn. The consumer takes one. */
enum {
    ITEMS = 1000000,
    MARK = 64,
    ITEM_SIZE = 1024
};

static struct {
    pl_channel channel;
    pl_op put, take;
    pl_task next_take;
    void *item;
    long produced, consumed, most_alive;
} pipeline;

static void produce(pl_loop *loop, pl_op *op, int64_t result)
{
    if (pipeline.produced == ITEMS) {
        pl_channel_close(&pipeline.channel);
        return;
    }
    long *item = zeroed(ITEM_SIZE);
    *item = pipeline.produced++;
    if (pipeline.produced - pipeline.consumed > pipeline.most_alive)
        pipeline.most_alive = pipeline.produced - pipeline.consumed;
    pl_channel_put(loop, op, &pipeline.channel, item);
}

static void take_next(pl_loop *loop, pl_task *task)
{
    pl_channel_take(loop, &pipeline.take, &pipeline.channel, &pipeline.item);
}

static void consume(pl_loop *loop, pl_op *op, int64_t result)
{
    if (result != 1 || *(long *)pipeline.item != pipeline.consumed)
        return;
    pipeline.consumed++;
    free(pipeline.item);
    pl_task_queue(loop, &pipeline.next_take, PL_IMMEDIATE, take_next);
}

LOOP_TEST(channel, a_slow_consumer_keeps_memory_flat_over_a_million_items)
{
    static void *room[MARK];
    long before = peak_memory_kb();
    pipeline.channel = (pl_channel){.items = room, .high_water = MARK};
    pipeline.put.done = produce;
    pipeline.take.done = consume;
    produce(loop, &pipeline.put, 0);
    take_next(loop, NULL);
    assert_ok(pl_run(loop));
    assert_is(pipeline.consumed, ITEMS);
    assert_is(pipeline.most_alive, MARK + 1); /* with the one whose put waits */
    cr_assert(IS_SANITIZED ||
              peak_memory_kb() - before < 4096); /* a sanitizer keeps freed blocks */
}

static pl_promise *items[5];

static pl_outcome start_item(pl_loop *loop, size_t index, void *data)
{
    note("%zu", index);
    assert_ok(pl_promise_new(loop, &items[index]));
    return (pl_outcome){.adopt = pl_promise_retain(items[index])};
}

static void end_item(int index, int error)
{
    pl_promise_resolve(items[index], (pl_outcome){.error = error, .number = 10 * index});
    pl_promise_release(items[index]);
}

LOOP_TEST(map, keeps_to_its_limit_and_stores_results_in_order)
{
    pl_outcome results[4];
    pl_map(loop, noting("map"), 4, 2, start_item, NULL, results);
    assert_run(loop, "0 1");
    end_item(1, 0);
    assert_run(loop, "2");
    end_item(2, 0);
    assert_run(loop, "3");
    end_item(3, 0);
    assert_run(loop, "");
    end_item(0, 0);
    assert_run(loop, "map:0");
    for (int i = 0; i < 4; i++)
        assert_is(results[i].number, 10 * i);
}

LOOP_TEST(map, an_error_or_a_cancel_starts_no_more_and_waits_for_the_rest)
{
    pl_map(loop, noting("map"), 5, 2, start_item, NULL, NULL);
    assert_run(loop, "0 1");
    end_item(1, -EIO);
    assert_run(loop, "");
    end_item(0, -EPIPE);
    assert_run(loop, "map:EIO");

    pl_op *op = noting("map");
    pl_map(loop, op, 5, 1, start_item, NULL, NULL);
    assert_run(loop, "0");
    assert_ok(pl_op_cancel(op));
    assert_run(loop, "");
    end_item(0, 0);
    pl_map(loop, noting("empty"), 0, 1, NULL, NULL, NULL);
    pl_map(loop, noting("no-limit"), 1, 0, NULL, NULL, NULL);
    pl_map(loop, noting("huge"), SIZE_MAX, SIZE_MAX, NULL, NULL, NULL);
    assert_run(loop, "empty:0 no-limit:EINVAL huge:ENOMEM map:ECANCELED");
}

static pl_outcome at_once(pl_loop *loop, size_t index, void *data)
{
    return (pl_outcome){0};
}

LOOP_TEST(map, items_that_settle_at_once_let_the_loop_turn)
{
    pl_map(loop, noting("map"), 100, 1, at_once, NULL, NULL);
    note_from(loop, PL_IMMEDIATE, "immediate");
    assert_run(loop, "immediate map:0");
}

static int64_t count_down(void *left)
{
    note("step");
    note_from(the_loop, PL_PENDING, "turn");
    return --*(int *)left;
}

static int64_t cancel_self(void *op)
{
    assert_ok(pl_op_cancel(op));
    return 0;
}

LOOP_TEST(slices, yield_when_their_time_is_up)
{
    int left = 2;
    pl_slices(loop, noting("short"), 0, count_down, &left);
    assert_run(loop, "step turn step short:0 turn");
    left = 2;
    pl_slices(loop, noting("long"), UINT32_MAX, count_down, &left);
    assert_run(loop, "step step long:0 turn turn");

    pl_op *op = noting("between"), *own = noting("within");
    left = 100;
    pl_slices(loop, op, 0, count_down, &left);
    assert_is(pl_run_once(loop), 1);
    assert_ok(pl_op_cancel(op));
    pl_slices(loop, own, 0, cancel_self, own);
    assert_run(loop, "step turn between:ECANCELED within:ECANCELED");
}
