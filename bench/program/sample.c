#include "bench/program/sample.h"

#include <math.h>
#include <string.h>

/* The loop under test could have written anything there. */
static void take_reply(struct sample_reply *to, const struct sample_reply *from)
{
    *to = *from;
    to->support = to->support == SUPPORT_NATIVE ? SUPPORT_NATIVE : SUPPORT_LAYERED;
    to->plain = *(const unsigned char *)&from->plain != 0;
    to->is_redundant = *(const unsigned char *)&from->is_redundant != 0;
    to->idiom[sizeof to->idiom - 1] = '\0';
    to->figure_count = MIN(to->figure_count, MAX_FIGURES);
    to->point_count = MIN(to->point_count, MAX_POINTS);
    to->slice_count = MIN(to->slice_count, MAX_SLICES);
    for (struct figure *figure = to->figures; figure < to->figures + MAX_FIGURES; figure++)
        figure->metric[sizeof figure->metric - 1] = figure->unit[sizeof figure->unit - 1] = '\0';
}

double sample_figure(const struct sample *sample, const char *metric)
{
    const struct sample_reply *reply = &sample->reply;
    for (size_t i = 0; i < reply->figure_count; i++)
        if (strcmp(reply->figures[i].metric, metric) == 0)
            return reply->figures[i].value;
    return NAN;
}

static struct sample_request *request_of(const struct child *child)
{
    return (struct sample_request *)(void *)child->record->payload;
}

struct child *sample_prepare(const struct series *series, uint64_t seed, enum sample_kind kind,
                             unsigned slices)
{
    const struct setting *setting = &series->setting;
    struct child *child = child_new(sizeof(struct sample_request));
    if (child->record == NULL)
        return child;
    /* Member by member, so that the pages for coverage stay untouched. */
    struct sample_request *request = request_of(child);
    request->size = setting->size;
    request->cores = setting->cores;
    request->way = series->way;
    request->duration = series->pace.duration;
    request->seed = seed;
    request->kind = kind;
    request->slices = slices;
    request->plain = series->plain;
    request->wants_blocks = series->pace.coverage != NULL;
    g_strlcpy(request->file, series->twin != NULL ? series->twin : setting->entry->file,
              sizeof request->file);
    g_strlcpy(request->workload, setting->entry->workload->name, sizeof request->workload);
    memcpy(request->parameters, setting->parameters, sizeof request->parameters);
    return child;
}

/* What a sample that ended well has failed to give, or NULL. */
static const char *lack_of(const struct sample *sample, enum sample_kind kind, const char *metric)
{
    if (kind != SAMPLE_TIME)
        return kind != SAMPLE_CHECKSUM && sample->reply.operations == 0 ? "operations" : NULL;
    const double cost = sample_figure(sample, metric);
    return isfinite(cost) && cost >= 0 ? NULL : metric;
}

struct sample sample_collect(const struct series *series, struct child *child,
                             enum sample_kind kind)
{
    struct sample sample = {verdict_of(child->ending, SEVERITY_NONE),
                            .message = g_steal_pointer(&child->message)};
    if (child->record != NULL)
        take_reply(&sample.reply, &request_of(child)->reply);
    if (child->record != NULL && series->pace.coverage != NULL)
        coverage_add(series->pace.coverage, &request_of(child)->blocks);
    child_free(child);

    const char *lack = lack_of(&sample, kind, series->setting.entry->workload->metric);
    if (sample.verdict == VERDICT_PASS && lack != NULL) {
        sample.verdict = VERDICT_ERROR;
        sample.message = g_strdup_printf("the workload gave no %s", lack);
    }
    return sample;
}

struct sample sample_take(const struct series *series, uint64_t seed, enum sample_kind kind)
{
    struct child *child = sample_prepare(series, seed, kind, 0);
    if (child->record != NULL)
        child_run(child, &series->target->setup, series->pace.time_limit);
    return sample_collect(series, child, kind);
}
