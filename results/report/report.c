#include "results/report/report.h"

#include "adapters/harness/common/files.h"
#include "results/report/page.h"

enum {
    NOTICES_SHOWN = 8 /* in the summary */
};

static struct page page_of(const struct results *results, const GArray *trend)
{
    GPtrArray *rankings = rankings_of(results);
    return (struct page){
        results,        trend, matrix_of(results), rankings, sweeps_of(results, rankings),
        chart_set_new()};
}

static void page_clear(struct page *page)
{
    chart_set_clear(&page->charts);
    g_ptr_array_unref(page->sweeps);
    g_ptr_array_unref(page->rankings);
    matrix_clear(&page->matrix);
}

static void add_introduction(struct block *root, const struct page *page)
{
    const bool has_cases = page->results->cases->len > 0, has_figures = page->sweeps->len > 0;
    if (!has_cases && !has_figures) {
        PARAGRAPH(root, "The results hold no case and no measurement.");
        return;
    }
    struct block *text = PARAGRAPH(root, "This report compares event loops: libraries that wait "
                                         "for sockets and timers, and then call a program back.");
    if (has_figures)
        block_append(text, " Each did the same work on one machine, and was timed.");
    if (has_cases)
        block_append(text, " Each was tested against what manuals and POSIX promise. Where those "
                           "leave the order of callbacks open, the yardstick is Node.js, whose "
                           "order is documented and widely relied on. Another order is noted, and "
                           "is no fault.");
}

static void add_machine_line(struct block *root, const struct machine *machine)
{
    if (machine == NULL)
        return;
    g_autofree char *day = g_strdelimit(g_strdup(machine->date ?: "an unknown date"), "T", '\0');
    struct block *line = PARAGRAPH(root, "Made on %s", day);
    line->style = "faint";
    if (machine->cpu != NULL)
        block_append(line, ", on %s with %" G_GINT64_FORMAT " core%s", machine->cpu, machine->cores,
                     plural((unsigned)machine->cores));
    if (machine->kernel != NULL)
        block_append(line, " and %s", machine->kernel);
    block_append(line, ". <a href='method'>The method</a> has more, and <a href='glossary'>the "
                       "glossary</a> explains the terms.");
}

static struct block *document_of(struct page *page, const GPtrArray *notices)
{
    const bool compares = page->results->comparisons->len > 0 || page->results->base != NULL;
    struct block *root = block_add(NULL, BLOCK_SECTION, "loopcheck report");
    root->is_page_only = compares;
    if (compares)
        add_changes(root, page);
    else
        add_introduction(root, page);
    add_machine_line(root, page->results->machine);
    for (guint i = 0; i < notices->len; i++)
        block_add(root, BLOCK_NOTICE, "%s", (char *)notices->pdata[i])->is_page_only =
            i >= NOTICES_SHOWN;
    const guint first_section = root->children->len;
    if (!compares)
        add_answers(root, page);
    add_features(root, page);
    add_behaviour(root, page);
    add_speed(root, page);
    add_rules(root, page);
    add_cases(root, page);
    add_method(root, page);
    if (page->charts.error != NULL)
        g_ptr_array_insert(root->children, (gint)first_section,
                           block_add(NULL, BLOCK_NOTICE, "Note: %s", page->charts.error->message));
    add_glossary(root, page);
    document_finish(root);
    return root;
}

GPtrArray *report_make(const struct report_input *input, char **summary, GError **error)
{
    struct page page = page_of(input->latest, input->trend);
    struct block *root = document_of(&page, input->notices);
    GPtrArray *files = g_ptr_array_ref(page.charts.files);
    files_add(files, "report.html", document_to_html(root, page.charts.definitions));
    files_add(files, "report.md", document_to_markdown(root, "report.html"));
    *summary = document_to_terminal(root);
    if (page.charts.error != NULL)
        g_propagate_error(error, g_steal_pointer(&page.charts.error));
    block_free(root);
    page_clear(&page);
    return files;
}

char *report_speed(const struct results *results)
{
    struct page page = page_of(results, NULL);
    struct block *root = block_add(NULL, BLOCK_SECTION, NULL);
    if (results->comparisons->len > 0) {
        add_changes(root, &page);
        add_lacks(root, results, true);
    } else {
        add_each_setting(root, &page);
    }
    document_finish(root);
    char *text = document_to_terminal(root);
    block_free(root);
    page_clear(&page);
    return text;
}
