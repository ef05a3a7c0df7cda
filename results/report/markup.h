/* Putting users' text into XML, HTML and Markdown so that it stays text. */
#ifndef RESULTS_MARKUP_H
#define RESULTS_MARKUP_H

#include <glib.h>
#include <stdbool.h>

/* The format is markup, and each argument is escaped. */
void markup_printf(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool is_web_address(const char *text);

/* A link if the text is a web address, and otherwise text. */
void markup_link(GString *out, const char *text);

/* "#ID", percent-encoded, in a new string. */
char *anchor_href(const char *id);

/* A link to the element of this page that has the id. */
void markup_anchor(GString *out, const char *id, const char *text);

/* On one line, so that it also suits a table cell, and cut if it is very long. Nothing in it
 * becomes a link, a mention or an emoji on a forge. */
void markdown_append(GString *out, const char *text);

/* `start` is Markdown, such as a heading, and the text that follows it is escaped. */
void markdown_paragraph(GString *out, const char *start, const char *text);

/* At most `length` characters, of which the last is an ellipsis if it was cut. */
char *shortened(const char *text, long length);

#endif
