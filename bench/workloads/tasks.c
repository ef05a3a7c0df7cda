/* Callbacks from the loop's own queues. Each queues one more. */
#include <loopcheck/workload.h>

static lb_bench *bench;
static void *loop;
static int (*start)(void *loop, void *handle);

static lb_handles handles; /* each one's data says whether it is queued */
static size_t queued;

/* One handle is always left over, so that none is used again before its callback has returned. */
static void *spare;

static void queue(void *handle)
{
    *LB_DATA(bool, handle) = true;
    lb_require(bench, start(loop, handle), "queue a callback");
}

/* The order is not checked, since `core` leaves that of immediates free. */
static void on_callback(void *handle, unsigned events)
{
    if (!*LB_DATA(bool, handle))
        bench->wrong("a callback ran that was not queued");
    *LB_DATA(bool, handle) = false;
    if (lb_next(bench)) {
        void *next = spare;
        spare = handle;
        queue(next);
    } else if (--queued == 0) {
        bench->stop();
    }
}

static void fill(void)
{
    spare = lb_handle(handles, bench->size);
    for (queued = 0; queued < bench->size; queued++)
        queue(lb_handle(handles, queued));
}

static void run(lb_bench *the_bench, unsigned needs, const lc_source *source, const char *topic)
{
    bench = the_bench;
    bench->cycle = 2 * bench->size;
    bench->idiom(topic, NULL);
    loop = bench->open(needs, LC_ALLOWS_CACHED_TIME);
    start = source->start;
    handles = lb_handles_new(bench, bench->size + 1, source->size, sizeof(bool), on_callback);
    bench->run(fill);
}

static void sample_immediates(lb_bench *the_bench)
{
    run(the_bench, LB_IMMEDIATES, &the_bench->adapter->immediate, "immediate");
}

static void sample_ticks(lb_bench *the_bench)
{
    run(the_bench, LB_TICKS, &the_bench->adapter->tick, "tick");
}

static void sample_microtasks(lb_bench *the_bench)
{
    run(the_bench, LB_TICKS, &the_bench->adapter->microtask, "tick");
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "immediate-batch",
        .operation = "queue an immediate and run it, as one of many in its turn",
        .metric = "cpu",
        .size = {"immediates in a turn", NULL, 1000, 1, 1000000},
        .traits = LB_SLICES,
        .sample = sample_immediates,
    },
    {
        .contract = LB_CONTRACT,
        .name = "tick",
        .operation = "queue a tick from a tick, and run it",
        .metric = "cpu",
        .size = {"ticks queued", NULL, 1, 1, 1000000},
        .traits = LB_SLICES,
        .sample = sample_ticks,
    },
    {
        .contract = LB_CONTRACT,
        .name = "microtask",
        .operation = "queue a microtask from a microtask, and run it",
        .metric = "cpu",
        .size = {"microtasks queued", NULL, 1, 1, 1000000},
        .traits = LB_SLICES,
        .sample = sample_microtasks,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
