/* Streams and children that do not keep the loop alive. */
#include <phaseloop/process.h>
#include <sys/wait.h>

#include "ops.h"

static char large[4 << 20]; /* more than a socket holds */
static pl_stream one, other;

static void note_data(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes, void *data)
{
    note_result("data", size);
}

LOOP_TEST(unref, a_stream_that_reads_lets_the_loop_end_and_still_gets_its_data)
{
    char byte;
    open_pair(&one, &other);
    assert_ok(pl_stream_unref(&one));
    assert_ok(pl_stream_read_start(loop, &one, note_data, NULL));
    pl_stream_read(loop, noting("read"), &other, &byte, 1);
    assert_ok(pl_stream_unref(&other));
    assert_run(loop, "");

    assert_is(pl_stream_try_write(&other, "ab", 2), 2);
    pl_sleep(loop, noting("slept"), 20);
    assert_run(loop, "data:2 slept:0");

    assert_ok(pl_stream_ref(&other));
    assert_is(pl_stream_try_write(&one, "c", 1), 1);
    assert_run(loop, "read:1");
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
    assert_is(pl_stream_unref(&one), -EBADF);
}

static void discard(pl_loop *loop, pl_stream *stream, int64_t size, const void *bytes, void *data)
{
}

LOOP_TEST(unref, a_write_keeps_the_loop_alive_until_it_ends_or_is_cancelled)
{
    open_pair(&one, &other);
    pl_stream *const both[] = {&one, &other};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(pl_stream_read_start(loop, both[i], discard, NULL));
        assert_ok(pl_stream_unref(both[i]));
    }
    pl_stream_write(loop, noting("written"), &one, large, sizeof large);
    assert_run(loop, "written:4194304");

    pl_op *write = noting("written");
    pl_stream_read_stop(&other);
    pl_stream_write(loop, write, &one, large, sizeof large);
    assert_ok(pl_op_cancel(write));
    assert_run(loop, "written:ECANCELED");
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
}

LOOP_TEST(unref, a_stream_is_still_untied_after_its_last_result)
{
    char byte;
    open_pair(&one, &other);
    assert_ok(pl_stream_unref(&one));
    pl_op *read = noting("read");
    pl_stream_read(loop, read, &one, &byte, 1);
    assert_ok(pl_op_cancel(read));
    assert_run(loop, "read:ECANCELED");

    /* The setting has lasted, and can be changed while the stream has no loop. */
    read = noting("read");
    pl_stream_read(loop, read, &one, &byte, 1);
    assert_run(loop, "");
    assert_ok(pl_op_cancel(read));
    assert_run(loop, "read:ECANCELED");
    cr_assert(one.io.data == NULL);
    assert_ok(pl_stream_ref(&one));
    assert_is(pl_stream_try_write(&other, "c", 1), 1);
    pl_stream_read(loop, noting("read"), &one, &byte, 1);
    assert_run(loop, "read:1");
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
}

LOOP_TEST(unref, a_child_lets_the_loop_end_with_or_without_a_pidfd)
{
    const pl_command command = {.arguments = (const char *[]){"sleep", "100", NULL}};
    for (int has_pidfd = 1; has_pidfd >= 0; has_pidfd--) {
        pl_op op = {0};
        assert_is(pl_spawn_unref(&op), -ESRCH);
        if (!has_pidfd)
            fail_next_call_with("syscall", ENOSYS);
        pl_spawn(loop, &op, &command, NULL);
        cr_assert(has_pidfd || stop_failing() != NULL);
        assert_ok(pl_spawn_unref(&op));
        assert_run(loop, "");

        assert_ok(pl_op_cancel(&op));
        assert_ok(pl_spawn_ref(&op));
        assert_run(loop, "");
        assert_is(op.result, SIGTERM);
        assert_is(pl_spawn_ref(&op), -ESRCH);
    }
}
