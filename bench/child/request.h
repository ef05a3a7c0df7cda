/* The payload of the record: what the parent asks of one sample, and what the child found. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

#include <limits.h>
#include <loopcheck/workload.h>

#include "spec/capability.h"

/* In a child's environment, the command of the server that stands in for the loop. */
#define SERVER_VARIABLE "LOOPBENCH_SERVER"

enum {
    MAX_FIGURES = 32,
    MAX_POINTS = 128,
    METRIC_SIZE = 32,
};

struct figure {
    char metric[METRIC_SIZE], unit[16];
    double value;
};

struct sample_reply {
    enum support support;
    unsigned needs;    /* enum lb_need */
    bool plain;        /* an echo server ran on read and write */
    bool is_redundant; /* it was asked to, and has no streams anyway */
    char idiom[400];
    uint32_t figure_count, point_count;
    struct figure figures[MAX_FIGURES];
    double curve[MAX_POINTS];
};

struct sample_request {
    char file[PATH_MAX], workload[256];
    uint64_t size, parameters[LB_MAX_PARAMETERS];
    uint64_t cores; /* 0 is all */
    unsigned way;
    uint64_t duration;
    uint64_t seed; /* the same for all samples of a round; it also picks their core */
    bool count_calls, plain;
    struct sample_reply reply;
};

/* How many bytes of lb_workload a workload file has for this entry of its array. */
static inline size_t workload_size(const lb_workload *workload)
{
    return workload->contract == 1 ? offsetof(lb_workload, sweeps) : sizeof *workload;
}

static inline const lb_workload *workload_after(const lb_workload *workload)
{
    return (const void *)((const char *)workload + workload_size(workload));
}

#endif
