/* What the sections of the report share. */
#ifndef RESULTS_PAGE_H
#define RESULTS_PAGE_H

#include "results/report/chart-set.h"
#include "results/report/charts.h"
#include "results/report/input.h"
#include "results/report/markup.h"
#include "results/report/speed.h"
#include "results/report/table.h"
#include "results/report/text.h"
#include "results/report/untested.h"

struct page {
    const struct results *results;
    const GArray *trend;      /* struct trend_point */
    const GPtrArray *notices; /* char * */
    struct matrix matrix;
    GPtrArray *sweeps;
    struct chart_set charts;
    unsigned timelines; /* drawn so far */
    GString *html;
};

/* The sections of report.html, and the parts of the one on behaviour. Each appends to `html`. */
void page_summary(struct page *page);
void page_behaviour(struct page *page);
void page_method(struct page *page);
void page_answers(struct page *page);
void page_loops(struct page *page);
void page_case(struct page *page, const struct case_row *row);

/* Draws the plot into the page, and frees it. Returns false if it is NULL or was not drawn. */
bool page_chart(struct page *page, struct plot *plot);

/* A loop's name, after a dot of its colour. */
void page_loop(struct page *page, const char *loop);

/* Opens a <div> with this id, for the content of a <details>. A browser opens each <details> around
 * the target of a link, but not one that is the target itself. */
void page_open_target(struct page *page, const char *id);

/* The ids of a loop's and a suite's entries, in new strings. The id of a case is SUITE/CASE, and
 * that of a rule or a workload is its name. */
char *loop_anchor(const char *loop);
char *suite_anchor(const char *suite);

/* How a mark is shown. Only a difference and the failures have a heading. */
struct mark_style {
    const char *class, *sign, *meaning, *heading;
};
extern const struct mark_style mark_styles[MARK_COUNT];

/* What both report.html and report.md say. Strings are the caller's to free. */
char *behaviour_headline(const struct page *page);
char *machine_sentence(const struct results *results);
const char *disclosure(const struct results *results); /* or NULL */

/* A row for each cause of the failures that have this mark and kind. FAILURE_NONE is any kind. */
struct table failures_table(const struct results *results, enum mark mark, enum failure_kind only);

/* The tables of the failures that are listed as known deviations. The last has no heading. */
struct failure_section {
    const char *heading;
    enum mark mark;
    enum failure_kind kind;
};
extern const struct failure_section failure_sections[];

/* A row for each case that passed although it is listed as a known deviation. */
struct table listed_passes_table(const struct results *results);

/* A row for each case whose verdict differs from the base's, those that got worse first. */
struct table changes_table(const struct page *page);

char *report_markdown(const struct page *page);

#endif
