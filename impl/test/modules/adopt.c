/* Each module across a fork. The child's run must end, and the parent must be undisturbed. */
#include <phaseloop/cluster.h>
#include <phaseloop/file.h>
#include <phaseloop/flow.h>
#include <phaseloop/monitor.h>
#include <phaseloop/process.h>
#include <phaseloop/worker.h>
#include <semaphore.h>

#include "ops.h"

enum {
    CHILD_SECONDS = 30
};

/* Returns true in the child. In the parent it waits for the child, which must succeed. */
static bool in_child(void)
{
    const pid_t child = fork();
    if (child == 0)
        alarm(CHILD_SECONDS);
    else
        assert_child_succeeds(child);
    return child == 0;
}

static void adopt(pl_loop *loop)
{
    note("%s", status_name(pl_loop_adopt(loop)));
}

/* A child cannot assert. */
static _Noreturn void exit_if_traced(const char *expected)
{
    const char *trace = take_trace();
    if (strcmp(trace, expected) != 0)
        dprintf(STDERR_FILENO, "the child saw \"%s\", not \"%s\"\n", trace, expected);
    _exit(strcmp(trace, expected) != 0);
}

static _Noreturn void exit_after_run(pl_loop *loop, const char *expected)
{
    if (pl_run(loop) != 0 || pl_loop_free(loop) != 0)
        note("failed");
    exit_if_traced(expected);
}

static void wait_for(pl_loop *loop, const pl_op *op)
{
    while (op->loop != NULL && pl_run_once(loop) >= 0)
        continue;
}

/* ---- Workers -------------------------------------------------------------------------------- */

static sem_t begun, released;

static int64_t answer(pl_loop *loop, void *unused)
{
    return 42;
}

static int64_t hold(pl_loop *loop, void *unused)
{
    sem_post(&begun);
    return TEMP_FAILURE_RETRY(sem_wait(&released));
}

static int send_and_hold(pl_loop *loop, pl_port *parent, void *unused)
{
    const int error = pl_port_send(parent, "x", 1);
    return error != 0 ? error : (int)hold(loop, NULL);
}

static void init_semaphores(void)
{
    sem_init(&begun, 0, 0);
    sem_init(&released, 0, 0);
}

LOOP_TEST(adopt, a_pool_of_idle_workers_can_be_closed)
{
    if (HAS_THREAD_SANITIZER)
        skip_test("ThreadSanitizer does not follow a thread that starts after such a fork");
    pl_workers *pool;
    pl_op call = {0};
    init_semaphores();
    assert_ok(pl_workers_new(loop, 1, 0, &pool));
    pl_workers_run(loop, &call, pool, answer, NULL);
    wait_for(loop, &call);
    for (int is_used = 0; is_used <= 1; is_used++) {
        if (!in_child())
            continue;
        adopt(loop);
        if (is_used)
            pl_workers_run(loop, noting("new"), pool, answer, NULL);
        pl_workers_close(pool);
        exit_after_run(loop, is_used ? "ok new:42" : "ok");
    }
    pl_workers_close(pool);
    assert_run(loop, "");
}

LOOP_TEST(adopt, the_calls_of_a_pool_stay_with_the_parent)
{
    pl_workers *pool;
    init_semaphores();
    assert_ok(pl_workers_new(loop, 1, 1, &pool));
    pl_workers_run(loop, noting("running"), pool, hold, NULL);
    pl_workers_run(loop, noting("waiting"), pool, answer, NULL);
    TEMP_FAILURE_RETRY(sem_wait(&begun));
    if (in_child()) {
        adopt(loop);
        pl_workers_close(pool);
        exit_after_run(loop, "ok running:ECHILD waiting:ECHILD");
    }
    pl_workers_close(pool);
    if (in_child()) {
        adopt(loop);
        exit_after_run(loop, "ok waiting:ECANCELED running:ECHILD");
    }
    sem_post(&released);
    assert_run(loop, "waiting:ECANCELED running:0");
}

LOOP_TEST(adopt, a_worker_stays_with_the_parent_and_what_it_had_sent_is_copied)
{
    pl_port *port;
    void *block = NULL;
    init_semaphores();
    pl_worker_start(loop, noting("worker"), send_and_hold, NULL, &port);
    pl_port_receive(loop, noting("first"), port, &block);
    TEMP_FAILURE_RETRY(sem_wait(&begun));
    if (in_child()) {
        adopt(loop);
        note("%s", status_name(pl_port_send(port, "x", 1)));
        pl_port_receive(loop, noting("second"), port, &block);
        pl_run(loop);
        pl_port_close(port);
        exit_after_run(loop, "ok EPIPE first:1 worker:ECHILD second:ECHILD");
    }
    while (block == NULL)
        assert_is(pl_run_once(loop), 1);
    sem_post(&released);
    assert_run(loop, "first:1 worker:0");
    free(block);
    pl_port_close(port);
}

static int fork_and_receive(pl_loop *loop, pl_port *parent, void *unused)
{
    void *block;
    pl_op receive = {0};
    pl_port_receive(loop, &receive, parent, &block);
    if (in_child()) {
        adopt(loop);
        pl_run(loop);
        note_result("receive", receive.result);
        exit_if_traced("ok receive:ECHILD");
    }
    pl_op_cancel(&receive);
    return pl_run(loop);
}

LOOP_TEST(adopt, a_worker_that_forks_does_not_wait_for_its_parent)
{
    pl_port *port;
    pl_worker_start(loop, noting("worker"), fork_and_receive, NULL, &port);
    assert_run(loop, "worker:0");
    pl_port_close(port);
}

/* The parent's end is closed, so each send is refused, but it takes the lock. */
static int send_until_released(pl_loop *loop, pl_port *parent, void *unused)
{
    sem_post(&begun);
    while (sem_trywait(&released) != 0)
        pl_port_transfer(parent, NULL, 0);
    return 0;
}

LOOP_TEST(fork, a_child_can_free_its_loop_though_a_worker_held_their_lock)
{
    if (IS_SANITIZED)
        skip_test("a sanitizer's allocator may be locked during the fork");
    pl_port *port;
    pl_op thread = {0};
    init_semaphores();
    pl_worker_start(loop, &thread, send_until_released, NULL, &port);
    pl_port_close(port);
    TEMP_FAILURE_RETRY(sem_wait(&begun));
    for (int i = 0; i < 100; i++)
        if (in_child())
            _exit(pl_op_cancel(&thread) != 0 || pl_loop_free(loop) != 0);
    sem_post(&released);
    assert_run(loop, "");
}

/* ---- Processes ------------------------------------------------------------------------------ */

LOOP_TEST(adopt, a_child_process_stays_with_the_parent)
{
    pl_op *op = noting("process");
    const pl_command command = {.arguments = (const char *[]){"sleep", "100", NULL}};
    pl_spawn(loop, op, &command, NULL);
    if (in_child()) {
        adopt(loop);
        exit_after_run(loop, "ok process:ECHILD");
    }
    assert_ok(pl_op_cancel(op));
    assert_run(loop, "process:15");
}

static int report_the_stop(pl_loop *loop, pl_member *member)
{
    pl_op op = {.abort = &member->stop};
    pl_sleep(loop, &op, HOUR_MS);
    pl_member_send(member, "ready", 5);
    pl_run(loop);
    return pl_member_send(member, "stopped", 7) != 0;
}

static void note_message(pl_loop *loop, const pl_cluster_event *event, void *data)
{
    if (event->kind != PL_MEMBER_MESSAGE)
        return;
    note("%.*s", (int)event->size, (const char *)event->bytes);
    pl_stop(loop);
}

static void stop_loop(pl_loop *loop, pl_timer *timer)
{
    pl_stop(loop);
}

static void stop_cluster(pl_loop *loop, pl_op *cluster)
{
    pl_op_cancel(cluster);
    while (pl_run(loop) > 0)
        continue;
}

static const pl_cluster_options one_member = {1, -1, HOUR_MS, report_the_stop, note_message, NULL};

LOOP_TEST(adopt, a_cluster_stays_with_the_parent)
{
    pl_op *cluster = noting("cluster");
    pl_timer pause = {0};
    pl_cluster_run(loop, cluster, &one_member);
    assert_is(pl_run(loop), 1);
    assert_trace("ready");
    if (in_child())
        _exit(pl_op_cancel(cluster) != 0 || pl_loop_free(loop) != 0);
    pl_timer_start(loop, &pause, 50, stop_loop);
    assert_is(pl_run(loop), 1);
    assert_trace("");
    if (in_child()) {
        adopt(loop);
        exit_after_run(loop, "ok cluster:ECHILD");
    }
    stop_cluster(loop, cluster);
    assert_trace("stopped cluster:0");
}

LOOP_TEST(adopt, a_cluster_that_has_no_member_yet_starts_in_the_child)
{
    pl_op *cluster = noting("cluster");
    pl_cluster_run(loop, cluster, &one_member);
    if (in_child()) {
        adopt(loop);
        pl_run(loop);
        stop_cluster(loop, cluster);
        exit_after_run(loop, "ok ready stopped cluster:0");
    }
    stop_cluster(loop, cluster);
    assert_trace("cluster:0");
}

/* ---- What is copied ------------------------------------------------------------------------- */

static pl_outcome sleep_briefly(pl_loop *loop, pl_coroutine *self, void *data)
{
    pl_op *op = &(pl_op){0};
    return (pl_outcome){.number = AWAIT(pl_sleep, 1)};
}

static pl_outcome start_sleeper(pl_loop *loop, size_t index, void *data)
{
    pl_outcome outcome = {0};
    outcome.error = pl_async(loop, sleep_briefly, NULL, 0, &outcome.adopt);
    return outcome;
}

LOOP_TEST(adopt, coroutines_maps_streams_and_files_go_on_in_the_child)
{
    if (HAS_THREAD_SANITIZER)
        skip_test("ThreadSanitizer does not follow a coroutine after such a fork");
    char byte;
    struct stat status;
    pl_stream one = {0}, other = {0};
    pl_op map = {0}, read = {0}, file = {0};
    open_pair(&one, &other);
    pl_file_stat(loop, &file, "/", &status);
    wait_for(loop, &file);
    pl_map(loop, &map, 4, 2, start_sleeper, NULL, NULL);
    pl_stream_read(loop, &read, &one, &byte, 1);
    assert_is(pl_run_nowait(loop), 1);
    if (in_child()) {
        adopt(loop);
        pl_stream_try_write(&other, "x", 1);
        pl_file_stat(loop, noting("file"), "/", &status);
        pl_run(loop);
        note_result("map", map.result);
        note_result("read", read.result);
        exit_after_run(loop, "ok file:0 map:0 read:1");
    }
    pl_stream_close(loop, NULL, &one);
    pl_stream_close(loop, NULL, &other);
    assert_run(loop, "");
}

static int64_t nothing(void *unused)
{
    return 0;
}

LOOP_TEST(adopt, a_monitor_goes_on_counting_the_wait_for_the_pool)
{
    pl_monitor *monitor;
    pl_health health;
    pl_op job = {0};
    assert_ok(pl_monitor_start(loop, 0, NULL, NULL, &monitor));
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    release_pool();
    assert_ok(pl_run(loop));
    pl_monitor_reset(monitor);
    if (in_child()) {
        const uint64_t began = clock_now();
        adopt(loop);
        pl_work(loop, &job, PL_JOB_NORMAL, nothing, NULL);
        pl_run(loop);
        pl_monitor_read(monitor, &health);
        note("%d", health.pool_mean_wait > 0 && health.pool_mean_wait <= clock_now() - began);
        exit_after_run(loop, "ok 1");
    }
    pl_monitor_stop(monitor);
}
