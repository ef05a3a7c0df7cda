/* Bytes that go round a ring of socket pairs. */
#include <errno.h>
#include <loopcheck/workload.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/workloads/quiet.h"

enum {
    IN_FLIGHT
};

struct ring_link {
    int in, out;
};

static lb_bench *bench;
static void *loop;
static lb_handles links;
static uint64_t pairs, in_flight;

static void pass_byte(int fd)
{
    if (write(fd, "", 1) != 1)
        bench->cannot("write to a socket", -errno);
}

/* When time is up, every byte must still arrive. */
static void on_readable(void *io, unsigned events)
{
    const struct ring_link *link = LB_DATA(struct ring_link, io);
    char byte;
    if (read(link->in, &byte, 1) != 1)
        return;
    if (lb_next(bench))
        pass_byte(link->out);
    else if (--in_flight == 0)
        bench->stop();
}

static void on_quiet(void *io, unsigned events)
{
    static uint64_t calls;
    count_spurious_call(bench, &calls, bench->size);
}

static struct ring_link *link_at(size_t index)
{
    return LB_DATA(struct ring_link, lb_handle(links, index % pairs));
}

static void watch(void *io, int fd)
{
    lb_require(bench, bench->adapter->io_start(loop, io, fd, LC_READABLE), "watch a descriptor");
}

static void send_bytes(void)
{
    for (size_t i = 0; i < in_flight; i++)
        pass_byte(link_at(i * pairs / in_flight)->out);
}

static void run_ring(uint64_t quiet)
{
    bench->cycle = in_flight;
    bench->need_descriptors(2 * pairs + quiet);
    bench->idiom("io", NULL);
    loop = bench->open(LB_IO, LC_ALLOWS_CACHED_TIME);

    for (size_t i = 0; i < quiet; i++) {
        int fd = eventfd(0, EFD_NONBLOCK);
        lb_require(bench, fd < 0 ? -errno : 0, "open a descriptor");
        watch(lb_handle_new(bench, bench->adapter->io_size, on_quiet), fd);
    }
    links = lb_handles_new(bench, pairs, bench->adapter->io_size, sizeof(struct ring_link),
                           on_readable);
    for (size_t i = 0; i < pairs; i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
            bench->cannot("open a socket pair", -errno);
        link_at(i)->in = ends[0];
        link_at(i + pairs - 1)->out = ends[1];
        watch(lb_handle(links, i), ends[0]);
    }
    bench->run(send_bytes);
}

static void sample_chain(lb_bench *the_bench)
{
    bench = the_bench;
    pairs = bench->size;
    in_flight = bench->parameters[IN_FLIGHT];
    run_ring(0);
}

static void sample_idle(lb_bench *the_bench)
{
    bench = the_bench;
    pairs = in_flight = 1;
    run_ring(bench->size);
}

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "fd-chain",
        .operation = "read a byte from a socket pair and write it to the next",
        .metric = "cpu",
        .size = {"pairs", NULL, 1000, 1, 1000000},
        /* A socket holds some 270 writes, however small. */
        .parameters = {[IN_FLIGHT] = {"in-flight", "bytes on their way", 100, 1, 250}},
        .main_size = 1000,
        .traits = LB_SLICES,
        .sample = sample_chain,
    },
    {
        .contract = LB_CONTRACT,
        .name = "fd-idle",
        .operation = "one turn that reads a byte and writes it back, among idle descriptors",
        .metric = "cpu",
        .size = {"idle descriptors", NULL, 1000, 1, 1000000},
        .sweep = {10, 100, 10000},
        .traits = LB_SLICES,
        .sample = sample_idle,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
