/* Empty jobs, each queued again as it completes. */
#include <loopcheck/workload.h>

enum {
    THREADS
};

static lb_bench *bench;
static void *loop;
static uint64_t in_flight;

static void queue(void *job)
{
    lb_require(bench, bench->adapter->job_queue(loop, job), "queue a job");
}

/* A job's callback also says whether it has been worked. A flag beside it would be more memory to
 * pass between the cores than a program on the bare library needs. */
static void on_queued_job(void *job, unsigned events);

static void on_worked_job(void *job, unsigned events)
{
    if (events & LC_WORK)
        bench->wrong("a job was worked twice");
    ((lc_header *)job - 1)->notify = on_queued_job;
    if (lb_next(bench))
        queue(job);
    else if (--in_flight == 0)
        bench->stop();
}

static void on_queued_job(void *job, unsigned events)
{
    if ((events & LC_WORK) == 0)
        bench->wrong("a job completed without its work");
    ((lc_header *)job - 1)->notify = on_worked_job;
}

static void queue_all(void)
{
    bench->cycle = in_flight = bench->size;
    lb_handles jobs =
        lb_handles_new(bench, bench->size, bench->adapter->job_size, 0, on_queued_job);
    for (size_t i = 0; i < bench->size; i++)
        queue(lb_handle(jobs, i));
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    bench->idiom("pool", NULL);
    bench->size_pool((unsigned)bench->parameters[THREADS]);
    loop = bench->open(LB_POOL, LC_ALLOWS_CACHED_TIME);
    bench->run(queue_all);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "pool",
        .operation = "an empty job, queued and completed",
        .metric = "wall",
        .size = {"jobs in flight", NULL, 1000, 1, 1000000},
        .parameters = {[THREADS] = {"threads", "the pool's size", 4, 1, 128}},
        .sweep = {1},
        .sweeps = {{"cores", .values = {1}}, {"size", {30}, .is_long = true}},
        .main_size = 1000,
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
