#include "suites/cli/commands.h"

/* A change between fail and timeout is no change. */
static enum verdict rank_of(const struct case_result *result)
{
    return result->verdict == VERDICT_TIMEOUT ? VERDICT_FAIL : result->verdict;
}

int change_in(const struct test_case *test_case, const struct case_result *base,
              const struct case_result *new)
{
    if (test_case->program->times > 1 && MAX(base->verdict, new->verdict) <= VERDICT_DIFFERS)
        return 0;
    return (int)rank_of(new) - (int)rank_of(base);
}

static enum status print_changes(FILE *out, const struct results *results, const GPtrArray *cases)
{
    unsigned worse = 0, better = 0, errors = 0;
    for (guint i = 0; i < cases->len; i++) {
        const struct case_result *base = results->cases->pdata[2 * i];
        const struct case_result *new = results->cases->pdata[2 * i + 1];
        int change = change_in(cases->pdata[i], base, new);
        if (base->verdict == VERDICT_ERROR || new->verdict == VERDICT_ERROR) {
            errors++;
            print_case(out, results, base->verdict == VERDICT_ERROR ? base : new);
        } else if (change != 0) {
            worse += change > 0;
            better += change < 0;
            fprintf(out, "%s: %s/%s: %s -> %s\n", change > 0 ? "worse" : "better", new->suite,
                    new->name, verdict_names[base->verdict], verdict_names[new->verdict]);
            if (change > 0)
                print_case(out, results, new);
        }
    }
    const struct loop_info *from = results->loops->pdata[0], *to = results->loops->pdata[1];
    fprintf(out, "From %s (%s) to %s (%s): %u worse, %u better, %u the same", from->loop,
            from->version, to->loop, to->version, worse, better,
            cases->len - worse - better - errors);
    if (errors > 0)
        fprintf(out, ", %u could not be run", errors);
    fputc('\n', out);
    return errors > 0 ? STATUS_CANNOT_RUN : worse > 0 ? STATUS_FINDING : STATUS_OK;
}

/* A loop may be compared with itself, and its two columns need two names. */
static void label_if_same(char **loops)
{
    if (!g_str_equal(loops[0], loops[1]))
        return;
    struct loop_spec spec;
    loop_spec_parse(loops[0], &spec);
    for (size_t i = 0; i < 2; i++) {
        g_free(loops[i]);
        loops[i] = g_strconcat(i == 0 ? "base=" : "new=", spec.loop, NULL);
    }
    loop_spec_clear(&spec);
}

enum status command_compare(char **arguments)
{
    struct loop_options loops = {0};
    struct selection selection = {0};
    struct outputs outputs = {0};
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),       JOBS_OPTION(loops),  SELECTION_OPTIONS(selection),
        JSON_OPTION(outputs.json), G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "compare --loop BASE --loop NEW [FILE|DIR]...",
        "Runs the cases on two builds, and exits with 1 if any got worse: also from pass to\n"
        "differs or unsupported, and also if it is a known deviation. True races do not count.\n\n"
        "  loopcheck compare --loop old=libuv@old/lib --loop new=libuv@new/lib\n"
        "  loopcheck compare --loop base/mine.so --loop ./mine.so --json changes.json",
        entries, 0, G_MAXUINT);
    if (loops.loops == NULL || g_strv_length(loops.loops) != 2)
        cli_die(STATUS_USAGE, "compare takes two loops: --loop BASE --loop NEW");
    label_if_same(loops.loops);

    FILE *out = prepare_outputs(&outputs);
    const struct run_options options = {.time_limit = time_limit_of(&loops), .wants_steps = true};
    g_autoptr(GPtrArray) cases = select_cases(&selection, paths);
    g_autoptr(GPtrArray) targets = open_loops(&loops);
    struct results *results = start_results(targets);
    results->shard = g_strdup(selection.shard);
    batch_run(results, cases, targets, &options, threads_of(&loops));
    enum status status = print_changes(out, results, cases);
    write_outputs(&outputs, results, NULL);

    results_free(results);
    loop_options_clear(&loops);
    selection_clear(&selection);
    outputs_clear(&outputs);
    return status;
}
