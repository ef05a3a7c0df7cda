/* Putting users' text into XML, HTML and Markdown so that it stays text. */
#ifndef RESULTS_MARKUP_H
#define RESULTS_MARKUP_H

#include <glib.h>
#include <stdbool.h>

/* The format is markup, and each argument is escaped. */
void markup_printf(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void markup_vprintf(GString *out, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);

bool is_web_address(const char *text);

/* On one line, so that it also suits a table cell. Nothing in it becomes a link, a mention or an
 * emoji on a forge. */
void markdown_append(GString *out, const char *text);

/* At most `length` characters, of which the last is an ellipsis if it was cut. */
char *shortened(const char *text, long length);

#endif
