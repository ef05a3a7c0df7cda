/* The suite against the broken loops in broken/: it must catch each, and blame the right rule. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "spec/rules.h"
#include "suites/test/support.h"

/* The lines of broken-loops: a name, "cases" or "fuzzer", and the rules. */
static char **broken_loops(void)
{
    char *out;
    char *argv[] = {(char *)built("test/broken-loops"), NULL};
    if (!g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &out, NULL, NULL, NULL))
        abort();
    return g_strsplit(keep(g_strchomp(out)), "\n", 0);
}

TEST(broken, every_rule_has_a_broken_loop)
{
    g_auto(GStrv) loops = broken_loops();
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    for (char **loop = loops; *loop != NULL; loop++) {
        g_auto(GStrv) words = g_strsplit(*loop, " ", 0);
        for (char **id = words + 2; *id != NULL; id++)
            cr_assert_not_null(rule_find(*id), "%s names no rule with %s", words[0], *id);
        g_hash_table_add(covered, (void *)rule_find(words[2]));
    }
    for (guint i = 0; i < rules_all()->len; i++) {
        const struct rule *rule = rules_all()->pdata[i];
        cr_expect(g_hash_table_contains(covered, rule), "no loop is made to break %s", rule->id);
    }
}

TEST(broken, the_wrapper_alone_breaks_nothing)
{
    struct ran ran =
        run("BROKEN_LOOP=none loopcheck test --loop $BUILD/test/broken.so --exclude 'races/*'");
    assert_status(ran, 0);
    assert_lacks(ran.out, "unsupported");
}

struct line {
    char text[256];
};

ParameterizedTestParameters(broken, is_caught_and_blamed_rightly)
{
    static struct line lines[256];
    g_auto(GStrv) loops = broken_loops();
    g_assert(g_strv_length(loops) <= G_N_ELEMENTS(lines));
    guint count = 0;
    for (char **loop = loops; *loop != NULL; loop++)
        if (!g_str_has_suffix(*loop, " any-schedule")) /* races.c has those */
            g_strlcpy(lines[count++].text, *loop, sizeof lines->text);
    return cr_make_param_array(struct line, lines, count);
}

/* Only the cases that name its rule. `make prove-suites` runs all cases on each. */
ParameterizedTest(const struct line *line, broken, is_caught_and_blamed_rightly)
{
    g_auto(GStrv) words = g_strsplit(line->text, " ", 0);
    const char *name = words[0], *const *rules = (const char *const *)words + 2;
    struct ran ran = run("BROKEN_LOOP=%s loopcheck test --loop $BUILD/test/broken.so --rule %s "
                         "--timeout 4 --jobs 16 --json -",
                         name, rules[0]);
    struct results *results = results_in(ran);
    unsigned caught = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (row->verdict == VERDICT_PASS || row->verdict == VERDICT_UNSUPPORTED)
            continue;
        cr_expect(row->broken_rule != NULL && g_strv_contains(rules, row->broken_rule),
                  "%s is blamed for %s in %s: %s", name,
                  row->broken_rule != NULL ? row->broken_rule : "no rule", row->name, row->message);
        for (guint j = 0; j < row->failures->len && case_is_unexpected(row); j++)
            caught +=
                g_strcmp0(((const struct failure *)row->failures->pdata[j])->rule, rules[0]) == 0;
    }
    results_free(results);
    cr_assert_gt(caught, 0, "%s is not caught breaking %s", name, rules[0]);
    assert_status(ran, 1);
}

TEST(broken, growing_memory_is_seen_beside_a_thread_that_sends_wake_ups)
{
    put_file("sends.loop",
             "w = wake { }; thread { send w }; join\n"
             "v = watch { pause v; first 8200 { resume v; send v }; at 8201 { clear w } }\n"
             "send v\n");
    const struct ran ran = run(
        "BROKEN_LOOP=grows_with_each_start loopcheck run sends.loop --loop $BUILD/test/broken.so");
    assert_contains(ran.out, "flat-memory");
}
