/* The charts of one report. It runs gnuplot, and keeps each chart's script, data and picture. */
#ifndef RESULTS_CHART_SET_H
#define RESULTS_CHART_SET_H

#include "results/report/document/document.h"
#include "results/report/plot.h"

/* The first line of each script, by which a later report knows the charts that it may remove. */
#define CHART_SCRIPT_START "# gnuplot "

struct chart_set {
    GPtrArray *files;  /* struct text_file, with paths below the report's folder */
    GHashTable *names; /* of the files, without their suffixes */
    char *definitions; /* the SVG <defs> that all pictures share */
    GError *error;     /* the first */
    bool lacks_gnuplot;
};

struct chart_set chart_set_new(void);
void chart_set_clear(struct chart_set *charts);

/* Draws the plot, frees it, and adds it to `parent`. The plot may be NULL. */
void chart_set_draw(struct chart_set *charts, struct plot *plot, struct block *parent);

#endif
