/* What the sections of the report share. */
#ifndef RESULTS_PAGE_H
#define RESULTS_PAGE_H

#include "results/report/charts.h"
#include "results/report/gallery.h"
#include "results/report/markup.h"
#include "results/report/runs.h"
#include "results/report/speed.h"
#include "results/report/table.h"
#include "results/report/text.h"

struct page {
    const struct runs *runs;
    const struct results *results;
    struct matrix matrix;
    GPtrArray *sweeps;
    const GArray *trend; /* struct trend_point */
    struct gallery gallery;
    unsigned timelines; /* drawn so far */
    GString *html;
};

/* The sections of report.html. */
void page_summary(struct page *page);
void page_behaviour(struct page *page);
void page_method(struct page *page);

/* A case's scenario, and what each loop made of it. */
void page_case(struct page *page, const struct case_row *row, const char *rule);

/* Draws the plot into the page, and frees it. Returns false if it is NULL or was not drawn. */
bool page_chart(struct page *page, struct plot *plot);

/* A loop's name, after its colour. */
void page_loop(struct page *page, const char *loop);

/* A mark's class in the style sheet, its sign, and its meaning. */
struct mark_look {
    const char *style, *sign, *meaning;
};
extern const struct mark_look mark_looks[MARK_COUNT];

static inline const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

/* What both report.html and report.md say. */
char *behaviour_headline(const struct page *page);
char *machine_sentence(const struct results *results);

struct table failures_table(const struct results *results);

char *report_markdown(const struct page *page);

#endif
