/* The simulated clock and injected failures, as a user of the commands meets them. */
#include <unistd.h>

#include "suites/test/support.h"

#define WEEKS "timeout 2000000000 weeks; timeout 86400000 day; timeout 30 soon"

TEST(simulation, weeks_pass_within_the_time_limit_on_each_usual_loop)
{
    put_file("a.loop", "clock simulated\n" WEEKS "\nexpect soon day weeks");
    const struct ran ran = run("loopcheck test a.loop --json -");
    assert_status(ran, 0);
    struct results *results = results_in(ran);
    cr_assert_eq(results->cases->len, 4);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        cr_expect_eq(row->verdict, VERDICT_PASS, "%s: %s", row->loop, row->message);
    }
    results_free(results);
}

TEST(simulation, the_flag_overrides_the_heading_and_the_real_clock_is_the_default)
{
    put_file("plain.loop", WEEKS);
    put_file("simulated.loop", "clock simulated\n" WEEKS);
    assert_contains(run("loopcheck run plain.loop --loop libuv --timeout 1").out, "timeout");
    assert_contains(run("loopcheck run plain.loop --loop libuv --clock simulated").out,
                    "soon day weeks");
    assert_contains(run("loopcheck run simulated.loop --loop libuv --clock real").out,
                    "needs the simulated clock");
}

TEST(simulation, a_trace_shows_each_sleep_and_repeats_exactly)
{
    put_file("a.loop", "timeout 5000 { immediate a }; t = interval 70 { at 3 { clear t } }");
    const char *command = "loopcheck run a.loop --loop libuv --clock simulated --trace";
    const char *first = run("%s", command).out;
    assert_contains(first, "sleeps for 70.000 ms");
    assert_contains(first, "sleeps for 4790.000 ms");
    cr_assert_str_eq(run("%s", command).out, first);
}

TEST(simulation, how_early_a_timer_is_repeats_exactly)
{
    const char *command = "loopcheck test --case short-timer-on-the-default-clock --loop libevent";
    const char *first = run("%s", command).out;
    assert_contains(first, "the earliest of 40 timers");
    cr_assert_str_eq(run("%s", command).out, first);
}

TEST(simulation, the_declared_resolution_binds_only_the_finest_clock)
{
    /* libevent's default clock moves with the kernel's tick. The spins meet each part of a tick. */
    for (int spin = 0; spin < 10; spin++)
        assert_status(run("printf 'default-clock\\nw = watch { spin 0.02; send w }; send w; "
                          "spin %d.7; timeout 3 { clear w }' | "
                          "loopcheck run - --loop libevent --clock simulated",
                          spin),
                      0);
}

TEST(simulation, hooks_on_a_loop_that_sleeps_briefly_do_not_keep_a_distant_timer_away)
{
    const struct ran ran = run("echo 'immediate a; timeout 86400000 day' | LEGAL_LOOP=21 loopcheck "
                               "run - --loop $BUILD/test/legal.so --clock simulated");
    assert_status(ran, 0);
    assert_contains(ran.out, "a day");
}

TEST(simulation, a_loop_that_sleeps_outside_libc_is_unsupported_and_not_failed)
{
    if (run("echo 'log a' | loopcheck run - --loop liburing | grep -q pass").status != 0)
        skip_test("liburing cannot run here");
    const struct ran ran =
        run("echo '" WEEKS "' | loopcheck run - --loop liburing --clock simulated");
    assert_status(ran, 0);
    assert_contains(ran.out, "the clock cannot be simulated");
}

TEST(simulation, a_fuzz_finding_says_how_often_it_repeats_on_each_clock)
{
    const struct ran ran = run("BROKEN_LOOP=swaps_immediates loopcheck fuzz --seed 1 "
                               "--programs 100 --loop $BUILD/test/broken.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "10 of 10 runs on the simulated clock, and in 10 of 10 on the real");
}

TEST(simulation, a_case_runs_under_valgrind)
{
#ifdef __SANITIZE_ADDRESS__
    skip_test("valgrind cannot run a sanitized program");
#endif
    if (run("command -v valgrind").status != 0)
        skip_test("valgrind is not installed");
    const struct ran ran = run("loopcheck test --loop libuv --case minutes-hours-and-weeks --case "
                               "jobs-take-no-time --wrap 'valgrind -q --error-exitcode=9'");
    assert_status(ran, 0);
    assert_contains(ran.out, "2 pass");
}

TEST(injection, each_call_fails_in_turn_and_a_failure_names_the_call)
{
    put_file("a.loop", "inject ENOSPC\nio a; timeout 5 b");
    assert_contains(run("loopcheck test a.loop --loop phaseloop --verbose").out,
                    "it survived each of");
    const struct ran ran = run("BROKEN_LOOP=ignores_a_failed_epoll_ctl loopcheck test a.loop "
                               "--loop $BUILD/test/broken.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "epoll_ctl failed with ENOSPC");
}

TEST(injection, descriptors_run_short_under_a_real_limit)
{
    const struct ran ran =
        run("loopcheck test --case out-of-descriptors-with-a-wake-up --loop libuv "
            "--loop libev --json - | jq -r '.cases[].message'");
    assert_contains(ran.out, "left 1 free, and pipe2 failed with EMFILE; died of signal 6");
    assert_contains(ran.out, "pipe failed with EMFILE; died of signal 6");
}

TEST(injection, a_library_cannot_bypass_it_through_io_uring)
{
    if (!g_file_test(built("tools/libuv/lib"), G_FILE_TEST_IS_DIR))
        skip_test("it needs the libuv that .ci/tools installs");
    assert_contains(
        run("loopcheck test --case too-many-watches --loop libuv@$BUILD/tools/libuv/lib").out,
        "epoll_ctl failed with ENOSPC");
}

TEST(show, prints_a_scenario_or_a_probe_with_its_line_numbers)
{
    assert_contains(run("loopcheck show timers/delay-of-years | head -n 1").out, "1  title");
    assert_contains(run("loopcheck show io/high-descriptor-number").out,
                    "PROBE(\"io\", high_descriptor_number");
    assert_status(run("loopcheck show io/no-such-case"), 2);
}

static void assert_only_errors(struct ran ran)
{
    assert_status(ran, 3);
    struct results *results = results_in(ran);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        cr_expect(row->verdict == VERDICT_PASS || row->verdict == VERDICT_ERROR, "%s: %s",
                  row->name, row->message);
    }
    results_free(results);
}

TEST(limits, too_few_descriptors_are_an_error)
{
    assert_only_errors(run("ulimit -n 256; loopcheck test --loop phaseloop --rule accepts-work "
                           "--json -"));
}

/* The limit does not hold for root. A user of that number has no other processes. */
TEST(limits, too_few_processes_are_an_error)
{
    if (getuid() != 0)
        skip_test("it needs root, to become a user who has no processes");
    assert_only_errors(run(
        "ulimit -u 64; setpriv --reuid 54321 --inh-caps +dac_override --ambient-caps +dac_override "
        "loopcheck test --loop phaseloop --case 'hundred-children-*' --json -"));
}

/* AddressSanitizer cannot start under `ulimit -v`. */
#ifndef __SANITIZE_ADDRESS__
TEST(limits, a_pool_that_the_machine_cannot_hold_is_no_verdict_on_the_library)
{
    const struct ran ran =
        run("ulimit -v 2000000; loopcheck test --loop libuv --case pool/size-is-limited-to-1024");
    assert_status(ran, 3);
    assert_lacks(ran.out, "crash");
}
#endif

TEST(simulation, works_under_a_wrapper)
{
    assert_contains(run("loopcheck test --case delay-past-31-bits --loop libuv --wrap env").out,
                    "1 pass");
}
