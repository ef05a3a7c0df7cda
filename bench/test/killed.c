/* However one of the two programs is killed, nothing that it started lives on. */
#include "bench/test/support.h"

/* Three processes that ignore what signals they can: one in a session of its own, one without an
 * environment, and their parent. */
#define FAMILY                                                                                     \
    "trap '' HUP INT TERM IO PIPE\n"                                                               \
    "setsid sh -c 'echo $$ >>pids; exec sleep 200' &\n"                                            \
    "env -i /bin/sh -c 'echo $$ >>pids; exec sleep 200' &\n"                                       \
    "echo $$ >>pids; wait\n"

/* An adapter that starts two processes in another session, and hangs. It lists all three. */
#define HANGING_LOOP "--loop ./daemonhang-in-turn.so "

/* A zombie has ended, though the first process of a container may never reap it. */
#define LIVING "for pid in $(cat pids); do grep -ls '^State:\\s*[^Z]\\s' /proc/$pid/status; done"

/* The command has a process group of its own, and must write three numbers to `pids`. */
static void assert_nothing_survives(const char *command)
{
    static const struct {
        const char *kill;
        int status;
    } ways[] = {{"-TERM $!", 143},
                {"-INT $!", 130},
                {"-HUP $!", 129},
                {"-KILL $!", 137},
                {"-KILL -- -$!", 137}};
    put_file("family", FAMILY);
    put_file("s.loop", "timeout 1 {}");
    assert_status(run("cp \"$BUILD/test/faulty.so\" daemonhang-in-turn.so"), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const struct ran ran =
            run("set -m; : >pids; env --default-signal %s >log 2>&1 & set +m\n"
                "while [ $(wc -l <pids) -lt 3 ] && kill -0 $!; do sleep 0.01; done\n"
                "kill %s; wait $!; status=$? SECONDS=0\n"
                "while [ -n \"$(" LIVING ")\" ] && [ $SECONDS -lt 30 ]; do sleep 0.02; done\n"
                "" LIVING " | cut -d/ -f3 | tee >(xargs -r kill -KILL); exit $status",
                command, ways[i].kill);
        assert_status(ran, ways[i].status);
        cr_assert_str_empty(ran.out, "these outlived `kill %s`:\n%s", ways[i].kill, ran.out);
    }
}

TEST(killed, loopbench_ends_a_server_and_its_descendants)
{
    assert_nothing_survives(BRIEF_RUN "--loop libev --no-floor --workload stream-echo --size 1 "
                                      "--server 'exec sh family'");
}

TEST(killed, loopbench_ends_what_an_adapter_started)
{
    assert_nothing_survives(BRIEF_RUN HANGING_LOOP "--no-floor --workload timer-fire --size 1");
}

TEST(killed, loopcheck_ends_what_an_adapter_started)
{
    assert_nothing_survives("loopcheck test s.loop --timeout 200 " HANGING_LOOP);
}

TEST(killed, loopcheck_ends_a_child_under_a_wrapper)
{
    assert_nothing_survives("loopcheck test s.loop --wrap 'timeout 200' " HANGING_LOOP);
}

TEST(killed, loopcheck_ends_a_driver_and_its_descendants)
{
    assert_nothing_survives("loopcheck test s.loop --timeout 200 --loop 'exec:sh family'");
}
