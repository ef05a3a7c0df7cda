/* What the report says about cases. */
#include "results/report/causes.h"
#include "results/report/text.h"
#include "results/test/sample.h"

/* Results of the loops `a` and `b`. An apostrophe stands for a quotation mark. */
static const char *results_text(const char *cases)
{
    char *text = g_strdup_printf(
        "{'format': 1, 'loops': [{'loop': 'a', 'name': 'a', 'version': '1', 'profile': 'node'}, "
        "{'loop': 'b', 'name': 'libuv', 'version': '1.52.1', 'capabilities': {'tick': "
        "'layered'}}], "
        "'rules': [{'id': 'fair', 'text': 'Sources take turns.'}], 'cases': [%s]}",
        cases);
    return keep(g_strdelimit(text, "'", '"'));
}

#define JOINED(...) keep(g_strjoin(",", __VA_ARGS__, NULL))
#define with_cases(...) results_text(JOINED(__VA_ARGS__))

#define CASE(loop, suite, name, verdict, rest)                                                     \
    "{'loop': '" loop "', 'suite': '" suite "', 'case': '" name "', 'verdict': '" verdict "'" rest \
    "}"

static GPtrArray *unexpected_causes(const char *cases)
{
    struct results *results = results_from_json("cases", results_text(cases), NULL);
    cr_assert_not_null(results);
    keep((char *)results);
    GPtrArray *causes = causes_of(results, NULL, MARK_UNEXPECTED);
    keep((char *)causes);
    return causes;
}

static const char *descriptions(const GPtrArray *causes)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < causes->len; i++) {
        const struct cause *cause = causes->pdata[i];
        g_string_append_printf(text, "%s: %u %s\n", cause->example->loop, cause->results->len,
                               cause->description);
    }
    return keep(g_string_free(text, FALSE));
}

TEST(causes, one_crash_in_fifty_cases_is_one_cause_with_its_shortest_example)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    for (int i = 0; i < 50; i++)
        g_string_append_printf(
            cases,
            "%s" CASE("b", "s", "%d", "crash",
                      ", 'source': '%s', 'message': 'line %d broke a rule; died of signal 11 "
                      "(Segmentation fault); kept alive by line %d'"),
            i > 0 ? "," : "", i, i == 7 ? "log a" : "log a; log b", i, i);
    const GPtrArray *causes = unexpected_causes(cases->str);
    cr_assert_str_eq(descriptions(causes), "b: 50 died of signal 11 (Segmentation fault)\n");
    const struct cause *cause = causes->pdata[0];
    cr_assert_str_eq(cause->example->name, "7");
    cr_assert_str_eq(keep(cause_heading(cause)),
                     "50 cases on b fail in the same way: died of signal 11 (Segmentation fault)\n"
                     "    s/0\n    s/1\n    s/2\n    s/3\n"
                     "    and 46 more, which --verbose shows\nThe shortest of them:\n");
}

#define ABORT(name, frame)                                                                         \
    CASE("b", "s", name, "crash",                                                                  \
         ", 'message': 'died of signal 6, in " name "', 'backtrace': 'raise (libc.so.6)\\nabort "  \
         "(libc.so.6)\\n" frame " (b.so)\\n" name "'")
#define BREAK(loop, name, rule) CASE(loop, "s", name, "fail", ", 'broken_rule': '" rule "'")

TEST(causes, differ_by_loop_rule_and_faulting_function)
{
    const GPtrArray *causes = unexpected_causes(
        JOINED(ABORT("1", "start"), ABORT("2", "cancel"), ABORT("3", "cancel"),
               BREAK("b", "4", "fair"), BREAK("b", "5", "once"), BREAK("a", "4", "fair")));
    cr_assert_str_eq(descriptions(causes), "a: 1 broke fair\n"
                                           "b: 2 died of signal 6, in cancel\n"
                                           "b: 1 died of signal 6, in start\n"
                                           "b: 1 broke fair\n"
                                           "b: 1 broke once\n");
}

TEST(behaviour, failures_by_design_stand_apart_from_bugs)
{
    const char *html = report_of(
        with_cases(CASE("b", "s", "bug", "fail", ", 'known': true, 'known_reason': 'a bug'"),
                   CASE("b", "s", "meant", "fail",
                        ", 'known': true, 'by_design': true, 'known_reason': 'documented'")));
    assert_contains(text_of(html), "They gave 2 failures: 2 known failures, and 0 new.");
    const char *markdown = get_file("out/report.md");
    const char *by_design = strstr(markdown, "## Failures by design");
    cr_assert_not_null(by_design);
    assert_contains(by_design, "| documented |");
    assert_lacks(by_design, "a bug");
    assert_contains(markdown, "| a bug |\n\n### Failures by design");
}

TEST(features, tell_what_the_library_lacks_from_what_only_its_adapter_lacks)
{
    const char *results =
        replaced(with_cases(CASE("b", "s", "c", "pass", "")), "\"tick\"",
                 "\"io\": \"native\", \"fork\": \"absent\", \"check\": \"absent\", \"tick\"");
    const char *text = text_of(report_of(results));
    assert_contains(text, "Watching a descriptor|yes|");
    assert_contains(text, "Carrying on after fork|no *|");
    assert_contains(text, "the results do not say whether the library does");

    text = text_of(report_of(replaced(results, "\"capab", "\"unmapped\": \"check\", \"capab")));
    assert_contains(text, "Carrying on after fork|no|");
    assert_contains(text, "A hook after polling|yes, untested|");
    assert_contains(text, "Ticks and microtasks|layered|");
    assert_lacks(text, "the results do not say");
}

#define ORDERS(orders) ", 'outcomes': [" orders "]"
#define TIMEOUT_FIRST(count) "{'order': ['sync', 'timeout', 'immediate'], 'count': " count "}"
#define IMMEDIATE_FIRST(count) "{'order': ['immediate', 'timeout'], 'count': " count "}"
#define MOSTLY_TIMEOUT ORDERS(TIMEOUT_FIRST("15") "," IMMEDIATE_FIRST("5"))
#define RACE "immediate-vs-timeout"

TEST(behaviour, says_whether_an_immediate_or_a_timeout_comes_first_only_where_that_ran)
{
    const char *html = report_of(
        with_cases(CASE("a", RACE, "top-level-race", "pass", MOSTLY_TIMEOUT),
                   CASE("a", RACE, "inside-timer", "pass", ORDERS(IMMEDIATE_FIRST("1"))),
                   CASE("b", RACE, "inside-timer", "differs", ORDERS(TIMEOUT_FIRST("1")))));
    assert_contains(text_of(html), "an immediate or a timeout?|either|not run|");
    assert_contains(text_of(html), "from a timer's callback?|immediate|timeout|");
    assert_lacks(html, "fifth job");
}

TEST(behaviour, has_each_answer_and_the_search_for_the_built_in_cases)
{
    const struct ran ran =
        run("loopcheck test --loop phaseloop --json in.json --case={zero-delay-timers-yield-to-io,"
            "top-level-race,inside-io-overdue,inside-timer,fifth-job-waits,many-timers,"
            "saturation-spares-the-other-sources} && loopbench report in.json --out out");
    assert_status(ran, 0);
    const char *text = text_of(get_file("out/report.html"));
    static const char *const parts[] = {"I/O callback?|immediate|", "timer's callback?|immediate|",
                                        "no delay?|yes|",           "job wait?|yes|",
                                        "meanwhile?|yes|",          "\nphaseloop|30|0|0|"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(text, parts[i]);
}

TEST(behaviour, a_crash_reads_alone)
{
    const char *text = text_of(
        report_of(with_cases(CASE("b", "s", "c", "crash",
                                  ", 'title': 'It takes turns', 'rules': ['fair'], 'message': 'it "
                                  "died', 'source': 'log a\\r\\nlog b\\n', "
                                  "'command': 'loopcheck test --loop libuv@libuv-1.52/lib'"))));
    assert_contains(text, " 1  log a\n 2  log b\n");
    assert_contains(text,
                    "Rule: fair: Sources take turns.\n"
                    "Expected: It takes turns, and the program runs to its end.\n"
                    "Happened: it died\n"
                    "To repeat it: loopcheck test --loop libuv@libuv-1.52/lib\nTo get loopcheck");
    assert_contains(text, "In place of libuv-1.52/lib, give the folder of your own libuv 1.52.1.");
}

TEST(glossary, explains_a_term_where_a_section_first_uses_it_and_each_statement)
{
    const char *html =
        report_of(with_cases(CASE("b", "s", "c", "fail", ", 'message': 'a victim, a victim'")));
    assert_contains(html, "a <a href=\"#term-victim\" class=\"term\">victim</a>, a victim");
    assert_contains(html, "<li id=\"term-victim\">");
    const char *language = strstr(text_of(html), "The scenario language");
    g_auto(GStrv) statements = g_strsplit(
        run("loopcheck list statements | awk '{ print $1 }' | xargs echo -n").out, " ", 0);
    cr_assert_gt(g_strv_length(statements), 50);
    for (char **word = statements; *word != NULL; word++)
        cr_expect(g_regex_match_simple(keep(g_strdup_printf("(^|, )%s[ ,|]", *word)), language,
                                       G_REGEX_MULTILINE, 0),
                  "%s is not explained", *word);
}

#define AND_CHANGES "], 'base': 'old', 'changes': ["
#define CHANGE(name, before, after, rest)                                                          \
    "{'loop': 'b', 'base': 'old', 'suite': 's', 'case': '" name "', 'before': '" before            \
    "', 'after': '" after "'" rest "}"

TEST(behaviour, a_comparison_lists_what_changed_and_leads_the_headline)
{
    const char *html = report_of(with_cases(
        CASE("b", "s", "c", "differs", "") AND_CHANGES CHANGE("fixed", "fail", "pass", ""),
        CHANGE("meant", "pass", "fail", ", 'accepted': true, 'reason': 'on purpose'"),
        CHANGE("c", "pass", "differs",
               ", 'message': "
               "'another "
               "order'")));
    assert_contains(text_of(html), "Cases against old: 1 worse, 1 accepted, 1 better.");
    assert_contains(html, "id=\"changes\"");
    const char *markdown = get_file("out/report.md");
    cr_assert(g_str_has_prefix(markdown, "## What changed\n"), "%s", markdown);
    assert_contains(markdown, "| [s/c](report.html#s/c) | worse: pass → differs | another order |\n"
                              "| s/meant | accepted: pass → fail | on purpose |\n"
                              "| s/fixed | better: fail → pass |  |\n");
}

TEST(safety, users_text_cannot_control_a_terminal)
{
    put_file("in.json", full_text("\\u001b[31m\\u009b\\u202e"));
    const struct ran ran = run("loopbench report in.json --out out 2>&1; cat out/report.{md,html}");
    assert_contains(ran.out, "loop \uFFFD[31m\uFFFD\uFFFD");
    assert_lacks(ran.out, "\033");
    assert_lacks(ran.out, "\xC2\x9B");
    assert_lacks(ran.out, ((const char[]){'\xE2', '\x80', '\xAE', '\0'}));

    put_file("in.json", sample_text("\"floor\", \"workload\"", "\"\\u001b[2J\", \"workload\""));
    assert_contains(run("loopbench report in.json --out out").err, "'?[2J' has results");
}

TEST(safety, users_text_cannot_mention_or_link_in_markdown)
{
    report_of(sample_text("\"2.0\"", "\"@user #12 :+1: www.example.org http://x libuv@lib\""));
    assert_contains(get_file("out/report.md"),
                    "| @<!-- -->user \\#<!-- -->12 :<!-- -->+1: www<!-- -->.example.org "
                    "http:<!-- -->//x libuv@lib |");
}

TEST(folder, a_report_removes_the_charts_of_an_earlier_one_and_nothing_else)
{
    report_of(full_text("x"));
    put_file("in.json", with_cases(CASE("a", "s", "c", "pass", "")));
    const struct ran ran =
        run("test -s out/charts/curve-burst-size-4.svg && touch out/charts/mine.{svg,gp} && "
            "loopbench report in.json --out out >/dev/null && ls out/charts");
    cr_assert_str_eq(ran.out, "mine.gp\nmine.svg\n");
}
