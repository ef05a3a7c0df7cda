/* Scripts for gnuplot. Users' text goes into them only through these functions. */
#ifndef RESULTS_PLOT_H
#define RESULTS_PLOT_H

#include "results/format/results.h"

/* In pixels. A plot is narrow, so that a phone shows it whole, with text of 11 pixels or more. */
enum {
    PLOT_WIDTH = 396,
    PLOT_CHARACTER = 7,
    PLOT_NAME_LENGTH = 24, /* characters of a loop's or a workload's name */
};

struct plot {
    char *name, *title;
    GString *script; /* it reads the file that the variable `data` names */
    GString *data;   /* numbers and comments */
    unsigned height;
};

struct look {
    unsigned colour, point;
    int dashes;     /* a dash type of gnuplot */
    unsigned place; /* in a key */
};

/* The colour goes by the name of the library, so it is the same in every report. Further builds and
 * settings of one library have darker shades of it. */
struct look look_of(const struct results *results, const char *loop);

/* `key` lists struct key_entry, or is NULL. The plot takes over `name` and `title`, which may
 * have two lines. */
struct plot *plot_new(char *name, char *title, const GArray *key);
void plot_free(struct plot *plot);

struct key_entry {
    const char *loop;
    bool layered;
    struct look look;
};

/* The index of the loop in a GArray of struct key_entry, to which it is added if it is new. */
guint key_add(GArray *key, const struct results *results, const char *loop, bool layered);

/* Whether the value is a number that gnuplot can do arithmetic on. */
bool plot_can_draw(double value);

/* Not for users' text. */
void plot_printf(struct plot *plot, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The axis is 'x' or 'y'. */
void plot_axis_label(struct plot *plot, char axis, const char *format, ...) G_GNUC_PRINTF(3, 4);
void plot_tic(struct plot *plot, char axis, double position, const char *text, long length);

/* A logarithmic axis that holds the range, with tics at round numbers. */
void plot_log_axis(struct plot *plot, char axis, double least, double most);

/* A comment in the data. */
void plot_comment(struct plot *plot, const char *text);

#endif
