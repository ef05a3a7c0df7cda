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
static void check_row(const char *loops, const char *rule, const char *name)
{
    cr_assert_not_null(rule_find(rule), "there is no rule %s", rule);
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
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) cells = g_regex_split_simple("`? ?\\| ?`?", *line, 0, 0);
        if (g_strv_length(cells) < 6 || strchr(cells[4], '/') == NULL)
            continue;
        check_row(cells[1], cells[3], cells[4]);
        rows++;
    }
    cr_assert_gt(rows, 0);
}
