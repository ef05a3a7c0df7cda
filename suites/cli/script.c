#include "suites/cli/script.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "adapters/harness/common/text.h"
#include "suites/run/script.h"

enum {
    TRACE_ATTEMPTS = 10,
    SHOWN_ORDERS = 20,
    SHOWN_CHARACTERS = 2000, /* of one order */
    SHOWN_CONTEXT = 200,     /* characters ahead of a disagreement */
};

/* The output with its lines on one line. Bars separate them if spaces would be ambiguous. */
static char *join_lines(const char *output)
{
    const bool needs_bars = g_regex_match_simple("^\\n|\\n\\n|[ \\t]", output, 0, 0);
    GString *order = g_string_new(NULL);
    for (; *output != '\0'; output++) {
        if (*output != '\n')
            g_string_append_c(order, *output);
        else if (output[1] != '\0')
            g_string_append(order, needs_bars ? " | " : " ");
    }
    return g_string_free(order, FALSE);
}

static struct outcome *find_outcome(const struct case_result *result, const char *output)
{
    for (guint i = 0; i < result->outcomes->len; i++) {
        struct outcome *outcome = result->outcomes->pdata[i];
        if (strcmp(outcome->order, output) == 0)
            return outcome;
    }
    return NULL;
}

static void count_output(struct case_result *result, const char *output)
{
    struct outcome *outcome = find_outcome(result, output);
    if (outcome == NULL) {
        outcome = schema_new(&outcome_schema);
        outcome->order = g_strdup(output);
        g_ptr_array_add(result->outcomes, outcome);
    }
    outcome->count++;
}

static int most_frequent_first(const void *a, const void *b)
{
    const struct outcome *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->count < right->count) - (left->count > right->count);
}

static struct case_result *new_result(const char *path, const struct target *target)
{
    g_autofree char *file = text_quote(path), *loop = text_quote(target->spec.loop);
    g_autofree char *command = g_strdup_printf("loopcheck run %s --loop %s", file, loop);
    struct case_result *result = schema_new(&case_schema);
    result->loop = g_strdup(target->spec.label);
    result->suite = g_strdup("javascript");
    result->name = g_filename_display_basename(path);
    result->command = g_utf8_make_valid(command, -1);
    return result;
}

/* The verdict is that of the worst run. Each order is still the output, with its newlines. */
static struct case_result *repeat_script(const struct script_options *options,
                                         const struct target *target)
{
    struct case_result *result = new_result(options->path, target);
    const gint64 start = g_get_monotonic_time();
    bool is_worth_repeating = true;
    for (unsigned i = 0; i < options->times && is_worth_repeating; i++) {
        struct script_run run = script_run(target, options->path, false, options->time_limit);
        const enum verdict verdict = verdict_of(run.ending, SEVERITY_NONE);
        if (run.ending != ENDING_FAILED)
            count_output(result, run.output);
        if (verdict > result->verdict) {
            result->verdict = verdict;
            g_free(result->message);
            result->message = g_steal_pointer(&run.message);
        }
        is_worth_repeating = run.ending != ENDING_FAILED && run.ending != ENDING_TIMED_OUT;
        script_run_clear(&run);
    }
    result->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    g_ptr_array_sort(result->outcomes, most_frequent_first);
    return result;
}

static void print_order(FILE *out, const struct outcome *outcome)
{
    g_autofree char *order = join_lines(outcome->order);
    const bool is_cut = g_utf8_strlen(order, -1) > SHOWN_CHARACTERS;
    if (is_cut)
        *g_utf8_offset_to_pointer(order, SHOWN_CHARACTERS) = '\0';
    g_autofree char *line =
        g_strdup_printf("%" PRId64 "x  %s%s", outcome->count,
                        *outcome->order != '\0' ? order : "(nothing)", is_cut ? " ..." : "");
    print_indented(out, line);
}

static void print_orders(FILE *out, const struct target *target, const struct case_result *result)
{
    const guint count = result->outcomes->len;
    fprintf(out, "%s (%s %s): ", result->loop, target->description.name,
            target->description.version);
    if (result->verdict != VERDICT_PASS) {
        g_autofree char *verdict = painted_verdict(out, result);
        fprintf(out, "%s%s", verdict, count > 1 ? "; " : "\n");
    }
    if (count > 1)
        fprintf(out, "a race, with %u orders\n", count);
    else if (result->verdict == VERDICT_PASS)
        fputs("one order\n", out);
    for (guint i = 0; i < MIN(count, SHOWN_ORDERS); i++)
        print_order(out, result->outcomes->pdata[i]);
    if (count > SHOWN_ORDERS)
        fprintf(out, "    and %u more, which --json has\n", count - SHOWN_ORDERS);
    print_indented(out, result->message != NULL ? result->message : "");
}

/* Tracing takes time, which can decide a race with a timer. So the run that is shown is one whose
 * order also came without tracing, if there is such a run. */
static void print_trace(FILE *out, const struct script_options *options,
                        const struct target *target, const struct case_result *result)
{
    struct script_run run = {0};
    bool is_final = false, matches = false;
    for (int attempt = 0; attempt < TRACE_ATTEMPTS && !matches && !is_final; attempt++) {
        script_run_clear(&run);
        run = script_run(target, options->path, true, options->time_limit);
        matches = find_outcome(result, run.output) != NULL;
        is_final = run.ending != ENDING_COMPLETE;
    }
    print_indented(out, run.table != NULL ? run.table : "");
    if (run.message != NULL && result->message == NULL) {
        print_indented(out, "The traced run went wrong:");
        print_indented(out, run.message);
    } else if (!matches && !is_final) {
        print_indented(out, "No run without tracing printed this: the output depends on timing.");
    }
    script_run_clear(&run);
}

/* The length of the whole lines that the two outputs start with. */
static size_t shared_length(const char *one, const char *other)
{
    size_t shared = 0;
    for (size_t i = 0; one[i] != '\0' && one[i] == other[i]; i++)
        if (one[i] == '\n')
            shared = i + 1;
    return shared;
}

/* An output of one loop that another never gave, and the nearest that the other did give. */
struct disagreement {
    const struct case_result *loop, *other;
    const char *output, *nearest;
    size_t shared;
};

/* Replaces `earliest` if an output of `loop` leaves all of those of `other` sooner. */
static void find_disagreement(struct disagreement *earliest, const struct case_result *loop,
                              const struct case_result *other)
{
    for (guint i = 0; i < loop->outcomes->len; i++) {
        const char *output = ((const struct outcome *)loop->outcomes->pdata[i])->order;
        if (find_outcome(other, output) != NULL)
            continue;
        struct disagreement found = {loop, other, output, NULL, 0};
        for (guint j = 0; j < other->outcomes->len; j++) {
            const char *candidate = ((const struct outcome *)other->outcomes->pdata[j])->order;
            const size_t shared = shared_length(output, candidate);
            if (found.nearest == NULL || shared > found.shared) {
                found.nearest = candidate;
                found.shared = shared;
            }
        }
        if (found.nearest != NULL && (earliest->output == NULL || found.shared < earliest->shared))
            *earliest = found;
    }
}

static char *next_line_phrase(const char *rest)
{
    g_autofree char *line = g_strndup(rest, strcspn(rest, "\n"));
    if (g_utf8_strlen(line, -1) > SHOWN_CONTEXT)
        *g_utf8_offset_to_pointer(line, SHOWN_CONTEXT) = '\0';
    return *rest != '\0' ? g_strdup_printf("\"%s\"", line) : g_strdup("nothing");
}

static void print_disagreement(FILE *out, const struct disagreement *found)
{
    g_autofree char *lines = g_strndup(found->output, found->shared);
    g_autofree char *before = join_lines(lines);
    unsigned number = 1;
    for (const char *at = lines; *at != '\0'; at++)
        number += *at == '\n';
    const long excess = MAX(g_utf8_strlen(before, -1) - SHOWN_CONTEXT, 0);
    g_autofree char *one = next_line_phrase(found->output + found->shared);
    g_autofree char *other = next_line_phrase(found->nearest + found->shared);
    g_autoptr(GString) text = g_string_new(NULL);
    if (found->shared > 0)
        g_string_printf(text, "after: %s%s\n", excess > 0 ? "... " : "",
                        g_utf8_offset_to_pointer(before, excess));
    g_string_append_printf(text, "%s printed %s, which %s never did there\n%s printed %s",
                           found->loop->loop, one, found->other->loop, found->other->loop, other);
    fprintf(out, "%s and %s disagree at line %u of the output:\n", found->loop->loop,
            found->other->loop, number);
    print_indented(out, text->str);
}

/* Of the loops on which the program always ended well, each is compared with the first. */
static void print_comparison(FILE *out, const GPtrArray *cases)
{
    const struct case_result *first = NULL;
    for (guint i = 0; i < cases->len; i++) {
        const struct case_result *other = cases->pdata[i];
        if (other->verdict != VERDICT_PASS)
            continue;
        if (first == NULL) {
            first = other;
            continue;
        }
        struct disagreement found = {0};
        find_disagreement(&found, first, other);
        find_disagreement(&found, other, first);
        if (found.output != NULL)
            print_disagreement(out, &found);
        else
            fprintf(out, "%s and %s agree.\n", first->loop, other->loop);
    }
}

static void check_input(const char *path, const GPtrArray *targets)
{
    if (access(path, R_OK) != 0)
        cli_die(STATUS_USAGE, "cannot read %s: %s", path, g_strerror(errno));
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        cli_die(STATUS_USAGE, "cannot run %s: it is not a regular file", path);
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        if (!target_runs_scripts(target))
            cli_die(STATUS_USAGE, "%s cannot run JavaScript; use a runtime, such as --loop node",
                    target->spec.loop);
    }
}

static void join_orders(const struct case_result *result)
{
    for (guint i = 0; i < result->outcomes->len; i++) {
        struct outcome *outcome = result->outcomes->pdata[i];
        g_autofree char *output = outcome->order;
        outcome->order = join_lines(output);
    }
}

void run_script(FILE *out, const struct script_options *options, const GPtrArray *targets,
                struct results *results)
{
    check_input(options->path, targets);
    for (guint i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        struct case_result *result = repeat_script(options, target);
        g_ptr_array_add(results->cases, result);
        print_orders(out, target, result);
        if (options->wants_trace && !target_traces_scripts(target))
            print_indented(out, "This runtime cannot be traced.");
        else if (options->wants_trace && result->verdict != VERDICT_ERROR)
            print_trace(out, options, target, result);
        fflush(out);
    }
    print_comparison(out, results->cases);
    for (guint i = 0; i < results->cases->len; i++)
        join_orders(results->cases->pdata[i]);
}
