/* SPDX-License-Identifier: MIT */
/*
 * The contract between loopbench and a workload.
 *
 * A workload file is a shared object that defines loopbench_workloads(). It links nothing of the
 * project, and reaches the loop through the adapter's table. Each sample is a call of `sample` in a
 * fresh process, which ends when the call returns: keep state in statics, and free nothing.
 */
#ifndef LOOPCHECK_WORKLOAD_H
#define LOOPCHECK_WORKLOAD_H

#include <errno.h>
#include <loopcheck/adapter.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised by any change, except a new member at the end of lb_bench. Workloads that were compiled
 * for an earlier contract still load. */
#define LB_CONTRACT 2

enum {
    LB_MAX_SIZES = 8,
    LB_MAX_PARAMETERS = 8,
    LB_MAX_SWEEPS = 6,
    LB_LARGEST_SLICED = 10000,
    LB_BACKLOG = 4096, /* of the socket that `start_client` returns */
};

/* What a workload uses besides timers. The host layers it where the library lacks it, and marks the
 * figures so. Where it cannot, the workload is unsupported. */
enum lb_need {
    LB_IO = 1, /* always level-triggered */
    LB_WAKE = 2,
    LB_POOL = 4,
    LB_TICKS = 8, /* and microtasks */
    LB_IMMEDIATES = 16,
    LB_STREAMS = 32, /* never layered */
};

enum lb_trait {
    /* The workload calls `start_client`, and only echoes: on streams, or if `plain` is set, on read
     * and write. A loop with streams then has a row for each, and `--server` can stand in for it.
     */
    LB_ECHO_SERVER = 1,
    /* The process may be paused between operations, so that the loops take turns of about a
     * millisecond and meet the same noise. It applies to work that lb_next times, or a client
     * without a rate, at sizes whose data stays in the cache: up to LB_LARGEST_SLICED, or 100
     * for an echo server. */
    LB_SLICES = 2,
};

enum lb_load_flag {
    LB_RECONNECTS = 1,   /* each request has a new connection */
    LB_STAYS_IDLE = 2,   /* each connection has one request, and the figure is `bytes` of memory */
    LB_RELAYED = 4,      /* the client connects in pairs, and reads each answer from the second */
    LB_SHARES_CORES = 8, /* otherwise the client keeps one core to itself, if there are several */
};

/* What the client asks of an echo server, over TCP on loopback. It checks each byte of each answer.
 * It reports the server's `cpu` and the `wall` for each request, `requests` and `bandwidth` for
 * each second, and how busy each side was. */
typedef struct lb_load {
    uint64_t connections;
    uint64_t bytes; /* of a request, and of its answer */
    uint64_t depth; /* requests outstanding on each connection; 0 is 1 */
    /* A request falls due `rate` times a second, until there have been `requests`, and the figures
     * include the percentiles of their latency. With no rate, each follows an answer at once. */
    uint64_t rate, requests;
    unsigned flags;
    void (*done)(void); /* called from a callback when the client has ended; NULL stops the loop */
} lb_load;

/* A whole number that the user can set. */
typedef struct lb_parameter {
    const char *name, *meaning;
    uint64_t value, min, max;
} lb_parameter;

/* Further values of one parameter, with the others at their defaults. A report says over which of
 * them a lead holds. */
typedef struct lb_sweep {
    const char *parameter;         /* one of the workload's, or "size", or "cores" */
    uint64_t values[LB_MAX_SIZES]; /* the unused ones are zero */
    uint64_t size;                 /* at which it is swept; 0 is the default size */
    bool is_long;                  /* only `run --full` takes it */
} lb_sweep;

typedef void lb_notify_fn(void *handle, unsigned events);

typedef struct lb_bench {
    uint64_t size;
    uint64_t parameters[LB_MAX_PARAMETERS]; /* in the workload's order */
    unsigned way;

    /* Set it before the first lb_next, if the work repeats only after many operations, such as all
     * that are in flight. Whole cycles are then timed, with the work that a loop puts off in each.
     */
    uint64_t cycle;

    /* The library's own functions are called directly. `open` fills the gaps among the `needs`, and
     * `timer_restart`, which is then for active timers only. Call it once; it returns the loop. */
    const lc_adapter *adapter;
    void *(*open)(unsigned needs, unsigned create_flags);
    void (*size_pool)(unsigned threads); /* before `open`; otherwise there are 4 */

    /* Runs the loop until `stop`, and calls `first`, unless that is NULL, from a callback. */
    void (*run)(void (*first)(void));
    void (*stop)(void);

    /* Time either a fixed amount of work with these two, or as much as fits with lb_next. */
    void (*start)(void);
    void (*finish)(uint64_t operations);

    /* Further figures. `percentiles` sorts nanoseconds, and reports PREFIXp50, p99, p99.9 and max.
     */
    void (*report)(const char *metric, const char *unit, double value);
    void (*percentiles)(const char *prefix, uint64_t *times, size_t count);
    void (*curve)(const uint64_t *times, size_t count); /* to be drawn beside the ranking metric */

    /* Names the idiom in the report: the adapter's note on a topic, or else `otherwise`. */
    void (*idiom)(const char *topic, const char *otherwise);

    void *(*allocate)(size_t size); /* zeroed, resident, and aligned to a cache line */
    void (*need_descriptors)(uint64_t count);

    /* These end the sample without a figure: the loop did the work wrongly; it has no way to do
     * it; the system refused an action. */
    __attribute__((__noreturn__, format(printf, 1, 2))) void (*wrong)(const char *format, ...);
    __attribute__((__noreturn__, format(printf, 1, 2))) void (*unsupported)(const char *format,
                                                                            ...);
    __attribute__((__noreturn__)) void (*cannot)(const char *action, int negative_errno);

    /* For the functions below. */
    uint64_t countdown, random;
    bool (*lap)(void);

    /* ---- Since contract 2 ---- */

    /* Takes so many nanoseconds of the workload's own computing out of `cpu` and `wall`. Any thread
     * may call it. */
    void (*exclude)(uint64_t duration);

    /* Bytes of this process's resident memory that no file backs. */
    uint64_t (*resident)(void);

    /* Cancels an active timer and starts it again, at once or else from the cancel's notice, which
     * the workload does not see. It answers LC_LATER if it only changed the delay of a timer that
     * was already waiting for that notice. */
    int (*cancel_and_start)(void *loop, void *timer, uint64_t delay);

    /* Starts the client in a process of its own, and returns a non-blocking socket that listens for
     * it. Call it before `open`. The client times the sample, so do not call lb_next. */
    int (*start_client)(const lb_load *load);
    bool plain; /* see LB_ECHO_SERVER; it is always set if the loop has no streams */

    /* Only for a workload that runs a loop without `run`. Once this descriptor is readable, it
     * calls `finish_client`. */
    int client_fd;
    void (*finish_client)(void);
} lb_bench;

typedef struct lb_workload {
    uint32_t contract; /* LB_CONTRACT */
    /* If there are several ways to do the work, a pilot finds each loop's cheapest. */
    unsigned ways;
    const char *name;
    const char *operation;
    const char *metric; /* the one that ranks it: "cpu", "wall" or its own. Less is better. */
    lb_parameter size;  /* named for what it counts, such as "timers" */
    uint64_t sweep[LB_MAX_SIZES];               /* other sizes, unless the run is quick */
    lb_parameter parameters[LB_MAX_PARAMETERS]; /* the unused ones are zero */
    /* Unless 0, a quick run that names no workload takes this one, at this size. */
    uint64_t main_size;
    void (*sample)(lb_bench *bench);

    /* ---- Since contract 2 ---- */

    lb_sweep sweeps[LB_MAX_SWEEPS]; /* the unused ones are zero */
    unsigned traits;
} lb_workload;

/* The one symbol that a workload file exports. The array ends with a zeroed entry. */
__attribute__((visibility("default"))) const lb_workload *loopbench_workloads(void);

/* Call it on the loop's thread after each operation. The first calls are a warm-up. It is false
 * from the moment that the sample has lasted long enough. */
static inline bool lb_next(lb_bench *bench)
{
    return --bench->countdown > 0 || bench->lap();
}

/* From `min` to `max`, which are less than 2^32 apart. All loops of a round get the same numbers.
 */
static inline uint64_t lb_random(lb_bench *bench, uint64_t min, uint64_t max)
{
    bench->random = bench->random * UINT64_C(6364136223846793005) + 1;
    return min + ((bench->random >> 32) * (max - min + 1) >> 32);
}

/* As `index` goes from 0 to `count`, so does this, but in an order that a cache cannot follow. */
static inline size_t lb_scatter(size_t index, size_t count)
{
    const uint64_t prime = 2654435761;
    return (size_t)(index * prime % count);
}

/* Passes on what is not a negative errno. */
static inline int lb_require(const lb_bench *bench, int result, const char *action)
{
    if (result < 0)
        bench->cannot(action, result);
    return result;
}

/* For the answer to a stop or a cancel, when the handle is to be used again at once. */
static inline void lb_require_stopped(const lb_bench *bench, int answer)
{
    if (answer != LC_STOPPED) {
        lb_require(bench, answer, "stop a handle");
        bench->unsupported("the library does not stop a handle at once");
    }
}

static inline void lb_require_timers(const lb_bench *bench, uint64_t count)
{
    const size_t most = bench->adapter->max_timers;
    if (most > 0 && count > most)
        bench->unsupported("the library holds at most %zu timers", most);
}

typedef struct lb_handles {
    char *first;
    size_t stride;
} lb_handles;

static inline void *lb_handle(lb_handles handles, size_t index)
{
    return handles.first + index * handles.stride;
}

/* Handles of `size` bytes. Each can have `data_size` bytes of the workload's own, for LB_DATA. */
static inline lb_handles lb_handles_new(const lb_bench *bench, size_t count, size_t size,
                                        size_t data_size, lb_notify_fn *notify)
{
    const size_t ahead = (data_size + sizeof(lc_header) + 15) / 16 * 16;
    const size_t stride = ahead + (size + 15) / 16 * 16;
    const lb_handles handles = {(char *)bench->allocate(count * stride) + ahead, stride};
    for (size_t i = 0; i < count; i++)
        ((lc_header *)lb_handle(handles, i) - 1)->notify = notify;
    return handles;
}

static inline void *lb_handle_new(const lb_bench *bench, size_t size, lb_notify_fn *notify)
{
    return lb_handles_new(bench, 1, size, 0, notify).first;
}

/* One zeroed handle from malloc, as a program makes one for each connection. The caller fills in
 * its header. */
static inline void *lb_handle_malloc(const lb_bench *bench, size_t size, size_t data_size)
{
    const size_t ahead = (data_size + sizeof(lc_header) + 15) / 16 * 16;
    char *memory = (char *)calloc(1, ahead + size);
    if (memory == NULL)
        bench->cannot("allocate a handle", -ENOMEM);
    return memory + ahead;
}

#define LB_DATA(type, handle) ((type *)(void *)((lc_header *)(handle)-1) - 1)

#ifdef __cplusplus
}
#endif

#endif
