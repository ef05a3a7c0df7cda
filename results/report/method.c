/* How the results were made. */
#include <math.h>

#include "results/report/page.h"

static void add_text_fact(struct block *parent, const char *name, const char *text)
{
    if (text != NULL && *text != '\0')
        fact_add(parent, name, "%s", text);
}

static void add_machine(struct block *section, const struct machine *machine)
{
    add_text_fact(section, "Date", machine->date);
    add_text_fact(section, "Processor", machine->cpu);
    add_text_fact(section, "Cores", machine->cores > 0 ? whole_number(machine->cores).text : NULL);
    add_text_fact(section, "Kernel", machine->kernel);
    add_text_fact(section, "Compiler", machine->compiler);
    add_text_fact(section, "Commit", machine->project_commit);
    add_text_fact(section, "loopcheck", machine->commit);
    if (!isnan(machine->load))
        fact_add(section, "Load", "%.2f as the run began", machine->load);
    if (!isnan(machine->foreign_load))
        fact_add(section, "Others", "other processes took %.1f%% of the cores' time",
                 100 * machine->foreign_load);
    if (!isnan(machine->noise))
        fact_add(section, "Noise", "a typical sample lies %.1f%% from its median",
                 100 * machine->noise);
}

static void add_loops(struct block *section, const struct results *results)
{
    struct block *table = TABLE(section, "Loop", "Library", "Waits in", "Options", "Environment");
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (loop->plain_of != NULL)
            continue;
        cell_add(table, "%s", loop->loop);
        cell_add(table, "%s %s", loop->name, loop->version);
        cell_add(table, "%s", loop->backend ?: "");
        cell_add(table, "%s", loop->options ?: "")->style = "prose";
        struct block *cell = cell_add(table, NULL);
        for (guint j = 0; j < loop->environment->len; j++)
            block_append(cell, "<code>%s</code> ", (char *)loop->environment->pdata[j]);
    }
}

static void add_idioms(struct block *section, const struct results *results)
{
    struct block *table = TABLE(FOLD(section, "Which calls each library did the work with"), "Loop",
                                "Calls", "Workloads");
    g_autoptr(GHashTable) cells = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->loops->len; i++)
        for (guint j = 0; j < results->measurements->len; j++) {
            const struct measurement *row = results->measurements->pdata[j];
            if (row->idiom == NULL ||
                !g_str_equal(row->loop, ((struct loop_info *)results->loops->pdata[i])->loop) ||
                !g_hash_table_add(
                    cells, g_strjoin("\n", "seen", row->loop, row->idiom, row->workload, NULL)))
                continue;
            char *key = g_strjoin("\n", "cell", row->loop, row->idiom, NULL);
            struct block *cell = g_hash_table_lookup(cells, key);
            if (cell == NULL) {
                cell_add(table, "%s", row->loop);
                cell_add(table, "%s", row->idiom)->style = "prose";
                cell = cell_add(table, NULL);
            }
            block_append(cell, "%s<a href='workload-%s'>%s</a>", cell->spans->len > 0 ? ", " : "",
                         row->workload, row->workload);
            g_hash_table_insert(cells, key, cell);
        }
}

void add_method(struct block *parent, const struct page *page)
{
    const struct results *results = page->results;
    struct block *section = SECTION(parent, "method", "Method");
    section->is_page_only = true;
    if (results->cases->len > 0)
        PARAGRAPH(section,
                  "Each case runs on each loop in a process of its own. A checker that shares no "
                  "code with any loop reads what "
                  "happened, and names the rule that was broken. No adapter repairs its library.");
    if (page->sweeps->len > 0)
        PARAGRAPH(section,
                  "In each round of a workload, every loop gives one sample from a new process "
                  "that checks its own work. Where the "
                  "work fits the cache, those processes alternate every millisecond or so, and "
                  "meet the same noise. An interval holds the true "
                  "median at least 95 times in 100. A ratio is the median of the ratios within "
                  "each round. Two loops are equal if the interval "
                  "of their ratio lies within %.0f%% of 1. They differ if it excludes 1 and the "
                  "ratio is past that margin. Anything else is too "
                  "noisy to tell. Figures hold for this machine only.",
                  100 * EQUAL_MARGIN);
    if (results->machine != NULL)
        add_machine(section, results->machine);
    add_loops(section, results);
    add_idioms(section, results);
    add_lacks(FOLD(section, "What was not measured, and why"), results, true);
}
