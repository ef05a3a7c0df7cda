#include "results/report/report.h"

#include "adapters/harness/common/files.h"
#include "results/report/page.h"

const struct mark_look mark_looks[MARK_COUNT] = {
    [MARK_NOT_RUN] = {"none", "·", "not run"},
    [MARK_UNSUPPORTED] = {"unsupported", "–", "unsupported"},
    [MARK_OTHER_RULE] = {"none", "○", "broke another rule"},
    [MARK_PASS] = {"pass", "✓", "pass"},
    [MARK_DIFFERS] = {"differs", "≠", "differs"},
    [MARK_KNOWN] = {"known", "!", "known failure"},
    [MARK_UNEXPECTED] = {"unexpected", "✗", "unexpected failure"},
};

bool page_chart(struct page *page, struct plot *plot)
{
    return gallery_show(&page->gallery, plot, page->html);
}

void page_loop(struct page *page, const char *loop)
{
    markup_printf(page->html, "<b class=\"loop\" style=\"--own:#%06X\">%s</b>",
                  look_of(page->results, loop).colour, loop);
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
        has_cases ? "<a href=\"#behaviour\">Behaviour</a> " : "",
        has_figures ? "<a href=\"#speed\">Speed</a> " : "");
    g_autofree char *machine = machine_sentence(page->results);
    markup_printf(page->html, "<p class=\"faint\">%s</p>\n", machine);
    for (guint i = 0; i < page->runs->notices->len; i++)
        markup_printf(page->html, "<p class=\"notice\">%s</p>\n",
                      (char *)page->runs->notices->pdata[i]);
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
    if (page->gallery.error != NULL) {
        g_autoptr(GString) notice = g_string_new(NULL);
        markup_printf(notice, "<p class=\"notice\">Note: %s</p>\n", page->gallery.error->message);
        g_string_insert(page->html, after_head, notice->str);
    }
    gallery_add_shapes(&page->gallery, page->html);
    g_string_append(page->html, "</main>\n</body>\n</html>\n");
    return g_string_free(g_steal_pointer(&page->html), FALSE);
}

GPtrArray *report_make(const struct runs *runs, GError **error)
{
    g_autoptr(GPtrArray) rankings = rankings_of(runs->latest);
    struct page page = {.runs = runs,
                        .results = runs->latest,
                        .trend = runs->trend,
                        .matrix = matrix_of(runs->latest),
                        .sweeps = sweeps_of(runs->latest, rankings),
                        .gallery = gallery_new()};
    GPtrArray *files = g_ptr_array_ref(page.gallery.files);
    files_add(files, "report.html", report_html(&page));
    files_add(files, "report.md", report_markdown(&page));
    if (page.gallery.error != NULL)
        g_propagate_error(error, g_steal_pointer(&page.gallery.error));
    gallery_clear(&page.gallery);
    g_ptr_array_unref(page.sweeps);
    matrix_clear(&page.matrix);
    return files;
}
