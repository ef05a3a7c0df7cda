/* From text to a flat program. */
#include <inttypes.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/text.h"
#include "spec/lang/program.h"
#include "spec/lang/scan.h"

#define MS_LIMIT UINT64_C(1000000000000)

struct parser {
    const char *file, *text;
    struct scanner scanner;
    struct token token; /* the next to be used */
    struct program *program;
    GHashTable *word_indexes;
    GArray *expected_labels; /* struct token */
    GError **error;
};

G_GNUC_PRINTF(4, 5)
static bool fail_at(const struct parser *parser, uint32_t line, uint32_t column, const char *format,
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

static bool expected_with_hint(const struct parser *parser, const char *what, const char *hint)
{
    g_autofree char *found = token_phrase(parser->token);
    if (looks_like_javascript(parser->text))
        return fail_at(parser, parser->token.line, parser->token.column,
                       "expected a scenario, but at %s this looks like JavaScript; save it as "
                       "FILE.js, and use `loopcheck run FILE.js`",
                       found);
    return fail_at(parser, parser->token.line, parser->token.column, "expected %s, found %s%s",
                   what, found, hint);
}

static bool expected(const struct parser *parser, const char *what)
{
    return expected_with_hint(parser, what, "");
}

static struct token take(struct parser *parser)
{
    struct token token = parser->token;
    parser->token = scan_token(&parser->scanner);
    return token;
}

static struct token peek(const struct parser *parser)
{
    struct scanner ahead = parser->scanner;
    return scan_token(&ahead);
}

static uint32_t intern(struct parser *parser, struct token token)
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

static struct statement *edit(const struct parser *parser, uint32_t index)
{
    return &g_array_index(parser->program->statements, struct statement, index);
}

static uint32_t add(struct parser *parser, enum op op, uint32_t word, struct token at)
{
    uint32_t index = parser->program->statements->len;
    struct statement statement = {0, op, index + 1, word, at.line, at.column};
    g_array_append_val(parser->program->statements, statement);
    return index;
}

static bool parse_argument(struct parser *parser, struct statement *statement)
{
    enum argument argument = syntax[statement->op].argument;
    if (argument == ARGUMENT_NONE)
        return true;
    if (argument == ARGUMENT_MS && !token_to_ns(parser->token, MS_LIMIT, &statement->number))
        return expected(parser, "milliseconds, such as 5 or 0.5, from 0 to 10^12");
    if (argument == ARGUMENT_COUNT && !token_to_count(parser->token, INT64_MAX, &statement->number))
        return expected(parser, "a whole number");
    if (argument == ARGUMENT_STATUS &&
        !token_to_count(parser->token, STATUS_LIMIT, &statement->number))
        return expected(parser, "an exit status, from 0 to 255");
    if (parser->token.kind != TOKEN_WORD)
        return expected(parser, argument == ARGUMENT_LABEL ? "a label" : "a name");
    if (argument == ARGUMENT_LABEL || argument == ARGUMENT_NAME)
        statement->word = intern(parser, parser->token);
    take(parser);
    /* In `timeout 5 ms` it is a label, as there is no other body. */
    if (argument == ARGUMENT_MS && token_is(parser->token, "ms") &&
        (!syntax[statement->op].has_body || peek(parser).kind == TOKEN_WORD ||
         peek(parser).kind == '{'))
        take(parser);
    return true;
}

static bool parse_statements(struct parser *parser, int depth);

/* The brace may stand on a line of its own. */
static void skip_lines_before_brace(struct parser *parser)
{
    struct parser ahead = *parser;
    while (ahead.token.kind == '\n')
        take(&ahead);
    if (ahead.token.kind == '{')
        *parser = ahead;
}

static bool parse_body(struct parser *parser, int depth)
{
    skip_lines_before_brace(parser);
    struct token start = parser->token;
    if (start.kind != TOKEN_WORD && start.kind != '{')
        return expected(parser, "a body: a label, or statements in { }");
    take(parser);
    if (start.kind == TOKEN_WORD) {
        add(parser, OP_LOG, intern(parser, start), start);
        return true;
    }
    if (depth == NESTING_LIMIT)
        return fail_at(parser, start.line, start.column, "bodies are nested past the limit of %d",
                       NESTING_LIMIT);
    if (!parse_statements(parser, depth + 1))
        return false;
    if (parser->token.kind != '}') {
        g_autofree char *what =
            g_strdup_printf("'}' to close the '{' at %u:%u", start.line, start.column);
        return expected(parser, what);
    }
    take(parser);
    return true;
}

static enum op op_named(struct token token)
{
    enum op op = 0;
    while (op < OP_SCRIPT && !token_is(token, syntax[op].keyword))
        op++;
    return op;
}

static void add_heading_keywords(GPtrArray *keywords);

static bool expected_keyword(const struct parser *parser, const char *what, enum op end)
{
    g_autoptr(GString) text = g_string_new(what);
    g_autoptr(GPtrArray) keywords = g_ptr_array_new();
    if (end == OP_SCRIPT)
        add_heading_keywords(keywords);
    for (enum op op = 0; op < end; op++) {
        g_string_append_printf(text, "%s%s", op == 0 ? " (" : ", ", syntax[op].keyword);
        g_ptr_array_add(keywords, (char *)syntax[op].keyword);
    }
    g_ptr_array_add(keywords, NULL);
    g_autofree char *typed = g_strndup(parser->token.text, (size_t)parser->token.length);
    g_autofree char *hint = text_suggest(typed, (const char *const *)keywords->pdata);
    return expected_with_hint(parser, g_string_append_c(text, ')')->str, hint);
}

static bool parse_statement(struct parser *parser, int depth)
{
    struct token start = parser->token;
    uint32_t name = NO_WORD;
    if (start.kind == TOKEN_WORD && peek(parser).kind == '=') {
        name = intern(parser, take(parser));
        take(parser);
    }
    enum op op = op_named(parser->token);
    if (name != NO_WORD && !op_schedules(op))
        return expected_keyword(parser, "a statement that schedules", OP_SIGNAL + 1);
    if (op == OP_SCRIPT)
        return expected_keyword(parser, "a statement", OP_SCRIPT);
    if (op == OP_DEF && depth > 0)
        return expected(parser, "a statement other than def, which is for the top level");
    take(parser);

    uint32_t index = add(parser, op, name, start);
    if (!parse_argument(parser, edit(parser, index)) ||
        (syntax[op].has_body && !parse_body(parser, depth)))
        return false;
    edit(parser, index)->end = parser->program->statements->len;
    if (strchr("\n;}", parser->token.kind) == NULL)
        return expected(parser, "';' or the end of the line (a body of several words needs { })");
    return true;
}

static bool parse_title(struct parser *parser)
{
    if (parser->program->title != NULL)
        return expected(parser, "only one title");
    g_autofree char *title = scan_rest_of_line(&parser->scanner);
    parser->program->title = text_normalize(title, strlen(title));
    take(parser);
    return true;
}

static bool parse_rules(struct parser *parser)
{
    for (take(parser); parser->token.kind == TOKEN_WORD; take(parser)) {
        g_autofree char *text = g_ascii_strdown(parser->token.text, parser->token.length);
        g_auto(GStrv) ids = g_strsplit(text, ",", 0);
        for (char **id = ids; *id != NULL; id++)
            if (**id != '\0')
                g_ptr_array_add(parser->program->rules, g_strdup(*id));
    }
    return true;
}

static bool parse_expect(struct parser *parser)
{
    GString *order = g_string_new(NULL);
    for (take(parser); parser->token.kind == TOKEN_WORD; take(parser)) {
        uint32_t word = intern(parser, parser->token);
        g_array_append_val(parser->expected_labels, parser->token);
        g_string_append_printf(order, "%s%s", order->len > 0 ? " " : "",
                               (char *)parser->program->words->pdata[word]);
    }
    g_ptr_array_add(parser->program->expected, g_string_free(order, FALSE));
    return true;
}

static bool parse_number(struct parser *parser, unsigned *setting, unsigned max)
{
    if (*setting != 0)
        return expected(parser, "this setting only once");
    take(parser);
    uint64_t number;
    if (!token_to_count(parser->token, max, &number) || number == 0) {
        g_autofree char *what = g_strdup_printf("a whole number from 1 to %u", max);
        return expected(parser, what);
    }
    *setting = (unsigned)number;
    take(parser);
    return true;
}

static bool parse_pool(struct parser *parser)
{
    return parse_number(parser, &parser->program->pool, POOL_LIMIT);
}

static bool parse_times(struct parser *parser)
{
    return parse_number(parser, &parser->program->times, TIMES_LIMIT);
}

static bool parse_may_wait(struct parser *parser)
{
    take(parser);
    parser->program->may_wait = true;
    return true;
}

static bool parse_fresh_clock(struct parser *parser)
{
    take(parser);
    parser->program->fresh_clock = true;
    return true;
}

static bool parse_default_clock(struct parser *parser)
{
    take(parser);
    parser->program->default_clock = true;
    return true;
}

/* `*index` counts from 1, and is 0 until the heading has been seen. */
static bool parse_choice(struct parser *parser, const char *const *words, unsigned *index)
{
    if (*index != 0)
        return expected(parser, "this setting only once");
    take(parser);
    for (unsigned i = 0; words[i] != NULL; i++)
        if (token_is(parser->token, words[i]))
            *index = i + 1;
    if (*index == 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)words);
        g_autofree char *what = g_strconcat("one of ", list, NULL);
        return expected(parser, what);
    }
    take(parser);
    return true;
}

static bool parse_clock(struct parser *parser)
{
    return parse_choice(parser, clock_names, &parser->program->clock);
}

static bool parse_inject(struct parser *parser)
{
    return parse_choice(parser, injection_names, &parser->program->injection);
}

static const struct heading {
    const char *keyword;
    bool (*parse)(struct parser *parser);
} headings[] = {
    {"title", parse_title},
    {"rules", parse_rules},
    {"expect", parse_expect},
    {"pool", parse_pool},
    {"times", parse_times},
    {"may-wait", parse_may_wait},
    {"clock", parse_clock},
    {"inject", parse_inject},
    {"fresh-clock", parse_fresh_clock},
    {"default-clock", parse_default_clock},
};

static void add_heading_keywords(GPtrArray *keywords)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        g_ptr_array_add(keywords, (char *)headings[i].keyword);
}

/* NULL if no heading comes next. Any keyword but `title` can also be a name. */
static const struct heading *heading_at(const struct parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        if (token_is(parser->token, headings[i].keyword))
            return headings[i].parse == parse_title || peek(parser).kind != '=' ? &headings[i]
                                                                                : NULL;
    return NULL;
}

static bool parse_heading(struct parser *parser, bool has_own_line)
{
    struct token token = parser->token;
    if (!has_own_line)
        return fail_at(parser, token.line, token.column,
                       "expected '%.*s' on a line of its own, at the top level", token.length,
                       token.text);
    bool ok = heading_at(parser)->parse(parser);
    if (ok && parser->token.kind == ';')
        take(parser);
    return ok &&
           (strchr("\n", parser->token.kind) != NULL || expected(parser, "the end of the line"));
}

static bool parse_statements(struct parser *parser, int depth)
{
    bool at_line_start = true, ok = true;
    while (ok && parser->token.kind != TOKEN_END && (parser->token.kind != '}' || depth == 0)) {
        if (parser->token.kind == '\n' || parser->token.kind == ';')
            at_line_start = take(parser).kind == '\n';
        else if (heading_at(parser) != NULL)
            ok = parse_heading(parser, at_line_start && depth == 0);
        else
            ok = parse_statement(parser, depth);
    }
    return ok;
}

/* What the whole file does with a word. */
struct use {
    op_set assigned;
    uint32_t def;
    bool logged;
};

static bool note_use(const struct parser *parser, uint32_t index, struct use *use)
{
    const struct statement *statement = edit(parser, index);
    if (statement->op == OP_DEF && use->def != 0)
        return fail_at(parser, statement->line, statement->column,
                       "expected a new name, but '%s' has a def on line %u",
                       word_of(parser->program, statement), edit(parser, use->def)->line);
    if (statement->op == OP_DEF)
        use->def = index;
    if (op_schedules(statement->op))
        use->assigned |= OP_BIT(statement->op);
    use->logged |= statement->op == OP_LOG;
    return true;
}

static const char *kinds_phrase(enum op op)
{
    switch (op) {
    case OP_RELEASE:
        return "a hold";
    case OP_REFRESH:
        return "a timer";
    case OP_SEND:
        return "a watch, a stream or a signal";
    case OP_SEND_LATER:
        return "a watch";
    case OP_HANG_UP:
        return "a watch or a stream";
    case OP_CLEAR:
        return "a timer, an immediate, a watcher or a hook";
    default:
        return "a timer, an immediate or an io";
    }
}

static bool resolve(const struct parser *parser, struct statement *statement, struct use use)
{
    const char *name = word_of(parser->program, statement);
    const op_set kinds = statement->word != NO_WORD ? syntax[statement->op].acts_on : 0;
    if (statement->op == OP_CALL) {
        statement->number = use.def;
        return use.def != 0 ||
               fail_at(parser, statement->line, statement->column,
                       "expected the name of a def, but there is no def '%s'", name);
    }
    if (kinds != 0 && use.assigned == 0)
        return fail_at(parser, statement->line, statement->column,
                       "expected a name that is assigned, but nothing assigns '%s'", name);
    if (kinds == 0 || (use.assigned & ~kinds) == 0)
        return true;
    return fail_at(parser, statement->line, statement->column,
                   "expected the name of %s, but '%s' names a '%s'", kinds_phrase(statement->op),
                   name, syntax[g_bit_nth_lsf(use.assigned & ~kinds, -1)].keyword);
}

static void warn_of_unlogged_labels(struct parser *parser, struct use *uses)
{
    for (guint i = 0; i < parser->expected_labels->len; i++) {
        struct token label = g_array_index(parser->expected_labels, struct token, i);
        if (uses[intern(parser, label)].logged)
            continue;
        g_autofree char *phrase = token_phrase(label);
        g_ptr_array_add(parser->program->warnings,
                        g_strdup_printf("%s:%u:%u: %s is expected, but nothing logs it",
                                        parser->file, label.line, label.column, phrase));
        return;
    }
}

static bool resolve_names(struct parser *parser)
{
    uint32_t count = parser->program->statements->len;
    struct use *uses = g_new0(struct use, parser->program->words->len);
    bool ok = true;
    for (uint32_t i = 1; ok && i < count; i++)
        ok = note_use(parser, i, &uses[edit(parser, i)->word]);
    for (uint32_t i = 1; ok && i < count; i++)
        ok = resolve(parser, edit(parser, i), uses[edit(parser, i)->word]);
    if (ok)
        warn_of_unlogged_labels(parser, uses);
    g_free(uses);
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
    add(&parser, OP_SCRIPT, NO_WORD, take(&parser));
    if (!parse_statements(&parser, 0) || !resolve_names(&parser)) {
        program_free(parser.program);
        return NULL;
    }
    edit(&parser, 0)->end = parser.program->statements->len;
    return parser.program;
}
