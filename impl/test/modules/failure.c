/* Each sequence uses one module from end to end, and stops at its first error. It is run again for
 * every call that it makes to the allocator or the kernel, with that call failing. */
#include <fcntl.h>
#include <phaseloop/cluster.h>
#include <phaseloop/file.h>
#include <phaseloop/flow.h>
#include <phaseloop/monitor.h>
#include <phaseloop/process.h>
#include <phaseloop/signal.h>
#include <phaseloop/worker.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "ops.h"

#define SEQUENCE(name) static void name(pl_loop *loop, pl_coroutine *self, pl_op *op)

static int first_error;
static int outstanding; /* callbacks that have been promised and have not run */

static bool ok(int64_t result)
{
    if (result < 0 && first_error == 0)
        first_error = (int)result;
    return result >= 0;
}

static void count_result(pl_loop *loop, pl_op *op, int64_t result)
{
    outstanding--;
    ok(result);
}

static pl_outcome count_handler(pl_loop *loop, pl_outcome outcome, void *data)
{
    outstanding--;
    return (pl_outcome){0};
}

static pl_outcome identity(pl_loop *loop, size_t index, void *data)
{
    return (pl_outcome){.number = (int64_t)index};
}

SEQUENCE(promises)
{
    pl_promise *made[8] = {0};
    if (ok(pl_promise_new(loop, &made[0])) &&
        ok(pl_promise_then(made[0], count_handler, NULL, NULL, &made[1])) && ++outstanding &&
        ok(pl_promise_finally(made[1], count_handler, NULL, &made[2])) && ++outstanding &&
        ok(pl_promise_catch(made[2], NULL, NULL, &made[3])) &&
        ok(pl_promise_all(loop, made, 4, &made[4])) &&
        ok(pl_promise_any(loop, made, 2, &made[5])) && ok(pl_promise_race(loop, made, 2, &made[6])))
        ok(pl_promise_all_settled(loop, made, 7, &made[7]));
    if (made[0] != NULL)
        pl_promise_resolve(made[0], (pl_outcome){0});
    for (int i = 0; i < 8 && made[i] != NULL; i++)
        ok(pl_await(self, made[i]).error);
    if (ok(AWAIT(pl_sleep, 1)))
        ok(AWAIT(pl_map, 3, 2, identity, NULL, NULL));
}

SEQUENCE(sockets)
{
    char sink[1];
    pl_stream server = {0}, client = {0}, peer = {0};
    pl_address address;
    int listener = -1, accepted = -1;
    if (ok(AWAIT(pl_lookup, "127.0.0.1", 0, &address, 1)) && ok(listener = pl_listen(&address)) &&
        ok(pl_address_of(&address, listener)) && ok(pl_stream_open(&server, listener)) &&
        (listener = -1) && ok(AWAIT(pl_stream_connect, &client, &address)) &&
        ok(accepted = (int)AWAIT(pl_stream_accept, &server)) &&
        ok(pl_stream_open(&peer, accepted)) && (accepted = -1) &&
        ok(AWAIT(pl_stream_write, &client, "x", 1)) && ok(AWAIT(pl_stream_read, &peer, sink, 1)) &&
        ok(AWAIT(pl_stream_writev, &peer, (struct iovec[]){{"y", 1}, {"z", 1}}, 2)) &&
        ok(AWAIT(pl_stream_shutdown, &client)))
        ok(AWAIT(pl_stream_read, &peer, sink, 1));
    close(listener >= 0 ? listener : accepted);
    pl_stream_close(loop, NULL, &server);
    pl_stream_close(loop, NULL, &peer);
    AWAIT(pl_stream_close, &client);
}

/* A write that has to wait. Its end, good or bad, closes the stream and so ends the reads. */
static void count_and_close(pl_loop *loop, pl_op *op, int64_t result)
{
    count_result(loop, op, result);
    pl_stream_close(loop, NULL, op->data);
}

SEQUENCE(backpressure)
{
    static char bytes[1 << 20], sink[1 << 20];
    static pl_stream writer, reader;
    static pl_op write = {.done = count_and_close, .data = &writer};
    int ends[2];
    if (!ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ? -errno : 0))
        return;
    for (int i = 0; i < 2; i++)
        if (!ok(pl_stream_open(i == 0 ? &writer : &reader, ends[i])))
            close(ends[i]);
    outstanding++;
    pl_stream_write(loop, &write, &writer, bytes, sizeof bytes);
    for (int64_t size = 1; size > 0;)
        ok(size = AWAIT(pl_stream_read, &reader, sink, sizeof sink));
    pl_stream_close(loop, NULL, &reader);
}

/* A named pipe refuses RWF_NOWAIT, so this takes both paths. */
SEQUENCE(named_pipe)
{
    char byte;
    pl_stream stream = {0};
    assert_ok(mkfifo(scratch_path(), 0600));
    const int fd = openat(AT_FDCWD, scratch_path(), O_RDWR);
    unlink(scratch_path());
    if (!ok(pl_stream_open(&stream, fd)))
        close(fd);
    else if (ok(AWAIT(pl_stream_write, &stream, "x", 1)))
        ok(AWAIT(pl_stream_read, &stream, &byte, 1));
    pl_stream_close(loop, NULL, &stream);
}

static void count_signal(pl_loop *loop, pl_signal *watcher, int number)
{
    outstanding--;
    pl_signal_stop(loop, watcher);
}

static int64_t count_down(void *count)
{
    return --*(int *)count;
}

/* Each time, the turns are enough for a ring to be armed, and the signal must get past it. */
SEQUENCE(quiet_turns)
{
    static pl_signal watcher;
    for (int i = 0; i < 3 && ok(pl_signal_start(loop, &watcher, SIGUSR1, count_signal)); i++) {
        outstanding++;
        ok(AWAIT(pl_slices, 0, count_down, &(int){20}));
        raise(SIGUSR1);
        ok(AWAIT(pl_slices, 0, count_down, &(int){3}));
    }
}

SEQUENCE(signal_and_monitor)
{
    static pl_signal watcher;
    pl_monitor *monitor;
    if (ok(pl_signal_start(loop, &watcher, SIGUSR1, count_signal)) && ++outstanding)
        raise(SIGUSR1);
    if (ok(pl_monitor_start(loop, 0, NULL, NULL, &monitor)))
        pl_monitor_stop(monitor);
}

SEQUENCE(files)
{
    static char bytes[10000];
    char *contents = NULL;
    struct stat status;
    int fd = -1;
    if (ok(AWAIT(pl_file_write_all, scratch_path(), bytes, sizeof bytes)) &&
        ok(AWAIT(pl_file_read_all, scratch_path(), sizeof bytes, &contents)) &&
        ok(AWAIT(pl_file_stat, scratch_path(), &status)) &&
        ok(fd = (int)AWAIT(pl_file_open, scratch_path(), O_RDWR, 0)) &&
        ok(AWAIT(pl_file_write, fd, bytes, 1, 0)))
        ok(AWAIT(pl_file_read, fd, bytes, 1, 0));
    if (fd >= 0)
        ok(AWAIT(pl_file_close, fd));
    free(contents);
}

SEQUENCE(process)
{
    pl_stream input = {0}, output = {0};
    const pl_command command = {
        .arguments = (const char *[]){"true", NULL},
        .stdio = {{PL_STDIO_PIPE, .stream = &input}, {PL_STDIO_PIPE, .stream = &output}},
    };
    if (ok(AWAIT(pl_spawn, &command, NULL)))
        ok(AWAIT(pl_stream_read, &output, &(char){0}, 1));
    pl_stream_close(loop, NULL, &input);
    pl_stream_close(loop, NULL, &output);
}

static int send_one_message(pl_loop *loop, pl_port *parent, void *unused)
{
    return pl_port_send(parent, "x", 1);
}

static int64_t answer(pl_loop *loop, void *unused)
{
    return 42;
}

SEQUENCE(workers)
{
    pl_port *port;
    pl_workers *pool;
    void *block = NULL;
    if (ok(AWAIT(pl_worker_start, send_one_message, NULL, &port)))
        ok(AWAIT(pl_port_receive, port, &block));
    free(block);
    pl_port_close(port);
    if (!ok(pl_workers_new(loop, 2, 2, &pool)))
        return;
    pl_op calls[4] = {0};
    for (int i = 0; i < 4; i++)
        pl_workers_run(loop, &calls[i], pool, answer, NULL);
    int answers = 0;
    for (int i = 0; i < 4; i++)
        answers += ok(pl_await_op(self, &calls[i]));
    cr_assert(answers >= 3, "one failure cost %d calls", 4 - answers);
    pl_workers_close(pool);
}

static int send_and_exit(pl_loop *loop, pl_member *member)
{
    return -pl_member_send(member, "x", 1);
}

static void stop_at_first_end(pl_loop *loop, const pl_cluster_event *event, void *op)
{
    if (event->kind != PL_MEMBER_FAILED && event->kind != PL_MEMBER_EXITED)
        return;
    /* A member that cannot start names the cause on standard error. */
    if (ok(event->status))
        ok(WEXITSTATUS(event->status) == EXIT_FAILURE ? injected_error()
                                                      : -WEXITSTATUS(event->status));
    pl_op_cancel(op);
}

SEQUENCE(cluster)
{
    pl_cluster_options options = {1, -1, HOUR_MS, send_and_exit, stop_at_first_end, op};
    ok(AWAIT(pl_cluster_run, &options));
}

/* ---- Running the sequences ------------------------------------------------------------------ */

static const struct sequence {
    const char *name;
    void (*run)(pl_loop *loop, pl_coroutine *self, pl_op *op);
    const char *may_absorb; /* further calls whose failure need not show */
} sequences[] = {
    /* First, while there is no thread to be caught half-way by its forks. A message is read again
     * in the next turn, a descriptor whose flags are unknown stays open, and a timer takes the
     * place of a pidfd. */
    {"cluster", cluster, " recv fcntl syscall epoll_ctl reallocarray "},
    {"promises", promises, ""},
    {"sockets", sockets, ""},
    {"backpressure", backpressure, ""},
    /* What is not known to be a file is taken for a pipe, and to block. */
    {"named pipe", named_pipe, " fstat fcntl "},
    /* Putting an action back; and a signal is read again in the next turn. */
    {"signal", signal_and_monitor, " sigaction eventfd_read "},
    {"quiet", quiet_turns, " sigaction eventfd_read "},
    {"files", files, " calloc "}, /* a close does without its job */
    /* A descriptor that seems closed is not inherited, and a timer takes the place of a pidfd. */
    {"process", process, " fstat fcntl syscall epoll_ctl reallocarray "},
    {"workers", workers, " epoll_wait "}, /* a worker that dies idle is replaced */
};

static pl_outcome run(pl_loop *loop, pl_coroutine *self, void *data)
{
    const struct sequence *sequence = data;
    static pl_op op;
    op = (pl_op){.done = count_result}; /* awaited, so that only a second result would reach this */
    sequence->run(loop, self, &op);
    outstanding--;
    return (pl_outcome){0};
}

static void run_on_new_loop(const struct sequence *sequence)
{
    pl_loop *loop;
    first_error = 0;
    if (!ok(pl_loop_new(&loop)))
        return;
    outstanding++;
    if (!ok(pl_async(loop, run, (void *)sequence, 0, NULL)))
        outstanding--;
    while (!ok(pl_run(loop)))
        continue;
    assert_ok(pl_loop_free(loop));
}

/* A loop arms its thread's ring whenever it has been quiet, and asks epoll if that fails. */
static bool any_sequence_may_absorb(const char *call)
{
    return strcmp(call, "close") == 0 || strstr(call, "io_uring") != NULL;
}

/* False if the sequence makes no such call. */
static bool survives(const struct sequence *sequence, const char *call, long nth)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", call);
    int descriptors = open_descriptors();
    fail_call(call, nth);
    run_on_new_loop(sequence);
    const char *failed = stop_failing();

    int expected = failed != NULL && failed[0] != '\0' ? injected_error() : 0;
    bool absorbed = first_error == 0 &&
                    (any_sequence_may_absorb(call) || strstr(sequence->may_absorb, word) != NULL);
    cr_assert((first_error == expected || absorbed) && outstanding == 0 &&
                  open_descriptors() == descriptors && waitpid(-1, NULL, WNOHANG) < 0,
              "%s, with %s number %ld failing: %s, %d callbacks outstanding, %d descriptors left",
              sequence->name, call, nth, status_name(first_error), outstanding,
              open_descriptors() - descriptors);
    return failed != NULL;
}

static void assert_members_gave_the_cause(int log)
{
    char text[64] = "";
    cr_assert(pread(log, text, sizeof text - 1, 0) > 0);
    cr_assert(strstr(text, "phaseloop: cluster member 0 cannot start: ") == text, "%s", text);
}

LOOP_TEST(failure, of_each_allocation_and_system_call_in_turn_loses_nothing)
{
    long failures[64] = {0};
    int log = memfd_create("stderr", 0), console = dup(STDERR_FILENO);
    bool has_ring = pl_loop_backend(loop) == PL_BACKEND_IO_URING;
    scratch_path();
    for (size_t i = 0; i < sizeof sequences / sizeof *sequences; i++) {
        dup2(sequences[i].run == cluster ? log : console, STDERR_FILENO);
        for (size_t call = 0; fallible_call(call) != NULL; call++)
            for (long nth = 1; survives(&sequences[i], fallible_call(call), nth); nth++)
                failures[call]++;
    }
    for (size_t call = 0; fallible_call(call) != NULL; call++)
        cr_assert(failures[call] > 0 || (!has_ring && strstr(fallible_call(call), "io_uring")),
                  "no sequence calls %s", fallible_call(call));
    assert_members_gave_the_cause(log);
    close(log);
    close(console);
    remove_scratch();
}
