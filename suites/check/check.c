#include "suites/check/check.h"

#include <string.h>

#include "spec/rules.h"
#include "suites/check/judges.h"
#include "suites/check/trace.h"

bool is_new_finding(const struct checker *checker, const char *rule, const char *pattern)
{
    for (guint i = 0; i < checker->findings->len; i++) {
        const struct finding *old = &g_array_index(checker->findings, struct finding, i);
        if (strcmp(old->rule->id, rule) == 0 &&
            strcmp(old->pattern, pattern != NULL ? pattern : rule) == 0)
            return false;
    }
    return true;
}

void add_finding(struct checker *checker, const char *rule, const char *pattern, const char *format,
                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct finding finding = {rule_find(rule), pattern != NULL ? pattern : rule, checker->replay.at,
                              g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_assert(finding.rule != NULL);
    g_array_append_val(checker->findings, finding);
    checker->core_is_broken |= finding.rule->profile == LC_PROFILE_CORE;
}

const char *keep_phrase(struct checker *checker, char *phrase)
{
    g_ptr_array_add(checker->phrases, phrase);
    return phrase;
}

const char *name_of(struct checker *checker, const struct handle_state *handle)
{
    return keep_phrase(checker, callback_phrase(checker->replay.program, handle->statement));
}

double ms_at(const struct checker *checker, uint32_t event)
{
    return (double)(int64_t)(time_at(&checker->replay, event) - time_at(&checker->replay, 0)) /
           LC_MS;
}

const char *place_of(struct checker *checker, uint32_t event)
{
    const struct replay *replay = &checker->replay;
    uint32_t line = statement_at(replay->program, event_at(replay, event)->statement)->line;
    return keep_phrase(checker,
                       g_strdup_printf("line %u, at %.3f ms", line, ms_at(checker, event)));
}

const char *liveness_pattern(const struct checker *checker)
{
    return checker->replay.refreshed_cleared ? "cleared-timer-refreshed" : NULL;
}

static void judge_node(struct checker *checker)
{
    const struct replay *replay = &checker->replay;
    enum event_type type = event_at(replay, replay->at)->type;
    if (type == EVENT_EXIT) {
        judge_phases(checker, NULL);
        const struct handle_state *hook = oldest_of(replay, OP_BEFORE_EXIT);
        if (hook != NULL && !follows_before_exit(replay))
            REPORT(checker, "before-exit", NULL, "the loop ended at %.3f ms without calling %s",
                   ms_at(checker, replay->at), name_of(checker, hook));
    } else if (type == EVENT_BEGIN && replay->at > 0) {
        const struct handle_state *next = handle_at(replay, replay->at);
        const guint old_count = checker->findings->len;
        judge_queues(checker, next);
        if (next->op == OP_BEFORE_EXIT)
            judge_before_exit(checker, next);
        else if (!op_is_checkpoint(next->op))
            judge_phases(checker, next);
        /* If such a timer runs at once after a pause, it is not early but only out of order. */
        const char *pattern =
            old_count == 0 && checker->findings->len > 0 ? refresh_pattern(replay, next) : NULL;
        if (pattern != NULL)
            g_array_index(checker->findings, struct finding, 0).pattern = pattern;
    }
}

static void judge_all(struct checker *checker, struct judgement *judgement)
{
    struct replay *replay = &checker->replay;
    for (; replay->at < replay->history.length; replay->at++) {
        judgement->sound = replay_is_sound(replay);
        judgement->events += judgement->sound;
        if (!judgement->sound || !judge_core(checker))
            return;
        judge_sleep(checker);
        if (!checker->core_is_broken)
            judge_node(checker);
        if (event_at(replay, replay->at)->type == EVENT_EXIT) {
            judgement->measured = judge_measures(checker);
            return;
        }
        if (event_at(replay, replay->at)->type == EVENT_MEASURE)
            take_measure(checker);
        replay_apply(replay);
    }
    if (replay->history.length > 0) {
        do
            replay->at--;
        while (event_is_of_clock(event_at(replay, replay->at)));
        judgement->kept_alive = judge_unfinished(checker);
    } else {
        judgement->kept_alive = g_strdup("the script had not begun");
    }
}

static void clear_finding(void *finding)
{
    g_free(((struct finding *)finding)->message);
}

struct judgement check_history(const struct program *program, struct history history,
                               struct facts facts)
{
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) passes = g_array_new(FALSE, TRUE, sizeof(struct pass));
    struct judgement judgement = {.sound = true,
                                  .findings = g_array_new(FALSE, FALSE, sizeof(struct finding))};
    g_array_set_clear_func(judgement.findings, clear_finding);
    struct checker checker = {
        .findings = judgement.findings,
        .phrases = phrases,
        .passes = g_array_set_size(passes, 1), /* the script */
    };
    replay_open(&checker.replay, program, history, facts);
    judge_all(&checker, &judgement);
    replay_close(&checker.replay);
    g_clear_pointer(&checker.measures, g_tree_unref);
    return judgement;
}

void judgement_clear(struct judgement *judgement)
{
    g_clear_pointer(&judgement->findings, g_array_unref);
    g_clear_pointer(&judgement->kept_alive, g_free);
    g_clear_pointer(&judgement->measured, g_free);
}
