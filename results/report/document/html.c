/* A document as one page, with no script and no other file. */
#include "adapters/harness/common/files.h"
#include "results/report/document/document.h"
#include "results/report/document/markup.h"

static void open_link(GString *out, const char *target, const char *class)
{
    const bool is_inside = !is_web_address(target);
    g_autofree char *escaped = g_uri_escape_string(target, "/", FALSE);
    markup_printf(out, "<a href=\"%s%s\"", is_inside ? "#" : "", is_inside ? escaped : target);
    if (class != NULL)
        g_string_append_printf(out, " class=\"%s\"", class);
    g_string_append_c(out, '>');
}

static void add_text(GString *out, const struct block *block)
{
    static const char *const elements[] = {[SPAN_STRONG] = "b",
                                           [SPAN_CODE] = "code",
                                           [SPAN_SMALL] = "small",
                                           [SPAN_LINK] = "a",
                                           [SPAN_TERM] = "a"};
    for (guint i = 0; i < block->spans->len; i++) {
        const struct span *span = &g_array_index(block->spans, struct span, i);
        if (span->kind >= SPAN_LINK)
            open_link(out, span->target, span->kind == SPAN_TERM ? "term" : NULL);
        else if (span->kind != SPAN_PLAIN)
            g_string_append_printf(out, "<%s>", elements[span->kind]);
        markup_printf(out, "%s", span->text);
        if (span->kind != SPAN_PLAIN)
            g_string_append_printf(out, "</%s>", elements[span->kind]);
    }
}

static void open_element(GString *out, const char *element, const char *class, const char *id)
{
    g_string_append_printf(out, "<%s", element);
    if (class != NULL)
        markup_printf(out, " class=\"%s\"", class);
    if (id != NULL)
        markup_printf(out, " id=\"%s\"", id);
    g_string_append_c(out, '>');
}

static void add_alias(GString *out, const struct block *block)
{
    if (block->alias != NULL)
        markup_printf(out, "<div id=\"%s\"></div>", block->alias);
}

static void add_own_link(GString *out, const struct block *block)
{
    if (block->id == NULL)
        return;
    open_link(g_string_append_c(out, ' '), block->id, "self");
    g_string_append(out, "#</a>");
}

static void add_table(GString *out, const struct block *table)
{
    g_string_append(out, "<div class=\"table\" tabindex=\"0\">");
    open_element(out, "table", table->style, NULL);
    for (guint i = 0; i < table->children->len; i++) {
        const struct block *row = block_child(table, i);
        g_string_append(out, "\n<tr>");
        for (guint j = 0; j < row->children->len; j++) {
            const struct block *cell = block_child(row, j);
            const char *element = i == 0 || j == 0 ? "th" : "td";
            open_element(out, element,
                         cell->style
                             ?: column_holds_figures(table, j) ? "figure"
                                                               : NULL,
                         cell->id);
            add_text(out, cell);
            g_string_append_printf(out, "</%s>", element);
        }
    }
    g_string_append(out, "</table></div>\n");
}

static void add_children(GString *out, const struct block *parent, unsigned level);

static void add_section(GString *out, const struct block *section, unsigned level)
{
    open_element(out, "section", section->style, section->id);
    add_alias(out, section);
    g_string_append_printf(out, "<h%u>", level);
    add_text(out, section);
    add_own_link(out, section);
    g_string_append_printf(out, "</h%u>\n", level);
    add_children(out, section, level + 1);
    g_string_append(out, "</section>\n");
}

/* A browser opens each <details> around the target of a link, but not one that is the target. */
static void add_fold(GString *out, const struct block *fold, unsigned level)
{
    open_element(out, "details", fold->style, NULL);
    add_text(g_string_append(out, "<summary>"), fold);
    add_own_link(out, fold);
    open_element(g_string_append(out, "</summary>"), "div", NULL, fold->id);
    add_alias(out, fold);
    add_children(out, fold, level);
    g_string_append(out, "</div></details>\n");
}

static void add_block(GString *out, const struct block *block, unsigned level)
{
    static const char *const elements[] = {
        [BLOCK_PARAGRAPH] = "p", [BLOCK_NOTICE] = "p", [BLOCK_ITEM] = "li",
        [BLOCK_FACT] = "dd",     [BLOCK_CODE] = "pre", [BLOCK_CHART] = "figure"};
    if (block->kind == BLOCK_SECTION)
        return add_section(out, block, level);
    if (block->kind == BLOCK_FOLD)
        return add_fold(out, block, level);
    if (block->kind == BLOCK_TABLE)
        return add_table(out, block);
    if (block->kind == BLOCK_FACT)
        markup_printf(out, "<dt>%s</dt>", block->name);
    open_element(out, elements[block->kind], block->kind == BLOCK_NOTICE ? "notice" : block->style,
                 block->id);
    if (block->kind == BLOCK_CHART)
        g_string_append(out, block->svg);
    add_text(out, block);
    add_children(out, block, level);
    g_string_append_printf(out, "</%s>\n", elements[block->kind]);
}

/* The element around neighbours of one kind, or NULL. */
static const char *list_around(const struct block *parent, guint index)
{
    if (index >= parent->children->len)
        return NULL;
    const enum block_kind kind = block_child(parent, index)->kind;
    return kind == BLOCK_ITEM ? "ul" : kind == BLOCK_FACT ? "dl" : NULL;
}

static void add_children(GString *out, const struct block *parent, unsigned level)
{
    for (guint i = 0; i < parent->children->len; i++) {
        const char *list = list_around(parent, i);
        if (list != NULL && g_strcmp0(list, list_around(parent, i - 1)) != 0)
            g_string_append_printf(out, "<%s>", list);
        add_block(out, block_child(parent, i), level);
        if (list != NULL && g_strcmp0(list, list_around(parent, i + 1)) != 0)
            g_string_append_printf(out, "</%s>\n", list);
    }
}

char *document_to_html(const struct block *root, const char *shared_svg)
{
    GString *out =
        g_string_new("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<link rel=\"icon\" href=\"data:,\">\n<title>");
    add_text(out, root);
    g_string_append_printf(out, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<header><h1>",
                           files_built_in("results/report/document/page.css"));
    add_text(out, root);
    g_string_append(out, "</h1>\n<nav>");
    for (guint i = 0; i < root->children->len; i++) {
        const struct block *section = block_child(root, i);
        if (section->kind != BLOCK_SECTION || section->id == NULL)
            continue;
        open_link(out, section->id, NULL);
        add_text(out, section);
        g_string_append(out, "</a> ");
    }
    g_string_append(out, "</nav></header>\n<main>\n");
    add_children(out, root, 2);
    if (shared_svg != NULL)
        g_string_append_printf(out, "<svg width=\"0\" height=\"0\" aria-hidden=\"true\">%s</svg>\n",
                               shared_svg);
    return g_string_free(g_string_append(out, "</main>\n</body>\n</html>\n"), FALSE);
}
