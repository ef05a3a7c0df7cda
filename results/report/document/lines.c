/* A document as lines of text: Markdown, or plain for a terminal. */
#include "results/report/document/document.h"
#include "results/report/document/markup.h"

enum {
    /* Characters of one span in Markdown, which has to fit a pull request's comment. */
    CELL_LENGTH = 300,
    SPAN_LENGTH = 1000,
    MOST_PADDING = 44, /* of a column on a terminal */
};

struct writer {
    GString *out;
    const char *page; /* NULL for a terminal */
};

static void add_markdown_span(struct writer writer, const struct span *span, long length)
{
    static const char *const marks[][2] = {[SPAN_PLAIN] = {"", ""},
                                           [SPAN_STRONG] = {"**", "**"},
                                           [SPAN_CODE] = {"<code>", "</code>"},
                                           [SPAN_SMALL] = {"(", ")"},
                                           [SPAN_LINK] = {"[", "]"},
                                           [SPAN_TERM] = {"", ""}};
    g_autofree char *text = shortened(span->text, length);
    markdown_append(g_string_append(writer.out, marks[span->kind][0]), text);
    g_string_append(writer.out, marks[span->kind][1]);
    if (span->kind != SPAN_LINK)
        return;
    g_autofree char *escaped = g_uri_escape_string(span->target, "/", FALSE);
    if (is_web_address(span->target))
        g_string_append_printf(writer.out, "(<%s>)", span->target);
    else
        g_string_append_printf(writer.out, "(%s#%s)", writer.page, escaped);
}

static void add_text(struct writer writer, const struct block *block)
{
    for (guint i = 0; i < block->spans->len; i++) {
        const struct span *span = &g_array_index(block->spans, struct span, i);
        if (writer.page != NULL)
            add_markdown_span(writer, span, block->kind == BLOCK_CELL ? CELL_LENGTH : SPAN_LENGTH);
        else
            g_string_append_printf(writer.out, span->kind == SPAN_SMALL ? "(%s)" : "%s",
                                   span->text);
    }
}

static char *terminal_text(const struct block *cell)
{
    const struct writer writer = {g_string_new(NULL), NULL};
    add_text(writer, cell);
    return g_strdelimit(g_string_free(writer.out, FALSE), "\n\t", ' ');
}

static void add_aligned_rows(GString *out, const struct block *table, guint rows)
{
    const guint columns = block_child(table, 0)->children->len;
    int *widths = g_new0(int, columns);
    for (guint i = 0; i < rows * columns; i++) {
        g_autofree char *text =
            terminal_text(block_child(block_child(table, i / columns), i % columns));
        widths[i % columns] =
            (int)CLAMP(g_utf8_strlen(text, -1), widths[i % columns], MOST_PADDING);
    }
    for (guint i = 0; i < rows * columns; i++) {
        const guint column = i % columns;
        g_autofree char *text = terminal_text(block_child(block_child(table, i / columns), column));
        const int padding = (int)MAX(widths[column] - g_utf8_strlen(text, -1), 0);
        const int before = column_holds_figures(table, column) ? padding : 0;
        g_string_append_printf(out, "  %*s%s%*s", before, "", text, padding - before, "");
        if (column + 1 < columns)
            continue;
        while (out->len > 0 && out->str[out->len - 1] == ' ')
            g_string_truncate(out, out->len - 1);
        g_string_append_c(out, '\n');
    }
    g_free(widths);
}

static void add_markdown_rows(struct writer writer, const struct block *table, guint rows)
{
    for (guint i = 0; i < rows; i++) {
        const struct block *row = block_child(table, i);
        for (guint j = 0; j < row->children->len; j++) {
            g_string_append(writer.out, j == 0 ? "| " : " | ");
            add_text(writer, block_child(row, j));
        }
        g_string_append(writer.out, " |\n");
        for (guint j = 0; i == 0 && j < row->children->len; j++)
            g_string_append(writer.out, column_holds_figures(table, j) ? "|--:" : "|---");
        g_string_append(writer.out, i == 0 ? "|\n" : "");
    }
}

static void add_table(struct writer writer, const struct block *table)
{
    const guint all = table->children->len;
    const guint rows = table->most_rows > 0 ? MIN(all, table->most_rows + 1) : all;
    if (writer.page != NULL)
        add_markdown_rows(writer, table, rows);
    else
        add_aligned_rows(writer.out, table, rows);
    if (rows < all)
        g_string_append_printf(writer.out, "\nThe full report has %u more.\n", all - rows);
}

static void add_item(struct writer writer, const struct block *item, int depth)
{
    g_string_append_printf(writer.out, "%*s- ", 2 * depth, "");
    if (item->name != NULL)
        g_string_append_printf(writer.out, "%s: ", item->name);
    add_text(writer, item);
    g_string_append_c(writer.out, '\n');
    for (guint i = 0; i < item->children->len; i++)
        add_item(writer, block_child(item, i), depth + 1);
}

static void add_block(struct writer writer, const struct block *block, int level)
{
    GString *out = writer.out;
    if (block->kind == BLOCK_ITEM || block->kind == BLOCK_FACT)
        return add_item(writer, block, 0);
    if (out->len > 0 && !g_str_has_suffix(out->str, "\n\n"))
        g_string_append_c(out, '\n');
    if (block->kind == BLOCK_TABLE) {
        add_table(writer, block);
        g_string_append_c(out, '\n');
    } else if (!block->is_page_only && block->spans->len > 0) {
        if (writer.page != NULL && block->kind == BLOCK_SECTION)
            g_string_append_printf(out, "%.*s ", level, "######");
        if (writer.page != NULL && block->kind == BLOCK_NOTICE)
            g_string_append(out, "> ");
        add_text(writer, block);
        g_string_append(out, "\n\n");
    }
    for (guint i = 0; block->kind == BLOCK_SECTION && i < block->children->len; i++)
        if (!block_child(block, i)->is_page_only)
            add_block(writer, block_child(block, i), level + 1);
}

char *document_to_markdown(const struct block *root, const char *page)
{
    GString *out = g_string_new(NULL);
    add_block((struct writer){out, page}, root, 1);
    if (g_str_has_suffix(out->str, "\n\n"))
        g_string_truncate(out, out->len - 1);
    return g_string_free(out, FALSE);
}

char *document_to_terminal(const struct block *root)
{
    return document_to_markdown(root, NULL);
}
