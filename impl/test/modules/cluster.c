/* Members cannot assert: they report through messages and their exit status. */
#include <fcntl.h>
#include <phaseloop/cluster.h>
#include <sys/wait.h>

#include "ops.h"

static pl_op cluster;
static pl_address address;
static pid_t pids[2];
static int stop_at_exit = -1, exits;

static void note_end(pl_loop *loop, pl_op *op, int64_t result)
{
    note_result("cluster", result);
}

static void note_event(pl_loop *loop, const pl_cluster_event *event, void *data)
{
    if (event->kind == PL_MEMBER_STARTED)
        pids[event->index] = event->pid;
    if (event->kind == PL_MEMBER_MESSAGE)
        note("%.*s/%zu", 5, (const char *)event->bytes, event->size);
    if (event->kind == PL_MEMBER_MESSAGE && memcmp(event->bytes, "ready", 5) == 0)
        pl_op_cancel(&cluster);
    if (event->kind != PL_MEMBER_EXITED)
        return;
    if (WIFEXITED(event->status))
        note("exit:%d", WEXITSTATUS(event->status));
    else
        note("%s", sigabbrev_np(WTERMSIG(event->status)));
    if (++exits == stop_at_exit)
        pl_op_cancel(&cluster);
}

static void run_cluster(pl_loop *loop, unsigned processes, uint32_t grace_ms, pl_member_fn *body,
                        void *data)
{
    pl_cluster_options options = {
        processes, listen_on_loopback(&address), grace_ms, body, note_event, data};
    cluster.done = note_end;
    assert_ok(pl_cluster_run(loop, &cluster, &options));
    assert_ok(pl_run(loop));
    close(options.listener);
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0, "a member is left");
}

static int send_and_exit(pl_loop *loop, pl_member *member)
{
    static char largest[PL_CLUSTER_MESSAGE_MAX + 1] = "large";
    if (pl_member_send(member, "", 0) != -EMSGSIZE ||
        pl_member_send(member, largest, sizeof largest) != -EMSGSIZE)
        return 1;
    pl_member_send(member, "first", 5);
    pl_member_send(member, largest, PL_CLUSTER_MESSAGE_MAX);
    pl_member_send(member, "third", 5);
    return 7;
}

LOOP_TEST(cluster, messages_precede_the_exit_and_a_restart_waits)
{
    uint64_t began = clock_now();
    stop_at_exit = 2;
    run_cluster(loop, 1, HOUR_MS, send_and_exit, NULL);
    assert_trace("first/5 large/65536 third/5 exit:7 first/5 large/65536 third/5 exit:7 cluster:0");
    cr_assert(clock_now() - began >= 250 * MS);
}

static int wait_for_stop(pl_loop *loop, pl_member *member)
{
    pl_op op = {.abort = &member->stop};
    pl_sleep(loop, &op, HOUR_MS);
    pl_member_send(member, "ready", 5);
    pl_run(loop);
    return pl_member_send(member, "final", 5) == -EPIPE ? 3 : 0;
}

LOOP_TEST(cluster, a_graceful_stop_lets_a_member_finish)
{
    run_cluster(loop, 1, HOUR_MS, wait_for_stop, NULL);
    assert_trace("ready/5 final/5 exit:0 cluster:0");
}

static int ignore_stop(pl_loop *loop, pl_member *member)
{
    pl_member_send(member, "ready", 5);
    spin(60000);
    return 0;
}

LOOP_TEST(cluster, a_member_that_exceeds_the_grace_period_is_killed)
{
    run_cluster(loop, 1, 10, ignore_stop, NULL);
    assert_trace("ready/5 KILL cluster:ETIMEDOUT");
    run_cluster(loop, 0, 10, ignore_stop, NULL);
    run_cluster(loop, PL_CLUSTER_MAX + 1, 10, ignore_stop, NULL);
    assert_trace("cluster:EINVAL cluster:EINVAL");
}

static int take_time_to_stop(pl_loop *loop, pl_member *member)
{
    const int status = wait_for_stop(loop, member);
    spin(30);
    return status;
}

LOOP_TEST(cluster, a_grace_period_that_is_left_out_is_the_default)
{
    run_cluster(loop, 1, 0, take_time_to_stop, NULL);
    assert_trace("ready/5 final/5 exit:0 cluster:0");
}

LOOP_TEST(cluster, a_member_needs_no_pidfd)
{
    fail_next_call_with("syscall", ENOSYS);
    stop_at_exit = 1;
    run_cluster(loop, 1, HOUR_MS, send_and_exit, NULL);
    assert_trace("first/5 large/65536 third/5 exit:7 cluster:0");
    cr_assert(stop_failing() != NULL);
}

static int64_t set_flag(void *flag)
{
    *(bool *)flag = true;
    return 0;
}

static int inspect(pl_loop *loop, pl_member *member)
{
    const int *fds = member->data;
    bool worked = false;
    pl_op op = {0};
    bool has_the_right_descriptors = fcntl(fds[0], F_GETFD) < 0 && fcntl(fds[1], F_GETFD) == 0;
    pl_work(loop, &op, PL_JOB_NORMAL, set_flag, &worked);
    pl_run(loop);
    return !worked + 2 * !has_the_right_descriptors;
}

static void release_after_an_exit(pl_loop *loop, pl_hook *hook)
{
    if (exits == 0)
        return;
    release_pool();
    pl_hook_stop(loop, hook);
}

LOOP_TEST(cluster, a_member_has_its_own_pool_and_only_what_an_exec_would_keep)
{
    int fds[] = {fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 100), fcntl(STDERR_FILENO, F_DUPFD, 100)};
    pl_hook hook = {0};
    hold_pool(loop, PL_POOL_DEFAULT, PL_JOB_NORMAL);
    pl_hook_start(loop, &hook, PL_PREPARE, release_after_an_exit);
    stop_at_exit = 1;
    run_cluster(loop, 1, HOUR_MS, inspect, fds);
    assert_trace("exit:0 cluster:0");
    close(fds[0]);
    close(fds[1]);
}

static void die_at_message(pl_loop *loop, const pl_cluster_event *event, void *data)
{
    if (event->kind == PL_MEMBER_MESSAGE)
        raise(SIGKILL);
}

LOOP_TEST(cluster, members_stop_when_the_primary_dies)
{
    int ends[2];
    char byte;
    assert_ok(pipe(ends)); /* open for as long as the primary or a member lives */
    pid_t primary = fork();
    if (primary == 0) {
        pl_cluster_options options = {2, -1, 0, wait_for_stop, die_at_message, NULL};
        if (pl_loop_new(&loop) == 0 && pl_cluster_run(loop, &cluster, &options) == 0)
            pl_run(loop);
        _exit(0);
    }
    close(ends[1]);
    assert_ok(read(ends[0], &byte, 1));
    close(ends[0]);
    int status;
    assert_is(waitpid(primary, &status, 0), primary);
    assert_is(status, SIGKILL);
}

/* ---- Under load. A member takes SHARE connections, so some are still in the backlog. --------- */

enum {
    SHARE = 10,
    QUEUED = 5,
    CLIENTS = 2 * SHARE + QUEUED,
    ROUNDS = 100
};

static pl_outcome answer_with_pid(pl_loop *loop, pl_coroutine *self, void *stream)
{
    pl_op *op = &(pl_op){0};
    pid_t pid = getpid();
    for (char byte; AWAIT(pl_stream_read, stream, &byte, 1) > 0;)
        AWAIT(pl_stream_write, stream, &pid, sizeof pid);
    pl_stream_close(loop, NULL, stream);
    return (pl_outcome){0};
}

static pl_outcome accept_share(pl_loop *loop, pl_coroutine *self, void *data)
{
    static pl_stream server, streams[SHARE];
    pl_member *member = data;
    pl_op *op = &(pl_op){.abort = &member->stop};
    pl_stream_open(&server, member->listener);
    for (int i = 0;
         i < SHARE && pl_stream_open(&streams[i], (int)AWAIT(pl_stream_accept, &server)) == 0; i++)
        pl_async(loop, answer_with_pid, &streams[i], 0, NULL);
    AWAIT(pl_sleep, HOUR_MS);
    return (pl_outcome){0};
}

static int serve_share(pl_loop *loop, pl_member *member)
{
    pl_async(loop, accept_share, member, 0, NULL);
    return pl_run(loop);
}

static pid_t victim;
static int served, ended, lost_with_victim, finished_elsewhere;

static pl_outcome run_client(pl_loop *loop, pl_coroutine *self, void *data)
{
    pl_stream stream = {0};
    pl_op *op = &(pl_op){0};
    pid_t peer = 0;
    int rounds = 0; /* since the death */
    assert_ok(AWAIT(pl_stream_connect, &stream, &address));
    for (bool is_first = true; rounds<ROUNDS; is_first = false, rounds += exits> 0) {
        if (AWAIT(pl_stream_write, &stream, "?", 1) < 0 ||
            AWAIT(pl_stream_read, &stream, &peer, sizeof peer) <= 0)
            break;
        if (is_first && ++served == 2 * SHARE) {
            victim = pids[0];
            assert_ok(kill(victim, SIGKILL));
        }
    }
    lost_with_victim += rounds < ROUNDS && peer == victim;
    finished_elsewhere += rounds == ROUNDS && peer != victim;
    pl_stream_close(loop, NULL, &stream);
    if (++ended == CLIENTS)
        pl_op_cancel(&cluster);
    return (pl_outcome){0};
}

static void start_clients(pl_loop *loop, pl_task *task)
{
    for (int i = 0; i < CLIENTS; i++)
        assert_ok(pl_async(loop, run_client, NULL, 0, NULL));
}

LOOP_TEST(cluster, a_member_killed_under_load_costs_only_its_own_connections)
{
    pl_task task = {0};
    pl_task_queue(loop, &task, PL_IMMEDIATE, start_clients);
    run_cluster(loop, 2, HOUR_MS, serve_share, NULL);
    assert_trace("KILL exit:0 exit:0 cluster:0");
    assert_is(lost_with_victim, SHARE);
    assert_is(finished_elsewhere, SHARE + QUEUED);
}
