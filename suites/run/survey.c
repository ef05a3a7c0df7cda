#include "suites/run/survey.h"

#include "suites/run/driver.h"
#include "suites/run/run.h"

#define TIME_LIMIT (2 * LC_SECOND)

static bool is_unsupported(const struct target *target, const char *source)
{
    struct test_case *test_case = case_from_text("survey", "trial", "a trial", source, NULL);
    struct run run = run_case(test_case, target, &(struct run_options){.time_limit = TIME_LIMIT});
    const bool unsupported = run.verdict == VERDICT_UNSUPPORTED;
    run_clear(&run);
    case_free(test_case);
    return unsupported;
}

struct support_table survey_support(const struct target *target)
{
    static const enum op ops[] = {OP_IMMEDIATE, OP_CLOSE, OP_PENDING, OP_IO, OP_WORK};
    struct support_table support = target->description.support;
    for (size_t i = 0; i < G_N_ELEMENTS(ops) && !is_driver(target); i++) {
        g_autofree char *source = g_strconcat(syntax[ops[i]].keyword, " { }", NULL);
        if (is_unsupported(target, source)) {
            support.native &= ~syntax[ops[i]].needs;
            support.layered &= ~syntax[ops[i]].needs;
        }
    }
    return support;
}
