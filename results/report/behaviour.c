/* The section on behaviour, and its two matrices: rules by loops, and cases by loops. */
#include "results/report/page.h"

enum {
    RACES_DRAWN = 24,
    FEW_LOOPS = 4, /* whose names fit side by side on a phone */
};

/* Such as "✓ 5+7L", or only "✓ L" for a single case. */
static void add_cell(struct page *page, guint column, struct worst_mark worst, bool shows_counts)
{
    const struct mark_style *style = &mark_styles[worst.mark];
    if (worst.mark < MARK_PASS)
        worst.native = worst.layered = 0;
    markup_printf(page->html, "<span class=\"%s%s\" title=\"%s: %s\">%s", style->class,
                  worst.layered > 0 && worst.native == 0 ? " layered" : "",
                  matrix_loop(&page->matrix, column)->loop, style->meaning, style->sign);
    if (shows_counts && worst.native > 0 && worst.layered > 0)
        markup_printf(page->html, " <small>%u+<wbr>%uL</small>", worst.native, worst.layered);
    else if (shows_counts && worst.native + worst.layered > 0)
        markup_printf(page->html, " <small>%u%s</small>", worst.native + worst.layered,
                      worst.layered > 0 ? "L" : "");
    else if (worst.layered > 0)
        g_string_append(page->html, " <small>L</small>");
    g_string_append(page->html, "</span>");
}

static void add_case_cells(struct page *page, const struct case_row *row, const char *rule)
{
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        const struct case_result *result = row->cells[i];
        const bool layered = result != NULL && result->support == SUPPORT_LAYERED;
        add_cell(page, i, (struct worst_mark){mark_of(result, rule), !layered, layered}, false);
    }
}

/* The class by which the filter hides a row. */
static const char *agreement(bool disagrees)
{
    return disagrees ? "" : " agreed";
}

/* Under a rule, a case is a link to its one full entry, which is under its suite. */
static void add_case_link(struct page *page, const struct case_row *row, const char *rule)
{
    g_autofree char *href = anchor_href(row->name);
    markup_printf(page->html, "<a class=\"row%s\" href=\"%s\"><b>%s</b>",
                  agreement(case_disagrees(&page->matrix, row, rule)), href, row->name);
    add_case_cells(page, row, rule);
    g_string_append(page->html, "</a>\n");
}

static void add_case(struct page *page, const struct case_row *row)
{
    markup_printf(page->html, "<details class=\"case%s\"><summary class=\"row\"><b>%s</b>",
                  agreement(case_disagrees(&page->matrix, row, NULL)), row->first->name);
    add_case_cells(page, row, NULL);
    g_string_append(page->html, "</summary>\n");
    page_case(page, row);
    g_string_append(page->html, "</details>\n");
}

static void open_group(struct page *page, const struct case_group *group, const char *class)
{
    markup_printf(page->html, "<details class=\"group %s%s\"><summary class=\"row\"><b>%s", class,
                  agreement(group_disagrees(&page->matrix, group)),
                  group->name != NULL ? group->name : "Cases that name no rule");
    if (group->rule != NULL)
        markup_printf(page->html, " <small>%s, %s<q>%s</q></small>",
                      profile_names[group->rule->profile], rule_kind(group->rule),
                      group->rule->text);
    g_string_append(page->html, "</b>");
    for (guint i = 0; i < page->matrix.loops->len; i++)
        add_cell(page, i, worst_mark_of(group, i), true);
    g_string_append(page->html, "</summary>\n");
}

static void add_rule_text(struct page *page, const struct case_group *group)
{
    const struct rule *rule = group->rule;
    page_open_target(page, group->rule_id);
    if (rule != NULL)
        markup_printf(page->html, "<p>%s</p><p class=\"faint\">%s</p>", rule->text,
                      rule_kind_meaning(rule));
    if (rule != NULL && rule->reason != NULL)
        markup_printf(page->html, "<p class=\"faint\">Why: %s</p>", rule->reason);
    if (rule != NULL && rule->source != NULL)
        markup_printf(page->html, "<p class=\"faint\">Source: %s</p>", rule->source);
    g_string_append(page->html, "</div>\n");
}

static void add_rule(struct page *page, const struct case_group *group)
{
    open_group(page, group, "rule");
    if (group->rule_id != NULL)
        add_rule_text(page, group);
    for (guint i = 0; i < group->cases->len; i++)
        if (case_disagrees(&page->matrix, group->cases->pdata[i], group->rule_id))
            add_case_link(page, group->cases->pdata[i], group->rule_id);
    for (guint i = 0; i < group->cases->len; i++)
        if (!case_disagrees(&page->matrix, group->cases->pdata[i], group->rule_id))
            add_case_link(page, group->cases->pdata[i], group->rule_id);
    g_string_append(page->html, "</details>\n");
}

static void add_suite(struct page *page, const struct case_group *suite)
{
    g_autofree char *anchor = suite_anchor(suite->name);
    open_group(page, suite, "suite");
    markup_printf(page->html, "<div id=\"%s\">\n", anchor);
    for (guint i = 0; i < suite->cases->len; i++)
        add_case(page, suite->cases->pdata[i]);
    g_string_append(page->html, "</div></details>\n");
}

static void add_matrix(struct page *page, const char *heading, const GPtrArray *groups,
                       void (*add_group)(struct page *, const struct case_group *))
{
    const GPtrArray *loops = page->matrix.loops;
    markup_printf(
        page->html,
        "<div class=\"matrix%s\" style=\"--loops:%u\">\n<div class=\"row head\"><b>%s</b>",
        loops->len > FEW_LOOPS ? " many" : "", loops->len, heading);
    for (guint i = 0; i < loops->len; i++) {
        g_string_append(page->html, "<span>");
        page_loop(page, matrix_loop(&page->matrix, i)->loop);
        g_string_append(page->html, "</span>");
    }
    g_string_append(page->html, "</div>\n");
    for (guint i = 0; i < groups->len; i++)
        add_group(page, groups->pdata[i]);
    g_string_append(page->html, "</div>\n");
}

static void add_legend(struct page *page)
{
    g_string_append(page->html, "<p class=\"legend\">");
    for (enum mark mark = MARK_NOT_RUN; mark < MARK_COUNT; mark++)
        markup_printf(page->html, "<span class=\"chip %s\">%s %s</span> ", mark_styles[mark].class,
                      mark_styles[mark].sign, mark_styles[mark].meaning);
    g_string_append(page->html, "<span class=\"chip pass layered\">L layered</span></p>\n");
}

static void add_matrices(struct page *page)
{
    const struct matrix *matrix = &page->matrix;
    unsigned disagreements = 0;
    for (guint i = 0; i < matrix->rules->len; i++)
        disagreements += group_disagrees(matrix, matrix->rules->pdata[i]);
    g_string_append(page->html,
                    "<h3 id=\"rules\">Rules</h3>\n<p>A cell shows a loop's worst verdict, and in "
                    "how many cases: 5+7L is five native cases and seven layered ones. Open a row "
                    "for the rule and its cases.</p>\n");
    add_legend(page);
    markup_printf(page->html,
                  "<input type=\"checkbox\" id=\"filter\"><label for=\"filter\">Only where loops "
                  "disagree (%u of %u rules)</label>\n",
                  disagreements, matrix->rules->len);
    add_matrix(page, "Rule", matrix->rules, add_rule);
    g_string_append(page->html, "<h3 id=\"cases\">Cases</h3>\n<p>Open a suite for its cases, and "
                                "a case for its scenario and what each loop did.</p>\n");
    add_matrix(page, "Suite", matrix->suites, add_suite);
}

/* Puts a heading ahead of the charts that were added since `start`, if there are any. */
static void wrap_charts(struct page *page, gsize start, const char *heading)
{
    if (page->html->len == start)
        return;
    g_autofree char *opening = g_strconcat(heading, "<div class=\"charts\">\n", NULL);
    g_string_insert(page->html, (gssize)start, opening);
    g_string_append(page->html, "</div>\n");
}

static void add_charts(struct page *page)
{
    const struct matrix *matrix = &page->matrix;
    gsize start = page->html->len;
    for (guint i = 0, drawn = 0; i < matrix->cases->len && drawn < RACES_DRAWN; i++)
        drawn += page_chart(page, chart_race(page->results, matrix, matrix->cases->pdata[i]));
    wrap_charts(page, start,
                "<h3 id=\"races\">Races</h3>\n<p>These cases have several legal orders, so each "
                "ran many times.</p>\n");
    start = page->html->len;
    page_chart(page, chart_trend(page->results, page->trend, NULL));
    wrap_charts(page, start, "<h3 id=\"trend\">Trend</h3>\n");
}

static void add_failures(struct page *page, const struct failure_section *section)
{
    struct table table = failures_table(page->results, section->mark, section->kind);
    if (table_rows(table) > 0)
        markup_printf(page->html, "<h3>%s</h3>\n", section->heading);
    table_to_html(table, page->html);
}

void page_behaviour(struct page *page)
{
    g_string_append(page->html, "<h2 id=\"behaviour\">Behaviour</h2>\n");
    page_answers(page);
    page_loops(page);
    for (size_t i = 0; failure_sections[i].heading != NULL; i++)
        add_failures(page, &failure_sections[i]);
    add_matrices(page);
    add_charts(page);
}
