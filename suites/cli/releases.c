/* Which case changed at which release, as a page of Markdown. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "results/report/document/document.h"
#include "results/report/text.h"
#include "suites/cli/commands.h"

/* The rows of `results`, by case and then by loop. */
struct grid {
    const struct results *results;
    const GPtrArray *cases;
    guint columns;
};

static const struct case_result *cell_at(struct grid grid, guint row, guint column)
{
    return grid.results->cases->pdata[row * grid.columns + column];
}

static const struct loop_info *loop_at(struct grid grid, guint column)
{
    return grid.results->loops->pdata[column];
}

static bool follows_a_release(struct grid grid, guint column)
{
    return column > 0 && strcmp(loop_at(grid, column - 1)->name, loop_at(grid, column)->name) == 0;
}

static bool changed_at(struct grid grid, guint row, guint column)
{
    return follows_a_release(grid, column) &&
           change_in(grid.cases->pdata[row], cell_at(grid, row, column - 1),
                     cell_at(grid, row, column)) != 0;
}

static bool ever_changed(struct grid grid, guint row)
{
    for (guint column = 0; column < grid.columns; column++)
        if (changed_at(grid, row, column))
            return true;
    return false;
}

static const char *sign_of(struct grid grid, const struct case_result *result)
{
    static const char *const failures[FAILURE_KINDS] = {
        [FAILURE_PROMISE] = "■", [FAILURE_HARDENING] = "□", [FAILURE_BY_DESIGN] = "§"};
    static const char *const others[VERDICT_COUNT] = {[VERDICT_PASS] = "·",
                                                      [VERDICT_DIFFERS] = "○",
                                                      [VERDICT_UNSUPPORTED] = "",
                                                      [VERDICT_ERROR] = "?"};
    const enum failure_kind kind = failure_kind_of(grid.results, result);
    return kind != FAILURE_NONE ? failures[kind] : others[result->verdict];
}

/* Releases go by name and version, and never by label, which may hold a path. */
static void draw_grid(struct block *page, struct grid grid)
{
    struct block *legend = PARAGRAPH(page, NULL);
    struct block *table = TABLE(page, "Case");
    for (guint column = 0; column < grid.columns; column++)
        table_add_column(table, false, "%s %s", loop_at(grid, column)->name,
                         loop_at(grid, column)->version);
    for (guint row = 0; row < grid.cases->len; row++) {
        if (!ever_changed(grid, row))
            continue;
        cell_add(table, "%s", cell_at(grid, row, 0)->name);
        for (guint column = 0; column < grid.columns; column++)
            cell_add(table, "%s%s", changed_at(grid, row, column) ? "→" : "",
                     sign_of(grid, cell_at(grid, row, column)));
    }
    block_append(legend, "%s",
                 table->children->len == 1
                     ? "No case changed."
                     : "· pass, ○ differs, ■ broken promise, □ missed hardening, § fails "
                       "by design, ? could not be run, "
                       "empty: unsupported. " PROMISE_MEANING " " HARDENING_MEANING
                       " → marks a change from the release before. "
                       "Cases that never changed are left out.");
}

static void list_changes(struct block *section, struct grid grid)
{
    PARAGRAPH(section,
              "Each came after the release to its left above, and no later than the one named.");
    struct block *table = TABLE(section, "Release", "Case", "Change", "Rule", "Kind");
    for (guint column = 0; column < grid.columns; column++) {
        for (guint row = 0; row < grid.cases->len; row++) {
            if (!changed_at(grid, row, column))
                continue;
            const struct case_result *old = cell_at(grid, row, column - 1);
            const struct case_result *new = cell_at(grid, row, column);
            cell_add(table, "%s %s", loop_at(grid, column)->name, loop_at(grid, column)->version);
            cell_add(table, "%s/%s", new->suite, new->name);
            cell_add(table, "%s → %s", verdict_names[old->verdict], verdict_names[new->verdict]);
            cell_add(table, "%s", new->broken_rule ?: old->broken_rule ?: "");
            const struct case_result *failed = verdict_is_failure(new->verdict) ? new : old;
            cell_add(table, "%s", failure_kind_names[failure_kind_of(grid.results, failed)] ?: "");
        }
    }
}

static void count_verdicts(struct block *section, struct grid grid)
{
    struct block *table = TABLE(section, "Release", "Profile", ">pass", ">differs", ">unsupported",
                                ">broken promises", ">missed hardening", ">by design", ">error");
    for (guint column = 0; column < grid.columns; column++) {
        const struct loop_info *loop = loop_at(grid, column);
        const struct tally tally = tally_of(grid.results, loop->loop);
        cell_add(table, "%s %s", loop->name, loop->version);
        cell_add(table, "%s", profile_names[loop->profile]);
        for (enum verdict verdict = VERDICT_PASS; verdict <= VERDICT_UNSUPPORTED; verdict++)
            cell_add(table, "%u", tally.verdicts[verdict]);
        for (enum failure_kind kind = FAILURE_PROMISE; kind < FAILURE_KINDS; kind++)
            cell_add(table, "%u", tally.failures[kind]);
        cell_add(table, "%u", tally.verdicts[VERDICT_ERROR]);
    }
}

static char *page_for(struct grid grid)
{
    struct block *page = block_add(NULL, BLOCK_SECTION, "Behaviour by release");
    PARAGRAPH(page, "Written by <code>loopcheck releases</code> %s, from %u cases, on %.10s.",
              LOOPCHECK_VERSION, grid.cases->len, grid.results->machine->date);
    draw_grid(page, grid);
    list_changes(block_add(page, BLOCK_SECTION, "Changes"), grid);
    count_verdicts(block_add(page, BLOCK_SECTION, "All cases"), grid);
    document_finish(page);
    char *text = document_to_markdown(page, "");
    block_free(page);
    return text;
}

static guint first_with_name(const GPtrArray *targets, const struct target *target)
{
    guint i = 0;
    while (strcmp(((const struct target *)targets->pdata[i])->description.name,
                  target->description.name) != 0)
        i++;
    return i;
}

static int by_release(const void *a, const void *b, void *as_given)
{
    const struct target *left = *(void *const *)a, *right = *(void *const *)b;
    int order = (int)first_with_name(as_given, left) - (int)first_with_name(as_given, right);
    return order != 0 ? order : strverscmp(left->description.version, right->description.version);
}

/* The built-in list of known deviations says which failures are by design. */
static void mark_known(struct results *results, const GPtrArray *targets)
{
    struct known *known = known_new();
    for (guint i = 0; i < results->cases->len; i++) {
        const struct target *target = targets->pdata[i % targets->len];
        known_apply(known, &target->description, results->cases->pdata[i]);
    }
    known_free(known);
}

enum status command_releases(char **arguments)
{
    struct loop_options loops = {0};
    struct selection selection = {0};
    g_autofree char *path = NULL;
    const GOptionEntry entries[] = {
        LOOP_OPTIONS(loops),
        JOBS_OPTION(loops),
        SELECTION_OPTIONS(selection),
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &path, "Write the page there, not to standard output",
         "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) paths = cli_parse(
        arguments, "releases --loop L... [FILE|DIR]...",
        "Runs the cases on several releases, and draws in Markdown which case changed at which.\n"
        "Releases of one loop are put in order of version. True races do not count.\n\n"
        "Examples:\n"
        "  loopcheck releases --loop libuv@old/lib --loop libuv@new/lib --loop node --out page.md",
        entries, 0, G_MAXUINT);
    if (loops.loops == NULL || loops.loops[1] == NULL)
        cli_die(STATUS_USAGE, "releases takes two loops or more: --loop L --loop L");

    GError *error = NULL;
    files_check_writable(path, &error);
    cli_check(error);
    const struct run_options options = {.time_limit = time_limit_of(&loops)};
    g_autoptr(GPtrArray) cases = select_cases(&selection, paths);
    g_autoptr(GPtrArray) as_given = open_loops(&loops);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_ptr_array_extend(targets, as_given, NULL, NULL);
    g_ptr_array_sort_with_data(targets, by_release, as_given);
    struct results *results = start_results(targets);
    batch_run(results, cases, targets, &options, threads_of(&loops));
    mark_known(results, targets);

    g_autoptr(GPtrArray) files = files_new();
    files_add(files, path != NULL ? path : "-",
              page_for((struct grid){results, cases, targets->len}));
    files_write(files, &error);
    cli_check(error);

    /* Failures are what the page is about, so only a gap in it is an error. */
    enum status status = status_of(results) == STATUS_CANNOT_RUN ? STATUS_CANNOT_RUN : STATUS_OK;
    results_free(results);
    loop_options_clear(&loops);
    selection_clear(&selection);
    return status;
}
