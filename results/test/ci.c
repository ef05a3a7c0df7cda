/* loopcheck-ci, on a repository with a loop of a user's own. */
#include "adapters/harness/common/files.h"
#include "adapters/harness/test/support.h"

#define CHECK "loopcheck-ci check --build 'make -s -C mine' --loop mine/mine.so "
#define FEW_CASES "--exclude '*/[!e]*' "
#define TIMER_CASES "--exclude '[!t]*/* */[!e]*' "
#define EARLY "sed -i 's/timer, delay, on/timer, 0, on/' mine/mine.c"
#define SLOW                                                                                       \
    "sed -i 's/int error = tiny_turn/for (volatile int i = 0; i < 20000; i++) {} &/' mine/mine.c"

static void start_repository(void)
{
    static const char *const unset[] = {"MAKEFLAGS", "CFLAGS", "GIT_DIR", "GIT_INDEX_FILE"};
    for (size_t i = 0; i < G_N_ELEMENTS(unset); i++)
        g_unsetenv(unset[i]);
    put_file("config", "[user]\nname = test\nemail = test@localhost\n[init]\ndefaultBranch = main");
    g_setenv("GIT_CONFIG_GLOBAL", run("echo -n \"$PWD/config\"").out, TRUE);
    assert_status(
        run("set -e; git init -q repo; cd repo; git commit -qm empty --allow-empty\n"
            "loopcheck new mine; sed -i '/^LOOPCHECK_PREFIX/s/=.*/= none/' mine/Makefile\n"
            "git add .; git commit -qm loop"),
        0);
}

TEST(ci, shards_of_a_shallow_clone_merge_into_one_summary)
{
    start_repository();
    struct ran ran =
        run("set -e; base=$(git -C repo rev-parse HEAD)\n"
            "git -C repo commit -qm harmless --allow-empty\n"
            "git clone -q --depth 1 \"file://$PWD/repo\" clone; cd clone\n" CHECK
            "--base $base --workloads turn --threshold 500 --shard 1/2 --known ''\n" CHECK
            "--shard=2/2\n"
            "echo before >../page; loopcheck-ci merge --summary ../page");
    assert_status(ran, 0);
    const char *page = get_file("page");
    assert_contains(page, "before\n**loopcheck passed.**");
    assert_contains(page, "0 worse, 0 better");
    assert_contains(page, "Speed was not measured, since the two builds have the same code.");
    assert_lacks(page, "](report.html");
    assert_contains(get_file("clone/loopcheck-results/summary.md"), "[new](report.html#loop-new)");
    run("cd clone; loopcheck-ci merge --summary ../page --report-url 'https://example.org/r?a&b'");
    assert_contains(get_file("page"), "[new](https://example.org/r?a&b#loop-new)");
    cr_assert_str_eq(run("cat clone/loopcheck-results/test-?.xml | grep -c '<testcase'").out,
                     run("loopcheck list cases | wc -l").out);
    cr_assert_str_eq(run("git -C clone worktree list | wc -l").out, "1\n");

    ran = run("cd clone; rm loopcheck-results/*-2.*; loopcheck-ci merge");
    assert_status(ran, 3);
    assert_contains(get_file("clone/loopcheck-results/summary.md"), "Shard 2/2 is missing.");
}

TEST(ci, the_action_can_use_a_checkout_that_another_user_owns)
{
    start_repository();
    g_setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", TRUE);
    assert_contains(run("git -C repo status").err, "dubious ownership");
    put_file("action.yml", files_built_in(".github/actions/loopcheck/action.yml"));
    assert_status(run("sed -n '/name: Let git use/,/^$/s/^        //p' action.yml >step\n"
                      "GITHUB_WORKSPACE=$PWD/repo bash -e step && git -C repo status"),
                  0);
}

TEST(ci, a_case_that_got_worse_fails_until_it_is_listed_as_known)
{
    start_repository();
    put_file("repo/known.json", "{\"format\": 1, \"deviations\": [{\"loop\": \"mine\", "
                                "\"case\": \"*\", \"reason\": \"on purpose\"}]}");
    assert_status(run("cd repo;" EARLY ";" CHECK TIMER_CASES "--base HEAD --workloads none"), 1);
    assert_status(run("cd repo; loopcheck-ci merge"), 1);
    const char *summary = get_file("repo/loopcheck-results/summary.md");
    assert_contains(summary, "Some cases got worse.");
    assert_contains(summary, "| worse: pass → differs |");
    assert_lacks(summary, "Comparisons of speed");
    assert_contains(get_file("repo/loopcheck-results/report.html"), "worse: pass → differs");
    cr_assert_str_eq(run("jq -r '.base_commit, .machine.project_commit, .changes[0].before' "
                         "repo/loopcheck-results/comparison.json")
                         .out,
                     run("git -C repo rev-parse HEAD HEAD; echo pass").out);

    const struct ran ran =
        run("cd repo/mine; loopcheck-ci check --build make --loop mine.so " TIMER_CASES
            "--known ../known.json --base HEAD --workloads none");
    assert_status(ran, 0);
    run("cd repo/mine; loopcheck-ci merge");
    assert_contains(get_file("repo/mine/loopcheck-results/summary.md"),
                    "| accepted: pass → differs | on purpose |");
}

TEST(ci, a_slowdown_fails_the_check_unless_it_is_accepted)
{
    start_repository();
    struct ran ran = run("cd repo;" SLOW ";" CHECK FEW_CASES
                         "--base main --workloads turn --size 3 --set event-every=7 --jobs 1");
    assert_status(ran, 1);
    assert_status(run("cd repo; loopcheck-ci merge"), 1);
    const char *summary = get_file("repo/loopcheck-results/summary.md");
    assert_contains(summary, "**loopcheck found a problem.**\nA workload got slower.");
    assert_contains(run("head -n 6 repo/loopcheck-results/summary.md").out,
                    "- **slower**: [turn, size 3, event-every=7]");
    assert_lacks(summary, "Comparing");
    cr_assert_str_eq(
        run("jq -r '.comparisons[].verdict' repo/loopcheck-results/comparison.json").out,
        "slower\n");

    ran = run("cd repo;" CHECK FEW_CASES "--base main --workloads turn --warn-only turn");
    assert_status(ran, 0);

    assert_status(
        run("cd repo; sed -i 's/\"slower\"/\"inconclusive\"/' loopcheck-results/speed-1.json;"
            "loopcheck-ci merge"),
        0);
    cr_assert(g_str_has_prefix(
        get_file("repo/loopcheck-results/summary.md"),
        "**loopcheck found no problem, but could not establish speed in 1 of 1 comparisons.**"));
}

#define FUZZ CHECK "--exclude '*/[!e]* */e[!m]*' --workloads none --base HEAD --fuzz 1"

TEST(ci, fuzzing_fails_only_for_a_finding_that_the_base_does_not_have)
{
    start_repository();
    assert_status(run("cd repo;" EARLY ";" FUZZ), 1);
    run("cd repo; loopcheck-ci merge");
    assert_contains(get_file("repo/loopcheck-results/summary.md"),
                    "never-early, as the case fuzz/");

    const struct ran ran = run("cd repo; git commit -qam early;" FUZZ);
    assert_status(ran, 0);
    assert_contains(ran.out, "(also on the base)");
}

TEST(ci, a_build_for_coverage_lists_the_changed_lines_that_never_ran)
{
    start_repository();
    put_file(
        "change",
        "s/^    int error = tiny_turn/    if (loop == NULL) {\\n        __builtin_puts(\"a\");\\n"
        "        __builtin_puts(\"b\");\\n    }\\n    __asm__(\"nop\");\\n&/");
    const struct ran ran = run("cd repo; sed -i -f ../change mine/mine.c;" CHECK FEW_CASES
                               "--base HEAD --workloads turn --threshold 900 "
                               "--coverage-build \"make -sB -C mine CFLAGS='-O0 -g "
                               "-fsanitize-coverage=trace-pc'\"; loopcheck-ci merge");
    assert_status(ran, 0);
    const char *lines = run("cd repo; a=$(grep -n 'puts(\"a' mine/mine.c | cut -d: -f1);"
                            "echo -n \"workload ran:\n      mine/mine.c:$a-$((a + 2))\n\n\"")
                            .out;
    assert_contains(get_file("repo/loopcheck-results/summary.md"), lines);
}

/* A command that must fail says so in its comment. */
TEST(manual, the_walk_from_a_new_adapter_to_a_gate_works_as_written)
{
    start_repository();
    put_file("manual", files_built_in("adapters/README.md"));
    g_auto(GStrv) commands = g_strsplit(run("mkdir walk; sed -n '/^## A walk/,/^## [^A]/p' manual "
                                            "| sed -n '/^```sh/,/^```$/{/```/!p}'")
                                            .out,
                                        "\n", 0);
    cr_assert_geq(g_strv_length(commands), 10);
    for (char **command = commands; *command != NULL; command++) {
        const struct ran ran = run("cd walk; %s", **command != '\0' ? *command : "true");
        assert_status(ran, strstr(*command, "# exits with 1") != NULL);
    }
    assert_contains(get_file("walk/loopcheck-results/summary.md"), "worse: pass → fail");
}

/* Clones a commit of `repo` as shallowly as a CI service does. Returns the base that was chosen. */
static const char *base_chosen_for(const char *branch)
{
    const struct ran ran =
        run("set -e; rm -rf clone; git clone -q --depth 1 -b %s \"file://$PWD/repo\" clone; cd "
            "clone\n" CHECK FEW_CASES "--target main --workloads none >&2; loopcheck-ci merge >&2\n"
            "git -C ../repo log -1 --format=%%s $(jq -r .base_commit "
            "loopcheck-results/comparison.json)",
            branch);
    assert_status(ran, 0);
    return ran.out;
}

TEST(ci, the_base_is_what_the_checkout_contains_of_its_target)
{
    start_repository();
    assert_status(
        run("set -e; cd repo; git switch -qc change; git commit -qm change --allow-empty\n"
            "git switch -q main; git commit -qm moved --allow-empty\n"
            "git switch -qc merged; git merge -qm merge change; git switch -q main"),
        0);
    cr_assert_str_eq(base_chosen_for("merged"), "moved\n");
    run("git -C repo commit -qm 'moved again' --allow-empty");
    cr_assert_str_eq(base_chosen_for("merged"), "moved\n");
    cr_assert_str_eq(base_chosen_for("change"), "loop\n");
}

TEST(ci, history_gains_each_run_once_and_gives_the_trend)
{
    start_repository();
    const struct ran ran =
        run("set -e; cd repo;" CHECK FEW_CASES "--workloads turn\n"
            "for again in 1 2; do loopcheck-ci merge --history past; done; test $(ls past | wc -l) "
            "= 1\n"
            "jq '.machine.date = \"2026-01-01\"' past/*.json >old; mv old past/old.json\n"
            "loopcheck-ci merge --history past; cd loopcheck-results/charts; ls trend-*.svg");
    assert_status(ran, 0);
    assert_contains(ran.out, "trend-cases.svg\ntrend-turn.svg\n");
}

TEST(ci, takes_a_driver_and_leaves_out_cases)
{
    start_repository();
    const struct ran ran =
        run("set -e; cd repo; loopcheck new py --lang python; git add .; git commit -qm driver\n"
            "loopcheck-ci check --build true --loop 'exec:python3 py/driver.py' --base HEAD "
            "--exclude '[!t]*/* timers/[!z]*' --exclude '*/*[!e]'; loopcheck-ci merge");
    assert_status(ran, 0);
    assert_contains(get_file("repo/loopcheck-results/summary.md"),
                    "Cases against base: 0 worse, 0 better.");
    assert_contains(get_file("repo/loopcheck-results/summary.md"), "1 case ran on 1 loop.");
}

TEST(ci, the_change_that_adds_the_adapter_passes_and_a_base_that_is_not_there_does_not)
{
    start_repository();
    struct ran ran = run("cd repo;" CHECK FEW_CASES "--base HEAD~");
    assert_status(ran, 0);
    assert_contains(ran.out, "Nothing was compared, as the base does not build mine/mine.so");
    ran = run("cd repo;" CHECK FEW_CASES "--base none");
    assert_status(ran, 3);
    assert_contains(ran.out, "The base none could not be checked out");
}

TEST(ci, a_failure_reaches_the_summary_and_the_status_of_the_merge)
{
    assert_status(run("loopcheck-ci merge"), 3);
    assert_status(run("loopcheck-ci check --build false --loop a.so"), 3);
    assert_status(run("loopcheck-ci merge"), 3);
    assert_contains(get_file("loopcheck-results/summary.md"), "The build failed.");
    assert_status(run("loopcheck-ci check --build true --loop '<b>.so'"), 2);
    assert_status(run("loopcheck-ci merge"), 2);
    assert_contains(get_file("loopcheck-results/summary.md"),
                    "\n    loopcheck: cannot load ./<b>.so");

    assert_contains(run("loopcheck-ci check --build true --loop /a.so").err, "a relative path");
    assert_contains(run("loopcheck-ci check --bild true").err, "unknown option --bild");
    assert_contains(run("loopcheck-ci check --loop").err, "--loop needs a value");
}
