/* loopbench run, list, export and report, as a user types them. */
#include <math.h>

#include "bench/test/support.h"

TEST(run, six_samples_give_an_interval_and_fewer_do_not)
{
    struct ran ran = run("loopbench run --quick --duration 1 --time-limit 120 --workload turn "
                         "--loop uv=libuv --loop libev --json - --csv out.csv >out.json");
    assert_status(ran, 0);
    assert_contains(ran.err, "turn, size 1: ");
    const struct measurement *row = measurement_of(written(), "uv", "turn", 1, "cpu");
    cr_assert_eq(row->samples->len, 6);
    cr_assert(row->low <= row->median && row->median <= row->high);
    cr_assert_geq(written()->machine->noise, 0);
    assert_contains(get_file("out.csv"), "\nuv,turn,1,,wall,ns/op,native,");
    assert_lacks(get_file("out.json"), built("."));

    ran = run("loopbench report out.json --out report && cat report/report.html");
    assert_status(ran, 0);
    assert_contains(ran.out, "id=\"workload-turn\"");

    ran = run(BRIEF_RUN "--quick --workload turn");
    assert_contains(ran.out, "no ranking");
    cr_assert(isnan(measurement_of(written(), "libuv", "turn", 1, "cpu")->low));
}

TEST(run, sizes_and_parameters_are_the_users)
{
    assert_contains(run("loopbench list").out, "--set in-flight=100");
    assert_status(
        run(BRIEF_RUN "--quick --loop floor --workload fd-chain --size 30,7,30 --set in-flight=3"),
        0);
    cr_assert_str_eq(
        keep(measurement_setting(measurement_of(written(), "floor", "fd-chain", 0, "cpu"))),
        "fd-chain, size 7, in-flight=3");
    cr_assert_not_null(measurement_of(written(), "floor", "fd-chain", 30, "cpu"));
}

static const char *settings_written(void)
{
    return run("loopbench export out.json | awk -F, '$5 == \"cpu\" { print $3, $4 }' | uniq").out;
}

TEST(run, parameters_are_swept_one_at_a_time_unless_they_are_set)
{
    assert_status(run(BRIEF_RUN "--loop floor --workload turn"), 0);
    cr_assert_str_eq(settings_written(),
                     "1 \n1 event-every=1\n1 event-every=5\n1 event-every=100\n");
    assert_status(run(BRIEF_RUN "--loop floor --workload turn --full"), 0);
    assert_contains(settings_written(), "1 event-every=30\n");
    assert_status(run(BRIEF_RUN "--loop floor --workload turn --set event-every=7,0"), 0);
    cr_assert_str_eq(settings_written(), "1 event-every=7\n1 \n");
    assert_status(run(BRIEF_RUN "--loop floor --workload tick --size 2,3 --set cores=1"), 0);
    cr_assert_str_eq(settings_written(), "2 cores=1\n3 cores=1\n");
    assert_contains(run(BRIEF_RUN "--loop floor --workload tick --set cores=1024").out,
                    "(unsupported): it needs 1024 cores");
}

TEST(run, two_settings_of_one_loop_are_two_columns_with_a_ratio)
{
    struct ran ran =
        run("loopbench run --quick --duration 1 --time-limit 120 --json out.json --workload turn "
            "--loop a=libev --loop b=libev --env b:LIBEV_FLAGS=2 >&2 && "
            "loopbench export out.json --format ratios --base a");
    assert_status(ran, 0);
    assert_contains(
        ran.out,
        "loop,base,workload,size,parameters,metric,ratio,low,high,outcome\nb,a,turn,1,,cpu,");
    cr_assert_eq(results_loop(written(), "a")->environment->len, 0);
    cr_assert_str_eq(results_loop(written(), "b")->environment->pdata[0], "LIBEV_FLAGS=2");

    assert_status(
        run(BRIEF_RUN "--quick --workload tick --loop e=phaseloop --env e:PL_BACKEND=epoll"), 0);
    cr_assert_str_eq(results_loop(written(), "e")->backend, "epoll");
}

TEST(run, a_wrapper_gets_one_sample_of_each_loop)
{
    put_file("wrapper", "echo \"$1\" >>calls; shift; exec \"$@\"");
    struct ran ran = run("loopbench run --loop libuv --workload fd-idle --duration 1 --wrap 'sh "
                         "wrapper \"a b\"' --json out.json");
    assert_status(ran, 0);
    cr_assert_str_eq(get_file("calls"), "a b\na b\n"); /* the first describes the adapter */
    cr_assert_eq(measurement_of(written(), "libuv", "fd-idle", 1000, "cpu")->samples->len, 1);
}

TEST(run, a_loop_can_be_left_out_of_the_sweeps)
{
    assert_status(run(BRIEF_RUN "--loop libev --default-only libev --workload timer-memory"), 0);
    cr_assert_null(measurement_of(written(), "libev", "timer-memory", 10, "bytes"));
    cr_assert_not_null(measurement_of(written(), "libev", "timer-memory", 10000, "bytes"));
    cr_assert_not_null(measurement_of(written(), "floor", "timer-memory", 10, "bytes"));
    assert_contains(run("loopbench report out.json --out r; cat r/report.html").out,
                    "default setting: libev");
}

TEST(run, other_processes_that_take_the_core_are_warned_of)
{
    struct ran ran =
        run("core=$(taskset -pc $$ | grep -o '[0-9]*$'); taskset -pc $core $$; yes >/dev/null "
            "&\n" BRIEF_RUN "--quick --loop floor --workload tick --duration 500; kill $!");
    if (isnan(written()->machine->foreign_load))
        skip_test("/proc/stat gives no idle time here");
    assert_contains(ran.err, "Warning: the machine was busy: other processes took");
}

TEST(run, a_size_that_is_too_slow_leaves_the_smaller_their_figures)
{
    struct ran ran =
        run(BRIEF_RUN "--quick --time-limit 5 --workload timer-reset --size 10,1000,2000 "
                      "--loop bad=" FAULTY("hangs-when-large"));
    assert_status(ran, 0);
    assert_contains(ran.out, "shortest-ms=1000 on bad has no figure (timeout): too slow at 1000");
    assert_contains(ran.out, "size 2000, longest-ms=60000, shortest-ms=1000 on bad has no figure "
                             "(timeout): too slow at 1000");
    cr_assert_not_null(measurement_of(written(), "bad", "timer-reset", 10, "cpu"));
    cr_assert_not_null(measurement_of(written(), "floor", "timer-reset", 2000, "cpu"));
}

TEST(run, a_hang_is_not_taken_for_slowness)
{
    struct ran ran =
        run(BRIEF_RUN "--quick --time-limit 1 --workload turn --loop bad=" FAULTY("hangs"));
    assert_status(ran, 3);
    assert_contains(ran.out, "on bad has no figure (timeout): did not end within 1 s");
}

TEST(run, a_low_descriptor_limit_is_raised_or_else_the_size_is_skipped)
{
    struct ran ran = run("ulimit -Sn 50 && ulimit -Hn 500 && " BRIEF_RUN
                         "--quick --loop libuv --workload fd-chain --size 100,1000");
    assert_status(ran, 0);
    assert_contains(ran.out, "it needs 2016 descriptors, and the hard limit is 500");
    cr_assert_not_null(measurement_of(written(), "libuv", "fd-chain", 100, "cpu"));
}

TEST(run, shards_take_whole_workloads_and_merge)
{
    struct ran ran =
        run("for i in 1 2; do " BRIEF_RUN "--quick --shard $i/2 --size 5,6 --workload turn "
            "--workload tick --workload pool >/dev/null && mv out.json $i.json && "
            "loopbench export $i.json | cut -d, -f2 | uniq | xargs || exit; done; "
            "loopbench export 1.json 2.json | grep -c ',wall,'");
    assert_status(ran, 0);
    cr_assert_str_eq(ran.out, "workload pool turn\nworkload tick\n30\n");
    ran = run("loopbench report 1.json 1.json --out report");
    assert_status(ran, 2);
    assert_contains(ran.err, "is given twice");
}

TEST(run, an_interrupt_leaves_no_child_and_the_old_file)
{
    put_file("out.json", "old");
    /* The client is a grandchild. A process that is dead but not yet reaped has no command line. */
    struct ran ran = run(
        "set -m; loopbench run --loop libuv --workload echo --duration 60000 --json out.json &\n"
        "kids() { grep -ls \"^PPid:.$1$\" /proc/[0-9]*/status | cut -d/ -f3; }\n"
        "until child=$(kids $!) && client=$(kids \"$child\") && [ \"$client\" ]; do sleep 0.01; "
        "done\n"
        "kill -INT $!; wait $!; echo $?\n"
        "while grep -qs . /proc/$child/cmdline /proc/$client/cmdline; do sleep 0.01; done; ls");
    assert_status(ran, 0);
    cr_assert_str_eq(ran.out, "130\nout.json\n");
    cr_assert_str_eq(get_file("out.json"), "old");
}

TEST(input, a_wrong_command_line_is_refused_with_its_cause)
{
    static const struct {
        const char *arguments, *message;
    } table[] = {
        {"run --workload tun", "unknown workload 'tun'; the workloads are echo,"},
        {"run --loop libfoo", "floor, or the path of an adapter"},
        {"run --workload turn --size 0", "--size of turn takes a whole number from 1 to"},
        {"run --workload turn --size 1,000", "--size takes a list such as"},
        {"run --workload pool --set thread=2", "the parameters are threads"},
        {"run --workload pool --set threads", "--set takes KEY=VALUE"},
        {"run --workload pool --set threads=lots", "not 'lots'"},
        {"run --workload turn --shard 2/2", "shard 2/2 is empty"},
        {"run --workload turn --size $(seq -s, 401)", "401 settings on 5 loops are past the limit"},
        {"run --loop libuv --env libev:A=1", "--env takes LABEL:NAME=VALUE"},
        {"run --json - --csv -", "only one output"},
        {"run --loop floor=libuv", "the label 'floor' is taken"},
        {"compare --loop libuv --loop libev --gate-on cycles", "--gate-on takes time or instr"},
        {"compare --loop libuv", "or two results files"},
        {"compare a.json b.json --workload turn", "the only options are"},
        {"compare --loop libuv --loop libev --threshold 2,5", "--threshold takes a percentage"},
        {"export a.json --format xml", "the formats are csv,"},
        {"report a.json", "--out DIR"},
        {"report a.json --out report", "cannot read a.json"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run("loopbench %s", table[i].arguments);
        assert_status(ran, 2);
        assert_contains(ran.err, table[i].message);
    }
}

TEST(input, an_output_that_cannot_be_written_is_found_before_measuring)
{
    struct ran ran = run("loopbench run --json nowhere/out.json");
    assert_status(ran, 3);
    assert_contains(ran.err, "cannot write nowhere/out.json");
    assert_lacks(ran.err, "Measuring");
}

TEST(input, a_damaged_results_file_is_named_by_every_command)
{
    static const char *const commands[] = {"report cut.json --out report", "export cut.json",
                                           "compare cut.json cut.json"};
    put_file("cut.json", "{\"format\": 1, \"loops\": [");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        struct ran ran = run("loopbench %s", commands[i]);
        assert_status(ran, 2);
        assert_contains(ran.err, "cut.json:1:24: cut short");
    }
}

TEST(input, a_results_file_is_refused_when_it_is_empty_huge_or_at_odds_with_itself)
{
    static const char *const table[][2] = {
        {"echo >bad.json", "bad.json: it is empty"},
        {"echo -n '{\"a\": tr' >bad.json", "cut short"},
        {"truncate -s 3G bad.json", "larger than the limit"},
        {"sed 's/\"format\": 1/\"format\": \"1\"/' out.json >bad.json",
         "$.format must be a number"},
        {"sed 's/\"median\": /&9/' out.json >bad.json", "[0].median must be within the range of"},
        {"sed 's/\"low\": null/\"low\": 1e9/' out.json >bad.json", "must be from its low to its"},
        {"sed 's/\"wall\"/\"cpu\"/' out.json >bad.json", "size 1 on floor is given twice"},
        {"printf '{\"format\": 1, \"loops\": [%s]}' $(seq -s, 1001) >bad.json",
         "$.loops has 1001 entries, and the limit is 1000"},
    };
    assert_status(run(BRIEF_RUN "--quick --loop floor --workload tick"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran =
            run("%s; loopbench compare out.json bad.json; s=$?; rm bad.json; exit $s", table[i][0]);
        assert_status(ran, 2);
        assert_contains(ran.err, table[i][1]);
    }
}

#ifndef __SANITIZE_ADDRESS__ /* which reserves terabytes */
TEST(input, a_results_file_that_memory_cannot_hold_is_no_crash)
{
    static const char *const sources[] = {
        "cat /dev/zero", "echo [; yes '{},                    ' | head -n 1000000; echo 1]"};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        struct ran ran = run("{ %s; } | (ulimit -v 60000; loopbench export -)", sources[i]);
        assert_status(ran, 3);
        assert_contains(ran.err, ": Cannot allocate memory");
    }
}
#endif
