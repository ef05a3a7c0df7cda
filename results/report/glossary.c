/* The glossary, the links to it, and the statements of the scenario language. */
#include <string.h>

#include "adapters/harness/common/files.h"
#include "results/report/page.h"

struct glossary {
    char **terms;
    GRegex *pattern; /* group t0 matches the first term, t1 the second, and so on */
};

static const char *term_of(const struct glossary *glossary, const GMatchInfo *match)
{
    for (unsigned i = 0;; i++) {
        g_autofree char *group = g_strdup_printf("t%u", i);
        int start;
        if (g_match_info_fetch_named_pos(match, group, &start, NULL) && start >= 0)
            return glossary->terms[i];
    }
}

/* Splits the span at the first term that is not among `seen`, if it has one. */
static void link_first_term(GArray *spans, guint index, const struct glossary *glossary,
                            GHashTable *seen)
{
    struct span *span = &g_array_index(spans, struct span, index);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(glossary->pattern, span->text, 0, &match);
    while (g_match_info_matches(match) && !g_hash_table_add(seen, (char *)term_of(glossary, match)))
        g_match_info_next(match, NULL);
    int start, end;
    if (!g_match_info_matches(match) || !g_match_info_fetch_pos(match, 0, &start, &end))
        return;
    const struct span rest[] = {{SPAN_TERM, g_strndup(span->text + start, (size_t)(end - start)),
                                 g_strconcat("term-", term_of(glossary, match), NULL)},
                                {SPAN_PLAIN, g_strdup(span->text + end), NULL}};
    span->text[start] = '\0';
    g_array_insert_vals(spans, index + 1, rest, G_N_ELEMENTS(rest));
}

/* A reader may come straight to any section, so each has its own first uses. */
static void link_terms(struct block *block, const struct glossary *glossary, GHashTable *seen)
{
    const bool is_section = block->kind == BLOCK_SECTION || block->kind == BLOCK_FOLD;
    g_autoptr(GHashTable) own = is_section ? g_hash_table_new(NULL, NULL) : NULL;
    for (guint i = 0; i < block->spans->len && !is_section && block->kind != BLOCK_CODE; i++)
        if (g_array_index(block->spans, struct span, i).kind == SPAN_PLAIN)
            link_first_term(block->spans, i, glossary, seen);
    for (guint i = 0; i < block->children->len; i++)
        link_terms(block_child(block, i), glossary, own ?: seen);
}

/* A cell of a table in the manual, where backticks mark code. */
static void add_manual_cell(struct block *table, const char *text)
{
    g_autoptr(GRegex) link = g_regex_new("\\[([^]]*)\\]\\([^)]*\\)|\\*", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace(link, text, -1, 0, "\\1", 0, NULL);
    g_auto(GStrv) pieces = g_strsplit(g_strstrip(plain), "`", 0);
    struct block *cell = cell_add(table, NULL);
    for (size_t i = 0; pieces[i] != NULL; i++)
        block_append(cell, i % 2 == 1 ? "<code>%s</code>" : "%s", pieces[i]);
}

/* The manual's own tables, so that the two cannot disagree. */
static void add_language(struct block *parent)
{
    struct block *fold =
        block_identify(FOLD(parent, "<b>The scenario language</b>"), "language", "");
    PARAGRAPH(fold, "Most cases are scenarios: lists of statements that each start something on "
                    "the loop, or act on it. A BODY is the callback, "
                    "either <code>{ statements }</code> or one word, which it logs. <code>NAME "
                    "=</code> in front names what a statement starts. "
                    "MS is milliseconds. So <code>timeout 5 { log a; immediate b }</code> logs a "
                    "after 5 ms, and then b. A case without a scenario is written in C.");
    struct block *table = TABLE(fold, "Statement", "Meaning");
    g_auto(GStrv) lines = g_strsplit(files_built_in("spec/scenarios.md"), "\n", 0);
    for (char **line = lines; *line != NULL && !g_str_has_prefix(*line, "## Limits"); line++) {
        g_auto(GStrv) cells = g_strsplit(*line, "|", 0);
        for (size_t i = 1; i <= 2 && g_str_has_prefix(*line, "| `"); i++)
            add_manual_cell(table, cells[i]);
    }
}

void add_glossary(struct block *root, const struct page *page)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_load_from_data(file, files_built_in("results/report/glossary.ini"), (gsize)-1, 0,
                              NULL);
    g_auto(GStrv) terms = g_key_file_get_groups(file, NULL);
    struct block *section = SECTION(NULL, "glossary", "Glossary");
    section->is_page_only = true;
    g_autoptr(GString) pattern = g_string_new("(?<![\\w/-])(?:");
    for (unsigned i = 0; terms[i] != NULL; i++) {
        g_autofree char *words = g_key_file_get_string(file, terms[i], "pattern", NULL);
        g_autofree char *text = g_key_file_get_string(file, terms[i], "text", NULL);
        g_string_append_printf(pattern, "%s(?<t%u>%s)", i > 0 ? "|" : "", i, words);
        block_identify(ITEM(section, "<b>%s</b>: %s", terms[i], text), "term-", terms[i]);
    }
    g_autoptr(GRegex) regex =
        g_regex_new(g_string_append(pattern, ")(?![\\w/-])")->str, G_REGEX_CASELESS, 0, NULL);
    link_terms(root, &(struct glossary){terms, regex}, NULL);
    if (page->results->cases->len > 0)
        add_language(section);
    g_ptr_array_add(root->children, section);
}
