/* The generator, the shrinker, and `loopcheck fuzz` on sound and broken loops. */
#include "suites/fuzz/generate.h"
#include "suites/fuzz/prune.h"
#include "suites/fuzz/shrink.h"
#include "suites/test/histories.h"
#include "suites/test/support.h"

#define EVERYTHING                                                                                 \
    (&(struct generator_limits){.available = ~(capabilities)0, .features = ALL_FEATURES})

TEST(fuzz, an_interrupted_run_has_printed_its_seed_and_saved_its_findings)
{
    const struct ran ran =
        run("export BROKEN_LOOP=swaps_immediates; : >out\n"
            "loopcheck fuzz --programs 1000000000 --loop $BUILD/test/broken.so >out &\n"
            "until grep -q 'is kept in' out; do sleep 0.01; done; kill $!; wait; head -n 1 out\n"
            "loopcheck test findings --loop $BUILD/test/broken.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "with seed ");
}

TEST(fuzz, a_seed_repeats_its_programs)
{
    const char *first = run("loopcheck fuzz --loop phaseloop --seed 7 --programs 50 --print").out;
    const char *again = run("loopcheck fuzz --loop phaseloop --seed 7 --programs 50 --print").out;
    cr_assert_str_eq(first, again);
    assert_contains(first, "# program 50 of seed 7");
    cr_assert_str_neq(keep(generate_program(7, 1, EVERYTHING)),
                      keep(generate_program(8, 1, EVERYTHING)));
}

TEST(fuzz, programs_cover_the_language_and_keep_to_the_capabilities)
{
    const capabilities few = NEEDS(TIMEOUT) | NEEDS(IO);
    unsigned seen[OP_COUNT] = {0};
    for (uint32_t i = 1; i <= 6000; i++) {
        g_autofree char *source = generate_program(
            1, i,
            i % 2 == 0 ? EVERYTHING
                       : &(struct generator_limits){.available = few, .features = ALL_FEATURES});
        struct program *program = program_parse("", source, NULL);
        cr_assert_not_null(program, "%s", source);
        cr_assert(i % 2 == 0 || (program_needs(program) & ~few) == 0, "%s", source);
        for (enum op op = 0; op < OP_SCRIPT; op++)
            seen[op] += program_count(program, op);
        program_free(program);
    }
    static const char *const left_out[] = {
        "timeout-longest", "release-all", "pool-env", "send-later", "signal",           "exit",
        "await",           "interrupt",   "settle",   "other-loop", "work-on-own-loop", NULL};
    for (enum op op = 0; op < OP_SCRIPT; op++)
        if (!op_has(op, MEASURES) && !g_strv_contains(left_out, syntax[op].keyword))
            cr_expect_gt(seen[op], 0, "no program has %s", syntax[op].keyword);
}

static bool has_close_and_pending(const char *source, void *unused)
{
    return strstr(source, "close") != NULL && strstr(source, "pending") != NULL;
}

TEST(fuzz, shrinking_leaves_only_what_shows_the_fault)
{
    unsigned tried = 0;
    for (uint32_t i = 1; i <= 60; i++) {
        g_autofree char *source = generate_program(2, i, EVERYTHING);
        if (!has_close_and_pending(source, NULL))
            continue;
        g_autofree char *small = shrink(source, has_close_and_pending, NULL);
        struct program *program = program_parse("", small, NULL);
        cr_expect(has_close_and_pending(small, NULL) && written_statements(program) <= 3, "%s",
                  small);
        program_free(program);
        tried++;
    }
    cr_assert_gt(tried, 10);
}

TEST(fuzz, sound_loops_give_no_new_finding)
{
    struct ran ran = run("loopcheck fuzz --seed 1 --programs 300 --loop phaseloop --loop libuv "
                         "--loop libev --loop libevent");
    assert_status(ran, 0);
    assert_contains(ran.out, CAN_STEP_THREADS ? "profile node, seed 1: 300 programs"
                                              : "profile node, seed 1: 29");
}

TEST(fuzz, a_finding_is_a_small_file_that_shows_the_fault_again)
{
    g_setenv("BROKEN_LOOP", "closes_oldest_first", TRUE);
    struct ran ran = run("loopcheck fuzz --loop $BUILD/test/broken.so --seed 1 --programs 100");
    assert_status(ran, 1);
    assert_contains(ran.out, "findings: 1 new");
    assert_lacks(ran.out, "Shrinking stopped");
    struct program *program = program_parse("", get_file("findings/close-order.loop"), NULL);
    cr_assert_leq(written_statements(program), 3);
    program_free(program);

    struct ran broken = run("loopcheck run findings/close-order.loop --loop $BUILD/test/broken.so");
    assert_status(broken, 1);
    struct ran sound = run("loopcheck run findings/close-order.loop --loop phaseloop");
    assert_status(sound, 0);
}

TEST(fuzz, says_when_shrinking_ran_out_of_time)
{
    g_setenv("BROKEN_LOOP", "closes_oldest_first", TRUE);
    struct ran ran =
        run("loopcheck fuzz --loop $BUILD/test/broken.so --seed 1 --programs 100 --shrink-time 0");
    assert_status(ran, 1);
    assert_contains(ran.out, "Shrinking stopped after 0 s");
    struct program *program = program_parse("", get_file("findings/close-order.loop"), NULL);
    cr_assert_gt(written_statements(program), 3);
    program_free(program);
}

TEST(fuzz, a_known_deviation_hides_no_other_fault)
{
    put_file("known.json", "{\"format\": 1, \"deviations\": [{\"loop\": \"halves_delays\", "
                           "\"case\": \"fuzz/never-early\", \"reason\": \"It hurries.\"}]}");
    struct ran ran = run("BROKEN_LOOP=halves_delays loopcheck fuzz --known known.json "
                         "--loop $BUILD/test/broken.so --seed 1 --programs 150");
    assert_status(ran, 1);
    assert_contains(ran.out, "fuzz/never-early (known)");
    assert_contains(ran.out, "fuzz/timer-refresh:");
}

/* The history is that of a loop which runs both timers before the checkpoint of the first. */
TEST(fuzz, pruning_leaves_what_the_history_needs)
{
    const char *source = "def d { immediate { } }\ntick { call d }\n"
                         "timeout 1 { log a; micro { } }\nt = timeout 1 { }\nfirst 0 { clear t }";
    static const struct line_of_history lines[] = {
        {0, 0, 0, EVENT_BEGIN},        {0, 1, 3, EVENT_SCHEDULE},  {0, 2, 5, EVENT_SCHEDULE},
        {0, 2, 5, EVENT_ARMED},        {0, 3, 8, EVENT_SCHEDULE},  {0, 3, 8, EVENT_ARMED},
        {0, 0, 0, EVENT_END},          {0, 1, 3, EVENT_BEGIN},     {0, 4, 2, EVENT_SCHEDULE},
        {0, 1, 3, EVENT_END},          {LC_MS, 2, 5, EVENT_BEGIN}, {LC_MS, 2, 6, EVENT_LOG},
        {LC_MS, 5, 7, EVENT_SCHEDULE}, {LC_MS, 2, 5, EVENT_END},   {LC_MS, 3, 8, EVENT_BEGIN},
        {LC_MS, 3, 8, EVENT_END},
    };
    struct program *program = program_parse("", source, NULL);
    g_autoptr(GArray) events = history_from(program, lines, G_N_ELEMENTS(lines));
    program_free(program);
    const char *rule = "checkpoint-after-callback";
    g_autofree char *pruned =
        prune_by_history(source, history_of(events), (struct facts){0}, rule, rule);
    cr_assert_str_eq(pruned, "timeout 1 { micro { } }\nt = timeout 1 { }\n");
}

TEST(fuzz, a_refreshed_timer_that_runs_at_once_has_one_pattern_whether_early_or_not)
{
    struct program *program =
        program_parse("", "timeout 1 { io { }; tick { refresh t } }\nt = timeout 1 { }", NULL);
    static const struct line_of_history lines[] = {
        {0, 0, 0, EVENT_BEGIN},
        {0, 1, 1, EVENT_SCHEDULE},
        {0, 1, 1, EVENT_ARMED},
        {0, 2, 5, EVENT_SCHEDULE},
        {0, 2, 5, EVENT_ARMED},
        {0, 0, 0, EVENT_END},
        {5 * LC_MS, 1, 1, EVENT_BEGIN},
        {5 * LC_MS, 3, 2, EVENT_SCHEDULE},
        {5 * LC_MS, 4, 3, EVENT_SCHEDULE},
        {5 * LC_MS, 1, 1, EVENT_END},
        {6 * LC_MS, 4, 3, EVENT_BEGIN},
        {6 * LC_MS, 2, 4, EVENT_REFRESH},
        {6 * LC_MS, 2, 4, EVENT_ARMED},
        {6 * LC_MS, 4, 3, EVENT_END},
        {20 * LC_MS, 2, 5, EVENT_BEGIN},
        {20 * LC_MS, 2, 5, EVENT_END},
    };
    g_autoptr(GArray) events = history_from(program, lines, G_N_ELEMENTS(lines));
    struct judgement judgement = check_history(program, history_of(events), (struct facts){0});
    cr_assert_gt(judgement.findings->len, 0);
    const struct finding *first = &g_array_index(judgement.findings, struct finding, 0);
    cr_assert_str_eq(first->rule->id, "phase-snapshot");
    cr_assert_str_eq(first->pattern, "refreshed-in-the-checkpoint-before");
    judgement_clear(&judgement);
    program_free(program);
}
