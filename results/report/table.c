#include "results/report/table.h"

#include <string.h>

#include "results/report/markup.h"

enum {
    PHONE_WIDTH = 50, /* characters */
    LINES_IN_A_CELL = 3,
};

static void clear_cell(void *data)
{
    struct cell *cell = data;
    g_free(cell->text);
    g_free(cell->note);
    g_free(cell->link);
}

static struct cell *cell_at(struct table table, guint index)
{
    return &g_array_index(table.cells, struct cell, index);
}

struct table table_new(const char *const *headings)
{
    struct table table = {0, g_array_new(FALSE, FALSE, sizeof(struct cell))};
    g_array_set_clear_func(table.cells, clear_cell);
    for (; headings[table.width] != NULL; table.width++) {
        const bool is_figure = *headings[table.width] == '>';
        table_add(table, "%s", headings[table.width] + is_figure)->style =
            is_figure ? "figure" : NULL;
    }
    return table;
}

struct cell *table_take(struct table table, char *text)
{
    const struct cell cell = {.text = text != NULL ? text : g_strdup("")};
    g_array_append_val(table.cells, cell);
    return cell_at(table, table.cells->len - 1);
}

struct cell *table_add(struct table table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return table_take(table, text);
}

guint table_rows(struct table table)
{
    return table.cells->len / table.width - 1;
}

void table_note_row(struct table table, const char *note)
{
    struct cell *first = cell_at(table, (table.cells->len - 1) / table.width * table.width);
    g_free(first->note);
    first->note = g_strdup(note);
}

void table_free(struct table table)
{
    g_array_unref(table.cells);
}

/* The characters that a text needs across, if it is to break only at spaces and stay readable. */
static size_t least_width(const char *text, bool wraps)
{
    if (text == NULL)
        return 0;
    size_t width = wraps ? MIN(strlen(text) / LINES_IN_A_CELL, PHONE_WIDTH) : strlen(text);
    for (const char *word = text; *word != '\0'; word += strspn(word, " ")) {
        width = MAX(width, strcspn(word, " "));
        word += strcspn(word, " ");
    }
    return width;
}

static bool fits_a_phone(struct table table)
{
    size_t total = 0;
    for (guint column = 0; column < table.width; column++) {
        const bool holds_figures = cell_at(table, column)->style != NULL;
        size_t width = 0;
        for (guint i = column; i < table.cells->len; i += table.width) {
            const bool wraps = !holds_figures || i == column;
            width = MAX(width, least_width(cell_at(table, i)->text, wraps));
            width = MAX(width, least_width(cell_at(table, i)->note, wraps));
        }
        total += width + 1;
    }
    return total <= PHONE_WIDTH;
}

static void cell_to_html(struct table table, guint index, bool is_wide, GString *out)
{
    const struct cell *cell = cell_at(table, index), *heading = cell_at(table, index % table.width);
    const char *tag = cell == heading ? "th" : "td";
    const char *style = cell->style != NULL ? cell->style : heading->style;
    markup_printf(out, "<%s", tag);
    if (is_wide && cell != heading)
        markup_printf(out, " data-heading=\"%s\"", heading->text);
    if (style != NULL)
        markup_printf(out, " class=\"%s\"", style);
    g_string_append_c(out, '>');
    if (cell->link != NULL)
        markup_anchor(out, cell->link, cell->text);
    else
        markup_printf(out, "%s", cell->text);
    if (cell->note != NULL) {
        g_string_append(out, " <small>");
        markup_link(out, cell->note);
        g_string_append(out, "</small>");
    }
    markup_printf(out, "</%s>", tag);
}

void table_to_html(struct table table, GString *out)
{
    if (table_rows(table) > 0) {
        const bool is_wide = !fits_a_phone(table);
        markup_printf(out, "<div class=\"table%s\"><table>\n<tr>", is_wide ? " wide" : "");
        for (guint i = 0; i < table.cells->len; i++) {
            if (i > 0 && i % table.width == 0)
                g_string_append(out, "</tr>\n<tr>");
            cell_to_html(table, i, is_wide, out);
        }
        g_string_append(out, "</tr>\n</table></div>\n");
    }
    table_free(table);
}

static void cell_to_markdown(const struct cell *cell, GString *out)
{
    if (cell->link != NULL)
        g_string_append_c(out, '[');
    markdown_append(out, cell->text);
    if (cell->link != NULL) {
        g_autofree char *href = anchor_href(cell->link);
        g_string_append_printf(out, "](report.html%s)", href);
    }
    if (cell->note == NULL)
        return;
    g_string_append(out, " (");
    if (is_web_address(cell->note))
        g_string_append_printf(out, "<%s>", cell->note);
    else
        markdown_append(out, cell->note);
    g_string_append_c(out, ')');
}

static void row_to_markdown(struct table table, guint row, GString *out)
{
    for (guint i = 0; i < table.width; i++) {
        g_string_append(out, i == 0 ? "| " : " | ");
        cell_to_markdown(cell_at(table, row * table.width + i), out);
    }
    g_string_append(out, " |\n");
}

void table_to_markdown(struct table table, GString *out, guint limit)
{
    const guint rows = table_rows(table);
    if (rows > 0) {
        row_to_markdown(table, 0, out);
        for (guint i = 0; i < table.width; i++)
            g_string_append(out, cell_at(table, i)->style != NULL ? "|--:" : "|---");
        g_string_append(out, "|\n");
        for (guint row = 1; row <= MIN(rows, limit); row++)
            row_to_markdown(table, row, out);
        g_string_append_c(out, '\n');
    }
    if (rows > limit)
        g_string_append_printf(out, "report.html has %u more.\n\n", rows - limit);
    table_free(table);
}
