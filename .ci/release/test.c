/* The promises of the releases. release.mk says what the folders beside this file hold. */
#include "adapters/harness/test/support.h"

#define FROZEN "\"$BUILD/test/frozen\""
#define PROGRAMS FROZEN "/$COMMIT"
#define FILES "\"$RELEASE\"/$COMMIT/files"

/* Defines a test for each release, which has its commit in $COMMIT. */
#define RELEASE_TEST(name)                                                                         \
    static void name(void);                                                                        \
    TEST(bee0cd0, name)                                                                            \
    {                                                                                              \
        g_setenv("COMMIT", "bee0cd0", TRUE);                                                       \
        name();                                                                                    \
    }                                                                                              \
    TEST(e2130b3, name)                                                                            \
    {                                                                                              \
        g_setenv("COMMIT", "e2130b3", TRUE);                                                       \
        name();                                                                                    \
    }                                                                                              \
    static void name(void)

/* Runs a command, which must succeed, with this folder in $RELEASE. Returns its output. */
static const char *output_of(const char *command)
{
    g_setenv("RELEASE", SOURCE_FOLDER "/.ci/release", TRUE);
    const struct ran ran = run("set -o pipefail; %s", command);
    assert_status(ran, 0);
    return ran.out;
}

/* Each line of a file in names/, as its words. */
static GPtrArray *released(const char *list)
{
    const char *text = output_of(keep(g_strdup_printf("cat \"$RELEASE/names/%s\"", list)));
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines; *line != NULL && **line != '\0'; line++)
        g_ptr_array_add(rows, g_strsplit(*line, " ", 0));
    cr_assert_gt(rows->len, 0, "names/%s is empty", list);
    return rows;
}

/* Every name of the list must begin a line of the command's output. */
static void expect_names(const char *list, const char *command)
{
    g_autoptr(GPtrArray) rows = released(list);
    const char *today = keep(g_strconcat("\n", output_of(command), NULL));
    g_strdelimit((char *)today, ":\t", ' ');
    for (guint i = 0; i < rows->len; i++) {
        const char *name = ((char **)rows->pdata[i])[0];
        g_autofree char *alone = g_strdup_printf("\n%s\n", name);
        g_autofree char *first = g_strdup_printf("\n%s ", name);
        cr_expect(strstr(today, alone) || strstr(today, first), "%s is gone from the %s", name,
                  list);
    }
}

RELEASE_TEST(an_adapter_still_passes)
{
    output_of("loopcheck test --loop " PROGRAMS "/adapter.so --suite io "
              "--suite ordering --json results.json");
    assert_contains(get_file("results.json"), "poll, by a note");
    cr_assert_geq(atoi(output_of("grep -c '\"verdict\": *\"pass\"' results.json")), 30);
}

RELEASE_TEST(a_workload_still_runs_on_old_and_new_adapters)
{
    output_of("loopbench run --workload " PROGRAMS "/workload.so --loop " PROGRAMS "/adapter.so "
              "--loop phaseloop --set mark=42 --samples 1 --duration 2 --csv out.csv");
    static const char *const rows[] = {
        "frozen-readiness,.*,cpu,ns/op,native,[1-9]",
        "frozen-readiness,.*,mark,marks,native,42,",
        "frozen-jobs,.*,wall,ns/op,[a-z]*,[1-9]",
        "frozen-jobs,.*,fixed-p50,[a-z]*,[a-z]*,7",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        cr_expect_str_eq(run("grep -v ^floor out.csv | grep -c '%s'", rows[i]).out, "2\n",
                         "%s is not there for both loops:\n%s", rows[i], get_file("out.csv"));
}

RELEASE_TEST(a_phaseloop_program_still_runs)
{
    cr_assert_str_eq(output_of(PROGRAMS "/phaseloop"),
                     "timer tick promise-7 immediate job signal stream\n");
}

RELEASE_TEST(structs_and_constants_keep_their_layout)
{
    assert_contains(output_of(PROGRAMS "/layout | tee released"), "size of pl_timer ");
    output_of(FROZEN "/layout-today >today");
    cr_assert_str_empty(run("grep -vxFf today released").out);
}

TEST(release, phaseloop_exports_every_symbol)
{
    expect_names("symbols", "nm -D --defined-only \"$BUILD/lib/libphaseloop.so.0\" | "
                            "awk '{ sub(/@.*/, \"\", $3); print $3 }'");
}

TEST(release, every_command_takes_its_flags)
{
    g_autoptr(GPtrArray) rows = released("commands");
    for (guint i = 0; i < rows->len; i++) {
        char **words = rows->pdata[i];
        const char *help = output_of(keep(g_strdup_printf("%s %s --help", words[0], words[1])));
        for (char **flag = words + 2; *flag != NULL; flag++) {
            g_autofree char *pattern =
                g_strdup_printf("^ +(-\\w, )?%s%s", *flag, g_str_has_suffix(*flag, "=") ? "" : " ");
            cr_expect(g_regex_match_simple(pattern, help, G_REGEX_MULTILINE, 0),
                      "`%s %s` has lost %s", words[0], words[1], *flag);
        }
    }
}

TEST(release, cases_rules_and_loops_keep_their_names)
{
    expect_names("cases", "loopcheck list cases");
    expect_names("rules", "loopcheck list rules");
    expect_names("loops", "loopcheck list loops");
}

TEST(release, workloads_keep_their_names_and_parameters)
{
    expect_names("workloads", "loopbench list");
    g_autoptr(GPtrArray) rows = released("workloads");
    for (guint i = 0; i < rows->len; i++) {
        char **words = rows->pdata[i];
        if (words[1] == NULL)
            continue;
        const char *entry = run("loopbench list --workload %s", words[0]).out;
        for (char **parameter = words + 1; *parameter != NULL; parameter++)
            cr_expect(strstr(entry, keep(g_strdup_printf("--set %s=", *parameter))),
                      "%s has lost its parameter %s", words[0], *parameter);
    }
}

TEST(release, every_path_is_still_installed)
{
    expect_names("paths", "tr ' ' '\\n' <" FROZEN "/installed");
}

TEST(bee0cd0, results_files_open_whole)
{
    output_of("loopbench report \"$RELEASE\"/bee0cd0/files/{conformance,bench}.json --out report");
    const char *page = get_file("report/report.html");
    static const char *const parts[] = {
        "1.44.2",
        "4.33",
        "pending-runs-its-whole-snapshot",
        "hang-up-wakes-a-reader",
        "which was started first, and whose delay counts as the same",
        "UV_RUN_DEFAULT with a uv_idle_t",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(page, parts[i]);
}

/* Columns may be added at the end. */
RELEASE_TEST(each_exported_row_is_still_there)
{
    output_of("columns=$(head -1 " FILES "/bench.csv | tr , '\\n' | wc -l); "
              "loopbench export " FILES "/bench.json | cut -d, -f1-$columns >today.csv");
    cr_assert_str_empty(run("grep -vxFf today.csv " FILES "/bench.csv").out);
}

TEST(bee0cd0, a_deviations_file_still_excuses_its_failures)
{
#define TEST_TINYPOLL                                                                              \
    "loopcheck test --loop tinypoll --profile node --case timers/zero-counts-as-one"
    assert_status(run(TEST_TINYPOLL), 1);
    assert_contains(output_of(TEST_TINYPOLL " --known \"$RELEASE/bee0cd0/files/known.json\""),
                    "Recorded at version 1");
}

TEST(bee0cd0, the_scenario_language_still_means_the_same)
{
    assert_contains(
        output_of("loopcheck run \"$RELEASE/bee0cd0/files/language.loop\" --loop phaseloop"),
        "2x  main once tick micro pending immediate close held worked");
}

#define SECOND_FILES "\"$RELEASE\"/e2130b3/files"

TEST(e2130b3, results_files_open_whole)
{
    output_of("loopbench report " SECOND_FILES "/{conformance,bench}.json --out report");
    const char *page = get_file("report/report.html");
    static const char *const parts[] = {
        "2.1.12-stable",
        "reset-after-data-is-an-error",
        "a hang-up is reported as UV_EOF",
        "stream-echo",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(page, parts[i]);
}

/* On the real clock, chance decides which of Node's rules tinypoll breaks in a few of these. */
TEST(e2130b3, a_deviations_file_still_excuses_its_failures)
{
    assert_contains(output_of("loopcheck test --loop tinypoll --profile node --clock simulated "
                              "--known " SECOND_FILES "/known.json "
                              "$(jq -r '.deviations[] | \"--case=\" + .case' " SECOND_FILES
                              "/known.json)"),
                    "17 known, 0 unexpected");
    output_of("loopcheck test --loop libev --case unwatched-child-is-left-alone "
              "--known " SECOND_FILES "/known.json");
}

#define SECOND_ORDER "1x  held watched pipe-ended read signalled exited exiting\n"

TEST(e2130b3, the_scenario_language_still_means_the_same)
{
    assert_contains(output_of("loopcheck run " SECOND_FILES "/language.loop --loop phaseloop"),
                    SECOND_ORDER);
}

/* The driver replays what the release's own driver said on Node 24. */
TEST(e2130b3, a_driver_gets_the_same_plan_and_its_history_still_passes)
{
    put_file("driver.sh", "if [ $1 = describe ]; then cat " SECOND_FILES "/driver-description.txt\n"
                          "else cat $3 >plan; cat " SECOND_FILES "/driver-history.txt; fi >$2\n");
    const char *out =
        output_of("loopcheck run " SECOND_FILES "/language.loop --loop 'exec:sh driver.sh'");
    assert_contains(out, "(node 24.16.0, profile node): pass");
    assert_contains(out, SECOND_ORDER);
    output_of("diff plan " SECOND_FILES "/driver-plan.txt");
}
