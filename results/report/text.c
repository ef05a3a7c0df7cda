#include "results/report/text.h"

#include <string.h>

#include "results/report/untested.h"

enum {
    ORDER_LENGTH = 240,
    ORDERS_SHOWN = 6,
    FRAMES_SHOWN = 8,
};

char *case_full_name(const struct case_result *result)
{
    return g_strjoin("/", result->suite, result->name, NULL);
}

const char *rule_kind(const struct rule *rule)
{
    return rule->hardening ? "hardening" : "promise";
}

const char *rule_kind_meaning(const struct rule *rule)
{
    return rule->hardening ? HARDENING_MEANING : PROMISE_MEANING;
}

const char *const failure_kind_names[FAILURE_KINDS] = {NULL, "broken promise", "missed hardening",
                                                       "by design"};

static bool is_hardening(const struct results *results, const char *id)
{
    const struct rule *rule = results_rule(results, id);
    if (rule == NULL)
        rule = rule_find(id);
    return rule != NULL && rule->hardening;
}

enum failure_kind failure_kind_of(const struct results *results, const struct case_result *result)
{
    if (!verdict_is_failure(result->verdict))
        return FAILURE_NONE;
    if (result->known && result->by_design)
        return FAILURE_BY_DESIGN;
    if (result->broken_rule != NULL)
        return is_hardening(results, result->broken_rule) ? FAILURE_HARDENING : FAILURE_PROMISE;
    for (guint i = 0; i < result->rules->len; i++)
        if (!is_hardening(results, result->rules->pdata[i]))
            return FAILURE_PROMISE;
    return result->rules->len > 0 ? FAILURE_HARDENING : FAILURE_PROMISE;
}

static char *failure_counts(const unsigned counts[FAILURE_KINDS])
{
    GString *text = g_string_new(NULL);
    for (enum failure_kind kind = FAILURE_PROMISE; kind < FAILURE_KINDS; kind++)
        if (counts[kind] > 0)
            g_string_append_printf(text, "%s%u %s%s", text->len > 0 ? ", " : "", counts[kind],
                                   failure_kind_names[kind],
                                   kind == FAILURE_PROMISE ? plural(counts[kind]) : "");
    return g_string_free(text, FALSE);
}

struct tally tally_of(const struct results *results, const char *loop)
{
    struct tally tally = {0};
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (strcmp(result->loop, loop) != 0)
            continue;
        tally.cases++;
        tally.verdicts[result->verdict]++;
        tally.layered_passes +=
            result->verdict == VERDICT_PASS && result->support == SUPPORT_LAYERED;
        const enum failure_kind kind = failure_kind_of(results, result);
        tally.failures[kind] += kind != FAILURE_NONE;
        tally.known[kind] += result->known;
        tally.unexpected += case_is_unexpected(result);
    }
    return tally;
}

static char *tally_sentence(struct tally tally)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u pass", tally.verdicts[VERDICT_PASS]);
    if (tally.layered_passes > 0)
        g_string_append_printf(text, " (%u layered)", tally.layered_passes);
    for (unsigned verdict = VERDICT_DIFFERS; verdict < VERDICT_COUNT; verdict++)
        if (tally.verdicts[verdict] > 0)
            g_string_append_printf(text, ", %u %s", tally.verdicts[verdict],
                                   verdict_names[verdict]);
    g_autofree char *failures = failure_counts(tally.failures);
    if (*failures != '\0')
        g_string_append_printf(text, "; %s", failures);
    if (*failures != '\0' || tally.unexpected > 0)
        g_string_append_printf(text, "; %u known, %u unexpected",
                               tally.known[FAILURE_PROMISE] + tally.known[FAILURE_HARDENING],
                               tally.unexpected);
    return g_string_free(text, FALSE);
}

char *verdict_phrase(const struct case_result *result)
{
    const char *verdict = verdict_names[result->verdict];
    const bool layered =
        result->support == SUPPORT_LAYERED && result->verdict != VERDICT_UNSUPPORTED;
    if (!result->known)
        return g_strconcat(verdict, layered ? " (layered)" : "", NULL);
    return g_strdup_printf("%s (%s%s)", verdict, result->by_design ? "by design" : "known",
                           layered ? ", layered" : "");
}

char *verdict_and_kind(const struct results *results, const struct case_result *result)
{
    const enum failure_kind kind = failure_kind_of(results, result);
    g_autofree char *verdict = verdict_phrase(result);
    return g_strjoin(", ", verdict, kind != FAILURE_BY_DESIGN ? failure_kind_names[kind] : NULL,
                     NULL);
}

const char *const change_kind_names[CHANGE_KINDS] = {"worse", "accepted", "better"};

enum change_kind change_kind_of(const struct case_change *change)
{
    if (change->after < change->before)
        return CASE_BETTER;
    return change->accepted ? CASE_ACCEPTED : CASE_WORSE;
}

char *order_phrase(const char *order)
{
    glong length = g_utf8_strlen(order, -1);
    if (length <= ORDER_LENGTH)
        return g_strdup(length > 0 ? order : "(nothing)");
    g_autofree char *head = g_utf8_substring(order, 0, ORDER_LENGTH * 2 / 3);
    return g_strconcat(head, " [...] ", g_utf8_offset_to_pointer(order, length - ORDER_LENGTH / 3),
                       NULL);
}

static void add_line(GString *text, const char *heading, const char *line)
{
    if (line != NULL)
        g_string_append_printf(text, "%-9s %s\n", heading, line);
}

static void add_orders(GString *text, const struct case_result *result)
{
    for (guint i = 0; i < result->expected->len; i++) {
        g_autofree char *order = order_phrase(result->expected->pdata[i]);
        add_line(text, i == 0 ? "expected:" : "or:", order);
    }
    for (guint i = 0; i < MIN(result->outcomes->len, ORDERS_SHOWN); i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        g_autofree char *order = order_phrase(outcome->order);
        g_autofree char *line =
            g_strdup_printf("%s  (%" G_GINT64_FORMAT "x)", order, outcome->count);
        add_line(text, i == 0 ? "observed:" : "and:", line);
    }
}

static void add_backtrace(GString *text, const char *backtrace)
{
    g_auto(GStrv) frames = g_strsplit(backtrace != NULL ? backtrace : "", "\n", 0);
    for (unsigned i = 0; frames[i] != NULL && i < FRAMES_SHOWN; i++)
        if (*frames[i] != '\0')
            add_line(text, i == 0 ? "stack:" : "", frames[i]);
}

char *case_explanation(const struct results *results, const struct case_result *result)
{
    GString *text = g_string_new(NULL);
    add_line(text, "what:", result->message);
    const struct rule *rule = results_rule(results, result->broken_rule);
    if (rule != NULL) {
        g_autofree char *line = g_strdup_printf(
            "%s (%s, %s): %s", rule->id, profile_names[rule->profile], rule_kind(rule), rule->text);
        add_line(text, "rule:", line);
    }
    add_line(text, "kind:", failure_kind_names[failure_kind_of(results, result)]);
    add_backtrace(text, result->backtrace);
    add_orders(text, result);
    add_line(text, result->known ? "known:" : "listed:", result->known_reason);
    add_line(text, "see:", result->known_link);
    add_line(text, "repeat:", result->command);
    return g_string_free(text, FALSE);
}

char *step_line(const struct step *step)
{
    g_autofree char *line =
        step->line > 0 ? g_strdup_printf("line %" G_GINT64_FORMAT, step->line) : g_strdup("");
    return g_strchomp(g_strdup_printf("%10.3f ms  %-9s %-10s %s", (double)step->time / LC_MS, line,
                                      step->event, step->what != NULL ? step->what : ""));
}

static void add_loop_summary(GString *text, const struct results *results,
                             const struct loop_info *loop)
{
    const struct tally tally = tally_of(results, loop->loop);
    if (tally.cases == 0)
        return;
    g_autofree char *sentence = tally_sentence(tally);
    g_string_append_printf(text, "%s %s%s%s (%s): %s\n", loop->loop, loop->version,
                           loop->backend != NULL ? " on " : "",
                           loop->backend != NULL ? loop->backend : "", profile_names[loop->profile],
                           sentence);
    int64_t schedules = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        schedules += g_str_equal(row->loop, loop->loop) ? CLAMP(row->schedules, 0, INT32_MAX) : 0;
    }
    if (schedules > 0)
        g_string_append_printf(text, "    schedules tried in races: %" G_GINT64_FORMAT "\n",
                               schedules);
    g_autofree char *untested = untested_names(results, loop);
    if (untested != NULL)
        g_string_append_printf(text, "    rules never tested: %s\n", untested);
}

char *summary_of(const struct results *results)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < results->loops->len; i++)
        add_loop_summary(text, results, results->loops->pdata[i]);
    g_autofree char *left_out = left_out_sentence(results);
    if (left_out != NULL)
        g_string_append_printf(text, "%s\n", left_out);
    return g_string_free(text, FALSE);
}
