#include "results/test/sample.h"

/* A file with one figure of a loop, and one of the floor. */
static void put_results(const char *name, const char *date, const char *shard, const char *loop,
                        const char *workload, int median)
{
    g_autofree char *setting = g_strdup_printf(
        "'workload': '%s', 'size': 1, 'metric': 'cpu', 'unit': 'ns/op', 'median': %d", workload,
        median);
    g_autofree char *text = g_strdup_printf(
        "{'format': 1, 'machine': {'date': '2026-01-%s:00:00Z'}, 'shard': '%s', 'loops': ["
        "{'loop': '%s', 'name': 'x', 'version': '%d'}, {'loop': 'floor', 'name': 'floor', "
        "'version': "
        "'1'}], 'measurements': [{'loop': '%s', %s}, {'loop': 'floor', %s}]}",
        date, shard, loop, median / 100, loop, setting, setting);
    put_file(name, g_strdelimit(text, "'", '"'));
}

static struct ran report(const char *files, int status)
{
    const struct ran ran = run("rm -rf out; loopbench report %s --out out", files);
    assert_status(ran, status);
    return ran;
}

TEST(input, shards_merge_and_a_missing_one_is_named)
{
    put_results("1", "01T23", "1/3", "a", "first", 1);
    put_results("2", "02T00", "2/3", "a", "second", 2);
    put_results("3", "02T01", "3/3", "a", "third", 3);
    cr_assert_str_empty(report("3 1 2", 0).err);
    assert_contains(get_file("out/report.md"), "3 workloads");

    assert_contains(report("3 1", 0).err, "shard 2/3 is missing");
    assert_contains(get_file("out/report.md"), "shard 2/3 is missing");
    assert_contains(get_file("out/report.html"), "shard 2/3 is missing");
    assert_contains(report("2", 0).err, "shards 1/3, 3/3 are missing");

    put_results("other", "02T01", "2/3", "b", "second", 3);
    assert_contains(report("1 other 3", 0).err, "shard 2/3 is missing");
    put_results("vast", "02T01", "1/2000000000", "a", "first", 3);
    assert_contains(report("vast", 0).err, "9/2000000000 and more");
}

TEST(input, a_repeated_shard_or_file_is_refused)
{
    put_results("1", "01T10", "1/2", "a", "first", 1);
    put_results("2", "01T10", "2/2", "a", "second", 2);
    put_results("again", "01T11", "1/2", "a", "first", 3);
    assert_contains(report("1 2 again", 2).err, "shard 1/2 is given twice: in 1 and in again");
    assert_contains(report("1 2 2", 2).err, "shard 2/2 is given twice");
    put_results("whole", "01T10", "", "a", "first", 1);
    assert_contains(report("whole whole", 2).err, "first, size 1 on a is given twice");

    put_results("again2", "01T11", "2/2", "a", "second", 4);
    assert_contains(report("1 2 again again2", 0).err, "The trend has all 2 runs");
}

TEST(input, a_shard_of_another_night_does_not_fill_a_gap)
{
    put_results("monday", "05T03", "1/2", "a", "first", 1);
    put_results("tuesday", "06T03", "2/2", "a", "second", 2);
    assert_contains(report("monday tuesday", 0).err,
                    "2026-01-06 03:00 UTC are incomplete: shard 1/2");
}

TEST(input, several_dates_give_the_latest_and_the_trend)
{
    put_results("old", "01T00", "", "a", "turn", 111);
    put_results("middle", "08T00", "", "a", "turn", 222);
    put_results("new", "15T00", "", "a", "turn", 333);
    put_file("cases", sample_text("\"measurements\"", "\"ignored\""));
    assert_contains(report("new cases old middle", 0).err, "The figures are those of 2026-01-15");
    assert_contains(text_of(get_file("out/report.html")), "\na|333|");
    assert_contains(
        get_file("out/charts/trend-turn.dat"),
        "# a\n1767225600 111 111 111\n1767830400 222 222 222\n1768435200 333 333 333\n");
    assert_contains(get_file("out/charts/trend-turn.svg"), "2026-01-08");
    assert_contains(get_file("out/report.md"), "2 cases ran on 2 loops");

    put_file("later",
             replaced(replaced(get_file("cases"), "01-01", "01-02"), "\"fail\"", "\"pass\""));
    report("later cases", 0);
    assert_contains(get_file("out/charts/trend-cases.dat"),
                    "# two\n1767225600 0 0 0\n1767312000 1 ");
}

TEST(input, history_adds_to_the_trend_and_to_nothing_else)
{
    run("mkdir history");
    put_results("history/b.json", "01T00", "", "a", "turn", 111);
    put_results("history/a.json", "08T00", "", "a", "turn", 222);
    put_file("history/cases.json", sample_text("\"measurements\"", "\"ignored\""));
    put_file("history/README", "not a results file");
    put_results("new", "15T00", "", "a", "turn", 333);
    cr_assert_str_empty(report("new --history history", 0).err);
    assert_contains(get_file("out/charts/trend-turn.dat"),
                    "# a\n1767225600 111 111 111\n1767830400 222 222 222\n1768435200 333 ");
    assert_lacks(get_file("out/report.md"), "Behaviour");
    assert_contains(report("new --history none", 2).err, "--history: ");
}

TEST(input, figures_that_were_not_taken_together_say_so)
{
    put_results("a", "01T00", "", "a", "turn", 1);
    put_results("b", "01T01", "", "b", "turn", 2);
    assert_contains(report("a b", 0).err, "did not take turns");
    assert_contains(text_of(get_file("out/report.html")), "\na|1.00|\nb|2.00|\nfloor|2.00|");

    put_file("here", sample_text(NULL, NULL));
    put_file("there", replaced(sample_text("Made up", "Another"), "01-01", "01-02"));
    assert_contains(report("here there", 0).err, "different processors: Made up and Another");
}
