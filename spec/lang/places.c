/* Checks that each statement stands where it can be run. */
#include "spec/lang/parser.h"

/* `context` is the nearest statement around it whose body runs later, or elsewhere. */
static const char *misplacement(enum op op, enum op context)
{
    if (op_starts_thread(context) && !op_has(op, IN_THREADS))
        return "outside a thread, which has only send, release, await, interrupt, kill, "
               "work-on-own-loop, spin and repeat";
    if (op_has(op, SCRIPT_ONLY) && context != OP_SCRIPT)
        return "in the main script, and not in a callback, a def or a fork";
    if ((op == OP_AWAIT || op == OP_WORK_ON_OWN_LOOP) && !op_starts_thread(context))
        return "in the body of a thread";
    if (op == OP_ACCEPT && !op_makes(context, KIND(LISTENER)))
        return "in the body of a listen or a bind";
    return NULL;
}

static bool check_body(const struct parser *parser, uint32_t owner, enum op context)
{
    for (uint32_t i = owner + 1; i < parser_edit(parser, owner)->end;
         i = parser_edit(parser, i)->end) {
        const struct statement *statement = parser_edit(parser, i);
        const enum op op = statement->op;
        const char *place = misplacement(op, context);
        if (place != NULL)
            return parser_fail_at(parser, statement->line, statement->column, "expected '%s' %s",
                                  syntax[op].keyword, place);
        const bool is_context =
            op_schedules(op) || op_starts_thread(op) || op == OP_DEF || op == OP_FORK;
        if (!check_body(parser, i, is_context ? op : context))
            return false;
    }
    return true;
}

bool check_places(const struct parser *parser)
{
    const struct program *program = parser->program;
    if (program->generated_count > 0 && program->statements->len > 1)
        return parser_fail_at(parser, statement_at(program, 1)->line,
                              statement_at(program, 1)->column,
                              "expected no statement in a file that has 'generate'");
    return check_body(parser, 0, OP_SCRIPT);
}
