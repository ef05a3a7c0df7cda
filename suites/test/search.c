/* What guides the fuzzer, its injected failures, and the search that `loopcheck test` makes. */
#include "suites/test/support.h"

#define BROKEN "--loop $BUILD/test/broken.so"

/* Builds a/a.so, with more of its source and of its flags. */
static void build_adapter(const char *code, const char *flags)
{
    put_file("more.c", code);
    assert_status(run("loopcheck new a && cat more.c >>a/a.c && MAKEFLAGS= make -s -C a "
                      "CFLAGS='-w -g %s'",
                      flags),
                  0);
}

static long number_before(const char *text, const char *words)
{
    const char *end = strstr(text, words);
    cr_assert_not_null(end, "'%s' is not in:\n%s", words, text);
    while (end > text && g_ascii_isdigit(end[-1]))
        end--;
    return strtol(end, NULL, 10);
}

TEST(search, time_ends_a_run_that_has_no_other_bound)
{
    const struct ran ran = run("loopcheck fuzz --loop phaseloop --seed 1 --time 1");
    assert_status(ran, 0);
    cr_assert_gt(number_before(ran.out, " kept"), 0);
    assert_lacks(run("loopcheck fuzz --loop phaseloop --seed 1 --time 1 --unguided").out, "corpus");
}

TEST(search, corpora_merge_by_copying_and_their_programs_are_scenarios)
{
    const struct ran first = run("loopcheck fuzz --loop libev --seed 1 --programs 30 --corpus a");
    cr_assert_eq(number_before(first.out, " kept"), number_before(run("ls a | wc -l").out, "\n"));
    run("loopcheck fuzz --loop libev --seed 2 --programs 30 --corpus b; cp b/* a");
    const long count = number_before(run("ls a | wc -l").out, "\n");
    cr_assert_gt(count, number_before(first.out, " kept"));
    assert_contains(run("loopcheck test a --loop libev").out, " pass");

    run("echo 'timeout 1 mine' >a/mine.loop; sed -i 's/$/\\r/' a/[0-7]*.loop");
    const struct ran merged = run("loopcheck fuzz --loop libev --programs 1 --corpus a");
    cr_assert_eq(number_before(merged.out, " read"), count);
    cr_assert_str_eq(get_file("a/mine.loop"), "timeout 1 mine\n");
}

TEST(search, a_corpus_that_cannot_be_a_folder_is_refused)
{
    const struct ran ran = run(": >file; loopcheck fuzz --loop libev --corpus file");
    assert_status(ran, 3);
    assert_contains(ran.err, "cannot make the folder file");
}

TEST(search, coverage_tells_the_functions_that_ran_from_those_that_did_not)
{
    build_adapter("int never_called(void) { return 1; }\n", "-O0 -fsanitize-coverage=trace-pc");
    assert_status(run("loopcheck test --loop a/a.so --suite timers --coverage test.info"), 0);
    const struct ran ran =
        run("loopcheck fuzz --loop a/a.so --seed 1 --programs 50 --coverage fuzz.info");
    cr_assert_gt(number_before(ran.out, " blocks reached"), 20);
    for (const char *const *file = (const char *[]){"test.info", "fuzz.info", NULL}; *file;
         file++) {
        const char *text = get_file(*file);
        assert_contains(text, "/a/a.c\n");
        assert_contains(text, "\nFNDA:0,never_called\n");
        cr_assert(
            g_regex_match_simple("^FNDA:[1-9][0-9]*,timer_start$", text, G_REGEX_MULTILINE, 0));
    }
}

TEST(search, coverage_of_a_plain_library_says_how_to_build_it)
{
    const struct ran ran =
        run("loopcheck fuzz --loop libev --programs 5 --seed 1 --coverage a.info");
    assert_status(ran, 2);
    assert_contains(ran.err, "-fsanitize-coverage=trace-pc");
}

TEST(search, a_plain_test_finds_a_corrupt_heap_and_shows_the_program)
{
    g_setenv("BROKEN_LOOP", "repairs_its_heap_from_the_root", TRUE);
    const struct ran ran = run("loopcheck test --case search/many-timers " BROKEN);
    assert_status(ran, 1);
    assert_contains(ran.out, "which is, shrunk:");
}

TEST(search, goes_on_past_what_the_users_file_lists)
{
    g_setenv("BROKEN_LOOP", "closes_oldest_first", TRUE);
    put_file("known.json", "{\"format\": 1, \"deviations\": [{\"loop\": \"closes_oldest_first\", "
                           "\"case\": \"fuzz/close-order\", \"reason\": \"It is so.\"}]}");
    assert_status(run("loopcheck test --case search/queues-and-turns " BROKEN), 1);
    assert_status(run("loopcheck test --case search/queues-and-turns --known known.json " BROKEN),
                  0);
}

TEST(search, a_finding_keeps_the_failure_that_it_needs)
{
    const struct ran ran = run("loopcheck fuzz --loop libuv --seed 1 --programs 300");
    assert_contains(ran.out, "fuzz/crash-after-a-failed-call (known)");
    const char *file = "findings/survives-failures-crash-after-a-failed-call.loop";
    assert_contains(get_file(file), "\ninject E");
    assert_contains(run("loopcheck run %s --loop libuv", file).out, "died of signal 6");
}

/* If the runs were forks of one process, the second would find the pipe empty. */
TEST(search, runs_share_no_descriptor_that_an_adapter_opens_as_it_loads)
{
    build_adapter("#include <fcntl.h>\n#include <unistd.h>\nstatic int token[2];\n"
                  "__attribute__((constructor)) static void at_load(void)\n"
                  "{ pipe2(token, O_NONBLOCK); write(token[1], \"x\", 1); }\n"
                  "int create_once(void **loop, unsigned flags)\n"
                  "{ static char got; if (!got && read(token[0], &got, 1) != 1) abort();\n"
                  "  return create(loop, flags); }\n",
                  "-D_GNU_SOURCE");
    assert_status(
        run("sed -i 's/[.]create = create/&_once/; 1i int create_once(void **, unsigned);' "
            "a/a.c; MAKEFLAGS= make -s -C a CFLAGS='-w -D_GNU_SOURCE'\n"
            "grep -q '= create_once' a/a.c && "
            "loopcheck fuzz --loop a/a.so --seed 1 --programs 40 --jobs 1"),
        0);
}

/* Each is legal, and goes through a corner of the layer or of an adapter. */
TEST(search, programs_at_the_edges_of_the_contract_give_no_finding)
{
    static const char *const programs[] = {
        "c = child-missing { }; unref c; t = timeout 1 { }; unref t; spin 3",
        "s = open passing { micro { }; at 2 { clear s } }; resume s; peer-pass s",
        "s = open passing { }; peer-write s 900000; peer-pass s; peer-pass s; clear s",
        "micro { }; turn; tick { }; micro { }",
        "n = timeout 2 { }; clear n; start n; timeout 2 { clear n; start n; clear n }",
        "t = timeout 5000 { }; unref t; s = signal-of usr2 { }; unref s; tick { }; turn",
        "io { }; micro { stop }; t = timeout 5000 { }; unref t",
        "tick { }; t = timeout 5000 { }; unref t; turn",
        "t = timeout 5000 { }; timeout 0 { stop }; turn; clear t",
        "t = timeout 5000 { }; unref t; stop; run; timeout 6 { }",
        "t = timeout 5000 { }; prepare { free t }",
        "w = watch { }; pause w; v = watch-same w read { }; resume w; clear v; clear w",
        "w = watch { }; pause w; resume w; v = watch-same w read { }; clear v; clear w",
        "s = signal-of usr2 { clear s }; thread { send s; spin 3 }",
        "w = wake { }; send w; unref w",
        "w = watch { }; timeout 1 { fork { }; send w }; timeout 20 { clear w }",
        "s = open unix { }; peer-shutdown s; peer-read s; timeout 200 { clear s }",
        "s = open unix { }; write s 300000 { }; peer-shutdown s; clear s",
        "s = connect-nowhere full { }; clear s",
        "s=open passing{}; resume s; send s; timeout 3{pause s; t=timeout 1{}; unref t; spin 5}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        put_file(keep(g_strdup_printf("%zu.loop", i)),
                 keep(g_strconcat("clock prefer-simulated\n", programs[i], NULL)));
    assert_status(
        run("loopcheck test . --timeout 3 $(for loop in phaseloop libuv libev libevent glib "
            "sd-event tevent asio liburing; do loopcheck run 0.loop --loop $loop "
            ">/dev/null 2>&1; [ $? = 3 ] || echo --loop $loop; done)"),
        0);
}
