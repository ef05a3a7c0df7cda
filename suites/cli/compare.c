#include "results/format/failure.h"
#include "results/report/text.h"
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

static struct case_change *add_change(struct results *results, const struct case_result *base,
                                      const struct case_result *new, const struct deviation *listed)
{
    struct case_change *change = schema_new(&case_change_schema);
    *change = (struct case_change){
        .loop = g_strdup(new->loop),
        .base = g_strdup(base->loop),
        .suite = g_strdup(new->suite),
        .name = g_strdup(new->name),
        .before = base->verdict,
        .after = new->verdict,
        .message = g_strdup(new->message),
        .accepted = listed != NULL,
        .reason = listed != NULL ? g_strdup(listed->reason) : NULL,
    };
    g_ptr_array_add(results->changes, change);
    return change;
}

/* A case that fails on the base can still get worse, by failing in a further way. */
static bool has_new_failure(const struct case_result *base, const struct case_result *new)
{
    for (guint i = 0; i < new->failures->len; i++)
        if (!failures_have(base->failures, new->failures->pdata[i]))
            return true;
    return false;
}

/* An entry that accepts the change, if there is one for each failure that the base does not have.
 */
static const struct deviation *accepting_entry(const struct known *intended,
                                               const struct description *loop,
                                               const struct case_result *base,
                                               const struct case_result *new)
{
    if (new->failures->len == 0)
        return known_find(intended, loop, new,
                          &(struct failure){new->verdict, .rule = new->broken_rule});
    const struct deviation *entry = NULL;
    for (guint i = 0; i < new->failures->len; i++)
        if (!failures_have(base->failures, new->failures->pdata[i]) &&
            (entry = known_find(intended, loop, new, new->failures->pdata[i])) == NULL)
            return NULL;
    return entry;
}

/* Adds the changes to the results, and prints them. One that `intended` lists is accepted. */
static enum status find_changes(FILE *out, struct results *results, const GPtrArray *cases,
                                const struct known *intended, const struct description *loop)
{
    unsigned counts[CHANGE_KINDS] = {0}, errors = 0;
    for (guint i = 0; i < cases->len; i++) {
        const struct case_result *base = results->cases->pdata[2 * i];
        const struct case_result *new = results->cases->pdata[2 * i + 1];
        const int change = change_in(cases->pdata[i], base, new);
        if (base->verdict == VERDICT_ERROR || new->verdict == VERDICT_ERROR) {
            errors++;
            print_case(out, results, base->verdict == VERDICT_ERROR ? base : new);
        } else if (change != 0 || has_new_failure(base, new)) {
            const struct deviation *listed =
                change >= 0 ? accepting_entry(intended, loop, base, new) : NULL;
            const enum change_kind kind = change_kind_of(add_change(results, base, new, listed));
            counts[kind]++;
            fprintf(out, "%s: %s/%s: %s -> %s\n", change_kind_names[kind], new->suite, new->name,
                    verdict_names[base->verdict], verdict_names[new->verdict]);
            if (kind == CASE_WORSE)
                print_case(out, results, new);
        }
    }
    const struct loop_info *from = results->loops->pdata[0], *to = results->loops->pdata[1];
    results->base = g_strdup(from->loop);
    fprintf(out, "From %s (%s) to %s (%s): %u worse, %u better, %u the same", from->loop,
            from->version, to->loop, to->version, counts[CASE_WORSE], counts[CASE_BETTER],
            cases->len - results->changes->len - errors);
    if (counts[CASE_ACCEPTED] > 0)
        fprintf(out, ", %u accepted", counts[CASE_ACCEPTED]);
    if (errors > 0)
        fprintf(out, ", %u could not be run", errors);
    fputc('\n', out);
    if (errors > 0)
        return STATUS_CANNOT_RUN;
    return counts[CASE_WORSE] > 0 ? STATUS_FINDING : STATUS_OK;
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
    g_auto(GStrv) known_files = NULL;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        JOBS_OPTION(loops),
        SELECTION_OPTIONS(selection),
        {"known", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &known_files,
         "Accept the changes that this file of known deviations lists", "FILE"},
        JSON_OPTION(outputs.json),
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "compare --loop BASE --loop NEW [FILE|DIR]...",
        "Runs the cases on two builds, and exits with 1 if any got worse: also from pass to\n"
        "differs or unsupported, unless a file that you give with --known lists the case. The\n"
        "built-in list accepts nothing. True races do not count.\n\n"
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
    struct known *intended = known_empty();
    add_known_files(intended, known_files, selection.all, targets);
    struct results *results = start_results(targets);
    results->shard = g_strdup(selection.shard);
    batch_run(results, cases, targets, &options, threads_of(&loops));
    const struct target *new = targets->pdata[1];
    enum status status = find_changes(out, results, cases, intended, &new->description);
    write_outputs(&outputs, results, NULL);

    results_free(results);
    known_free(intended);
    loop_options_clear(&loops);
    selection_clear(&selection);
    outputs_clear(&outputs);
    return status;
}
