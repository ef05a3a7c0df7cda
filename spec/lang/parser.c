#include "spec/lang/parser.h"

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/text.h"

bool parser_fail_at(const struct parser *parser, uint32_t line, uint32_t column, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(parser->error, ERROR_INPUT, "%s:%u:%u: %s", parser->file, line, column,
                     message);
}

/* Outside comments and titles, which may well speak of it. */
static bool looks_like_javascript(const char *text)
{
    return g_regex_match_simple(
        "(*ANYCRLF)^(?!\\h*+(?i:title))[^#\\r\\n]*?(\\)\\h*+=>|\\b(console\\.log|"
        "set(Timeout|Interval|Immediate)|nextTick|queueMicrotask|require)\\()",
        text, G_REGEX_MULTILINE, 0);
}

bool parser_expected_with_hint(const struct parser *parser, const char *what, const char *hint)
{
    g_autofree char *found = token_phrase(parser->token);
    if (looks_like_javascript(parser->text))
        return parser_fail_at(
            parser, parser->token.line, parser->token.column,
            "expected a scenario, but at %s this looks like JavaScript; save it as "
            "FILE.js, and use `loopcheck run FILE.js`",
            found);
    return parser_fail_at(parser, parser->token.line, parser->token.column,
                          "expected %s, found %s%s", what, found, hint);
}

bool parser_expected(const struct parser *parser, const char *what)
{
    return parser_expected_with_hint(parser, what, "");
}

struct token parser_take(struct parser *parser)
{
    struct token token = parser->token;
    parser->token = scan_token(&parser->scanner);
    return token;
}

struct token parser_peek(const struct parser *parser)
{
    struct scanner ahead = parser->scanner;
    return scan_token(&ahead);
}

uint32_t parser_intern(struct parser *parser, struct token token)
{
    char *word = text_normalize(token.text, (size_t)token.length);
    uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->word_indexes, word));
    if (index != NO_WORD) {
        g_free(word);
        return index;
    }
    index = parser->program->words->len;
    g_ptr_array_add(parser->program->words, word);
    g_hash_table_insert(parser->word_indexes, word, GUINT_TO_POINTER(index));
    return index;
}

struct statement *parser_edit(const struct parser *parser, uint32_t index)
{
    return &g_array_index(parser->program->statements, struct statement, index);
}
