/* What the modules do when their loop is freed, or the process forks. The fixture counts the
 * descriptors that are left, and LeakSanitizer finds the memory. */
#include <malloc.h>
#include <phaseloop/cluster.h>
#include <phaseloop/flow.h>
#include <phaseloop/monitor.h>
#include <phaseloop/process.h>
#include <phaseloop/signal.h>
#include <phaseloop/worker.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "ops.h"

static pl_loop *new_loop(void)
{
    pl_loop *loop = NULL;
    assert_ok(pl_loop_new(&loop));
    return loop;
}

static void note_signal(pl_loop *loop, pl_signal *watcher, int number)
{
    note("%s", sigabbrev_np(number));
    pl_signal_stop(loop, watcher);
}

LOOP_TEST(free, releases_a_signal_whose_handle_is_gone)
{
    pl_loop *other = new_loop();
    pl_signal *gone = zeroed(sizeof *gone), watcher = {0};
    signal(SIGUSR1, SIG_IGN);
    assert_ok(pl_signal_start(other, gone, SIGUSR1, NULL));
    free(gone);
    assert_ok(pl_loop_free(other));
    cr_assert(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
    assert_ok(pl_signal_start(loop, &watcher, SIGUSR1, note_signal));
    raise(SIGUSR1);
    assert_run(loop, "USR1");
}

static pl_outcome sleep_for_an_hour(pl_loop *loop, pl_coroutine *self, void *frame)
{
    pl_op *op = &(pl_op){0};
    *(void **)frame = __builtin_frame_address(0);
    AWAIT(pl_sleep, HOUR_MS);
    return (pl_outcome){0};
}

static pl_outcome start_sleeper(pl_loop *loop, size_t index, void *frame)
{
    pl_outcome outcome = {0};
    assert_ok(pl_async(loop, sleep_for_an_hour, frame, 0, &outcome.adopt));
    return outcome;
}

static pl_outcome await_sleeper(pl_loop *loop, pl_coroutine *self, void *frame)
{
    return pl_await(self, start_sleeper(loop, 0, frame).adopt);
}

LOOP_TEST(free, releases_coroutines_sleeps_and_maps_and_lets_a_monitor_be_stopped_later)
{
    pl_loop *other = new_loop();
    pl_monitor *monitor;
    pl_op map = {0};
    char *frame = NULL;
    assert_ok(pl_monitor_start(other, 0, NULL, NULL, &monitor));
    assert_ok(pl_async(other, await_sleeper, &frame, 0, NULL));
    pl_map(other, &map, 5, 2, start_sleeper, &frame, NULL);
    assert_is(pl_run_nowait(other), 1);
    assert_ok(pl_loop_free(other));

    frame -= (uintptr_t)frame % (uintptr_t)getpagesize();
    cr_assert(msync(frame, 1, MS_ASYNC) < 0 && errno == ENOMEM, "the stack is still mapped");
    pl_monitor_reset(monitor);
    pl_monitor_stop(monitor);
}

static pl_outcome adopt_data(pl_loop *loop, pl_outcome outcome, void *promise)
{
    return (pl_outcome){.adopt = pl_promise_retain(promise)};
}

/* Leaves promises waiting in each way that there is, and returns the one that they all wait for. */
static pl_promise *leave_promises_waiting(pl_loop *loop)
{
    pl_promise *made[9];
    char *frame;
    for (int i = 0; i < 4; i++)
        assert_ok(pl_promise_new(loop, &made[i]));
    pl_promise_resolve(made[1], (pl_outcome){0});
    pl_promise_resolve(made[2], adopt_data(loop, (pl_outcome){0}, made[0]));
    pl_promise_resolve(made[3], adopt_data(loop, (pl_outcome){0}, made[1]));
    assert_ok(pl_promise_then(made[1], adopt_data, NULL, made[0], &made[4]));
    assert_ok(pl_promise_finally(made[1], adopt_data, made[0], &made[5]));
    assert_ok(pl_promise_finally(made[0], NULL, NULL, &made[6]));
    assert_ok(pl_async(loop, sleep_for_an_hour, &frame, 0, &made[7]));
    assert_ok(pl_promise_all(loop, made, 8, &made[8]));
    assert_ok(pl_promise_catch(made[8], NULL, NULL, NULL));
    for (int i = 1; i < 9; i++)
        pl_promise_release(made[i]);
    return made[0];
}

static void free_loops_with_promises(void)
{
    for (int variant = 0; variant < 4; variant++) {
        pl_loop *other = new_loop();
        pl_promise *pending = leave_promises_waiting(other);
        if (variant & 1)
            pl_checkpoint(other);
        if (variant & 2)
            pl_promise_resolve(pending, (pl_outcome){.error = -EIO});
        assert_ok(pl_loop_free(other));
        pl_promise_release(pending);
    }
}

/* The allocator's own caches count as in use, so this repeats until a leak would outgrow them. */
LOOP_TEST(free, releases_the_promises_that_were_waiting)
{
    free_loops_with_promises();
    const size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 200; i++)
        free_loops_with_promises();
    cr_assert(mallinfo2().uordblks < before + 20000, "%zu bytes", mallinfo2().uordblks - before);
}

static sem_t ended;

static int wait_for_the_end(pl_loop *loop, pl_port *parent, void *result)
{
    pl_op op = {0};
    void *block;
    pl_port_receive(loop, &op, parent, &block);
    pl_run(loop);
    *(int *)result = op.result == -EPIPE ? pl_port_send(parent, "x", 1) : 0;
    sem_post(&ended);
    return 0;
}

static int return_at_once(pl_loop *loop, pl_port *parent, void *unused)
{
    return pl_port_send(parent, "unread", 6);
}

static int64_t nothing(pl_loop *loop, void *unused)
{
    return 0;
}

static void stop_loop(pl_loop *loop, pl_op *op, int64_t result)
{
    pl_stop(loop);
}

LOOP_TEST(free, ends_the_workers_and_lets_their_ports_be_closed_later)
{
    const int descriptors = open_descriptors();
    pl_loop *other = new_loop();
    pl_op finished = {0}, running = {0}, call = {.done = stop_loop};
    pl_port *ports[2];
    pl_workers *pool;
    int result = 0;
    sem_init(&ended, 0, 0);
    pl_worker_start(other, &finished, return_at_once, NULL, &ports[0]);
    assert_ok(pl_run(other));
    pl_worker_start(other, &running, wait_for_the_end, &result, &ports[1]);
    assert_ok(pl_workers_new(other, 2, 0, &pool));
    pl_workers_run(other, &call, pool, nothing, NULL);
    assert_is(pl_run(other), 1);
    assert_ok(pl_loop_free(other));

    TEMP_FAILURE_RETRY(sem_wait(&ended));
    assert_is(result, -EPIPE);
    pl_port_close(ports[0]);
    pl_port_close(ports[1]);
    pl_workers_close(pool);
    while (open_descriptors() != descriptors) /* each thread frees its own loop */
        spin(1);
}

static int wait_for_stop(pl_loop *loop, pl_member *member)
{
    pl_op op = {.abort = &member->stop};
    pl_sleep(loop, &op, HOUR_MS);
    return pl_run(loop);
}

static void stop_at_start(pl_loop *loop, const pl_cluster_event *event, void *pid)
{
    *(pid_t *)pid = event->pid;
    pl_stop(loop);
}

LOOP_TEST(free, stops_a_cluster_and_leaves_children_to_the_program)
{
    pl_loop *other = new_loop();
    pid_t member = 0, child = 0;
    pl_op cluster = {0}, process = {0};
    pl_cluster_run(other, &cluster,
                   &(pl_cluster_options){1, -1, 0, wait_for_stop, stop_at_start, &member});
    assert_is(pl_run(other), 1);
    pl_spawn(other, &process, &(pl_command){.arguments = (const char *[]){"true", NULL}}, &child);
    assert_ok(pl_loop_free(other));
    assert_child_succeeds(member);
    assert_child_succeeds(child);
}

/* ---- Fork ----------------------------------------------------------------------------------- */

static pid_t forked = -1;

static void fork_once(void)
{
    if (forked < 0)
        forked = fork();
    else
        note("later");
}

static void fork_in_listener(pl_loop *loop, pl_abort_listener *listener, int reason)
{
    fork_once();
}

static int64_t fork_in_step(void *steps_left)
{
    fork_once();
    return --*(int *)steps_left;
}

static void assert_only_the_parent_goes_on(pl_loop *loop, const char *trace)
{
    const int status = pl_run(loop);
    if (forked == 0)
        _exit(status != -ECHILD || strcmp(take_trace(), "") != 0);
    assert_child_succeeds(forked);
    assert_trace(trace);
    forked = -1;
}

LOOP_TEST(fork, a_child_gets_no_further_listener_step_or_result)
{
    pl_abort signal = {0};
    pl_abort_listener listeners[2] = {0};
    for (int i = 0; i < 2; i++)
        assert_ok(pl_abort_listen(loop, &signal, &listeners[i], fork_in_listener));
    pl_abort_after(loop, &signal, 1);
    assert_only_the_parent_goes_on(loop, "later");

    pl_slices(loop, noting("two"), UINT32_MAX, fork_in_step, &(int){2});
    assert_only_the_parent_goes_on(loop, "later two:0");
    pl_slices(loop, noting("one"), UINT32_MAX, fork_in_step, &(int){1});
    assert_only_the_parent_goes_on(loop, "one:0");
}

LOOP_TEST(fork, a_child_that_adopts_the_loop_gets_its_own_signals_and_no_others)
{
    pl_signal watcher = {0};
    assert_ok(pl_signal_start(loop, &watcher, SIGUSR1, note_signal));
    raise(SIGUSR1);
    const pid_t child = fork();
    if (child == 0) {
        assert_ok(pl_loop_adopt(loop));
        assert_is(pl_run_nowait(loop), 1);
        note("raised");
        raise(SIGUSR1);
        _exit(pl_run(loop) != 0 || strcmp(take_trace(), "raised USR1") != 0);
    }
    assert_child_succeeds(child);
    assert_run(loop, "USR1");
}
