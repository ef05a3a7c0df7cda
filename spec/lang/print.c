/* A program as source text. */
#include <inttypes.h>

#include "spec/lang/program.h"

enum {
    LINE_LENGTH = 72 /* a body that is shorter goes on one line */
};

void append_ms(GString *text, uint64_t ns)
{
    g_string_append_printf(text, "%" PRIu64 ".%06" PRIu64, ns / LC_MS, ns % LC_MS);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] == '.')
        g_string_truncate(text, text->len - 1);
}

void append_head(GString *text, const struct program *program, const struct statement *statement)
{
    enum argument argument = syntax[statement->op].argument;
    g_string_append(text, syntax[statement->op].keyword);
    if (statement->target != NO_WORD)
        g_string_append_printf(text, " %s", target_of(program, statement));
    if (argument != ARGUMENT_NONE)
        g_string_append_c(text, ' ');
    if (argument == ARGUMENT_MS)
        append_ms(text, statement->number);
    else if (argument == ARGUMENT_COUNT || argument == ARGUMENT_STATUS || argument == ARGUMENT_SIZE)
        g_string_append_printf(text, "%" PRIu64, statement->number);
    else if (argument == ARGUMENT_CHOICE)
        g_string_append(text, choice_word(statement));
    else if (argument != ARGUMENT_NONE)
        g_string_append(text, word_of(program, statement));
}

static char *print_statement(const struct program *program, uint32_t index, int depth);

static void collect_body(GPtrArray *lines, const struct program *program, uint32_t index, int depth)
{
    for (uint32_t i = index + 1; i < statement_at(program, index)->end;
         i = statement_at(program, i)->end) {
        enum op op = statement_at(program, i)->op;
        if (op == OP_SCRIPT)
            collect_body(lines, program, i, depth);
        else if (op != OP_COUNT)
            g_ptr_array_add(lines, print_statement(program, i, depth));
    }
}

static void append_body(GString *text, const struct program *program, uint32_t index, int depth)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    collect_body(lines, program, index, depth + 1);
    g_ptr_array_add(lines, NULL);
    g_autofree char *flat = g_strjoinv("; ", (char **)lines->pdata);
    if (body_is_one_label(program, index)) {
        g_string_append_printf(text, " %s", first_label(program, index));
    } else if (strlen(flat) <= LINE_LENGTH && strchr(flat, '\n') == NULL) {
        g_string_append_printf(text, " { %s%s}", flat, *flat != '\0' ? " " : "");
    } else {
        g_string_append(text, " {\n");
        for (guint i = 0; lines->pdata[i] != NULL; i++)
            g_string_append_printf(text, "%*s%s\n", 4 * (depth + 1), "", (char *)lines->pdata[i]);
        g_string_append_printf(text, "%*s}", 4 * depth, "");
    }
}

static char *print_statement(const struct program *program, uint32_t index, int depth)
{
    const struct statement *statement = statement_at(program, index);
    GString *text = g_string_new(NULL);
    if (op_schedules(statement->op) && statement->word != NO_WORD)
        g_string_printf(text, "%s = ", word_of(program, statement));
    append_head(text, program, statement);
    if (op_has_body(statement->op))
        append_body(text, program, index, depth);
    return g_string_free(text, FALSE);
}

char *program_print(const struct program *program)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    collect_body(lines, program, 0, 0);
    GString *text = g_string_new(NULL);
    if (program->pool > 0)
        g_string_printf(text, "pool %u\n", program->pool);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(text, "%s\n", (char *)lines->pdata[i]);
    return g_string_free(text, FALSE);
}

char *program_print_whole(const struct program *program)
{
    g_autofree char *statements = program_print(program);
    GString *text = g_string_new(statements);
    if (program->clock != CHOOSE_NO_CLOCK)
        g_string_append_printf(text, "clock %s\n", clock_names[program->clock - CHOOSE_REAL]);
    if (program->injection != INJECTION_NONE)
        g_string_append_printf(text, "inject %s", injection_names[program->injection - 1]);
    if (program->injected_attempt > 0)
        g_string_append_printf(text, " %s %u", program->injection_persists ? "from" : "at",
                               program->injected_attempt);
    g_string_append(text, program->injection != INJECTION_NONE ? "\n" : "");
    if (program->times > 1)
        g_string_append_printf(text, "times %u\n", program->times);
    g_string_append(text, program->may_wait ? "may-wait\n" : "");
    g_string_append(text, program->fresh_clock ? "fresh-clock\n" : "");
    g_string_append(text, program->default_clock ? "default-clock\n" : "");
    return g_string_free(text, FALSE);
}
