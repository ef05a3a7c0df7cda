#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "fixture.h"

static void note_events(pl_loop *loop, pl_io *io, unsigned events)
{
    note("%s%s%s%s", events & PL_READABLE ? "R" : "", events & PL_WRITABLE ? "W" : "",
         events & PL_HANGUP ? "H" : "", events & PL_ERROR ? "E" : "");
}

LOOP_TEST(io, is_level_triggered_and_a_start_changes_the_events)
{
    int fd = readable_fd();
    pl_io io = {0};
    const unsigned asked[] = {PL_READABLE, PL_READABLE, PL_WRITABLE, PL_READABLE | PL_WRITABLE};
    for (size_t i = 0; i < 4; i++) {
        assert_ok(pl_io_start(loop, &io, fd, asked[i], note_events));
        assert_is(pl_run_once(loop), 1);
    }
    pl_io_stop(loop, &io);
    assert_run(loop, "R R W RW");
    close(fd);
}

LOOP_TEST(io, a_hangup_or_an_error_comes_with_the_events_that_were_asked_for)
{
    for (int end = 0; end < 2; end++) {
        int ends[2];
        pl_io io = {0};
        assert_ok(pipe(ends));
        close(ends[1 - end]);
        assert_ok(pl_io_start(loop, &io, ends[end], end ? PL_WRITABLE : PL_READABLE, note_events));
        assert_is(pl_run_once(loop), 1);
        pl_io_stop(loop, &io);
        close(ends[end]);
    }
    assert_trace("RH WE");
}

LOOP_TEST(io, a_refused_start_changes_nothing)
{
    int fd = readable_fd(), file = open("/proc/self/exe", O_RDONLY);
    pl_io io = {0}, second = {0};
    assert_ok(pl_io_start(loop, &io, fd, PL_READABLE, note_events));
    assert_is(pl_io_start(loop, &io, file, PL_WRITABLE, NULL), -EBUSY);
    assert_is(pl_io_start(loop, &io, fd, 0, NULL), -EINVAL);
    assert_is(pl_io_start(loop, &io, fd, PL_HANGUP, NULL), -EINVAL);
    assert_is(pl_io_start(loop, &second, fd, PL_WRITABLE, NULL), -EEXIST);
    assert_is(pl_io_start(loop, &second, file, PL_READABLE, NULL), -EPERM);
    assert_is(pl_io_start(loop, &second, -1, PL_READABLE, NULL), -EBADF);
    assert_is(pl_io_start(loop, &second, INT_MAX, PL_READABLE, NULL), -EBADF);
    pl_io_stop(loop, &second);
    assert_is(pl_run_once(loop), 1);
    pl_io_stop(loop, &io);
    assert_run(loop, "R");
    close(fd);
    close(file);
}

static pl_io successor;

static void replace_other(pl_loop *loop, pl_io *io, unsigned events)
{
    note("first");
    pl_io *other = io->data;
    pl_io_stop(loop, io);
    pl_io_stop(loop, other);
    int quiet = eventfd(0, 0);
    dup2(quiet, other->fd);
    assert_ok(pl_io_start(loop, &successor, other->fd, PL_READABLE, note_events));
    close(quiet);
    close(io->fd);
    free(other);
    free(io);
}

LOOP_TEST(io, an_event_reaches_neither_a_freed_watcher_nor_its_successor)
{
    pl_io *a = zeroed(sizeof *a), *b = zeroed(sizeof *b);
    a->data = b;
    b->data = a;
    assert_ok(pl_io_start(loop, a, readable_fd(), PL_READABLE, replace_other));
    assert_ok(pl_io_start(loop, b, readable_fd(), PL_READABLE, replace_other));
    assert_is(pl_run_once(loop), 1);
    assert_trace("first");
    close(successor.fd);
}

LOOP_TEST(io, stopping_a_stale_watcher_leaves_the_new_one_alone)
{
    pl_io stale = {0}, fresh = {0};
    int fd = readable_fd();
    assert_ok(pl_io_start(loop, &stale, fd, PL_READABLE, NULL));
    close(fd);
    assert_is(readable_fd(), fd);
    assert_ok(pl_io_start(loop, &fresh, fd, PL_READABLE, note_events));
    pl_io_stop(loop, &stale);
    assert_is(pl_run_nowait(loop), 1);
    assert_trace("R");
    close(fd);
}

static void grow_table(pl_loop *loop, pl_io *io, unsigned events)
{
    int *calls = io->data;
    if (++*calls == 1)
        assert_ok(pl_io_start(loop, &successor, dup2(io->fd, 900), PL_READABLE, NULL));
    pl_io_stop(loop, &successor);
    pl_io_stop(loop, io);
    close(io->fd);
}

LOOP_TEST(io, one_poll_reports_every_ready_descriptor_though_the_table_grows)
{
    static pl_io watchers[300];
    int calls = 0;
    for (size_t i = 0; i < 300; i++) {
        watchers[i].data = &calls;
        assert_ok(pl_io_start(loop, &watchers[i], readable_fd(), PL_READABLE, grow_table));
    }
    assert_ok(pl_run_once(loop));
    assert_is(calls, 300);
    close(900);
}
