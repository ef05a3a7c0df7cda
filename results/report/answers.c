/* Which library for what: the rankings, as answers to a reader's needs. */
#include <string.h>

#include "results/report/page.h"

/* Our own loop is shown to be behind from this ratio on. */
#define OWN_MARGIN 1.03

static const struct need {
    const char *words, *workload;
    const char *operation;
    bool is_plain;    /* it takes the rows that call read and write themselves */
    bool names_idiom; /* some libraries leave a part of the work to the program */
} needs[] = {
    {"A TCP server", "stream-echo", "request", false, false},
    {"The same, calling read and write itself", "stream-echo", "request", true, false},
    {"Short TCP connections", "stream-accept", "connection", false, false},
    {"Bulk transfer", "stream-bulk", "64 KiB", false, false},
    {"Clients that read slowly", "stream-slow-reader", "write", false, false},
    {"Many timers", "timer-reset", "restart", false, false},
    {"Precise timers", "timer-lateness", "timer", false, false},
    {"Blocking work on threads", "pool", "job", false, false},
    {"Threads that wake the loop", "wake-rate", "message", false, false},
    {"Child processes", "spawn", "child", false, true},
};

static const struct sweep *sweep_for(const struct page *page, const struct need *need)
{
    for (guint i = 0; i < page->sweeps->len; i++)
        if (strcmp(((const struct sweep *)page->sweeps->pdata[i])->name, need->workload) == 0)
            return page->sweeps->pdata[i];
    return NULL;
}

/* A loop without streams has one row, which serves both needs. */
static const struct measurement *row_for(const struct ranking *ranking, const char *loop,
                                         bool is_plain)
{
    g_autofree char *plain = g_strconcat(loop, PLAIN_SUFFIX, NULL);
    const char *metric = ranking_first(ranking)->metric;
    const struct measurement *row = ranking_find(ranking, loop, metric);
    return is_plain && (row == NULL || !row->plain) ? ranking_find(ranking, plain, metric) : row;
}

/* The labels of our own loop, or of all other libraries, in a new array. */
static GPtrArray *loops_of(const struct results *results, bool are_own)
{
    GPtrArray *labels = g_ptr_array_new();
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (loop->plain_of == NULL && strcmp(loop->name, FLOOR_NAME) != 0 &&
            g_str_equal(loop->name, OWN_LIBRARY) == are_own)
            g_ptr_array_add(labels, loop->loop);
    }
    return labels;
}

/* One need, with a row or NULL for each of the loops. */
struct answer {
    const struct need *need;
    const struct ranking *ranking;
    const GPtrArray *loops;
    GPtrArray *ranked;
    const struct measurement *best;
};

static struct answer answer_for(const struct page *page, const struct need *need,
                                const struct ranking *ranking, const GPtrArray *loops)
{
    struct answer answer = {need, ranking, loops, g_ptr_array_new(), NULL};
    for (guint i = 0; i < loops->len; i++) {
        const struct measurement *row = row_for(ranking, loops->pdata[i], need->is_plain);
        row = row != NULL && is_ranked(page->results, row) ? row : NULL;
        g_ptr_array_add(answer.ranked, (void *)row);
        if (row != NULL)
            answer.best = cheaper_of(answer.best, row);
    }
    return answer;
}

static bool is_behind(const struct answer *answer, guint index)
{
    const struct measurement *row = answer->ranked->pdata[index];
    return row != NULL && ratio_outcome(ratio_of(row, answer->best)) == CHANGE_SLOWER;
}

static void add_best(struct block *table, const struct answer *answer)
{
    struct block *cell = cell_add(table, NULL);
    for (guint i = 0; i < answer->loops->len; i++)
        if (answer->ranked->pdata[i] != NULL && !is_behind(answer, i))
            block_append(cell, "%s<b>%s</b>", cell->spans->len > 0 ? ", " : "",
                         (char *)answer->loops->pdata[i]);
}

/* Fills the cell if a count of the loop at `index` is clearly above that of the best. */
static bool explain(struct block *cell, const struct answer *answer, guint index)
{
    static const char *const counts[] = {METRIC_SYSCALLS, "switches", METRIC_INSTRUCTIONS,
                                         METRIC_ALLOCATIONS};
    const struct measurement *row = answer->ranked->pdata[index];
    guint leader = 0;
    g_ptr_array_find(answer->ranked, answer->best, &leader);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        const struct measurement *more = ranking_find(answer->ranking, row->loop, counts[i]);
        const struct measurement *fewer =
            ranking_find(answer->ranking, answer->best->loop, counts[i]);
        if (more == NULL || fewer == NULL || more->median < 1.1 * fewer->median + 0.2)
            continue;
        /* A few instructions do not explain many nanoseconds. */
        if (strcmp(counts[i], METRIC_INSTRUCTIONS) == 0 &&
            more->median - fewer->median < row->median - answer->best->median)
            continue;
        block_append(cell, "%s takes %s %s for each %s, and %s takes %s.",
                     (char *)answer->loops->pdata[index], figure(more->median).text,
                     metric_label("", counts[i]).text, answer->need->operation,
                     (char *)answer->loops->pdata[leader], figure(fewer->median).text);
        return true;
    }
    return false;
}

static void add_reason(struct block *cell, const struct answer *answer)
{
    unsigned ranked = 0, behind = 0;
    for (guint i = 0; i < answer->loops->len; i++) {
        if (is_behind(answer, i) && explain(cell, answer, i))
            return;
        ranked += answer->ranked->pdata[i] != NULL;
        behind += is_behind(answer, i);
    }
    const struct measurement *early = ranking_find(answer->ranking, answer->best->loop, "early");
    if (ranked == 1)
        block_append(cell, "No other library here has a figure of its own.");
    else if (behind == 0)
        block_append(cell, "No library is shown to cost more than another.");
    else if (early != NULL)
        block_append(cell, "The figure is a typical timer's distance from its deadline.");
    else
        block_append(cell, "No count that was taken explains the gap.");
}

static void add_why(struct block *table, const struct answer *answer)
{
    struct block *cell = cell_add(table, NULL);
    cell->style = "prose";
    add_reason(cell, answer);
    const char *idiom = answer->best->idiom;
    if (answer->need->names_idiom && idiom != NULL)
        block_append(cell, " %s uses %s.", answer->best->loop, idiom);
}

static void add_need_name(struct block *table, const struct need *need, const struct sweep *sweep)
{
    const struct measurement *first = ranking_first(sweep->headline);
    g_autofree char *setting = setting_phrase(sweep, sweep->headline);
    cell_add(table, "<a href='workload-%s'>%s</a> <small>%s; %s</small>", sweep->name, need->words,
             metric_label(first->workload, first->metric).text, setting);
}

/* The settings at which our own loop is behind the best other library. */
static void add_losses(struct block *parent, const struct page *page, const char *own)
{
    struct block *section = block_add(parent, BLOCK_SECTION, "Where %s loses", own);
    struct block *text = PARAGRAPH(
        section, "At these settings it costs over %.0f%% more than the best other library.",
        100 * (OWN_MARGIN - 1));
    struct block *table = TABLE(section, "Workload", "Setting", "Measured", ">Its figure",
                                ">The best figure", "That is of");
    table->most_rows = MANY_ROWS;
    unsigned unclear = 0;
    for (guint i = 0; i < page->sweeps->len; i++) {
        const struct sweep *sweep = page->sweeps->pdata[i];
        for (guint j = 0; j < sweep->rankings->len; j++) {
            const struct ranking *ranking = sweep->rankings->pdata[j];
            const struct measurement *row = row_for(ranking, own, false);
            const struct measurement *best = standing_of(page->results, ranking, OWN_LIBRARY).best;
            if (row == NULL || best == NULL || !is_ranked(page->results, row))
                continue;
            const struct estimate ratio = ratio_of(row, best);
            const bool loses = ratio.low > 1 && ratio.value > OWN_MARGIN;
            unclear += !loses && ratio.high > OWN_MARGIN;
            if (!loses)
                continue;
            g_autofree char *setting = setting_phrase(sweep, ranking);
            cell_add(table, "<a href='workload-%s'>%s</a>", sweep->name, sweep->name);
            cell_add(table, "%s", setting);
            cell_add(table, "%s", metric_label(row->workload, row->metric).text);
            cell_add(table, "%s %s", figure(row->median).text, unit_label(row->unit));
            cell_add(table, "%s %s", figure(best->median).text, unit_label(row->unit));
            cell_add(table, "%s", row_label(best).text);
        }
    }
    if (unclear > 0)
        block_append(text, " At %u more, the noise hides whether it does.", unclear);
}

static void add_costs(struct block *table, const struct page *page, const struct answer *answer,
                      const GPtrArray *loops)
{
    for (guint i = 0; i < loops->len; i++) {
        const struct measurement *row =
            row_for(answer->ranking, loops->pdata[i], answer->need->is_plain);
        if (row != NULL && is_ranked(page->results, row))
            add_cost_cell(table, row, answer->best);
        else
            add_lack_cell(table, answer->ranking, loops->pdata[i], row);
    }
}

void add_answers(struct block *parent, const struct page *page)
{
    g_autoptr(GPtrArray) loops = loops_of(page->results, false);
    g_autoptr(GPtrArray) own = loops_of(page->results, true);
    struct block *section = SECTION(parent, "which-loop-for-what", "Which library for what");
    struct block *table = TABLE(section, "Need", "Best");
    for (guint i = 0; i < loops->len; i++)
        table_add_column(table, true, "%s", (char *)loops->pdata[i]);
    table_add_column(table, false, "Why");
    PARAGRAPH(section,
              "A figure such as 1.50× is a library's cost as a multiple of the lowest in its row. "
              "<b>Best</b> leaves out each library that is shown to cost more, by a gap of over "
              "%.0f%%. Green, on the page, is shown to be within that gap. A question mark says "
              "that the runs were too noisy to tell. <b>None</b> says that the library, as it was "
              "tested, has no such feature. A server uses the library's own streams if it has "
              "any, and else calls read and write itself.",
              100 * EQUAL_MARGIN)
        ->style = "faint";

    struct block *ours = own->len > 0 ? SECTION(section, "own-loop", "Our own loop")
                                      : block_add(NULL, BLOCK_SECTION, NULL);
    PARAGRAPH(ours,
              OWN_LIBRARY " is loopcheck's own loop. It was written together with these tests and "
                          "benchmarks, and the others were not, so it stands apart. Its figures "
                          "are multiples of the lowest cost above, so less than 1 is a lead.");
    struct block *own_table = TABLE(ours, "Need");
    for (guint i = 0; i < own->len; i++)
        table_add_column(own_table, true, "%s", (char *)own->pdata[i]);

    for (const struct need *need = needs; need < needs + G_N_ELEMENTS(needs); need++) {
        const struct sweep *sweep = sweep_for(page, need);
        if (sweep == NULL)
            continue;
        const struct answer answer = answer_for(page, need, sweep->headline, loops);
        if (answer.best != NULL) {
            add_need_name(table, need, sweep);
            add_best(table, &answer);
            add_costs(table, page, &answer, loops);
            add_why(table, &answer);
            cell_add(own_table, "<a href='workload-%s'>%s</a>", sweep->name, need->words);
            add_costs(own_table, page, &answer, own);
        }
        g_ptr_array_unref(answer.ranked);
    }
    for (guint i = 0; i < own->len; i++)
        add_losses(ours, page, own->pdata[i]);
    if (own->len == 0)
        block_free(ours);
}
