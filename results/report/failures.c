/* The tables of failures and changes, which report.html and report.md share. */
#include "results/report/causes.h"
#include "results/report/page.h"

static void add_loop_and_case(struct table table, const struct case_result *result, guint others)
{
    table_add(table, "%s", result->loop)->link = loop_anchor(result->loop);
    struct cell *name = table_take(table, case_full_name(result));
    name->link = case_full_name(result);
    if (others > 0)
        name->note = g_strdup_printf("and %u more with this cause", others);
}

const struct failure_section failure_sections[] = {
    {"Known failures: broken promises", MARK_KNOWN, FAILURE_PROMISE},
    {"Known failures: missed hardening", MARK_KNOWN, FAILURE_HARDENING},
    {"Failures by design", MARK_BY_DESIGN, FAILURE_BY_DESIGN},
    {0},
};

struct table failures_table(const struct results *results, enum mark mark, enum failure_kind only)
{
    struct table table = TABLE("Loop", "Case", "Verdict", "Why");
    g_autoptr(GPtrArray) causes = causes_of(results, NULL, mark);
    for (guint i = 0; i < causes->len; i++) {
        const struct cause *cause = causes->pdata[i];
        if (only != FAILURE_NONE && cause->kind != only)
            continue;
        const struct case_result *example = cause->example;
        add_loop_and_case(table, example, cause->results->len - 1);
        if (mark == MARK_UNEXPECTED)
            table_take(table, verdict_and_kind(results, example))->style = "alarm";
        else
            table_take(table, verdict_phrase(example));
        if (example->known && example->known_reason != NULL)
            table_add(table, "%s", example->known_reason)->note = g_strdup(example->known_link);
        else
            table_take(table, g_strdup(example->message))->note = g_strdup(example->command);
    }
    return table;
}

struct table listed_passes_table(const struct results *results)
{
    struct table table = TABLE("Loop", "Case", "Listed as");
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (result->verdict != VERDICT_PASS || result->known_reason == NULL)
            continue;
        add_loop_and_case(table, result, 0);
        table_add(table, "%s", result->known_reason)->note = g_strdup(result->known_link);
    }
    return table;
}

/* NULL unless the results hold the case, and the change made it fail. */
static const char *kind_after(const struct page *page, const struct case_row *row,
                              const struct case_change *change)
{
    for (guint i = 0; row != NULL && i < page->matrix.loops->len; i++)
        if (row->cells[i] != NULL && row->cells[i]->verdict == change->after &&
            g_str_equal(row->cells[i]->loop, change->loop))
            return failure_kind_names[failure_kind_of(page->results, row->cells[i])];
    return NULL;
}

static void add_change(struct table table, const struct page *page,
                       const struct case_change *change)
{
    const enum change_kind kind = change_kind_of(change);
    char *name = g_strjoin("/", change->suite, change->name, NULL);
    const struct case_row *row = matrix_case(&page->matrix, name);
    table_take(table, name)->link = row != NULL ? g_strdup(name) : NULL;
    struct cell *cell = table_add(table, "%s: %s → %s", change_kind_names[kind],
                                  verdict_names[change->before], verdict_names[change->after]);
    cell->style = kind == CASE_WORSE ? "alarm" : NULL;
    cell->note = g_strdup(kind_after(page, row, change));
    table_take(table, g_strdup(change->accepted ? change->reason : change->message));
}

struct table changes_table(const struct page *page)
{
    const GPtrArray *changes = page->results->changes;
    struct table table = TABLE("Case", "Change", "Why");
    for (enum change_kind kind = CASE_WORSE; kind < CHANGE_KINDS; kind++)
        for (guint i = 0; i < changes->len; i++)
            if (change_kind_of(changes->pdata[i]) == kind)
                add_change(table, page, changes->pdata[i]);
    return table;
}
