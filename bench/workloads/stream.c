/* TCP servers on each library's own streams, and beside those, on plain read and write. */
#include "bench/workloads/server/server.h"

enum {
    BYTES,
    DEPTH,
    SAMPLE_REQUESTS = DEPTH, /* stream-latency has it in that place */
};

enum {
    LATENCY_CONNECTIONS = 100,
    FEWEST_REQUESTS = 1000, /* in a sample of stream-latency */
    MOST_REQUESTS = 4000,
};

static void serve(lb_bench *bench, lb_load load)
{
    if (bench->plain)
        plain_server_open(bench, &load, 0, NULL);
    else
        stream_server_open(bench, &load);
    bench->run(NULL);
}

static void sample_echo(lb_bench *bench)
{
    serve(bench, (lb_load){.connections = bench->size,
                           .bytes = bench->parameters[BYTES],
                           .depth = bench->parameters[DEPTH]});
}

static void sample_accept(lb_bench *bench)
{
    serve(bench, (lb_load){.connections = bench->size,
                           .bytes = bench->parameters[BYTES],
                           .flags = LB_RECONNECTS});
}

static void sample_memory(lb_bench *bench)
{
    serve(bench, (lb_load){.connections = bench->size,
                           .bytes = bench->parameters[BYTES],
                           .flags = LB_STAYS_IDLE});
}

/* By default a sample offers its load for a fortieth of a second, within limits. */
static void sample_latency(lb_bench *bench)
{
    uint64_t requests = bench->size / 40;
    if (requests < FEWEST_REQUESTS)
        requests = FEWEST_REQUESTS;
    if (requests > MOST_REQUESTS)
        requests = MOST_REQUESTS;
    serve(bench, (lb_load){.connections = LATENCY_CONNECTIONS,
                           .bytes = bench->parameters[BYTES],
                           .rate = bench->size,
                           .requests = bench->parameters[SAMPLE_REQUESTS] > 0
                                           ? bench->parameters[SAMPLE_REQUESTS]
                                           : requests});
}

#define REQUEST_BYTES(usual) "bytes", "a request's length", usual, 1, 1 << 20
#define PIPELINE(usual) "depth", "requests outstanding on each connection", usual, 1, 1024

static const lb_workload workloads[] = {
    {
        .contract = LB_CONTRACT,
        .name = "stream-echo",
        .operation = "read a request from a TCP stream and write it back",
        .metric = "cpu",
        .size = {"connections", NULL, 100, 1, 10000},
        .sweep = {1, 1000},
        .parameters = {[BYTES] = {REQUEST_BYTES(64)}, [DEPTH] = {PIPELINE(1)}},
        .sweeps = {{"bytes", .values = {65536}},
                   {"depth", .values = {16}},
                   {"size", {10000}, .is_long = true},
                   {"bytes", {4096}, .is_long = true}},
        .main_size = 100,
        .traits = LB_ECHO_SERVER | LB_SLICES,
        .sample = sample_echo,
    },
    {
        .contract = LB_CONTRACT,
        .name = "stream-bulk",
        .operation = "read 64 KiB of an unbroken flow from a TCP stream and write it back",
        .metric = "cpu",
        .size = {"connections", NULL, 1, 1, 1000},
        .parameters = {[BYTES] = {REQUEST_BYTES(65536)}, [DEPTH] = {PIPELINE(16)}},
        .sweeps = {{"size", {8}, .is_long = true}},
        .traits = LB_ECHO_SERVER, /* in slices, a slow library seems faster than it is */
        .sample = sample_echo,
    },
    {
        .contract = LB_CONTRACT,
        .name = "stream-accept",
        .operation = "accept a TCP connection, answer one request, and close it",
        .metric = "cpu",
        .size = {"connections at a time", NULL, 16, 1, 1000},
        .parameters = {[BYTES] = {REQUEST_BYTES(64)}},
        .sweeps = {{"size", {1}, .is_long = true}},
        .traits = LB_ECHO_SERVER | LB_SLICES,
        .sample = sample_accept,
    },
    {
        .contract = LB_CONTRACT,
        .name = "stream-memory",
        .operation = "an idle TCP connection that has had one answer: the server's resident memory",
        .metric = "bytes",
        .size = {"connections", NULL, 500, 1, 10000},
        .parameters = {[BYTES] = {REQUEST_BYTES(64)}},
        .traits = LB_ECHO_SERVER,
        .sample = sample_memory,
    },
    {
        .contract = LB_CONTRACT,
        .name = "stream-latency",
        .operation = "an echo on one of 100 connections, timed from when the request was due",
        .metric = "p99",
        .size = {"requests offered a second", NULL, 40000, 1, 10000000},
        .sweep = {20000, 80000, 160000, 320000},
        .parameters = {[BYTES] = {REQUEST_BYTES(64)},
                       [SAMPLE_REQUESTS] = {"requests", "requests in a sample; 0 suits the rate", 0,
                                            0, 10000000}},
        .traits = LB_ECHO_SERVER,
        .sample = sample_latency,
    },
    {0},
};

const lb_workload *loopbench_workloads(void)
{
    return workloads;
}
