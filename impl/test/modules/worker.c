#include <phaseloop/worker.h>
#include <semaphore.h>

#include "ops.h"

static void store_result(pl_loop *loop, pl_op *op, int64_t result)
{
    *(int64_t *)op->data = result;
}

/* Sends each block back as it is, and returns why that ended. */
static int echo(pl_loop *loop, pl_port *parent, void *unused)
{
    for (;;) {
        int64_t size = -ENOMSG;
        void *block = NULL;
        pl_op op = {.done = store_result, .data = &size};
        pl_port_receive(loop, &op, parent, &block);
        pl_run(loop);
        int error = size < 0 ? (int)size : pl_port_transfer(parent, block, (size_t)size);
        if (error != 0) {
            free(block);
            return error;
        }
    }
}

ASYNC_TEST(worker, messages_are_copied_or_transferred_and_keep_their_order)
{
    pl_port *port;
    pl_op thread = {0};
    void *block, *moved = zeroed(100);
    assert_ok(pl_worker_start(loop, &thread, echo, NULL, &port));
    for (int i = 0; i < 5000; i++)
        assert_ok(pl_port_send(port, &i, sizeof i));
    assert_ok(pl_port_transfer(port, moved, 100));
    assert_ok(pl_port_send(port, NULL, 0));
    for (int i = 0; i < 5000; i++) {
        assert_is(AWAIT(pl_port_receive, port, &block), sizeof i);
        assert_is(*(int *)block, i);
        free(block);
    }
    assert_is(AWAIT(pl_port_receive, port, &block), 100);
    cr_assert(block == moved);
    free(block);
    assert_ok(AWAIT(pl_port_receive, port, &block));
    free(block);

    pl_port_receive(loop, noting("first"), port, &block);
    assert_is(AWAIT(pl_port_receive, port, &block), -EBUSY);
    pl_port_close(port);
    assert_is(pl_await_op(self, &thread), -EPIPE);
    /* A quick worker's end comes in poll, ahead of the pending phase that reports the cancel. */
    assert_ok(AWAIT(pl_sleep, 1));
    assert_trace("first:ECANCELED");
}

static int send_and_fail(pl_loop *loop, pl_port *parent, void *parents_loop)
{
    pl_port_send(parent, "bye", 4);
    return loop != parents_loop ? -EDOM : 0;
}

ASYNC_TEST(worker, its_error_is_reported_and_its_last_message_is_kept)
{
    pl_port *port;
    void *block;
    assert_is(AWAIT(pl_worker_start, send_and_fail, loop, &port), -EDOM);
    assert_is(pl_port_send(port, "x", 1), -EPIPE);
    assert_is(AWAIT(pl_port_receive, port, &block), 4);
    cr_assert_str_eq(block, "bye");
    free(block);
    assert_is(AWAIT(pl_port_receive, port, &block), -EPIPE);
    pl_port_close(port);
}

LOOP_TEST(worker, an_abort_reaches_its_receive)
{
    pl_port *port;
    pl_abort timeout = {0};
    pl_worker_start(loop, noting_until("thread", &timeout), echo, NULL, &port);
    assert_ok(pl_port_send(port, "unread", 6));
    pl_abort_after(loop, &timeout, 5);
    assert_run(loop, "thread:ETIMEDOUT");
    pl_port_close(port);
    pl_worker_start(loop, noting_until("late", &timeout), echo, NULL, &port);
    cr_assert(port == NULL);
    assert_run(loop, "late:ETIMEDOUT");
}

LOOP_TEST(worker, a_port_and_a_pool_refuse_another_loop)
{
    pl_loop *other;
    pl_port *port;
    pl_workers *pool;
    void *block;
    assert_ok(pl_loop_new(&other));
    assert_ok(pl_workers_new(loop, 1, 1, &pool));
    pl_worker_start(loop, noting("thread"), echo, NULL, &port);
    pl_port_receive(other, noting("receive"), port, &block);
    pl_workers_run(other, noting("call"), pool, NULL, NULL);
    assert_ok(pl_run_nowait(other));
    assert_trace("receive:EXDEV call:EXDEV");
    assert_ok(pl_loop_free(other));
    pl_workers_close(pool);
    pl_port_close(port);
    assert_run(loop, "thread:EPIPE");
}

static sem_t begun, released;

static int64_t hold(pl_loop *loop, void *unused)
{
    sem_post(&begun);
    return TEMP_FAILURE_RETRY(sem_wait(&released));
}

static int64_t sleep_on_own_loop(pl_loop *loop, void *unused)
{
    int64_t result = -ENOMSG;
    pl_op op = {.done = store_result, .data = &result};
    pl_sleep(loop, &op, 1);
    pl_run(loop);
    return result + 7;
}

LOOP_TEST(workers, the_queue_is_bounded_and_in_order)
{
    pl_workers *pool;
    pl_op *running = noting("running"), *waiting = noting("cancelled");
    sem_init(&begun, 0, 0);
    sem_init(&released, 0, 0);
    assert_is(pl_workers_new(loop, 0, 0, &pool), -EINVAL);
    assert_ok(pl_workers_new(loop, 1, 2, &pool));
    pl_workers_run(loop, running, pool, hold, NULL);
    pl_workers_run(loop, waiting, pool, NULL, NULL);
    pl_workers_run(loop, noting("a"), pool, sleep_on_own_loop, NULL);
    pl_workers_run(loop, noting("full"), pool, NULL, NULL);
    assert_is(pl_op_cancel(running), -EBUSY);
    assert_ok(pl_op_cancel(waiting));
    int64_t last = 0;
    pl_op op = {.done = store_result, .data = &last};
    pl_workers_run(loop, &op, pool, sleep_on_own_loop, NULL);
    sem_post(&released);
    while (last == 0)
        assert_is(pl_run_once(loop), 1);
    assert_is(last, 7);
    pl_workers_close(pool);
    assert_run(loop, "full:EAGAIN cancelled:ECANCELED running:0 a:7");
}

LOOP_TEST(workers, run_side_by_side_and_a_close_lets_them_finish)
{
    pl_workers *pool;
    sem_init(&begun, 0, 0);
    sem_init(&released, 0, 0);
    assert_ok(pl_workers_new(loop, 3, 1, &pool));
    for (int i = 0; i < 4; i++)
        pl_workers_run(loop, noting("call"), pool, hold, NULL);
    for (int i = 0; i < 3; i++)
        TEMP_FAILURE_RETRY(sem_wait(&begun));
    pl_workers_close(pool);
    for (int i = 0; i < 3; i++)
        sem_post(&released);
    assert_run(loop, "call:ECANCELED call:0 call:0 call:0");
}
