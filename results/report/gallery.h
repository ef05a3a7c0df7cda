/* Runs gnuplot, and keeps each chart's script, data and picture. */
#ifndef RESULTS_GALLERY_H
#define RESULTS_GALLERY_H

#include "results/report/plot.h"

struct gallery {
    GPtrArray *files;    /* struct pair: a path below the report's folder, and its text */
    GHashTable *figures; /* the HTML of each script and data that has been drawn */
    GHashTable *names;
    char *shapes;  /* the definitions that all pictures share */
    GError *error; /* the first */
    bool lacks_gnuplot;
};

struct gallery gallery_new(void);
void gallery_clear(struct gallery *gallery);

/* Draws the plot, frees it, and adds it to `html`. Returns false if it is NULL or was not drawn. */
bool gallery_show(struct gallery *gallery, struct plot *plot, GString *html);

/* What a page needs once, for all of its pictures. */
void gallery_add_shapes(const struct gallery *gallery, GString *html);

#endif
