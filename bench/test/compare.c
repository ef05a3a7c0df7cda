#include "bench/test/support.h"

#define COMPARE "loopbench compare --time-limit 120 --workload turn --json out.json "

static const struct comparison *only_comparison(void)
{
    const GPtrArray *comparisons = written()->comparisons;
    cr_assert_eq(comparisons->len, 1);
    return comparisons->pdata[0];
}

/* ---- Two loops. They are judged on CPU time, and by a margin that no load closes. ---- */

TEST(compare, a_slowdown_is_a_finding_and_a_gain_is_not)
{
    struct ran ran =
        run(COMPARE "--budget 200 --loop a=" FAULTY("plain") " --loop b=" FAULTY("twice-as-slow"));
    assert_status(ran, 1);
    assert_contains(ran.out, "- slower: turn, size 1 on b, ");
    cr_assert_gt(only_comparison()->low, 1);
    cr_assert_not_null(measurement_of(written(), "a", "turn", 1, "cpu"));

    ran = run(COMPARE "--budget 200 --loop " FAULTY("twice-as-slow") " --loop " FAULTY("plain"));
    assert_status(ran, 0);
    cr_assert_eq(only_comparison()->verdict, CHANGE_FASTER);
}

TEST(compare, a_change_within_the_threshold_is_the_same)
{
    struct ran ran = run(COMPARE "--budget 200 --threshold 900%% --loop " FAULTY(
        "plain") " --loop " FAULTY("twice-as-slow"));
    assert_status(ran, 0);
    cr_assert_eq(only_comparison()->verdict, CHANGE_SAME);
}

TEST(compare, a_loop_can_be_compared_with_itself)
{
#ifdef __SANITIZE_ADDRESS__
    skip_test("under a sanitizer, memory is counted by resident pages, which vary");
#endif
    struct ran ran =
        run("loopbench compare --loop libuv --loop libuv --workload watcher-memory --size 10");
    assert_status(ran, 0);
    assert_contains(ran.out, " 1.000  1.000 to 1.000  16 pairs");
}

TEST(compare, two_builds_work_in_a_way_that_both_have)
{
    struct ran ran =
        run(COMPARE "--budget 0 --threshold 900 --loop a=libuv --loop b=" FAULTY("plain"));
    assert_status(ran, 0);
    cr_assert_str_eq(measurement_of(written(), "a", "turn", 1, "cpu")->idiom,
                     "uv_run with UV_RUN_NOWAIT");
}

TEST(compare, a_faulty_way_is_avoided_unless_the_new_build_broke_it)
{
    struct ran ran = run(
        COMPARE "--budget 0 --threshold 900 --loop a=" FAULTY("idles-forever") " --loop b=libuv");
    assert_status(ran, 0);
    cr_assert_str_eq(measurement_of(written(), "a", "turn", 1, "cpu")->idiom,
                     "uv_run with UV_RUN_NOWAIT");

    ran = run(COMPARE "--loop a=libuv --loop b=" FAULTY("idles-forever"));
    assert_status(ran, 3);
    assert_contains(ran.out, "on b has no figure (fail): a readable descriptor was not reported");
}

TEST(compare, a_crash_on_either_side_is_never_a_pass)
{
    assert_status(run(COMPARE "--loop " FAULTY("crashes") " --loop libuv"), 3);
    struct ran ran = run(COMPARE "--loop libuv --loop new=" FAULTY("crashes"));
    assert_status(ran, 3);
    assert_contains(ran.out, "- missing: turn, size 1 on new; new has no figure (crash)");
}

TEST(compare, a_slowdown_in_queued_writes_is_named_by_its_system_call_and_its_function)
{
    const struct ran ran =
        run("loopbench compare --time-limit 120 --budget 200 --workload stream-slow-reader --json "
            "out.json "
            "--loop a=" FAULTY("plain") " --loop b=" FAULTY("asks-the-kernel") " | head -n 10");
    cr_assert_eq(only_comparison()->verdict, CHANGE_SLOWER);
    if (measurement_of(written(), "b", "stream-slow-reader", 0, METRIC_SYSCALLS) == NULL)
        skip_test("ptrace is refused here");
    assert_contains(ran.out, "  - system calls of getppid for each operation: from 0 to 20.0\n");
#ifndef __SANITIZE_ADDRESS__
    assert_contains(ran.out, "  - allocations for each operation: from 0 to 1.00\n");
    if (run("command -v valgrind").status == 0)
        assert_contains(ran.out, "write_after_asking");
#endif
}

TEST(compare, one_per_cent_more_instructions_fail_the_gate_on_instructions)
{
    const struct ran ran = run(COMPARE "--gate-on instructions --loop " FAULTY(
        "plain") " --loop " FAULTY("1-percent-slower"));
    if (strstr(ran.err, "cannot count instructions") != NULL)
        skip_test("valgrind cannot be used here");
    assert_status(ran, 1);
    cr_assert_str_eq(only_comparison()->metric, METRIC_INSTRUCTIONS);
    cr_assert_float_eq(only_comparison()->low, 1.01, 0.004);
    cr_assert_eq(only_comparison()->low, only_comparison()->high);
}

TEST(compare, builds_with_the_same_code_are_not_measured)
{
#define BUILD_IN(folder) "MAKEFLAGS= make -s -C " folder " CFLAGS='-O1 -g -DNDEBUG';"
#define BOTH                                                                                       \
    "loopbench compare --json out.json --workload turn --budget 0 --threshold 900 --loop "         \
    "a/w/w.so --loop longer/w/w.so "
    assert_status(
        run("set -e; mkdir a; (cd a; loopcheck new w); cp -r a longer; sed -i '1i // a comment' "
            "longer/w/w.c;" BUILD_IN("a/w") BUILD_IN("longer/w") "! cmp a/w/w.so longer/w/w.so"),
        0);
    assert_contains(run(BOTH).out,
                    "Speed was not measured, since the two builds have the same code.");
    cr_assert_eq(written()->measurements->len, 0);
    assert_contains(run(BOTH "--measure-identical").out, "16 pairs");
    assert_contains(run(BOTH "--env a/w/w.so:A=1").out, "16 pairs");
    assert_contains(run("sed -i 's/timer, delay, on/timer, delay + 1, on/' longer/w/w.c;" BUILD_IN(
                            "longer/w") BOTH)
                        .out,
                    "16 pairs");
}

TEST(compare, the_default_set_has_queued_writes_and_two_sizes_of_each_main_workload)
{
    assert_status(run(BRIEF_RUN "--quick --gate-set --no-floor --loop libuv"), 0);
    const struct results *results = written();
    cr_assert_eq(results->unmeasured->len, 0);
    g_autoptr(GPtrArray) rankings = rankings_of(results);
    g_auto(GStrv) names = g_strsplit(
        run("loopbench list | grep -B1 'main set' | grep -o '^[a-z][^:]*' | xargs echo -n").out,
        " ", 0);
    cr_assert(g_strv_contains((const char *const *)names, "stream-slow-reader"));
    for (char **name = names; *name != NULL; name++) {
        unsigned sizes = 0;
        for (guint i = 0; i < rankings->len; i++)
            sizes += g_str_equal(ranking_first(rankings->pdata[i])->workload, *name);
        cr_expect_eq(sizes, 2, "%s", *name);
    }
}

/* ---- Two files ---- */

struct made_up {
    double foreign_load;
    const char *cpu, *label, *parameters, *unmeasured;
    double cost, floor, spread;
    unsigned samples;
};

/* The floor's samples do not scatter. */
static const char *row_of(const char *loop, double cost, struct made_up file)
{
    const double usual = file.spread > 0 ? file.spread : 0.002;
    const double spread = g_str_equal(loop, "floor") ? 0 : usual;
    GString *samples = g_string_new(NULL);
    for (unsigned i = 0; i < (file.samples ?: 6); i++)
        g_string_append_printf(samples, "%s%g", i > 0 ? "," : "",
                               cost * (1 + spread * (i % 3 - 1.0)));
    return keep(g_strdup_printf(
        "{'loop': '%s', 'workload': 'w', 'size': 1, 'parameters': {%s}, 'metric': 'cpu',"
        " 'unit': 'ns/op', 'median': %g, 'samples': [%s]}",
        loop, file.parameters ?: "", cost, keep(g_string_free(samples, FALSE))));
}

static void make_up(const char *name, struct made_up file)
{
    const char *label = file.label ?: "x";
    g_autofree char *rows =
        g_strjoin(",", row_of(label, file.cost, file),
                  file.floor > 0 ? row_of("floor", file.floor, file) : NULL, NULL);
    g_autofree char *lack = g_strdup_printf(
        "{'loop': 'x', 'workload': 'v', 'size': 1, 'verdict': '%s', 'message': 'why'}",
        file.unmeasured ?: "");
    g_autofree char *text = g_strdup_printf(
        "{'format': 1, 'machine': {'cpu': '%s', 'foreign_load': %g},"
        " 'measurements': [%s], 'unmeasured': [%s], 'loops':"
        " [{'loop': '%s', 'name': 'x', 'version': '1'},"
        "  {'loop': 'floor', 'name': 'floor', 'version': '1'}]}",
        file.cpu ?: "one", file.foreign_load, rows, file.unmeasured != NULL ? lack : "", label);
    put_file(name, g_strdelimit(text, "'", '"'));
}

/* With one space between the columns of a table. */
static const char *squeezed(const char *text)
{
    g_autoptr(GRegex) spaces = g_regex_new(" +", 0, 0, NULL);
    return keep(g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL));
}

static struct ran compare_files(struct made_up base, struct made_up new, int status,
                                const char *says)
{
    make_up("base.json", base);
    make_up("new.json", new);
    struct ran ran = run("loopbench compare base.json new.json --json out.json");
    assert_status(ran, status);
    assert_contains(squeezed(ran.out), says);
    return ran;
}

#define FILE_OF(...) ((struct made_up){__VA_ARGS__})
#define BASE FILE_OF(.cost = 100, .floor = 50)

TEST(files, each_verdict)
{
    struct ran ran = compare_files(BASE, BASE, 0, "same 1.000");
    cr_assert_str_empty(ran.err);
    compare_files(BASE, FILE_OF(.cost = 110, .floor = 50), 1, "slower 1.100");
    compare_files(BASE, FILE_OF(.cost = 102, .floor = 50), 0, "same 1.020");
    compare_files(BASE, FILE_OF(.cost = 50, .floor = 50, .label = "y"), 0, "y faster 0.500");
    compare_files(BASE, FILE_OF(.cost = 110, .floor = 50, .spread = 0.3), 0, "inconclusive");
    compare_files(BASE, FILE_OF(.cost = 200, .floor = 50, .samples = 5), 0,
                  "inconclusive 2.000 a verdict needs 6 samples");
    compare_files(FILE_OF(.cost = 0), FILE_OF(.cost = 0), 0, "same");
    compare_files(FILE_OF(.cost = 0), FILE_OF(.cost = 5), 3, "; 0 and then 5");
}

TEST(files, a_busy_machine_gives_no_verdict)
{
    const char *says = "a verdict needs files from a quiet machine";
    compare_files(BASE, FILE_OF(.cost = 150, .floor = 50, .foreign_load = 0.5), 0, says);
    cr_assert_eq(only_comparison()->verdict, CHANGE_INCONCLUSIVE);
    compare_files(FILE_OF(.cost = 150, .floor = 50, .foreign_load = 0.5), BASE, 0, says);
    cr_assert_eq(only_comparison()->verdict, CHANGE_INCONCLUSIVE);
}

TEST(files, drift_is_corrected_by_the_floor)
{
    struct ran ran = compare_files(BASE, FILE_OF(.cost = 150, .floor = 75, .cpu = "other"), 0,
                                   "corrected for the floor's 1.500");
    cr_assert_eq(only_comparison()->verdict, CHANGE_SAME);
    assert_contains(ran.err, "the machines differ");
    ran = compare_files(BASE, FILE_OF(.cost = 150), 1, "slower 1.500");
    assert_contains(ran.err, "drift is not corrected");
}

TEST(files, the_floor_alone_never_makes_a_change)
{
    compare_files(BASE, FILE_OF(.cost = 100, .floor = 25), 0,
                  "inconclusive 2.000 2.000 to 2.000 corrected for the "
                  "floor's 0.500, and 1.000 without that");
    compare_files(BASE, FILE_OF(.cost = 100, .floor = 100), 0, "inconclusive 0.500");
    compare_files(BASE, FILE_OF(.cost = 120, .floor = 40), 1, "slower 1.500");
}

TEST(files, a_workload_can_have_its_own_threshold_or_only_warn)
{
    compare_files(BASE, FILE_OF(.cost = 110, .floor = 50), 1, "slower");
    assert_status(run("loopbench compare base.json new.json --threshold w=20"), 0);
    assert_status(run("loopbench compare base.json new.json --threshold w=5 --threshold 20"), 1);
    assert_status(run("loopbench compare base.json new.json --threshold turn=20"), 1);

    struct ran ran = run("loopbench compare base.json new.json --warn-only w --json out.json");
    assert_status(ran, 0);
    assert_contains(ran.out, "; only a warning");
    cr_assert(only_comparison()->warn_only && only_comparison()->verdict == CHANGE_SLOWER);

    ran = run("loopbench compare base.json new.json --warn-only trun");
    assert_status(ran, 2);
    assert_contains(ran.err, "unknown workload 'trun'");
}

TEST(files, only_equal_parameters_are_compared)
{
    const struct made_up base = {.cost = 100, .parameters = "'a': '1', 'b': '2'"};
    compare_files(base, FILE_OF(.cost = 100, .parameters = "'b': '2', 'a': '1'"), 0, "same");
    compare_files(base, FILE_OF(.cost = 100, .parameters = "'a': '1', 'b': '3'"), 3, "missing");
}

TEST(files, what_either_could_not_measure_is_missing)
{
    const struct made_up crashed = {.cost = 100, .floor = 50, .unmeasured = "crash"};
    const struct made_up lacking = {.cost = 100, .floor = 50, .unmeasured = "unsupported"};
    compare_files(BASE, crashed, 3, "v, size 1 on x; the new file");
    compare_files(crashed, BASE, 3, "v, size 1 on x; the base file");
    compare_files(crashed, crashed, 3, "missing");
    compare_files(lacking, crashed, 3, "missing");
    compare_files(lacking, lacking, 0, "same");
}

TEST(files, the_level_is_shared_among_the_comparisons)
{
    compare_files(BASE, FILE_OF(.cost = 110, .floor = 50, .spread = 0.01), 1, "slower");
    const double alone = only_comparison()->low;
    struct ran ran = run(
        "sed -i 's/\"measurements\": .\\({[^]]*]}\\)/&,\\1/; s/\"w\"/\"v\"/' base.json new.json;"
        "loopbench compare base.json new.json --json out.json");
    assert_status(ran, 1);
    const GPtrArray *both = written()->comparisons;
    cr_assert_eq(both->len, 2);
    cr_assert_lt(((const struct comparison *)both->pdata[1])->low, alone);
}
