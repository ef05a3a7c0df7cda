/* A case's entry on the page: its scenario, and what each loop did. */
#include <inttypes.h>
#include <string.h>

#include "results/report/page.h"

enum {
    ORDERS_LISTED = 12,
    TIMELINES_DRAWN = 400,
    SOURCE_LENGTH = 8000,
};

static void add_fact(struct page *page, const char *name, const char *text)
{
    if (text != NULL)
        markup_printf(page->html, "<dt>%s</dt><dd>%s</dd>", name, text);
}

static void add_order(struct page *page, const char *name, const char *order, int64_t count)
{
    g_autofree char *phrase = order_phrase(order);
    markup_printf(page->html, "<dt>%s</dt><dd><code>%s</code>", name, phrase);
    if (count > 0)
        g_string_append_printf(page->html, " <small>%" PRId64 "×</small>", count);
    g_string_append(page->html, "</dd>");
}

static void add_orders(struct page *page, const struct case_result *result)
{
    for (guint i = 0; i < MIN(result->expected->len, ORDERS_LISTED); i++)
        add_order(page, i == 0 ? "Expected" : "or", result->expected->pdata[i], 0);
    for (guint i = 0; i < MIN(result->outcomes->len, ORDERS_LISTED); i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        add_order(page, i == 0 ? "Observed" : "and", outcome->order,
                  result->outcomes->len > 1 || outcome->count > 1 ? outcome->count : 0);
    }
    if (result->outcomes->len > ORDERS_LISTED)
        g_string_append_printf(page->html, "<dt>and</dt><dd>%u more</dd>",
                               result->outcomes->len - ORDERS_LISTED);
}

static const char *usual_order(const struct case_result *result)
{
    return result->outcomes->len > 0 ? ((struct outcome *)result->outcomes->pdata[0])->order : NULL;
}

/* A starved callback still runs in the end, so the output of such a failure is that of a pass. */
static bool output_shows_nothing(const struct page *page, const struct case_row *row,
                                 const struct case_result *result)
{
    if (mark_of(result, NULL) <= MARK_PASS || result->message == NULL || result->outcomes->len != 1)
        return false;
    for (guint i = 0; i < page->matrix.loops->len; i++)
        if (mark_of(row->cells[i], NULL) == MARK_PASS &&
            g_strcmp0(usual_order(row->cells[i]), usual_order(result)) == 0)
            return true;
    return g_strcmp0(usual_order(result), VICTIM_LABEL) == 0;
}

/* A reader elsewhere does not have the folder that NAME@PATH names. */
static void add_path_note(struct page *page, const struct case_result *result)
{
    g_autoptr(GRegex) pattern = g_regex_new("--loop '?[\\w-]+@(\\S*[^\\s'])", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, result->command, 0, &match))
        return;
    const struct loop_info *loop = results_loop(page->results, result->loop);
    g_autofree char *path = g_match_info_fetch(match, 1);
    markup_printf(page->html, "<br><small>In place of %s, give the path of your own %s %s.", path,
                  loop->name, loop->version);
    g_autofree char *prefix = g_path_get_dirname(path);
    if (g_regex_match_simple("^libuv-[\\d.]+/lib$", path, 0, 0) &&
        g_regex_match_simple("^[\\d.]+$", loop->version, 0, 0))
        markup_printf(page->html,
                      " This makes that folder: <kbd>micromamba create -y -p ./%s -c conda-forge "
                      "libuv=%s</kbd>",
                      prefix, loop->version);
    g_string_append(page->html, "</small>");
}

static void add_commands(struct page *page, const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        const struct case_result *result = results->pdata[i];
        if (result->command == NULL)
            continue;
        markup_printf(page->html, "<dt>%s</dt><dd><kbd>%s</kbd>", i == 0 ? "Repeat" : "",
                      result->command);
        add_path_note(page, result);
        g_string_append(page->html, "</dd>");
    }
}

static void add_known(struct page *page, const struct case_result *result)
{
    const char *name = result->by_design ? "By design" : "Known";
    add_fact(page, result->known ? name : "Listed", result->known_reason);
    if (result->known_link == NULL)
        return;
    g_string_append(page->html, "<dt>See</dt><dd>");
    markup_link(page->html, result->known_link);
    g_string_append(page->html, "</dd>");
}

/* The results differ only in their loop and command. */
static void add_facts(struct page *page, const struct case_row *row, const GPtrArray *results)
{
    const struct case_result *result = results->pdata[0];
    g_string_append(page->html, "<dl>");
    if (result->broken_rule != NULL) {
        g_string_append(page->html, "<dt>Rule</dt><dd>");
        markup_anchor(page->html, result->broken_rule, result->broken_rule);
        g_string_append(page->html, "</dd>");
    }
    if (output_shows_nothing(page, row, result)) {
        add_fact(page, "Observed", result->message);
    } else {
        add_fact(page, "What", result->message);
        add_orders(page, result);
    }
    if (result->backtrace != NULL)
        markup_printf(page->html, "<dt>Stack</dt><dd><pre>\n%s</pre></dd>", result->backtrace);
    add_known(page, result);
    add_commands(page, results);
    g_string_append(page->html, "</dl>");
}

static void add_history(struct page *page, const struct case_result *result)
{
    if (result->history->len == 0)
        return;
    g_string_append(page->html, "<details><summary>Event by event</summary><pre>");
    for (guint i = 0; i < result->history->len; i++) {
        g_autofree char *line = step_line(result->history->pdata[i]);
        markup_printf(page->html, "%s\n", line);
    }
    g_string_append(page->html, "</pre></details>");
}

static void add_verdict(struct page *page, const struct case_row *row, const GPtrArray *results)
{
    const struct case_result *result = results->pdata[0];
    const enum mark mark = mark_of(result, NULL);
    const bool disagrees = mark > MARK_PASS;
    const bool is_open = disagrees || !case_disagrees(&page->matrix, row, NULL);
    g_autofree char *verdict = verdict_and_kind(page->results, result);
    markup_printf(
        page->html, "<details class=\"verdict\"%s><summary><span class=\"chip %s%s\">%s %s</span>",
        is_open ? " open" : "", mark_styles[mark].class,
        result->support == SUPPORT_LAYERED ? " layered" : "", mark_styles[mark].sign, verdict);
    for (guint i = 0; i < results->len; i++) {
        g_string_append_c(page->html, ' ');
        page_loop(page, ((const struct case_result *)results->pdata[i])->loop);
    }
    g_string_append(page->html, "</summary><div><div>");
    add_facts(page, row, results);
    if (disagrees)
        add_history(page, result);
    g_string_append(page->html, "</div>");
    if (disagrees && page->timelines < TIMELINES_DRAWN)
        page->timelines +=
            page_chart(page, chart_timeline(page->results, &page->matrix, row, result));
    g_string_append(page->html, "</div></details>\n");
}

/* Loops with the same key share an entry. One that differs or fails always has its own. */
static char *entry_key(const struct page *page, const struct case_result *result)
{
    struct case_result without_command = *result;
    without_command.command = NULL;
    g_autofree char *verdict = verdict_phrase(result);
    g_autofree char *explanation = case_explanation(page->results, &without_command);
    return g_strjoin("\n", verdict, explanation,
                     mark_of(result, NULL) > MARK_PASS ? result->loop : NULL, NULL);
}

static int by_worst_mark(const void *a, const void *b)
{
    const GPtrArray *left = *(void *const *)a, *right = *(void *const *)b;
    return (int)mark_of(right->pdata[0], NULL) - (int)mark_of(left->pdata[0], NULL);
}

/* A new array of arrays of results, the worst first. */
static GPtrArray *entries_of(const struct page *page, const struct case_row *row)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *entries = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < page->matrix.loops->len; i++) {
        if (row->cells[i] == NULL)
            continue;
        char *key = entry_key(page, row->cells[i]);
        GPtrArray *entry = g_hash_table_lookup(by_key, key);
        if (entry == NULL) {
            entry = g_ptr_array_new();
            g_ptr_array_add(entries, entry);
        }
        g_hash_table_insert(by_key, key, entry);
        g_ptr_array_add(entry, (void *)row->cells[i]);
    }
    g_ptr_array_sort(entries, by_worst_mark);
    return entries;
}

/* With line numbers, since messages cite them. */
static void add_source(struct page *page, const char *source)
{
    g_autofree char *text = g_strchomp(shortened(source, SOURCE_LENGTH));
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    g_string_append(page->html, "<pre class=\"source\">");
    for (unsigned i = 0; lines[i] != NULL; i++)
        markup_printf(page->html, "<span><i>%u</i> %s\n</span>", i + 1, g_strchomp(lines[i]));
    g_string_append(page->html, "</pre>\n");
}

void page_case(struct page *page, const struct case_row *row)
{
    const struct case_result *first = row->first;
    page_open_target(page, row->name);
    markup_printf(page->html, "<p>%s", first->title != NULL ? first->title : first->name);
    for (guint i = 0; i < first->rules->len; i++) {
        g_string_append(page->html, i == 0 ? " <small>(" : ", ");
        markup_anchor(page->html, first->rules->pdata[i], first->rules->pdata[i]);
    }
    g_string_append(page->html, first->rules->len > 0 ? ")</small></p>" : "</p>");
    if (first->source != NULL)
        add_source(page, first->source);

    g_autoptr(GPtrArray) entries = entries_of(page, row);
    for (guint i = 0; i < entries->len; i++)
        add_verdict(page, row, entries->pdata[i]);
    g_string_append(page->html, "</div>");
}
