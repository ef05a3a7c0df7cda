#include <fcntl.h>
#include <phaseloop/file.h>

#include "ops.h"

ASYNC_TEST(file, is_opened_written_read_measured_and_closed)
{
    char text[16] = "";
    struct stat status;
    assert_is(AWAIT(pl_file_open, scratch_path(), O_RDONLY, 0), -ENOENT);
    assert_is(AWAIT(pl_file_stat, scratch_path(), &status), -ENOENT);
    int fd = (int)AWAIT(pl_file_open, scratch_path(), O_RDWR | O_CREAT, 0600);
    assert_is(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_is(AWAIT(pl_file_write, fd, "hello ", 6, PL_FILE_POSITION), 6);
    assert_is(AWAIT(pl_file_write, fd, "world", 5, PL_FILE_POSITION), 5);
    assert_is(AWAIT(pl_file_write, fd, "J", 1, 0), 1);
    assert_ok(AWAIT(pl_file_read, fd, text, sizeof text, PL_FILE_POSITION));
    assert_is(AWAIT(pl_file_read, fd, text, sizeof text, 0), 11);
    cr_assert_str_eq(text, "Jello world");
    assert_is(AWAIT(pl_file_read, fd, text, sizeof text, -2), -EINVAL);
    assert_ok(AWAIT(pl_file_stat, scratch_path(), &status));
    cr_assert(status.st_size == 11 && (status.st_mode & 0777) == 0600);

    pl_abort aborted = {.reason = -ECANCELED};
    op->abort = &aborted;
    assert_ok(AWAIT(pl_file_close, fd));
    assert_is(AWAIT(pl_file_close, -1), -EBADF);
    remove_scratch();
}

ASYNC_TEST(file, is_written_and_read_whole_up_to_a_limit)
{
    static char bytes[100000];
    const size_t sizes[] = {sizeof bytes, 8192, 4096, 4095, 1, 0};
    char *contents = NULL;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)random_below(256);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t size = sizes[i];
        assert_is(AWAIT(pl_file_write_all, scratch_path(), bytes, size), size);
        if (size > 0)
            assert_is(AWAIT(pl_file_read_all, scratch_path(), size - 1, &contents), -EFBIG);
        for (int exact = 0; exact <= 1; exact++) {
            assert_is(AWAIT(pl_file_read_all, scratch_path(), exact ? size : SIZE_MAX, &contents),
                      size);
            cr_assert(contents != NULL && memcmp(contents, bytes, size) == 0 &&
                      contents[size] == '\0');
            free(contents);
            contents = NULL;
        }
    }
    remove_scratch();
}

ASYNC_TEST(file, need_not_be_a_regular_one)
{
    char *contents = NULL;
    cr_assert(AWAIT(pl_file_read_all, "/proc/self/status", 1 << 20, &contents) > 0);
    free(contents);
    assert_is(AWAIT(pl_file_read_all, "/dev/zero", 1 << 20, &contents), -EFBIG);
    assert_is(AWAIT(pl_file_read_all, "/", 1 << 20, &contents), -EISDIR);
    assert_is(AWAIT(pl_file_write_all, "/dev/full", "x", 1), -ENOSPC);
}

LOOP_TEST(file, a_call_that_is_cancelled_while_it_waits_does_nothing)
{
    pl_op *op = noting("write");
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    pl_file_write_all(loop, op, scratch_path(), "x", 1);
    assert_ok(pl_op_cancel(op));
    release_pool();
    assert_run(loop, "write:ECANCELED");
    assert_is(access(scratch_path(), F_OK), -1);
    remove_scratch();
}

/* ---- Calls that are outstanding together ---------------------------------------------------- */

enum {
    CALLS = 500
};

static int numbers[CALLS];
static pl_op calls[CALLS];

static void assert_numbers_ascend(pl_coroutine *self)
{
    for (int i = 0; i < CALLS; i++) {
        assert_is(pl_await_op(self, &calls[i]), sizeof(int));
        assert_is(numbers[i], i);
    }
}

ASYNC_TEST(file, writes_and_reads_keep_their_order_and_a_close_comes_last)
{
    int fd = (int)AWAIT(pl_file_open, scratch_path(), O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < CALLS; i++) {
        numbers[i] = i;
        pl_file_write(loop, &calls[i], fd, &numbers[i], sizeof(int), PL_FILE_POSITION);
    }
    assert_ok(AWAIT(pl_file_close, fd));
    assert_numbers_ascend(self);

    memset(numbers, 0, sizeof numbers);
    fd = (int)AWAIT(pl_file_open, scratch_path(), O_RDONLY, 0);
    for (int i = 0; i < CALLS; i++)
        pl_file_read(loop, &calls[i], fd, &numbers[i], sizeof(int), PL_FILE_POSITION);
    assert_ok(AWAIT(pl_file_close, fd));
    assert_numbers_ascend(self);
    remove_scratch();
}

static char large[16 << 20];

ASYNC_TEST(file, the_last_write_of_a_whole_file_is_what_stays)
{
    char *contents = NULL;
    pl_file_write_all(loop, &calls[0], scratch_path(), large, sizeof large);
    assert_is(AWAIT(pl_file_write_all, scratch_path(), "last", 4), 4);
    assert_is(pl_await_op(self, &calls[0]), sizeof large);
    assert_is(AWAIT(pl_file_read_all, scratch_path(), SIZE_MAX, &contents), 4);
    cr_assert_str_eq(contents, "last");
    free(contents);
    remove_scratch();
}

/* The first write cannot end before the pipe is read, so the calls after it have threads by then.
 */
ASYNC_TEST(file, nothing_overtakes_a_write_that_waits_whether_or_not_its_descriptor_blocks)
{
    static char bytes[65536];
    for (int flags = 0; flags <= O_NONBLOCK; flags += O_NONBLOCK) {
        int ends[2];
        pl_stream reader = {0};
        assert_ok(pipe2(ends, flags));
        assert_ok(pl_stream_open(&reader, ends[0]));
        pl_file_write(loop, &calls[0], ends[1], large, 1 << 20, PL_FILE_POSITION);
        pl_file_write(loop, &calls[1], ends[1], "x", 1, PL_FILE_POSITION);
        pl_file_close(loop, &calls[2], ends[1]);
        AWAIT(pl_sleep, 20);
        int64_t total = 0, last = 0;
        for (int64_t size; (size = AWAIT(pl_stream_read, &reader, bytes, sizeof bytes)) > 0;
             total += size)
            last = (unsigned char)bytes[size - 1];
        assert_is(pl_await_op(self, &calls[0]), 1 << 20);
        assert_is(pl_await_op(self, &calls[1]), 1);
        assert_ok(pl_await_op(self, &calls[2]));
        cr_assert(total == (1 << 20) + 1 && last == 'x');
        pl_stream_close(loop, NULL, &reader);
    }
}

LOOP_TEST(file, a_cancelled_write_holds_up_no_other)
{
    pl_op *first = noting("first");
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    pl_file_write_all(loop, first, scratch_path(), "x", 1);
    pl_file_write_all(loop, noting("second"), scratch_path(), "yz", 2);
    assert_ok(pl_op_cancel(first));
    release_pool();
    assert_run(loop, "first:ECANCELED second:2");
    remove_scratch();
}
