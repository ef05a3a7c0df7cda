#include "bench/program/round.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/program/loops.h"
#include "results/analysis/statistics.h"

#define SLICE_LENGTH LC_MS

enum {
    MOST_RESIDENT = PROCESS_MAX / 4 /* children; more loops than this take whole samples */
};

/* A child that may pause between its slices. */
struct resident {
    struct child *child;
    struct process_request request;
    struct process process;
    struct process_result result;
    int socket; /* -1 unless it is paused */
};

static unsigned slices_of(const struct series *series)
{
    if (!series->pace.has_slices || series->target->setup.wrapper != NULL ||
        target_is_server(series->target))
        return 0;
    return (unsigned)CLAMP(series->pace.duration / SLICE_LENGTH, 1, MAX_SLICES);
}

/* Until it pauses or has ended. */
static void await_resident(struct resident *resident)
{
    struct process *process = &resident->process;
    const struct process_task turn = {resident->socket, process->slot};
    char byte;
    bool in_time = process_await(process, &resident->request, &turn, &resident->result);
    if (in_time && read(resident->socket, &byte, 1) == 1)
        return;
    in_time = in_time && process_await(process, &resident->request, NULL, &resident->result);
    process_take_status(&resident->result, process_finish(process));
    if (!in_time)
        resident->result.end = PROCESS_TIMED_OUT;
    child_take_result(resident->child, &resident->request, &resident->result);
    close(resident->socket);
    resident->socket = -1;
}

static void start_resident(struct resident *resident, const struct series *series)
{
    const struct child_setup *setup = &series->target->setup;
    int ends[2] = {-1, -1};
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ? errno : 0;
    const struct process_request request = {
        .argv = (const char *[]){setup->program, setup->adapter, NULL},
        .environment = (const char *const *)setup->environment,
        .fds = (const int[]){resident->child->fd, ends[1]},
        .fd_count = 2,
    };
    if (error == 0)
        error = process_launch(&request, &resident->process);
    close(ends[1]);
    resident->request.time_limit = series->pace.time_limit;
    if (error != 0) {
        close(ends[0]);
        child_take_result(resident->child, &resident->request,
                          &(struct process_result){PROCESS_NOT_STARTED, .code = error});
        return;
    }
    resident->socket = ends[0];
    await_resident(resident);
}

/* Returns false if none is paused any more. */
static bool give_turns(struct resident *residents, size_t count)
{
    bool has_paused = false;
    for (struct resident *resident = residents; resident < residents + count; resident++) {
        if (resident->socket < 0)
            continue;
        send(resident->socket, "", 1, MSG_NOSIGNAL);
        await_resident(resident);
        has_paused = true;
    }
    return has_paused;
}

static void scale_figure(struct sample *sample, const char *metric, double factor)
{
    for (size_t i = 0; i < sample->reply.figure_count; i++)
        if (strcmp(sample->reply.figures[i].metric, metric) == 0)
            sample->reply.figures[i].value *= factor;
}

/* A child reports its mean over all slices. That is replaced by the figure of a typical slice. */
static void combine(struct sample *samples, size_t count, unsigned slices)
{
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    double *cpu = g_new0(double, (slices + 1) * count);
    double *wall = g_new0(double, (slices + 1) * count);
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        if (sample->verdict != VERDICT_PASS || sample->reply.slice_count != slices)
            continue;
        for (unsigned i = 0; i < slices; i++) {
            cpu[whole->len * slices + i] = sample->reply.slices[i].cpu;
            wall[whole->len * slices + i] = sample->reply.slices[i].wall;
        }
        g_ptr_array_add(whole, sample);
    }
    double *typical_cpu = cpu + count * slices, *typical_wall = wall + count * slices;
    combine_slices(cpu, whole->len, slices, typical_cpu);
    combine_slices(wall, whole->len, slices, typical_wall);
    for (guint i = 0; i < whole->len; i++) {
        struct sample *sample = whole->pdata[i];
        const double mean_cpu = sample_figure(sample, "cpu"),
                     mean_wall = sample_figure(sample, "wall");
        if (!(mean_cpu > 0 && mean_wall > 0))
            continue;
        scale_figure(sample, "cpu", typical_cpu[i] / mean_cpu);
        scale_figure(sample, "wall", typical_wall[i] / mean_wall);
        scale_figure(sample, "requests", mean_wall / typical_wall[i]);
        scale_figure(sample, "bandwidth", mean_wall / typical_wall[i]);
    }
    g_free(wall);
    g_free(cpu);
}

struct sample *round_take(const GPtrArray *all, uint64_t seed)
{
    struct sample *samples = g_new0(struct sample, all->len);
    unsigned slices = all->len > 0 && all->len <= MOST_RESIDENT ? MAX_SLICES : 0;
    for (guint i = 0; i < all->len; i++)
        slices = MIN(slices, slices_of(all->pdata[i]));
    if (slices == 0) {
        for (guint i = 0; i < all->len; i++)
            samples[i] = sample_take(all->pdata[i], seed, SAMPLE_TIME);
        return samples;
    }

    struct resident *residents = g_new0(struct resident, all->len);
    for (guint i = 0; i < all->len; i++) {
        residents[i].child = sample_prepare(all->pdata[i], seed, SAMPLE_TIME, slices);
        residents[i].socket = -1;
        if (residents[i].child->record != NULL)
            start_resident(&residents[i], all->pdata[i]);
    }
    while (give_turns(residents, all->len))
        continue;
    for (guint i = 0; i < all->len; i++)
        samples[i] = sample_collect(all->pdata[i], residents[i].child, SAMPLE_TIME);
    g_free(residents);
    combine(samples, all->len, slices);
    return samples;
}
