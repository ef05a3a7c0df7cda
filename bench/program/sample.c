#include "bench/program/sample.h"

#include <math.h>
#include <string.h>

enum {
    TRACED_STRETCH = 3 /* a traced call is so slow that a usual sample would hold few turns */
};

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

struct sample sample_take(const struct series *series, uint64_t seed, bool count_calls)
{
    const struct setting *setting = &series->setting;
    struct child *child = child_new(sizeof(struct sample_request));
    struct sample sample = {0};
    if (child->record != NULL) {
        struct sample_request *request = (struct sample_request *)(void *)child->record->payload;
        *request = (struct sample_request){.size = setting->size,
                                           .cores = setting->cores,
                                           .way = series->way,
                                           .duration = series->pace.duration *
                                                       (count_calls ? TRACED_STRETCH : 1),
                                           .seed = seed,
                                           .count_calls = count_calls,
                                           .plain = series->plain};
        g_strlcpy(request->file, series->twin != NULL ? series->twin : setting->entry->file,
                  sizeof request->file);
        g_strlcpy(request->workload, setting->entry->workload->name, sizeof request->workload);
        memcpy(request->parameters, setting->parameters, sizeof request->parameters);
        child_run(child, &series->target->setup, series->pace.time_limit);
        take_reply(&sample.reply, &request->reply);
    }
    sample.verdict = verdict_of(child->ending, SEVERITY_NONE);
    sample.message = g_steal_pointer(&child->message);
    child_free(child);

    const char *metric = count_calls ? "syscalls" : setting->entry->workload->metric;
    const double cost = sample_figure(&sample, metric);
    if (sample.verdict == VERDICT_PASS && !(isfinite(cost) && cost >= 0))
        sample = (struct sample){.verdict = VERDICT_ERROR,
                                 .message = g_strdup_printf("the workload gave no %s", metric)};
    return sample;
}
