#include <fcntl.h>
#include <phaseloop/process.h>
#include <sys/wait.h>

#include "ops.h"

#define SHELL(script)                                                                              \
    .arguments = (const char *[])                                                                  \
    {                                                                                              \
        "sh", "-c", script, NULL                                                                   \
    }

/* Closes the stream. The text lasts until the next call. */
static const char *read_all(pl_loop *loop, pl_coroutine *self, pl_stream *stream)
{
    static char text[256];
    pl_op *op = &(pl_op){0};
    size_t used = 0;
    for (int64_t size;
         (size = AWAIT(pl_stream_read, stream, text + used, sizeof text - 1 - used)) > 0;)
        used += (size_t)size;
    text[used] = '\0';
    pl_stream_close(loop, NULL, stream);
    return text;
}

ASYNC_TEST(process, has_pipes_an_environment_a_directory_and_a_status)
{
    pl_stream input = {0}, output = {0}, errors = {0};
    pl_op child = {0};
    const pl_command command = {
        SHELL("read -r line; read -r more || echo $line $WORD; pwd >&2; exit 3"),
        .environment = (const char *[]){"WORD=world", NULL},
        .directory = "/",
        .stdio = {{PL_STDIO_PIPE, .stream = &input},
                  {PL_STDIO_PIPE, .stream = &output},
                  {PL_STDIO_PIPE, .stream = &errors}},
    };
    assert_ok(pl_spawn(loop, &child, &command, NULL));
    assert_is(AWAIT(pl_stream_write, &input, "hello\n", 6), 6);
    assert_ok(AWAIT(pl_stream_shutdown, &input));
    note("%s", read_all(loop, self, &output));
    note("%s", read_all(loop, self, &errors));
    assert_trace("hello world\n /\n");
    assert_is(pl_await_op(self, &child), W_EXITCODE(3, 0));
    pl_stream_close(loop, NULL, &input);
}

/* The child's input is our descriptor 1, and its output our descriptor 0. */
ASYNC_TEST(process, standard_descriptors_may_be_exchanged)
{
    int to_child[2], from_child[2];
    const int saved[] = {dup(0), dup(1)};
    char text[8] = "";
    assert_ok(pipe(to_child) | pipe(from_child));
    assert_is(write(to_child[1], "abc\n", 4), 4);
    dup2(to_child[0], 1);
    dup2(from_child[1], 0);
    const pl_command command = {
        SHELL("read -r line; echo $line; echo hidden >&2"),
        .stdio = {{PL_STDIO_FD, .fd = 1}, {PL_STDIO_FD, .fd = 0}, {.kind = PL_STDIO_NULL}},
    };
    const int64_t status = AWAIT(pl_spawn, &command, NULL);
    for (int i = 0; i < 2; i++)
        dup2(saved[i], i);
    assert_ok(status);
    assert_is(read(from_child[0], text, sizeof text), 4);
    cr_assert_str_eq(text, "abc\n");
    for (int i = 0; i < 2; i++)
        assert_ok(close(saved[i]) | close(to_child[i]) | close(from_child[i]));
}

ASYNC_TEST(process, a_failed_start_gives_its_cause_and_opens_nothing)
{
    pl_stream output = {0};
    pid_t pid = 1;
    pl_command command = {.arguments = (const char *[]){"/nonexistent", NULL},
                          .stdio[1] = {PL_STDIO_PIPE, .stream = &output}};
    assert_is(AWAIT(pl_spawn, &command, &pid), -ENOENT);
    assert_is(pid, 0);
    assert_is(AWAIT(pl_stream_read, &output, &pid, 1), -EBADF);
    assert_is(AWAIT(pl_spawn, (&(pl_command){SHELL(""), .directory = "/dev/null"}), NULL),
              -ENOTDIR);
    assert_is(
        AWAIT(pl_spawn, (&(pl_command){SHELL(""), .stdio[0] = {PL_STDIO_FD, .fd = -1}}), NULL),
        -EBADF);
    assert_is(AWAIT(pl_spawn, (&(pl_command){SHELL(""), .stdio[0].kind = PL_STDIO_PIPE}), NULL),
              -EINVAL);
    assert_is(AWAIT(pl_spawn, &(pl_command){0}, NULL), -EINVAL);
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0, "a child is left");
}

LOOP_TEST(process, a_cancel_sends_a_signal_that_the_child_neither_blocks_nor_ignores)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGTERM, SIG_IGN);
    pl_command command = {.arguments = (const char *[]){"sleep", "100", NULL}};
    for (int i = 0; i < 2; i++, command.cancel_signal = SIGKILL) {
        pl_op *op = noting("child");
        pl_spawn(loop, op, &command, NULL);
        assert_ok(pl_op_cancel(op));
        assert_ok(pl_run(loop));
    }
    assert_trace("child:15 child:9");
}

LOOP_TEST(process, many_end_at_once_and_only_its_own_are_reaped)
{
    pl_op ops[20] = {0};
    const pid_t stranger = fork();
    if (stranger == 0)
        _exit(0);
    for (int i = 0; i < 20; i++) {
        char script[32];
        snprintf(script, sizeof script, "exit %d", i);
        pl_spawn(loop, &ops[i], &(pl_command){SHELL(script)}, NULL);
    }
    assert_ok(pl_run(loop));
    for (int i = 0; i < 20; i++)
        assert_is(ops[i].result, W_EXITCODE(i, 0));
    assert_child_succeeds(stranger);
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0, "a child is left");
}

/* ---- The mode of the standard descriptors --------------------------------------------------- */

static bool blocks(int fd)
{
    return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

/* The child writes more than a pipe or a socket holds, and reading begins only once it has filled
 * that. Returns how many bytes arrived. */
static int64_t count_output(pl_loop *loop, pl_coroutine *self, const int ends[2], bool inherits)
{
    static char bytes[65536];
    pl_op *op = &(pl_op){0}, child = {0};
    pl_stream reader = {0}, writer = {0};
    const int console = dup(STDOUT_FILENO);
    assert_ok(pl_stream_open(&reader, ends[0]));
    assert_ok(pl_stream_open(&writer, inherits ? dup2(ends[1], STDOUT_FILENO) : dup(ends[1])));
    close(ends[1]);
    const pl_command command = {
        .arguments = (const char *[]){"head", "-c", "4000000", "/dev/zero", NULL},
        .stdio[1] = {inherits ? PL_STDIO_INHERIT : PL_STDIO_FD, .fd = writer.fd},
    };
    pl_spawn(loop, &child, &command, NULL);
    const bool child_blocks = blocks(writer.fd);
    pl_stream_close(loop, NULL, &writer);
    dup2(console, STDOUT_FILENO);
    close(console);
    AWAIT(pl_sleep, 30);
    int64_t total = 0;
    for (int64_t size; (size = AWAIT(pl_stream_read, &reader, bytes, sizeof bytes)) > 0;)
        total += size;
    pl_stream_close(loop, NULL, &reader);
    assert_ok(pl_await_op(self, &child));
    cr_assert(child_blocks);
    return total;
}

ASYNC_TEST(process, all_output_arrives_through_a_descriptor_that_was_a_stream)
{
    for (int variant = 0; variant < 8; variant++) {
        const bool inherits = variant & 1, is_socket = variant & 2, was_nonblocking = variant & 4;
        int ends[2];
        assert_ok(is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends));
        assert_ok(fcntl(ends[1], F_SETFL, was_nonblocking ? O_NONBLOCK : 0));
        assert_is(count_output(loop, self, ends, inherits), 4000000);
    }
}

ASYNC_TEST(process, the_output_of_one_may_be_the_input_of_the_next)
{
    pl_stream between = {0}, output = {0};
    pl_op producer = {0}, consumer = {0};
    pl_spawn(loop, &producer,
             &(pl_command){SHELL("echo one; sleep 0.1; echo two"),
                           .stdio[1] = {PL_STDIO_PIPE, .stream = &between}},
             NULL);
    pl_spawn(loop, &consumer,
             &(pl_command){SHELL("exec cat"), .stdio = {{PL_STDIO_FD, .fd = between.fd},
                                                        {PL_STDIO_PIPE, .stream = &output}}},
             NULL);
    pl_stream_close(loop, NULL, &between);
    note("%s", read_all(loop, self, &output));
    assert_trace("one\ntwo\n");
    assert_ok(pl_await_op(self, &producer) | pl_await_op(self, &consumer));
}

ASYNC_TEST(process, a_failed_start_leaves_the_mode_as_it_was)
{
    int ends[2];
    assert_ok(pipe2(ends, O_NONBLOCK));
    const pl_command command = {.arguments = (const char *[]){"/nonexistent", NULL},
                                .stdio[1] = {PL_STDIO_FD, .fd = ends[1]}};
    assert_is(AWAIT(pl_spawn, &command, NULL), -ENOENT);
    cr_assert(!blocks(ends[1]));
    assert_ok(close(ends[0]) | close(ends[1]));
}

ASYNC_TEST(process, does_not_hold_a_stream_of_its_parent_open)
{
    int ends[2];
    pl_stream input = {0};
    pl_abort limit = {0};
    pl_op child = {.abort = &limit};
    assert_ok(pipe(ends));
    assert_ok(pl_stream_open(&input, ends[1]));
    pl_abort_after(loop, &limit, 20000);
    pl_spawn(loop, &child,
             &(pl_command){SHELL("exec cat"), .stdio[0] = {PL_STDIO_FD, .fd = ends[0]}}, NULL);
    assert_ok(AWAIT(pl_stream_shutdown, &input));
    assert_ok(pl_await_op(self, &child));
    pl_abort_reset(loop, &limit);
    pl_stream_close(loop, NULL, &input);
    close(ends[0]);
}

/* ---- A child that has started --------------------------------------------------------------- */

ASYNC_TEST(process, keeps_its_pid_and_loses_only_its_status_if_sigchld_is_ignored)
{
    signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < 50; i++) {
        pid_t pid = 0;
        if (i == 0) /* as if the child had gone before the call */
            fail_next_call_with("syscall", ESRCH);
        assert_is(AWAIT(pl_spawn, &(pl_command){SHELL("")}, &pid), -ECHILD);
        cr_assert(pid > 0);
    }
}

ASYNC_TEST(process, gives_its_status_and_can_be_cancelled_without_a_pidfd)
{
    const int errors[] = {ENOSYS, EPERM, EMFILE};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        fail_next_call_with("syscall", errors[i]);
        assert_is(AWAIT(pl_spawn, &(pl_command){SHELL("sleep 0.02; exit 3")}, NULL),
                  W_EXITCODE(3, 0));
        cr_assert(stop_failing() != NULL);
    }
    fail_call("epoll_ctl", 1);
    pl_spawn(loop, op, &(pl_command){SHELL("exec sleep 100")}, NULL);
    cr_assert(stop_failing() != NULL);
    assert_ok(pl_op_cancel(op));
    assert_is(pl_await_op(self, op), SIGTERM);
}
