/*
 * A workload for loopbench. As it stands, each of many connections reads a message, restarts its
 * timeout and sends the next. Make it do what your own program does.
 *
 * It reaches the loop through the adapter's table, so the one file runs on every loop. Each sample
 * is a fresh process: keep state in statics, and free nothing. <loopcheck/workload.h> and
 * <loopcheck/adapter.h> describe every call.
 */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

/* The positions of the parameters at the end of this file. */
enum {
    TIMEOUT_MS
};

struct connection {
    int fd;
    void *timer;
};

static lb_bench *bench;
static void *loop;
static uint64_t timeout, busy_connections;

static void send_message(const struct connection *connection)
{
    if (eventfd_write(connection->fd, 1) != 0)
        bench->cannot("send a message", -errno);
}

static void on_readable(void *watcher, unsigned events)
{
    const struct connection *connection = LB_DATA(struct connection, watcher);
    eventfd_t message;
    if (eventfd_read(connection->fd, &message) != 0)
        return;
    lb_require(bench, bench->adapter->timer_restart(loop, connection->timer, timeout),
               "restart a timer");

    /* That was one operation. lb_next counts it, and says whether the sample needs more. Waiting
     * for every last message then shows that the loop lost none. */
    if (lb_next(bench))
        send_message(connection);
    else if (--busy_connections == 0)
        bench->stop();
}

/* Check the work: a loop that does it wrongly must get no figure. */
static void on_timeout(void *timer, unsigned events)
{
    bench->wrong("a busy connection timed out");
}

static void open_connection(void *watcher)
{
    const lc_adapter *adapter = bench->adapter;
    struct connection *connection = LB_DATA(struct connection, watcher);
    connection->fd = eventfd(0, EFD_NONBLOCK);
    if (connection->fd < 0)
        bench->cannot("open a descriptor", -errno);
    connection->timer = lb_handle_new(bench, adapter->timer_size, on_timeout);
    lb_require(bench, adapter->timer_start(loop, connection->timer, timeout), "start a timer");
    lb_require(bench, adapter->io_start(loop, watcher, connection->fd, LC_READABLE),
               "watch a descriptor");
    send_message(connection);
}

/* Nothing is timed before lb_next is first called. */
static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    timeout = bench->parameters[TIMEOUT_MS] * LC_MS;
    bench->cycle = busy_connections = bench->size;
    bench->need_descriptors(bench->size);
    lb_require_timers(bench, bench->size);
    loop = bench->open(LB_IO, LC_ALLOWS_CACHED_TIME);

    const lb_handles watchers = lb_handles_new(bench, bench->size, bench->adapter->io_size,
                                               sizeof(struct connection), on_readable);
    for (size_t i = 0; i < bench->size; i++)
        open_connection(lb_handle(watchers, i));
    bench->run(NULL);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "@NAME@",
        .operation = "read a message, restart its connection's timeout, and send the next",
        .metric = "cpu",
        /* For --size and --set: a name, what it means, the default, the least and the most. */
        .size = {"connections", NULL, 100, 1, 100000},
        .parameters = {[TIMEOUT_MS] = {"timeout-ms", "a connection's timeout", 30000, 1000, 60000}},
        /* Loops then take turns in short slices, which makes their ratios much sharper. */
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
