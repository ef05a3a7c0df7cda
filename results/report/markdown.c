/* report.md, which has to fit in a pull request's comment. */
#include "results/report/page.h"

enum {
    LOOPS_SHOWN = 16,
    FAILURES_SHOWN = 10,
    NOTICES_SHOWN = 8,
};

/* Takes over the text. */
static void add_paragraph(GString *out, const char *start, char *text)
{
    markdown_paragraph(out, start, text);
    g_free(text);
}

static struct table tallies_table(const struct page *page)
{
    struct table table = TABLE("Loop", "Version", "Claims", ">Pass", ">Pass, layered", ">Differs",
                               ">Unsupported", ">Known failures", ">Unexpected");
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        const struct loop_info *loop = page->matrix.loops->pdata[i];
        const struct tally tally = tally_of(page->results, loop->loop);
        const unsigned counts[] = {tally.verdicts[VERDICT_PASS] - tally.layered_passes,
                                   tally.layered_passes,
                                   tally.verdicts[VERDICT_DIFFERS],
                                   tally.verdicts[VERDICT_UNSUPPORTED],
                                   tally.known,
                                   tally.unexpected};
        table_add(table, "%s", loop->loop);
        table_add(table, "%s", loop->version);
        table_add(table, "%s", profile_names[loop->profile]);
        for (size_t j = 0; j < G_N_ELEMENTS(counts); j++)
            table_add(table, "%u", counts[j]);
    }
    return table;
}

static void add_behaviour(GString *out, const struct page *page)
{
    add_paragraph(out, "## Behaviour\n\n", behaviour_headline(page));
    table_to_markdown(tallies_table(page), out, LOOPS_SHOWN);
    g_string_append(out,
                    "To differ is legal: it breaks only a rule that the loop does not claim. "
                    "In a layered pass, the harness supplied a part that the library lacks.\n\n");
    struct table failures = failures_table(page->results);
    if (table_rows(failures) > 0)
        g_string_append(out, "## Failures and known deviations\n\n");
    table_to_markdown(failures, out, FAILURES_SHOWN);
}

char *report_markdown(const struct page *page)
{
    const struct results *results = page->results;
    GString *out = g_string_new(NULL);
    add_paragraph(out, "# loopcheck report\n\n", machine_sentence(results));
    for (guint i = 0; i < MIN(page->runs->notices->len, NOTICES_SHOWN); i++)
        add_paragraph(out, "> ", g_strdup(page->runs->notices->pdata[i]));
    if (results->cases->len > 0)
        add_behaviour(out, page);
    if (page->sweeps->len + results->comparisons->len + results->unmeasured->len > 0)
        speed_markdown(out, page);
    g_string_append(out, "report.html has the rest, and the method.\n");
    return g_string_free(out, FALSE);
}
