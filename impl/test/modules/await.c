#include "ops.h"

static pl_op shared;

static pl_outcome await_shared(pl_loop *loop, pl_coroutine *self, void *label)
{
    note_result(label, pl_await_op(self, &shared));
    return (pl_outcome){0};
}

LOOP_TEST(await, several_coroutines_may_wait_for_one_op)
{
    shared.data = &shared;
    pl_sleep(loop, &shared, HOUR_MS);
    assert_ok(pl_async(loop, await_shared, "a", 0, NULL));
    assert_ok(pl_async(loop, await_shared, "b", 0, NULL));
    assert_ok(pl_async(loop, await_shared, "c", 0, NULL));
    assert_ok(pl_op_cancel(&shared));
    assert_run(loop, "a:ECANCELED b:ECANCELED c:ECANCELED");
    cr_assert(shared.done == NULL && shared.data == &shared);
}

static int mappings(void)
{
    FILE *list = fopen("/proc/self/maps", "re");
    if (list == NULL)
        abort();
    int count = 0;
    for (int byte; (byte = getc(list)) != EOF;)
        count += byte == '\n';
    fclose(list);
    return count;
}

static pl_outcome sleep_once(pl_loop *loop, pl_coroutine *self, void *data)
{
    pl_op *op = &(pl_op){0};
    return (pl_outcome){.number = AWAIT(pl_sleep, 0)};
}

/* The header states the limit that follows from this. */
LOOP_TEST(await, a_coroutine_takes_two_mappings_until_it_ends)
{
    if (IS_SANITIZED)
        skip_test("the sanitizers make mappings of their own");
    const int count = 1000, others = 10, before = mappings();
    for (int i = 0; i < count; i++)
        assert_ok(pl_async(loop, sleep_once, NULL, 0, NULL));
    const int taken = mappings() - before;
    cr_assert(abs(taken - 2 * count) <= others, "they took %d", taken);
    assert_run(loop, "");
    cr_assert(mappings() - before <= others);
}
