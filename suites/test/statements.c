/* The checker on watchers, children, before-exit hooks and measures. A driver replays each history.
 */
#include "suites/test/support.h"

/* In `history`, each line is an event with its time in milliseconds, and `;` ends a line. */
static const char *judge(const char *scenario, const char *history)
{
    put_file("s.loop", scenario);
    put_file("history", history);
    put_file("d.sh",
             "exec >\"$2\"; [ \"$1\" = run ] || exec printf '%s\\n' 'protocol 1' 'name d' "
             "'version 1' 'profile node' 'native timeout io job signal stream child "
             "before-exit' 'statements watch within beyond on-time cpu-start cpu-under'\n"
             "tr ';' '\\n' <history | awk 'NF { $2 = sprintf(\"%.0f\", $2 * 1e6); print }'");
    return run("loopcheck run s.loop --loop 'exec:sh d.sh'").out;
}

#define SCRIPT(events) "begin 0 0 0; schedule 0 1 1;" events "end 0 0 0;"
#define CALL(value) "begin 5 1 1 " value "; end 5 1 1;"
#define TIMER(time, measure)                                                                       \
    SCRIPT("armed 0 1 1;")                                                                         \
    "begin " time " 1 1; measure " time " 1 2 " measure "; end " time " 1 "                        \
    "1;"
#define EXIT "exit 99 0 0"

TEST(statements, each_history_gets_its_rule)
{
    static const struct {
        const char *scenario, *history, *rule;
    } table[] = {
        {"w = watch { }; send w; hang-up w",
         SCRIPT("send 0 1 2; hang-up 0 1 3;") CALL("1") CALL("0") EXIT, NULL},
        {"w = watch { }; send w; hang-up w", SCRIPT("send 0 1 2; hang-up 0 1 3;") CALL("0") EXIT,
         "io-readiness"},
        {"w = watch { }; send w", SCRIPT("send 0 1 2;") CALL("1") EXIT, "io-readiness"},
        {"s = stream { }; send s; send s; hang-up s",
         SCRIPT("send 0 1 2; send 0 1 3; hang-up 0 1 4;") CALL("2") CALL("0") EXIT, NULL},
        {"s = stream { }; send s", SCRIPT("send 0 1 2;") CALL("2") EXIT, "stream-bytes"},
        {"s = stream { }", SCRIPT("") CALL("0") EXIT, "stream-end"},
        {"s = stream { }; hang-up s", SCRIPT("hang-up 0 1 2;") CALL("0") CALL("0") EXIT,
         "stream-end"},
        {"s = stream { }; send s; clear s", SCRIPT("send 0 1 2; clear 0 1 3;") CALL("1") EXIT,
         "stream-close"},
        {"s = signal { }", SCRIPT("") CALL("1") EXIT, "signal-delivery"},
        {"s = signal { }; send s; clear s", SCRIPT("send 0 1 2; clear 0 1 3;") CALL("1") EXIT,
         "signal-stop"},
        {"child 3 { }", SCRIPT("") CALL("3") EXIT, NULL},
        {"child 3 { }", SCRIPT("") CALL("4") EXIT, "child-exit"},
        {"child 3 { }", SCRIPT("") CALL("3") CALL("3") EXIT, "child-exit"},
        {"child 3 { }", SCRIPT("") EXIT, "child-exit"},
        {"before-exit { }", SCRIPT("") CALL("0") EXIT, NULL},
        {"before-exit { }", SCRIPT("") EXIT, "before-exit"},
        {"before-exit { }; child 0 { }",
         SCRIPT("schedule 0 2 2;") CALL("0") "begin 6 2 2; end 6 2 2;" EXIT, "before-exit"},
        {"timeout 5 { within 9 }", TIMER("8", "0") EXIT, NULL},
        {"timeout 5 { within 9 }", TIMER("10", "0") EXIT, "no-stall"},
        {"rules fresh-sleep\ntimeout 5 { within 9 }", TIMER("10", "0") EXIT, "fresh-sleep"},
        {"timeout 5 { beyond 9 }", TIMER("10", "0") EXIT, NULL},
        {"timeout 5 { beyond 9 }", TIMER("8", "0") EXIT, "never-early"},
        {"timeout 5 { cpu-under 1 }", TIMER("5", "900000") EXIT, NULL},
        {"timeout 5 { cpu-under 1 }", TIMER("5", "1100000") EXIT, "sleeps-when-idle"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const char *out = judge(table[i].scenario, table[i].history);
        const char *wanted = table[i].rule != NULL
                                 ? keep(g_strdup_printf("rule:     %s (", table[i].rule))
                                 : "node): pass\n";
        cr_expect(strstr(out, wanted) != NULL, "row %zu lacks \"%s\":\n%s", i, wanted, out);
    }
}

TEST(statements, a_job_is_starved_only_after_many_callbacks_and_two_seconds)
{
    static const struct {
        unsigned calls;
        double step;
        bool is_starved;
    } table[] = {{11000, 0.2, true}, {11000, 0.1, false}, {9000, 1, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_autoptr(GString) history = g_string_new(SCRIPT("send 0 1 3; schedule 0 2 4;"));
        for (unsigned call = 0; call < table[i].calls; call++) {
            const double time = call * table[i].step;
            g_string_append_printf(history, "begin %f 1 1 1; send %f 1 2; end %f 1 1;", time, time,
                                   time);
        }
        g_string_append(history, "begin 9999 2 4; clear 9999 1 5; end 9999 2 4; exit 9999 0 0");
        const char *out = judge("w = watch { send w }; send w; work { clear w }", history->str);
        assert_contains(out, table[i].is_starved ? "no-starvation" : "node): pass\n");
    }
}

TEST(statements, a_new_keyword_is_still_a_label_and_a_name)
{
    struct ran ran = run("echo 'signal = timeout 1 child; clear signal; watch = timeout 1 stream\n"
                         "def send { log within }; call send\nfresh-clock = tick before-exit' | "
                         "loopcheck run - --loop phaseloop");
    assert_status(ran, 0);
    assert_contains(ran.out, "1x  within before-exit stream\n");
}

TEST(statements, a_name_of_the_wrong_kind_and_a_fifth_signal_are_refused)
{
    assert_contains(
        run("echo 's = signal a; hang-up s' | loopcheck run -").err,
        "expected the name of a watcher, a stream or a child, but 's' names a 'signal'");
    assert_contains(run("echo 'child 256 a' | loopcheck run -").err, "from 0 to 255");
    struct ran ran = run("echo 'repeat 5 { signal a }' | loopcheck run - --loop phaseloop");
    assert_status(ran, 3);
    assert_contains(ran.out, "the limit of 4 signals");
}

TEST(statements, run_and_js_take_a_built_in_case_by_name)
{
    assert_status(run("loopcheck run io/hang-up-wakes-a-reader --loop phaseloop --trace"), 0);
    assert_status(run("loopcheck run ordering/hooks-surround-poll --loop phaseloop --trace"), 0);
    assert_contains(run("loopcheck js io/hang-up-wakes-a-reader").out, "statement watch-pipe");
    assert_contains(run("loopcheck js io/high-descriptor-number").err, "is a probe");
}
