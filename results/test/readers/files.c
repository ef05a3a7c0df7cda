/* JUnit, TAP and SVG, as xmllint and prove read them. */
#include "results/report/export.h"
#include "results/test/sample.h"

TEST(readers, take_junit_and_tap_whatever_the_names)
{
    const char *text = replaced(sample_text("\"two\"", "\"" AWKWARD_JSON " # SKIP\""),
                                "it ran twice", "\\u0001\\nok 9\\nBail out!");
    struct results *results = results_from_json("awkward", text, NULL);
    put_file("junit.xml", keep(export_junit(results)));
    put_file("cases.tap", keep(export_tap(results)));
    results_free(results);

    struct ran ran = run("xmllint --xpath 'string(//testsuite[.//failure]/@name)' junit.xml");
    assert_status(ran, 0);
    assert_contains(ran.out, "<script>\"'`touch ran`%n|*é&#x41;]]>\\");
    ran = run("prove --exec cat cases.tap");
    assert_status(ran, 1);
    assert_contains(ran.out, "Tests: 4 Failed: 1)\n  Failed test:  2\nFiles=1");
}

TEST(readers, take_the_charts_whatever_the_names)
{
    put_file("in.json", full_text(AWKWARD_JSON));
    const struct ran ran =
        run("loopbench report in.json --out . >/dev/null && xmllint --noout charts/*.svg && "
            "xmllint --xpath 'string(/)' charts/sizes-work*.svg | sed 's/\\xE2\\x81\\xA0//g'");
    assert_status(ran, 0);
    assert_contains(ran.out, "work <script>\"'`touch ran`%n|*é&#x41;]]>\\");
}

TEST(readers, take_the_junit_and_tap_of_a_real_run)
{
    struct ran ran = run("loopcheck test --case empty-script-ends --junit junit.xml --tap all.tap "
                         ">/dev/null && xmllint --xpath 'count(//testcase[not(*)])' junit.xml");
    assert_status(ran, 0);
    cr_assert_str_eq(ran.out, "4\n");
    ran = run("prove --exec cat all.tap");
    assert_status(ran, 0);
    assert_contains(ran.out, "Tests=4,");
}
