/* report.md, which has to fit in a pull request's comment. */
#include "results/report/page.h"

enum {
    LOOPS_SHOWN = 16,
    FAILURES_SHOWN = 10,
    NOTICES_SHOWN = 8,
    RULES_SHOWN = 100,
};

static struct table tallies_table(const struct page *page)
{
    struct table table = TABLE("Loop", "Version", "Claims", ">Pass", ">Pass, layered", ">Differs",
                               ">Unsupported", ">Broken promises", ">Missed hardening",
                               ">By design", ">Unexpected", ">Rules never tested");
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        const struct loop_info *loop = matrix_loop(&page->matrix, i);
        const struct tally tally = tally_of(page->results, loop->loop);
        const unsigned counts[] = {tally.verdicts[VERDICT_PASS] - tally.layered_passes,
                                   tally.layered_passes,
                                   tally.verdicts[VERDICT_DIFFERS],
                                   tally.verdicts[VERDICT_UNSUPPORTED],
                                   tally.failures[FAILURE_PROMISE],
                                   tally.failures[FAILURE_HARDENING],
                                   tally.failures[FAILURE_BY_DESIGN],
                                   tally.unexpected,
                                   untested_count(page->results, loop)};
        table_add(table, "%s", loop->loop)->link = loop_anchor(loop->loop);
        table_add(table, "%s", loop->version);
        table_add(table, "%s", profile_names[loop->profile]);
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++)
            table_add(table, "%u", counts[j]);
    }
    return table;
}

/* Name by name, since a cell of a table would cut the list short. */
static void add_untested(GString *out, const struct page *page)
{
    unsigned listed = 0;
    for (guint i = 0; i < MIN(page->matrix.loops->len, LOOPS_SHOWN); i++) {
        const struct loop_info *loop = matrix_loop(&page->matrix, i);
        g_autofree char *list = untested_names(page->results, loop);
        if (list == NULL)
            continue;
        g_string_append(out, listed++ == 0 ? "## Rules never tested\n\n- " : "- ");
        markdown_append(out, loop->loop);
        g_auto(GStrv) names = g_strsplit(list, ", ", RULES_SHOWN);
        for (char **name = names; *name != NULL; name++)
            markdown_append(g_string_append(out, name == names ? ": " : ", "), *name);
        g_string_append_c(out, '\n');
    }
    if (listed > 0)
        g_string_append(
            out, "\nThe loop claims these rules, but no case about them was judged on it.\n\n");
}

static void add_section(GString *out, const char *heading, struct table table)
{
    if (table_rows(table) > 0)
        markdown_paragraph(out, "## ", heading);
    table_to_markdown(table, out, FAILURES_SHOWN);
}

static void add_behaviour(GString *out, const struct page *page)
{
    g_autofree char *headline = behaviour_headline(page);
    markdown_paragraph(out, "## Behaviour\n\n", headline);
    table_to_markdown(tallies_table(page), out, LOOPS_SHOWN);
    g_string_append(out,
                    "Each column but the last counts cases. " PROMISE_MEANING " " HARDENING_MEANING
                    " A failure by design is one that the library's manual describes, and an "
                    "unexpected one is not listed as known. "
                    "To differ is legal: it breaks only a rule that the loop does not claim. "
                    "In a layered pass, the harness supplied a part that the loop's adapter "
                    "lacks.\n\n");
    add_section(out, "Behaviour against the base", changes_table(page));
    add_section(out, mark_styles[MARK_UNEXPECTED].heading,
                failures_table(page->results, MARK_UNEXPECTED, FAILURE_NONE));
    for (const struct failure_section *at = failure_sections; at->heading != NULL; at++)
        add_section(out, at->heading, failures_table(page->results, at->mark, at->kind));
    add_untested(out, page);
    add_section(out, "Listed as known, but passing", listed_passes_table(page->results));
}

char *report_markdown(const struct page *page)
{
    const struct results *results = page->results;
    GString *out = g_string_new(NULL);
    g_autofree char *machine = machine_sentence(results);
    markdown_paragraph(out, "# loopcheck report\n\n", machine);
    for (guint i = 0; i < MIN(page->notices->len, NOTICES_SHOWN); i++)
        markdown_paragraph(out, "> ", page->notices->pdata[i]);
    if (disclosure(results) != NULL)
        markdown_paragraph(out, "", disclosure(results));
    if (results->cases->len > 0)
        add_behaviour(out, page);
    if (page->sweeps->len + results->comparisons->len + results->unmeasured->len > 0)
        speed_markdown(out, page);
    g_string_append(out, "[report.html](report.html#method) has the rest, and the method.\n");
    return g_string_free(out, FALSE);
}
