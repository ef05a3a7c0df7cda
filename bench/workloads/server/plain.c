/* An echo server that calls read and write itself. It stops reading while an answer is unsent. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/workloads/server/server.h"

#define IDLE_TIMEOUT (30 * LC_SECOND)

enum {
    BUFFER_SIZE = 64 * 1024 /* as libuv suggests for its reads */
};

struct plain_connection {
    int in, out;     /* the same socket, unless the load is relayed */
    unsigned wanted; /* the events to watch for; 0 closes the connection */
    bool is_stopping, has_answered;
    uint32_t unsent_start, unsent_end;
    char *unsent;
    void *idle_timer;
};

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static lb_load load;
static int listener;
static void (*on_began)(void);
static uint64_t answered_connections;

static void apply_wanted(void *io)
{
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    connection->is_stopping = false;
    if (connection->wanted != 0)
        lb_require(bench, adapter->io_start(loop, io, connection->in, connection->wanted),
                   "watch a socket");
    else
        close(connection->in);
}

/* A watcher that does not stop at once sends one more notice, and changes then. */
static void watch_for(void *io, unsigned events)
{
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    connection->wanted = events;
    connection->is_stopping = true;
    if (lb_require(bench, adapter->io_stop(loop, io), "stop a watcher") == LC_STOPPED)
        apply_wanted(io);
}

/* Returns how many bytes the socket took, or -1 if the client has gone. */
static ssize_t write_some(const struct plain_connection *connection, const char *bytes,
                          size_t count)
{
    const ssize_t sent = write(connection->out, bytes, count);
    return sent < 0 && errno == EAGAIN ? 0 : sent;
}

static void keep_unsent(void *io, const char *bytes, size_t count)
{
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    if (connection->out != connection->in)
        bench->cannot("relay a request in one write", -EMSGSIZE);
    connection->unsent = malloc(count);
    if (connection->unsent == NULL)
        bench->cannot("keep an answer", -ENOMEM);
    memcpy(connection->unsent, bytes, count);
    connection->unsent_start = 0;
    connection->unsent_end = (uint32_t)count;
    watch_for(io, LC_WRITABLE);
}

static void send_unsent(void *io)
{
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    const size_t count = connection->unsent_end - connection->unsent_start;
    const ssize_t sent =
        write_some(connection, connection->unsent + connection->unsent_start, count);
    if (sent >= 0 && (size_t)sent < count) {
        connection->unsent_start += (uint32_t)sent;
        return;
    }
    free(connection->unsent);
    connection->unsent = NULL;
    watch_for(io, sent < 0 ? 0 : LC_READABLE);
}

static void note_first_answer(struct plain_connection *connection)
{
    connection->has_answered = true;
    if (++answered_connections == load.connections && on_began != NULL)
        on_began();
}

static void echo(void *io)
{
    static char bytes[BUFFER_SIZE];
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    const ssize_t count = read(connection->in, bytes, sizeof bytes);
    if (count < 0 && errno == EAGAIN)
        return;
    if (count > 0 && connection->idle_timer != NULL)
        lb_require(bench, adapter->timer_restart(loop, connection->idle_timer, IDLE_TIMEOUT),
                   "restart a timer");
    const ssize_t sent = count > 0 ? write_some(connection, bytes, (size_t)count) : -1;
    if (sent < 0)
        watch_for(io, 0);
    else if (sent < count)
        keep_unsent(io, bytes + sent, (size_t)(count - sent));
    else if (!connection->has_answered)
        note_first_answer(connection);
}

static void on_socket(void *io, unsigned events)
{
    const struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    if (connection->is_stopping)
        apply_wanted(io);
    else if (connection->wanted == LC_READABLE)
        echo(io);
    else if (connection->wanted == LC_WRITABLE)
        send_unsent(io);
}

static void on_idle_timeout(void *timer, unsigned events)
{
    bench->wrong("the idle timer of a busy connection fired");
}

/* The contract keeps a watcher on one descriptor, and in place, so each connection has a new one.
 */
static void add_connection(int in, int out)
{
    void *io = lb_handle_malloc(bench, adapter->io_size, sizeof(struct plain_connection));
    ((lc_header *)io - 1)->notify = on_socket;
    struct plain_connection *connection = LB_DATA(struct plain_connection, io);
    *connection = (struct plain_connection){.in = in, .out = out, .wanted = LC_READABLE};
    apply_wanted(io);
    if (out == in)
        return;
    connection->idle_timer = lb_handle_new(bench, adapter->timer_size, on_idle_timeout);
    lb_require(bench, adapter->timer_start(loop, connection->idle_timer, IDLE_TIMEOUT),
               "start a timer");
}

static void on_listener(void *io, unsigned events)
{
    static int first_of_pair = -1;
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        if ((load.flags & LB_RELAYED) == 0) {
            add_connection(fd, fd);
        } else if (first_of_pair < 0) {
            first_of_pair = fd;
        } else {
            add_connection(first_of_pair, fd);
            first_of_pair = -1;
        }
    }
    if (errno != EAGAIN && errno != ECONNABORTED)
        bench->cannot("accept a connection", -errno);
}

void *plain_server_open(lb_bench *the_bench, const lb_load *the_load, unsigned needs,
                        void (*began)(void))
{
    bench = the_bench;
    adapter = bench->adapter;
    load = *the_load;
    on_began = began;
    listener = bench->start_client(&load);
    bench->idiom("io", NULL);
    loop = bench->open(needs | LB_IO,
                       LC_ALLOWS_CACHED_TIME | (load.flags & LB_RELAYED ? LC_FEW_DELAYS : 0U));
    void *io = lb_handle_new(bench, adapter->io_size, on_listener);
    lb_require(bench, adapter->io_start(loop, io, listener, LC_READABLE), "watch a listener");
    return loop;
}
