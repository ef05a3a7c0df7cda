/* Real Node 24, which decides the `node` profile. */
#include "suites/test/support.h"

TEST(node, keeps_every_rule_but_for_its_known_deviations)
{
    require_node_24();
    struct ran ran = run("loopcheck test --loop \"node@$NODE\" --jobs 4 --json -");
    assert_status(ran, 0);
    struct results *results = results_in(ran);
    unsigned known = 0, passes = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        known += row->known;
        passes += row->verdict == VERDICT_PASS;
        cr_expect(row->known || row->verdict == VERDICT_PASS || row->verdict == VERDICT_UNSUPPORTED,
                  "%s: %s", row->name, row->message);
    }
    cr_expect_leq(known, 6);
    cr_expect_geq(passes, 270);
    results_free(results);
}

TEST(node, gives_the_fuzzer_no_new_finding)
{
    require_node_24();
    struct ran ran = run("loopcheck fuzz --loop \"node@$NODE\" --seed 1 --programs 80 --jobs 4");
    assert_status(ran, 0);
    cr_assert(g_regex_match_simple("profile node, seed 1: [78]. programs", ran.out, 0, 0), "%s",
              ran.out);
}

TEST(node, prints_any_label_and_title_as_text)
{
    require_node_24();
    const char *labels = "\"`$(x)\\' </script> %s é process */";
    put_file("odd.loop", "title */ \xE2\x80\xA8 process.exit(9)\n"
                         "def if { log \"`$(x)\\' }; call if\n"
                         "require = timeout 1 </script>; a-b = timeout 1 %s; ref a-b\n"
                         "timeout 1 { log é; log process; log */ }\n");
    struct ran ran = run("loopcheck js odd.loop >odd.cjs && \"$NODE\" odd.cjs | paste -sd ' '");
    assert_status(ran, 0);
    cr_assert_str_eq(g_strchomp((char *)ran.out), labels);
}

TEST(node, refutes_the_claims_that_need_javascript)
{
    require_node_24();
    struct ran module = run("\"$NODE\" '%s/spec/claims/tick-in-a-module.mjs'", SOURCE_FOLDER);
    assert_status(module, 0);
    assert_contains(module.out, "promise tick");
    struct ran await = run("\"$NODE\" '%s/spec/claims/race-needs-an-await.mjs'", SOURCE_FOLDER);
    assert_status(await, 0);
    assert_contains(await.out, "-60");
    struct ran early = run("\"$NODE\" '%s/spec/claims/timer-can-be-early.mjs'", SOURCE_FOLDER);
    assert_status(early, 0);
}
