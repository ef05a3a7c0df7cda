/* The part of a cluster that runs in the primary. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "child.h"
#include "member.h"
#include "module.h"

enum {
    RESTART_MS = 250
};

struct member_slot {
    struct cluster *cluster;
    struct child_watcher process;
    int channel;
    pl_io on_channel;
    pl_timer start;
    uint64_t started_at;
};

struct cluster {
    pl_op *op;
    pl_cluster_options options;
    unsigned running;
    bool has_started, stopping;
    int result;
    pl_timer grace;
    pl_task finish;
    pl_hook before_free, after_adopt;
    char message[PL_CLUSTER_MESSAGE_MAX];
    struct member_slot children[];
};

/* The callback may stop the cluster, which is freed only by a later task. */
static void report_event(pl_loop *loop, const struct member_slot *child, pl_cluster_event event)
{
    const struct cluster *cluster = child->cluster;
    event.index = (unsigned)(child - cluster->children);
    if (cluster->options.on_event != NULL)
        cluster->options.on_event(loop, &event, cluster->options.data);
}

static void finish(pl_loop *loop, pl_task *task)
{
    struct cluster *cluster = task->data;
    pl_op *op = cluster->op;
    int result = cluster->result;
    pl_timer_stop(loop, &cluster->grace);
    pl_hook_stop(loop, &cluster->before_free);
    pl_hook_stop(loop, &cluster->after_adopt);
    free(cluster);
    pl_op_deliver(op, result);
}

static void finish_if_stopped(pl_loop *loop, struct cluster *cluster)
{
    if (cluster->stopping && cluster->running == 0)
        pl_task_queue(loop, &cluster->finish, PL_PENDING, finish);
}

/* ---- A running child ------------------------------------------------------------------------ */

/* Returns the message's size, 0 at the end, or a negative errno. */
static int64_t forward_message(pl_loop *loop, const struct member_slot *child)
{
    char *bytes = child->cluster->message;
    int64_t size = or_errno(recv(child->channel, bytes, PL_CLUSTER_MESSAGE_MAX, 0));
    if (size > 0)
        report_event(loop, child,
                     (pl_cluster_event){PL_MEMBER_MESSAGE, .pid = child->process.pid,
                                        .bytes = bytes, .size = (size_t)size});
    return size;
}

static void on_channel(pl_loop *loop, pl_io *io, unsigned events)
{
    if (forward_message(loop, io->data) == 0)
        pl_io_stop(loop, io);
}

static void close_channel(pl_loop *loop, struct member_slot *child)
{
    pl_io_stop(loop, &child->on_channel);
    close(child->channel);
}

static void on_start_due(pl_loop *loop, pl_timer *timer);

static void schedule_restart(pl_loop *loop, struct member_slot *child)
{
    if (!child->cluster->stopping)
        pl_timer_start_at(loop, &child->start, child->started_at + RESTART_MS * NS_PER_MS,
                          on_start_due);
}

static void on_child_exited(pl_loop *loop, void *data)
{
    struct member_slot *child = data;
    /* Its messages come first, and on_channel passes one on in each turn. */
    if (forward_message(loop, child) > 0)
        return;
    pl_cluster_event event = {PL_MEMBER_EXITED, .pid = child->process.pid};
    if (!pl_child_reap(loop, &child->process, &event.status))
        return;
    close_channel(loop, child);
    child->cluster->running--;
    schedule_restart(loop, child);
    report_event(loop, child, event);
    finish_if_stopped(loop, child->cluster);
}

/* ---- Starting ------------------------------------------------------------------------------- */

/* Nothing may fail after the fork, since the member is then running. */
static int fork_member(pl_loop *loop, struct member_slot *child, int other_end)
{
    const struct cluster *cluster = child->cluster;
    const int error =
        pl_io_start(loop, &child->on_channel, child->channel, PL_READABLE, on_channel);
    if (error != 0)
        return error;
    fflush(NULL); /* or both processes would write what is buffered */
    const pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0)
        pl_member_run(loop, &cluster->options, (unsigned)(child - cluster->children), other_end);
    pl_child_watch(loop, &child->process, pid, on_child_exited, child);
    return 0;
}

static int spawn(pl_loop *loop, struct member_slot *child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    child->channel = ends[0];
    const int error = fork_member(loop, child, ends[1]);
    close(ends[1]);
    if (error != 0)
        close_channel(loop, child);
    return error;
}

static void on_start_due(pl_loop *loop, pl_timer *timer)
{
    struct member_slot *child = timer->data;
    child->cluster->has_started = true;
    child->started_at = pl_update_time(loop);
    int error = spawn(loop, child);
    if (error == 0)
        child->cluster->running++;
    else
        schedule_restart(loop, child);
    report_event(loop, child,
                 (pl_cluster_event){error == 0 ? PL_MEMBER_STARTED : PL_MEMBER_FAILED,
                                    .pid = child->process.pid, .status = error});
}

/* ---- Stopping ------------------------------------------------------------------------------- */

static void on_grace_over(pl_loop *loop, pl_timer *timer)
{
    struct cluster *cluster = timer->data;
    for (unsigned i = 0; i < cluster->options.processes; i++) {
        const struct child_watcher *process = &cluster->children[i].process;
        if (process->pid != 0 && pl_child_signal(process, SIGKILL))
            cluster->result = -ETIMEDOUT;
    }
}

static int stop(pl_op *op, int reason)
{
    struct cluster *cluster = op->owner;
    pl_loop *loop = op->loop;
    pl_op_detach(op);
    cluster->stopping = true;
    for (unsigned i = 0; i < cluster->options.processes; i++) {
        struct member_slot *child = &cluster->children[i];
        pl_timer_stop(loop, &child->start);
        if (child->process.pid != 0 && !pl_is_inherited(loop)) /* the parent shares the channel */
            shutdown(child->channel, SHUT_WR);
    }
    const uint32_t grace_ms = cluster->options.grace_ms;
    pl_timer_start(loop, &cluster->grace, grace_ms != 0 ? grace_ms : PL_GRACE_DEFAULT_MS,
                   on_grace_over);
    finish_if_stopped(loop, cluster);
    return 0;
}

/* The members stop as they do when the primary dies, and are the program's to reap. */
static void on_loop_freed(pl_loop *loop, pl_hook *hook)
{
    struct cluster *cluster = hook->data;
    for (unsigned i = 0; i < cluster->options.processes; i++) {
        if (cluster->children[i].process.pid != 0) {
            close(cluster->children[i].channel);
            pl_child_release(&cluster->children[i].process);
        }
    }
    free(cluster);
}

/* The members stay with the parent. A cluster that has yet to start one is only a set of timers. */
static void on_loop_adopted(pl_loop *loop, pl_hook *hook)
{
    struct cluster *cluster = hook->data;
    if (!cluster->has_started)
        return;
    for (unsigned i = 0; i < cluster->options.processes; i++) {
        struct member_slot *child = &cluster->children[i];
        if (child->process.pid != 0) {
            close_channel(loop, child);
            pl_child_unwatch(loop, &child->process);
        }
    }
    cluster->running = 0;
    cluster->result = -ECHILD;
    stop(cluster->op, -ECHILD);
}

int pl_cluster_run(pl_loop *loop, pl_op *op, const pl_cluster_options *options)
{
    int status;
    if (!pl_op_begin(loop, op, NULL, stop, &status))
        return status;
    unsigned count = options->processes;
    if (count == 0 || count > PL_CLUSTER_MAX || options->body == NULL)
        return pl_op_end(op, -EINVAL);
    struct cluster *cluster = calloc(1, sizeof *cluster + count * sizeof(struct member_slot));
    if (cluster == NULL)
        return pl_op_end(op, -ENOMEM);
    op->owner = cluster;
    cluster->op = op;
    cluster->options = *options;
    cluster->grace.data = cluster;
    cluster->finish.data = cluster;
    release_with_loop(loop, &cluster->before_free, on_loop_freed, cluster);
    call_when_adopted(loop, &cluster->after_adopt, on_loop_adopted, cluster);
    for (struct member_slot *child = cluster->children; child < cluster->children + count;
         child++) {
        *child = (struct member_slot){cluster, .on_channel.data = child, .start.data = child};
        pl_timer_start_at(loop, &child->start, pl_now(loop), on_start_due);
    }
    return 0;
}
