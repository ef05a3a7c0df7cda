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
char *speed_headline(const struct page *page);

/* Adds a cell with the median and its interval, which is empty if `row` is NULL. */
void table_estimate(struct table table, const struct measurement *row);

struct table comparisons_table(const struct results *results);
struct table broken_workloads_table(const struct results *results);

/* At how many workloads each loop is best, tied for best, behind and unranked. It is empty if there
 * is only one. */
struct table places_table(const struct page *page);

/* The foremost workloads are the main ones and those that have a winner. */
struct table winners_table(const struct page *page, bool foremost);

#define RANKING_NOTE                                                                               \
    "Loops whose 95% intervals overlap are tied. A ranking needs two native loops with six "       \
    "samples each. A loop that is layered or has no figure is unranked. Only the default size "    \
    "counts."

#endif
