/* A verdict says what happened and why, and blames neither the wrong rule nor the wrong party. */
#include "adapters/harness/test/members.h"
#include "adapters/harness/test/support.h"

static void copy_faulty(const char *name)
{
    assert_status(run("cp \"$BUILD/test/faulty.so\" %s.so", name), 0);
}

static unsigned count_in(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)) != NULL; text++)
        count++;
    return count;
}

/* Under `core`, many of these cases would only differ if the hang were blamed on their rule. */
TEST(verdicts, a_hang_in_any_member_is_a_timeout_that_names_it)
{
    g_autoptr(GString) script = g_string_new(NULL);
    for (const struct member *member = members; member->name != NULL; member++)
        g_string_append_printf(
            script,
            "cp \"$BUILD/test/hangs.so\" %s.so\n"
            "{ loopcheck test --loop %s.so --profile core --timeout 2 --case %s\n"
            "  echo \"status $?\"; } >%s.txt &\n",
            member->name, member->name, member->used_by, member->name);
    run("%swait", script->str);
    for (const struct member *member = members; member->name != NULL; member++) {
        const char *out = get_file(keep(g_strconcat(member->name, ".txt", NULL)));
        assert_contains(out, ".so: timeout");
        assert_contains(out, keep(g_strdup_printf("in the adapter's `%s`", member->name)));
        assert_contains(out, "status 1");
    }
}

TEST(verdicts, a_hang_is_not_excused_by_an_order_that_only_differs)
{
    copy_faulty("hang-in-timer_cancel");
    put_file("s.loop", "timeout 1 A; t = timeout 60000 x\ntimeout 20 { clear t }\nexpect B A\n");
    struct ran ran = run("loopcheck run s.loop --loop hang-in-timer_cancel.so --timeout 1");
    assert_status(ran, 1);
    assert_contains(ran.out, ": timeout");
    assert_contains(ran.out, "`timer_cancel`");
}

TEST(verdicts, a_crash_names_the_call_and_has_a_backtrace)
{
    copy_faulty("abort-in-io_start");
    struct ran ran =
        run("loopcheck test --loop abort-in-io_start.so --case inside-io --json r.json");
    assert_status(ran, 1);
    assert_contains(ran.out, "in the adapter's `io_start`");
    assert_contains(run("jq -r '.cases[0].backtrace' r.json").out, "misbehave at faulty.c:");
}

TEST(verdicts, a_loop_that_cannot_run_again_breaks_only_the_rule_on_stopping)
{
    copy_faulty("once-in-run");
    struct ran ran = run("loopcheck test --loop once-in-run.so --json r.json");
    assert_status(ran, 1);
    cr_assert_str_eq(run("jq -r '.cases[] | select(.verdict | test(\"fail|timeout|crash\")) |"
                         " .broken_rule' r.json | sort -u")
                         .out,
                     "stop-ends-run\n");
}

TEST(verdicts, a_watcher_that_is_dropped_on_a_hang_up_is_found_without_the_time_limit)
{
    copy_faulty("hangup-in-io_start");
    struct ran ran = run("loopcheck test --loop hangup-in-io_start.so --timeout 200 "
                         "--case input-outlasts-a-hang-up");
    assert_status(ran, 1);
    assert_contains(ran.out, "has hung up, but the loop does not call its watcher");
    assert_lacks(ran.out, "did not end within");
}

TEST(verdicts, a_call_after_the_last_clear_is_seen_though_the_layer_ends_the_run)
{
    copy_faulty("late-in-turn");
    put_file("s.loop", "t = timeout 60000 late\ntimeout 1 { clear t }\n");
    struct ran ran = run("loopcheck run s.loop --loop late-in-turn.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "cleared-never-runs");
}

TEST(verdicts, a_limit_of_the_library_is_a_failure_that_can_be_known)
{
    copy_faulty("limit-in-io_start");
    const char *test = "loopcheck test --loop limit-in-io_start.so --case high-descriptor-number";
    struct ran ran = run("%s", test);
    assert_status(ran, 1);
    assert_contains(ran.out, "accepts-work");
    assert_status(run("%s --write-known known.json && %s --known known.json", test, test), 0);
}

TEST(verdicts, a_pause_of_every_process_uses_up_no_time_limit)
{
    copy_faulty("none-in-turn");
    put_file("s.loop", "def link { first 20 { timeout 25 { call link } } }\ncall link\n");
    struct ran ran = run(": >pids; loopcheck run s.loop --loop none-in-turn.so --timeout 2 &\n"
                         "until [ $(wc -l <pids) = 2 ]; do sleep 0.01; done\n"
                         "child=$(tail -n 1 pids)\n"
                         "kill -STOP $! $child && sleep 3 && kill -CONT $! $child && wait $!");
    assert_status(ran, 0);
}

TEST(gate, parallel_shards_write_one_file_with_which_the_run_passes)
{
    copy_faulty("early-in-turn");
    const char *test = "loopcheck test --loop early-in-turn.so --case 'timers/*long*' "
                       "--case '*-not-due' --case '*-hold-the-loop'";
    assert_status(run("%s", test), 1);
    run("for i in 1 2 3 4 5 6; do %s --shard $i/6 --write-known known.json & done; wait", test);
    cr_assert_gt(count_in(get_file("known.json"), "\"reason\""), 6);
    assert_status(run("%s --known known.json", test), 0);
}

TEST(gate, an_entry_that_matches_nothing_gets_a_warning)
{
    put_file("known.json",
             "{\"format\": 1, \"deviations\": ["
             "{\"loop\": \"tinypol\", \"case\": \"inside-io\", \"reason\": \"r\"},"
             "{\"loop\": \"TinyPoll\", \"case\": \"IO/High-Descriptor-Number\", \"reason\": \"r\"},"
             "{\"loop\": \"tinypoll\", \"case\": \"timers/*\", \"reason\": \"r\"},"
             "{\"loop\": \"libuv\", \"case\": \"fuzz/anything\", \"reason\": \"r\"}]}");
    struct ran ran =
        run("loopcheck test --loop tinypoll --case empty-script-ends --known known.json");
    assert_status(ran, 0);
    assert_contains(ran.err, "'tinypol' matches no loop");
    assert_contains(ran.err, "did you mean 'io/high-descriptor-number'?");
    cr_assert_eq(count_in(ran.err, "warning"), 2, "%s", ran.err);
}

TEST(gate, exclude_leaves_cases_out_and_must_match)
{
    const char *test = "loopcheck test --loop tinypoll -j 2 --case 'io/watcher-stopped-*'";
    assert_contains(run("%s", test).out, ": 2 pass");
    assert_contains(run("%s --exclude '*-batch'", test).out, ": 1 pass");
    struct ran ran = run("%s --exclude nothing-like-it", test);
    assert_status(ran, 2);
    assert_contains(ran.err, "--exclude 'nothing-like-it' matches no case");
}

TEST(gate, list_loops_says_what_each_missing_member_would_add)
{
    struct ran ran = run("loopcheck list loops --loop tinypoll");
    assert_status(ran, 0);
    cr_assert(g_regex_match_simple("^ +io +native$", ran.out, G_REGEX_MULTILINE, 0), "%s", ran.out);
    cr_assert(g_regex_match_simple("^ +interval +absent +[1-9]\\d* +\\d+ +interval_start$", ran.out,
                                   G_REGEX_MULTILINE, 0),
              "%s", ran.out);
    cr_assert(g_regex_match_simple("^ +immediate +layered +0 +[1-9]\\d* +immediate$", ran.out,
                                   G_REGEX_MULTILINE, 0),
              "%s", ran.out);
}
