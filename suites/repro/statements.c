/* A scenario's statements, as C. */
#include <inttypes.h>

#include "suites/repro/writer.h"

/* The prefix keeps a name apart from those of C and of the library. */
static char *identifier(const struct program *program, const struct statement *statement)
{
    const char *prefix = statement->op == OP_DEF || statement->op == OP_CALL ? "do_" : "named_";
    const char *word = word_of(program, statement);
    if (g_regex_match_simple("\\A[A-Za-z][A-Za-z0-9_]*\\z", word, 0, 0))
        return g_strconcat(prefix, word, NULL);
    return g_strdup_printf("%s%u", prefix, statement->word);
}

/* Such as on_timeout, and on_timeout_2 for the second. */
static char *callback_name(const struct program *program, uint32_t index)
{
    const enum op op = statement_at(program, index)->op;
    unsigned ordinal = 1;
    for (uint32_t i = 1; i < index; i++)
        ordinal += statement_at(program, i)->op == op;
    char *name = ordinal == 1 ? g_strconcat("on_", syntax[op].keyword, NULL)
                              : g_strdup_printf("on_%s_%u", syntax[op].keyword, ordinal);
    return g_strdelimit(name, "-", '_');
}

static bool is_acted_on(const struct program *program, uint32_t word)
{
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (op_is_action(statement_at(program, i)->op) && statement_at(program, i)->word == word)
            return true;
    return false;
}

/* Fills in one of the dialect's texts, for the statement that has the callback and the delay. */
static char *fill_in(const struct program *program, const char *template, uint32_t index)
{
    const struct statement *statement = statement_at(program, index);
    g_autofree char *callback = callback_name(program, index);
    g_autofree char *handle = identifier(program, statement);
    g_autofree char *whole_ms = g_strdup_printf("%" PRIu64, statement->number / LC_MS);
    g_autofree char *ns = statement->number % LC_MS == 0
                              ? g_strconcat(whole_ms, " * LC_MS", NULL)
                              : g_strdup_printf("%" PRIu64, statement->number);
    g_autofree char *us = g_strdup_printf("%" PRIu64, (statement->number + LC_US - 1) / LC_US);
    g_autofree char *status = g_strdup_printf("%" PRIu64, statement->number);
    g_autoptr(GString) ms = g_string_new(NULL);
    append_ms(ms, statement->number);

    GString *text = g_string_new(template);
    g_string_replace(text, "@F", callback, 0);
    g_string_replace(text, "@H", handle, 0);
    g_string_replace(text, "@WHOLE_MS", whole_ms, 0);
    g_string_replace(text, "@MS", ms->str, 0);
    g_string_replace(text, "@STATUS", status, 0);
    g_string_replace(text, "@US", us, 0);
    g_string_replace(text, "@NS", ns, 0);
    return g_string_free(text, FALSE);
}

static void write_start(struct writer *writer, uint32_t index)
{
    const struct statement *statement = statement_at(writer->program, index);
    g_autofree char *call =
        fill_in(writer->program, writer->dialect->handles[statement->op].start, index);
    g_autofree char *name = identifier(writer->program, statement);
    if (writer->program->fresh_clock && op_is_timer(statement->op))
        write_lines(writer, "%s", writer->dialect->update_time);
    check_at_start(writer, index);
    if (is_acted_on(writer->program, statement->word))
        write_lines(writer, "%s = %s;", name, call);
    else
        write_lines(writer, "%s;", call);
}

/* A name that is unassigned or cleared is NULL, since acting on it must do nothing. */
static void write_action(struct writer *writer, const struct statement *action)
{
    const uint32_t index = first_assignment(writer->program, action->word);
    const struct dialect_handle *kind =
        &writer->dialect->handles[statement_at(writer->program, index)->op];
    g_autofree char *name = identifier(writer->program, action);
    g_autofree char *calls = fill_in(writer->program, kind->actions[ACTION(action->op)], index);
    write_lines(writer, "if (%s != NULL) {", name);
    writer->depth++;
    check_at_action(writer, action->op, index);
    write_lines(writer, "%s", calls);
    if (action->op == OP_CLEAR)
        write_lines(writer, "%s = NULL;", name);
    writer->depth--;
    write_lines(writer, "}");
}

static void write_spin(struct writer *writer, uint32_t index)
{
    g_autofree char *call = fill_in(writer->program, writer->dialect->spin, index);
    write_lines(writer, "%s", call);
}

static void write_block(struct writer *writer, uint32_t owner)
{
    writer->depth++;
    write_body(writer, owner);
    writer->depth--;
    write_lines(writer, "}");
}

static void write_statement(struct writer *writer, uint32_t index)
{
    const struct statement *statement = statement_at(writer->program, index);
    g_autofree char *name = identifier(writer->program, statement);
    g_autofree char *label = c_string(word_of(writer->program, statement));
    switch (statement->op) {
    case OP_DEF:
        return;
    case OP_LOG:
        return write_lines(writer, "%s(%s);", writer->plan.check == CHECK_ORDER ? "note" : "puts",
                           label);
    case OP_SPIN:
        return write_spin(writer, index);
    case OP_CALL:
        return write_lines(writer, "%s();", name);
    case OP_POOL_ENV:
        return write_lines(writer, "setenv(\"UV_THREADPOOL_SIZE\", \"%" PRIu64 "\", 1);",
                           statement->number);
    case OP_RELEASE_ALL:
        if (program_count(writer->program, OP_BIT(OP_HOLD)) > 0)
            write_lines(writer, "%s", writer->dialect->release_all);
        return;
    case OP_REPEAT:
        write_lines(writer, "for (long i = 0; i < %" PRIu64 "; i++) {", statement->number);
        return write_block(writer, index);
    case OP_FIRST:
    case OP_AT:
        write_lines(writer, "if (++count_%u %s %" PRIu64 ") {", index,
                    statement->op == OP_AT ? "==" : "<=", statement->number);
        return write_block(writer, index);
    default:
        if (op_schedules(statement->op))
            write_start(writer, index);
        else if (op_measures(statement->op))
            check_at_measure(writer, index);
        else
            write_action(writer, statement);
    }
}

void write_body(struct writer *writer, uint32_t owner)
{
    const uint32_t end = statement_at(writer->program, owner)->end;
    for (uint32_t i = owner + 1; i < end; i = statement_at(writer->program, i)->end)
        write_statement(writer, i);
}

static void write_callback(struct writer *writer, uint32_t index)
{
    const struct dialect_handle *kind =
        &writer->dialect->handles[statement_at(writer->program, index)->op];
    g_autofree char *name = callback_name(writer->program, index);
    write_lines(writer, "static void %s(%s) {", name, kind->parameters);
    writer->depth++;
    if (kind->prologue != NULL) {
        g_autofree char *prologue = fill_in(writer->program, kind->prologue, index);
        write_lines(writer, "%s", prologue);
    }
    check_in_callback(writer, index);
    writer->depth--;
    write_block(writer, index);
}

/* From the last to the first, so that each callback is defined above the one that schedules it. */
void write_functions(struct writer *writer)
{
    for (uint32_t i = writer->program->statements->len; i-- > 1;) {
        const struct statement *statement = statement_at(writer->program, i);
        g_autofree char *name = identifier(writer->program, statement);
        if (statement->op == OP_DEF) {
            write_lines(writer, "static void %s(void) {", name);
            write_block(writer, i);
        } else if (op_schedules(statement->op)) {
            write_callback(writer, i);
        } else {
            continue;
        }
        g_string_append_c(writer->text, '\n');
    }
}

void write_declarations(struct writer *writer)
{
    const struct program *program = writer->program;
    g_autoptr(GString) counters = g_string_new(NULL);
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        g_autofree char *name = identifier(program, statement);
        if (statement->op == OP_FIRST || statement->op == OP_AT)
            g_string_append_printf(counters, "%scount_%u", counters->len > 0 ? ", " : "", i);
        else if (statement->op == OP_DEF)
            write_lines(writer, "static void %s(void);", name);
        else if (op_schedules(statement->op) && is_acted_on(program, statement->word) &&
                 first_assignment(program, statement->word) == i)
            write_lines(writer, "static %s%s;", writer->dialect->handles[statement->op].type, name);
    }
    if (counters->len > 0)
        write_lines(writer, "static long %s;", counters->str);
}
