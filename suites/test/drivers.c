/* The built-in drivers, and the program that `loopcheck js` prints. */
#include "suites/test/runtimes.h"

/* Each of these has one right order on any loop. */
#define TIMERS "a = timeout 1 no; timeout 1 { log b; micro c; timeout 2 d }; clear a; log a"
#define DESCRIPTORS "x = io no; clear x; h = hold { log c; io d }; io { log b; release h }; log a"

static void assert_both_ways_agree(const char *loop, const char *command, const char *scenario)
{
    put_file("a.loop", scenario);
    struct ran judged = run("loopcheck run a.loop --loop \"%s\"", loop);
    assert_status(judged, 0);
    assert_contains(judged.out, "1x  a b c d\n");
    struct ran alone = run("loopcheck js a.loop >a.cjs && %s a.cjs", command);
    assert_status(alone, 0);
    cr_assert_str_eq(alone.out, "a\nb\nc\nd\n");
}

/* At least `passes` of the cases of these suites pass, and no other fails unless that is known. */
static void assert_suites_pass(const char *loop, unsigned passes)
{
    struct ran ran = run("loopcheck test --loop \"%s\" --jobs 4 --json - "
                         "--suite io --suite timers",
                         loop);
    assert_status(ran, 0);
    struct results *results = results_in(ran);
    unsigned count = 0;
    for (guint i = 0; i < results->cases->len; i++)
        count += ((const struct case_result *)results->cases->pdata[i])->verdict == VERDICT_PASS;
    cr_assert_geq(count, passes, "only %u cases pass", count);
    results_free(results);
}

TEST(drivers, js_prints_the_code_that_is_judged)
{
    struct ran ran =
        run("code() { sed -n '/^\"use strict\";$/,/^main(/p' | grep -v '^main('; }\n"
            "echo 'log a' | loopcheck js - | code >printed\n"
            "code <\"$BUILD/lib/loopcheck/runtime.cjs\" | cmp - printed && cat printed");
    assert_status(ran, 0);
    assert_contains(ran.out, "class Interpreter");
}

TEST(drivers, node_runs_a_scenario_judged_and_alone)
{
    require_node_24();
    assert_both_ways_agree("node@$NODE", "\"$NODE\"", TIMERS);
    assert_both_ways_agree("node@$NODE", "\"$NODE\"", DESCRIPTORS);
    assert_both_ways_agree("node@$NODE", "\"$NODE\"",
                           "pool 1\nh = hold b; work { log c; pending { close d } }\n"
                           "timeout 30 { log a; release h }");
}

TEST(drivers, node_leaves_no_file_behind_and_says_when_it_cannot_make_one)
{
    require_node_24();
    const char *command = "echo 'repeat 100 { io { } }' | loopcheck run - --loop \"node@$NODE\"";
    assert_status(run("mkdir tmp; export TMPDIR=$PWD/tmp; %s && rmdir tmp", command), 0);
    struct ran ran = run("export TMPDIR=$PWD/none; %s", command);
    assert_status(ran, 3);
    assert_contains(ran.err, "cannot make a named pipe");
    assert_contains(ran.err, "No such file");
}

TEST(drivers, a_runtime_with_only_timers_and_promises_runs_the_printed_program)
{
    require_node_24();
    put_file("bare.cjs",
             "const code = require('fs').readFileSync(process.argv[2], 'utf8');\n"
             "require('vm').runInNewContext(code, { setTimeout, clearTimeout, console });");
    assert_both_ways_agree("node@$NODE", "\"$NODE\" bare.cjs", TIMERS);
    assert_contains(run("echo 'tick a' | loopcheck js - >a.cjs; \"$NODE\" bare.cjs a.cjs").err,
                    "this runtime has no 'tick'");
}

/* Deno 2.1 has a Socket that throws when it is given a descriptor. */
TEST(drivers, an_api_that_a_runtime_lacks_is_unsupported)
{
    require_node_24();
    put_file("lacks.cjs",
             "const net = require('net');\n"
             "net.Socket = class extends net.Socket { constructor(options) {\n"
             "    if (options && 'fd' in options) throw new Error('not implemented');\n"
             "    super(options);\n"
             "} };\n");
    struct ran ran = run("echo 'io a' | NODE_OPTIONS='-r ./lacks.cjs' "
                         "loopcheck run - --loop \"node@$NODE\"");
    assert_status(ran, 0);
    assert_contains(ran.out, "does not supply the capability 'io'");
}

/* A stand-in for a runtime that prints its version, and dies on anything else. */
static struct ran run_on_version(const char *name, const char *option, const char *version)
{
    put_file("runtime", keep(g_strdup_printf("#!/bin/sh\n[ \"$*\" = %s ] && printf '%s\\n' ||\n"
                                             "    { echo SyntaxError >&2; exit 1; }\n",
                                             option, version)));
    return run("chmod +x runtime; echo 'log a' | loopcheck run - --loop %s@runtime", name);
}

TEST(drivers, a_runtime_that_is_too_old_gets_one_line_with_the_version_that_is_needed)
{
    static const struct {
        const char *name, *option, *old, *message, *recent;
    } table[] = {
        {"node", "--version", "v6.13.1", "needs Node 10 or later, and this is 6.13.1", "v10.0.0"},
        {"deno", "--version", "deno 1.46.3 (stable, release, x86_64)\\nv8 12.9.202.5",
         "needs Deno 2.1 or later, and this is 1.46.3", "deno 2.10.0"},
        {"bun", "--version", "0.8.1", "needs Bun 1.0 or later, and this is 0.8.1", "1.0.0"},
        {"quickjs", "--help", "QuickJS version 2021-03-27",
         "needs QuickJS 2024-01-13 or later, and this is 2021-03-27", "QuickJS version 2024-01-13"},
        {"asyncio", "--version", "Python 3.7.12", "needs Python 3.9 or later, and this is 3.7.12",
         "Python 3.10.0"},
        {"uvloop", "--version", "Python 3.8.20", "needs Python 3.9 or later, and this is 3.8.20",
         "Python 3.9.0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run_on_version(table[i].name, table[i].option, table[i].old);
        assert_status(ran, 3);
        assert_contains(ran.err, table[i].message);
        cr_assert_str_eq(strchr(ran.err, '\n'), "\n", "it is not one line:\n%s", ran.err);

        ran = run_on_version(table[i].name, table[i].option, table[i].recent);
        assert_contains(ran.err, "SyntaxError");
        assert_lacks(ran.err, "or later");
    }
}

TEST(drivers, a_users_python_driver_says_which_python_it_needs)
{
    require_program("PYTHON", "python3");
    put_file("old.py", "import runpy, sys\n"
                       "sys.version_info, sys.version = (3, 8, 20), '3.8.20 (default)'\n"
                       "sys.path.insert(0, 'mine')\n"
                       "runpy.run_path('mine/driver.py', run_name='__main__')\n");
    struct ran ran = run("loopcheck new mine --lang python && "
                         "loopcheck test --loop \"exec:$PYTHON old.py\" --case empty-script-ends");
    assert_status(ran, 3);
    assert_contains(ran.err, "needs Python 3.9 or later, and this is 3.8.20.");
    assert_lacks(ran.err, "Traceback");
}

TEST(drivers, loopbench_points_from_a_driver_to_a_server)
{
    static const char *const commands[] = {
        "run --loop 'exec:python3 ./driver.py'", "run --loop 'mine=exec:perl driver.pl'",
        "run --loop node", "run --loop old=asyncio@/usr/bin/python3",
        "compare --loop phaseloop --loop bun"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const struct ran ran = run("loopbench %s --workload turn", commands[i]);
        assert_status(ran, 2);
        assert_contains(ran.err, "`loopbench run --server COMMAND`");
    }
}

TEST(drivers, deno)
{
    require_program("DENO", "deno");
    assert_both_ways_agree("deno@$DENO", "\"$DENO\" run -A", DESCRIPTORS);
    assert_suites_pass("deno@$DENO", 20);
}

TEST(drivers, bun)
{
    require_program("BUN", "bun");
    assert_both_ways_agree("bun@$BUN", "\"$BUN\"", DESCRIPTORS);
    assert_suites_pass("bun@$BUN", 20);
}

TEST(drivers, quickjs)
{
    require_program("QUICKJS", "qjs");
    assert_both_ways_agree("quickjs@$QUICKJS", "\"$QUICKJS\" --std", TIMERS);
    assert_suites_pass("quickjs@$QUICKJS", 6);
}

static void require_uvloop(void)
{
    require_program("PYTHON", "python3");
    if (run("\"$PYTHON\" -c 'import uvloop'").status != 0)
        skip_test("uvloop is not installed: set PYTHON to an interpreter that has it");
}

TEST(drivers, asyncio)
{
    require_program("PYTHON", "python3");
    assert_suites_pass("asyncio@$PYTHON", 15);
}

TEST(drivers, asyncio_has_streams_signals_children_intervals_and_restarts)
{
    require_program("PYTHON", "python3");
    put_file("a.loop",
             "def last { t = timeout 3600000 restarted; restart t 1 }\n"
             "def beat { i = interval 1 { log beat; at 2 { clear i; call last } } }\n"
             "def spawn { c = child-waiting 3 { log exit; call beat }; hang-up c }\n"
             "g = signal { log signal; clear g; call spawn }\n"
             "s = open tcp { on end { log end; write s 300000 { log written; send g } } }\n"
             "peer-write s 1000; peer-shutdown s; peer-read s; resume s");
    const struct ran ran = run("loopcheck run a.loop --loop \"asyncio@$PYTHON\"");
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  end written signal exit beat beat restarted\n");
    assert_status(run("loopcheck test --suite streams --loop \"asyncio@$PYTHON\""), 0);
}

TEST(drivers, uvloop)
{
    require_uvloop();
    assert_suites_pass("uvloop@$PYTHON", 15);
}

TEST(drivers, uvloop_is_held_to_its_own_resolution_and_not_to_that_of_asyncio)
{
    require_uvloop();
    const char *command = "loopcheck run short-timer-is-early-by-under-a-millisecond --loop";
    assert_contains(run("%s \"asyncio@$PYTHON\"", command).out, "core): pass");
    assert_contains(run("%s \"uvloop@$PYTHON\"", command).out, "core): pass");
}

/* Both timers are due in one batch, so the second runs after the driver has asked for a stop. */
TEST(drivers, python_runs_on_if_an_unreferenced_callback_schedules_more)
{
    require_program("PYTHON", "python3");
    struct ran ran = run("echo 'timeout 1 a; u = timeout 2 { timeout 20 b }; unref u; spin 5' | "
                         "loopcheck run - --loop \"asyncio@$PYTHON\"");
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  a b\n");
}
