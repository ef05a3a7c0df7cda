/* Promises and hardening are shown apart, and so are the rules that were never tested. */
#include "results/report/export.h"
#include "results/report/text.h"
#include "results/test/sample.h"

/* Results of the loop `a`, which claims core. An apostrophe stands for a quotation mark. */
static const char *results_text(const char *cases)
{
    char *text = g_strdup_printf(
        "{'format': 1, 'loops': [{'loop': 'a', 'name': 'a', 'version': '1'}], 'rules': ["
        "{'id': 'tough', 'hardening': true, 'text': 'It survives.'},"
        "{'id': 'once', 'text': 'It runs once.'}, {'id': 'clock', 'text': 'It keeps time.'},"
        "{'id': 'order', 'profile': 'node', 'text': 'It keeps the order.'}], 'cases': [%s]}",
        cases);
    return keep(g_strdelimit(text, "'", '"'));
}

static const struct results *results_with(const char *cases)
{
    GError *error = NULL;
    struct results *results = results_from_json("cases", results_text(cases), &error);
    cr_assert_not_null(results, "%s", error->message);
    keep((char *)results);
    return results;
}

#define CASE(name, rules, verdict, rest)                                                           \
    "{'loop': 'a', 'suite': 's', 'case': '" name "', 'rules': [" rules "], 'verdict': '" verdict   \
    "'" rest "}"
#define BROKE(rule) ", 'broken_rule': '" rule "', 'message': 'it broke'"
#define KNOWN ", 'known': true, 'known_reason': 'one cause'"

TEST(kinds, a_failure_has_the_kind_of_its_rule_or_else_of_all_the_rules_of_its_case)
{
    static const struct {
        const char *text;
        enum failure_kind kind;
    } table[] = {
        {CASE("c", "'once'", "fail", BROKE("tough")), FAILURE_HARDENING},
        {CASE("c", "'tough'", "fail", BROKE("once")), FAILURE_PROMISE},
        {CASE("c", "'once'", "crash", BROKE("exit-is-prompt")), FAILURE_HARDENING},
        {CASE("c", "'tough'", "crash", ""), FAILURE_HARDENING},
        {CASE("c", "'tough', 'once'", "timeout", ""), FAILURE_PROMISE},
        {CASE("c", "", "crash", ""), FAILURE_PROMISE},
        {CASE("c", "'tough'", "crash", KNOWN ", 'by_design': true"), FAILURE_BY_DESIGN},
        {CASE("c", "'order'", "differs", BROKE("order")), FAILURE_NONE},
        {CASE("c", "'once'", "error", ""), FAILURE_NONE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const struct results *results = results_with(table[i].text);
        cr_expect_eq(failure_kind_of(results, results->cases->pdata[0]), table[i].kind, "%s",
                     table[i].text);
    }
}

/* clang-format off */
#define EACH_KIND                                                                                  \
    CASE("1", "'once'", "fail", BROKE("once") KNOWN) ","                                           \
    CASE("2", "'tough'", "fail", BROKE("tough") KNOWN) ","                                         \
    CASE("3", "'tough'", "crash", ", 'message': 'it died'") ","                                    \
    CASE("4", "'clock'", "fail", BROKE("clock") KNOWN ", 'by_design': true")
/* clang-format on */

TEST(kinds, the_terminal_junit_and_tap_give_them_apart)
{
    const struct results *results = results_with(EACH_KIND);
    cr_assert_str_eq(keep(summary_of(results)),
                     "a 1 (core): 0 pass, 3 fail, 1 crash; 1 broken promise, 2 missed hardening, "
                     "1 by design; 2 known, 1 unexpected\n");
    assert_contains(
        keep(case_explanation(results, results->cases->pdata[1])),
        "rule:     tough (core, hardening): It survives.\nkind:     missed hardening\n");
    const char *junit = keep(export_junit(results));
    assert_contains(junit, "<skipped message=\"fail (known), broken promise: it broke\"");
    assert_contains(junit, "<failure message=\"crash, missed hardening: it died\"");
    assert_contains(junit, "<skipped message=\"fail (by design): it broke\"");
    assert_contains(keep(export_tap(results)),
                    "not ok 1 - a s/1 # TODO known deviation: broken promise\n"
                    "not ok 2 - a s/2 # TODO known deviation: missed hardening\n"
                    "not ok 3 - a s/3\n# what:     it died\n# kind:     missed hardening\n"
                    "not ok 4 - a s/4 # TODO by design\n");
}

TEST(kinds, the_report_gives_them_apart)
{
    const char *html = report_of(results_text(EACH_KIND));
    assert_contains(text_of(html), "tough hardening|new failure|");
    assert_contains(text_of(html), "clock promise|by design|");
    assert_lacks(html, "any correct loop");

    const char *markdown = get_file("out/report.md");
    assert_contains(markdown, "| Broken promises | Missed hardening | By design |");
    assert_contains(markdown, "| 1 | 0 | 0 | 0 | 0 | 1 | 2 | 1 |\n");
    assert_contains(markdown,
                    "| crash, missed hardening | it died |\n\n### Known failures: broken promises");
    assert_contains(
        markdown,
        "#s/1) | [a](report.html#loop-a) | one cause |\n\n### Known failures: missed hardening");
    assert_contains(markdown,
                    "#s/2) | [a](report.html#loop-a) | one cause |\n\n### Failures by design");
}

TEST(kinds, one_new_crash_is_one_cause_and_a_broken_promise_if_any_of_its_cases_is)
{
    report_of(results_text(CASE("1", "'tough'", "crash", "") "," CASE("2", "'once'", "crash", "")));
    assert_contains(
        get_file("out/report.md"),
        "#s/2) (and 1 more with this cause) | [a](report.html#loop-a) | crash, broken promise |");
}

TEST(kinds, list_and_explain_give_the_kind_of_a_rule)
{
    cr_assert_str_eq(run("loopcheck list rules | awk '/^(runs-once|exit-is-prompt) / "
                         "{ print $1, $2, $3 }'")
                         .out,
                     "runs-once core promise\nexit-is-prompt core hardening\n");
    assert_contains(run("loopcheck explain runs-once").out, "(profile core, promise)");
    assert_contains(run("loopcheck explain exit-is-prompt").out, "Kind: Hardening is");
}

TEST(kinds, releases_counts_them_apart)
{
    const struct ran ran =
        run("loopcheck releases --loop a=libuv --loop b=libuv --case "
            "exit-while-a-job-is-blocked --case watcher-outlives-a-passing-error");
    assert_status(ran, 0);
    assert_contains(ran.out, "| broken promises | missed hardening | by design | error |");
    assert_contains(ran.out, "| core | 0 | 0 | 0 | 0 | 1 | 1 | 0 |");
}

/* ---- Rules that were never tested ---- */

/* clang-format off */
#define ONE_JUDGED                                                                                 \
    CASE("1", "'once'", "pass", "") ","                                                            \
    CASE("2", "'once', 'clock'", "unsupported", "") ","                                            \
    CASE("3", "'tough'", "error", "") ","                                                          \
    CASE("4", "'order'", "unsupported", "")
/* clang-format on */

TEST(untested, are_the_claimed_rules_of_which_no_case_was_judged)
{
    const char *summary = keep(summary_of(results_with(ONE_JUDGED)));
    cr_assert(g_str_has_suffix(summary, "\n    rules never tested: tough, clock\n"), "%s", summary);
    assert_contains(text_of(report_of(results_text(ONE_JUDGED))), "a: tough, clock\n");
    assert_contains(get_file("out/report.md"), "- a: tough, clock\n");

    report_of(replaced(results_text(ONE_JUDGED), "\"1\"}", "\"1\", \"profile\": \"node\"}"));
    assert_contains(get_file("out/report.md"), "- a: tough, clock, order\n");
}

TEST(untested, a_partial_run_says_once_what_it_left_out)
{
    const char *cases = CASE("1", "'once'", "pass", "");
    cr_assert_str_eq(
        keep(summary_of(results_with(cases))),
        "a 1 (core): 1 pass\nThis run is partial: it has no case about tough, clock.\n");
    assert_contains(text_of(report_of(results_text(cases))), "it has no case about tough, clock.");

    const struct ran ran = run("loopcheck test --loop libev --loop phaseloop --case '*/empty-scr*' "
                               "--case reset-after-data-is-an-error | tail -n 4");
    cr_assert(g_regex_match_simple("^libev .*\n    rules never tested: stream-[a-z, -]*\n"
                                   "phaseloop .*: 2 pass\n"
                                   "This run is partial: it has no case about \\d+ of the claimed "
                                   "rules.\n$",
                                   ran.out, 0, 0),
              "%s", ran.out);
}

TEST(untested, a_driver_is_not_tested_on_the_wall_clock)
{
    const struct ran ran = run("loopcheck new py --lang python >/dev/null; loopcheck test --rule "
                               "monotonic-clock --loop 'exec:python3 py/driver.py'");
    assert_status(ran, 0);
    assert_contains(ran.out, "    rules never tested: monotonic-clock");
}

TEST(untested, generated_programs_test_no_rule_about_a_feature_that_the_loop_lacks)
{
    assert_contains(run("loopcheck test --loop libev --case search/streams").out,
                    "on libev: unsupported");
}
