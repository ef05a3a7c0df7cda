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
    assert_contains(html, "no unexpected failure. Failed cases: 1 broken promise, 1 by design.");
    const char *markdown = get_file("out/report.md");
    const char *by_design = strstr(markdown, "## Failures by design");
    cr_assert_not_null(by_design);
    assert_contains(by_design, "| fail (by design) | documented |");
    assert_lacks(by_design, "a bug");
    assert_contains(markdown, "| fail (known) | a bug |\n\n## Failures by design");
    assert_contains(run("loopbench report in.json --out out").out,
                    "2 fail; 1 broken promise, 1 by design; 1 known, 0 unexpected");
}

TEST(behaviour, says_that_the_adapter_lacks_what_is_layered)
{
    const char *html = report_of(with_cases(CASE("b", "s", "c", "pass", "")));
    assert_contains(html, "adapter does not supply: tick.");
    assert_contains(html, "a part that the loop's adapter lacks");
    assert_contains(get_file("out/report.md"), "the loop's adapter lacks");
}

#define ORDERS(orders) ", 'outcomes': [" orders "]"
#define TIMEOUT_FIRST(count) "{'order': ['sync', 'timeout', 'immediate'], 'count': " count "}"
#define IMMEDIATE_FIRST(count) "{'order': ['immediate', 'timeout'], 'count': " count "}"
#define MOSTLY_TIMEOUT ORDERS(TIMEOUT_FIRST("15") "," IMMEDIATE_FIRST("5"))
#define RACE "immediate-vs-timeout"

TEST(behaviour, answers_in_words_whether_an_immediate_or_a_timeout_comes_first)
{
    const char *html = report_of(
        with_cases(CASE("a", RACE, "top-level-race", "pass", MOSTLY_TIMEOUT),
                   CASE("a", RACE, "inside-timer", "pass", ORDERS(IMMEDIATE_FIRST("1"))),
                   CASE("b", RACE, "inside-timer", "differs", ORDERS(TIMEOUT_FIRST("1")))));
    assert_contains(html, "That also holds on a. It does not hold on b.");
    assert_contains(html, "top-level-race\">either</a> <small>timeout 75%</small>");
    assert_contains(html, "inside-timer\">immediate</a>");
    assert_contains(html, "inside-timer\">timeout</a>");
    assert_lacks(html, "answer-pool");
}

TEST(behaviour, has_each_answer_for_the_built_in_cases)
{
    const struct ran ran =
        run("loopcheck test --loop phaseloop --json in.json --case priority-levels --case "
            "closes-yield-to-io --case top-level-race --case inside-io-overdue --case inside-timer "
            "--case fifth-job-waits --case saturation-spares-the-other-sources && "
            "loopbench report in.json --out out");
    assert_status(ran, 0);
    const char *html = get_file("out/report.html");
    assert_contains(html, "order on phaseloop.");
    assert_contains(html, "No case fails on phaseloop.");
    assert_contains(html, "inside-io-overdue\">immediate</a>");
    assert_contains(html, ">waits</a>");
    assert_contains(html, ">keep running</a>");
    assert_lacks(html, "<td>not run");
    assert_contains(html, "phaseloop is loopcheck&apos;s own loop");
    assert_contains(get_file("out/report.md"), "phaseloop is loopcheck's own loop");
}

#define BEGIN(phase, what)                                                                         \
    "{'time': 1000, 'event': 'begin', 'phase': '" phase "', 'what': '" what "'}"
#define LINK BEGIN("timers", "link") ","
#define VICTIM ORDERS("{'order': ['victim'], 'count': 1}")

TEST(behaviour, a_starvation_shows_how_long_its_victim_waited)
{
    const char *html = report_of(with_cases(
        CASE("a", "s", "c", "pass", VICTIM ", 'history': [" LINK BEGIN("poll", "victim") "]"),
        CASE("b", "s", "c", "fail",
             VICTIM ", 'message': 'it waited behind 199', 'history': [" LINK LINK LINK LINK LINK
                 LINK LINK LINK LINK BEGIN("timers", "link") "]")));
    assert_contains(html, "<dt>Observed</dt><dd>it waited behind 199</dd>");
    const char *own_panel = strstr(get_file("out/charts/timeline-c-b.gp"), "b: fail");
    assert_contains(own_panel, "\"9 more\"");
    assert_contains(own_panel, "\"victim\"");
    assert_contains(own_panel, "\"later\"");
}

TEST(behaviour, a_scenario_has_line_numbers_and_a_command_explains_its_folder)
{
    const char *html = report_of(with_cases(CASE("b", "s", "c", "pass",
                                                 ", 'source': 'log a\\r\\nlog b\\n', 'command': "
                                                 "'loopcheck test --loop libuv@libuv-1.52/lib'")));
    assert_contains(html, "<i>1</i> log a\n</span><span><i>2</i> log b\n</span></pre>");
    assert_contains(html, "In place of libuv-1.52/lib, give the path of your own libuv 1.52.1.");
    assert_contains(html, "-p ./libuv-1.52 -c conda-forge libuv=1.52.1");
}

#define AND_CHANGES "], 'base': 'old', 'changes': ["
#define CHANGE(name, before, after, rest)                                                          \
    "{'loop': 'b', 'base': 'old', 'suite': 's', 'case': '" name "', 'before': '" before            \
    "', 'after': '" after "'" rest "}"

TEST(behaviour, a_comparison_lists_what_changed_and_leads_the_headline)
{
    const char *html = report_of(with_cases(
        CASE("b", "s", "c", "differs", "") AND_CHANGES CHANGE("mended", "fail", "pass", ""),
        CHANGE("meant", "pass", "fail", ", 'accepted': true, 'reason': 'on purpose'"),
        CHANGE("c", "pass", "differs",
               ", 'message': "
               "'another "
               "order'")));
    assert_contains(html, "1 case on 1 loop: 1 worse, 1 better, 1 accepted against old.");
    assert_contains(html, "id=\"changes\"");
    const char *markdown = get_file("out/report.md");
    assert_lacks(markdown, "no unexpected failure");
    assert_contains(markdown, "| [s/c](report.html#s/c) | worse: pass → differs | another order |\n"
                              "| s/meant | accepted: pass → fail | on purpose |\n"
                              "| s/mended | better: fail → pass |  |\n");
}

TEST(safety, users_text_cannot_control_a_terminal)
{
    put_file("in.json", full_text("\\u001b[31m\\u009b\\u202e"));
    const struct ran ran = run("loopbench report in.json --out out 2>&1; cat out/report.{md,html}");
    assert_contains(ran.out, "loop ?[31m??");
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
        run("test -s out/charts/race-race.svg && touch out/charts/mine.{svg,gp} && "
            "loopbench report in.json --out out >/dev/null && ls out/charts");
    cr_assert_str_eq(ran.out, "mine.gp\nmine.svg\n");
}
