/* TCP servers on readiness alone, which every loop has. */
#include "bench/workloads/server/server.h"

enum {
    MAX_BYTES = 8192 /* a new socket takes this much in one write */
};

static void serve(lb_bench *bench, lb_load load)
{
    load.connections = bench->size;
    load.flags |= LB_SHARES_CORES;
    plain_server_open(bench, &load, 0, NULL);
    bench->run(NULL);
}

static void sample_echo(lb_bench *bench)
{
    serve(bench, (lb_load){.bytes = bench->parameters[0]});
}

static void sample_proxy(lb_bench *bench)
{
    bench->idiom("restart", NULL);
    bench->idiom("few-delays", NULL);
    serve(bench, (lb_load){.bytes = bench->parameters[0], .flags = LB_RELAYED});
}

static void sample_latency(lb_bench *bench)
{
    serve(bench, (lb_load){.bytes = bench->parameters[RATE_PARAMETER_COUNT],
                           .rate = bench->parameters[RATE],
                           .requests = bench->parameters[REQUESTS]});
}

#define CONNECTIONS "connections", NULL, 100, 1, 10000
#define BYTES "bytes", "a request's length", 64, 1, MAX_BYTES

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "echo",
        .operation = "read a request from a TCP connection and write it back",
        .metric = "wall",
        .size = {CONNECTIONS},
        .sweep = {1},
        .parameters = {{BYTES}},
        .traits = LB_SLICES,
        .sample = sample_echo,
    },
    {
        .contract = LB_CONTRACT,
        .name = "proxy",
        .operation = "read from a TCP connection, restart its idle timer, and write to another",
        .metric = "wall",
        .size = {CONNECTIONS},
        .parameters = {{BYTES}},
        .traits = LB_SLICES,
        .sample = sample_proxy,
    },
    {
        .contract = LB_CONTRACT,
        .name = "echo-latency",
        .operation = "an echo at a fixed rate, timed from when the request was due",
        .metric = "p99",
        .size = {CONNECTIONS},
        .parameters = {RATE_PARAMETERS, {BYTES}},
        .sample = sample_latency,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
