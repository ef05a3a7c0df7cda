/* The suite and the fuzzer against the legal loops in legal/: neither may find a failure. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "suites/test/legal/legal.h"
#include "suites/test/support.h"

#define LEGAL "--loop $BUILD/test/legal.so"

struct loop_name {
    char text[64];
};

ParameterizedTestParameters(legal, has_no_failure_in_any_case)
{
    static struct loop_name names[64] = {{"1"}, {"2"}};
    size_t count = 2;
    for (const struct legal_loop *loop = legal_loops; loop->name != NULL; loop++)
        g_strlcpy(names[count++].text, loop->name, sizeof names->text);
#ifdef __SANITIZE_ADDRESS__
    count = 2; /* a sanitized run is slow, and the two mixes take most of the freedoms */
#endif
    return cr_make_param_array(struct loop_name, names, count);
}

ParameterizedTest(const struct loop_name *name, legal, has_no_failure_in_any_case)
{
    struct ran ran = run("LEGAL_LOOP=%s loopcheck test --jobs 16 --json - %s " LEGAL, name->text,
                         g_ascii_isdigit(name->text[0]) ? "" : "--exclude 'races/*'");
    cr_assert_eq(ran.status, 0, "%s:\n%.6000s", name->text, ran.err);
    struct results *results = results_in(ran);
    unsigned passes = 0;
    for (guint i = 0; i < results->cases->len; i++)
        passes += ((const struct case_result *)results->cases->pdata[i])->verdict == VERDICT_PASS;
    cr_assert_gt(passes, 50, "%s passes only %u cases", name->text, passes);
    results_free(results);
}

TEST(legal, mixed_loops_give_the_fuzzer_no_finding)
{
    for (unsigned seed = 1; seed <= 8; seed++) {
        struct ran ran =
            run("LEGAL_LOOP=%u loopcheck fuzz --seed %u --programs 100 " LEGAL, seed, seed);
        assert_status(ran, 0);
    }
}

TEST(legal, every_freedom_is_taken_by_a_named_loop)
{
    freedoms taken = 0;
    for (const struct legal_loop *loop = legal_loops; loop->name != NULL; loop++)
        taken |= loop->taken;
    cr_assert_eq(taken, ((freedoms)1 << FREEDOMS) - 1);
}

TEST(legal, an_announced_late_callback_differs_from_node_and_is_no_failure)
{
    struct ran ran = run("LEGAL_LOOP=cancels_too_late loopcheck test " LEGAL
                         " --case due-timer-cleared-by-an-earlier-one");
    assert_status(ran, 0);
    assert_contains(ran.out, ": differs");
    assert_contains(ran.out, "clear-at-once");
}

TEST(legal, a_fair_loop_may_take_a_link_for_each_waiting_callback)
{
    put_file("fair.loop", "repeat 110 { io i }\n"
                          "def chain { first 120 { immediate { call chain } } }\ncall chain\n");
    assert_status(run("LEGAL_LOOP=one_callback_a_turn loopcheck run fair.loop " LEGAL), 0);
}

static void assert_no_mix_fails(const char *program)
{
    put_file("mix.loop", keep(g_strconcat("clock simulated\n", program, NULL)));
    for (unsigned mix = 1; mix <= 16; mix++)
        assert_status(run("LEGAL_LOOP=%u loopcheck run mix.loop " LEGAL, mix), 0);
}

TEST(legal, a_loop_may_sleep_for_its_shortest_delay_ahead_of_a_layered_callback)
{
    assert_no_mix_fails("prepare { first 3 { close { } } }\ntimeout 7 { }\n");
}

TEST(legal, a_late_callback_is_not_taken_for_that_of_a_later_start)
{
    assert_no_mix_fails("t = timeout 2 { }\ntimeout 2 { start t; refresh t; clear t }\n"
                        "timeout 2 { clear t }\n");
}

TEST(legal, a_start_that_waits_for_a_late_notice_counts_from_then)
{
    assert_no_mix_fails("t = timeout 7 { }\nclear t\nstart t\nspin 20\n"
                        "timeout 2 { timeout 2 { } }\n");
}

TEST(legal, a_turn_that_sleeps_only_briefly_after_a_callback_is_ended_too)
{
    put_file("close.loop", "clock simulated\ntimeout 2 { close { } }\n");
    assert_status(run("LEGAL_LOOP=2181 loopcheck run close.loop " LEGAL), 0);
}

TEST(legal, only_a_case_that_says_so_may_wait_for_ever)
{
    const char *program = "pool 2\nh = hold { }\nwork { release h }\n";
    put_file("silent.loop", program);
    put_file("declared.loop", keep(g_strconcat("may-wait\n", program, NULL)));
    struct ran ran = run("LEGAL_LOOP=one_thread loopcheck test . --timeout 1 --verbose " LEGAL);
    assert_contains(strstr(ran.out, "/declared on "), ".so: differs\n");
    assert_contains(strstr(ran.out, "/silent on "), ".so: timeout\n");
    assert_contains(ran.out, "the only thread is held, and 1 job waits");
    assert_status(ran, 1);
}

TEST(legal, what_the_layer_does_for_the_library_is_not_native)
{
    const char *const cases[] = {"unread-input-calls-back-again",
                                 "refresh-does-not-revive-a-cleared-timer"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run("LEGAL_LOOP=one_shot_io loopcheck test --case %s " LEGAL, cases[i]).out,
                        "1 pass (1 layered)");
    assert_lacks(run("LEGAL_LOOP=plain loopcheck test --case %s " LEGAL, cases[0]).out, "layered");
}
