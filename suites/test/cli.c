/* loopcheck's command line: wrong usage, habits, outputs, and a user's own files. */
#include "suites/test/support.h"

#define PASSES "timeout 1 a\nexpect a\n"
#define FAILS "rules phase-order\ntimeout 1 a; immediate b; spin 3\nexpect b a\n"

TEST(usage, a_mistake_is_status_2_with_the_valid_names_and_a_guess)
{
    static const char *const table[][2] = {
        {"", "Commands:"},
        {"tset", "did you mean 'test'?"},
        {"test --loop libvu", "the loops are phaseloop, libuv, libev, libevent"},
        {"test --loop libvu", "did you mean 'libuv'?"},
        {"test --suite timer", "the suites are ordering, immediate-vs-timeout,"},
        {"test --suite timer", "did you mean 'timers'?"},
        {"test --profile nod", "the profiles are core, node"},
        {"test --rule runs-one", "did you mean 'runs-once'?"},
        {"explain never-erly", "did you mean 'never-early'?"},
        {"list rule", "did you mean 'rules'?"},
        {"test --jsno=a", "did you mean '--json'?"},
        {"test --case none", "--case 'none' matches no case"},
        {"test --shard 3/2", "from 1 to 2, not '3'"},
        {"test --shard 9999/9999", "matches no case"},
        {"test --timeout 0", "--timeout takes a whole number from 1"},
        {"test --loop libuv --loop libuv", "two loops are called 'libuv'"},
        {"test --json - --tap -", "only one output can go to standard output"},
        {"test --loop phaseloop --wrap none", "there is no program 'none'"},
        {"test --known none.json", "cannot read none.json: No such file"},
        {"test empty", "there is no .loop file in empty"},
        {"test bad.loop", "bad.loop:2:9: expected milliseconds"},
        {"run bad.loop", "bad.loop:2:9: expected milliseconds"},
        {"js bad.loop", "bad.loop:2:9: expected milliseconds"},
        {"run", "an argument is missing"},
        {"run a b", "unexpected argument 'b'"},
        {"run empty", "cannot read empty: Is a directory"},
        {"fuzz", "fuzz needs a loop"},
        {"compare --loop libuv", "compare takes two loops"},
    };
    put_file("bad.loop", "log a\ntimeout soon b\n");
    run("mkdir empty");
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run("loopcheck %s", table[i][0]);
        assert_contains(ran.err, table[i][1]);
        assert_status(ran, 2);
        cr_assert_str_empty(ran.out);
    }
}

TEST(habits, each_command_has_help_with_an_example_and_there_is_a_version)
{
    g_auto(GStrv) commands = g_strsplit(
        run("loopcheck --help | awk '/^  [a-z]/ { print $1 }' | xargs echo -n").out, " ", 0);
    cr_assert_geq(g_strv_length(commands), 10);
    for (char **command = commands; *command != NULL; command++) {
        struct ran ran = run("loopcheck %s --help", *command);
        assert_status(ran, 0);
        assert_contains(ran.out, keep(g_strconcat("Usage: loopcheck ", *command, NULL)));
        assert_contains(ran.out, keep(g_strconcat("\n  loopcheck ", *command, NULL)));
    }
    assert_contains(run("loopcheck help run").out, "\n  --times=N ");
    cr_assert_str_eq(run("loopcheck --version").out, "loopcheck " LOOPCHECK_VERSION "\n");
}

TEST(habits, colour_and_redrawing_are_for_a_terminal)
{
    put_file("a.loop", PASSES);
    put_file("b.loop", PASSES);
    const char *command = "loopcheck test . --loop phaseloop --verbose";
    const char *on_terminal = run("NO_COLOR= TERM=xterm script -qec '%s' /dev/null", command).out;
    assert_contains(on_terminal, "\033[32mpass\033[0m");
    assert_contains(on_terminal, "cases: 50%");
    assert_contains(run("NO_COLOR=1 TERM=xterm script -qec '%s' /dev/null", command).out,
                    "phaseloop: pass\r\n");
    assert_lacks(run("TERM=dumb script -qec '%s' /dev/null", command).out, "\033");
    assert_lacks(run("TERM=xterm %s 2>&1", command).out, "\033");
}

TEST(habits, the_summary_names_the_back_end)
{
    put_file("a.loop", PASSES);
    g_setenv("PL_BACKEND", "epoll", TRUE);
    struct ran ran = run("loopcheck test a.loop --loop phaseloop --loop tinypoll");
    assert_contains(ran.out, " on epoll (node): 1 pass\ntinypoll 1 (core): 1 pass\n");
    assert_contains(run("loopcheck fuzz --loop phaseloop --seed 1 --programs 1").out,
                    " on epoll, profile node");
}

TEST(habits, an_adapter_that_was_left_out_is_passed_over_unless_it_is_named)
{
    put_file("a.loop", PASSES);
    struct ran ran = run("mkdir bin; cp \"$BUILD/bin/loopcheck\" bin; cp -rs \"$BUILD/lib\" .\n"
                         "rm lib/loopcheck/libev.so; bin/loopcheck test a.loop");
    assert_status(ran, 0);
    assert_contains(ran.err, "Leaving out libev,");
    assert_contains(ran.out, "libevent 2.");
    ran = run("bin/loopcheck test a.loop --loop libev");
    assert_status(ran, 3);
    assert_contains(ran.err, "the adapter for libev was left out");
    assert_status(run("rm -r lib; bin/loopcheck test a.loop"), 3);
}

TEST(outputs, a_dash_is_standard_input_or_standard_output_and_nothing_else_goes_there)
{
    struct ran ran = run("echo 'log a' | loopcheck test - --loop 'my loop=libev' --json -");
    struct results *results = results_in(ran);
    cr_assert_str_eq(((const struct case_result *)results->cases->pdata[0])->loop, "my loop");
    assert_contains(ran.err, "1 pass");
    results_free(results);
}

TEST(outputs, the_shards_hold_each_case_once)
{
    struct ran ran = run("mkdir s; for n in 1 2 3 4 5; do echo 'log a' >s/$n.loop; done\n"
                         "for i in 1 2 3; do loopcheck test s --loop libev --verbose --shard $i/3\n"
                         "done | grep -o '^s/.' | sort | xargs");
    cr_assert_str_eq(ran.out, "s/1 s/2 s/3 s/4 s/5\n");
}

TEST(outputs, one_that_cannot_be_written_is_status_3_and_the_old_file_stays)
{
    static const char *const table[][2] = {
        {"loopcheck test a.loop --json old --junit none/a", "cannot write none/a: No such file"},
        {"loopcheck test a.loop --json old --junit .", "cannot write .: Is a directory"},
        {"loopcheck test a.loop --json /dev/full", "No space left"},
        {"loopcheck test a.loop >/dev/full", "cannot write to standard output"},
        {"loopcheck test --help >/dev/full", "cannot write to standard output"},
        {"ulimit -f 1; loopcheck test a.loop --json old", "see `ulimit -f`"},
    };
    put_file("a.loop", PASSES);
    put_file("old", "whole");
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run("%s", table[i][0]);
        assert_status(ran, 3);
        assert_contains(ran.err, table[i][1]);
        cr_assert_str_eq(run("ls; cat old").out, "a.loop\nold\nwhole");
    }
}

TEST(outputs, on_a_full_disk_no_file_is_replaced_and_none_is_left_half_written)
{
    /* It holds the old files and the new JUnit, but not the new JSON. */
    const char *small_disk = "mount -t tmpfs -o size=$((3 * $(getconf PAGESIZE))) none disk";
    if (run("mkdir disk; unshare -rm %s", small_disk).status != 0)
        skip_test("this needs a mount namespace of its own");
    put_file("a.loop", PASSES);
    put_file("inside", "cd disk; echo old >a.json; echo old >a.xml\n"
                       "loopcheck test ../a.loop --json a.json --junit a.xml >/dev/null; echo $?\n"
                       "loopcheck new mine; echo $?\n"
                       "ls; cat *");
    struct ran ran = run("unshare -rm bash -c '%s; . ./inside'", small_disk);
    assert_contains(ran.err, "cannot write a.json: No space left on device");
    cr_assert_str_eq(ran.out, "3\n3\na.json\na.xml\nold\nold\n");
}

TEST(outputs, ctrl_c_at_a_terminal_ends_every_child_and_writes_nothing)
{
    put_file("a.loop", "hold a");
    put_file("old", "whole");
    struct ran ran =
        run("list() { grep -ls \"^PPid:.$(cat pid)$\" /proc/[0-9]*/status | cut -d/ -f3; }\n"
            "{ until [ -s pid ] && children=$(list) && [ $(wc -w <<<$children) -ge 4 ] && sleep "
            "0.2 &&\n"
            "    [ \"$children\" = \"$(list)\" ]; do sleep 0.02; done\n"
            "  echo $children >children; printf '\\003'\n"
            "} | script -qec 'echo $$ >pid; exec loopcheck test a.loop --timeout 200 --json old' "
            "/dev/null");
    assert_status(ran, 130);
    cr_assert_str_empty(run("for p in $(cat children); do ls -d /proc/$p; done").out);
    cr_assert_str_eq(run("ls old*; cat old").out, "old\nwhole");
}

TEST(scenarios, a_folder_is_searched_and_its_folders_are_the_suites)
{
    run("mkdir -p mine/deep mine/.git; ln -s .. mine/ring");
    put_file("mine/a b.LOOP", PASSES);
    put_file("mine/deep/b.loop", FAILS);
    put_file("mine/._a.loop", "\xFF");
    put_file("mine/.git/c.loop", "{");
    put_file("mine/notes.txt", "{");
    struct ran ran = run("loopcheck test mine --loop phaseloop");
    assert_status(ran, 1);
    assert_contains(ran.out, "deep/b on phaseloop: fail");
    assert_contains(ran.out, "1 pass, 1 fail");
    assert_status(run("loopcheck test mine --loop phaseloop --suite mine"), 0);
    assert_contains(run("loopcheck test mine mine/deep").err, "would both be the case deep/b");
}

#define TEST_MINE "loopcheck test mine --loop phaseloop "

TEST(known, what_is_written_covers_todays_failures_and_no_new_one)
{
    run("mkdir mine");
    put_file("mine/a*.loop", FAILS);
    assert_status(run(TEST_MINE), 1);
    assert_status(run(TEST_MINE "--write-known k.json"), 0);
    assert_status(run(TEST_MINE "--known k.json"), 0);

    put_file("mine/another.loop", FAILS);
    struct ran ran = run(TEST_MINE "--known k.json");
    assert_status(ran, 1);
    assert_contains(ran.out, "1 known, 1 unexpected");

    assert_status(run("sed -i 's/Recorded at/My words/' k.json;" TEST_MINE "--write-known k.json"),
                  0);
    cr_assert_str_eq(run("grep -c reason k.json; grep -c 'My words' k.json").out, "2\n1\n");
    put_file("mine/another.loop", PASSES);
    assert_contains(run(TEST_MINE "--known k.json").out, "but it passes: mine/another");

    assert_status(run("echo '{ mine' >k.json;" TEST_MINE "--write-known k.json"), 2);
    cr_assert_str_eq(get_file("k.json"), "{ mine\n");
}

#define KNOWN                                                                                      \
    "{\"format\": 1, \"deviations\": [\n"                                                          \
    " {\"loop\": \"phaseloop\", \"versions\": \">=0.1 <99\", \"case\": \"mine/café\",\n"          \
    "  \"rule\": \"phase-order\", \"reason\": \"Déjà vu\"}]}\n"

static struct ran with_known_edited(const char *edit)
{
    run("mkdir -p mine");
    put_file("mine/café.loop", FAILS);
    put_file("k.json", KNOWN);
    return run("sed '%s' k.json | " TEST_MINE "--known -", edit);
}

TEST(known, the_way_a_file_is_saved_changes_nothing)
{
    static const char *const edits[] = {
        "s/$/\\r\\n/",  "1s/^/\\xEF\\xBB\\xBF/", "s/^ /\\t/",          "s/\"loop/\"Loop/",
        "s/é/e\u0301/", "s/: \"/: \" /g",        "s/phase-o/Phase-O/", "s/ <99/, < 99/",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        struct ran ran = with_known_edited(edits[i]);
        assert_status(ran, 0);
        assert_contains(ran.out, "1 known, 0 unexpected");
    }
}

TEST(known, a_mistake_is_named_and_hides_no_failure)
{
    static const struct {
        const char *edit, *message;
        int status;
    } table[] = {
        {"s/}]/},]/", "-:3:", 2},
        {"s/versions/version/", "has the unknown key \"version\"", 2},
        {"s/>=0.1/1111111111111111111111111111111111111111x/", "versions must be like", 2},
        {"s/, \"reason.*vu\"//", "$.deviations[0] lacks \"reason\"", 2},
        {"s/: 1,/: 2,/", "its format is 2", 2},
        {"s/é/\\xE9/", "save it as UTF-8", 2},
        {"s/phase-order/phases/", "there is no rule 'phases'", 1},
        {"s/>=0.1/>=98/", "", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = with_known_edited(table[i].edit);
        assert_status(ran, table[i].status);
        assert_contains(ran.err, table[i].message);
    }
}

TEST(wrap, the_wrapper_runs_the_child_and_its_status_counts)
{
    put_file("a.loop", PASSES);
    put_file("a wrapper", "status=$1; shift; echo \"around ${1##*/}\"; \"$@\"; exit $status");
    const char *command = "loopcheck test a.loop --loop phaseloop --wrap";
    struct ran ran = run("%s \"bash 'a wrapper' 0\"", command);
    assert_status(ran, 0);
    assert_contains(ran.err, "around loopcheck-child");
    ran = run("%s \"bash 'a wrapper' 9\"", command);
    assert_status(ran, 1);
    assert_contains(ran.out, "finished; bash exited with status 9");
}

TEST(compare, a_loop_is_the_same_as_itself_and_the_file_has_both_columns)
{
    put_file("a.loop", FAILS);
    struct ran ran = run("loopcheck compare a.loop --loop phaseloop --loop phaseloop --json -");
    assert_status(ran, 0);
    assert_contains(ran.err, "0 worse, 0 better, 1 the same");
    struct results *results = results_in(ran);
    cr_assert(results_loop(results, "base") != NULL && results_loop(results, "new") != NULL);
    results_free(results);
}

TEST(compare, a_crash_is_worse_and_a_case_that_cannot_run_is_status_3)
{
    put_file("a.loop", PASSES);
    struct ran ran = run("cp \"$BUILD/test/faulty.so\" abort-in-create.so\n"
                         "loopcheck compare a.loop --loop tinypoll --loop abort-in-create.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "pass -> crash");
    put_file("a.loop", "def f { call f }; call f");
    ran = run("loopcheck compare a.loop --loop libev --loop libuv");
    assert_status(ran, 3);
    assert_contains(ran.out, "1 could not be run");
}
