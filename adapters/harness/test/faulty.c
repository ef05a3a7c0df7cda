/* Adapters that misbehave: each gets a true verdict, leaves nothing behind and harms no other. */
#include "adapters/harness/test/support.h"

#define SCENARIO                                                                                   \
    "t = timeout 1 never; clear t; w = io never; clear w\n"                                        \
    "io { timeout 200 end }\n"                                                                     \
    "timeout 1 {}\n"
#define SURVIVORS "for pid in $(cat pids); do test ! -e /proc/$pid || echo $pid; done"

struct expectation {
    const char *name, *verdict, *message;
};

static void assert_no_survivors(void)
{
    cr_assert_str_not_empty(get_file("pids"));
    cr_assert_str_empty(run(SURVIVORS).out);
}

/* All at once, and beside a sound loop. */
static void judge(const struct expectation *adapters, size_t count, unsigned seconds)
{
    g_autoptr(GString) loops = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        assert_status(run("cp \"$BUILD/test/faulty.so\" %s.so", adapters[i].name), 0);
        g_string_append_printf(loops, " --loop %s.so", adapters[i].name);
    }
    put_file("s.loop", SCENARIO);
    struct ran ran =
        run("loopcheck test s.loop --verbose --jobs 16 --timeout %u %s --loop tinypoll", seconds,
            loops->str);

    bool all_pass = true;
    for (size_t i = 0; i < count; i++) {
        const char *heading = keep(g_strdup_printf(" on %s.so: ", adapters[i].name));
        assert_contains(ran.out, keep(g_strconcat(heading, adapters[i].verdict, "\n", NULL)));
        g_auto(GStrv) parts = g_strsplit(strstr(ran.out, heading), "\n\n", 2);
        assert_contains(parts[0], adapters[i].message);
        all_pass &= strcmp(adapters[i].verdict, "pass") == 0;
    }
    assert_contains(ran.out, " on tinypoll: pass\n");
    assert_lacks(ran.out, "\033");
    cr_assert_lt(strlen(ran.out), 20000);
    assert_status(ran, all_pass ? 0 : 1);
    assert_no_survivors();
}

#define JUDGE(seconds, ...)                                                                        \
    do {                                                                                           \
        static const struct expectation adapters[] = {__VA_ARGS__};                                \
        judge(adapters, G_N_ELEMENTS(adapters), seconds);                                          \
    } while (0)

TEST(faulty, a_crash_in_any_call_is_a_crash)
{
    JUDGE(60, {"abort-in-create", "crash", "signal 6"},
          {"abort-in-timer_start", "crash", "signal 6"},
          {"abort-in-timer_cancel", "crash", "signal 6"},
          {"abort-in-io_start", "crash", "signal 6"}, {"abort-in-io_stop", "crash", "signal 6"},
          {"abort-in-turn", "crash", "signal 6"}, {"abort-in-destroy", "crash", "signal 6"});
}

TEST(faulty, an_exit_with_status_0_or_an_error_from_a_turn_is_no_pass)
{
    JUDGE(60, {"exit-in-turn", "crash", "exited early, with status 0"},
          {"exit-in-destroy", "crash", "exited early, with status 0"},
          {"refuse-in-turn", "crash", "`turn` gave -9 (Bad file descriptor)"});
}

TEST(faulty, an_adapter_that_cannot_load_or_create_a_loop_is_one_message_and_no_deviation)
{
    static const struct expectation adapters[] = {
        {"abort-in-loading",
         .message = "cannot load abort-in-loading.so: the adapter died of signal 6"},
        {"abort-in-version", .message = "the adapter died of signal 6"},
        {"exit-in-loading", .message = "the adapter exited early, with status 0"},
        {"unable-in-create", .message = "cannot create a loop here: Function not implemented"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++) {
        const char *name = adapters[i].name;
        assert_status(run("cp \"$BUILD/test/faulty.so\" %s.so", name), 0);
        const struct ran ran = run("loopcheck test --loop %s.so --write-known known.json", name);
        assert_status(ran, 3);
        assert_contains(ran.err, adapters[i].message);
        cr_assert_str_empty(ran.out);
        assert_status(run("test -e known.json"), 1);
        assert_status(run("loopbench run --quick --loop %s.so", name), 3);
    }
    assert_status(run("PL_BACKEND=uring loopcheck test --loop phaseloop"), 3);
}

TEST(faulty, a_hang_is_ended_whatever_it_does_about_signals)
{
    JUDGE(3, {"hang-in-create", "timeout", "did not end within 3 s"},
          {"hang-in-destroy", "timeout", "did not end"},
          {"masked-in-turn", "timeout", "did not end"}, {"stop-in-turn", "timeout", "did not end"},
          {"daemonhang-in-turn", "timeout", "did not end"},
          {"floodforever-in-turn", "timeout", "did not end"});
}

TEST(faulty, forks_and_noise_do_not_fail_a_loop_that_keeps_the_rules)
{
    JUDGE(60, {"fork-in-create", "pass", ""}, {"daemon-in-loading", "pass", ""},
          {"daemon-in-turn", "pass", ""}, {"copy-in-create", "pass", ""},
          {"copy-in-turn", "pass", ""}, {"close-in-create", "pass", ""},
          {"flood-in-turn", "pass", ""});
}

TEST(faulty, a_wrong_callback_names_the_rule_that_it_breaks)
{
    JUDGE(60, {"twice-in-turn", "fail", "runs-once"}, {"drop-in-turn", "fail", "runs-once"},
          {"late-in-turn", "fail", "cleared-never-runs"}, {"early-in-turn", "fail", "never-early"},
          {"thread-in-turn", "fail", "loop-thread"});
}

TEST(faulty, closing_every_descriptor_does_not_lose_the_history)
{
    put_file("s.loop", "timeout 1 first; timeout 2 second; io {}");
    struct ran ran = run("cp \"$BUILD/test/faulty.so\" close-in-destroy.so\n"
                         "loopcheck run s.loop --loop close-in-destroy.so");
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  first second");
}

static void interrupt_with(const char *name, int status)
{
    put_file("s.loop", SCENARIO);
    put_file("out.json", "old");
    struct ran ran = run("cp \"$BUILD/test/faulty.so\" daemonhang-in-turn.so; : >pids\n"
                         "loopcheck test s.loop --loop daemonhang-in-turn.so --json out.json &\n"
                         "until [ $(wc -l <pids) = 3 ]; do sleep 0.01; done\n"
                         "kill -%s $!; wait $!",
                         name);
    assert_status(ran, status);
    assert_no_survivors();
    cr_assert_str_eq(run("ls out*; cat out.json").out, "out.json\nold");
}

TEST(faulty, an_interrupt_leaves_no_process_and_the_old_file_whole)
{
    interrupt_with("INT", 130);
    interrupt_with("TERM", 143);
}

TEST(faulty, a_process_that_the_shell_started_is_not_taken_for_an_orphan)
{
    put_file("s.loop", SCENARIO);
    struct ran ran = run("(sleep 60 2>&- & echo $! >mine\n"
                         "exec loopcheck run s.loop --loop tinypoll) >out\n"
                         "grep State /proc/$(cat mine)/status; kill $(cat mine)");
    assert_contains(ran.out, "sleeping");
}
