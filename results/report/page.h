/* The sections of the report, and what they share. Each adds itself to a block of the document, and
 * is left out if the results have nothing for it. */
#ifndef RESULTS_PAGE_H
#define RESULTS_PAGE_H

#include "results/report/chart-set.h"
#include "results/report/charts.h"
#include "results/report/matrix.h"
#include "results/report/text.h"

/* Few readers will adopt this project's own loop, so the answers are given without it. */
#define OWN_LIBRARY "phaseloop"

/* Rows of a table that the summary has. */
enum {
    FEW_ROWS = 10,
    MANY_ROWS = 40,
};

struct page {
    const struct results *results;
    const GArray *trend; /* struct trend_point */
    struct matrix matrix;
    GPtrArray *rankings, *sweeps;
    struct chart_set charts;
};

void add_changes(struct block *parent, const struct page *page);
void add_answers(struct block *parent, const struct page *page);
void add_features(struct block *parent, const struct page *page);
void add_behaviour(struct block *parent, struct page *page);
void add_speed(struct block *parent, struct page *page);
void add_rules(struct block *parent, const struct page *page);
void add_cases(struct block *parent, const struct page *page);
void add_method(struct block *parent, const struct page *page);

/* It also links the first use of each term in each section, so it comes last. */
void add_glossary(struct block *root, const struct page *page);

/* A table for each setting, and the figures that are lacking. */
void add_each_setting(struct block *parent, const struct page *page);

/* An item for each figure that is lacking; if not `all`, only where a loop went wrong. */
void add_lacks(struct block *parent, const struct results *results, bool all);

/* A cell with a row's cost as a multiple of that of `best`, or with its own if it has no ratios. */
void add_cost_cell(struct block *table, const struct measurement *row,
                   const struct measurement *best);

/* A cell that says why a loop has no ranked figure. `row` is its figure, or NULL. */
void add_lack_cell(struct block *table, const struct ranking *ranking, const char *loop,
                   const struct measurement *row);

/* A column for each loop that ran a case, and a cell of one. */
void add_loop_columns(struct block *table, const struct matrix *matrix);
void add_mark_cell(struct block *table, struct worst_mark worst);

#endif
