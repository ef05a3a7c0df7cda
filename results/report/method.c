/* How the results were made, and what they leave out. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "results/report/page.h"

static void add_fact(struct page *page, const char *name, const char *text)
{
    if (text != NULL && *text != '\0')
        markup_printf(page->html, "<dt>%s</dt><dd>%s</dd>\n", name, text);
}

static void add_machine(struct page *page, const struct machine *machine)
{
    g_string_append(page->html, "<dl>\n");
    add_fact(page, "Date", machine->date);
    add_fact(page, "Processor", machine->cpu);
    if (machine->cores > 0)
        markup_printf(page->html, "<dt>Cores</dt><dd>%" PRId64 "</dd>\n", machine->cores);
    add_fact(page, "Kernel", machine->kernel);
    add_fact(page, "Compiler", machine->compiler);
    add_fact(page, "Commit", machine->project_commit);
    add_fact(page, "loopcheck", machine->commit);
    if (!isnan(machine->load))
        markup_printf(page->html, "<dt>Load</dt><dd>%.2f as the run began</dd>\n", machine->load);
    if (!isnan(machine->foreign_load))
        markup_printf(page->html,
                      "<dt>Others</dt><dd>other processes took %.1f%% of the cores' time</dd>\n",
                      100 * machine->foreign_load);
    if (!isnan(machine->noise))
        markup_printf(page->html,
                      "<dt>Noise</dt><dd>a typical sample lies %.1f%% from its median</dd>\n",
                      100 * machine->noise);
    g_string_append(page->html, "</dl>\n");
}

static char *capabilities_that_are(const struct loop_info *loop, enum support support)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < loop->capabilities->len; i++) {
        const struct pair *pair = loop->capabilities->pdata[i];
        if (strcmp(pair->value, support_names[support]) == 0)
            g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", pair->key);
    }
    return g_string_free(text, FALSE);
}

static char *environment_phrase(const struct loop_info *loop)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < loop->environment->len; i++)
        g_string_append_printf(text, "%s%s", i > 0 ? " " : "", (char *)loop->environment->pdata[i]);
    return g_string_free(text, text->len == 0);
}

static struct table loops_table(const struct results *results)
{
    struct table table = TABLE("Loop", "Library", "Options");
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (loop->plain_of != NULL)
            continue;
        table_add(table, "%s", loop->loop);
        table_add(table, "%s %s", loop->name, loop->version)->note = g_strdup(loop->backend);
        table_take(table, g_strdup(loop->options))->note = environment_phrase(loop);
    }
    return table;
}

static struct table capabilities_table(const struct results *results)
{
    struct table table = TABLE("Loop", "Layered", "Absent");
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (loop->capabilities->len == 0)
            continue;
        table_add(table, "%s", loop->loop);
        table_take(table, capabilities_that_are(loop, SUPPORT_LAYERED));
        table_take(table, capabilities_that_are(loop, SUPPORT_ABSENT));
    }
    return table;
}

/* A loop, something that is said of it, and each case or workload of which that is said. */
struct loop_note {
    const char *loop;
    char *text;
    GPtrArray *names;
};

static void free_note(void *data)
{
    struct loop_note *note = data;
    g_free(note->text);
    g_ptr_array_unref(note->names);
    g_free(note);
}

/* Takes over the name. */
static void add_note(GPtrArray *notes, const char *loop, const char *text, char *name)
{
    struct loop_note *note = NULL;
    for (guint i = 0; i < notes->len && note == NULL; i++) {
        struct loop_note *old = notes->pdata[i];
        note = strcmp(old->loop, loop) == 0 && strcmp(old->text, text) == 0 ? old : NULL;
    }
    if (note == NULL) {
        note = g_new(struct loop_note, 1);
        *note = (struct loop_note){loop, g_strdup(text), g_ptr_array_new_with_free_func(g_free)};
        g_ptr_array_add(notes, note);
    }
    if (g_ptr_array_find_with_equal_func(note->names, name, g_str_equal, NULL))
        g_free(name);
    else
        g_ptr_array_add(note->names, name);
}

/* Fills a table of three columns, loop by loop, and frees the notes. */
static struct table with_notes(struct table table, const struct results *results, GPtrArray *notes)
{
    for (guint i = 0; i < results->loops->len; i++)
        for (guint j = 0; j < notes->len; j++) {
            const struct loop_note *note = notes->pdata[j];
            if (results_loop(results, note->loop) != results->loops->pdata[i])
                continue;
            g_ptr_array_add(note->names, NULL);
            table_add(table, "%s", note->loop);
            table_add(table, "%s", note->text);
            table_take(table, g_strjoinv(", ", (char **)note->names->pdata));
        }
    g_ptr_array_unref(notes);
    return table;
}

static struct table idioms_table(const struct results *results)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(free_note);
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        if (row->idiom != NULL)
            add_note(notes, row->loop, row->idiom, g_strdup(row->workload));
    }
    return with_notes(TABLE("Loop", "Idiom", "Workloads"), results, notes);
}

static struct table skipped_table(const struct results *results)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(free_note);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (row->verdict == VERDICT_UNSUPPORTED)
            add_note(notes, row->loop, row->message != NULL ? row->message : "unsupported",
                     g_strdup(row->name));
    }
    for (guint i = 0; i < results->unmeasured->len; i++) {
        const struct unmeasured *row = results->unmeasured->pdata[i];
        g_autofree char *why = g_strdup_printf("%s: %s", verdict_names[row->verdict], row->message);
        add_note(notes, row->loop, why,
                 g_strdup_printf("%s%s%s at size %" PRId64, row->metric != NULL ? row->metric : "",
                                 row->metric != NULL ? " of " : "", row->workload, row->size));
    }
    return with_notes(TABLE("Loop", "Why", "Cases and workloads"), results, notes);
}

static void add_adapter_costs(struct table table, const struct sweep *sweep,
                              const struct ranking *ranking)
{
    for (guint i = 0; i < ranking->rows->len; i++) {
        const struct measurement *row = ranking->rows->pdata[i];
        const struct measurement *cost = ranking_find(ranking, row->loop, METRIC_ADAPTER_COST);
        if (cost == NULL)
            continue;
        table_add(table, "%s", sweep->name)->note = setting_phrase(sweep, ranking);
        table_take(table, row_label(row));
        table_estimate(table, row);
        table_estimate(table, ranking_find(ranking, row->loop, METRIC_DIRECT));
        table_estimate(table, cost);
        table_add(table, "%s", cost->unit);
    }
}

static struct table adapter_costs_table(const struct page *page)
{
    struct table table =
        TABLE("Workload", "Loop", ">By its adapter", ">Direct", ">Difference", "Unit");
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        for (guint j = 0; j < sweep->rankings->len; j++)
            add_adapter_costs(table, sweep, sweep->rankings->pdata[j]);
    }
    return table;
}

static void add_topic(struct page *page, const char *heading, const char *text, struct table table)
{
    const bool has_rows = table_rows(table) > 0;
    if (has_rows)
        markup_printf(page->html, "<details class=\"topic\"><summary>%s</summary><p>%s</p>\n",
                      heading, text);
    table_to_html(table, page->html);
    if (has_rows)
        g_string_append(page->html, "</details>\n");
}

void page_method(struct page *page)
{
    const struct results *results = page->results;
    g_string_append(page->html, "<h2 id=\"method\">Method</h2>\n");
    if (results->cases->len > 0)
        g_string_append(page->html,
                        "<p>Each case runs on each loop in a fresh process. A checker that shares "
                        "no code with any loop reads a scenario's history, and names the rule that "
                        "it breaks. A case without a scenario is a probe, written in C. No adapter "
                        "repairs its library.</p>\n");
    if (page->sweeps->len > 0)
        g_string_append(page->html,
                        "<p>Each sample is a fresh process that checks its own work, and the loops "
                        "take turns in shuffled order. An interval is a pair of the samples that "
                        "holds the true median at least 95 times in 100, whatever the noise looks "
                        "like. A ratio is the median of the ratios within each round, with the "
                        "same kind of interval. Figures hold for this machine only.</p>\n");
    if (results->machine != NULL)
        add_machine(page, results->machine);
    table_to_html(loops_table(results), page->html);
    add_topic(page, "What each adapter lacks",
              "The harness builds a layered capability on the library's public calls. What needs "
              "an absent one is skipped.",
              capabilities_table(results));
    add_topic(page, "Each library's idiom", "Each does a workload in its own best way.",
              idioms_table(results));
    add_topic(
        page, "What the adapters cost",
        "The same work, written straight against the library, and measured in the same rounds.",
        adapter_costs_table(page));
    add_topic(page, "What was skipped, and why", "None of these counts as a pass or has a figure.",
              skipped_table(results));
}
