/* results/findings.md must agree with the cases, the rules and the known deviations. */
#include "adapters/harness/test/support.h"
#include "results/format/known.h"
#include "spec/rules.h"
#include "suites/run/cases.h"

static bool is_known_bug(const char *loop, const char *version, const struct test_case *test_case)
{
    struct known *known = known_new();
    bool is_bug = false;
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        is_bug |= g_str_equal(entry->loop, loop) && !entry->by_design &&
                  (entry->versions == NULL || version_in_range(version, entry->versions)) &&
                  case_matches(entry->name, test_case->suite, test_case->name);
    }
    known_free(known);
    return is_bug;
}

/* `loops` is like "node 26.10.0, deno 2.9.6". */
static void check_row(const char *loops, const char *rule, const char *name, bool is_hardening)
{
    cr_assert_not_null(rule_find(rule), "there is no rule %s", rule);
    cr_assert_eq(rule_find(rule)->hardening, is_hardening, "%s is under the wrong heading", name);
    struct test_case *test_case = case_open(name, NULL);
    cr_assert_not_null(test_case, "there is no case %s", name);
    g_auto(GStrv) words = g_regex_split_simple(",? ", loops, 0, 0);
    cr_assert_eq(g_strv_length(words) % 2, 0, "a loop lacks its version in: %s", loops);
    for (char **word = words; *word != NULL; word += 2)
        cr_assert(is_known_bug(word[0], word[1], test_case), "%s is not a known bug of %s %s", name,
                  word[0], word[1]);
    case_free(test_case);
}

TEST(findings, each_names_a_rule_and_a_case_that_is_a_known_bug_of_its_release)
{
    g_autofree char *page = NULL;
    cr_assert(g_file_get_contents(SOURCE_FOLDER "/results/findings.md", &page, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(page, "\n", 0);
    unsigned rows = 0;
    bool is_hardening = false;
    for (char **line = lines; *line != NULL; line++) {
        if (g_str_has_prefix(*line, "## "))
            is_hardening = g_str_equal(*line, "## Missed hardening");
        g_auto(GStrv) cells = g_regex_split_simple("`? ?\\| ?`?", *line, 0, 0);
        if (g_strv_length(cells) < 6 || strchr(cells[4], '/') == NULL)
            continue;
        check_row(cells[1], cells[3], cells[4], is_hardening);
        rows++;
    }
    cr_assert_gt(rows, 0);
}

TEST(findings, each_known_deviation_names_its_rule_or_its_ending)
{
    struct known *known = known_new();
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
        cr_expect(entry->rule != NULL ? rule_find(entry->rule) != NULL : entry->ending != NULL,
                  "%s on %s", entry->name, entry->loop);
        cr_expect(!entry->by_design || entry->link != NULL, "%s on %s has no link to the manual",
                  entry->name, entry->loop);
    }
    known_free(known);
}
