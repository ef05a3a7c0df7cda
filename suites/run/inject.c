#include "suites/run/inject.h"

#include "results/format/failure.h"

/* Node's order need not survive an injection, and what goes wrong without one is not its doing. */
static bool is_due_to_injection(const struct failure *failure, const GPtrArray *plain_failures)
{
    const struct rule *rule = failure->rule != NULL ? rule_find(failure->rule) : NULL;
    if (failure->verdict == VERDICT_FAIL && rule != NULL && rule->profile != LC_PROFILE_CORE)
        return false;
    return !failures_have(plain_failures, failure);
}

/* Leaves the run only the failures that the injection has caused, and blames them on its rule. */
static void blame_on_injection(struct run *run, const GPtrArray *plain_failures)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(&run->failures);
    run->failures = failures_new();
    for (guint i = 0; i < all->len && run->failures->len == 0; i++) {
        const struct failure *failure = all->pdata[i];
        if (!is_due_to_injection(failure, plain_failures))
            continue;
        g_free(run->message);
        run->message = g_strjoin("; ", run->injection, failure->message, NULL);
        run->rule = rule_find(INJECTION_RULE);
        run->verdict = failure->verdict;
        failures_add(run->failures, &(struct failure){run->verdict, run->rule->id, failure->ending,
                                                      run->failed_call, .message = run->message});
    }
    if (run->failures->len == 0 && run->verdict != VERDICT_ERROR)
        run->verdict = VERDICT_PASS;
}

/* Keeps the worse of the two in `result`, with the failures of both, and clears the other. */
static void keep_worse(struct run *result, struct run run)
{
    const unsigned new_blocks = result->new_blocks + run.new_blocks;
    if (run.verdict > MAX(result->verdict, VERDICT_DIFFERS)) {
        const struct run better = *result;
        *result = run;
        run = better;
    }
    result->new_blocks = new_blocks;
    failures_add_all(result->failures, run.failures);
    run_clear(&run);
}

/* Returns false once the library has made no call that this attempt could fail. */
static bool take_attempt(struct run *result, struct run run, const GPtrArray *plain_failures)
{
    if (run.injection == NULL) {
        keep_worse(result, run);
        return false;
    }
    blame_on_injection(&run, plain_failures);
    const bool has_failed_a_call =
        run.failed_call != NULL || run.ending == ENDING_REPORTED || run.failures->len > 0;
    keep_worse(result, run);
    return has_failed_a_call;
}

static void conclude(struct run *result, unsigned injected)
{
    g_free(result->message);
    result->rule = NULL;
    result->verdict = injected > 0 ? VERDICT_PASS : VERDICT_UNSUPPORTED;
    if (injected == 0)
        result->message =
            g_strdup("the library makes no call through libc that can fail in this way");
    else
        result->message = g_strdup_printf("it survived each of %s%u failures",
                                          injected == ATTEMPT_LIMIT ? "the first " : "", injected);
}

void inject_failures(struct run *result, struct run (*run_attempt)(const struct run_setup *setup),
                     const struct run_setup *plain_setup)
{
    /* Each further run would use up the time limit too. */
    const bool is_slow = result->ending == ENDING_TIMED_OUT && !result->facts.is_stuck;
    if (result->verdict == VERDICT_UNSUPPORTED || is_slow)
        return;
    g_autoptr(GPtrArray) plain_failures = failures_new();
    failures_add_all(plain_failures, result->failures);
    struct run_setup setup = *plain_setup;
    const unsigned only = setup.test_case->program->injected_attempt;
    if (only > 0) {
        setup.attempt = only;
        take_attempt(result, run_attempt(&setup), plain_failures);
        return;
    }
    unsigned injected = 0;
    for (; injected < ATTEMPT_LIMIT && result->verdict != VERDICT_ERROR; injected++) {
        setup.attempt = injected + 1;
        if (!take_attempt(result, run_attempt(&setup), plain_failures))
            break;
    }
    if (result->verdict <= VERDICT_DIFFERS)
        conclude(result, injected);
}
