/*
 * The client that loads an echo server. It runs on bare epoll, and is the same for every server.
 *
 * The client also does the measuring, so that a server in another language is measured just as a
 * loop is. No request is outstanding when the timed part starts or ends. The server is then
 * asleep, so the kernel's count of its CPU time is exact.
 */
#ifndef BENCH_CLIENT_H
#define BENCH_CLIENT_H

#include "bench/child/request.h"
#include "bench/child/usage.h"

struct client_plan {
    lb_load load;
    uint16_t port;
    uint64_t duration; /* of the timed part, unless the load has a rate */
    enum sample_kind kind;
    unsigned slices;
    /* Finds the server's processes. It is called once the server has answered. */
    void (*find_server)(struct processes *processes);
};

/* Times are in nanoseconds, and cover the timed part. */
struct client_result {
    bool is_complete;
    int error; /* 0, a negative errno or CONNECTION_WRONG_ANSWER */
    uint64_t requests, wall, server_cpu, client_cpu, switches, peak_memory;
    uint32_t slice_count;
    struct slice slices[MAX_SLICES];
    int64_t memory;       /* bytes that the server gained for the connections of an idle load */
    uint64_t latencies[]; /* of a load with a rate, each from when its request was due */
};

/* `result` is zeroed, and has room for the load's `requests`. A process may call this once. */
void client_run(const struct client_plan *the_plan, struct client_result *the_result);

#endif
