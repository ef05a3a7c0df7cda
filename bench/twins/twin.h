/*
 * The main workloads with no adapter in between: plain arrays of the library's own handles, its own
 * callback types, and direct calls that the compiler inlines. The difference is the adapter's cost.
 *
 * A library's file defines direct_timer, direct_watcher and, if it has a pool, direct_job and
 * HAS_POOL. If it has streams, it defines HAS_STREAMS. Then it includes this, and defines the
 * direct_ functions. Its callbacks call the handle_ functions.
 */
#ifndef BENCH_TWIN_H
#define BENCH_TWIN_H

#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

static inline void direct_open(void);
static inline void direct_run(void);
static inline void direct_stop(void);
static inline void direct_turn(void);
static inline void direct_start_idle(void);
static inline void direct_start_chain(void);
static inline void direct_start_timer(direct_timer *timer, uint64_t ms);
static inline void direct_restart_timer(direct_timer *timer, uint64_t ms);
static inline void direct_watch(direct_watcher *watcher, int fd);

static lb_bench *bench;
static uint64_t left; /* timers, bytes or jobs */

static void open_loop(lb_bench *the_bench)
{
    bench = the_bench;
    direct_open();
}

/* After each operation that has others in flight beside it. */
static inline bool goes_on(void)
{
    if (lb_next(bench))
        return true;
    if (--left == 0)
        direct_stop();
    return false;
}

/* ---- timer-reset and timer-fire, which work inside a first timer's callback ---- */

static direct_timer first_timer, *timers;
static void (*first_callback)(void);

static inline void handle_timer(const direct_timer *timer)
{
    if (timer == &first_timer) {
        first_callback();
    } else if (--left == 0) {
        bench->finish(bench->size);
        direct_stop();
    }
}

static inline uint64_t random_delay(void)
{
    return lb_random(bench, bench->parameters[0], bench->parameters[1]);
}

static void reset_timers(void)
{
    for (size_t i = 0; i < bench->size; i++)
        direct_start_timer(&timers[lb_scatter(i, bench->size)], random_delay());
    do {
        direct_timer *timer = &timers[lb_random(bench, 0, bench->size - 1)];
        direct_restart_timer(timer, random_delay());
    } while (lb_next(bench));
    direct_stop();
}

static void fire_timers(void)
{
    left = bench->size;
    bench->start();
    for (size_t i = 0; i < bench->size; i++)
        direct_start_timer(&timers[i], lb_random(bench, 1, bench->parameters[0]));
}

static void run_timers(lb_bench *the_bench, void (*work)(void))
{
    open_loop(the_bench);
    timers = bench->allocate(bench->size * sizeof *timers);
    first_callback = work;
    direct_start_timer(&first_timer, 0);
    direct_run();
}

static void sample_reset(lb_bench *the_bench)
{
    run_timers(the_bench, reset_timers);
}

static void sample_fire(lb_bench *the_bench)
{
    if (the_bench->parameters[1] > 0)
        the_bench->unsupported("a twin starts its timers only once");
    run_timers(the_bench, fire_timers);
}

/* ---- fd-chain, turn and immediate-chain ---- */

struct twin_link {
    direct_watcher watcher;
    int in, out;
};

static inline void send_byte(const struct twin_link *link)
{
    if (write(link->out, "", 1) != 1)
        bench->cannot("write to a socket", -errno);
}

static inline void handle_readable(const void *watcher)
{
    const struct twin_link *link = watcher;
    char byte;
    const ssize_t count = read(link->in, &byte, 1);
    if (count == 1 && goes_on())
        send_byte(link);
    else if (count == 0) /* the client of a stream workload has ended */
        direct_stop();
}

static void sample_chain(lb_bench *the_bench)
{
    open_loop(the_bench);
    const size_t pairs = bench->size;
    bench->cycle = bench->parameters[0];
    struct twin_link *links = bench->allocate(pairs * sizeof *links);
    for (size_t i = 0; i < pairs; i++) {
        int ends[2];
        const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
        lb_require(bench, result != 0 ? -errno : 0, "open a socket pair");
        links[(i + pairs - 1) % pairs].out = ends[1];
        direct_watch(&links[i].watcher, links[i].in = ends[0]);
    }
    for (left = 0; left < bench->parameters[0]; left++)
        send_byte(&links[left * pairs / bench->parameters[0]]);
    direct_run();
}

static inline void handle_turn(void)
{
    if (!lb_next(bench))
        direct_stop();
}

static void open_quiet_loop(lb_bench *the_bench)
{
    if (the_bench->parameters[0] > 0)
        the_bench->unsupported("a twin makes only quiet turns");
    open_loop(the_bench);
    struct twin_link *quiet = bench->allocate(bench->size * sizeof *quiet);
    for (size_t i = 0; i < bench->size; i++) {
        quiet[i].in = eventfd(0, EFD_NONBLOCK);
        lb_require(bench, quiet[i].in < 0 ? -errno : 0, "open a descriptor");
        direct_watch(&quiet[i].watcher, quiet[i].in);
    }
}

static void sample_immediates(lb_bench *the_bench)
{
    open_quiet_loop(the_bench);
    direct_start_chain();
    direct_run();
}

static void sample_turn(lb_bench *the_bench)
{
    open_quiet_loop(the_bench);
    if (bench->way == 0) {
        do
            direct_turn();
        while (lb_next(bench));
    } else {
        direct_start_idle();
        direct_run();
    }
}

/* ---- pool ---- */

#ifdef HAS_POOL
static inline void direct_queue(direct_job *job);

struct twin_job {
    direct_job job;
    bool worked;
};

static inline void handle_work(void *job)
{
    ((struct twin_job *)job)->worked = true;
}

static inline void handle_done(void *handle)
{
    struct twin_job *job = handle;
    if (!job->worked)
        bench->wrong("a job completed without its work");
    job->worked = false;
    if (goes_on())
        direct_queue(&job->job);
}

static void sample_pool(lb_bench *the_bench)
{
    the_bench->size_pool((unsigned)the_bench->parameters[0]);
    open_loop(the_bench);
    bench->cycle = bench->size;
    struct twin_job *jobs = bench->allocate(bench->size * sizeof *jobs);
    for (left = 0; left < bench->size; left++)
        direct_queue(&jobs[left].job);
    direct_run();
}
#endif

/* ---- stream-echo, stream-bulk and stream-accept ---- */

#ifdef HAS_STREAMS
/* Accepts on the socket, which already listens, and echoes on each connection until it ends. */
static inline void direct_serve(int listener);

static void serve(lb_bench *the_bench, lb_load load)
{
    static struct twin_link client;
    load.connections = the_bench->size;
    load.bytes = the_bench->parameters[0];
    const int listener = the_bench->start_client(&load);
    open_loop(the_bench);
    direct_serve(listener);
    direct_watch(&client.watcher, client.in = bench->client_fd);
    direct_run();
    bench->finish_client();
}

static void sample_echo(lb_bench *the_bench)
{
    serve(the_bench, (lb_load){.depth = the_bench->parameters[1]});
}

static void sample_accept(lb_bench *the_bench)
{
    serve(the_bench, (lb_load){.flags = LB_RECONNECTS});
}
#endif

/* Sizes, parameters and ways are those of the workloads of the same names. */
const lb_workload *loopbench_workloads(void)
{
    static const lb_workload twins[] = {
        {.contract = LB_CONTRACT, .name = "timer-reset", .sample = sample_reset},
        {.contract = LB_CONTRACT, .name = "timer-fire", .sample = sample_fire},
        {.contract = LB_CONTRACT, .name = "fd-chain", .sample = sample_chain},
        {.contract = LB_CONTRACT, .name = "turn", .sample = sample_turn},
        {.contract = LB_CONTRACT, .name = "immediate-chain", .sample = sample_immediates},
#ifdef HAS_POOL
        {.contract = LB_CONTRACT, .name = "pool", .sample = sample_pool},
#endif
#ifdef HAS_STREAMS
        {.contract = LB_CONTRACT, .name = "stream-echo", .sample = sample_echo},
        {.contract = LB_CONTRACT, .name = "stream-bulk", .sample = sample_echo},
        {.contract = LB_CONTRACT, .name = "stream-accept", .sample = sample_accept},
#endif
        {0},
    };
    return twins;
}

#endif
