/*
 * A document: a tree of sections, paragraphs and tables, which is built once and can be rendered as
 * HTML, as Markdown or for a terminal.
 *
 * Text is given as a printf format, whose arguments always stay text. The format itself may have
 * <b>, <code>, <small> and <a href='TARGET'>, but not one inside another. A TARGET is a web address
 * or the id of a block; if it is neither, the link is plain text.
 */
#ifndef RESULTS_DOCUMENT_H
#define RESULTS_DOCUMENT_H

#include <glib.h>
#include <stdbool.h>

enum span_kind {
    SPAN_PLAIN,
    SPAN_STRONG,
    SPAN_CODE,
    SPAN_SMALL,
    SPAN_LINK,
    SPAN_TERM, /* a link that only the page has */
};

struct span {
    enum span_kind kind;
    char *text, *target;
};

/* The text of a section or a fold is its heading. */
enum block_kind {
    BLOCK_SECTION,
    BLOCK_FOLD, /* a section that starts closed, and that only the page has */
    BLOCK_PARAGRAPH,
    BLOCK_NOTICE,
    BLOCK_ITEM, /* of a list; it may have items below it */
    BLOCK_FACT, /* an item with a name */
    BLOCK_CODE,
    BLOCK_CHART,
    BLOCK_TABLE, /* of rows, the first of which has the headings */
    BLOCK_ROW,
    BLOCK_CELL,
};

struct block {
    enum block_kind kind;
    GArray *spans;
    GPtrArray *children;
    char *id;
    char *alias;        /* a second id, which it gets unless that is taken */
    const char *name;   /* of a fact */
    const char *style;  /* its class in HTML */
    char *svg;          /* of a chart */
    bool is_page_only;  /* for the root, this is said of its heading alone */
    bool is_kept;       /* a section stays, even if only its paragraphs do */
    unsigned most_rows; /* of a table, outside the page; 0 is all */
};

/* A NULL `parent` makes the root, and a NULL `format` no text. */
struct block *block_add(struct block *parent, enum block_kind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void block_append(struct block *block, const char *format, ...) G_GNUC_PRINTF(2, 3);
void block_free(struct block *block);

/* The id is the prefix and the name. Returns the block. */
struct block *block_identify(struct block *block, const char *prefix, const char *name);

#define PARAGRAPH(parent, ...) block_add(parent, BLOCK_PARAGRAPH, __VA_ARGS__)
#define ITEM(parent, ...) block_add(parent, BLOCK_ITEM, __VA_ARGS__)
#define FOLD(parent, ...) block_add(parent, BLOCK_FOLD, __VA_ARGS__)
#define SECTION(parent, id, ...)                                                                   \
    block_identify(block_add(parent, BLOCK_SECTION, __VA_ARGS__), id, "")

struct block *fact_add(struct block *parent, const char *name, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The headings end with NULL. One that begins with '>' aligns its column to the right. */
struct block *table_add(struct block *parent, const char *const *headings);
#define TABLE(parent, ...) table_add(parent, (const char *[]){__VA_ARGS__, NULL})

/* Adds a column, before the first cell of the first row. */
void table_add_column(struct block *table, bool holds_figures, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds the next cell, and a row if the last is full. */
struct block *cell_add(struct block *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline struct block *block_child(const struct block *block, guint index)
{
    return block->children->pdata[index];
}

static inline bool column_holds_figures(const struct block *table, guint column)
{
    return block_child(block_child(table, 0), column)->style != NULL;
}

/* Call it before rendering. It removes tables without rows, columns without text, and sections that
 * are left with only paragraphs about those. Then ids are unique, and each link has a target. */
void document_finish(struct block *root);

/* Each returns a new string. In Markdown, links lead into the file `page`. */
char *document_to_html(const struct block *root, const char *shared_svg);
char *document_to_markdown(const struct block *root, const char *page);
char *document_to_terminal(const struct block *root);

#endif
