#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "bench/workloads/net/net.h"

enum {
    EVENTS_AT_ONCE = 256,
    PATTERNS = 251,
};

struct connection {
    struct net_ends ends;
    uint64_t request;
    size_t received;
    struct connection *next_free;
};

static struct net_plan plan;
static struct net_shared *shared;
static int epoll, ticker;
static struct connection *free_connections;
static uint64_t outstanding;
static uint64_t first_due; /* 0 while there is no schedule */

/* Each request is a stretch of this that starts elsewhere, so that a mix-up shows. */
static unsigned char pattern[NET_MAX_BYTES + PATTERNS];

static uint64_t due(uint64_t request)
{
    return first_due + request * (LC_SECOND / plan.rate);
}

static int send_request(uint64_t request)
{
    struct connection *connection = free_connections;
    free_connections = connection->next_free;
    connection->request = request;
    connection->received = 0;
    outstanding++;
    ssize_t sent = write(connection->ends.out, pattern + request % PATTERNS, plan.bytes);
    return sent == (ssize_t)plan.bytes ? 0 : sent < 0 ? errno : EMSGSIZE;
}

static void release(struct connection *connection)
{
    connection->next_free = free_connections;
    free_connections = connection;
}

static int receive(struct connection *connection)
{
    unsigned char answer[NET_MAX_BYTES];
    const ssize_t length = read(connection->ends.in, answer, sizeof answer);
    if (length <= 0)
        return length < 0 ? errno : EPIPE;
    const unsigned char *expected = pattern + connection->request % PATTERNS + connection->received;
    connection->received += (size_t)length;
    if (connection->received > plan.bytes || memcmp(answer, expected, (size_t)length) != 0)
        return NET_WRONG_ANSWER;
    if (connection->received < plan.bytes)
        return 0;
    if (first_due != 0)
        shared->latencies[connection->request] = clock_now() - due(connection->request);
    outstanding--;
    release(connection);
    return 0;
}

static int await_events(void)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(epoll, events, EVENTS_AT_ONCE, -1);
    int error = count < 0 && errno != EINTR ? errno : 0;
    for (int i = 0; i < count && error == 0; i++) {
        uint64_t ticks;
        if (events[i].data.ptr != NULL)
            error = receive(events[i].data.ptr);
        else if (read(ticker, &ticks, sizeof ticks) < 0)
            error = errno;
    }
    return error;
}

/* A request that finds no free connection waits for one, and that wait counts against it. */
static int exchange(uint64_t requests)
{
    int error = 0;
    for (uint64_t next = 0; error == 0;) {
        const bool more = next < requests && !shared->enough;
        if (!more && outstanding == 0)
            break;
        const bool ready = more && free_connections && (first_due == 0 || due(next) <= clock_now());
        error = ready ? send_request(next++) : await_events();
    }
    return error;
}

static int watch(int fd, struct connection *connection)
{
    struct epoll_event event = {EPOLLIN, {.ptr = connection}};
    return fd < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0 ? errno : 0;
}

static struct timespec as_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / LC_SECOND), (long)(time % LC_SECOND)};
}

static int start_schedule(void)
{
    ticker = timerfd_create(CLOCK_MONOTONIC, 0);
    int error = watch(ticker, NULL);
    first_due = clock_now() + LC_MS;
    const struct itimerspec ticks = {as_timespec(due(1) - due(0)), as_timespec(first_due)};
    return error == 0 && timerfd_settime(ticker, TFD_TIMER_ABSTIME, &ticks, NULL) ? errno : error;
}

int net_client(struct net_plan the_plan, const struct net_ends *ends, struct net_shared *memory)
{
    static struct connection *connections;
    plan = the_plan;
    shared = memory;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (unsigned char)(i % PATTERNS);

    connections = calloc(plan.connections, sizeof *connections);
    epoll = epoll_create1(0);
    int error = connections == NULL ? ENOMEM : epoll < 0 ? errno : 0;
    for (size_t i = 0; i < plan.connections && error == 0; i++) {
        connections[i].ends = ends[i];
        release(&connections[i]);
        error = watch(ends[i].in, &connections[i]);
    }
    /* A first request on each connection shows that the server is up. */
    if (error == 0)
        error = exchange(plan.connections);
    if (error == 0 && plan.rate > 0)
        error = start_schedule();
    return error != 0 ? error : exchange(plan.rate > 0 ? plan.requests : UINT64_MAX);
}
