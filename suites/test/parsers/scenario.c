/* What parses can be translated, and prints as a text that parses to the same program. */
#include "spec/lang/program.h"
#include "suites/test/parsers/target.h"

static void try_text(const char *text)
{
    g_autoptr(GError) error = NULL;
    struct program *program = program_parse("input", text, &error);
    if (program == NULL) {
        check_refusal(error);
        return;
    }
    g_free(program_to_js(program));

    g_autofree char *printed = program_print(program);
    struct program *again = program_parse("printed", printed, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(again->statements->len, ==, program->statements->len);
    for (uint32_t i = 0; i < program->statements->len; i++) {
        const struct statement *a = statement_at(program, i), *b = statement_at(again, i);
        g_assert(a->op == b->op && a->number == b->number && a->end == b->end);
        g_assert_cmpstr(word_of(program, a), ==, word_of(again, b));
    }
    program_free(again);
    program_free(program);
}
