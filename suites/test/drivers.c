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

TEST(drivers, uvloop)
{
    require_uvloop();
    assert_suites_pass("uvloop@$PYTHON", 15);
}

TEST(drivers, uvloop_ends_a_sleep_early_and_asyncio_does_not)
{
    require_uvloop();
    const char *command = "loopcheck run short-timer-is-early-by-under-a-millisecond --loop";
    assert_contains(run("%s \"asyncio@$PYTHON\"", command).out, "core): pass");
    assert_contains(run("%s \"uvloop@$PYTHON\"", command).out, "never-early");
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
