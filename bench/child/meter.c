#include "bench/child/meter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adapters/harness/child/host.h"
#include "adapters/harness/common/clock.h"
#include "bench/child/tracer.h"
#include "bench/child/usage.h"

/* A lap grows to this, so that reading the clock costs well under a thousandth of it. */
#define SHORTEST_LAP (100 * LC_US)

static lb_bench *bench;
static struct sample_request *request;

static struct {
    uint64_t cpu, wall;
    long switches;
} started;

static _Atomic uint64_t excluded; /* since the start */

void meter_open(lb_bench *the_bench, struct sample_request *the_request)
{
    bench = the_bench;
    request = the_request;
    bench->countdown = 1;
    if (request->count_calls)
        tracer_prepare();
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

void meter_require_tracer(int error)
{
    if (error != 0)
        host_unsupported("ptrace is refused here: %s", strerror(error));
}

void meter_exclude(uint64_t duration)
{
    excluded += duration;
}

static double time_since(uint64_t start, uint64_t now)
{
    const uint64_t skipped = excluded;
    return now - start > skipped ? (double)(now - start - skipped) : 0;
}

void meter_start(void)
{
    excluded = 0;
    started.switches = context_switches();
    started.cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    started.wall = clock_now();
    if (request->count_calls)
        meter_require_tracer(tracer_start());
}

void meter_finish(uint64_t operations)
{
    const double count = (double)operations;
    if (request->count_calls) {
        meter_report("syscalls", "calls/op", tracer_finish() / count);
        return;
    }
    const uint64_t wall = clock_now(), cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    meter_report("cpu", "ns/op", time_since(started.cpu, cpu) / count);
    meter_report("wall", "ns/op", time_since(started.wall, wall) / count);
    meter_report("switches", "switches/op",
                 (double)(context_switches() - started.switches) / count);
    meter_report("peak-memory", "MiB",
                 (double)usage_peak(&(struct processes){{getpid()}, 1}) / (1024 * 1024));
}

bool meter_lap(void)
{
    static enum {
        COLD,
        WARMING,
        TIMING,
        OVER
    } phase;
    static uint64_t lap = 1, operations, lap_began, phase_ends;

    const uint64_t now = clock_now();
    operations += lap;
    if (phase == COLD && bench->cycle > 0)
        lap = bench->cycle;
    else if (phase != OVER && now - lap_began < SHORTEST_LAP)
        lap *= 2;
    lap_began = now;

    if (phase != OVER && now >= phase_ends) {
        phase++;
        phase_ends = now + (phase == WARMING ? request->duration / 4 : request->duration);
        if (phase == TIMING)
            meter_start();
        if (phase == OVER)
            meter_finish(operations);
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
