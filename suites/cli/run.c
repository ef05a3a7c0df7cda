#include <inttypes.h>

#include "results/report/text.h"
#include "suites/cli/commands.h"
#include "suites/cli/script.h"
#include "suites/run/schedule_text.h"
#include "suites/run/script.h"

static void print_result(FILE *out, const struct results *results, const struct case_result *result)
{
    const struct loop_info *loop = results_loop(results, result->loop);
    g_autofree char *verdict = painted_verdict(out, result);
    fprintf(out, "%s (%s %s, profile %s): %s\n", loop->loop, loop->name, loop->version,
            profile_names[loop->profile], verdict);
    for (guint i = 0; i < result->outcomes->len; i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        g_autofree char *line =
            g_strdup_printf("%" PRId64 "x  %s", outcome->count,
                            *outcome->order != '\0' ? outcome->order : "(nothing)");
        print_indented(out, line);
    }

    /* The orders have been shown, and whole. */
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct case_result rest = *result;
    rest.outcomes = none;
    if (result->verdict == VERDICT_PASS || result->verdict == VERDICT_UNSUPPORTED) {
        rest.expected = none;
        rest.command = NULL;
    }
    g_autofree char *explanation = case_explanation(results, &rest);
    print_indented(out, explanation);
}

/* What the user asked of `run`. */
struct run_request {
    const char *path;
    struct loop_options *loops;
    const char *times, *schedule;
    bool wants_trace;
};

static struct results *run_scenario(FILE *out, const struct run_request *request)
{
    GError *error = NULL;
    struct schedule schedule;
    if (request->schedule != NULL)
        schedule_parse(request->schedule, &schedule, &error);
    cli_check(error);
    const struct run_options options = {time_limit_of(request->loops),
                                        .inherits_pool = true,
                                        .wants_trace = request->wants_trace,
                                        .wants_steps = true,
                                        .preempts_twice = preempts_twice(request->loops),
                                        .schedule = request->schedule != NULL ? &schedule : NULL};
    struct test_case *test_case = case_open(request->path, &error);
    cli_check(error);
    if (request->schedule != NULL && program_count(test_case->program, OP_RACE) == 0)
        cli_die(STATUS_USAGE, "--schedule is for a scenario that has a `race`");
    unsigned times = (unsigned)cli_number("--times", request->times, 1, TIMES_LIMIT,
                                          MAX(test_case->program->times, 1));
    g_autoptr(GPtrArray) targets = open_loops(request->loops);

    /* One at a time, so that a race is not tilted by the other runs. */
    struct results *results = start_results(targets);
    for (guint i = 0; i < targets->len; i++) {
        g_autofree char *trace = NULL;
        struct case_result *result =
            batch_repeat(test_case, targets->pdata[i], &options, times, &trace);
        g_ptr_array_add(results->cases, result);
        print_result(out, results, result);
        print_indented(out, trace != NULL ? trace : "");
        fflush(out);
    }
    case_free(test_case);
    return results;
}

static struct results *run_javascript(FILE *out, const struct run_request *request)
{
    const struct script_options options = {
        .path = request->path,
        .times = (unsigned)cli_number("--times", request->times, 1, TIMES_LIMIT, 1),
        .time_limit = time_limit_of(request->loops),
        .wants_trace = request->wants_trace,
    };
    if (request->schedule != NULL)
        cli_die(STATUS_USAGE, "--schedule is for a scenario that has a `race`");
    if (request->loops->profile != NULL)
        cli_die(STATUS_USAGE, "--profile is for scenarios: a JavaScript program is not judged");
    if (g_strcmp0(request->loops->clock, "simulated") == 0)
        cli_die(STATUS_USAGE, "a JavaScript program runs only on the real clock");
    if (request->loops->loops == NULL)
        request->loops->loops = g_strdupv((char *[]){"node", NULL});
    g_autoptr(GPtrArray) targets = open_loops(request->loops);
    struct results *results = start_results(targets);
    run_script(out, &options, targets, results);
    return results;
}

enum status command_run(char **arguments)
{
    struct loop_options loops = {0};
    struct outputs outputs = {0};
    g_autofree char *times_text = NULL, *schedule = NULL;
    gboolean wants_trace = FALSE;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        WRAP_OPTION(loops),
        {"times", 0, 0, G_OPTION_ARG_STRING, &times_text, "Run it this often on each loop", "N"},
        {"trace", 0, 0, G_OPTION_ARG_NONE, &wants_trace, "Show the worst run as a table", NULL},
        PREEMPTIONS_OPTION(loops),
        {"schedule", 0, 0, G_OPTION_ARG_STRING, &schedule,
         "Repeat one schedule of a race, as its failure prints it", "TEXT"},
        JSON_OPTION(outputs.json),
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "run FILE|SUITE/CASE",
        "Runs one scenario or built-in case, judges each run, and prints every order that came\n"
        "and how often. A FILE of - is standard input.\n\n"
        "A FILE that ends in .js, .mjs or .cjs runs unchanged and with your rights, by default on\n"
        "node. It is not judged, and an order is the lines that it printed.\n\n"
        "  loopcheck run quiz.js --loop node --loop bun --times 50\n"
        "  loopcheck run race.loop --loop libuv --loop node --times 100\n"
        "  echo 'timeout 0 a; immediate b' | loopcheck run - --loop phaseloop --trace\n"
        "  loopcheck run crash.loop --loop ./mine.so --wrap 'gdb -q --args'",
        entries, 1, 1);

    FILE *out = prepare_outputs(&outputs);
    const struct run_request request = {paths[0], &loops, times_text, schedule, wants_trace};
    struct results *results =
        is_script_path(paths[0]) ? run_javascript(out, &request) : run_scenario(out, &request);
    write_outputs(&outputs, results, NULL);

    enum status status = status_of(results);
    results_free(results);
    loop_options_clear(&loops);
    outputs_clear(&outputs);
    return status;
}
