#include "suites/cli/script.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "adapters/harness/common/text.h"
#include "suites/run/script.h"

enum {
    TRACES_FOR_EACH_RUN = 20, /* at most; tracing can make an order much rarer than it was */
    MOST_TRACES = 1000,
    MOST_MISSES = 10, /* traced runs in a row whose orders never came without tracing */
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

static bool is_worth_repeating(const struct script_run *run)
{
    return run->ending != ENDING_FAILED && run->ending != ENDING_TIMED_OUT;
}

/* The verdict is that of the worst run. Each order is still the output, with its newlines. */
static struct case_result *repeat_script(const struct script_options *options,
                                         const struct target *target)
{
    struct case_result *result = new_result(options->path, target);
    const gint64 start = g_get_monotonic_time();
    bool goes_on = true;
    for (unsigned i = 0; i < options->times && goes_on; i++) {
        struct script_run run = script_run(target, options->path, false, options->time_limit);
        const enum verdict verdict = verdict_of(run.ending, SEVERITY_NONE);
        if (run.ending != ENDING_FAILED)
            count_output(result, run.output);
        if (verdict > result->verdict) {
            result->verdict = verdict;
            g_free(result->message);
            result->message = g_steal_pointer(&run.message);
        }
        goes_on = is_worth_repeating(&run);
        script_run_clear(&run);
    }
    result->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    g_ptr_array_sort(result->outcomes, most_frequent_first);
    return result;
}

static char *shown_order(const struct outcome *outcome, long most_characters)
{
    if (*outcome->order == '\0')
        return g_strdup("(nothing)");
    g_autofree char *order = join_lines(outcome->order);
    const bool is_cut = g_utf8_strlen(order, -1) > most_characters;
    if (is_cut)
        *g_utf8_offset_to_pointer(order, most_characters) = '\0';
    return g_strconcat(order, is_cut ? " ..." : "", NULL);
}

static void print_order(FILE *out, const struct outcome *outcome)
{
    g_autofree char *order = shown_order(outcome, SHOWN_CHARACTERS);
    g_autofree char *line = g_strdup_printf("%" PRId64 "x  %s", outcome->count, order);
    print_indented(out, line);
}

static void print_orders(FILE *out, const struct target *target, const struct case_result *result,
                         unsigned times)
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
        fputs(times > 1 ? "one order\n" : "one run\n", out);
    for (guint i = 0; i < MIN(count, SHOWN_ORDERS); i++)
        print_order(out, result->outcomes->pdata[i]);
    if (count > SHOWN_ORDERS)
        fprintf(out, "    and %u more, which --json has\n", count - SHOWN_ORDERS);
    print_indented(out, result->message != NULL ? result->message : "");
}

/* Tracing takes time, which can decide a race with a timer. So the program is traced again and
 * again, and each order that came without tracing gets the first trace that printed the same. */
struct traces {
    char *tables[SHOWN_ORDERS]; /* by the index of the order; NULL if it has none */
    guint wanted, found;
    unsigned runs;
    struct script_run last;
};

/* Whether the last run printed an order that also came without tracing. */
static bool keep_trace(struct traces *traces, const struct case_result *result)
{
    guint index;
    if (!g_ptr_array_find(result->outcomes, find_outcome(result, traces->last.output), &index))
        return false;
    if (index < traces->wanted && traces->tables[index] == NULL) {
        traces->tables[index] = g_strdup(traces->last.table);
        traces->found++;
    }
    return true;
}

static bool only_tracing_went_wrong(const struct traces *traces, const struct case_result *result)
{
    return traces->last.message != NULL && (result->message == NULL || traces->last.table == NULL);
}

static struct traces collect_traces(const struct script_options *options,
                                    const struct target *target, const struct case_result *result)
{
    struct traces traces = {.wanted = MIN(result->outcomes->len, SHOWN_ORDERS)};
    const unsigned most_runs = MIN(TRACES_FOR_EACH_RUN * options->times, MOST_TRACES);
    unsigned misses = 0;
    while (traces.found < traces.wanted && traces.runs < most_runs && misses < MOST_MISSES) {
        script_run_clear(&traces.last);
        traces.last = script_run(target, options->path, true, options->time_limit);
        traces.runs++;
        if (only_tracing_went_wrong(&traces, result))
            break;
        misses = keep_trace(&traces, result) ? 0 : misses + 1;
        if (!is_worth_repeating(&traces.last))
            break;
    }
    return traces;
}

static void print_trace_of(FILE *out, const struct outcome *outcome, const struct traces *traces,
                           guint index)
{
    g_autofree char *order = shown_order(outcome, SHOWN_CONTEXT);
    const char *table = traces->tables[index];
    g_autofree char *heading =
        table != NULL ? g_strdup_printf("The trace of: %s", order)
                      : g_strdup_printf("No trace of: %s\nNone of %u traced runs printed that. "
                                        "Tracing takes time, which can decide a race.",
                                        order, traces->runs);
    if (traces->wanted > 1)
        print_indented(out, heading);
    print_indented(out, table != NULL ? table : "");
}

static void print_traces(FILE *out, const struct script_options *options,
                         const struct target *target, const struct case_result *result)
{
    struct traces traces = collect_traces(options, target, result);
    const bool went_wrong = only_tracing_went_wrong(&traces, result);
    for (guint i = 0; i < traces.wanted && traces.found > 0; i++)
        print_trace_of(out, result->outcomes->pdata[i], &traces, i);
    if (went_wrong) {
        print_indented(out, "A traced run went wrong:");
        print_indented(out, traces.last.message);
    }
    if (went_wrong || traces.found == 0)
        print_indented(out, traces.last.table != NULL ? traces.last.table : "");
    if (traces.found == 0 && traces.last.ending == ENDING_COMPLETE)
        print_indented(out, "No run without tracing printed this: the output depends on timing.");

    for (guint i = 0; i < traces.wanted; i++)
        g_free(traces.tables[i]);
    script_run_clear(&traces.last);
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

static bool has_a_pass(const GPtrArray *cases)
{
    for (guint i = 0; i < cases->len; i++)
        if (((const struct case_result *)cases->pdata[i])->verdict == VERDICT_PASS)
            return true;
    return false;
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
        print_orders(out, target, result, options->times);
        if (options->wants_trace && !target_traces_scripts(target))
            print_indented(out, "This runtime cannot be traced.");
        else if (options->wants_trace && result->verdict != VERDICT_ERROR)
            print_traces(out, options, target, result);
        fflush(out);
    }
    print_comparison(out, results->cases);
    if (options->times == 1 && has_a_pass(results->cases))
        fputs("One run proves nothing about races: --times 100 looks for other orders.\n", out);
    for (guint i = 0; i < results->cases->len; i++)
        join_orders(results->cases->pdata[i]);
}
