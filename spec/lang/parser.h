/* What the parts of the parser share. A function that returns false has set the error. */
#ifndef SPEC_LANG_PARSER_H
#define SPEC_LANG_PARSER_H

#include "spec/lang/program.h"
#include "spec/lang/scan.h"

struct parser {
    const char *file, *text;
    struct scanner scanner;
    struct token token; /* the next to be used */
    struct program *program;
    GHashTable *word_indexes;
    GArray *expected_labels; /* struct token */
    GError **error;
};

/* These three always return false. The last two report the next token. */
bool parser_fail_at(const struct parser *parser, uint32_t line, uint32_t column, const char *format,
                    ...) G_GNUC_PRINTF(4, 5);
bool parser_expected(const struct parser *parser, const char *what);
bool parser_expected_with_hint(const struct parser *parser, const char *what, const char *hint);

/* Returns the next token, and moves on. */
struct token parser_take(struct parser *parser);
/* The token after the next. */
struct token parser_peek(const struct parser *parser);

/* The word's index in the program, to which it is added if it is new. */
uint32_t parser_intern(struct parser *parser, struct token token);
/* The pointer lasts until a statement is added. */
struct statement *parser_edit(const struct parser *parser, uint32_t index);

/* headings.c */
bool is_at_heading(const struct parser *parser);
bool parse_heading(struct parser *parser, bool has_own_line);
void add_heading_keywords(GPtrArray *keywords);

/* names.c */
bool resolve_names(struct parser *parser);

/* places.c */
bool check_places(const struct parser *parser);

#endif
