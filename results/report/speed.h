/* The parts of report.html and report.md that are about speed. */
#ifndef RESULTS_SPEED_H
#define RESULTS_SPEED_H

#include "results/format/results.h"
#include "results/report/table.h"

struct page;

/* Its half of the page's summary, and its own section. */
void page_speed_summary(struct page *page);
void page_speed(struct page *page);

void speed_markdown(GString *out, const struct page *page);

/* How many workloads or comparisons have each outcome, in a new string. */
char *speed_headline(const struct page *page);

/* Adds a cell with the median and its interval, which is empty if `row` is NULL. */
void table_estimate(struct table table, const struct measurement *row);

struct table comparisons_table(const struct results *results);
struct table broken_workloads_table(const struct results *results);

/* The best loop at each workload, and over which settings that holds. If there are many workloads,
 * the main ones are `foremost`, and the others are not. */
struct table leaders_table(const struct page *page, bool foremost);

/* "Which loop for what": the best loops for each of a user's needs, and what each of those loops
 * gives up at the others. They have no rows if the results answer no need. */
struct table needs_table(const struct page *page);
struct table trade_offs_table(const struct page *page);

#endif
