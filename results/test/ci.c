/* loopcheck-ci, on a repository with a loop of a user's own. */
#include "adapters/harness/test/support.h"

#define CHECK "loopcheck-ci check --build 'make -s -C mine' --loop mine/mine.so "
/* Few enough cases to be quick, and some of them have timers. */
#define SHARD "--shard 1/16 "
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
    assert_contains(page, "## Speed");
    cr_assert_str_eq(run("cat clone/loopcheck-results/test-?.xml | grep -c '<testcase'").out,
                     run("loopcheck list cases | wc -l").out);
    cr_assert_str_eq(run("git -C clone worktree list | wc -l").out, "1\n");

    ran = run("cd clone; rm loopcheck-results/*-2.*; loopcheck-ci merge");
    assert_status(ran, 3);
    assert_contains(get_file("clone/loopcheck-results/summary.md"), "Shard 2/2 is missing.");
}

TEST(ci, a_case_that_got_worse_fails_even_if_it_is_listed_as_known)
{
    start_repository();
    put_file("repo/known.json", "{\"format\": 1, \"deviations\": "
                                "[{\"loop\": \"mine\", \"case\": \"*\", \"reason\": \"all\"}]}");
    assert_status(run("cd repo;" EARLY ";" CHECK SHARD), 1);
    assert_status(run("cd repo;" CHECK SHARD "--known known.json"), 0);
    struct ran ran = run("cd repo/mine; loopcheck-ci check --build make --loop mine.so " SHARD
                         "--known ../known.json --base HEAD --workloads none");
    assert_status(ran, 1);
    run("cd repo/mine; loopcheck-ci merge");
    const char *summary = get_file("repo/mine/loopcheck-results/summary.md");
    assert_contains(summary, "\n    worse: ");
    assert_lacks(summary, "## Speed");
}

TEST(ci, a_slowdown_fails_the_check)
{
    start_repository();
    struct ran ran = run("cd repo;" SLOW ";" CHECK SHARD "--base main --workloads turn");
    assert_status(ran, 1);
    assert_contains(ran.out, "0 worse");
    assert_contains(ran.out, "on new: slower");
}

TEST(ci, the_change_that_adds_the_adapter_passes_and_a_base_that_is_not_there_does_not)
{
    start_repository();
    struct ran ran = run("cd repo;" CHECK SHARD "--base HEAD~");
    assert_status(ran, 0);
    assert_contains(ran.out, "Nothing was compared, as the base does not build mine/mine.so");
    ran = run("cd repo;" CHECK SHARD "--base none");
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
