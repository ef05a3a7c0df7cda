/* How long a small request waits while the server is busy with something else. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "adapters/harness/common/clock.h"
#include "bench/workloads/server/server.h"

enum {
    CONNECTIONS = 50,
    BYTES = 64,
};

static lb_bench *bench;
static const lc_adapter *adapter;
static void *loop;
static bool client_is_done;

/* The sample goes on until the work in hand has come back too. A loop that had dropped it would
 * have answered all the sooner. */
static void note_client_done(void)
{
    client_is_done = true;
}

static void open_server(lb_bench *the_bench, unsigned needs, void (*began)(void))
{
    bench = the_bench;
    adapter = bench->adapter;
    const lb_load load = {.connections = CONNECTIONS,
                          .bytes = BYTES,
                          .rate = bench->parameters[RATE],
                          .requests = bench->parameters[REQUESTS],
                          .flags = LB_SHARES_CORES,
                          .done = note_client_done};
    loop = plain_server_open(bench, &load, needs, began);
}

/* ---- Heavy work for half of the time: a piece of work, and a rest that is as long. ---- */

enum {
    SLICE_US = RATE_PARAMETER_COUNT
};

/* A timerfd, since a loop whose own timers run late would rest for longer, and have less to do. */
static int rest_timer;
static void *job;
static lb_handles slices; /* two, which take turns */
static uint64_t work_left, pieces;
static void (*begin_piece)(void);

static void rest(void)
{
    if (client_is_done) {
        bench->stop();
        return;
    }
    pieces++;
    const struct itimerspec length = {
        .it_value = {(time_t)(bench->size / 1000), (long)(bench->size % 1000 * LC_MS)}};
    if (timerfd_settime(rest_timer, 0, &length, NULL) != 0)
        bench->cannot("set a timerfd", -errno);
}

static void begin_working(void)
{
    work_left = bench->size * LC_MS;
    begin_piece();
}

static void on_rested(void *io, unsigned events)
{
    uint64_t expiries;
    if (client_is_done)
        bench->stop();
    else if (read(rest_timer, &expiries, sizeof expiries) > 0)
        begin_working();
}

static void work_inline(void)
{
    clock_spin(work_left);
    rest();
}

static void work_a_slice(void)
{
    static size_t count;
    const uint64_t most = bench->parameters[SLICE_US] * LC_US;
    const uint64_t slice = work_left < most ? work_left : most;
    clock_spin(slice);
    work_left -= slice;
    if (work_left == 0)
        rest();
    else
        lb_require(bench, adapter->immediate.start(loop, lb_handle(slices, count++ % 2)),
                   "start an immediate");
}

static void on_slice(void *immediate, unsigned events)
{
    work_a_slice();
}

static void queue(void *handle)
{
    lb_require(bench, adapter->job_queue(loop, handle), "queue a job");
}

static void work_on_the_pool(void)
{
    queue(job);
}

static void on_heavy_job(void *handle, unsigned events)
{
    if (events & LC_WORK) {
        clock_spin(work_left);
        work_left = 0;
    } else if (work_left > 0) {
        bench->wrong("a job completed without its work");
    } else {
        rest();
    }
}

static void work_while_serving(void (*piece)(void))
{
    begin_piece = piece;
    rest_timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    lb_require(bench, rest_timer < 0 ? -errno : 0, "open a timerfd");
    void *io = lb_handle_new(bench, adapter->io_size, on_rested);
    lb_require(bench, adapter->io_start(loop, io, rest_timer, LC_READABLE), "watch a timerfd");
    bench->run(NULL);
    /* A loop could answer sooner by leaving the work undone, so that stands beside the times. */
    bench->report("pieces", "count", (double)pieces);
}

static void sample_inline(lb_bench *the_bench)
{
    open_server(the_bench, 0, begin_working);
    work_while_serving(work_inline);
}

static void sample_sliced(lb_bench *the_bench)
{
    open_server(the_bench, LB_IMMEDIATES, begin_working);
    slices = lb_handles_new(bench, 2, adapter->immediate.size, 0, on_slice);
    work_while_serving(work_a_slice);
}

static void sample_pool(lb_bench *the_bench)
{
    open_server(the_bench, LB_POOL, begin_working);
    bench->idiom("pool", NULL);
    job = lb_handle_new(bench, adapter->job_size, on_heavy_job);
    work_while_serving(work_on_the_pool);
}

/* ---- Bursts of jobs that block. The first is empty and starts the threads; the second is timed;
 * more follow for as long as the client lasts. ---- */

enum {
    JOBS = RATE_PARAMETER_COUNT,
    JOB_US,
};

static lb_handles jobs;
static uint64_t *waits, queued_at, unfinished;
static unsigned bursts;

static void queue_burst(void)
{
    bursts++;
    unfinished = bench->parameters[JOBS];
    queued_at = clock_now();
    for (size_t i = 0; i < bench->parameters[JOBS]; i++)
        queue(lb_handle(jobs, i));
}

static void block(uint64_t *wait)
{
    const uint64_t duration = bench->parameters[JOB_US] * LC_US;
    *wait = clock_now() - queued_at;
    nanosleep(&(struct timespec){.tv_nsec = (long)duration}, NULL);
}

static void collect_waits(void)
{
    for (size_t i = 0; i < bench->parameters[JOBS]; i++) {
        waits[i] = *LB_DATA(uint64_t, lb_handle(jobs, i));
        if (waits[i] == 0)
            bench->wrong("a job completed without its work");
    }
}

static void on_blocking_job(void *handle, unsigned events)
{
    if (events & LC_WORK) {
        if (bursts > 1)
            block(LB_DATA(uint64_t, handle));
        return;
    }
    if (--unfinished > 0)
        return;
    if (bursts == 2)
        collect_waits();
    if (bursts >= 2 && client_is_done)
        bench->stop();
    else
        queue_burst();
}

static void sample_saturation(lb_bench *the_bench)
{
    prctl(PR_SET_TIMERSLACK, 1UL); /* so that a job sleeps for no longer than it says */
    the_bench->size_pool((unsigned)the_bench->size);
    open_server(the_bench, LB_POOL, queue_burst);
    bench->idiom("pool", NULL);
    const size_t count = bench->parameters[JOBS];
    jobs = lb_handles_new(bench, count, adapter->job_size, sizeof(uint64_t), on_blocking_job);
    waits = bench->allocate(count * sizeof *waits);
    bench->run(NULL);
    bench->percentiles("wait-", waits, count);
    bench->curve(waits, count);
}

#define WORK "ms of work at a time", NULL, 5, 1, 1000

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "health-inline",
        .operation = "a request, while heavy work runs in a callback for half of the time",
        .metric = "p99",
        .size = {WORK},
        .parameters = {RATE_PARAMETERS},
        .sample = sample_inline,
    },
    {
        .contract = LB_CONTRACT,
        .name = "health-sliced",
        .operation = "a request, while the same work runs in slices, an immediate for each",
        .metric = "p99",
        .size = {WORK},
        .parameters = {RATE_PARAMETERS, {"slice-us", "a slice's length", 250, 1, 1000000}},
        .sample = sample_sliced,
    },
    {
        .contract = LB_CONTRACT,
        .name = "health-pool",
        .operation = "a request, while the same work runs on the pool",
        .metric = "p99",
        .size = {WORK},
        .parameters = {RATE_PARAMETERS},
        .sample = sample_pool,
    },
    {
        .contract = LB_CONTRACT,
        .name = "pool-saturation",
        .operation = "a job's wait in a burst of jobs that block, and a request meanwhile",
        .metric = "wait-p99",
        .size = {"threads", NULL, 4, 1, 128},
        .sweep = {1, 16},
        .parameters = {RATE_PARAMETERS,
                       {"jobs", "jobs in a burst", 100, 100, 100000},
                       {"job-us", "how long a job blocks", 500, 1, 999999}},
        .sample = sample_saturation,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
