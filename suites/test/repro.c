/* loopcheck repro: each program must exit with 1 on the faulty loop, and with 0 on a sound one. */
#include "adapters/harness/test/support.h"
#include "results/format/known.h"
#include "suites/run/cases.h"

#define ON_FIXED_LIBUV "LDLIBS=\"-L$BUILD/tools/libuv/lib -Wl,-rpath,$BUILD/tools/libuv/lib -luv\""

/* Nothing of loopcheck is on the PATH, and the folder has moved. */
static struct ran build_and_run(const char *variables)
{
    return run("export PATH=${PATH#*:}; unset MAKEFLAGS CFLAGS; rm -rf moved; cp -r out moved; "
               "make -s -C moved %s >&2 || exit 9; moved/repro",
               variables);
}

static struct ran repro(const char *arguments)
{
    return run("unset MAKEFLAGS CFLAGS; rm -rf out; loopcheck repro %s --out out", arguments);
}

static void assert_direct_form(void)
{
    cr_assert_str_eq(run("cd out; echo *").out, "Makefile report.md repro.c\n");
    const char *program = get_file("out/repro.c");
    assert_lacks(program, "#include \"");
    assert_lacks(program, "loopcheck");
    cr_assert_leq(strtol(run("wc -l <out/repro.c").out, NULL, 10), 300, "%s", program);
}

/* Returns whether the installed library has the failure. */
static bool check_known_failure(const char *loop, const struct test_case *test_case)
{
    const struct ran ran =
        repro(keep(g_strdup_printf("%s/%s --loop %s", test_case->suite, test_case->name, loop)));
    if (strstr(ran.err, "there is no fault to reproduce") != NULL)
        return false;
    assert_status(ran, 0);
    assert_direct_form();
    const struct ran faulty = build_and_run("CFLAGS='-Wall -Werror'");
    assert_status(faulty, 1);
    return true;
}

TEST(repro, each_known_failure_of_a_scenario_is_one_short_file_on_the_librarys_api)
{
    static const char *const libraries[] = {"libuv", "libev", "libevent", NULL};
    struct known *known = known_new();
    g_autoptr(GPtrArray) cases = cases_built_in();
    unsigned exported = 0;
    for (guint i = 0; i < known->deviations->len; i++) {
        const struct deviation *entry = known->deviations->pdata[i];
#ifdef __SANITIZE_ADDRESS__
        if (exported >= 5)
            break; /* Each run of a shrinking is slow under a sanitizer. */
#endif
        for (guint j = 0; g_strv_contains(libraries, entry->loop) && j < cases->len; j++) {
            const struct test_case *test_case = cases->pdata[j];
            if (test_case->probe == NULL &&
                case_matches(entry->name, test_case->suite, test_case->name))
                exported += check_known_failure(entry->loop, test_case);
        }
    }
    known_free(known);
    cr_assert_geq(exported, 4);
}

TEST(repro, of_an_old_libuv_passes_on_a_fixed_release)
{
    const char *fixed = built("tools/libuv/lib");
    const struct ran ran = repro("starvation/zero-delay-timers-yield-to-io --loop libuv");
    if (ran.status == 2 || !g_file_test(fixed, G_FILE_TEST_IS_DIR))
        skip_test("it needs libuv 1.47 or older, and the one that .ci/tools installs");
    const struct ran faulty = build_and_run("");
    assert_status(faulty, 1);
    assert_contains(faulty.out, "io is ready, but 100 links of a chain");
    const struct ran sound = build_and_run(ON_FIXED_LIBUV);
    assert_status(sound, 0);

    static const char *const parts[] = {
        "    libuv 1.",    "The rule `no-starvation`", "## Got",
        "make && ./repro", "libuv/issues/4245",        "is hardening"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(get_file("out/report.md"), parts[i]);
}

TEST(repro, of_a_stream_is_shrunk_and_has_the_title_of_its_fault)
{
    const struct ran ran = repro("streams/reset-after-data-is-an-error --loop libuv");
    if (ran.status == 2 || !g_file_test(built("tools/libuv/lib"), G_FILE_TEST_IS_DIR))
        skip_test("it needs libuv 1.51 or older, and the one that .ci/tools installs");
    assert_direct_form();
    cr_assert_leq(strtol(run("wc -l <out/repro.c").out, NULL, 10), 150);
    assert_contains(get_file("out/repro.c"), "peer_write(the_s, 1);");
    assert_contains(get_file("out/report.md"),
                    ": A reset is reported as a clean end of the input\n");
    assert_status(build_and_run(""), 1);
    assert_status(build_and_run(ON_FIXED_LIBUV), 0);
}

TEST(repro, of_starvation_counts_a_batch_of_callbacks_as_one_link)
{
    put_file("a.loop", "def again { first 200 { timeout 0 { at 1 { io victim }; call again } } }\n"
                       "call again; repeat 150 { timeout 0 { } }");
    if (repro("a.loop --loop libuv").status == 2 ||
        !g_file_test(built("tools/libuv/lib"), G_FILE_TEST_IS_DIR))
        skip_test("it needs libuv 1.47 or older, and the one that .ci/tools installs");
    assert_status(build_and_run(""), 1);
    const struct ran sound = build_and_run(ON_FIXED_LIBUV);
    assert_status(sound, 0);
}

#define COMMON_STATEMENTS                                                                          \
    "title A \"title\" */ that ends in \\\n"                                                       \
    "def twice { repeat 2 { log é?\?/%s } }\n"                                                    \
    "never = timeout 3600000 no; gone = io no; clear gone\n"                                       \
    "beat = interval 1 { first 2 beat; at 2 { clear beat; io { call twice; pending { call next } " \
    "} } }\n"                                                                                      \
    "def last { once = timeout 1.5 { log again; at 1 { refresh once }; at 2 { clear never } }; "   \
    "spin 1 }\n"                                                                                   \
    "expect\n"
#define COMMON_ORDER "beat\nbeat\n\xC3\xA9?\?/%s\n\xC3\xA9?\?/%s\n"

/* Each scenario has an `expect` that no run meets. The program then shows the fault only if it has
 * the same callbacks as the run in loopcheck, with the same outcomes and counts. */
static void assert_same_run(const char *loop, const char *scenario, const char *labels,
                            bool is_direct)
{
    put_file("a.loop", scenario);
    const struct ran ran = repro(keep(g_strdup_printf("a.loop --loop %s", loop)));
    assert_status(ran, 0);
    cr_assert_eq(run("test -d out/adapter").status != 0, is_direct, "%s:\n%s", loop, ran.out);
    assert_status(build_and_run("CFLAGS='-Wall -Werror'"), 1);
    cr_assert_str_eq(run("moved/repro | grep -v ': \\|^the loop ends'").out, labels, "%s: %s", loop,
                     ran.out);
}

TEST(repro, does_what_the_scenario_says_in_each_dialect)
{
    static const char *const loops[] = {"libuv", "libev", "libevent", "phaseloop"};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        assert_same_run(loops[i], COMMON_STATEMENTS "def next { micro { call last }; tick t }",
                        COMMON_ORDER "t\nagain\nagain\n", i < 3);
        assert_same_run(
            loops[i],
            "def next { k = wake { log woken; join; clear k }; thread { send k } }\n"
            "g = signal { log signal; clear g; p = watch-pipe { log end; call next }; hang-up p }\n"
            "w = watch { log later; clear w; send g }; send-later w\nexpect",
            "later\nsignal\nend\nwoken\n", i < 3);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i += 3)
        assert_same_run(loops[i],
                        COMMON_STATEMENTS
                        "def next { h = hold { log held; call last }\n"
                        "i = immediate no; clear i; unref never; ref never\n"
                        "work { immediate { log soon; close { log closed; release h } } } }",
                        COMMON_ORDER "soon\nclosed\nheld\nagain\nagain\n", i < 3);
}

TEST(repro, has_streams_and_children_where_the_library_has_them)
{
    static const char *const streams =
        "def big { b = open unix { on end { log end; clear b } }\n"
        "    peer-write b 500000; hang-up b; resume b }\n"
        "l = listen unix { a = accept { on end { clear a; call big } }\n"
        "    clear l; timeout 100 { resume a } }\n"
        "timeout 1 { c = connect l { timeout 20 { write c 100 { log written; clear c } } } }\n"
        "expect";
    static const char *const children =
        "child 7 { log seven; c = child-waiting 3 killed; kill c kill }\nexpect";
    assert_same_run("libuv", streams, "written\nend\n", true);
    assert_same_run("libuv", children, "seven\nkilled\n", true);
    assert_same_run("libev", children, "seven\nkilled\n", true);
    assert_same_run("phaseloop", children, "seven\nkilled\n", false);
    static const char *const reset =
        "s = open tcp { on error error }; resume s\n"
        "write s 1000 { log written; timeout 20 { peer-reset s } }\nexpect";
    assert_same_run("libevent", reset, "written\nerror\n", true);
    assert_same_run("phaseloop", reset, "written\nerror\n", false);
}

TEST(repro, checks_a_bound_by_its_best_try)
{
    static const char *const scenarios[] = {
        "fresh-clock\ntimeout 5 { within 2 }",
        "timeout 1 { beyond 90000 }",
        "cpu-start; repeat 99 { io { } }; timeout 1 { cpu-under 0.001 }",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        put_file("a.loop", scenarios[i]);
        const struct ran ran = repro("a.loop --loop libuv");
        assert_status(ran, 0);
        assert_contains(ran.out, "try 1 took");
        assert_direct_form();
        run("sed -i -E 's/^( +measure[(][^,]*),.*/\\1, 0, 1e6);/' out/repro.c");
        assert_status(build_and_run("CFLAGS='-Wall -Werror'"), 0);
    }
}

TEST(repro, checks_a_delay_against_the_real_clock_for_the_node_profile)
{
    assert_contains(repro("timers/delay-counts-from-the-call --loop libuv").out,
                    "FAULT: A timer counts from a cached clock");
    assert_direct_form();
}

/* Gives libuv a fault by wrapping one of its functions, and then takes the fault away. */
static void assert_shows_on_libuv(const char *function, const char *wrapper, const char *scenario,
                                  const char *fault)
{
    put_file("fault.c", keep(g_strconcat("#include <uv.h>\n", wrapper, NULL)));
    put_file("a.loop", scenario);
    const struct ran ran = run("unset MAKEFLAGS CFLAGS; rm -rf out; cc -fPIC -c fault.c && "
                               "export LDLIBS=\"-Wl,--wrap=%s $PWD/fault.o -luv\" && "
                               "loopcheck build libuv --out uv.so && "
                               "loopcheck repro a.loop --loop ./uv.so --timeout 1 --out out",
                               function);
    assert_status(ran, 0);
    assert_direct_form();
    const struct ran faulty = build_and_run("CFLAGS='-Wall -Werror'");
    assert_status(faulty, 1);
    assert_contains(faulty.out, fault);
    const struct ran sound = build_and_run("LDLIBS=-luv");
    assert_status(sound, 0);
}

#define WRAP_START(delay)                                                                          \
    "uv_timer_start",                                                                              \
        "typeof(uv_timer_start) __real_uv_timer_start;\n"                                          \
        "int __wrap_uv_timer_start(uv_timer_t *t, uv_timer_cb f, uint64_t ms, uint64_t repeat)"    \
        "{ return " delay "; }"
#define WRAP_STOP(body) "uv_timer_stop", "int __wrap_uv_timer_stop(uv_timer_t *t) { " body " }"

TEST(repro, checks_for_a_timer_that_is_early_or_lost)
{
    assert_shows_on_libuv(WRAP_START("__real_uv_timer_start(t, f, 0, repeat)"), "timeout 1000 a",
                          "A timer runs early");
    assert_shows_on_libuv(WRAP_START("0"), "timeout 1 a",
                          "The loop ends before a callback has run");
}

TEST(repro, checks_for_a_call_after_clear_a_crash_and_a_hang)
{
    const char *scenario = "t = timeout 1 no; timeout 5 yes; clear t";
    assert_shows_on_libuv(WRAP_STOP("return 0;"), scenario, "A callback runs after it was stopped");
    assert_shows_on_libuv(WRAP_STOP("return *(volatile int *)0;"), scenario, "The process dies");
    assert_shows_on_libuv(WRAP_STOP("for (;;) {}"), scenario, "The loop hangs");
}

/* A user's loop in mine/ with a fault, and without it in sound/. */
static void make_own_loop(const char *edit)
{
    const struct ran ran =
        run("unset MAKEFLAGS CFLAGS; loopcheck new mine && cp -r mine sound && "
            "sed -i '%s' mine/mine.c && ! cmp {mine,sound}/mine.c && make -C mine",
            edit);
    assert_status(ran, 0);
}

static void assert_shows_on_own_loop(const char *arguments, const char *fault)
{
    const struct ran ran = repro(arguments);
    assert_status(ran, 0);
    assert_contains(ran.out, fault);
    const struct ran sound = build_and_run("ADAPTER=../sound/mine.c CFLAGS='-Wall -Werror'");
    assert_status(sound, 0);
}

TEST(repro, of_another_adapter_builds_on_its_source)
{
    make_own_loop("s/timer, delay, on/timer, 0, on/");
    put_file("a.loop", "timeout 1000 { tick a }");
    assert_shows_on_own_loop("a.loop --loop mine/mine.so --source mine/mine.c",
                             "A timer runs early");

    const struct ran ran = repro("a.loop --loop mine/mine.so --source sound/mine.c");
    assert_status(ran, 3);
    assert_contains(ran.out, "The program does not show the fault.");
    assert_contains(get_file("out/report.md"), "did not show the fault");
}

TEST(repro, of_phaseloop_finds_its_headers_and_its_library)
{
    put_file("a.loop", "timeout 1 a\nexpect b");
    const struct ran ran = repro("a.loop --loop phaseloop");
    assert_status(ran, 0);
}

TEST(repro, of_a_crash_is_shrunk_and_has_no_copy_of_the_harness)
{
    make_own_loop("s/tiny_cancel(handle);/abort();/");
    assert_shows_on_own_loop("ordering/due-timer-cleared-by-an-earlier-one --loop mine/mine.so",
                             "FAULT: The process dies");
    cr_assert_str_eq(run("cd out; find . -type f | LC_ALL=C sort | xargs").out,
                     "./Makefile ./adapter/loopcheck/adapter.h ./adapter/mine.c "
                     "./adapter/tinypoll.h ./report.md ./repro.c\n");
    cr_assert_str_eq(run("grep -c '= new_handle(' out/repro.c").out, "1\n");
    cr_assert_leq(strtol(run("wc -l <out/repro.c").out, NULL, 10), 200);
}

TEST(repro, shortens_a_delay_until_the_real_clock_can_show_it)
{
    make_own_loop("s/timer, delay, on/timer, (uint32_t)delay, on/");
    put_file("a.loop", "clock simulated\ntimeout 86400000 a");
    assert_shows_on_own_loop("a.loop --loop mine/mine.so", "A timer runs early");
}

TEST(repro, injects_the_failure_that_a_case_asks_for)
{
    put_file("a.loop", "inject ENOSPC\nio a");
    struct ran ran = repro("a.loop --loop libuv");
    if (ran.status == 2)
        skip_test("this libuv does not abort when epoll_ctl fails");
    assert_status(ran, 0);
    assert_direct_form();
    assert_contains(ran.out, "FAULT: The process dies when a system call fails");
    run("sed -i 's/FAILING_CALL [0-9][0-9]*/FAILING_CALL 1000/' out/repro.c");
    assert_status(build_and_run(""), 0);

    ran = repro("a.loop --loop libuv $(printf -- '--source %s ' "
                "$BUILD/share/loopcheck/adapters/libuv/*.c)");
    assert_contains(ran.out, "FAULT: The process dies when a system call fails");
}

TEST(repro, of_an_injected_failure_passes_if_the_library_reports_it)
{
    struct ran ran = repro("faults/out-of-descriptors --loop libuv");
    if (ran.status == 2)
        skip_test("this libuv does not abort when its first pipe2 fails");
    assert_status(ran, 0);
    assert_direct_form();
    /* With none free, uv_loop_init returns an error. */
    run("sed -i 's/leave_descriptors([0-9][0-9]*)/leave_descriptors(0)/' out/repro.c");
    assert_status(build_and_run(""), 0);
}

TEST(repro, says_why_a_case_cannot_be_exported_and_gives_its_trace)
{
    put_file("a.loop", "timeout 1 c");
    struct ran ran = run("BROKEN_LOOP=leaks_memory loopcheck repro a.loop --out out "
                         "--loop $BUILD/test/broken.so --source a.loop");
    assert_status(ran, 3);
    assert_contains(ran.err, "cannot be exported, because the fault shows only in the history");
    assert_contains(ran.out, "the script");
    assert_status(run("test -e out"), 1);

    ran = repro("process/unwatched-child-is-left-alone --loop libev");
    assert_status(ran, 3);
    assert_contains(ran.err, "because it is a probe");

    ran = repro("a.loop --loop phaseloop");
    assert_status(ran, 2);
    assert_contains(ran.err, "there is no fault to reproduce");
    assert_contains(run("loopcheck repro a.loop --loop libev --out .").err, "not an empty folder");
    assert_contains(run("loopcheck repro a.loop --out b").err, "repro takes one loop");
}
