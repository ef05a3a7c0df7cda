#include "suites/repro/plan.h"

#include <string.h>

#include "adapters/harness/common/errors.h"
#include "suites/check/trace.h"

enum {
    STATEMENT_LIMIT = 2000
};

uint32_t first_assignment(const struct program *program, uint32_t word)
{
    for (uint32_t i = 1; i < program->statements->len; i++)
        if (op_schedules(statement_at(program, i)->op) && statement_at(program, i)->word == word)
            return i;
    return 0;
}

/* Every finding about a callback names that callback first. */
static uint32_t first_named_in(const struct program *program, const char *message)
{
    uint32_t first = 0;
    const char *earliest = NULL;
    for (uint32_t i = 1; message != NULL && i < program->statements->len; i++) {
        if (!op_schedules(statement_at(program, i)->op))
            continue;
        g_autofree char *phrase = callback_phrase(program, i);
        const char *place = strstr(message, phrase);
        if (place != NULL && (earliest == NULL || place < earliest)) {
            earliest = place;
            first = i;
        }
    }
    return first;
}

static bool says(const struct case_result *result, const char *words)
{
    return result->message != NULL && strstr(result->message, words) != NULL;
}

static bool broke(const struct case_result *result, const char *rule)
{
    return g_strcmp0(result->broken_rule, rule) == 0;
}

static bool has_unexpected_order(const struct case_result *result)
{
    for (guint i = 0; result->expected->len > 0 && i < result->outcomes->len; i++) {
        const struct outcome *outcome = result->outcomes->pdata[i];
        if (!g_ptr_array_find_with_equal_func(result->expected, outcome->order, g_str_equal, NULL))
            return true;
    }
    return false;
}

static bool choose_check_of_suspect(struct plan *plan, const struct case_result *result)
{
    const bool is_refresh = broke(result, "timer-refresh");
    plan->is_by_real_clock = broke(result, "timer-fresh-clock");
    if (broke(result, "no-starvation"))
        plan->check = CHECK_STARVATION;
    else if ((is_refresh || broke(result, "runs-once")) && says(result, "was still to run"))
        plan->check = CHECK_LOST_CALL;
    else if (is_refresh || plan->is_by_real_clock || broke(result, "never-early"))
        plan->check = CHECK_EARLY;
    else if (broke(result, "runs-once") || broke(result, "cleared-never-runs"))
        plan->check = CHECK_EXTRA_CALL;
    return plan->check != CHECK_ENDING;
}

/* The innermost statement around this one that schedules, or 0 if there is none. */
static uint32_t callback_around(const struct program *program, uint32_t index)
{
    for (uint32_t i = index; i-- > 1;)
        if (statement_at(program, i)->end > index && op_schedules(statement_at(program, i)->op))
            return i;
    return 0;
}

static bool choose_bound(struct plan *plan, const struct program *program,
                         const struct case_result *result)
{
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (!op_measures(statement->op) || syntax[statement->op].argument != ARGUMENT_MS)
            continue;
        g_autoptr(GString) words = g_string_new("`");
        append_head(words, program, statement);
        g_string_append_printf(words, "` (line %u) was not met", statement->line);
        const uint32_t suspect = statement->op == OP_CPU_UNDER ? 0 : callback_around(program, i);
        if (says(result, words->str) && (suspect != 0 || statement->op == OP_CPU_UNDER)) {
            *plan = (struct plan){.check = CHECK_BOUND, .suspect = suspect, .bound = i};
            return true;
        }
    }
    return false;
}

/* The checks of a suspect count one call for each start, or one for each period. */
static bool can_be_suspect(const struct program *program, uint32_t index)
{
    const enum op op = statement_at(program, index)->op;
    return index != 0 && !op_is_watcher(op) && op != OP_BEFORE_EXIT;
}

static bool choose_check(struct plan *plan, const struct reproduction *what, GError **error)
{
    const struct case_result *result = what->result;
    const bool hung = result->verdict == VERDICT_TIMEOUT || says(result, "did not end") ||
                      says(result, "would never have ended");
    const struct program *program = what->test_case->program;
    if (choose_bound(plan, program, result))
        return true;
    *plan = (struct plan){.suspect = first_named_in(program, result->message)};
    if (can_be_suspect(program, plan->suspect) && choose_check_of_suspect(plan, result))
        return true;
    plan->suspect = 0;
    if (hung || result->verdict == VERDICT_CRASH || broke(result, "accepts-work"))
        return true;
    plan->check = CHECK_ORDER;
    return has_unexpected_order(result) ||
           error_set(error, ERROR_INPUT,
                     "the fault shows only in the history, which takes loopcheck's checker to "
                     "read; give the scenario an `expect` line that the fault breaks");
}

/* Whether a statement can be reached more than once. */
static bool can_repeat(const struct program *program, uint32_t index)
{
    for (uint32_t i = index; i-- > 1;) {
        const struct statement *outer = statement_at(program, i);
        if (outer->end <= index)
            continue;
        if (outer->op == OP_AT)
            return false;
        if (outer->op == OP_DEF || outer->op == OP_REPEAT || outer->op == OP_INTERVAL ||
            outer->op == OP_BEFORE_EXIT || op_is_watcher(outer->op))
            return true;
    }
    return false;
}

/* The program gives each name one variable of one type, and keeps one count for the suspect. */
static bool check_name(const struct plan *plan, const struct program *program,
                       const struct statement *action, GError **error)
{
    const uint32_t first = first_assignment(program, action->word);
    const struct statement *model = statement_at(program, first);
    const bool changes_count = action->op == OP_CLEAR || action->op == OP_REFRESH;
    for (uint32_t i = first; i < program->statements->len; i++) {
        const struct statement *other = statement_at(program, i);
        if (!op_schedules(other->op) || other->word != action->word)
            continue;
        if (other->op != model->op || (action->op == OP_REFRESH && other->number != model->number))
            return error_set(error, ERROR_INPUT, "the name `%s` stands for unlike handles",
                             word_of(program, action));
        const bool is_suspect =
            plan->check != CHECK_BOUND && (plan->suspect == i || plan->suspect == first);
        if (changes_count && is_suspect && (i != first || can_repeat(program, i)))
            return error_set(error, ERROR_INPUT,
                             "the fault is in one of several handles with the name `%s`",
                             word_of(program, action));
    }
    return true;
}

static bool is_in_dialect(const struct program *program, const struct statement *statement,
                          const struct dialect *dialect)
{
    if (op_schedules(statement->op))
        return dialect->handles[statement->op].start != NULL;
    if (statement->op == OP_RELEASE_ALL)
        return dialect->release_all != NULL;
    if (!op_is_action(statement->op))
        return true;
    const enum op kind = statement_at(program, first_assignment(program, statement->word))->op;
    return dialect->handles[kind].actions[ACTION(statement->op)] != NULL;
}

/* The message of a run with an injected failure begins with the function that failed. */
static const struct system_function *failing_function_of(const struct case_result *result)
{
    static const struct system_function functions[] = {
        {"epoll_ctl", "int epoll, int op, int fd, struct epoll_event *event",
         "SYS_epoll_ctl, epoll, op, fd, event", "op != EPOLL_CTL_ADD || "},
        {"epoll_create1", "int flags", "SYS_epoll_create1, flags", ""},
        {"epoll_wait", "int epoll, struct epoll_event *events, int count, int timeout",
         "SYS_epoll_pwait, epoll, events, count, timeout, NULL, 0", "timeout == 0 || "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        g_autofree char *words = g_strconcat(functions[i].name, " failed with ", NULL);
        if (says(result, words))
            return &functions[i];
    }
    return NULL;
}

/* A direct form has neither the harness's simulated clock nor most of its injected failures. */
static bool check_conditions(struct plan *plan, const struct reproduction *what, GError **error)
{
    const struct program *program = what->test_case->program;
    for (uint32_t i = 1; what->is_simulated && i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (syntax[statement->op].argument == ARGUMENT_MS && statement->number >= LC_SECOND)
            return error_set(error, ERROR_INPUT, "its delays need the simulated clock");
    }
    if (program->default_clock)
        return error_set(error, ERROR_INPUT, "its `default-clock` heading needs the adapter");
    if (program->injection == INJECTION_NONE)
        return true;
    if (program->injection == INJECTION_EMFILE) {
        plan->limits_descriptors = true;
        return program_count(program, OP_BIT(OP_IO)) == 0 ||
               error_set(error, ERROR_INPUT, "its `io` needs a descriptor beyond the limit");
    }
    plan->failing_function = failing_function_of(what->result);
    return plan->failing_function != NULL ||
           error_set(error, ERROR_INPUT, "the failure that it injects needs the harness");
}

bool plan_make(struct plan *plan, const struct reproduction *what, const struct dialect *dialect,
               GError **error)
{
    const struct program *program = what->test_case->program;
    if (program->statements->len > STATEMENT_LIMIT)
        return error_set(error, ERROR_INPUT, "it has more than the limit of %d statements",
                         STATEMENT_LIMIT);
    if (!choose_check(plan, what, error) ||
        (dialect->library != NULL && !check_conditions(plan, what, error)))
        return false;
    for (uint32_t i = 1; i < program->statements->len; i++) {
        const struct statement *statement = statement_at(program, i);
        if (op_is_action(statement->op) && !check_name(plan, program, statement, error))
            return false;
        if (!is_in_dialect(program, statement, dialect))
            return error_set(error, ERROR_INPUT, "the `%s` on line %u has no direct form",
                             syntax[statement->op].keyword, statement->line);
    }
    return true;
}
