#include "suites/check/finding.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

enum {
    LABEL_LENGTH = 40
};

const struct fault_info fault_info[FAULT_COUNT] = {
#define FAULT(id, ...) {__VA_ARGS__},
#include "suites/check/faults.def"
#undef FAULT
};

char *handle_name(const struct program *program, const struct event *event)
{
    if (event->handle == 0)
        return g_strdup(syntax[OP_SCRIPT].keyword);
    if (event->statement == 0)
        return g_strdup_printf("%s %u", kind_info[event->kind].name, event->handle);
    GString *text = g_string_new(NULL);
    append_head(text, program, statement_at(program, event->statement));
    const char *label = first_label(program, event->statement);
    if (label != NULL && strlen(label) <= LABEL_LENGTH)
        g_string_append_printf(text, " %s", label);
    return g_string_free(text, FALSE);
}

char *handle_phrase(const struct program *program, const struct event *event)
{
    g_autofree char *name = handle_name(program, event);
    if (event->handle == 0 || event->statement == 0)
        return g_steal_pointer(&name);
    return g_strdup_printf("`%s` (line %u)", name, statement_at(program, event->statement)->line);
}

struct context {
    const struct finding *finding;
    const struct program *program;
    struct history history;
};

static char *time_phrase(struct history history, uint32_t event)
{
    const int64_t since_start = (int64_t)(history.events[event].time - history.events[0].time);
    return g_strdup_printf("%.3f ms", (double)since_start / LC_MS);
}

static char *place_phrase(const struct context *context)
{
    const uint32_t statement = context->history.events[context->finding->since].statement;
    g_autofree char *time = time_phrase(context->history, context->finding->since);
    if (context->program->statements->len == 1)
        return g_strconcat("the call at ", time, NULL);
    return g_strdup_printf("line %u, at %s", statement_at(context->program, statement)->line, time);
}

static char *statement_phrase(const struct context *context)
{
    const struct statement *statement =
        statement_at(context->program, context->history.events[context->finding->since].statement);
    GString *text = g_string_new("`");
    append_head(text, context->program, statement);
    g_string_append_printf(text, "` (line %u)", statement->line);
    return g_string_free(text, FALSE);
}

static char *figure_phrase(const char *unit, uint64_t figure)
{
    const double ms = (double)figure / LC_MS;
    if (strcmp(unit, "ms") == 0)
        return g_strdup_printf("%.3f ms", ms);
    if (strcmp(unit, "delay") == 0)
        return g_strdup_printf("%.10g ms", ms);
    if (strcmp(unit, "duration") == 0)
        return figure == UINT64_MAX ? g_strdup("for ever") : g_strdup_printf("for %.3f ms", ms);
    if (strcmp(unit, "signal") == 0 && figure < NSIG && sigabbrev_np((int)figure) != NULL)
        return g_strconcat("SIG", sigabbrev_np((int)figure), NULL);
    if (strcmp(unit, "error") == 0)
        return figure > 0 && figure < INT_MAX && strerrorname_np((int)figure) != NULL
                   ? g_strconcat(" with ", strerrorname_np((int)figure), NULL)
                   : g_strdup("");
    return g_strdup_printf("%s%" PRIu64, strcmp(unit, "signal") == 0 ? "signal " : "", figure);
}

static char *phrase_for(const struct context *context, char *name)
{
    const struct finding *finding = context->finding;
    const struct event *events = context->history.events;
    char *last = name + strlen(name) - 1;
    if (g_ascii_isdigit(*last)) {
        const uint64_t figure = finding->figures[*last - '1'];
        *last = '\0';
        return figure_phrase(name, figure);
    }
    if (strcmp(name, "now") == 0 || strcmp(name, "then") == 0)
        return time_phrase(context->history, *name == 'n' ? finding->event : finding->since);
    if (strcmp(name, "place") == 0)
        return place_phrase(context);
    if (strcmp(name, "statement") == 0)
        return statement_phrase(context);
    if (strcmp(name, "word") == 0)
        return g_strdup(finding->word);
    const uint32_t event = strcmp(name, "subject") == 0 ? finding->subject
                           : strcmp(name, "other") == 0 ? finding->other
                                                        : finding->since;
    return handle_phrase(context->program, &events[event]);
}

char *finding_sentence(const struct finding *finding, const struct program *program,
                       struct history history)
{
    const struct context context = {finding, program, history};
    GString *text = g_string_new(finding->is_in_fork ? "in the forked process, " : "");
    g_auto(GStrv) parts = g_strsplit_set(fault_info[finding->fault].sentence, "{}", 0);
    for (size_t i = 0; parts[i] != NULL; i++) {
        g_autofree char *phrase = i % 2 == 1 ? phrase_for(&context, parts[i]) : NULL;
        g_string_append(text, i % 2 == 1 ? phrase : parts[i]);
    }
    return g_string_free(text, FALSE);
}
