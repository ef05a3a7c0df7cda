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

TEST(verdicts, a_loop_that_sleeps_before_most_immediates_fails)
{
    copy_faulty("naps-in-turn");
    struct ran ran = run("loopcheck test --loop naps-in-turn.so --case immediates-take-no-time");
    assert_status(ran, 1);
    assert_contains(ran.out, "immediates waited more than 0.5 ms");
}

TEST(verdicts, a_slow_cancel_is_no_failure)
{
    copy_faulty("linear-in-timer_cancel");
    struct ran ran =
        run("loopcheck test --loop linear-in-timer_cancel.so --case hundred-thousand-at-once");
    assert_contains(ran.out, ".so: pass");
    cr_assert(g_regex_match_simple("it had up to \\d{3,4} timers at once", ran.out, 0, 0), "%s",
              ran.out);
}

TEST(verdicts, a_hang_is_blamed_on_the_last_wait_and_the_trace_shows_each_timeout)
{
    copy_faulty("truncates-in-turn");
    struct ran ran = run("loopcheck run delay-past-32-bits --loop truncates-in-turn.so --trace");
    assert_contains(ran.out, "rule:     no-stall");
    assert_contains(ran.out, "a timeout of 0.000 ms");
    assert_contains(ran.out, "a wait with no timeout");
}

TEST(verdicts, a_probe_runs_as_often_as_it_is_told_to)
{
    assert_contains(run("loopcheck run io/input-is-prompt --loop tinypoll --times 7").out, " 7x ");
}

TEST(verdicts, every_timed_wait_of_libc_is_on_the_simulated_clock)
{
    put_file("s.loop", "clock simulated\ndef next { first 30 { io { call next } } }\ncall next");
    struct ran ran = run("loopcheck run s.loop --loop \"$BUILD/test/waits.so\"");
    assert_contains(ran.out, "): pass");
    assert_contains(get_file("waits.txt"), "futex_bitset is right");
    assert_lacks(get_file("waits.txt"), "wrong");
}

TEST(wrap, the_adapter_is_loaded_and_described_under_the_wrapper)
{
    put_file("a.c", "extern int preloaded; int *needed = &preloaded;");
    put_file("b.c", "int preloaded;");
    struct ran ran = run("cc -shared -fPIC b.c -o b.so && cc -shared -fPIC a.c -o needy.so "
                         "-Wl,--no-as-needed \"$BUILD/lib/loopcheck/tinypoll.so\" && "
                         "ASAN_OPTIONS=verify_asan_link_order=0 loopcheck test --loop ./needy.so "
                         "--suite faults --wrap 'env LD_PRELOAD=./b.so'");
    assert_status(ran, 0);
    assert_contains(ran.out, "./needy.so 1");
    assert_contains(run("loopcheck test --loop libev --case empty-script-ends "
                        "--wrap 'env LIBEV_FLAGS=2'")
                        .out,
                    " on poll ");
}

TEST(wrap, a_wrapper_that_waits_for_input_is_not_run_for_the_description)
{
    put_file("debugger", "read -r command && exec \"$@\"");
    assert_contains(
        run("echo go | loopcheck run inside-io --loop tinypoll --wrap 'sh debugger'").out,
        "): pass");
}

TEST(wrap, a_loop_that_is_stuck_does_not_use_up_the_time_limit)
{
    put_file("held.loop", "hold never");
    struct ran ran =
        run("loopcheck run held.loop --loop libuv --wrap env --timeout 100 >held.txt &"
            "loopcheck test --case exit-while-a-job-is-blocked --loop libuv --wrap env "
            "--timeout 100; wait");
    assert_contains(ran.out, "exit() was called on line 5");
    assert_contains(get_file("held.txt"), "would never have ended");
}

TEST(gate, parallel_shards_write_one_file_with_which_the_run_passes)
{
    copy_faulty("early-in-turn");
    /* On the real clock, a busy machine can hide an early timer from one of the two runs. */
    const char *test = "loopcheck test --loop early-in-turn.so --clock simulated "
                       "--case 'timers/*long*' --case '*-not-due' --case '*-hold-the-loop'";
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

TEST(gate, many_entries_that_match_nothing_get_a_count_and_a_few_warnings)
{
    struct ran ran =
        run("jq -n '{format: 1, deviations: [range(100000) | "
            "{loop: \"tinypoll\", case: \"io/gone-\\(.)\", reason: \"r\"}]}' >known.json\n"
            "loopcheck test --loop tinypoll --case empty-script-ends --known known.json");
    assert_status(ran, 0);
    assert_contains(ran.err, "100000 entries in all match nothing");
    cr_assert_eq(count_in(ran.err, "warning"), 6);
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
