#include "suites/fuzz/faults.h"

#include "results/format/failure.h"
#include "suites/run/driver.h"
#include "suites/run/hold.h"
#include "suites/run/inject.h"

#define REFERENCE_TIME_LIMIT (LC_SECOND / 4)
#define AFTER_A_FAILED_CALL "-after-a-failed-call"

static struct failure failure_of(const struct fault *fault)
{
    return (struct failure){fault->verdict, (char *)fault->rule, (char *)fault->ending,
                            (char *)fault->call, .message = (char *)fault->message};
}

struct case_result *fault_to_result(const struct fault *fault, const struct target *target,
                                    const struct known *known)
{
    struct case_result *result = schema_new(&case_schema);
    result->loop = g_strdup(target->spec.label);
    result->suite = g_strdup("fuzz");
    result->name = g_strdup(fault->pattern);
    result->broken_rule = g_strdup(fault->rule);
    result->verdict = fault->verdict;
    const struct failure failure = failure_of(fault);
    failures_add(result->failures, &failure);
    known_apply(known, &target->description, result);
    return result;
}

static bool is_known(const struct fault *fault, const struct target *target,
                     const struct known *known)
{
    const struct case_result result = {.suite = (char *)"fuzz", .name = (char *)fault->pattern};
    const struct failure failure = failure_of(fault);
    return known_find(known, &target->description, &result, &failure) != NULL;
}

/* A later finding of Node's order, or of the same handle, may be an effect of the first. */
static bool may_be_effect(const struct finding *finding, bool follows_a_fault)
{
    if (finding->rule->profile != LC_PROFILE_CORE)
        return true;
    const bool are_leaks =
        finding->rule == rule_find("no-leak") && finding[-1].rule == finding->rule;
    return follows_a_fault && !are_leaks &&
           (finding->subject == finding[-1].subject || finding->subject == 0);
}

/* A failed call or a preemption is taken for the cause, unless the fault is known without it too.
 */
static struct fault blame_on_conditions(struct fault fault, const struct run *run,
                                        const struct target *target, const struct known *known)
{
    if ((run->injection == NULL && run->schedule == NULL) || is_known(&fault, target, known))
        return fault;
    g_autofree char *pattern = g_strconcat(
        fault.pattern, run->schedule != NULL ? "-in-a-race" : AFTER_A_FAILED_CALL, NULL);
    fault.pattern = g_intern_string(pattern);
    fault.rule = run->schedule != NULL ? RACE_RULE : INJECTION_RULE;
    fault.call = run->failed_call;
    if (run->schedule != NULL)
        fault.message = run->message;
    return fault;
}

/* Returns whether all of them are known. */
static bool add_findings(GArray *faults, const struct run *run, const struct target *target,
                         const struct known *known)
{
    const GArray *findings = run->judgement.findings;
    const bool hung = run->verdict == VERDICT_TIMEOUT;
    for (guint i = 0; findings != NULL && i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (!is_claimed(finding->rule, target) ||
            (i > 0 && may_be_effect(finding, faults->len > 0)) ||
            (run->injection != NULL && finding->rule->profile != LC_PROFILE_CORE))
            continue;
        const struct fault plain = {finding->rule->id, finding->pattern, hung ? "timeout" : NULL,
                                    .verdict = hung ? VERDICT_TIMEOUT : VERDICT_FAIL,
                                    .message = run->sentences->pdata[i]};
        const struct fault fault = blame_on_conditions(plain, run, target, known);
        g_array_append_val(faults, fault);
        if (!is_known(&fault, target, known))
            return false;
    }
    return true;
}

GArray *faults_of(const struct run *run, const struct target *target, const struct known *known)
{
    GArray *faults = g_array_new(FALSE, FALSE, sizeof(struct fault));
    if (run->verdict < VERDICT_FAIL)
        return faults;
    const bool are_all_known = add_findings(faults, run, target, known);
    if (faults->len > 0 && (run->verdict != VERDICT_CRASH || !are_all_known))
        return faults;
    const struct failure *first = run->failures->len > 0 ? run->failures->pdata[0] : NULL;
    const char *rule = run->ending == ENDING_WRONG && first != NULL ? first->rule : NULL;
    const struct fault plain = {rule,
                                rule ?: verdict_names[run->verdict],
                                first != NULL ? first->ending : NULL,
                                .crash_site = run->crash_site,
                                run->verdict,
                                run->message};
    const struct fault ending = blame_on_conditions(plain, run, target, known);
    return g_array_append_val(faults, ending);
}

bool is_same_fault(const struct fault *one, const struct fault *other)
{
    const bool are_crashes = one->verdict == VERDICT_CRASH || other->verdict == VERDICT_CRASH;
    return g_strcmp0(one->rule, other->rule) == 0 && g_str_equal(one->pattern, other->pattern) &&
           g_strcmp0(one->call, other->call) == 0 &&
           (!are_crashes ||
            (g_strcmp0(one->ending, other->ending) == 0 && one->crash_site == other->crash_site));
}

struct test_case *generated_case(const char *source)
{
    GError *error = NULL;
    struct test_case *test_case =
        case_from_text("fuzz", "program", "a generated program", source, &error);
    g_assert_no_error(error);
    return test_case;
}

struct generator_limits limits_for(const struct target *target, struct support_table support,
                                   bool simulates)
{
    struct generator_limits limits = {
        .available = support.native | support.layered,
        .min_delay = target->description.min_delay,
        .max_timers = target->description.max_timers,
        .features = ALL_FEATURES,
        .is_simulated = simulates,
    };
    if ((limits.available & NEEDS(STREAM)) == 0)
        limits.features &= ~(unsigned)FEATURE_STREAMS;
    if (is_driver(target))
        limits.features &= ~(unsigned)(FEATURE_FAILURES | FEATURE_MANY);
    if (target->setup.wrapper != NULL)
        limits.features &= ~(unsigned)FEATURE_RACE;
    if (target->clock == CHOOSE_SIMULATED)
        limits.features &= ~(unsigned)(FEATURE_TCP | FEATURE_CHILDREN | FEATURE_FORK);
    /* A driver does the optional statements through a runtime's own objects, such as workers, whose
     * other effects on the loop the cases allow for and a generated program does not. */
    for (enum op op = 0; op < OP_COUNT; op++)
        limits.lacks[op] = is_driver(target) && op_has(op, IS_OPTIONAL);
    return limits;
}

/* The smaller program must end, unless not ending is the fault. */
static bool has_fault(const struct run *run, const struct fault *wanted,
                      const struct target *target, const struct known *known)
{
    g_autoptr(GArray) faults = faults_of(run, target, known);
    const bool hung = run->verdict == VERDICT_TIMEOUT || run->verdict == VERDICT_ERROR;
    for (guint i = 0; (!hung || run->verdict == wanted->verdict) && i < faults->len; i++)
        if (is_same_fault(&g_array_index(faults, struct fault, i), wanted))
            return true;
    return false;
}

static void *open_reference(void *unused)
{
    return target_open("phaseloop", CHILD_PROGRAM, built_in_loops, NULL);
}

/* A run that is cut short does not show whether the program still ends on a sound loop. If it did
 * not, it would hang once the fault had been fixed, or would owe its hang to the shrinking. */
static bool ends_on_reference(const char *source, run_fn *run_case, const struct target *target)
{
    static GOnce reference = G_ONCE_INIT;
    if (target->setup.wrapper != NULL || g_once(&reference, open_reference, NULL) == NULL)
        return true;
    struct test_case *test_case = generated_case(source);
    test_case->program->injection = INJECTION_NONE;
    struct run run = run_case(test_case, reference.retval,
                              &(struct run_options){REFERENCE_TIME_LIMIT, .sample = 1});
    const bool ends = run.verdict != VERDICT_TIMEOUT;
    run_clear(&run);
    case_free(test_case);
    return ends;
}

char *try_for_fault(const char *source, const struct fault *wanted, run_fn *run_case,
                    const struct run_setup *setup, const struct known *known, struct run *run,
                    bool *hung)
{
    struct test_case *test_case = generated_case(source);
    struct program *program = test_case->program;
    char *shown = NULL;
    if (program->injected_attempt > 0 && !g_str_has_suffix(wanted->pattern, AFTER_A_FAILED_CALL)) {
        program->injection = INJECTION_NONE;
        program->injected_attempt = 0;
    }
    for (*hung = false; shown == NULL && !*hung; program->injected_attempt--) {
        *run = run_case(test_case, setup->target, setup->options);
        if (has_fault(run, wanted, setup->target, known)) {
            const bool is_shrinking = setup->options->server != NULL;
            if (!is_shrinking ||
                (run->ending == ENDING_COMPLETE && run->judgement.kept_alive == NULL) ||
                ends_on_reference(source, run_case, setup->target))
                shown = program_print_whole(program);
            else
                run_clear(run);
            break;
        }
        *hung = run->verdict == VERDICT_TIMEOUT && !run->facts.is_stuck;
        run_clear(run);
        if (program->injected_attempt <= 1)
            break;
    }
    case_free(test_case);
    return shown;
}
