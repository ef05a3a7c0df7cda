/* The suites of streams and processes on legal loops, and the tables that they need. */
#include "suites/test/support.h"

#define BOTH_SUITES "--suite streams --suite process"

TEST(streams, no_legal_loop_has_a_failure)
{
    static const char *const freedoms[] = {
        "reads_in_pieces",     "closes_at_once", "fails_writes_at_once", "has_no_write_queue",
        "stops_signals_later", "merges_writes",  "completes_late",       "all",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(freedoms); i++) {
        const struct ran ran = run("LEGAL_LOOP=%s loopcheck test --json - " BOTH_SUITES
                                   " --loop $BUILD/test/legal-streams.so",
                                   freedoms[i]);
        cr_assert_eq(ran.status, 0, "%s:\n%.6000s", freedoms[i], ran.err);
        struct results *results = results_in(ran);
        unsigned passes = 0;
        for (guint j = 0; j < results->cases->len; j++) {
            const struct case_result *row = results->cases->pdata[j];
            passes += row->verdict == VERDICT_PASS;
        }
        cr_assert_geq(passes, 60, "%s passes only %u cases", freedoms[i], passes);
        results_free(results);
    }
}

TEST(streams, an_incomplete_table_is_refused)
{
    const struct ran ran =
        run("set -e; loopcheck new a; cd a\n"
            "sed -i 's/^static const lc_adapter table/static const lc_streams none = {0};\\n&/\n"
            "s/[.]create =/.streams = \\&none, &/' a.c\n"
            "MAKEFLAGS= make -s CFLAGS=-w; loopcheck test --loop ./a.so");
    assert_status(ran, 2);
    assert_contains(ran.err, "streams->open; streams->listen;");
}

/* The kernel reports a reset once, to whichever call comes first. Here that is the peer's send. */
TEST(streams, a_reset_that_the_peer_meets_in_sending_is_no_orderly_end)
{
    put_file("reset.loop", "s = open tcp { }; peer-write s 2000000; write s 70000 { }\n"
                           "shutdown s { clear s; timeout 20 { } }\n");
    assert_status(run("loopcheck run reset.loop --loop phaseloop"), 0);
}

TEST(streams, the_bytes_of_a_write_that_was_made_to_fail_are_not_due)
{
    static const char *const programs[] = {
        "write s 3 { shutdown s { } }",
        "write s 3 { write s 5 { shutdown s { } } }",
        "t = open-peer s { on end { clear t } }; resume t; write s 3 { write s 5 { clear s } }",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        put_file("failed.loop",
                 keep(g_strconcat("inject EINTR at 1\ns = open unix { }\n", programs[i], NULL)));
        assert_status(run("LEGAL_LOOP=writes_after_a_failure loopcheck run failed.loop "
                          "--loop $BUILD/test/legal-streams.so"),
                      0);
    }
}

TEST(streams, a_peer_does_not_wait_for_the_end_after_a_shutdown_that_failed)
{
    put_file("failed.loop", "inject EINTR at 1\n"
                            "s = open tcp { }; write s 1 { shutdown s { } }; spin 200\n");
    assert_status(run("loopcheck run failed.loop --loop phaseloop --timeout 2"), 0);
}

/* A spawn returns before the new process has closed its copies of the descriptors. */
TEST(streams, a_socket_that_a_starting_child_holds_is_not_left_open)
{
    put_file("spawn.loop", "s = open unix { }; c = child 0 { }; unref c; clear s\n");
    assert_status(run("loopcheck run spawn.loop --loop phaseloop --times 300"), 0);
}
