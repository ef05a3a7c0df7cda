/* From text to a flat program. */
#include <string.h>

#include "adapters/harness/common/text.h"
#include "spec/lang/parser.h"

#define MS_LIMIT UINT64_C(1000000000000)

static uint32_t add(struct parser *parser, enum op op, uint32_t word, struct token at)
{
    uint32_t index = parser->program->statements->len;
    struct statement statement = {0, op, index + 1, word, NO_WORD, at.line, at.column};
    g_array_append_val(parser->program->statements, statement);
    return index;
}

static bool parse_target(struct parser *parser, struct statement *statement)
{
    if (syntax[statement->op].acts_on == 0)
        return true;
    if (parser->token.kind != TOKEN_WORD)
        return parser_expected(parser, "a name");
    statement->target = parser_intern(parser, parser_take(parser));
    return true;
}

static bool parse_choice(struct parser *parser, struct statement *statement)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (const struct choice *choice = syntax[statement->op].choices; choice->word != NULL;
         choice++) {
        if (token_is(parser->token, choice->word)) {
            statement->number = choice->number;
            parser_take(parser);
            return true;
        }
        g_string_append_printf(words, "%s%s", words->len == 0 ? "one of " : ", ", choice->word);
    }
    return parser_expected(parser, words->str);
}

static bool parse_argument(struct parser *parser, struct statement *statement)
{
    enum argument argument = syntax[statement->op].argument;
    if (argument == ARGUMENT_NONE)
        return true;
    if (argument == ARGUMENT_CHOICE)
        return parse_choice(parser, statement);
    if (argument == ARGUMENT_SIZE &&
        (!token_to_count(parser->token, SIZE_LIMIT, &statement->number) || statement->number == 0))
        return parser_expected(parser, "a number of bytes, from 1 to 16777216");
    if (argument == ARGUMENT_MS && !token_to_ns(parser->token, MS_LIMIT, &statement->number))
        return parser_expected(parser, "milliseconds, such as 5 or 0.5, from 0 to 10^12");
    if (argument == ARGUMENT_COUNT && !token_to_count(parser->token, INT64_MAX, &statement->number))
        return parser_expected(parser, "a whole number");
    if (argument == ARGUMENT_STATUS &&
        !token_to_count(parser->token, STATUS_LIMIT, &statement->number))
        return parser_expected(parser, "an exit status, from 0 to 255");
    if (parser->token.kind != TOKEN_WORD)
        return parser_expected(parser, argument == ARGUMENT_LABEL ? "a label" : "a name");
    if (argument == ARGUMENT_LABEL || argument == ARGUMENT_DEF)
        statement->word = parser_intern(parser, parser->token);
    parser_take(parser);
    /* In `timeout 5 ms` it is a label, as there is no other body. */
    if (argument == ARGUMENT_MS && token_is(parser->token, "ms") &&
        (!op_has_body(statement->op) || parser_peek(parser).kind == TOKEN_WORD ||
         parser_peek(parser).kind == '{'))
        parser_take(parser);
    return true;
}

static bool parse_statements(struct parser *parser, int depth);

/* The brace may stand on a line of its own. */
static void skip_lines_before_brace(struct parser *parser)
{
    struct parser ahead = *parser;
    while (ahead.token.kind == '\n')
        parser_take(&ahead);
    if (ahead.token.kind == '{')
        *parser = ahead;
}

static bool parse_body(struct parser *parser, int depth)
{
    skip_lines_before_brace(parser);
    struct token start = parser->token;
    if (start.kind != TOKEN_WORD && start.kind != '{')
        return parser_expected(parser, "a body: a label, or statements in { }");
    parser_take(parser);
    if (start.kind == TOKEN_WORD) {
        add(parser, OP_LOG, parser_intern(parser, start), start);
        return true;
    }
    if (depth == NESTING_LIMIT)
        return parser_fail_at(parser, start.line, start.column,
                              "bodies are nested past the limit of %d", NESTING_LIMIT);
    if (!parse_statements(parser, depth + 1))
        return false;
    if (parser->token.kind != '}') {
        g_autofree char *what =
            g_strdup_printf("'}' to close the '{' at %u:%u", start.line, start.column);
        return parser_expected(parser, what);
    }
    parser_take(parser);
    return true;
}

static enum op op_named(struct token token)
{
    enum op op = 0;
    while (op < OP_SCRIPT && !token_is(token, syntax[op].keyword))
        op++;
    return op;
}

static bool expected_keyword(const struct parser *parser, bool must_schedule)
{
    g_autoptr(GPtrArray) keywords = g_ptr_array_new();
    if (!must_schedule)
        add_heading_keywords(keywords);
    for (enum op op = 0; op < OP_SCRIPT; op++)
        if (!must_schedule || op_schedules(op))
            g_ptr_array_add(keywords, (char *)syntax[op].keyword);
    g_ptr_array_add(keywords, NULL);
    g_autofree char *typed = g_strndup(parser->token.text, (size_t)parser->token.length);
    g_autofree char *hint = text_suggest(typed, (const char *const *)keywords->pdata);
    return parser_expected_with_hint(
        parser,
        must_schedule ? "a statement that schedules (see `loopcheck list statements`)"
                      : "a statement (see `loopcheck list statements`)",
        hint);
}

static bool parse_statement(struct parser *parser, int depth)
{
    struct token start = parser->token;
    uint32_t name = NO_WORD;
    if (start.kind == TOKEN_WORD && parser_peek(parser).kind == '=') {
        name = parser_intern(parser, parser_take(parser));
        parser_take(parser);
    }
    enum op op = op_named(parser->token);
    if (name != NO_WORD && !op_schedules(op))
        return expected_keyword(parser, true);
    if (op == OP_SCRIPT)
        return expected_keyword(parser, false);
    if (op == OP_DEF && depth > 0)
        return parser_expected(parser, "a statement other than def, which is for the top level");
    parser_take(parser);

    uint32_t index = add(parser, op, name, start);
    if (!parse_target(parser, parser_edit(parser, index)) ||
        !parse_argument(parser, parser_edit(parser, index)) ||
        (op_has_body(op) && !parse_body(parser, depth)))
        return false;
    parser_edit(parser, index)->end = parser->program->statements->len;
    if (strchr("\n;}", parser->token.kind) == NULL)
        return parser_expected(parser,
                               "';' or the end of the line (a body of several words needs { })");
    return true;
}

static bool parse_statements(struct parser *parser, int depth)
{
    bool at_line_start = true, ok = true;
    while (ok && parser->token.kind != TOKEN_END && (parser->token.kind != '}' || depth == 0)) {
        if (parser->token.kind == '\n' || parser->token.kind == ';')
            at_line_start = parser_take(parser).kind == '\n';
        else if (is_at_heading(parser))
            ok = parse_heading(parser, at_line_start && depth == 0);
        else
            ok = parse_statement(parser, depth);
    }
    return ok;
}

static struct program *program_new(void)
{
    struct program *program = g_new(struct program, 1);
    *program = (struct program){
        .rules = g_ptr_array_new_with_free_func(g_free),
        .expected = g_ptr_array_new_with_free_func(g_free),
        .statements = g_array_new(FALSE, FALSE, sizeof(struct statement)),
        .words = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(program->words, g_strdup(""));
    return program;
}

struct program *program_parse(const char *file, const char *text, GError **error)
{
    g_autoptr(GHashTable) word_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) expected_labels = g_array_new(FALSE, FALSE, sizeof(struct token));
    struct parser parser = {
        .file = file,
        .text = text,
        .scanner = {text, 1, 1},
        .program = program_new(),
        .word_indexes = word_indexes,
        .expected_labels = expected_labels,
        .error = error,
    };
    add(&parser, OP_SCRIPT, NO_WORD, parser_take(&parser));
    const bool is_parsed = parse_statements(&parser, 0);
    parser_edit(&parser, 0)->end = parser.program->statements->len;
    if (!is_parsed || !resolve_names(&parser) || !check_places(&parser)) {
        program_free(parser.program);
        return NULL;
    }
    return parser.program;
}
