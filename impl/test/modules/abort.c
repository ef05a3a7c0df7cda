#include <sys/resource.h>

#include "ops.h"

static int64_t answer(void *argument)
{
    return 42;
}

LOOP_TEST(abort, one_signal_cancels_a_timer_a_job_a_lookup_and_a_read)
{
    pl_abort signal = {0};
    pl_stream one = {0}, other = {0};
    pl_address address;
    char byte;
    open_pair(&one, &other);
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    assert_ok(pl_sleep(loop, noting_until("sleep", &signal), HOUR_MS));
    assert_ok(pl_stream_read(loop, noting_until("read", &signal), &one, &byte, 1));
    assert_ok(pl_work(loop, noting_until("job", &signal), PL_JOB_NORMAL, answer, NULL));
    assert_ok(pl_lookup(loop, noting_until("lookup", &signal), "localhost", 0, &address, 1));
    pl_abort_now(loop, &signal, -EINTR);
    pl_abort_now(loop, &signal, -EIO);
    assert_trace("");
    release_pool();
    assert_run(loop, "sleep:EINTR read:EINTR job:EINTR lookup:EINTR");

    assert_ok(pl_work(loop, noting_until("late", &signal), PL_JOB_NORMAL, NULL, NULL));
    assert_run(loop, "late:EINTR");
    pl_abort_reset(loop, &signal);
    assert_ok(pl_work(loop, noting_until("reset", &signal), PL_JOB_NORMAL, answer, NULL));
    assert_run(loop, "reset:42");
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
}

static void note_reason(pl_loop *loop, pl_abort_listener *listener, int reason)
{
    note_result(listener->data, reason);
}

LOOP_TEST(abort, a_timeout_keeps_the_loop_alive_only_while_something_listens)
{
    pl_abort signal = {0};
    pl_abort_listener listener = {.data = "heard"};
    pl_abort_after(loop, &signal, UINT64_MAX);
    assert_ok(pl_sleep(loop, noting_until("sleep", &signal), 5));
    assert_run(loop, "sleep:0");

    uint64_t began = clock_now();
    pl_abort_after(loop, &signal, 10);
    assert_ok(pl_abort_listen(loop, &signal, &listener, note_reason));
    assert_is(pl_abort_listen(loop, &signal, &listener, note_reason), -EBUSY);
    assert_run(loop, "heard:ETIMEDOUT");
    cr_assert(clock_now() - began >= 10 * MS);
    assert_is(pl_abort_listen(loop, &signal, &listener, note_reason), -ETIMEDOUT);
}

static pl_abort_listener removed = {.data = "removed"};

static void free_signal(pl_loop *loop, pl_abort_listener *listener, int reason)
{
    free(listener->data);
    pl_abort_unlisten(loop, &removed);
}

LOOP_TEST(abort, a_listener_may_free_the_signal_and_remove_the_next)
{
    pl_abort *signal = zeroed(sizeof *signal);
    pl_abort_listener first = {.data = signal}, last = {.data = "last"};
    pl_abort_after(loop, signal, HOUR_MS);
    pl_abort_listen(loop, signal, &first, free_signal);
    pl_abort_listen(loop, signal, &removed, note_reason);
    pl_abort_listen(loop, signal, &last, note_reason);
    pl_abort_now(loop, signal, 0);
    assert_run(loop, "last:ECANCELED");
}

LOOP_TEST(op, says_why_it_cannot_be_started_or_cancelled)
{
    setenv("PL_THREADPOOL_SIZE", "1", 1);
    pl_op *op = noting("sleep"), idle = {0};
    assert_is(pl_op_cancel(&idle), -EALREADY);
    assert_ok(pl_sleep(loop, op, HOUR_MS));
    assert_is(pl_sleep(loop, op, 1), -EBUSY);
    assert_ok(pl_op_cancel(op));
    assert_is(pl_op_cancel(op), -EALREADY);
    assert_run(loop, "sleep:ECANCELED");

    op = noting("job");
    assert_ok(pl_work(loop, op, PL_JOB_NORMAL, answer, NULL));
    hold_pool(loop, 1, PL_JOB_NORMAL);
    assert_is(pl_op_cancel(op), -EBUSY);
    release_pool();
    assert_run(loop, "job:42");
}

LOOP_TEST(lookup, one_that_has_begun_is_cancelled_all_the_same)
{
    setenv("PL_THREADPOOL_SIZE", "1", 1);
    pl_address *address = zeroed(sizeof *address);
    pl_op *op = noting("lookup");
    assert_ok(pl_lookup(loop, op, "127.0.0.1", 0, address, 1));
    hold_pool(loop, 1, PL_JOB_NORMAL);
    assert_ok(pl_op_cancel(op));
    release_pool();
    assert_run(loop, "lookup:ECANCELED");
    assert_is(address->size, 0);
    free(address);
}

ASYNC_TEST(lookup, finds_local_addresses_in_a_slow_job)
{
    pl_address found[4], expected;
    assert_is(AWAIT(pl_lookup, "::1", 80, found, 4), 1);
    assert_ok(pl_address_ip(&expected, "::1", 80));
    cr_assert(found[0].size == expected.size &&
              memcmp(&found[0].any, &expected.any, expected.size) == 0);
    assert_is(AWAIT(pl_lookup, "nobody.invalid", 80, found, 4), -ENOENT);
    assert_is(AWAIT(pl_lookup, "", 80, found, 4), -EINVAL);
    assert_is(AWAIT(pl_lookup, "::1", 80, found, 0), -EINVAL);

    hold_pool(loop, 2, PL_JOB_SLOW);
    pl_op lookup = {0};
    pl_pool_state pool;
    assert_ok(pl_lookup(loop, &lookup, "localhost", 443, found, 1));
    assert_is(AWAIT(pl_work, PL_JOB_NORMAL, answer, NULL), 42);
    pl_pool_read(&pool);
    assert_is(pool.waiting, 1);
    release_pool();
    assert_is(pl_await_op(self, &lookup), 1);
    assert_is(pl_address_port(&found[0]), 443);
}

ASYNC_TEST(lookup, a_shortage_of_descriptors_is_not_an_unknown_name)
{
    pl_address found;
    struct rlimit limit;
    assert_ok(getrlimit(RLIMIT_NOFILE, &limit));
    assert_is(AWAIT(pl_lookup, "localhost", 80, &found, 1), 1);
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}));
    const int64_t result = AWAIT(pl_lookup, "localhost", 80, &found, 1);
    assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
    assert_is(result, -EMFILE);
}
