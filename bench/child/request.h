/* The payload of the record: what the parent asks of one sample, and what the child found. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

#include <limits.h>
#include <loopcheck/workload.h>

#include "adapters/harness/common/blocks.h"
#include "spec/capability.h"

/* In a child's environment, the command of the server that stands in for the loop. */
#define SERVER_VARIABLE "LOOPBENCH_SERVER"

enum {
    MAX_FIGURES = 32,
    MAX_POINTS = 128,
    METRIC_SIZE = 32,
    MAX_SLICES = 64,
    SYSTEM_CALLS = 512, /* their numbers lie below this */
    /* In a sample with slices. The child writes a byte when it pauses, and reads one to go on. */
    TURN_FD = 4,
};

enum sample_kind {
    SAMPLE_TIME,
    SAMPLE_CALLS,        /* counts system calls and allocations */
    SAMPLE_INSTRUCTIONS, /* under callgrind, whose profile covers the counted operations */
    SAMPLE_CHECKSUM,     /* of the code that the adapter has loaded; it runs no workload */
};

/* Nanoseconds for each operation. */
struct slice {
    double cpu, wall;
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
    uint32_t figure_count, point_count, slice_count;
    struct figure figures[MAX_FIGURES];
    double curve[MAX_POINTS];
    struct slice slices[MAX_SLICES];
    double calls[SYSTEM_CALLS]; /* for each operation, by number */
    uint64_t operations;        /* that were counted */
    uint64_t checksum;
};

struct sample_request {
    char file[PATH_MAX], workload[256];
    uint64_t size, parameters[LB_MAX_PARAMETERS];
    uint64_t cores; /* 0 is all */
    unsigned way;
    uint64_t duration;
    uint64_t seed; /* the same for all samples of a round; it also picks their core */
    enum sample_kind kind;
    unsigned slices; /* into which the duration is cut; with 0 there is no pause */
    bool plain, wants_blocks;
    struct sample_reply reply;
    struct blocks blocks;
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
