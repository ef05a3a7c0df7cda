/* Watchers that are on only while there is an event to report. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>

struct event_source {
    int fd;
    bool watched;
};

static lb_bench *bench;
static void *loop;
static void **stopped; /* a ring of as many again as are active */
static size_t next, active;

static void watch(void *io)
{
    struct event_source *source = LB_DATA(struct event_source, io);
    source->watched = true;
    lb_require(bench, bench->adapter->io_start(loop, io, source->fd, LC_READABLE),
               "watch a descriptor");
    lb_require(bench, eventfd_write(source->fd, 1) != 0 ? -errno : 0, "write to a descriptor");
}

static void on_readable(void *io, unsigned events)
{
    struct event_source *source = LB_DATA(struct event_source, io);
    eventfd_t count;
    if (!source->watched)
        bench->wrong("a watcher fired after it was stopped");
    if (eventfd_read(source->fd, &count) != 0)
        return;
    source->watched = false;
    lb_require_stopped(bench, bench->adapter->io_stop(loop, io));

    if (lb_next(bench)) {
        watch(stopped[next]);
        stopped[next] = io;
        next = next + 1 < bench->size ? next + 1 : 0;
    } else if (--active == 0) {
        bench->stop();
    }
}

static void *new_watcher(void)
{
    void *io =
        lb_handles_new(bench, 1, bench->adapter->io_size, sizeof(struct event_source), on_readable)
            .first;
    const int fd = LB_DATA(struct event_source, io)->fd = eventfd(0, EFD_NONBLOCK);
    lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
    return io;
}

static void sample(lb_bench *the_bench)
{
    bench = the_bench;
    bench->cycle = 2 * bench->size;
    bench->need_descriptors(2 * bench->size);
    bench->idiom("io", NULL);
    loop = bench->open(LB_IO, LC_ALLOWS_CACHED_TIME);
    stopped = bench->allocate(bench->size * sizeof *stopped);
    for (active = 0; active < bench->size; active++) {
        stopped[active] = new_watcher();
        watch(new_watcher());
    }
    bench->run(NULL);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "watcher-churn",
        .operation =
            "start a watcher, write to its descriptor, read from it in the callback, and stop it",
        .metric = "cpu",
        .size = {"active watchers", NULL, 100, 1, 1000000},
        .traits = LB_SLICES,
        .sample = sample,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
