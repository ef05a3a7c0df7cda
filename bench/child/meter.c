#include "bench/child/meter.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/common/clock.h"
#include "bench/child/cores.h"
#include "bench/child/counts.h"
#include "bench/child/turns.h"
#include "bench/child/usage.h"

/* A lap grows to this, so that reading the clock costs well under a thousandth of it. */
#define SHORTEST_LAP (100 * LC_US)

static lb_bench *bench;
static struct sample_request *request;

enum {
    /* Under callgrind these stand in for times, so that each count is of the same operations. */
    WARM_OPERATIONS = 500,
    COUNTED_OPERATIONS = 4000,
    TRACED_OPERATIONS = 1000, /* at least */
};

/* Unless it is so slow that fewer take this long. */
#define LONGEST_COUNT (2 * LC_SECOND)
#define LONGEST_TRACE (200 * LC_MS)

struct use {
    uint64_t cpu, wall, operations;
    long switches;
};

static struct use started, total; /* of the timed parts */

static _Atomic uint64_t excluded; /* since the start */

void meter_open(lb_bench *the_bench, struct sample_request *the_request)
{
    bench = the_bench;
    request = the_request;
    bench->countdown = 1;
    if (request->kind != SAMPLE_TIME)
        counts_prepare(request->kind);
    if (request->slices > 0)
        fcntl(TURN_FD, F_SETFD, FD_CLOEXEC);
}

void meter_report(const char *metric, const char *unit, double value)
{
    struct sample_reply *reply = &request->reply;
    if (reply->figure_count >= MAX_FIGURES)
        host_fail(0, "keep more than %d figures", MAX_FIGURES);
    for (size_t i = 0; i < reply->figure_count; i++)
        if (strncmp(reply->figures[i].metric, metric, METRIC_SIZE - 1) == 0)
            host_fail(0, "report %s twice in one sample", metric);
    struct figure *figure = &reply->figures[reply->figure_count++];
    snprintf(figure->metric, sizeof figure->metric, "%s", metric);
    snprintf(figure->unit, sizeof figure->unit, "%s", unit);
    figure->value = value;
}

static long context_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

uint64_t meter_resident(void)
{
    return usage_resident(&(struct processes){{getpid()}, 1});
}

void meter_report_counts(uint64_t operations)
{
    counts_report(&request->reply, operations);
    meter_report("allocations", "calls/op", counts_allocations() / (double)operations);
    host_complete();
}

void meter_exclude(uint64_t duration)
{
    excluded += duration;
}

static uint64_t time_since(uint64_t start, uint64_t now)
{
    const uint64_t skipped = excluded;
    return now - start > skipped ? now - start - skipped : 0;
}

void meter_start(void)
{
    excluded = 0;
    started.switches = context_switches();
    started.cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    started.wall = clock_now();
    if (request->kind != SAMPLE_TIME)
        counts_start();
}

static struct slice end_timed_part(uint64_t operations)
{
    if (request->kind != SAMPLE_TIME) {
        counts_stop();
        meter_report_counts(operations);
    }
    const uint64_t wall = time_since(started.wall, clock_now());
    const uint64_t cpu = time_since(started.cpu, clock_read(CLOCK_PROCESS_CPUTIME_ID));
    total.cpu += cpu;
    total.wall += wall;
    total.operations += operations;
    total.switches += context_switches() - started.switches;
    return (struct slice){(double)cpu / (double)operations, (double)wall / (double)operations};
}

static void report_total(void)
{
    const double count = (double)total.operations;
    meter_report("cpu", "ns/op", (double)total.cpu / count);
    meter_report("wall", "ns/op", (double)total.wall / count);
    meter_report("switches", "switches/op", (double)total.switches / count);
    meter_report("peak-memory", "MiB",
                 (double)usage_peak(&(struct processes){{getpid()}, 1}) / (1024 * 1024));
}

void meter_finish(uint64_t operations)
{
    end_timed_part(operations);
    report_total();
}

/* ---- lb_next ---- */

enum phase {
    COLD,
    WARMING,
    WARMING_AGAIN, /* after a pause, in which others have used the cache */
    TIMING,
    OVER
};

static enum phase phase_after(enum phase phase, uint64_t operations)
{
    struct sample_reply *reply = &request->reply;
    if (phase == COLD)
        return WARMING;
    if (phase == WARMING_AGAIN || (phase == WARMING && request->slices == 0)) {
        meter_start();
        return TIMING;
    }
    if (request->slices == 0) {
        meter_finish(operations);
        return OVER;
    }
    if (phase == TIMING)
        reply->slices[reply->slice_count++] = end_timed_part(operations);
    /* After the last slice too, so that the end of this process disturbs no other. */
    wait_for_turn();
    cores_return_to_first();
    if (reply->slice_count < request->slices)
        return WARMING_AGAIN;
    report_total();
    return OVER;
}

static uint64_t length_of(enum phase phase)
{
    const uint64_t timed = request->duration / (request->slices > 0 ? request->slices : 1);
    if (request->kind == SAMPLE_INSTRUCTIONS)
        return LONGEST_COUNT;
    return phase == WARMING ? request->duration / 4 : phase == TIMING ? timed : timed / 2;
}

bool meter_lap(void)
{
    static enum phase phase;
    static uint64_t lap = 1, operations, lap_began, phase_ends;

    const bool is_by_count = request->kind == SAMPLE_INSTRUCTIONS;
    const uint64_t now = clock_now();
    operations += lap;
    if (phase == COLD && bench->cycle > 0)
        lap = bench->cycle;
    else if (is_by_count ? lap < WARM_OPERATIONS / 2
                         : phase != OVER && now - lap_began < SHORTEST_LAP)
        lap *= 2;
    lap_began = now;

    const bool has_enough =
        is_by_count && operations >= (phase == TIMING ? COUNTED_OPERATIONS : WARM_OPERATIONS);
    /* A few traced operations may be a burst that is not typical. */
    const bool has_too_few = request->kind == SAMPLE_CALLS && phase == TIMING &&
                             operations < TRACED_OPERATIONS && now < started.wall + LONGEST_TRACE;
    if (phase != OVER && ((now >= phase_ends && !has_too_few) || has_enough)) {
        phase = phase_after(phase, operations);
        lap_began = clock_now();
        phase_ends = lap_began + length_of(phase);
        operations = 0;
    }
    bench->countdown = phase == OVER ? 1 : lap;
    return phase != OVER;
}

static int by_time(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void meter_percentiles(const char *prefix, uint64_t *times, size_t count)
{
    /* Each leaves out the worst one in so many, and means nothing with fewer than that. */
    static const struct {
        const char *name;
        size_t one_in;
    } levels[] = {{"p50", 2}, {"p99", 100}, {"p99.9", 1000}, {"max", 0}};

    qsort(times, count, sizeof *times, by_time);
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        if (count == 0 || count < levels[i].one_in)
            continue;
        size_t left_out = levels[i].one_in > 0 ? count / levels[i].one_in : 0;
        char metric[METRIC_SIZE];
        snprintf(metric, sizeof metric, "%s%s", prefix, levels[i].name);
        meter_report(metric, "us", (double)times[count - 1 - left_out] / LC_US);
    }
}

void meter_curve(const uint64_t *times, size_t count)
{
    struct sample_reply *reply = &request->reply;
    const size_t points = count < MAX_POINTS ? count : MAX_POINTS;
    for (size_t i = 0; i < points; i++) {
        const size_t last_of_its_stretch = (i + 1) * count / points - 1;
        reply->curve[i] = (double)times[last_of_its_stretch] / LC_US;
    }
    reply->point_count = (uint32_t)points;
}
