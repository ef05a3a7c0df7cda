#include "results/report/document/document.h"

#include <string.h>

#include "results/report/document/markup.h"

/* ---- Text ---- */

struct text_parser {
    GArray *spans;
    enum span_kind kind;
    char *target;
};

static void on_start(GMarkupParseContext *context, const char *element, const char **names,
                     const char **values, void *data, GError **error)
{
    static const char *const elements[] = {[SPAN_PLAIN] = "p",
                                           [SPAN_STRONG] = "b",
                                           [SPAN_CODE] = "code",
                                           [SPAN_SMALL] = "small",
                                           [SPAN_LINK] = "a"};
    struct text_parser *parser = data;
    for (enum span_kind kind = 0; kind < G_N_ELEMENTS(elements); kind++)
        if (strcmp(element, elements[kind]) == 0)
            parser->kind = kind;
    parser->target = g_strdup(values[0]);
}

static void on_end(GMarkupParseContext *context, const char *element, void *data, GError **error)
{
    struct text_parser *parser = data;
    parser->kind = SPAN_PLAIN;
    g_clear_pointer(&parser->target, g_free);
}

static void on_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                    GError **error)
{
    const struct text_parser *parser = data;
    if (length == 0)
        return;
    const struct span span = {parser->kind, g_strndup(text, length), g_strdup(parser->target)};
    g_array_append_val(parser->spans, span);
}

G_GNUC_PRINTF(2, 0) static void append(struct block *block, const char *format, va_list arguments)
{
    static const GMarkupParser callbacks = {on_start, on_end, .text = on_text};
    if (format == NULL)
        return;
    g_autoptr(GString) markup = g_string_new("<p>");
    markup_vprintf(markup, format, arguments);
    g_string_append(markup, "</p>");
    struct text_parser parser = {.spans = block->spans};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&callbacks, 0, &parser, NULL);
    GError *error = NULL;
    g_markup_parse_context_parse(context, markup->str, (gssize)markup->len, &error);
    g_assert_no_error(error); /* Only a format can be wrong. */
}

#define APPEND_ARGUMENTS(block, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        append(block, format, arguments);                                                          \
        va_end(arguments);                                                                         \
    } while (0)

/* ---- Blocks ---- */

static void clear_span(void *data)
{
    struct span *span = data;
    g_free(span->text);
    g_free(span->target);
}

void block_free(struct block *block)
{
    g_array_unref(block->spans);
    g_ptr_array_unref(block->children);
    g_free(block->id);
    g_free(block->alias);
    g_free(block->svg);
    g_free(block);
}

struct block *block_add(struct block *parent, enum block_kind kind, const char *format, ...)
{
    struct block *block = g_new(struct block, 1);
    *block = (struct block){kind, g_array_new(FALSE, FALSE, sizeof(struct span)),
                            g_ptr_array_new_with_free_func((GDestroyNotify)block_free),
                            .is_page_only = kind == BLOCK_FOLD || kind == BLOCK_CHART};
    g_array_set_clear_func(block->spans, clear_span);
    if (parent != NULL)
        g_ptr_array_add(parent->children, block);
    APPEND_ARGUMENTS(block, format);
    return block;
}

void block_append(struct block *block, const char *format, ...)
{
    APPEND_ARGUMENTS(block, format);
}

/* By way of a link, so that both lose the same control characters. */
struct block *block_identify(struct block *block, const char *prefix, const char *name)
{
    struct block *link = PARAGRAPH(NULL, "<a href='%s%s'>link</a>", prefix, name);
    block->id = g_steal_pointer(&g_array_index(link->spans, struct span, 0).target);
    block_free(link);
    return block;
}

struct block *fact_add(struct block *parent, const char *name, const char *format, ...)
{
    struct block *fact = block_add(parent, BLOCK_FACT, NULL);
    fact->name = name;
    APPEND_ARGUMENTS(fact, format);
    return fact;
}

/* ---- Tables ---- */

struct block *table_add(struct block *parent, const char *const *headings)
{
    struct block *table = block_add(parent, BLOCK_TABLE, NULL);
    block_add(table, BLOCK_ROW, NULL);
    for (; *headings != NULL; headings++)
        table_add_column(table, **headings == '>', "%s", *headings + (**headings == '>'));
    return table;
}

void table_add_column(struct block *table, bool holds_figures, const char *format, ...)
{
    struct block *heading = block_add(block_child(table, 0), BLOCK_CELL, NULL);
    heading->style = holds_figures ? "figure" : NULL;
    APPEND_ARGUMENTS(heading, format);
}

struct block *cell_add(struct block *table, const char *format, ...)
{
    struct block *row = block_child(table, table->children->len - 1);
    if (row->children->len == block_child(table, 0)->children->len)
        row = block_add(table, BLOCK_ROW, NULL);
    struct block *cell = block_add(row, BLOCK_CELL, NULL);
    APPEND_ARGUMENTS(cell, format);
    return cell;
}

/* ---- Finishing ---- */

static void remove_empty_columns(struct block *table)
{
    for (guint column = block_child(table, 0)->children->len; column-- > 0;) {
        bool has_text = false;
        for (guint row = 1; row < table->children->len; row++)
            has_text |= block_child(block_child(table, row), column)->spans->len > 0;
        for (guint row = 0; row < table->children->len && !has_text; row++)
            g_ptr_array_remove_index(block_child(table, row)->children, column);
    }
}

/* Returns whether the block is worth keeping. */
static bool prune(struct block *block)
{
    if (block->kind == BLOCK_TABLE) {
        remove_empty_columns(block);
        return block->children->len > 1;
    }
    const guint before = block->children->len;
    bool has_content = block->is_kept;
    for (guint i = before; i-- > 0;)
        if (prune(block_child(block, i)))
            has_content |= block_child(block, i)->kind != BLOCK_PARAGRAPH;
        else
            g_ptr_array_remove_index(block->children, i);
    return block->kind > BLOCK_FOLD || has_content ||
           (before > 0 && block->children->len == before);
}

static void claim_ids(struct block *block, GHashTable *ids, bool of_aliases)
{
    char **id = of_aliases ? &block->alias : &block->id;
    if (*id != NULL && (**id == '\0' || g_hash_table_contains(ids, *id)))
        g_clear_pointer(id, g_free);
    if (*id != NULL)
        g_hash_table_add(ids, *id);
    for (guint i = 0; i < block->children->len; i++)
        claim_ids(block_child(block, i), ids, of_aliases);
}

static void resolve_links(struct block *block, GHashTable *ids)
{
    for (guint i = 0; i < block->spans->len; i++) {
        struct span *span = &g_array_index(block->spans, struct span, i);
        if (span->target != NULL && !g_hash_table_contains(ids, span->target) &&
            !is_web_address(span->target))
            span->kind = SPAN_PLAIN;
    }
    for (guint i = 0; i < block->children->len; i++)
        resolve_links(block_child(block, i), ids);
}

void document_finish(struct block *root)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    prune(root);
    claim_ids(root, ids, false);
    claim_ids(root, ids, true);
    resolve_links(root, ids);
}
