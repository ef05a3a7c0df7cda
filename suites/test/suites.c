/* Every suite on every loop, and the verdicts that the real libraries are known to deserve. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "adapters/harness/common/files.h"
#include "adapters/harness/parent/target.h"
#include "spec/allowances.h"
#include "spec/rules.h"
#include "suites/run/cases.h"
#include "suites/test/support.h"

static const char *const suites[] = {
    "ordering", "starvation", "immediate-vs-timeout",
    "pool",     "timers",     "io",
    "liveness", "streams",    "process",
    "faults",   "lifetime",   "search",
    "races",    NULL,
};

struct pairing {
    char loop[32], suite[32];
};

ParameterizedTestParameters(suites, has_no_unexpected_verdict)
{
    static struct pairing pairings[64];
    size_t count = 0;
    for (const char *const *loop = default_loops; *loop != NULL; loop++) {
        for (const char *const *suite = suites; *suite != NULL; suite++) {
            if (!CAN_STEP_THREADS && g_str_equal(*suite, "races"))
                continue;
            g_strlcpy(pairings[count].loop, *loop, sizeof pairings[count].loop);
            g_strlcpy(pairings[count].suite, *suite, sizeof pairings[count].suite);
            count++;
        }
    }
    return cr_make_param_array(struct pairing, pairings, count);
}

ParameterizedTest(const struct pairing *pairing, suites, has_no_unexpected_verdict)
{
    struct ran ran =
        run("loopcheck test --loop %s --suite %s --json -", pairing->loop, pairing->suite);
    cr_assert_eq(ran.status, 0, "%s on %s:\n%.4000s", pairing->suite, pairing->loop, ran.err);
    struct results *results = results_in(ran);
    for (guint i = 0; g_str_equal(pairing->loop, "phaseloop") && i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        cr_expect(row->verdict == VERDICT_PASS && row->support == SUPPORT_NATIVE,
                  "%s is no native pass on phaseloop", row->name);
    }
    results_free(results);
}

TEST(suites, a_loop_with_little_but_the_required_calls_keeps_core)
{
    struct ran ran = run("loopcheck test --loop tinypoll");
    assert_status(ran, 0);
    assert_lacks(ran.out, "known");
}

TEST(suites, every_case_names_real_rules_and_every_rule_has_a_case)
{
    g_autoptr(GPtrArray) cases = cases_built_in();
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cases->len; i++) {
        const struct test_case *test_case = cases->pdata[i];
        const struct program *program = test_case->program;
        cr_expect(g_strv_contains(suites, test_case->suite), "%s has no suite", test_case->name);
        cr_expect(program->title != NULL && program->rules->len > 0, "%s lacks a title or rules",
                  test_case->name);
        for (guint j = 0; j < program->rules->len; j++) {
            const struct rule *rule = rule_find(program->rules->pdata[j]);
            cr_expect_not_null(rule, "%s names an unknown rule", test_case->name);
            g_hash_table_add(named, (void *)rule);
        }
    }
    for (guint i = 0; i < rules_all()->len; i++) {
        const struct rule *rule = rules_all()->pdata[i];
        cr_expect(g_hash_table_contains(named, rule), "no case names %s", rule->id);
    }
}

TEST(suites, each_allowance_is_in_the_text_of_its_rule)
{
#define ALLOWANCE(rule, number, unit)                                                              \
    {                                                                                              \
        rule, " " G_STRINGIFY(number) " " unit                                                     \
    }
    static const struct {
        const char *rule, *words;
    } allowances[] = {
        ALLOWANCE("never-early", COARSE_CLOCK_MS, "ms"),
        ALLOWANCE("no-starvation", STARVING_LINKS, "links"),
        ALLOWANCE("no-starvation", STARVING_JOB_CALLBACKS, "callbacks"),
        ALLOWANCE("no-starvation", STARVING_JOB_MS, "ms"),
        ALLOWANCE("no-stall", COARSE_CLOCK_MS, "ms"),
        ALLOWANCE("no-stall", LONGEST_PAUSE_US, "us"),
        ALLOWANCE("no-stall", IMMEDIATE_DELAY_US, "us"),
        ALLOWANCE("no-stall", JOB_DELAY_MS, "ms"),
        ALLOWANCE("no-stall", SIMULATED_WAKING_US, "us"),
        ALLOWANCE("no-stall", REAL_WAKING_MS, "ms"),
        ALLOWANCE("ends-when-idle", STARVING_LINKS, "links"),
        ALLOWANCE("ends-when-idle", IDLE_SLEEP_MS, "ms"),
        ALLOWANCE("sleeps-when-idle", SPINNING_POLLS, "times"),
        ALLOWANCE("sleeps-when-idle", IDLE_CPU_MS, "ms"),
        ALLOWANCE("sleeps-when-idle", IDLE_WAIT_MS, "ms"),
        ALLOWANCE("io-readiness", SPURIOUS_CALLS, "times"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(allowances); i++)
        assert_contains(rule_find(allowances[i].rule)->text, allowances[i].words);
}

TEST(suites, each_allowance_is_used_and_each_name_in_a_text_is_replaced)
{
    const char *file = files_built_in("spec/rules.ini");
    g_autoptr(GRegex) keys = g_regex_new("^[A-Z_]+(?= =)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    cr_assert(g_regex_match(keys, file, 0, &match));
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        assert_contains(file, keep(g_strdup_printf("{%s}", keep(g_match_info_fetch(match, 0)))));
    for (guint i = 0; i < rules_all()->len; i++)
        assert_lacks(((const struct rule *)rules_all()->pdata[i])->text, "{");
}

TEST(suites, libuv_starves_io_until_1_48_and_libev_does_not)
{
    struct results *results = results_in(run(
        "loopcheck test --case zero-delay-timers-yield-to-io --loop libuv --loop libev --json -"));
    const struct case_result *libuv = results->cases->pdata[0], *libev = results->cases->pdata[1];
    bool is_fixed = strverscmp(results_loop(results, "libuv")->version, "1.48") >= 0;
    cr_assert_eq(libuv->verdict, is_fixed ? VERDICT_PASS : VERDICT_FAIL);
    cr_assert(is_fixed || (libuv->known && g_str_equal(libuv->broken_rule, "no-starvation")));
    cr_assert_eq(libev->verdict, VERDICT_PASS);
    results_free(results);
}

TEST(suites, libev_reorders_equal_timers_which_only_the_node_profile_forbids)
{
    const char *command = "loopcheck test --case equal-timers-keep-their-order --loop libev";
    struct ran as_claimed = run("%s", command), as_node = run("%s --profile node", command);
    assert_status(as_claimed, 0);
    assert_contains(as_claimed.out, "1 differs");
    assert_status(as_node, 1);
    assert_contains(as_node.out, "timer-order");
}

TEST(suites, a_race_reports_how_often_each_order_came)
{
    struct results *results =
        results_in(run("loopcheck test --case top-level-race --loop phaseloop --json -"));
    const struct case_result *row = results->cases->pdata[0];
    int64_t runs = 0;
    for (guint i = 0; i < row->outcomes->len; i++)
        runs += ((const struct outcome *)row->outcomes->pdata[i])->count;
    cr_assert_gt(runs, 1);
    assert_contains(row->source, keep(g_strdup_printf("times %d\n", (int)runs)));
    results_free(results);
}

#define COMPARE "loopcheck compare --loop "
#define BROKEN "$BUILD/test/broken.so"

TEST(compare, a_new_failure_is_worse_and_its_mending_is_not)
{
    g_setenv("BROKEN_LOOP", "closes_oldest_first", TRUE);
    struct ran broke = run(COMPARE "phaseloop --loop " BROKEN " --rule close-order");
    assert_status(broke, 1);
    assert_contains(broke.out, "worse: ordering/close-callbacks-run-newest-first: pass -> fail");
    struct ran fixed = run(COMPARE BROKEN " --loop phaseloop --rule close-order");
    assert_status(fixed, 0);
    assert_contains(fixed.out, "fail -> pass");
}

TEST(compare, differs_and_unsupported_are_worse_than_pass)
{
    struct ran differs = run(COMPARE "phaseloop --loop libev --case equal-timers-keep-their-order");
    assert_status(differs, 1);
    assert_contains(differs.out, "pass -> differs");
    struct ran lost = run(COMPARE "phaseloop --loop libev --case before-exit-revives-the-loop");
    assert_status(lost, 1);
    assert_contains(lost.out, "pass -> unsupported");
}

TEST(compare, the_order_of_a_true_race_is_no_change)
{
    put_file("race.loop", "times 3\ntimeout 1 A; timeout 1 B; spin 3\nexpect A B\n");
    put_file("fixed.loop", "timeout 1 A; timeout 1 B; spin 3\nexpect A B\n");
    g_setenv("BROKEN_LOOP", "swaps_equal_timers", TRUE);
    struct ran race = run(COMPARE "phaseloop --loop " BROKEN " --profile core race.loop");
    assert_status(race, 0);
    struct ran fixed = run(COMPARE "phaseloop --loop " BROKEN " --profile core fixed.loop");
    assert_status(fixed, 1);
}

TEST(releases, a_change_is_drawn_at_the_release_that_brought_it)
{
    struct ran ran = run("loopcheck releases --loop libuv "
                         "--loop new=phaseloop --loop old=phaseloop --rule close-order");
    assert_status(ran, 0);
    assert_contains(ran.out, "No case changed.");

    ran = run("BROKEN_LOOP=closes_oldest_first BROKEN_RELEASE=0.0.9 loopcheck releases "
              "--loop phaseloop --loop libuv --loop " BROKEN " --rule close-order");
    assert_status(ran, 0);
    assert_contains(ran.out, "| Case | phaseloop 0.0.9 | phaseloop " LOOPCHECK_VERSION " | libuv ");
    assert_contains(ran.out, "| close-callbacks-run-newest-first | ■ | →· | · |");
    assert_contains(ran.out, "| fail → pass | close-order |");
    assert_lacks(ran.out, built("."));
}

/* With no descriptor for epoll, libev falls back to poll, and it aborts if that fails. */
TEST(suites, poll_is_not_given_more_descriptors_than_a_lowered_limit_allows)
{
    put_file("many.loop", "inject EMFILE at 1\nrepeat 40 { m = watch { log m }; hang-up m }\n");
    const struct ran ran = run("loopcheck run many.loop --loop libev");
    assert_status(ran, 0);
    assert_contains(ran.out, "m m m m");
}
