/* The summary of speed, on the page and in report.md. */
#include "results/report/page.h"

enum {
    FAILURES_SHOWN = 10,
    ROWS_SHOWN = 32,
};

static char *ranking_note(void)
{
    return g_strdup_printf(
        "Two loops are equal if the 95%% interval of their ratio lies within %.0f%% of 1. They "
        "differ if it excludes 1 and the ratio is past that margin. Anything else is too noisy to "
        "tell. Layered rows are not ranked.",
        100 * EQUAL_MARGIN);
}

static void add_leaders(struct page *page)
{
    table_to_html(leaders_table(page, true), page->html);
    struct table rest = leaders_table(page, false);
    const guint rows = table_rows(rest);
    if (rows > 0)
        markup_printf(page->html, "<details><summary>%u more workload%s</summary>\n", rows,
                      plural(rows));
    table_to_html(rest, page->html);
    if (rows > 0)
        g_string_append(page->html, "</details>");
    g_autofree char *note = ranking_note();
    markup_printf(page->html, "<p class=\"faint\">%s</p>\n", note);
}

void page_speed_summary(struct page *page)
{
    g_autofree char *headline = speed_headline(page);
    const bool compares = page->results->comparisons->len > 0;
    markup_printf(
        page->html,
        "<section class=\"winners\" id=\"winners\"><h2>%s</h2>\n<p class=\"headline\">%s</p>\n",
        compares ? "What changed" : "Which is fastest at what", headline);
    if (compares)
        table_to_html(comparisons_table(page->results), page->html);
    else if (page->sweeps->len > 0)
        add_leaders(page);
    g_string_append(page->html, "</section>\n");
}

static void add_rankings_markdown(GString *out, const struct page *page)
{
    struct table needs = needs_table(page);
    const bool has_needs = table_rows(needs) > 0;
    if (has_needs)
        g_string_append(out, "### Which loop for what\n\n");
    table_to_markdown(needs, out, ROWS_SHOWN);
    table_to_markdown(trade_offs_table(page), out, ROWS_SHOWN);

    g_autofree char *headline = speed_headline(page);
    markdown_paragraph(out, has_needs ? "### Workloads\n\n" : "", headline);
    table_to_markdown(leaders_table(page, true), out, ROWS_SHOWN);
    struct table rest = leaders_table(page, false);
    const guint rows = table_rows(rest);
    if (rows > 0)
        g_string_append_printf(out, "<details><summary>%u more workload%s</summary>\n\n", rows,
                               plural(rows));
    table_to_markdown(rest, out, ROWS_SHOWN);
    if (rows > 0)
        g_string_append(out, "</details>\n\n");
    g_autofree char *note = ranking_note();
    if (page->sweeps->len > 0)
        markdown_paragraph(out, "", note);
}

void speed_markdown(GString *out, const struct page *page)
{
    const struct results *results = page->results;
    g_string_append(out, "## Speed\n\n");
    if (results->comparisons->len > 0) {
        g_autofree char *headline = speed_headline(page);
        markdown_paragraph(out, "", headline);
        table_to_markdown(comparisons_table(results), out, ROWS_SHOWN);
    } else {
        add_rankings_markdown(out, page);
    }
    table_to_markdown(broken_workloads_table(results), out, FAILURES_SHOWN);
}
