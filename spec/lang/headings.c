/* The lines of a scenario that are not statements. */
#include <string.h>

#include "adapters/harness/common/text.h"
#include "spec/lang/parser.h"

static bool parse_title(struct parser *parser)
{
    if (parser->program->title != NULL)
        return parser_expected(parser, "only one title");
    g_autofree char *title = scan_rest_of_line(&parser->scanner);
    parser->program->title = text_normalize(title, strlen(title));
    parser_take(parser);
    return true;
}

static bool parse_rules(struct parser *parser)
{
    for (parser_take(parser); parser->token.kind == TOKEN_WORD; parser_take(parser)) {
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
    for (parser_take(parser); parser->token.kind == TOKEN_WORD; parser_take(parser)) {
        uint32_t word = parser_intern(parser, parser->token);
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
        return parser_expected(parser, "this setting only once");
    parser_take(parser);
    uint64_t number;
    if (!token_to_count(parser->token, max, &number) || number == 0) {
        g_autofree char *what = g_strdup_printf("a whole number from 1 to %u", max);
        return parser_expected(parser, what);
    }
    *setting = (unsigned)number;
    parser_take(parser);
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
    parser_take(parser);
    parser->program->may_wait = true;
    return true;
}

static bool parse_fresh_clock(struct parser *parser)
{
    parser_take(parser);
    parser->program->fresh_clock = true;
    return true;
}

static bool parse_default_clock(struct parser *parser)
{
    parser_take(parser);
    parser->program->default_clock = true;
    return true;
}

/* `*index` is 0, and then counts from 1. */
static bool take_choice(struct parser *parser, const char *const *words, unsigned *index)
{
    for (unsigned i = 0; words[i] != NULL; i++)
        if (token_is(parser->token, words[i]))
            *index = i + 1;
    if (*index == 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)words);
        g_autofree char *what = g_strconcat("one of ", list, NULL);
        return parser_expected(parser, what);
    }
    parser_take(parser);
    return true;
}

static bool parse_choice(struct parser *parser, const char *const *words, unsigned *index)
{
    if (*index != 0)
        return parser_expected(parser, "this setting only once");
    parser_take(parser);
    return take_choice(parser, words, index);
}

static bool parse_clock(struct parser *parser)
{
    return parse_choice(parser, clock_names, &parser->program->clock);
}

static bool parse_inject(struct parser *parser)
{
    struct program *program = parser->program;
    if (!parse_choice(parser, injection_names, &program->injection))
        return false;
    program->injection_persists = token_is(parser->token, "from");
    return !(program->injection_persists || token_is(parser->token, "at")) ||
           parse_number(parser, &program->injected_attempt, ATTEMPT_LIMIT);
}

static bool parse_generate(struct parser *parser)
{
    if (!parse_number(parser, &parser->program->generated_count, TIMES_LIMIT))
        return false;
    while (parser->token.kind == TOKEN_WORD) {
        unsigned number = 0;
        if (!take_choice(parser, feature_names, &number))
            return false;
        parser->program->features |= 1U << number >> 1; /* The first word is number 1. */
    }
    return true;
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
    {"generate", parse_generate},
    {"fresh-clock", parse_fresh_clock},
    {"default-clock", parse_default_clock},
};

void add_heading_keywords(GPtrArray *keywords)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        g_ptr_array_add(keywords, (char *)headings[i].keyword);
}

/* NULL if no heading comes next. Any keyword but `title` can also be a name. */
static const struct heading *heading_at(const struct parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        if (token_is(parser->token, headings[i].keyword))
            return headings[i].parse == parse_title || parser_peek(parser).kind != '='
                       ? &headings[i]
                       : NULL;
    return NULL;
}

bool is_at_heading(const struct parser *parser)
{
    return heading_at(parser) != NULL;
}

bool parse_heading(struct parser *parser, bool has_own_line)
{
    struct token token = parser->token;
    if (!has_own_line)
        return parser_fail_at(parser, token.line, token.column,
                              "expected '%.*s' on a line of its own, at the top level",
                              token.length, token.text);
    bool ok = heading_at(parser)->parse(parser);
    if (ok && parser->token.kind == ';')
        parser_take(parser);
    return ok && (strchr("\n", parser->token.kind) != NULL ||
                  parser_expected(parser, "the end of the line"));
}
