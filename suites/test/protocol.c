/* The driver protocol, with shell scripts as drivers. */
#include <sched.h>

#include "suites/test/support.h"

#define DESCRIPTION "protocol 1\\nname fake\\nversion 7\\nnative timeout exit\\n"
#define BEGUN "begin 10 0 0\\n"
#define WHOLE BEGUN "log 20 0 1\\nend 30 0 0\\nexit 40 0 0\\n"

/* Each argument is shell code, whose standard output goes to OUTPUT. */
static void put_driver(const char *describe, const char *on_run)
{
    put_file("d.sh", keep(g_strdup_printf("exec >\"$2\"\nif [ \"$1\" = describe ]; then %s\n"
                                          "else %s\nfi\n",
                                          describe, on_run)));
}

static struct ran run_with(const char *describe, const char *on_run)
{
    put_driver(describe, on_run);
    return run("echo 'log a' | loopcheck run - --loop 'exec:sh d.sh' --timeout 1");
}

TEST(protocol, gives_the_plan_and_takes_the_history_of_the_reference_page)
{
    put_driver("printf '" DESCRIPTION "'",
               "cat \"$3\" >plan; printf 'begin 1000 0 0\\nschedule 1200 1 1\\narmed 1900 1 1\\n"
               "clear 2000 1 3\\nend 2500 0 0\\nexit 3000 0 0\\n'");
    struct ran ran = run("echo 't = timeout 5 { log a }; clear t' | "
                         "loopcheck run - --loop 'mine=exec:env A=b@c sh \"d.sh\"'");
    assert_status(ran, 0);
    assert_contains(ran.out, "mine (fake 7, profile core): pass");
    cr_assert_str_eq(get_file("plan"), "protocol 1\nstatement script 4 0\n"
                                       "statement timeout 3 5000000 t\nstatement log 3 0 a\n"
                                       "statement clear 4 0 t\n");
}

TEST(protocol, judges_a_timer_by_the_declared_resolution)
{
    static const char *const early = "printf '" BEGUN "schedule 20 1 1\\narmed 30 1 1\\n"
                                     "end 40 0 0\\nbegin 4500000 1 1\\nend 4500001 1 1\\n"
                                     "exit 4500002 0 0\\n'";
    const char *command = "echo 'timeout 5 { }' | loopcheck run - --loop 'exec:sh d.sh'";
    put_driver("printf '" DESCRIPTION "'", early);
    assert_contains(run("%s", command).out, "never-early");
    put_driver("printf '" DESCRIPTION "resolution 1000000\\n'", early);
    assert_status(run("%s", command), 0);
}

TEST(protocol, gives_each_way_of_going_wrong_its_verdict)
{
    static const struct {
        const char *on_run;
        int status;
        const char *verdict, *message;
    } table[] = {
        {"printf '" WHOLE "' | sed 's/$/\\r/' | head -c -2", 0, "pass", "1x  a"},
        {"printf 'implicit-exit\\n" BEGUN "log 20 0 1\\nend 30 0 0\\n'", 0, "pass", "1x  a"},
        {"echo unsupported no such call", 0, "unsupported", "no such call"},
        {"echo error out of luck", 3, "error", "out of luck"},
        {"printf '" BEGUN "'; echo oops >&2; kill -SEGV $$", 1, "crash", "oops"},
        {"printf '" WHOLE "'; exit 4", 1, "crash", "status 4"},
        {"printf '" BEGUN "log 20 0 1\\nend 30 0 0\\n'", 1, "crash", "exited early"},
        {"printf 'implicit-exit\\n" BEGUN "'", 1, "crash", "exited early"},
        {"printf '" BEGUN "log 20 9 99\\nexit 30 0 0\\n'", 1, "crash", "history"},
        {"printf '" BEGUN "log 2'; sleep 60", 1, "timeout", "did not end within 1 s"},
        {"sleep 60", 3, "error", "had not yet started"},
        {"yes hello", 3, "error", "line 1 of the driver's history is \"hello\"; expected an event"},
        {"cat /dev/zero", 3, "error", "expected a shorter line"},
        {"printf '" BEGUN "\\377\\033\\n'", 3, "error", "\"\\377\\033\"; expected UTF-8"},
        {"printf '" BEGUN "log 1.5 0 1\\n'", 3, "error", "with whole numbers"},
        {"printf '" BEGUN "log 99999999999999999999 0 1\\n'", 3, "error", "with whole numbers"},
        {"printf '" BEGUN "log 9 0 1\\n'", 3, "error", "not before that of the last event"},
        {"printf '" WHOLE "log 50 0 1\\n'", 3, "error", "no event after the exit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run_with("printf '" DESCRIPTION "'", table[i].on_run);
        assert_contains(ran.out, keep(g_strdup_printf("core): %s\n", table[i].verdict)));
        assert_contains(ran.out, table[i].message);
        assert_status(ran, table[i].status);
    }
}

TEST(protocol, refuses_a_faulty_description)
{
    static const struct {
        const char *describe;
        int status;
        const char *message;
    } table[] = {
        {"echo protocol 2", 2, "the driver speaks protocol 2, and this program speaks 1"},
        {"echo Usage: foo", 2, "is \"Usage: foo\"; expected \"protocol 1\""},
        {":", 2, "the driver gave no description"},
        {"printf 'protocol 1\\nname a\\n'", 2, "the driver gave no version"},
        {"printf 'protocol 1\\nname %070d\\n' 1", 2, "at most 63 bytes"},
        {"printf 'protocol 1\\nname \\033[31m\\n'", 2, "plain text"},
        {"printf '" DESCRIPTION "profile web\\n'", 2, "the profile core or node"},
        {"printf '" DESCRIPTION "resolution 1ms\\n'", 2, "whole number of nanoseconds"},
        {"yes protocol 1", 2, "expected its end"},
        {"echo error no library", 3, "no library"},
        {"echo oops >&2; exit 1", 3, "oops"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        struct ran ran = run_with(table[i].describe, ":");
        assert_contains(ran.err, table[i].message);
        assert_status(ran, table[i].status);
    }
    assert_contains(run("loopcheck test --loop exec:").err, "expected a command");
    assert_contains(run("loopcheck test --loop exec:./none").err, "'./none' is neither");
}

TEST(protocol, ignores_what_a_newer_driver_adds_and_sends_only_what_is_declared)
{
    put_driver("printf '" DESCRIPTION "colour blue\\nnative teleport\\nlayered tick\\n'",
               "printf '" WHOLE "'");
    assert_status(run("echo 'log a' | loopcheck run - --loop 'exec:sh d.sh'"), 0);
    assert_contains(run("echo 'io a' | loopcheck run - --loop 'exec:sh d.sh'").out,
                    "does not supply the capability 'io'");
}

TEST(protocol, a_driver_is_told_to_print_no_colour)
{
    put_driver("env | grep COLOR >seen; printf '" DESCRIPTION "'", "printf '" WHOLE "'");
    assert_status(run("echo 'log a' | env -i PATH=\"$PATH\" FORCE_COLOR=3 CLICOLOR_FORCE=1 "
                      "PYTHON_COLORS=1 loopcheck run - --loop 'exec:sh d.sh'"),
                  0);
    cr_assert_str_eq(get_file("seen"), "NO_COLOR=1\n");
}

TEST(protocol, a_driver_and_its_children_die_when_loopcheck_is_killed)
{
    put_driver("printf '" DESCRIPTION "'",
               "exec 8>alive; trap '' TERM HUP IO PIPE; sleep 100 & echo started >&8; wait");
    /* The pipe ends once no process has it open. */
    struct ran ran = run("mkfifo alive; echo 'log a' >a.loop\n"
                         "loopcheck run a.loop --loop 'exec:sh d.sh' --timeout 200 >/dev/null &\n"
                         "exec 7<alive; read -r <&7; sleep 0.2; kill -KILL $!; timeout 50 cat <&7");
    assert_status(ran, 0);
}

/* It needs a second of processor time and gets a third of a processor, so it takes three. */
TEST(protocol, a_driver_is_not_timed_while_it_waits_for_a_processor)
{
    put_driver("printf '" DESCRIPTION "'",
               "ulimit -t 1; spin() { while :; do :; done; }; spin & spin & spin");
    struct ran ran =
        run("echo 'log a' | taskset -c %d loopcheck run - --loop 'exec:sh d.sh' --timeout 2",
            sched_getcpu());
    assert_contains(ran.out, "died of signal");
}

TEST(protocol, a_waiting_driver_that_wakes_just_as_its_time_ends_has_not_spun)
{
    put_file("wait.loop", "may-wait\ntimeout 100000 { }\n");
    put_driver("printf '" DESCRIPTION "'",
               "printf '" BEGUN "schedule 20 1 1\\narmed 30 1 1\\nend 40 0 0\\n'; "
               "sleep 1.85; while :; do :; done");
    const char *command = "loopcheck run wait.loop --loop 'exec:sh d.sh' --timeout 2";
    assert_lacks(run("%s", command).out, "): timeout");
    run("sed -i 's/sleep 1.85/:/' d.sh");
    assert_contains(run("%s", command).out, "): timeout");
}
