/* A program as the plan that a driver reads. spec/drivers.md describes the format. */
#include <inttypes.h>

#include "spec/lang/plan.h"

char *program_to_plan(const struct program *program)
{
    GString *plan = g_string_new(NULL);
    g_string_printf(plan, "protocol %d\n", DRIVER_PROTOCOL);
    if (program->pool > 0)
        g_string_append_printf(plan, "pool %u\n", program->pool);
    for (uint32_t i = 0; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        g_string_append_printf(plan, "statement %s %u %" PRIu64 "%s%s\n",
                               i == 0 ? "script" : syntax[statement->op].keyword, statement->end,
                               statement->number, statement->word != NO_WORD ? " " : "",
                               word_of(program, statement));
    }
    return g_string_free(plan, FALSE);
}
