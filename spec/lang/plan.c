/* A program as the plan that a driver reads. spec/drivers.md describes the format. */
#include <inttypes.h>

#include "spec/lang/plan.h"

static void append_statement(GString *plan, const struct program *program, uint32_t index)
{
    const struct statement *statement = statement_at(program, index);
    const bool has_both = op_schedules(statement->op) && statement->target != NO_WORD;
    const char *word = statement->target == NO_WORD || has_both ? word_of(program, statement)
                                                                : target_of(program, statement);
    g_string_append_printf(plan, "statement %s %u %" PRIu64 "%s%s\n",
                           index == 0 ? "script" : syntax[statement->op].keyword, statement->end,
                           statement->number, *word != '\0' ? " " : "", word);
    if (has_both)
        g_string_append_printf(plan, "target %s\n", target_of(program, statement));
    if (syntax[statement->op].choices != NULL)
        g_string_append_printf(plan, "choice %s\n", choice_word(statement));
}

char *program_to_plan(const struct program *program)
{
    GString *plan = g_string_new(NULL);
    g_string_printf(plan, "protocol %d\n", DRIVER_PROTOCOL);
    if (program->pool > 0)
        g_string_append_printf(plan, "pool %u\n", program->pool);
    for (uint32_t i = 0; i < program->statements->len; i++)
        append_statement(plan, program, i);
    return g_string_free(plan, FALSE);
}
