/* Each loop by itself: its failures and differences, grouped by cause. */
#include <string.h>

#include "results/report/causes.h"
#include "results/report/page.h"

static bool order_is_unexpected(const struct case_result *result)
{
    if (result->expected->len == 0 || result->outcomes->len != 1)
        return false;
    const struct outcome *outcome = result->outcomes->pdata[0];
    return !g_ptr_array_find_with_equal_func(result->expected, outcome->order, g_str_equal, NULL);
}

static void add_case(struct page *page, const struct case_result *result)
{
    g_autofree char *name = case_full_name(result);
    g_string_append(page->html, "<li>");
    markup_anchor(page->html, name, name);
    if (result->support == SUPPORT_LAYERED)
        g_string_append(page->html, " <small>(layered)</small>");
    if (order_is_unexpected(result)) {
        const struct outcome *outcome = result->outcomes->pdata[0];
        g_autofree char *expected = order_phrase(result->expected->pdata[0]);
        g_autofree char *observed = order_phrase(outcome->order);
        markup_printf(page->html,
                      "<br><small>expected</small> <code>%s</code><br><small>observed</small> "
                      "<code>%s</code>",
                      expected, observed);
    } else if (result->title != NULL) {
        markup_printf(page->html, "<br><small>%s</small>", result->title);
    }
    g_string_append(page->html, "</li>\n");
}

static void add_cause(struct page *page, const struct cause *cause)
{
    const struct case_result *example = cause->example;
    const struct rule *rule = results_rule(page->results, example->broken_rule);
    const bool is_about_rule =
        example->verdict == VERDICT_FAIL || example->verdict == VERDICT_DIFFERS;
    g_string_append(page->html, "<div class=\"cause\"><p>");
    if (example->broken_rule != NULL && (is_about_rule || example->known))
        markup_anchor(page->html, example->broken_rule, example->broken_rule);
    else
        markup_printf(page->html, "<b>%s</b>", verdict_names[example->verdict]);
    if (cause->kind == FAILURE_PROMISE || cause->kind == FAILURE_HARDENING)
        markup_printf(page->html, " (%s)", failure_kind_names[cause->kind]);
    markup_printf(page->html, ": %s",
                  is_about_rule && rule != NULL && !example->known ? rule->text
                                                                   : cause->description);
    if (example->known && example->known_link != NULL) {
        g_string_append_c(page->html, ' ');
        markup_link(page->html, example->known_link);
    }
    g_string_append(page->html, "</p><ul>\n");
    for (guint i = 0; i < cause->results->len; i++)
        add_case(page, cause->results->pdata[i]);
    g_string_append(page->html, "</ul></div>\n");
}

/* Returns how many causes there are. */
static guint add_causes(struct page *page, const char *loop, enum mark mark)
{
    g_autoptr(GPtrArray) causes = causes_of(page->results, loop, mark);
    if (causes->len > 0)
        markup_printf(page->html, "<h4>%s</h4>\n", mark_styles[mark].heading);
    for (guint i = 0; i < causes->len; i++)
        add_cause(page, causes->pdata[i]);
    return causes->len;
}

static void add_capabilities(struct page *page, const struct loop_info *loop, enum support support,
                             const char *introduction)
{
    unsigned count = 0;
    for (guint i = 0; i < loop->capabilities->len; i++) {
        const struct pair *pair = loop->capabilities->pdata[i];
        if (strcmp(pair->value, support_names[support]) != 0)
            continue;
        if (count++ == 0)
            markup_printf(page->html, "<p class=\"faint\">%s: %s", introduction, pair->key);
        else
            markup_printf(page->html, ", %s", pair->key);
    }
    if (count > 0)
        g_string_append(page->html, ".</p>\n");
}

static void add_loop(struct page *page, const struct loop_info *loop)
{
    g_autofree char *anchor = loop_anchor(loop->loop);
    g_autofree char *counts = tally_sentence(tally_of(page->results, loop->loop));
    g_string_append(page->html, "<details class=\"one-loop\"><summary>");
    page_loop(page, loop->loop);
    markup_printf(page->html, " <span class=\"faint\">%s: %s</span></summary>\n", loop->version,
                  counts);
    page_open_target(page, anchor);
    guint causes = 0;
    for (enum mark mark = MARK_UNEXPECTED; mark >= MARK_DIFFERS; mark--)
        causes += add_causes(page, loop->loop, mark);
    if (causes == 0)
        g_string_append(page->html, "<p>It passes every case that was judged on it.</p>\n");
    add_capabilities(page, loop, SUPPORT_LAYERED,
                     "The harness layers what this loop's adapter does not supply");
    add_capabilities(page, loop, SUPPORT_ABSENT,
                     "Cases are unsupported if they need one of these, which the adapter lacks");
    g_string_append(page->html, "</div></details>\n");
}

void page_loops(struct page *page)
{
    g_string_append(page->html, "<h3 id=\"loops\">Each loop's failures and differences</h3>\n");
    for (guint i = 0; i < page->matrix.loops->len; i++)
        add_loop(page, matrix_loop(&page->matrix, i));
}
