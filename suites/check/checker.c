#include "suites/check/checker.h"

#include <string.h>

#include "suites/check/flow.h"

static bool has_finding(const struct checker *checker, const char *rule, const char *pattern)
{
    for (guint i = 0; i < checker->findings->len; i++) {
        const struct finding *old = &g_array_index(checker->findings, struct finding, i);
        if (strcmp(old->rule->id, rule) == 0 &&
            (pattern == NULL || strcmp(old->pattern, pattern) == 0))
            return true;
    }
    return false;
}

/* A rule that the loop had broken before the disturbance is not put down to that. */
static const char *rule_to_blame(const struct checker *checker, enum fault_id fault,
                                 const char *rule)
{
    static const struct {
        enum disturbance disturbance;
        const char *rule;
        const char *effects[8];
    } causes[] = {
        {DISTURBANCE_BEING_FORKED, "fork-isolation", {"cleared-never-runs", "signal-stop"}},
        {DISTURBANCE_BEING_FORKED,
         "fork-carries-on",
         {"runs-once", "io-readiness", "signal-delivery", "no-stall", "ends-when-idle",
          "sleeps-when-idle", "stop-ends-run"}},
        {DISTURBANCE_FORK, "fork-isolation", {"io-readiness", "signal-delivery"}},
        {DISTURBANCE_WALL_CLOCK, "monotonic-clock", {"never-early", "no-stall"}},
        {DISTURBANCE_INTERRUPT, "signals-are-harmless", {"runs-once", "io-readiness", "no-stall"}},
        {DISTURBANCE_CLOSED_DESCRIPTOR,
         "closed-descriptor",
         {"runs-once", "io-readiness", "no-stall"}},
        {DISTURBANCE_AWKWARD_DESCRIPTOR, "serves-or-refuses", {"io-readiness"}},
    };
    if (fault == FAULT_MORE_THAN_SENT && is_disturbed_by(&checker->model, DISTURBANCE_BEING_FORKED))
        return "fork-isolation";
    for (size_t i = 0; checker->model.disturbances != 0 && i < G_N_ELEMENTS(causes); i++)
        if (is_disturbed_by(&checker->model, causes[i].disturbance) &&
            g_strv_contains(causes[i].effects, rule) && !has_finding(checker, rule, NULL))
            return causes[i].rule;
    return rule;
}

/* What has happened to a handle before may be the cause of whatever goes wrong with it. */
static const char *pattern_of(const struct handle_state *subject)
{
    const struct flow *flow = subject != NULL ? subject->flow : NULL;
    if (flow != NULL && flow->got_error)
        return "watcher-after-an-error";
    if (flow != NULL && subject->kind == KIND_WATCHER && flow->peer_has_ended &&
        !(subject->argument & LC_READABLE))
        return "writer-after-a-hang-up";
    if (flow != NULL && subject->kind == KIND_WATCHER && (subject->argument & IS_REUSED))
        return "watcher-on-a-reused-number";
    return flow != NULL && flow->descriptors_sent > 0 ? "stream-with-descriptors" : NULL;
}

const char *spin_pattern(const struct model *model)
{
    const char *pattern = NULL;
    for (uint32_t i = 1; i < model->handle_count && pattern == NULL; i++)
        if (!model->handles[i].was_cleared && !(model->handles[i].argument & IS_REUSED))
            pattern = pattern_of(&model->handles[i]);
    return pattern;
}

void add_finding(struct checker *checker, enum fault_id fault, const struct evidence *evidence)
{
    const struct fault_info *info = &fault_info[fault];
    const char *cause = pattern_of(evidence->subject), *own_rule = evidence->rule ?: info->rule;
    const char *rule = cause != NULL ? own_rule : rule_to_blame(checker, fault, own_rule);
    const char *pattern = evidence->pattern ?: cause ?: info->pattern ?: rule;
    if (has_finding(checker, rule, pattern))
        return;
    const struct finding finding = {
        .fault = fault,
        .rule = rule_find(rule),
        .pattern = pattern,
        .event = checker->model.at,
        .subject = evidence->subject != NULL ? evidence->subject->made : 0,
        .other = evidence->other != NULL ? evidence->other->made : 0,
        .since = evidence->since,
        .figures = {evidence->figures[0], evidence->figures[1], evidence->figures[2]},
        .word = evidence->word,
        .is_in_fork = is_disturbed_by(&checker->model, DISTURBANCE_BEING_FORKED),
    };
    g_assert(finding.rule != NULL);
    g_array_append_val(checker->findings, finding);
    checker->core_is_broken |= finding.rule->profile == LC_PROFILE_CORE;
}

const char *liveness_pattern(const struct model *model)
{
    return model->refreshed_cleared ? "cleared-timer-refreshed" : NULL;
}

const char *refresh_pattern(const struct model *model, const struct handle_state *timer)
{
    if (!was_refreshed(model, timer))
        return NULL;
    uint32_t begin = timer->scheduled;
    while (event_at(model, begin)->type != EVENT_BEGIN)
        begin--;
    const uint32_t last = last_dispatch(model)->begin;
    const bool is_recent = begin > last && is_of(handle_at(model, last), TIMER_KINDS);
    return is_recent ? "refreshed-in-the-checkpoint-before" : NULL;
}

static const char *rule_of_request(const struct handle_state *stream,
                                   const struct handle_state *request)
{
    if (stream->was_cleared)
        return "stream-close";
    if (request->kind == KIND_SHUTDOWN)
        return "stream-shutdown";
    return other_end_is_gone(stream) ? "stream-reset" : "stream-write";
}

static const char *rule_of_stream(const struct handle_state *stream)
{
    const struct flow *flow = stream->flow;
    if (stream->was_cleared)
        return "stream-close";
    if (flow->is_connecting)
        return "stream-connect";
    if (flow->reset_at != 0)
        return "stream-reset";
    return bytes_due(stream) <= flow->delivered && other_end_has_ended(stream) ? "stream-end"
                                                                               : "stream-bytes";
}

const char *delivery_rule(const struct model *model, const struct handle_state *handle)
{
    switch (handle->kind) {
    case KIND_WATCHER:
        return "io-readiness";
    case KIND_WAKE:
        return "wake-up";
    case KIND_STREAM:
        return rule_of_stream(handle);
    case KIND_LISTENER:
        return handle->was_cleared ? "stream-close" : "stream-accept";
    case KIND_WRITE:
    case KIND_SHUTDOWN:
        return rule_of_request(&model->handles[handle->stream], handle);
    case KIND_SIGNAL:
        return handle->was_cleared ? "signal-stop" : "signal-delivery";
    case KIND_CHILD:
        return "child-exit";
    default:
        if (is_of(handle, JOB_KINDS) && handle->was_cleared)
            return "job-cancel";
        return was_refreshed(model, handle) ? "timer-refresh" : "runs-once";
    }
}
