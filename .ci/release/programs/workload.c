/* Workloads as a user of the first release wrote them. Between them they use both kinds of timing,
 * and the host's table up to its last member. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

static lb_bench *bench;
static void *loop;

static void on_readable(void *watcher, unsigned events)
{
    if (*LB_DATA(uint64_t, watcher) != bench->parameters[0])
        bench->wrong("the watcher's data has changed");
    if (!lb_next(bench))
        bench->stop();
}

static void sample_readiness(lb_bench *the_bench)
{
    bench = the_bench;
    bench->need_descriptors(1);
    loop = bench->open(LB_IO, 0);
    const int fd = eventfd(1, EFD_NONBLOCK);
    if (fd < 0)
        bench->cannot("open a descriptor", -errno);
    void *watcher =
        lb_handles_new(bench, 1, bench->adapter->io_size, sizeof(uint64_t), on_readable).first;
    *LB_DATA(uint64_t, watcher) = bench->parameters[0];
    lb_require(bench, bench->adapter->io_start(loop, watcher, fd, LC_READABLE), "watch");
    bench->idiom("io", "a watcher");
    bench->run(NULL);
    bench->report("mark", "marks", (double)bench->parameters[0]);
}

static void on_job(void *job, unsigned events)
{
    static uint64_t completed;
    if (!(events & LC_WORK) && ++completed == bench->size) {
        bench->finish(completed);
        bench->stop();
    }
}

static void queue_jobs(void)
{
    const lb_handles jobs = lb_handles_new(bench, bench->size, bench->adapter->job_size, 0, on_job);
    bench->start();
    for (size_t i = 0; i < bench->size; i++)
        lb_require(bench, bench->adapter->job_queue(loop, lb_handle(jobs, i)), "queue a job");
}

static void sample_jobs(lb_bench *the_bench)
{
    bench = the_bench;
    bench->size_pool(2);
    loop = bench->open(LB_POOL, 0);
    bench->run(queue_jobs);
    uint64_t times[] = {7000, 7000, 7000};
    bench->percentiles("fixed-", times, 3);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "frozen-readiness",
        .operation = "one call of a watcher",
        .metric = "cpu",
        .size = {"watchers", NULL, 1, 1, 1},
        .parameters = {{"mark", "a number to report", 41, 1, 100}},
        .sample = sample_readiness,
    },
    {
        .contract = LB_CONTRACT,
        .name = "frozen-jobs",
        .operation = "one job",
        .metric = "wall",
        .size = {"jobs", NULL, 100, 1, 1000},
        .sample = sample_jobs,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
