#include "bench/child/client.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "bench/child/connection.h"
#include "bench/child/counts.h"
#include "bench/child/turns.h"

enum {
    EVENTS_AT_ONCE = 256,
    CONNECTS_AT_ONCE = 64, /* fewer than any usual listen backlog */
    SETTLE_US = 300,       /* for the server to go to sleep after its last answer */
    /* A slice of a server is longer, since it starts and ends with idle connections. */
    SLICE_STRETCH = 2,
    BATCHES = 10, /* whose instructions are counted */
};

struct slot {
    struct client_connection connection; /* first, since epoll gives its address */
    uint64_t answered; /* the position in the pattern at which the next answer starts */
    uint64_t request;  /* the number of the one that is outstanding, at a rate */
    struct slot *next_free;
};

static struct client_plan plan;
static struct client_result *result;
static struct processes server;
static struct slot *slots, *free_slots;
static int epoll;
static uint64_t outstanding, completed;
static bool repeats;       /* each answer is followed by a new request */
static uint64_t first_due; /* 0 while there is no schedule */

/* Only the first error is kept. Each loop below ends once there is one. */
static void check(int error)
{
    if (result->error == 0)
        result->error = error;
}

static void open_slot(struct slot *slot)
{
    check(connection_open(&slot->connection, epoll, plan.port, plan.load.flags & LB_RELAYED));
    slot->answered = slot->connection.received;
}

static void send_requests(struct slot *slot, uint64_t count)
{
    outstanding += count;
    check(connection_send(&slot->connection, count * plan.load.bytes));
}

static uint64_t due_time(uint64_t request)
{
    return first_due + request * LC_SECOND / plan.load.rate;
}

static void release(struct slot *slot)
{
    slot->next_free = free_slots;
    free_slots = slot;
}

static void on_answers(struct slot *slot, uint64_t count)
{
    outstanding -= count;
    completed += count;
    if (first_due != 0) {
        result->latencies[slot->request] = clock_now() - due_time(slot->request);
        release(slot);
        return;
    }
    if (plan.load.flags & LB_RECONNECTS) {
        connection_close(&slot->connection);
        if (repeats)
            open_slot(slot);
    }
    if (repeats)
        send_requests(slot, count);
}

static void on_event(struct slot *slot, uint32_t events)
{
    struct client_connection *connection = &slot->connection;
    if (events & EPOLLOUT)
        check(connection_send(connection, 0));
    if (events == EPOLLOUT)
        return;
    check(connection_receive(connection));
    const uint64_t answers = (connection->received - slot->answered) / plan.load.bytes;
    slot->answered += answers * plan.load.bytes;
    if (answers > 0)
        on_answers(slot, answers);
}

static void await_events(void)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(epoll, events, EVENTS_AT_ONCE, -1);
    if (count < 0 && errno != EINTR)
        check(-errno);
    for (int i = 0; i < count && result->error == 0; i++)
        if (events[i].data.ptr != NULL)
            on_event(events[i].data.ptr, events[i].events);
}

static void await_all_answers(void)
{
    while (outstanding > 0 && result->error == 0)
        await_events();
}

/* One exchange on each connection shows that the server has accepted it. */
static void open_slots(size_t first, size_t end)
{
    for (size_t i = first; i < end && result->error == 0; i++) {
        open_slot(&slots[i]);
        send_requests(&slots[i], 1);
        if (outstanding == CONNECTS_AT_ONCE)
            await_all_answers();
    }
    await_all_answers();
}

/* Keeps every connection busy for at least so long, and then waits for the last answers. */
static void send_without_pause(uint64_t duration)
{
    const uint64_t end = clock_now() + duration;
    repeats = true;
    for (size_t i = 0; i < plan.load.connections && result->error == 0; i++) {
        if (plan.load.flags & LB_RECONNECTS)
            open_slot(&slots[i]);
        send_requests(&slots[i], plan.load.depth);
    }
    while (clock_now() < end && result->error == 0)
        await_events();
    repeats = false;
    await_all_answers();
}

static void wake_at(int timer, uint64_t time)
{
    const struct itimerspec setting = {
        .it_value = {(time_t)(time / LC_SECOND), (long)(time % LC_SECOND)}};
    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) != 0)
        check(-errno);
}

/* A request that finds no free connection waits for one, and that wait counts against it. */
static void send_at_rate(void)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {EPOLLIN | EPOLLET, {.ptr = NULL}};
    if (timer < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event) != 0)
        check(-errno);
    for (size_t i = 0; i < plan.load.connections; i++)
        release(&slots[i]);

    first_due = clock_now();
    for (uint64_t next = 0, wakes_for = 0; next < plan.load.requests && result->error == 0;) {
        if (free_slots != NULL && due_time(next) <= clock_now()) {
            struct slot *slot = free_slots;
            free_slots = slot->next_free;
            slot->request = next++;
            send_requests(slot, 1);
            continue;
        }
        if (free_slots != NULL && wakes_for != next) {
            wakes_for = next;
            wake_at(timer, due_time(next));
        }
        await_events();
    }
    await_all_answers();
}

/* Its CPU time is up to date once it sleeps. For one that never does, a tick passes instead. */
static void await_idle_server(void)
{
    const uint64_t longest_tick = 10 * LC_MS, under_callgrind = 300 * LC_MS;
    const uint64_t end =
        clock_now() + (plan.kind == SAMPLE_INSTRUCTIONS ? under_callgrind : longest_tick);
    do
        usleep(SETTLE_US);
    while (processes_are_running(&server) && clock_now() < end);
}

/* Adds to the result. The server is idle before and after. */
static struct slice time_requests(uint64_t duration)
{
    await_idle_server();
    const uint64_t switches = usage_switches(&server), server_cpu = usage_cpu(&server);
    const uint64_t client_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID), began = clock_now();
    completed = 0;

    if (plan.load.rate == 0)
        send_without_pause(duration);
    else
        send_at_rate();

    const uint64_t wall = clock_now() - began;
    result->wall += wall;
    result->client_cpu += clock_read(CLOCK_PROCESS_CPUTIME_ID) - client_cpu;
    result->requests += completed;
    await_idle_server();
    const uint64_t server_cpu_after = usage_cpu(&server);
    const uint64_t cpu = server_cpu_after > server_cpu ? server_cpu_after - server_cpu : 0;
    result->server_cpu += cpu;
    result->switches += usage_switches(&server) - switches;
    return (struct slice){(double)cpu / (double)completed, (double)wall / (double)completed};
}

static void time_slices(void)
{
    const uint64_t length = plan.duration / plan.slices;
    while (result->slice_count < plan.slices && result->error == 0) {
        wait_for_turn();
        send_without_pause(length / 2);
        result->slices[result->slice_count++] = time_requests(SLICE_STRETCH * length);
    }
    wait_for_turn();
}

/* The server is stopped while the requests are sent. It then finds them all at once, so its turns
 * are the same in each count. */
static void send_batch(void)
{
    kill(server.ids[0], SIGSTOP);
    await_idle_server();
    for (size_t i = 0; i < plan.load.connections && result->error == 0; i++) {
        if (plan.load.flags & LB_RECONNECTS)
            open_slot(&slots[i]);
        send_requests(&slots[i], plan.load.depth);
    }
    kill(server.ids[0], SIGCONT);
    await_all_answers();
    await_idle_server();
}

static void count_instructions(void)
{
    await_idle_server();
    send_batch();
    counts_start();
    await_idle_server();
    completed = 0;
    for (unsigned i = 0; i < BATCHES; i++)
        send_batch();
    counts_stop();
    result->requests = completed;
}

static void measure_time(void)
{
    if (plan.load.rate == 0)
        send_without_pause(plan.duration / 4);
    plan.find_server(&server);
    if (plan.kind == SAMPLE_INSTRUCTIONS) {
        count_instructions();
    } else if (plan.kind == SAMPLE_CALLS) {
        counts_start();
        time_requests(plan.duration);
        counts_stop();
    } else if (plan.slices > 0 && plan.load.rate == 0) {
        time_slices();
    } else {
        time_requests(plan.duration);
    }
    result->peak_memory = usage_peak(&server);
}

/* One more connection comes first, and makes the server set up what all of them share. */
static void measure_memory(void)
{
    open_slots(0, 1);
    plan.find_server(&server);
    usleep(SETTLE_US);
    const uint64_t before = usage_resident(&server);
    open_slots(1, plan.load.connections + 1);
    usleep(SETTLE_US);
    result->memory = (int64_t)usage_resident(&server) - (int64_t)before;
}

void client_run(const struct client_plan *the_plan, struct client_result *the_result)
{
    plan = *the_plan;
    result = the_result;
    slots = calloc(plan.load.connections + 1, sizeof *slots);
    epoll = epoll_create1(0);
    if (slots == NULL || epoll < 0) {
        check(slots == NULL ? -ENOMEM : -errno);
    } else if (plan.load.flags & LB_STAYS_IDLE) {
        measure_memory();
    } else {
        open_slots(0, plan.load.connections);
        measure_time();
    }
    result->is_complete = true;
}
