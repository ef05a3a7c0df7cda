/* Checks each use of a name against what the whole file does with it. */
#include <string.h>

#include "spec/lang/parser.h"

/* What the whole file does with a word. */
struct use {
    bool assigned[OP_COUNT];
    bool is_assigned;
    uint32_t def;
    bool logged;
};

static bool note_use(const struct parser *parser, uint32_t index, struct use *use)
{
    const struct statement *statement = parser_edit(parser, index);
    if (statement->op == OP_DEF && use->def != 0)
        return parser_fail_at(parser, statement->line, statement->column,
                              "expected a new name, but '%s' has a def on line %u",
                              word_of(parser->program, statement),
                              parser_edit(parser, use->def)->line);
    if (statement->op == OP_DEF)
        use->def = index;
    use->assigned[statement->op] = op_schedules(statement->op);
    use->is_assigned |= op_schedules(statement->op);
    use->logged |= statement->op == OP_LOG;
    return true;
}

/* Such as "a timeout, an interval or a watcher", in a new string. */
static char *kinds_phrase(enum op op)
{
    if (op == OP_RELEASE)
        return g_strdup("a hold");
    GString *phrase = g_string_new(NULL);
    for (kind_set left = syntax[op].acts_on; left != 0; left &= left - 1) {
        const char *name = kind_info[g_bit_nth_lsf(left, -1)].name;
        const char *separator = (left & (left - 1)) != 0 ? ", " : " or ";
        g_string_append_printf(phrase, "%s%s %s", phrase->len > 0 ? separator : "",
                               strchr("aeiou", *name) != NULL ? "an" : "a", name);
    }
    return g_string_free(phrase, FALSE);
}

static bool resolve_target(const struct parser *parser, const struct statement *statement,
                           const struct use *use)
{
    const char *name = target_of(parser->program, statement);
    if (!use->is_assigned)
        return parser_fail_at(parser, statement->line, statement->column,
                              "expected a name that is assigned, but nothing assigns '%s'", name);
    for (enum op maker = 0; maker < OP_COUNT; maker++) {
        if (!use->assigned[maker] || op_can_act_on(statement->op, maker))
            continue;
        g_autofree char *kinds = kinds_phrase(statement->op);
        return parser_fail_at(parser, statement->line, statement->column,
                              "expected the name of %s, but '%s' names a '%s'", kinds, name,
                              syntax[maker].keyword);
    }
    return true;
}

static bool resolve(const struct parser *parser, struct statement *statement,
                    const struct use *uses)
{
    if (statement->target != NO_WORD)
        return resolve_target(parser, statement, &uses[statement->target]);
    if (statement->op != OP_CALL)
        return true;
    statement->number = uses[statement->word].def;
    return statement->number != 0 ||
           parser_fail_at(parser, statement->line, statement->column,
                          "expected the name of a def, but there is no def '%s'",
                          word_of(parser->program, statement));
}

static void warn_of_unlogged_labels(struct parser *parser, struct use *uses)
{
    for (guint i = 0; i < parser->expected_labels->len; i++) {
        struct token label = g_array_index(parser->expected_labels, struct token, i);
        if (uses[parser_intern(parser, label)].logged)
            continue;
        g_autofree char *phrase = token_phrase(label);
        g_ptr_array_add(parser->program->warnings,
                        g_strdup_printf("%s:%u:%u: %s is expected, but nothing logs it",
                                        parser->file, label.line, label.column, phrase));
        return;
    }
}

bool resolve_names(struct parser *parser)
{
    uint32_t count = parser->program->statements->len;
    struct use *uses = g_new0(struct use, parser->program->words->len);
    bool ok = true;
    for (uint32_t i = 1; ok && i < count; i++)
        ok = note_use(parser, i, &uses[parser_edit(parser, i)->word]);
    for (uint32_t i = 1; ok && i < count; i++)
        ok = resolve(parser, parser_edit(parser, i), uses);
    if (ok)
        warn_of_unlogged_labels(parser, uses);
    g_free(uses);
    return ok;
}
