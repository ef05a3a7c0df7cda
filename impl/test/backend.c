#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "faults.h"
#include "fixture.h"

enum {
    SETTLING_TURNS = 600 /* more than the longest delay before the ring is armed */
};

/* Asked without phaseloop, so that a refusal for no reason is a failure and not a skip. */
static void require_io_uring(void)
{
#ifdef HAS_RING
    struct io_uring_params setup = {.flags =
                                        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
    /* It stays open, because its end would interrupt this thread. */
    if (syscall(SYS_io_uring_setup, 1, &setup, 0, 0, 0, 0) < 0)
        skip_test("the kernel refuses io_uring");
#else
    pl_loop *loop;
    assert_is(pl_loop_new_on(&loop, PL_BACKEND_IO_URING), -ENOSYS);
    skip_test("built without liburing");
#endif
}

/* The name of the back end that a new loop gets, or of the error. */
static void note_choice(const char *variable, pl_backend option)
{
    pl_loop *loop;
    assert_ok(variable != NULL ? setenv("PL_BACKEND", variable, 1) : unsetenv("PL_BACKEND"));
    int error = pl_loop_new_on(&loop, option);
    note("%s", error != 0 ? status_name(error) : pl_backend_name(pl_loop_backend(loop)));
    if (error == 0)
        assert_ok(pl_loop_free(loop));
}

TEST(backend, an_unknown_one_is_an_error)
{
    note_choice("kqueue", PL_BACKEND_DEFAULT);
    note_choice(NULL, (pl_backend)3);
    note_choice("kqueue", PL_BACKEND_EPOLL);
    assert_trace("EINVAL EINVAL epoll");
}

TEST(backend, is_chosen_by_the_option_then_the_variable_and_is_otherwise_epoll)
{
    require_io_uring();
    note_choice("epoll", PL_BACKEND_IO_URING);
    note_choice("io_uring", PL_BACKEND_EPOLL);
    note_choice("IO_URING", PL_BACKEND_DEFAULT);
    note_choice("", PL_BACKEND_DEFAULT);
    note_choice(NULL, PL_BACKEND_DEFAULT);
    assert_trace("io_uring epoll io_uring epoll epoll");
}

static void ignore_event(pl_loop *loop, pl_io *io, unsigned events)
{
}

LOOP_TEST(backend, a_busy_loop_sets_its_alarm_only_when_it_goes_to_sleep)
{
    const int fd = readable_fd();
    pl_io io = {0};
    pl_timer timer = {.data = "timer"};
    assert_ok(pl_io_start(loop, &io, fd, PL_READABLE, ignore_event));
    assert_is(pl_run_once(loop), 1);

    fail_call("timerfd_settime", 1);
    pl_timer_start(loop, &timer, HOUR_MS, note_timer);
    assert_is(pl_run_once(loop), 1);
    cr_assert(stop_failing() == NULL);

    pl_io_stop(loop, &io);
    pl_timer_start(loop, &timer, 1, note_timer);
    assert_run(loop, "timer");
    close(fd);
}

/* As a container or a service manager does. It lasts as long as this test's process. */
static void filter_call(unsigned call, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    assert_ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    assert_ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void assert_refused_without(unsigned call)
{
    require_io_uring();
    filter_call(call, SECCOMP_RET_ERRNO | EPERM);
    int descriptors = open_descriptors();
    note_choice(NULL, PL_BACKEND_IO_URING);
    note_choice("io_uring", PL_BACKEND_DEFAULT);
    assert_trace("EPERM EPERM");
    assert_is(open_descriptors(), descriptors);
}

TEST(backend, io_uring_is_an_error_where_a_ring_is_forbidden)
{
    assert_refused_without(SYS_io_uring_setup);
}

TEST(backend, io_uring_is_an_error_where_entering_a_ring_is_forbidden)
{
    assert_refused_without(SYS_io_uring_enter);
}

static pl_io watcher;
static int events_read;

static void read_event(pl_loop *loop, pl_io *io, unsigned events)
{
    eventfd_t count;
    events_read += eventfd_read(io->fd, &count) == 0;
}

static void open_ring_loop(void)
{
    require_io_uring();
    assert_ok(pl_loop_new_on(&the_loop, PL_BACKEND_IO_URING));
    assert_ok(pl_io_start(the_loop, &watcher, eventfd(0, EFD_NONBLOCK), PL_READABLE, read_event));
}

static void turn(int count)
{
    while (count-- > 0)
        assert_is(pl_run_nowait(the_loop), 1);
}

static void *settle(void *unused)
{
    turn(SETTLING_TURNS);
    long before = polls();
    turn(100);
    assert_is(polls(), before);
    return unused;
}

static void assert_next_turn_reads(void)
{
    events_read = 0;
    turn(1);
    assert_is(events_read, 1);
}

TEST(backend, a_quiet_turn_makes_no_call_and_the_next_reports_whatever_is_ready)
{
    open_ring_loop();
    for (int turns = 0; turns <= SETTLING_TURNS; turns += turns / 8 + 1) {
        turn(turns);
        eventfd_write(watcher.fd, 1);
        assert_next_turn_reads();
    }
    settle(NULL);
    pl_io second = {0};
    assert_ok(pl_io_start(the_loop, &second, readable_fd(), PL_READABLE, read_event));
    assert_next_turn_reads();

    /* Readiness that came and went leaves the ring working. */
    settle(NULL);
    eventfd_write(watcher.fd, 1);
    read_event(the_loop, &watcher, 0);
    settle(NULL);
    eventfd_write(watcher.fd, 1);
    assert_next_turn_reads();
    assert_ok(pl_loop_free(the_loop));
}

enum {
    WRITES = 200
};

static atomic_int asked, written;

static void *write_when_asked(void *unused)
{
    for (int i = 1; i <= WRITES; i++) {
        while (asked < i)
            sched_yield();
        eventfd_write(watcher.fd, 1);
        written = i;
    }
    return unused;
}

/* The loop's thread makes no system call between the write and the turn. */
TEST(backend, a_write_of_another_thread_shows_in_the_very_next_turn)
{
    pthread_t writer;
    open_ring_loop();
    assert_ok(pthread_create(&writer, NULL, write_when_asked, NULL));
    for (int i = 1; i <= WRITES; i++) {
        turn(20);
        for (asked = i; written < i;)
            continue;
        assert_next_turn_reads();
    }
    pthread_join(writer, NULL);
    assert_ok(pl_loop_free(the_loop));
}

TEST(backend, a_loop_may_move_to_another_thread_and_outlive_it)
{
    open_ring_loop();
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        assert_ok(pthread_create(&thread, NULL, settle, NULL));
        pthread_join(thread, NULL);
        turn(i);
        eventfd_write(watcher.fd, 1);
        assert_next_turn_reads();
    }
    settle(NULL);
    assert_ok(pl_loop_free(the_loop));
}

TEST(backend, the_default_runs_where_any_use_of_io_uring_is_fatal)
{
    const unsigned calls[] = {SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        filter_call(calls[i], SECCOMP_RET_TRAP);
    assert_ok(unsetenv("PL_BACKEND"));
    assert_ok(pl_loop_new(&the_loop));
    assert_ok(pl_io_start(the_loop, &watcher, eventfd(0, EFD_NONBLOCK), PL_READABLE, read_event));
    turn(SETTLING_TURNS);
    eventfd_write(watcher.fd, 1);
    assert_next_turn_reads();
    assert_ok(pl_loop_free(the_loop));
}

TEST(backend, two_loops_share_the_ring_of_their_thread)
{
    pl_loop *loops[2];
    pl_io watchers[2] = {0};
    require_io_uring();
    for (int i = 0; i < 2; i++) {
        assert_ok(pl_loop_new_on(&loops[i], PL_BACKEND_IO_URING));
        assert_ok(
            pl_io_start(loops[i], &watchers[i], eventfd(0, EFD_NONBLOCK), PL_READABLE, read_event));
    }
    for (int round = 0; round < 4; round++) {
        the_loop = loops[round % 2];
        settle(NULL);
        the_loop = loops[1 - round % 2];
        eventfd_write(watchers[1 - round % 2].fd, 1);
        assert_next_turn_reads();
    }
    assert_ok(pl_loop_free(loops[0]));
    the_loop = loops[1];
    settle(NULL);
    assert_ok(pl_loop_free(loops[1]));
}

/* On epoll, each turn makes one call. */
TEST(backend, the_ring_does_not_add_calls_at_any_rate_of_events)
{
    enum {
        TURNS = 3000
    };
    for (int period = 1; period <= 100; period += period / 8 + 1) {
        open_ring_loop();
        const long before = polls();
        for (int done = 0; done < TURNS; done++) {
            if (done % period == 0)
                eventfd_write(watcher.fd, 1);
            turn(1);
        }
        const long calls = polls() - before;
        cr_assert(calls <= (period < 50 ? TURNS + 10 : TURNS / 4),
                  "%ld calls with an event every %d turns", calls, period);
        pl_io_stop(the_loop, &watcher);
        close(watcher.fd);
        assert_ok(pl_loop_free(the_loop));
    }
}

static void *settle_and_free(void *unused)
{
    settle(NULL);
    assert_ok(pl_loop_free(the_loop));
    return unused;
}

/* A receive with a timeout is never restarted, so it shows an interruption. */
TEST(backend, freeing_a_loop_on_any_thread_does_not_interrupt_the_one_that_made_it)
{
    int ends[2];
    const struct timeval timeout = {.tv_usec = 100000};
    assert_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    assert_ok(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    for (int on_other_thread = 0; on_other_thread <= 1; on_other_thread++) {
        pthread_t thread;
        char byte;
        watcher = (pl_io){0};
        open_ring_loop();
        if (on_other_thread) {
            assert_ok(pthread_create(&thread, NULL, settle_and_free, NULL));
            pthread_join(thread, NULL);
        } else {
            settle_and_free(NULL);
        }
        cr_assert(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN, "%s", strerror(errno));
    }
}
