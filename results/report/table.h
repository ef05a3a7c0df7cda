/* A table that comes out as HTML or as Markdown. All of its text is escaped here. */
#ifndef RESULTS_TABLE_H
#define RESULTS_TABLE_H

#include <glib.h>

struct cell {
    char *text;
    char *note;        /* in smaller type or in brackets, or NULL */
    char *link;        /* the id of an element of report.html, or NULL */
    const char *style; /* its class in HTML, or NULL */
};

struct table {
    guint width;
    GArray *cells; /* row by row, the headings first */
};

/* The headings end with NULL. One that begins with '>' aligns its column to the right. */
struct table table_new(const char *const *headings);
#define TABLE(...) table_new((const char *[]){__VA_ARGS__, NULL})

/* Adds the next cell. The table owns its note and link, which may be set until the next call. */
struct cell *table_add(struct table table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, taking over the text. NULL is an empty cell. */
struct cell *table_take(struct table table, char *text);

/* Sets the note of the first cell of the last row. */
void table_note_row(struct table table, const char *note);

void table_free(struct table table);

/* Without the headings. */
guint table_rows(struct table table);

/* Each frees the table, and writes nothing if it has no rows. Markdown is cut after `limit` rows.
 * In HTML, a table that is too wide for a phone is shown there as one block for each row. */
void table_to_html(struct table table, GString *out);
void table_to_markdown(struct table table, GString *out, guint limit);

#endif
