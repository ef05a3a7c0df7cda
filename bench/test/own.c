/* A user's own workload, and the help and progress of the commands. */
#include "bench/test/support.h"

#define MAKE "MAKEFLAGS= make -s CFLAGS='-std=gnu11 -Wall -Werror' "

TEST(own, a_new_workload_builds_and_runs_on_every_loop_from_an_installed_copy)
{
    struct ran ran =
        run("set -e; prefix=\"$PWD/a b'#\\$c\"; mkdir \"$prefix\"\n"
            "cp -r \"$BUILD\"/{bin,lib,include} \"$prefix\"; PATH=$prefix/bin:$PATH\n"
            "loopbench new chat; cd chat; " MAKE "; grep -F \"$BUILD/scratch\" Makefile\n"
            "loopbench list --workload ./chat.so\n" BRIEF_RUN
            "--workload ./chat.so --workload chat.so --size 5 --set timeout-ms=60000\n"
            "mv out.json ..");
    assert_status(ran, 0);
    assert_contains(ran.out, "--set timeout-ms=30000");
    for (const char *const *loop = default_loops; *loop != NULL; loop++)
        cr_assert_str_eq(
            keep(measurement_setting(measurement_of(written(), *loop, "chat", 5, "cpu"))),
            "chat, size 5, timeout-ms=60000");
}

TEST(own, new_overwrites_nothing_and_refuses_a_bad_name)
{
    struct ran ran = run("mkdir chat; echo mine >chat/chat.c; loopbench new chat");
    assert_status(ran, 2);
    assert_contains(ran.err, "cannot make the folder chat: File exists");
    assert_contains(run("loopbench new 'a\";b'").err, "must be up to 64 of");
    cr_assert_str_eq(run("ls; cat chat/*").out, "chat\nmine\n");
}

TEST(own, a_faulty_workload_is_told_what_is_wrong)
{
    static const struct {
        const char *edit;
        int status;
        const char *message;
    } table[] = {
        {"s/loopbench_workloads/other/", 2, "w.so is not a workload"},
        {"s/= LB_CONTRACT/= 7/", 2, "follows contract 7, and this program knows contracts up to 2"},
        {"s/[.]metric/.sweeps = {{\"none\", {1}}}, &/", 2, "must have `sweeps` that each name"},
        {"/[.]metric/d", 2, "must have a `metric`"},
        {"s/NULL, 100, 1,/NULL, 0, 1,/", 2, "must have a `size`"},
        {"s/\"cpu\"/\"joy\"/", 3, "the workload gave no joy"},
        {"s/bench = the_bench;/&bench->run(NULL);/", 3, "before the workload has called `open`"},
        {"s/bench->run(NULL);/&bench->finish(1);/", 3, "cannot report cpu twice"},
    };
    assert_status(run("loopbench new w; cp w/w.c original.c"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run("sed '%s' original.c >w/w.c && " MAKE "-B -C w && " BRIEF_RUN
                             "--quick --loop floor --workload w/w.so 2>&1",
                             table[i].edit);
        assert_status(ran, table[i].status);
        assert_contains(ran.out, table[i].message);
    }
    assert_contains(run("loopbench run --workload w/w.c").err, "build it with make");
    assert_contains(run("cp w/w.so b.so; loopbench run --workload w/w.so --workload b.so").err,
                    "b.so: the name 'w' is taken by a workload in");
}

TEST(own, a_users_workload_takes_the_place_of_a_built_in_one)
{
    struct ran ran = run("loopbench new turn && " MAKE "-C turn && " BRIEF_RUN
                         "--loop libuv --workload turn --workload turn/turn.so --size 1");
    assert_status(ran, 0);
    cr_assert_eq(written()->workloads->len, 1);
    cr_assert_str_eq(results_workload(written(), "turn")->size_counts, "connections");
    cr_assert_null(measurement_of(written(), "libuv", "turn", 0, METRIC_DIRECT),
                   "the twin is of the other");
}

TEST(own, a_sample_may_use_every_core_or_as_many_as_are_set)
{
    struct ran ran =
        run("loopbench new w && sed -i '1i #define _GNU_SOURCE\\n#include <sched.h>\n"
            "s/bench = the_bench;/& cpu_set_t set; sched_getaffinity(0, sizeof set, \\&set);"
            " bench->report(\"cores\", \"count\", CPU_COUNT(\\&set));/' w/w.c && " MAKE
            "-C w && " BRIEF_RUN "--quick --loop floor --workload w/w.so");
    assert_status(ran, 0);
    cr_assert_eq(measurement_of(written(), "floor", "w", 0, "cores")->median,
                 g_ascii_strtod(run("OMP_NUM_THREADS= nproc").out, NULL));
    assert_status(run(BRIEF_RUN "--quick --loop floor --workload w/w.so --set cores=1"), 0);
    cr_assert_eq(measurement_of(written(), "floor", "w", 0, "cores")->median, 1);
}

/* Each process logs its ID at each operation. */
static long changes_of_process(const char *options)
{
    assert_status(run("rm -f log; loopbench run --quick --samples 1 --duration 10 --time-limit 120 "
                      "--no-floor --size 2 "
                      "--loop libuv --loop libev --workload w/w.so %s",
                      options),
                  0);
    return strtol(run("uniq log | wc -l").out, NULL, 10) - 1;
}

TEST(own, samples_with_slices_take_turns_and_others_do_not)
{
    assert_status(run("loopbench new w && sed -i '1i #include <stdio.h>\\n#include <unistd.h>\n"
                      "/lb_next(bench)/i { FILE *log = fopen(\"log\", \"a\"); fprintf(log, "
                      "\"%%d\\\\n\", getpid()); fclose(log); }"
                      "' w/w.c && " MAKE "-C w"),
                  0);
    cr_assert_geq(changes_of_process(""), 20);
    cr_assert_eq(changes_of_process("--no-slices"), 1);
    assert_status(run("sed -i /LB_SLICES/d w/w.c && " MAKE "-C w"), 0);
    cr_assert_eq(changes_of_process(""), 1);
}

TEST(command_line, each_command_has_help_with_an_example)
{
    g_auto(GStrv) commands = g_strsplit(
        run("loopbench --help | awk '/^  [a-z]/ { print $1 }' | xargs echo -n").out, " ", 0);
    cr_assert_geq(g_strv_length(commands), 6);
    for (char **command = commands; *command != NULL; command++)
        assert_contains(run("loopbench %s --help", *command).out,
                        keep(g_strconcat("\n\n  loopbench ", *command, NULL)));
}

/* The seventh sample cannot begin before two seconds have passed. */
#define LONG_RUN                                                                                   \
    "loopbench run --quick --loop floor --workload tick --samples 7 --duration 270 "               \
    "--time-limit 120"

TEST(command_line, progress_gives_the_time_left_and_redraws_only_on_a_terminal)
{
    struct ran ran =
        run(LONG_RUN " >/dev/null & TERM=xterm script -qec '" LONG_RUN "' /dev/null; wait");
    cr_assert(g_regex_match_simple(
                  "^(Measuring tick, size 1: \\d+%, about \\d+ \\w+ left\n)+(Warning: .*\n)?$",
                  ran.err, 0, 0),
              "%s", ran.err);
    assert_contains(ran.out, " left\r\033[Ktick, size 1: ");
}
