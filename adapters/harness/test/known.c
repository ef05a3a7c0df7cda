/* A known deviation covers the failure that it describes, and hides no other. */
#include "adapters/harness/test/support.h"

/* Runs `loopcheck test` with one entry, which has those keys besides the loop and the reason. */
static struct ran test_with_entry(const char *arguments, const char *loop, const char *keys)
{
    put_file("known.json",
             keep(g_strdup_printf("{\"format\": 1, \"deviations\": [{\"loop\": \"%s\", "
                                  "\"case\": \"*\", \"reason\": \"r\", %s}]}",
                                  loop, keys)));
    return run("loopcheck test %s --known known.json", arguments);
}

#define TWO_FAULTS "rules no-stall\ntimeout 9000 { }; timeout 9000 { beyond 5000 }\n"

TEST(known, each_finding_of_a_run_needs_its_own_entry)
{
    put_file("s.loop", TWO_FAULTS);
    assert_status(run("cp \"$BUILD/test/faulty.so\" early-in-turn.so"), 0);
    const char *arguments = "s.loop --loop early-in-turn.so";
    const struct ran ran = test_with_entry(arguments, "faulty", "\"rule\": \"never-early\"");
    assert_status(ran, 1);
    assert_contains(ran.out, "rule:     no-stall");
    assert_status(test_with_entry(arguments, "faulty", "\"rule\": \"no-stall\""), 1);
    assert_status(run("loopcheck test %s --write-known all.json >&2; "
                      "loopcheck test %s --known all.json",
                      arguments, arguments),
                  0);
}

TEST(known, a_further_finding_in_a_case_that_already_fails_is_worse)
{
    put_file("s.loop", "rules no-stall\ntimeout 200 { beyond 90000 }\n");
    const struct ran ran = run("cp \"$BUILD/test/faulty.so\" early-in-turn.so\n"
                               "loopcheck compare s.loop --loop tinypoll --loop early-in-turn.so");
    assert_status(ran, 1);
    assert_contains(ran.out, "worse: ");
}

TEST(known, an_ending_covers_only_a_run_that_ended_so)
{
    static const struct {
        const char *keys;
        int status;
    } table[] = {
        {"\"ending\": \"SIGSEGV\"", 0}, {"\"ending\": \"crash\"", 0},
        {"\"ending\": \"SIGABRT\"", 1}, {"\"ending\": \"timeout\"", 1},
        {"\"ending\": \"exit\"", 1},    {"\"ending\": \"segfault\"", 2},
        {"\"rule\": \"runs-once\"", 1},
    };
    assert_status(run("cp \"$BUILD/test/faulty.so\" segfault-in-turn.so"), 0);
    g_setenv("ASAN_OPTIONS", "handle_segv=0", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        const struct ran ran =
            test_with_entry("--case inside-io --loop segfault-in-turn.so", "faulty", table[i].keys);
        assert_status(ran, table[i].status);
    }
    run("loopcheck test --case inside-io --loop segfault-in-turn.so --write-known new.json");
    assert_contains(get_file("new.json"), "\"SIGSEGV\"");
}

TEST(known, a_back_end_narrows_an_entry)
{
    put_file("s.loop", "timeout 1 { beyond 90000 }\n");
    const char *keys = "\"backend\": \"poll\", \"rule\": \"never-early\"";
    assert_status(test_with_entry("s.loop --loop libev", "libev", keys), 1);
    g_setenv("LIBEV_FLAGS", "2", TRUE);
    assert_status(test_with_entry("s.loop --loop libev", "libev", keys), 0);
}

TEST(known, an_entry_that_names_the_rule_from_before_a_split_still_holds)
{
    g_setenv("BROKEN_LOOP", "reaps_children_of_others", TRUE);
    const char *arguments = "--case unwatched-child-is-left-alone --loop \"$BUILD/test/broken.so\"";
    assert_status(
        test_with_entry(arguments, "reaps_children_of_others", "\"rule\": \"child-exit\""), 1);
    assert_status(
        test_with_entry(arguments, "reaps_children_of_others", "\"rule\": \"child-reaping\""), 0);
}

/* The loop exits if its eventfd fails, and aborts if its pipe does. */
TEST(known, injection_goes_on_past_a_known_failure)
{
    assert_status(run("cp \"$BUILD/test/faulty.so\" careless-in-loops.so"), 0);
    const struct ran ran = test_with_entry("--case out-of-descriptors --loop careless-in-loops.so",
                                           "faulty", "\"ending\": \"exit\", \"call\": \"eventfd\"");
    assert_status(ran, 1);
    assert_contains(ran.out, "left 1 free, and pipe failed with EMFILE; died of signal 6");
}

TEST(known, injection_goes_on_after_a_finding_that_needs_none)
{
    put_file("s.loop", "inject EMFILE\ntimeout 1 { beyond 90000 }\n");
    assert_status(run("cp \"$BUILD/test/faulty.so\" careless-in-loops.so"), 0);
    const struct ran ran = test_with_entry("s.loop --loop careless-in-loops.so", "faulty",
                                           "\"rule\": \"never-early\"");
    assert_status(ran, 1);
    assert_contains(ran.out, "eventfd failed with EMFILE");
}
