/* Scenario files: as people save and type them, with mistakes, and past the limits. */
#include "spec/lang/program.h"
#include "suites/test/support.h"

/* All that the parser took from a text. */
static const char *meaning_of(const char *text)
{
    GError *error = NULL;
    struct program *program = program_parse("f", text, &error);
    cr_assert_not_null(program, "%s in:\n%.400s", error->message, text);
    g_ptr_array_add(program->rules, NULL);
    g_ptr_array_add(program->expected, NULL);
    const char *meaning =
        keep(g_strdup_printf("%s|%s|%s|%u|%s", program->title != NULL ? program->title : "",
                             keep(g_strjoinv(",", (char **)program->rules->pdata)),
                             keep(g_strjoinv(",", (char **)program->expected->pdata)),
                             program->times, keep(program_print(program))));
    program_free(program);
    return meaning;
}

static const char *refusal_of(const char *text)
{
    g_autoptr(GError) error = NULL;
    cr_assert_null(program_parse("f", text, &error), "this parses:\n%.400s", text);
    return keep(g_strdup(error->message));
}

static const char *replaced(const char *text, const char *from, const char *to)
{
    GString *copy = g_string_new(text);
    cr_assert_gt(g_string_replace(copy, from, to, 0), 0);
    return keep(g_string_free(copy, FALSE));
}

#define CLEAN                                                                                      \
    "title Café\n"                                                                                \
    "rules phase-order timer-order\n"                                                              \
    "t = timeout 10 never\n"                                                                       \
    "io { clear t; timeout 0.5 café; spin 3 }\n"                                                  \
    "expect café\n"

TEST(lang, the_way_a_file_is_typed_changes_nothing)
{
    static const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", " \n\n\t\n"},
        {"\n", " # a remark; }\n"},
        {" ", "\t"},
        {" ", "\u00A0"},
        {"title", "\uFEFFtitle"},
        {"expect café\n", "expect café"},
        {"title", "Title"},
        {"timeout", "TIMEOUT"},
        {"phase-order ", "Phase-Order, "},
        {"10", "10ms"},
        {"10", "10 ms"},
        {"spin 3", "spin 3 MS"},
        {"0.5", ".50"},
        {"é", "e\u0301"},
        {"expect café", "expect cafe\u0301"},
        {" = ", "="},
        {"io {", "io\n{"},
        {"never", "{ log never; }"},
    };
    cr_assert_str_eq(meaning_of(CLEAN), "Café|phase-order,timer-order|café|0|t = timeout 10 never\n"
                                        "io { clear t; timeout 0.5 café; spin 3 }\n");
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        cr_assert_str_eq(meaning_of(replaced(CLEAN, changes[i][0], changes[i][1])),
                         meaning_of(CLEAN), "with '%s'", changes[i][1]);
    cr_assert_str_eq(meaning_of("timeout 1 ms"), meaning_of("timeout 1 { log ms }"));
}

TEST(lang, a_mistake_gives_its_place_and_what_was_expected)
{
    static const char *const table[][3] = {
        {"log a\r\n\ttimeout x a", "f:2:10: expected milliseconds", "found 'x'"},
        {"log é; timeout -1 a", "f:1:16: expected milliseconds", "found '-1'"},
        {"timeout 1s a", "f:1:9: expected milliseconds", "found '1s'"},
        {"timeout 1,5 a", "f:1:9: expected milliseconds", "found '1,5'"},
        {"timeout 1000000000001 a", "f:1:9: expected milliseconds", "10^12"},
        {"repeat 1.5 a", "f:1:8: expected a whole number", "found '1.5'"},
        {"timout 1 a", "f:1:1: expected a statement", "did you mean 'timeout'?"},
        {"expect: a", "f:1:1: expected a statement", "did you mean 'expect'?"},
        {"\033[1mlog a", "f:1:1: expected a statement", "found '\\x1B[1mlog'"},
        {"io {\n log a\n", "f:3:1: expected '}' to close the '{' at 1:4", "the end of the file"},
        {"log a }", "f:1:7: expected a statement", "found '}'"},
        {"tick", "f:1:5: expected a body", "the end of the file"},
        {"tick log a", "f:1:10: expected ';'", "needs { }"},
        {"a = log b", "f:1:5: expected a statement that schedules", "found 'log'"},
        {"tick { def f {} }", "f:1:8: expected", "top level"},
        {"tick { expect a }", "f:1:8: expected", "a line of its own"},
        {"pool 4097", "f:1:6: expected a whole number from 1 to 4096", ""},
        {"inject ENOMEM at 0", "f:1:18: expected a whole number from 1 to 1000", ""},
        {"generate 5 stream", "f:1:12: expected one of queues", "found 'stream'"},
        {"generate 5\nlog a", "f:", "generate"},
        {"times 2\ntimes 3", "f:2:1: expected this setting only once", ""},
        {"log a\nclear t", "f:2:1: expected", "nothing assigns 't'"},
        {"t = tick a; clear t", "f:1:13: expected", "'t' names a 'tick'"},
        {"call f", "f:1:1: expected", "there is no def 'f'"},
        {"def f {}\ndef f {}", "f:2:1: expected", "has a def on line 1"},
        {"setTimeout(() => f(), 0);", "f:1:16: expected", "looks like JavaScript"},
        {"'use strict';\r\nconsole.log(1);", "f:1:1: expected", "looks like JavaScript"},
        {"title As setTimeout(f)\n# console.log(1)\nlog", "f:3:4: expected a label", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const char *message = refusal_of(table[i][0]);
        cr_assert(g_str_has_prefix(message, table[i][1]), "%s gave %s", table[i][0], message);
        assert_contains(message, table[i][2]);
    }
}

TEST(lang, a_file_is_utf8_with_or_without_a_mark)
{
    put_file("s.loop", CLEAN);
    const char *command = "| loopcheck run - --loop phaseloop";
    struct ran marked = run("(printf '\\xEF\\xBB\\xBF'; sed 's/$/\\r/' s.loop) %s", command);
    assert_status(marked, 0);
    assert_contains(marked.out, "1x  café\n");
    static const char *const encodings[] = {"UTF-16", "UTF-16BE", "LATIN1"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        struct ran ran = run("iconv -f UTF-8 -t %s s.loop %s", encodings[i], command);
        assert_status(ran, 2);
        assert_contains(ran.err, "UTF-16 or another encoding, save it as UTF-8");
    }
}

TEST(lang, what_cannot_be_meant_gets_a_warning)
{
    put_file("s.loop", "rules phase-ordr\nlog a\nexpect a\nexpect b\n");
    struct ran ran = run("loopcheck run s.loop --loop phaseloop");
    assert_contains(ran.err, "s.loop:4:8: 'b' is expected, but nothing logs it");
    assert_contains(ran.err, "there is no rule 'phase-ordr'");
    assert_contains(run(": >e.loop; loopcheck run e.loop --loop phaseloop").err,
                    "e.loop has no statement");
}

static const char *nested(unsigned depth)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < 2 * depth; i++)
        g_string_append(text, i < depth ? "tick {" : "}");
    return keep(g_string_free(text, FALSE));
}

TEST(limits, nesting_and_size_are_refused_just_past_their_limits)
{
    assert_contains(meaning_of(nested(NESTING_LIMIT)), "tick {");
    assert_contains(refusal_of(nested(NESTING_LIMIT + 1)), "nested past the limit of 200");
    assert_contains(refusal_of(nested(500000)), "nested past the limit of 200");

    const char *command = "| loopcheck run - --loop tinypoll";
    assert_status(run("yes '# a comment...' | head -c %d %s", SOURCE_LIMIT, command), 0);
    struct ran endless = run("yes '# a comment...' %s", command);
    assert_status(endless, 2);
    assert_contains(endless.err, "larger than the limit of 4 MiB");
    endless = run("loopcheck test --known /dev/zero");
    assert_status(endless, 2);
    assert_contains(endless.err, "larger than the limit of 16 MiB");
}

TEST(limits, a_word_of_a_million_accents_is_read)
{
    struct ran ran = run("{ printf 'log a'; yes '\u0301\u0323' | head -n 500000 | tr -d '\\n'; } | "
                         "(ulimit -t 20; loopcheck js - >/dev/null)");
    assert_status(ran, 0);
}

static void assert_stopped(const char *setup, const char *scenario, const char *message)
{
    struct ran ran =
        run("%s; echo '%s' | loopcheck run - --loop phaseloop --timeout 200", setup, scenario);
    assert_status(ran, 3);
    assert_contains(keep(g_strconcat(ran.out, ran.err, NULL)), message);
    assert_lacks(ran.out, "1x");
}

TEST(limits, a_run_past_one_is_an_error_and_never_a_shorter_output)
{
    assert_stopped(":", "def f { log a; call f }; call f", "limit of 100000 open calls");
    assert_stopped("ulimit -n 100", "repeat 200 { io a }", "Too many open files");
    assert_stopped(":", keep(g_strdup_printf("repeat 70000 %01000d", 0)), "limit of 64 MiB");
}

TEST(limits, a_scenario_that_never_ends_says_what_kept_the_loop_alive)
{
    put_file("a.loop", "log a\ninterval 5 {}");
    put_file("b.loop", "hold b");
    struct ran ran = run("loopcheck test . --loop phaseloop --timeout 3 --verbose");
    assert_status(ran, 1);
    assert_contains(ran.out, "`interval 5` (line 2) kept the loop alive");
    assert_contains(ran.out, "`hold b` (line 1) kept the loop alive, and was never released");
}

/* AddressSanitizer cannot start under `ulimit -v`, and would take long to fill a history. */
#ifndef __SANITIZE_ADDRESS__

TEST(limits, events_and_handles_are_bounded_within_one_and_a_half_gigabytes)
{
    const char *setup = "ulimit -v 1500000";
    assert_stopped(setup, "repeat 9000000000 a", "limit of 16777216 events");
    assert_stopped(setup, "repeat 9000000000 { timeout 1 a }", "limit of 2000000 handles");
}

TEST(limits, a_lack_of_memory_is_said_plainly)
{
    assert_stopped("ulimit -v 200000", "log a", "see `ulimit -v`");
    assert_stopped("ulimit -v 581000", "def f { tick { call f } }; call f", "memory");
    assert_stopped("ulimit -v 581000", keep(g_strdup_printf("repeat 60000 %01000d", 0)),
                   "out of memory");
}

TEST(limits, fewer_cases_run_at_once_where_address_space_is_short)
{
    assert_status(run("ulimit -v 1000000; loopcheck test --loop phaseloop --suite liveness"), 0);
}

#endif
