#include "results/report/report.h"

#include "adapters/harness/common/files.h"
#include "results/report/page.h"

const struct mark_style mark_styles[MARK_COUNT] = {
    [MARK_NOT_RUN] = {"none", "·", "not run", NULL},
    [MARK_UNSUPPORTED] = {"unsupported", "–", "unsupported", NULL},
    [MARK_OTHER_RULE] = {"none", "○", "broke another rule", NULL},
    [MARK_PASS] = {"pass", "✓", "pass", NULL},
    [MARK_DIFFERS] = {"differs", "≠", "differs", "Legal differences from Node"},
    [MARK_BY_DESIGN] = {"by-design", "§", "fails by design", "Failures by design"},
    [MARK_KNOWN] = {"known", "!", "known failure", "Known failures"},
    [MARK_UNEXPECTED] = {"unexpected", "✗", "unexpected failure", "Unexpected failures"},
};

bool page_chart(struct page *page, struct plot *plot)
{
    return chart_set_draw(&page->charts, plot, page->html);
}

void page_loop(struct page *page, const char *loop)
{
    markup_printf(page->html, "<b class=\"loop\" style=\"--own:#%06X\">%s</b>",
                  look_of(page->results, loop).colour, loop);
}

void page_open_target(struct page *page, const char *id)
{
    markup_printf(page->html, "<div class=\"text\" id=\"%s\">", id);
}

char *loop_anchor(const char *loop)
{
    return g_strconcat("loop-", loop, NULL);
}

char *suite_anchor(const char *suite)
{
    return g_strconcat("suite-", suite, NULL);
}

static void add_head(struct page *page, bool has_cases, bool has_figures)
{
    g_string_append_printf(
        page->html,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>loopcheck report</title>\n<link rel=\"icon\" href=\"data:,\">\n"
        "<style>\n%s</style>\n</head>\n<body>\n<header><h1>loopcheck report</h1>\n"
        "<nav>%s%s<a href=\"#method\">Method</a></nav></header>\n<main>\n",
        files_built_in("results/report/report.css"),
        has_cases ? "<a href=\"#behaviour\">Behaviour</a> <a href=\"#rules\">Rules</a> "
                    "<a href=\"#cases\">Cases</a> "
                  : "",
        has_figures ? "<a href=\"#speed\">Speed</a> " : "");
    g_autofree char *machine = machine_sentence(page->results);
    markup_printf(page->html, "<p class=\"faint\">%s</p>\n", machine);
    if (disclosure(page->results) != NULL)
        markup_printf(page->html, "<p class=\"faint\">%s</p>\n", disclosure(page->results));
    for (guint i = 0; i < page->notices->len; i++)
        markup_printf(page->html, "<p class=\"notice\">%s</p>\n", (char *)page->notices->pdata[i]);
}

static char *report_html(struct page *page)
{
    const bool has_cases = page->results->cases->len > 0, has_figures = page->sweeps->len > 0;
    page->html = g_string_new(NULL);
    add_head(page, has_cases, has_figures);
    const gssize after_head = (gssize)page->html->len;
    page_summary(page);
    if (has_cases)
        page_behaviour(page);
    if (has_figures)
        page_speed(page);
    page_method(page);
    if (page->charts.error != NULL) {
        g_autoptr(GString) notice = g_string_new(NULL);
        markup_printf(notice, "<p class=\"notice\">Note: %s</p>\n", page->charts.error->message);
        g_string_insert(page->html, after_head, notice->str);
    }
    chart_set_add_definitions(&page->charts, page->html);
    g_string_append(page->html, "</main>\n</body>\n</html>\n");
    return g_string_free(g_steal_pointer(&page->html), FALSE);
}

GPtrArray *report_make(const struct report_input *input, GError **error)
{
    g_autoptr(GPtrArray) rankings = rankings_of(input->latest);
    struct page page = {.notices = input->notices,
                        .results = input->latest,
                        .trend = input->trend,
                        .matrix = matrix_of(input->latest),
                        .sweeps = sweeps_of(input->latest, rankings),
                        .charts = chart_set_new()};
    GPtrArray *files = g_ptr_array_ref(page.charts.files);
    files_add(files, "report.html", report_html(&page));
    files_add(files, "report.md", report_markdown(&page));
    if (page.charts.error != NULL)
        g_propagate_error(error, g_steal_pointer(&page.charts.error));
    chart_set_clear(&page.charts);
    g_ptr_array_unref(page.sweeps);
    matrix_clear(&page.matrix);
    return files;
}
