#include "results/test/sample.h"

#define REPORT "loopbench report in.json --out out"

static const char *html_of(const char *results)
{
    put_file("in.json", results);
    const struct ran ran = run("rm -rf out; " REPORT);
    assert_status(ran, 0);
    return get_file("out/report.html");
}

TEST(report, begins_with_verdicts_winners_and_gaps)
{
    const char *html = html_of(sample_text(NULL, NULL));
    assert_contains(html,
                    "2 cases on 2 loops: 1 unexpected failure. Failed cases: 2 broken promises.");
    assert_contains(html, "Keeps 0 of 1 rule. Broken promises: once.");
    assert_contains(html, "1 workload: 1 with a leader.");
    assert_contains(html, "one <small>two costs 2.00× as much");
    assert_contains(html, "900 <small>890 to 910</small>");
    assert_contains(html, "crash: it died");

    const char *markdown = get_file("out/report.md");
    assert_contains(
        markdown,
        "| [one](report.html#loop-one) | 1.0 | node | 1 | 0 | 1 | 0 | 0 | 0 | 0 | 0 | 0 |\n"
        "| [two](report.html#loop-two) | 2.0 | core | 0 | 0 | 0 | 0 | 2 | 0 | 0 | 1 | 0 |\n");
    assert_contains(
        markdown,
        "| [ordering/a](report.html#ordering/a) | fail, broken promise | it ran twice |\n");
    assert_contains(markdown, "| [pool/b](report.html#pool/b) | timeout (known) | it starves |\n");
    assert_contains(markdown, ") (size: 1,000) | one (two costs 2.00× as much (2.00 to 2.00))");
    assert_contains(markdown, "| turn, size 1 | two | crash: it died |");
}

TEST(report, blames_only_the_rule_that_was_broken)
{
    const char *html = html_of(full_text("x"));
    assert_contains(html, "Keeps 1 of 2 rules (1 only when layered). Broken promises: order x.");
    assert_contains(html, "\"good: pass\">✓ <small>2</small></span><span class=\"pass layered\" "
                          "title=\"loop x: pass\">✓ <small>1L</small>");
    assert_contains(html, "loop x: broke another rule");
    assert_contains(html, "disagree (1 of 2 rules)");
}

TEST(report, gives_its_method)
{
    static const char *const parts[] = {
        "cpu x",   "1.2% from its median",      "options x",           "<td>tick</td><td>idle</td>",
        "idiom x", "7.00 <small>2.00 to 12.0<", "lacks x</td><td>idle"};
    const char *method = strstr(html_of(full_text("x")), "id=\"method\"");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(method, parts[i]);
}

TEST(report, leaves_each_chart_with_a_script_that_draws_it_from_its_data)
{
    html_of(full_text("x"));
    cr_assert_str_eq(
        run("cd out/charts; for svg in *.svg; do name=${svg%%.svg};"
            "diff <(gnuplot $name.gp | grep '<text\\|<path\\|<poly') "
            "<(grep '<text\\|<path\\|<poly' $svg) -bq >/dev/null && echo $name; done")
            .out,
        "bars-burst\nbars-work-x\ncurve-burst-size-4\noverview\npercentiles-burst-wait\n"
        "race-race\nsizes-work-x\ntimeline-case-x-loop-x\n");
    assert_contains(get_file("out/charts/race-race.dat"), "order: a b\n1 75 ");
    assert_contains(get_file("out/charts/overview.dat"),
                    "# loop x\n0.190 2 1.85714 2.15789\n1.190 1 ");
    assert_contains(get_file("out/charts/sizes-work-x.dat"), "# good\n10 100 95 105\n1000 400 ");
    cr_assert_str_eq(run("grep -l 'scale([1-9].*#FFFFFF' out/charts/*.svg").out, "",
                     "a white disc hides the points");
    assert_contains(get_file("out/charts/bars-work-x.svg"), "cpu, ns/op (less is better)");
    /* Under each loop's heading the lanes are script, timers, check and exit. */
    assert_contains(get_file("out/charts/timeline-case-x-loop-x.dat"),
                    "# good\n1 1 0.000000\n2 3 1.000000\n3 2 2.000000\n4 4 3.000000\n"
                    "# loop x\n1 7 0.000000\n2 8 1.000000\n3 9 2.000000\n");
    assert_contains(get_file("out/charts/timeline-case-x-loop-x.gp"),
                    "rect from 1.5, graph 0 to 2.5");
}

TEST(report, finds_no_difference_between_histories_that_do_not_start_together)
{
    html_of(replaced(full_text("x"), "\"phase\": \"script\"", "\"phase\": \"poll\""));
    const char *script = get_file("out/charts/timeline-case-x-loop-x.gp");
    assert_contains(script, "later in its run");
    assert_lacks(script, "difference");
}

TEST(report, keeps_users_text_as_text)
{
    const char *html = html_of(full_text(AWKWARD_JSON));
    assert_lacks(html, "<script");
    assert_contains(html,
                    "title &lt;script&gt;&quot;&apos;`touch ran`%n|*é&amp;#x41;]]&gt;\\\n# z");
    const char *markdown = get_file("out/report.md");
    assert_contains(
        markdown,
        "[loop &lt;script&gt;\"'\\`touch ran\\`%n\\|\\*é&amp;\\#x41;\\]\\]&gt;\\\\ \\# z](");
    assert_lacks(markdown, "<script");

    const struct ran ran = run("cd out/charts; for script in *.gp; do "
                               "gnuplot $script >/dev/null || exit; done; find ../.. -name ran");
    assert_status(ran, 0);
    cr_assert_str_empty(ran.out);

    html_of(full_text("%n%s"));
    assert_contains(get_file("out/charts/bars-burst.svg"), ">loop %n%s<");
    assert_lacks(html_of(replaced(full_text("x"), "https://example.org", "javascript:")),
                 "href=\"java");
}

TEST(report, takes_cases_alone_measurements_alone_or_nothing)
{
    const char *html = html_of(sample_text("\"measurements\"", "\"ignored\""));
    assert_contains(html, "id=\"behaviour\"");
    assert_lacks(html, "#speed");
    html = html_of(sample_text("\"cases\"", "\"ignored\""));
    assert_contains(html, "id=\"speed\"");
    assert_lacks(html, "behav");
    assert_contains(html_of("{\"format\": 1, \"loops\": []}"), "no case and no measurement");
}

TEST(report, draws_figures_that_are_zero_negative_or_huge)
{
    static const char *const values[] = {"0", "-3", "1e-30", "1e30"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autoptr(GRegex) figure = g_regex_new("(\"(?:median|low|high)\": )[0-9.]+", 0, 0, NULL);
        g_autofree char *new = g_strconcat("\\g<1>", values[i], NULL);
        html_of(keep(g_regex_replace(figure, full_text("x"), -1, 0, new, 0, NULL)));
        cr_assert_str_eq(run("grep -rwi 'nan\\|inf' out").out, "");
    }
}

TEST(report, shows_a_comparison_in_place_of_a_ranking)
{
    const char *html = html_of(sample_text(
        "\"unmeasured\"", "\"comparisons\": [{\"loop\": \"two\", \"base\": \"one\", \"workload\": "
                          "\"pool\", \"verdict\": \"slower\", \"ratio\": 2}], \"unmeasured\""));
    assert_contains(html, "1 comparison: 1 slower.");
    assert_lacks(html, "fastest");
    assert_contains(get_file("out/report.md"), "slower: 2.000 times the cost of one");
}

TEST(report, fits_a_comment_however_much_fails)
{
    GString *cases = g_string_new("\"cases\": [");
    for (int i = 0; i < 2000; i++)
        g_string_append_printf(cases,
                               "{\"loop\": \"one\", \"suite\": \"s\", \"case\": \"%d\", "
                               "\"verdict\": \"crash\", \"message\": \"%0999d\"},",
                               i, i);
    html_of(sample_text("\"cases\": [", keep(g_string_free(cases, FALSE))));
    const char *markdown = get_file("out/report.md");
    cr_assert_lt(strlen(markdown), 8000);
    assert_contains(markdown, "report.html has 1991 more.");
}

TEST(report, without_gnuplot_says_what_to_install_and_still_has_the_figures)
{
    put_file("in.json", sample_text(NULL, NULL));
    const struct ran ran = run("PATH=$BUILD/bin " REPORT);
    assert_status(ran, 3);
    assert_contains(ran.err, "install gnuplot-nox");
    assert_contains(get_file("out/report.html"), "900 <small>890 to 910</small>");
    assert_contains(get_file("out/report.html"), "install gnuplot-nox");
}

TEST(report, that_does_not_fit_on_the_disk_leaves_the_old_one_whole)
{
    html_of(sample_text(NULL, NULL));
    put_file("in.json", sample_text("\"median\": 200", "\"median\": 210"));
    const struct ran ran =
        run("cp -r out old; (ulimit -f 12; " REPORT "); echo $?; diff -r old out");
    cr_assert_str_eq(ran.out, "3\n");
    assert_contains(ran.err, "cannot write out/report.html");
}
