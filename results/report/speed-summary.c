/* The summary of speed, on the page and in report.md. */
#include "results/report/page.h"

enum {
    LOOPS_SHOWN = 16,
    FAILURES_SHOWN = 10,
    WORKLOADS_SHOWN = 32,
};

struct table broken_workloads_table(const struct results *results)
{
    struct table table = TABLE("No figure for", "Loop", "Why");
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        if (row->verdict == VERDICT_UNSUPPORTED || row->metric != NULL)
            continue;
        g_autofree char *size = count_phrase(row->size);
        table_add(table, "%s, size %s", row->workload, size);
        table_add(table, "%s", row->loop);
        table_add(table, "%s: %s", verdict_names[row->verdict], row->message);
    }
    return table;
}

void page_speed_summary(struct page *page)
{
    g_autofree char *headline = speed_headline(page);
    const bool compares = page->results->comparisons->len > 0;
    markup_printf(
        page->html,
        "<section class=\"winners\" id=\"winners\"><h2>%s</h2>\n<p class=\"headline\">%s</p>\n",
        compares ? "What changed" : "Which is fastest at what", headline);
    if (!compares) {
        g_string_append(page->html, "<div class=\"places\">");
        table_to_html(places_table(page), page->html);
        g_string_append(page->html, "</div>\n");
    }
    table_to_html(compares ? comparisons_table(page->results) : winners_table(page, true),
                  page->html);
    if (!compares && page->sweeps->len > 0) {
        struct table rest = winners_table(page, false);
        const guint rows = table_rows(rest);
        if (rows > 0)
            g_string_append_printf(page->html,
                                   "<details><summary>%u more without a winner</summary>\n", rows);
        table_to_html(rest, page->html);
        g_string_append_printf(page->html, "%s<p class=\"faint\">%s</p>\n",
                               rows > 0 ? "</details>" : "", RANKING_NOTE);
    }
    g_string_append(page->html, "</section>\n");
}

void speed_markdown(GString *out, const struct page *page)
{
    const struct results *results = page->results;
    const bool compares = results->comparisons->len > 0;
    g_autofree char *headline = speed_headline(page);
    markdown_paragraph(out, "## Speed\n\n", headline);
    if (!compares)
        table_to_markdown(places_table(page), out, LOOPS_SHOWN);
    table_to_markdown(compares ? comparisons_table(results) : winners_table(page, true), out,
                      WORKLOADS_SHOWN);
    if (!compares && page->sweeps->len > 0) {
        struct table rest = winners_table(page, false);
        const guint rows = table_rows(rest);
        if (rows > 0)
            g_string_append_printf(out, "<details><summary>%u more without a winner</summary>\n\n",
                                   rows);
        table_to_markdown(rest, out, WORKLOADS_SHOWN);
        g_string_append_printf(out, "%s%s\n\n", rows > 0 ? "</details>\n\n" : "", RANKING_NOTE);
    }
    table_to_markdown(broken_workloads_table(results), out, FAILURES_SHOWN);
}
