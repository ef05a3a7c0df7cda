/* Finding out whether a reproduction shows its fault, and the draft of the bug report. */
#include <string.h>

#include "results/report/document/markup.h"
#include "results/report/text.h"
#include "spec/rules.h"
#include "suites/repro/repro.h"

enum {
    TITLE_LENGTH = 300
};

#define RACE_TIME_LIMIT (120 * LC_SECOND)
#define BUILD_TIME_LIMIT (300 * LC_SECOND)

enum {
    RACE_TRIES = 20,
    TRACE_LINES = 40,
};

static struct process_result run_program(const char *const *argv, uint64_t time_limit)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "MAKEFLAGS");
    const struct process_request request = {
        .argv = argv,
        .environment = (const char *const *)environment,
        .time_limit = time_limit,
    };
    struct process_result result;
    process_run(&request, &result);
    return result;
}

static bool exited_with(const struct process_result *result, int status)
{
    return result->end == PROCESS_EXITED && result->code == status;
}

static struct process_result run_make(const char *folder, const char *goal)
{
    return run_program((const char *[]){"make", "--silent", "-C", folder, goal, NULL},
                       BUILD_TIME_LIMIT);
}

struct attempt try_reproduction(const struct reproduction *what, const char *folder)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *program = g_build_filename(absolute, "repro", NULL);
    /* The program has a limit of its own, which must come first. */
    const uint64_t time_limit =
        what->run.schedule != NULL ? RACE_TIME_LIMIT : 2 * what->time_limit + 5 * LC_SECOND;
    const unsigned tries = CLAMP(what->smallest->program->times, 1, RACE_TRIES);

    struct process_result result = run_make(absolute, "repro");
    struct attempt attempt = {exited_with(&result, 0) ? FAULT_NOT_SHOWN : NOT_BUILT, NULL};
    for (unsigned i = 0; i < tries && attempt.outcome == FAULT_NOT_SHOWN; i++) {
        result = run_program((const char *[]){program, NULL}, time_limit);
        if (exited_with(&result, 1))
            attempt.outcome = FAULT_SHOWN;
    }
    run_make(absolute, "clean");
    attempt.output = result.end == PROCESS_EXITED ? g_utf8_make_valid(result.output, -1)
                                                  : process_describe(&result, time_limit);
    return attempt;
}

/* As an indented block, in which nothing is read as Markdown. Of a long text it keeps the end. */
static void add_block(GString *draft, const char *heading, const char *text)
{
    if (text == NULL || *text == '\0')
        return;
    g_autofree char *trimmed = g_strchomp(g_strdup(text));
    g_auto(GStrv) lines = g_strsplit_set(trimmed, "\r\n", 0);
    const guint count = g_strv_length(lines);
    g_string_append_printf(draft, "%s\n\n", heading);
    if (count > TRACE_LINES)
        g_string_append_printf(draft, "    (%u earlier lines)\n", count - TRACE_LINES);
    for (guint i = count > TRACE_LINES ? count - TRACE_LINES : 0; i < count; i++)
        g_string_append_printf(draft, "    %s\n", lines[i]);
    g_string_append_c(draft, '\n');
}

static void add_versions(GString *draft, const struct description *loop)
{
    struct results *results = results_new();
    g_autofree char *text = g_strdup_printf(
        "%s %s%s%s\n%s\nfound by loopcheck " LOOPCHECK_VERSION, loop->name, loop->version,
        *loop->backend != '\0' ? " on " : "", loop->backend, results->machine->kernel);
    add_block(draft, "## Versions", text);
    results_free(results);
}

static void add_expected(GString *draft, const struct reproduction *what)
{
    const struct case_result *result = what->result;
    const struct rule *rule = result->broken_rule != NULL ? rule_find(result->broken_rule) : NULL;
    g_string_append(draft, "## Expected\n\n");
    if (rule != NULL)
        g_string_append_printf(draft, "The rule `%s`: %s\n\nWhy: %s\n\nSource: %s\n\n", rule->id,
                               rule->text, rule->reason, rule->source);
    else if (result->verdict == VERDICT_TIMEOUT || result->verdict == VERDICT_CRASH)
        g_string_append(draft, "The program runs to its end.\n\n");
    if (rule != NULL && rule->hardening)
        g_string_append(draft, "This rule is hardening: no manual promises it, so the failure is a "
                               "suggestion and need not be a bug.\n\n");
    if (result->verdict == VERDICT_DIFFERS)
        g_string_append(draft, "This is how Node behaves. The library does not claim to, so it is "
                               "a difference and need not be a bug.\n\n");
    const GPtrArray *expected = what->smallest->program->expected;
    for (guint i = 0; i < expected->len; i++) {
        g_autofree char *order = order_phrase(expected->pdata[i]);
        add_block(draft, i == 0 ? "The order on Node:" : "or:", order);
    }
}

static void add_got(GString *draft, const struct reproduction *what)
{
    const struct run *run = &what->run;
    g_autofree char *sentence =
        what->finding != NULL
            ? finding_sentence(what->finding, what->smallest->program,
                               (struct history){run->events, run->judgement.events})
            : NULL;
    add_block(draft, "## Got", sentence ?: run->message ?: "another order");
    if (what->smallest->program->expected->len > 0 && run->order != NULL) {
        g_autofree char *order = order_phrase(run->order);
        add_block(draft, "The order:", order);
    }
    add_block(draft, "The stack:", run->backtrace);
}

static void add_instructions(GString *draft, const struct attempt *attempt, bool is_direct)
{
    g_string_append(draft, "## To reproduce\n\n    make && ./repro\n\n");
    g_string_append(draft, is_direct
                               ? "repro.c uses only the library's own API. "
                               : "repro.c calls the library through the source in adapter/. ");
    g_string_append(draft, "It exits with 1 if the fault shows, and with 0 if not.\n\n");
    if (attempt->outcome != FAULT_SHOWN)
        g_string_append(draft, "**The program did not show the fault when it was tried.**\n\n");
    add_block(draft, attempt->outcome == NOT_BUILT ? "Its build printed:" : "It printed:",
              attempt->output);
}

char *draft_report(const struct reproduction *what, const struct attempt *attempt, bool is_direct)
{
    const struct case_result *result = what->result;
    const struct description *loop = &what->target->description;
    g_autofree char *title =
        g_strdup_printf("%s %s: %s", loop->name, loop->version, reproduction_title(what));
    GString *draft = g_string_new(NULL);
    g_autofree char *heading = shortened(title, TITLE_LENGTH);
    markdown_append(g_string_append(draft, "# "), heading);
    g_string_append(draft, "\n\n");
    if (result->known_reason != NULL) {
        g_autofree char *known = g_strjoin("\n", result->known_reason, result->known_link, NULL);
        add_block(draft,
                  result->by_design ? "This is by design:" : "This is already known:", known);
    }
    add_versions(draft, loop);
    add_expected(draft, what);
    add_got(draft, what);
    add_instructions(draft, attempt, is_direct);
    add_block(draft, "## The scenario", what->smallest->source);
    add_block(draft, "## The trace", what->run.trace);
    add_block(draft, "## In loopcheck", result->command);
    return g_string_free(draft, FALSE);
}
