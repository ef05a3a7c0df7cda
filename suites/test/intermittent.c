/* --write-known on a loop that fails only now and then. A driver plays that loop. */
#include "suites/test/support.h"

#define TEST_ALL "loopcheck test always.loop sometimes.loop other.loop --loop 'exec:sh d.sh' -j 1 "

/* The driver loses the timer of `always`, and of `sometimes` in every third run. */
static void put_loop_and_cases(void)
{
    put_file("always.loop", "rules runs-once\ntimeout 1 { log always }");
    put_file("sometimes.loop", "rules runs-once\ntimeout 1 { log sometimes }");
    put_file("other.loop", "rules never-early\ntimeout 1 { log other }");
    put_file("d.sh",
             "exec >\"$2\"; [ \"$1\" = run ] || exec printf '%s\\n' 'protocol 1' 'name d' "
             "'version 1' 'native timeout'\n"
             "name=$(grep -o 'always\\|sometimes\\|other' \"$3\" | head -n 1); echo >>$name.runs\n"
             "printf '%s\\n' 'begin 0 0 0' 'schedule 0 1 1' 'armed 0 1 1' 'end 0 0 0'\n"
             "case $name-$(($(wc -l <$name.runs) % 3)) in always-* | sometimes-0) ;;\n"
             "*) printf '%s\\n' 'begin 1000000 1 1' 'end 1000000 1 1' ;; esac\n"
             "echo 'exit 1000000 0 0'");
}

TEST(intermittent, write_known_lists_a_failure_that_the_first_run_did_not_show)
{
    put_loop_and_cases();
    assert_status(run(TEST_ALL "--write-known known.json"), 0);
    for (int i = 0; i < 3; i++)
        assert_status(run(TEST_ALL "--known known.json"), 0);
}

TEST(intermittent, write_known_lists_a_second_failure_of_a_case_that_always_fails)
{
    put_file("both.loop", "rules runs-once\ntimeout 1 { log lost }\ntimeout 50 { log early }");
    put_file("d.sh",
             "exec >\"$2\"; [ \"$1\" = run ] || exec printf '%s\\n' 'protocol 1' 'name d' "
             "'version 1' 'native timeout'\n"
             "echo >>runs; at=$(($(wc -l <runs) % 3 ? 50000000 : 2))\n"
             "printf '%s\\n' 'begin 0 0 0' 'schedule 0 1 1' 'armed 0 1 1' 'schedule 0 2 3' "
             "'armed 0 2 3' 'end 0 0 0' \"begin $at 2 3\" \"end $at 2 3\" \"exit $at 0 0\"");
    assert_status(run("loopcheck test both.loop --loop 'exec:sh d.sh' --write-known known.json"),
                  0);
    assert_contains(get_file("known.json"), "runs-once");
    assert_contains(get_file("known.json"), "never-early");
}

TEST(intermittent, only_write_known_repeats_and_only_cases_about_a_broken_rule)
{
    put_loop_and_cases();
    assert_status(run(TEST_ALL), 1);
    cr_assert_str_eq(run("wc -l <sometimes.runs").out, "1\n");
    assert_status(run(TEST_ALL "--write-known known.json"), 0);
    cr_assert_str_eq(run("wc -l <sometimes.runs").out, "22\n");
    cr_assert_str_eq(run("wc -l <other.runs").out, "2\n");
}
