/* Checks each use of a name against what the whole file does with it. */
#include "spec/lang/parser.h"

/* What the whole file does with a word. */
struct use {
    op_set assigned;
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
               parser_fail_at(parser, statement->line, statement->column,
                              "expected the name of a def, but there is no def '%s'", name);
    }
    if (kinds != 0 && use.assigned == 0)
        return parser_fail_at(parser, statement->line, statement->column,
                              "expected a name that is assigned, but nothing assigns '%s'", name);
    if (kinds == 0 || (use.assigned & ~kinds) == 0)
        return true;
    return parser_fail_at(parser, statement->line, statement->column,
                          "expected the name of %s, but '%s' names a '%s'",
                          kinds_phrase(statement->op), name,
                          syntax[g_bit_nth_lsf(use.assigned & ~kinds, -1)].keyword);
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
        ok = resolve(parser, parser_edit(parser, i), uses[parser_edit(parser, i)->word]);
    if (ok)
        warn_of_unlogged_labels(parser, uses);
    g_free(uses);
    return ok;
}
