#include "results/test/sample.h"

#define REPORT "loopbench report in.json --out out"

TEST(report, says_what_it_is_and_gives_verdicts_winners_and_gaps_in_each_form)
{
    const char *text = text_of(report_of(sample_text(NULL, NULL)));
    const char *markdown = get_file("out/report.md"), *terminal = run(REPORT).out;
    const char *const forms[] = {text, markdown, terminal};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        assert_contains(forms[i], "This report compares event loops");
        assert_contains(forms[i], "the yardstick is Node.js");
        assert_contains(forms[i], ": 1 known failure, and 1 new.");
        assert_contains(forms[i], "one leads");
        assert_contains(forms[i], "turn, size 1 on two has no figure (crash): it died");
    }
    assert_contains(text, "one|100|90.0 to 110|1.00×|900|");
    assert_contains(markdown,
                    "| [one](report.html#loop-one) | 1.0 | 1 | 0 | 1 | 0 | 0 | 0 | 0 |\n"
                    "| [two](report.html#loop-two) | 2.0 | 0 | 0 | 0 | 0 | 2 | 0 | 0 |\n");
    assert_contains(markdown, "| fail, broken promise | it ran twice |\n");
    assert_contains(
        markdown, "| [pool/b](report.html#pool/b) | [two](report.html#loop-two) | it starves |\n");
    assert_contains(markdown, "| one leads | two | 2.00× |");
    assert_contains(terminal, "  Loop  Version  Passed  Passed, layered  Differs from Node");
    assert_contains(terminal, "  one   1.0           1                0                  1");
}

TEST(report, blames_only_the_rule_that_was_broken)
{
    const char *text = text_of(report_of(full_text("x")));
    assert_contains(text, "order x Node's order|pass|known failure|");
    assert_contains(text, "kept promise|pass|pass layered|");
}

TEST(report, gives_its_method)
{
    static const char *const parts[] = {"cpu x", "1.2% from its median", "options x",
                                        "good|idiom x|work x|"};
    const char *method = text_of(strstr(report_of(full_text("x")), "id=\"method\""));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(method, parts[i]);
}

/* The first group of each match, decoded, in a new array. */
static GPtrArray *all_matches(const char *pattern, const char *text)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_uri_unescape_string(keep(g_match_info_fetch(match, 1)), NULL));
    return found;
}

TEST(report, has_each_id_once_and_a_target_for_each_link)
{
    /* A rule and a workload of one name, and a rule that has the name of a section. */
    const char *html =
        report_of(replaced(replaced(full_text("x"), "\"burst\"", "\"kept\""), "order x", "speed"));
    g_autoptr(GPtrArray) ids = all_matches(" id=[\"']([^\"']*)", html);
    g_autoptr(GPtrArray) links =
        all_matches("(?:href=[\"']|\\(report.html)#([^\"')]*)",
                    keep(g_strconcat(html, get_file("out/report.md"), NULL)));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ids->len; i++)
        cr_expect(g_hash_table_add(seen, ids->pdata[i]), "%s is there twice",
                  (char *)ids->pdata[i]);
    cr_assert_gt(links->len, 50);
    for (guint i = 0; i < links->len; i++)
        cr_expect(g_hash_table_contains(seen, links->pdata[i]), "%s leads nowhere",
                  (char *)links->pdata[i]);

    static const char *const linked[] = {"rule-kept", "workload-kept", "rule-speed",
                                         "s/race",    "suite-s",       "loop-good"};
    for (size_t i = 0; i < G_N_ELEMENTS(linked); i++)
        assert_contains(html, keep(g_strdup_printf("<a href=\"#%s\" class=\"self\">", linked[i])));
    static const char *const older[] = {"kept",  "work x",  "behaviour", "rules",
                                        "cases", "winners", "method",    "features"};
    for (size_t i = 0; i < G_N_ELEMENTS(older); i++)
        cr_expect(g_hash_table_contains(seen, older[i]), "#%s has gone", older[i]);
}

TEST(report, leaves_each_chart_with_a_script_that_draws_it_from_its_data)
{
    report_of(full_text("x"));
    cr_assert_str_eq(run("cd out/charts; for svg in *.svg; do name=${svg%%.svg};"
                         "diff <(gnuplot $name.gp | grep '<text\\|<path\\|<poly') "
                         "<(grep '<text\\|<path\\|<poly' $svg) -bq >/dev/null && echo $name; done")
                         .out,
                     "curve-burst-size-4\nsizes-work-x\n");
    assert_contains(get_file("out/charts/sizes-work-x.dat"), "# good\n10 100 95 105\n1000 400 ");
    cr_assert_str_eq(run("grep -l 'scale([1-9].*#FFFFFF' out/charts/*.svg").out, "",
                     "a white disc hides the points");
    assert_contains(get_file("out/charts/sizes-work-x.svg"), "ns (less is better)");
}

TEST(report, keeps_users_text_as_text)
{
    const char *html = report_of(full_text(AWKWARD_JSON));
    assert_lacks(html, "<script");
    assert_contains(html,
                    "title &lt;script&gt;&quot;&apos;`touch ran`%n|*é&amp;#x41;]]&gt;\\\n# z");
    const char *markdown = get_file("out/report.md");
    assert_contains(
        markdown,
        "[loop &lt;script&gt;\"'\\`touch ran\\`%n\\|\\*é&amp;\\#x41;\\]\\]&gt;\\\\ \\# z](");
    assert_lacks(markdown, "<script");
    assert_contains(run(REPORT).out, "loop <script>\"'`touch ran`%n|*é&#x41;]]>\\ # z  ");

    const struct ran ran = run("cd out/charts; for script in *.gp; do "
                               "gnuplot $script >/dev/null || exit; done; find ../.. -name ran");
    assert_status(ran, 0);
    cr_assert_str_empty(ran.out);

    report_of(full_text("%n%s"));
    assert_contains(get_file("out/charts/sizes-work-n-s.svg"), ">loop %n%s<");
    assert_lacks(report_of(replaced(full_text("x"), "https://example.org", "javascript:")),
                 "href=\"java");
}

TEST(report, takes_cases_alone_measurements_alone_or_nothing)
{
    const char *html = report_of(sample_text("\"measurements\"", "\"ignored\""));
    assert_contains(html, "id=\"behaviour\"");
    assert_lacks(html, "#workloads");
    html = report_of(sample_text("\"cases\"", "\"ignored\""));
    assert_contains(html, "id=\"speed\"");
    assert_lacks(html, "#behaviour");
    assert_contains(text_of(report_of("{\"format\": 1, \"loops\": []}")),
                    "no case and no measurement");
}

TEST(report, draws_figures_that_are_zero_negative_or_huge)
{
    static const char *const values[] = {"0", "-3", "1e-30", "1e30"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autoptr(GRegex) figure = g_regex_new("(\"(?:median|low|high)\": )[0-9.]+", 0, 0, NULL);
        g_autofree char *new = g_strconcat("\\g<1>", values[i], NULL);
        report_of(keep(g_regex_replace(figure, full_text("x"), -1, 0, new, 0, NULL)));
        cr_assert_str_eq(run("grep -rwi 'nan\\|inf' out").out, "");
    }
}

TEST(report, shows_a_comparison_in_place_of_a_ranking)
{
    const char *html = report_of(sample_text(
        "\"unmeasured\"", "\"comparisons\": [{\"loop\": \"two\", \"base\": \"one\", \"workload\": "
                          "\"pool\", \"verdict\": \"slower\", \"ratio\": 2}], \"unmeasured\""));
    assert_contains(text_of(html), "Comparisons of speed: 1 slower.");
    assert_lacks(html, " leads<");
    assert_contains(get_file("out/report.md"), "on two, 2.000 times the cost of one");
}

TEST(report, fits_a_comment_however_much_fails)
{
    GString *cases = g_string_new("\"cases\": [");
    for (int i = 0; i < 2000; i++)
        g_string_append_printf(cases,
                               "{\"loop\": \"one\", \"suite\": \"s\", \"case\": \"%d\", "
                               "\"verdict\": \"crash\", \"message\": \"%0999d\"},",
                               i, i);
    report_of(sample_text("\"cases\": [", keep(g_string_free(cases, FALSE))));
    const char *markdown = get_file("out/report.md");
    cr_assert_lt(strlen(markdown), 8000);
    assert_contains(markdown, "The full report has 1991 more.");
}

TEST(report, without_gnuplot_says_what_to_install_and_still_has_the_figures)
{
    put_file("in.json", sample_text(NULL, NULL));
    const struct ran ran = run("PATH=$BUILD/bin " REPORT);
    assert_status(ran, 3);
    assert_contains(ran.err, "install gnuplot-nox");
    assert_contains(get_file("out/report.html"), ">90.0 to 110<");
    assert_contains(get_file("out/report.html"), "install gnuplot-nox");
}

TEST(report, that_does_not_fit_on_the_disk_leaves_the_old_one_whole)
{
    report_of(sample_text(NULL, NULL));
    put_file("in.json", sample_text("\"median\": 200", "\"median\": 210"));
    const struct ran ran =
        run("cp -r out old; (ulimit -f 12; " REPORT "); echo $?; diff -r old out");
    cr_assert_str_eq(ran.out, "3\n");
    assert_contains(ran.err, "cannot write out/report.html");
}
