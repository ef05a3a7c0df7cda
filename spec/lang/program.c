#include "spec/lang/program.h"

void program_free(struct program *program)
{
    g_free(program->title);
    g_ptr_array_unref(program->rules);
    g_ptr_array_unref(program->expected);
    g_array_unref(program->statements);
    g_ptr_array_unref(program->words);
    g_ptr_array_unref(program->warnings);
    g_free(program);
}

capabilities program_needs(const struct program *program)
{
    kind_set *named = g_new0(kind_set, program->words->len);
    capabilities needs = 0;
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        needs |= op_needs(statement->op);
        if (statement->op == OP_OPEN && statement->number == CHANNEL_PASSING)
            needs |= NEEDS(PASSING);
        if (op_schedules(statement->op) && statement->word != NO_WORD)
            named[statement->word] |= (kind_set)1 << syntax[statement->op].makes;
    }
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        needs |= op_needs_for_target(statement->op, named[statement->target]);
    }
    g_free(named);
    if ((needs & NEEDS(CHILD)) && (needs & NEEDS(SECOND_LOOP)))
        needs |= NEEDS(CHILDREN_ANYWHERE);
    return needs;
}

unsigned program_count(const struct program *program, enum op op)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < program->statements->len; i++)
        count += statement_at(program, i)->op == op;
    return count;
}

bool program_needs_real_clock(const struct program *program)
{
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (op_has(statement_at(program, i)->op, IS_REAL_TIME) ||
            statement_is_tcp(statement_at(program, i)))
            return true;
    return false;
}

const char *choice_word(const struct statement *statement)
{
    const struct choice *choice = syntax[statement->op].choices;
    while (choice->word != NULL && choice->number != statement->number)
        choice++;
    return choice->word;
}

const char *first_label(const struct program *program, uint32_t index)
{
    if (statement_at(program, index)->end == index + 1)
        return NULL;
    const struct statement *first = statement_at(program, index + 1);
    return first->op == OP_LOG ? word_of(program, first) : NULL;
}

bool body_is_one_label(const struct program *program, uint32_t index)
{
    return statement_at(program, index)->end == index + 2 && first_label(program, index) != NULL;
}
