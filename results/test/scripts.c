#include "adapters/harness/common/files.h"
#include "results/test/sample.h"

static void put_script(const char *name, const char *text)
{
    put_file(name, keep(g_strconcat("#!/bin/sh\n", text, NULL)));
    run("chmod +x %s", name);
}

static void put_scripts(void)
{
    run("mkdir -p results bin");
    put_file("results/make-report", files_built_in("results/make-report"));
    put_file("results/publish", files_built_in("results/publish"));
    run("chmod +x results/*");
}

/* With stand-ins for the three steps. Prints the exit status, and what is then in results/. */
static const char *make_report(const char *test, const char *measure, const char *report)
{
    put_scripts();
    put_script("bin/loopcheck", keep(g_strconcat("echo new >$3; ", test, NULL)));
    put_script("bin/loopbench",
               keep(g_strdup_printf("case $1 in run) %s;; report) %s;; esac", measure, report)));
    return run("rm -rf results/latest*; mkdir results/latest; echo old >results/latest/report.html;"
               "setsid results/make-report bin results/latest >&2; echo $? $(cat "
               "results/latest/report.html)"
               " $(find results -name 'latest.*' -printf draft)")
        .out;
}

#define MEASURES "echo new >$3"
#define REPORTS "echo new >$5/report.html"

TEST(make_report, replaces_the_old_report_only_with_a_whole_one)
{
    cr_assert_str_eq(make_report("", MEASURES, REPORTS), "0 new\n");
    cr_assert_str_eq(make_report("exit 1", MEASURES, REPORTS), "1 new\n");
    cr_assert_str_eq(make_report("exit 1", "exit 3", REPORTS), "3 old\n");
    cr_assert_str_eq(make_report("", MEASURES "; kill -TERM 0", REPORTS), "130 old\n");
    cr_assert_str_eq(make_report("", MEASURES, REPORTS "; kill -TERM 0"), "130 old\n");
}

TEST(make_report, keeps_the_measurements_if_the_report_fails)
{
    cr_assert_str_eq(make_report("", MEASURES, REPORTS "; exit 3"), "3 new\n");
    cr_assert_str_eq(make_report("", MEASURES, "exit 3"), "3 old draft\n");
    cr_assert_str_eq(run("cat results/latest.*/new/bench.json").out, "new\n");
}

#define README "before\n<!-- published:begin -->\nstale\n<!-- published:end -->\nafter\n"

static void put_project(void)
{
    put_scripts();
    put_file("README.md", README);
    put_file("conformance.json", replaced(full_text("x"), "\"measurements\"", "\"ignored\""));
    put_file("bench.json",
             replaced(replaced(full_text("x"), "\"cases\"", "\"ignored\""), "work x", "pool"));
}

TEST(publish, renews_the_run_and_the_readme_between_its_marks)
{
    put_project();
    const struct ran ran = run("results/publish $BUILD/bin from . && cp README.md once && "
                               "touch results/published/other.md && "
                               "results/publish $BUILD/bin from results/published && "
                               "cmp README.md once && cd results && echo * published/*");
    assert_status(ran, 0);
    assert_contains(ran.out,
                    "make-report publish published published/bench.json.gz "
                    "published/conformance.json.gz published/other.md published/report.html "
                    "published/report.md\n");
    const char *readme = get_file("README.md");
    cr_assert(
        g_str_has_prefix(readme, "before\n<!-- published:begin -->\n\n| Need | Best | good |"));
    cr_assert(g_str_has_suffix(readme, "\n<!-- published:end -->\nafter\n"));
    assert_contains(readme,
                    "| [Blocking work on threads](results/published/report.html#workload-pool)");
    assert_lacks(readme, "workloads");
    assert_lacks(readme, "stale");
    assert_status(run("grep -o '](results/published/[^)#]*' README.md | cut -c3- | xargs ls"), 0);
}

TEST(publish, refuses_a_disturbed_run)
{
    put_project();
    const struct ran ran = run("sed -i 's|\"noise\"|\"foreign_load\": 0.5, &|' bench.json;"
                               "results/publish $BUILD/bin from .");
    assert_status(ran, 1);
    assert_contains(ran.err, "other processes took 50% of its cores' time");
    assert_contains(ran.err, "is not published");
    cr_assert_str_eq(get_file("README.md"), README);
    cr_assert_str_eq(run("ls results").out, "make-report\npublish\n");
}

TEST(publish, refuses_a_path_or_a_readme_without_marks)
{
    put_project();
    struct ran ran = run("sed -i 's|command x|--loop libuv@/opt/uv|' conformance.json;"
                         "results/publish $BUILD/bin from .");
    assert_status(ran, 1);
    assert_contains(ran.err, "a path of this machine");
    cr_assert_str_eq(get_file("README.md"), README);
    cr_assert_str_eq(run("ls results").out, "make-report\npublish\n");

    ran = run("sed -i /end/d README.md; results/publish $BUILD/bin from .");
    assert_status(ran, 2);
    assert_contains(ran.err, "README.md needs the line");
}

/* The stand-ins cut a real run down to one case and one workload, and hide the machine's load. */
TEST(publish, runs_the_other_libuv_under_a_name_that_is_no_path)
{
    put_project();
    put_script("bin/loopcheck", "$BUILD/bin/loopcheck \"$@\" --case empty-script-ends");
    put_script("bin/loopbench",
               "[ $1 = run ] || exec $BUILD/bin/loopbench \"$@\"\n"
               "[ $4 = --full ] && $BUILD/bin/loopbench run --json \"$3\" $(echo \"$@\" | grep -o "
               "-- '--loop=\\S*') --workload timer-reset --duration 1 "
               "--size 10 --samples 6 && sed -i 's/\"foreign_load\": "
               "[^,]*/\"foreign_load\": 0/; s/\"noise\": .*/\"noise\": 0/' \"$3\"");
    const struct ran ran =
        run("mkdir lib; cp $(ldd $BUILD/lib/loopcheck/libuv.so | grep -o '/\\S*libuv.so.1') lib;"
            "results/publish bin run $PWD/lib libuv libev");
    assert_status(ran, 0);
    assert_contains(get_file("README.md"), "| libuv-1.");
    assert_contains(run("zcat results/published/conformance.json.gz").out, "--loop libuv@libuv-1.");
    assert_status(run("zgrep -F $PWD README.md results/published/*"), 1);
}
