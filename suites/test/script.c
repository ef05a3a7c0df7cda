/* `loopcheck run` on a user's own JavaScript. */
#include "suites/test/runtimes.h"

#define ON_NODE "--loop \"n=node@$NODE\""

/* The rows of the trace without their times, and with single spaces. */
static const char *trace_of(const char *name, const char *program)
{
    put_file(name, program);
    struct ran ran =
        run("set -o pipefail; loopcheck run %s " ON_NODE " --trace | "
            "sed -E '1,/time.ms/d; /^One run/d; s/^ *([0-9]+[.][0-9]{3} +)?//; s/ +/ /g'",
            name);
    assert_status(ran, 0);
    return ran.out;
}

TEST(script, traces_each_kind_of_callback_to_its_line)
{
    require_node_24();
    cr_assert_str_eq(trace_of("a.js", "require('fs').stat('.', () => {\n"
                                      "  setTimeout(() => console.log('timer'));\n"
                                      "  setImmediate(() => console.log('two\\nlines'));\n"
                                      "  queueMicrotask(() => {});\n"
                                      "  (async () => console.log(await Promise.resolve(1)))();\n"
                                      "  process.nextTick(() => console.log(Promise.resolve(2)));\n"
                                      "});\n"),
                     "script the script\n"
                     "poll stat a.js:1\n"
                     "ticks nextTick a.js:6 Promise { 2 }\n"
                     "microtasks queueMicrotask a.js:4\n"
                     "microtasks await a.js:5 1\n"
                     "check setImmediate a.js:3 two\n"
                     "lines\n"
                     "timers setTimeout a.js:2 timer\n");
}

TEST(script, shows_the_two_jobs_that_a_returned_promise_costs)
{
    require_node_24();
    cr_assert_str_eq(trace_of("a.cjs", "Promise.resolve().then(() => Promise.resolve())\n"
                                       "  .finally(() => console.log('late'));\n"),
                     "script the script\n"
                     "microtasks then a.cjs:1\n"
                     "microtasks adopt a thenable a.cjs:1\n"
                     "microtasks settle as the thenable did a.cjs:1\n"
                     "microtasks finally a.cjs:2 late\n"
                     "microtasks finally a.cjs:2\n"
                     "microtasks adopt a thenable a.cjs:2\n"
                     "microtasks settle as the thenable did a.cjs:2\n");
}

TEST(script, shows_that_a_module_runs_in_a_microtask)
{
    require_node_24();
    assert_contains(trace_of("a.mjs", "process.nextTick(() => console.log('tick'));\n"
                                      "queueMicrotask(() => console.log('micro'));\n"
                                      "console.log('top');\n"),
                    "microtasks the top level of a module top\n"
                    "microtasks queueMicrotask a.mjs:2 micro\n"
                    "ticks nextTick a.mjs:1 tick\n");
}

TEST(script, traces_a_close_callback_and_ends_a_long_trace)
{
    require_node_24();
    assert_contains(trace_of("a.js", "require('net').connect('none').on('error', () => {})\n"
                                     "  .on('close', () => console.log('closed'));\n"),
                    "\nclose connect a.js:1 closed\n");
    const char *trace = trace_of("b.js", "(async () => { for (let i = 0; i < 11000; i++) await 0;\n"
                                         "console.log('done'); })();\n");
    cr_assert(g_str_has_suffix(trace, "(too many to trace) done\n"));
}

/* Its output depends on how many runs came before. */
#define COUNTING                                                                                   \
    "const fs = require('fs'); fs.appendFileSync('count', 'x'); console.log('same');\n"            \
    "const runs = fs.statSync('count').size;\n"

TEST(script, counts_the_orders_of_a_race_and_finds_the_disagreement)
{
    require_node_24();
    put_file("-a b.js", COUNTING "console.log(runs === 2 ? 'rare one' : 'usual');\n");
    struct ran ran = run("loopcheck run " ON_NODE " --loop \"m=node@$NODE\" --times 3 "
                         "--json out.json ./-a*.js");
    assert_status(ran, 0);
    assert_contains(ran.out,
                    "a race, with 2 orders\n    2x  same usual\n    1x  same | rare one\n");
    assert_contains(ran.out, "one order\n    3x  same usual\n");
    assert_contains(ran.out, "n and m disagree at line 2 of the output:\n    after: same\n"
                             "    n printed \"rare one\", which m never did there\n"
                             "    m printed \"usual\"\n");
    struct results *results = results_in(run("cat out.json"));
    const struct case_result *result = results->cases->pdata[1];
    cr_assert_str_eq(((const struct outcome *)result->outcomes->pdata[0])->order, "same usual");
    results_free(results);
}

TEST(script, says_that_one_run_proves_nothing_about_races)
{
    require_node_24();
    put_file("a.js", "console.log('a');\n");
    struct ran ran = run("loopcheck run a.js " ON_NODE);
    assert_status(ran, 0);
    assert_contains(ran.out, "): one run\n    1x  a\nOne run proves nothing about races: --times");
    ran = run("loopcheck run a.js --times 2 " ON_NODE);
    assert_contains(ran.out, "): one order\n    2x  a\n");
    assert_lacks(ran.out, "proves nothing");
}

/* The output without the columns' headings and the times, and with single spaces. */
static const char *traces_of_a_race(const char *program, unsigned times)
{
    put_file("a.js", program);
    return run("loopcheck run a.js " ON_NODE " --times %u --trace | "
               "sed -E '/time.ms/d; s/^ *([0-9]+[.][0-9]{3} +)?//; s/ +/ /g'",
               times)
        .out;
}

/* The rare order is that of the second run, and then of the fifteenth traced one. */
TEST(script, traces_each_order_of_a_race)
{
    require_node_24();
    assert_contains(traces_of_a_race(COUNTING
                                     "if (runs % 16 === 2) process.nextTick(console.log, "
                                     "'rare');\nelse setImmediate(console.log, 'usual');\n",
                                     3),
                    "2x same usual\n1x same rare\n"
                    "The trace of: same usual\nscript the script same\n"
                    "check setImmediate a.js:4 usual\n"
                    "The trace of: same rare\nscript the script same\n"
                    "ticks nextTick a.js:3 rare\n");
    cr_assert_eq(strlen(get_file("count")), 18, "it went on once each order had its trace");
}

TEST(script, traces_an_order_that_ends_in_a_crash)
{
    require_node_24();
    const char *out = traces_of_a_race(
        COUNTING "if (runs % 2 === 0) throw new Error();\nconsole.log('alive');\n", 3);
    assert_contains(out, "The trace of: same alive\n");
    assert_contains(out, "The trace of: same\n");
}

TEST(script, names_an_order_that_never_came_with_tracing)
{
    require_node_24();
    const char *out = traces_of_a_race(COUNTING "console.log(runs === 1 ? 'once' : 'usual');\n", 2);
    assert_contains(out, "The trace of: same usual\n");
    assert_contains(out, "No trace of: same once\nNone of 40 traced runs printed that.");
}

TEST(script, says_when_no_plain_run_had_the_traced_order)
{
    require_node_24();
    assert_contains(trace_of("a.js", COUNTING "console.log(runs === 1);\n"),
                    "No run without tracing printed this");
}

TEST(script, reports_a_program_that_throws_hangs_or_floods)
{
    require_node_24();
    static const struct {
        const char *program;
        int status;
        const char *said;
    } table[] = {
        {"console.log('a'); setTimeout(() => { throw new RangeError('mine'); })", 1,
         "RangeError: mine"},
        {"let let = ;", 1, "SyntaxError"},
        {"process.stdout.write('\\x1b[2J'); process.exitCode = 7", 1, "1x  ?[2J\n"},
        {"setInterval(() => {}, 1)", 1, "did not end within 2 s"},
        {"for (;;) require('fs').writeSync(1, 'x'.repeat(1e6))", 3, "past the limit of 16 MiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        put_file("a.js", table[i].program);
        struct ran ran = run("loopcheck run a.js --timeout 2 " ON_NODE);
        assert_contains(ran.out, table[i].said);
        assert_status(ran, table[i].status);
    }
    assert_contains(run("loopcheck run none.js " ON_NODE).err, "cannot read none.js");
    assert_contains(run("loopcheck run a.js --loop phaseloop").err, "cannot run JavaScript");
}

static void assert_order_is_plain(const char *loop)
{
    put_file("a.js", "console.log(1, [true]);\n");
    struct ran ran = run("FORCE_COLOR=1 CLICOLOR_FORCE=1 loopcheck run a.js --loop \"%s\"", loop);
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  1 [ true ]\n");
}

TEST(script, an_order_has_no_colour_though_the_environment_forces_it)
{
    require_node_24();
    assert_order_is_plain("node@$NODE");
    require_program("DENO", "deno");
    assert_order_is_plain("deno@$DENO");
    require_program("BUN", "bun");
    assert_order_is_plain("bun@$BUN");
}

TEST(script, runs_on_the_other_runtimes)
{
    require_program("DENO", "deno");
    require_program("BUN", "bun");
    require_program("QUICKJS", "qjs");
    put_file("a.js", "setTimeout(() => console.log('c'), 1);\n"
                     "Promise.resolve().then(() => console.log('b')); console.log('a');\n");
    struct ran ran = run("loopcheck run a.js --loop \"d=deno@$DENO\" --loop \"b=bun@$BUN\" "
                         "--loop \"q=quickjs@$QUICKJS\"");
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  a b c\nd and b agree.\nd and q agree.\n");
}
