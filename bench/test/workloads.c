/* The workloads do their work on correct loops, and catch loops that do not. */
#include "bench/test/support.h"

#define ALL_LOOPS "--loop phaseloop --loop libuv --loop libev --loop libevent --loop tinypoll "

TEST(workloads, each_gives_its_figure_on_every_loop)
{
    struct ran ran =
        run(BRIEF_RUN ALL_LOOPS "--quick --size 20 "
                                "$(loopbench list | sed -n '/^stream-[lms]/d; /^signal/d; "
                                "/^spawn/d; s/^\\([a-z-]*\\):.*/--workload \\1/p')");
    assert_status(ran, 0);
    const struct results *results = written();
    cr_assert_geq(results->workloads->len, 30);
    cr_assert_eq(results->loops->len, 6 + 3, "three have streams, and so a plain row too");
    for (guint i = 0; i < results->workloads->len; i++) {
        const struct workload_info *workload = results->workloads->pdata[i];
        for (guint j = 0; j < 6; j++) {
            const char *loop = ((const struct loop_info *)results->loops->pdata[j])->loop;
            const struct measurement *row =
                measurement_of(results, loop, workload->workload, 20, workload->metric);
            cr_assert(row != NULL && row->median > 0, "%s on %s", workload->workload, loop);
        }
    }
    cr_assert_eq(measurement_of(results, "libuv", "pool", 0, "wall")->support, SUPPORT_NATIVE);
    cr_assert_eq(measurement_of(results, "libev", "pool", 0, "wall")->support, SUPPORT_LAYERED);
    cr_assert_eq(measurement_of(results, "libuv", "tick", 0, "cpu")->support, SUPPORT_LAYERED);
    cr_assert_eq(measurement_of(results, "libuv", "immediate-chain", 0, "cpu")->support,
                 SUPPORT_NATIVE);
    cr_assert_str_eq(measurement_of(results, "libev", "timer-reset", 0, "cpu")->idiom,
                     "ev_timer_again");
    cr_assert_str_eq(measurement_of(results, "tinypoll", "timer-reset", 0, "cpu")->idiom,
                     "cancel and start");
    assert_contains(measurement_of(results, "libevent", "proxy", 0, "wall")->idiom,
                    "common timeouts");
}

TEST(workloads, signals_children_and_queued_writes_have_a_figure_where_the_library_has_them)
{
    assert_status(run(BRIEF_RUN "--quick --size 4 --workload={signal,spawn,stream-slow-reader}"),
                  0);
    cr_assert_str_eq(
        run("loopbench export out.json | awk -F, '$5 == \"wall\" { print $2, $1 }' | xargs").out,
        "signal phaseloop signal libuv signal libev signal libevent spawn phaseloop spawn libuv "
        "spawn libev "
        "stream-slow-reader phaseloop stream-slow-reader libuv stream-slow-reader libevent\n");
    cr_assert_gt(measurement_of(written(), "libuv", "stream-slow-reader", 4, "bytes")->median, 192,
                 "the slow reader's writes must be waiting");
    cr_assert_gt(measurement_of(written(), "libuv", "stream-slow-reader", 4, "fast-p50")->median,
                 0);

    const struct ran ran =
        run(BRIEF_RUN "--quick --workload stream-slow-reader --loop " FAULTY("loses-writes"));
    assert_status(ran, 3);
    assert_contains(ran.out, "(fail): a write was reported, but its bytes did not arrive");
}

TEST(workloads, the_load_curve_has_latencies_and_the_rate_that_was_reached)
{
    assert_status(run(BRIEF_RUN "--loop libuv --workload stream-latency --size 50000,10000000"), 0);
    cr_assert_gt(measurement_of(written(), "libuv", "stream-latency", 50000, "p50")->median, 0);
    cr_assert_leq(measurement_of(written(), "libuv", "stream-latency", 50000, "requests")->median,
                  50100);
    /* All 4,000 requests are due within 0.4 ms, and each takes at least a microsecond. */
    cr_assert_gt(measurement_of(written(), "libuv", "stream-latency", 10000000, "p99")->median,
                 3000);
}

TEST(workloads, a_loop_that_answers_a_cancel_later_has_figures)
{
    struct ran ran = run(BRIEF_RUN "--quick --size 10,300 --no-floor --loop later=" FAULTY(
        "cancels-later") " --workload=timer-{reset,reset-fresh,cancel,lifetime,stall} --workload "
                         "proxy");
    assert_status(ran, 0);
    cr_assert_eq(written()->unmeasured->len, 0, "%s", ran.out);
    assert_contains(measurement_of(written(), "later", "timer-cancel", 10, "cpu")->idiom,
                    "a turn after every 64");
}

static void assert_measured(const char *legal_loop, const char *workloads)
{
    struct ran ran = run("LEGAL_LOOP=%s " BRIEF_RUN "--quick --size 20 --no-floor --time-limit 20 "
                         "--loop legal=\"$BUILD\"/test/legal.so --workload={%s}",
                         legal_loop, workloads);
    assert_status(ran, 0);
    cr_assert_eq(written()->unmeasured->len, 0, "%s", ran.out);
}

TEST(workloads, a_loop_that_runs_immediates_in_another_order_has_figures)
{
    assert_measured("reversed_order", "immediate-batch,immediate-chain");
}

TEST(workloads, a_loop_that_calls_watchers_spuriously_has_figures)
{
    assert_measured("spurious_readiness", "turn,fd-idle,watcher-memory,echo");
}

TEST(workloads, a_loop_that_sleeps_after_its_callbacks_has_figures)
{
    assert_measured("sleeps_after_callbacks", "immediate-chain,fd-chain");
}

TEST(workloads, the_senders_work_between_wake_ups_is_not_counted)
{
    assert_status(
        run(BRIEF_RUN "--quick --loop floor --workload wake-round-trip --set gap-us=50000"), 0);
    cr_assert_lt(measurement_of(written(), "floor", "wake-round-trip", 1, "cpu")->median, 25e6);
}

TEST(workloads, early_and_late_timers_are_reported_apart)
{
    assert_status(run(BRIEF_RUN "--quick --loop floor --workload timer-lateness"), 0);
    const struct results *results = written();
    cr_assert_eq(measurement_of(results, "floor", "timer-lateness", 0, "early-max")->median, 0);
    cr_assert_eq(measurement_of(results, "floor", "timer-lateness", 0, "late-p50")->median,
                 measurement_of(results, "floor", "timer-lateness", 0, "p50")->median);
}

static void assert_caught(const char *loop, const char *workload, const char *why)
{
    struct ran ran =
        run(BRIEF_RUN "--quick --size 100 --loop bad=%s --workload %s", loop, workload);
    assert_status(ran, 3);
    assert_contains(ran.out, why);
    const struct results *results = written();
    const char *metric = results_workload(results, workload)->metric;
    cr_assert_null(measurement_of(results, "bad", workload, 0, metric));
    cr_assert_not_null(measurement_of(results, "floor", workload, 0, metric), "the run must go on");
}

TEST(workloads, a_loop_that_skips_work_has_no_figure)
{
    assert_caught(FAULTY("skips-turns"), "turn", "(fail): a readable descriptor was not reported");
    assert_caught(FAULTY("skips-work"), "pool", "(fail): a job completed without its work");
    assert_caught(FAULTY("repeats-timers"), "timer-fire", "(fail): the timers did not each fire");
    assert_caught(FAULTY("skips-restarts") " --set shortest-ms=60000", "timer-reset",
                  "(fail): a timer that was brought forward did not fire");
    assert_caught(FAULTY("skips-work"), "health-pool", "(fail): a job completed without its work");
}

/* With no correct loop beside it nothing waits out the delay, so that can be longer than any stall.
 */
static void assert_caught_early(const char *loop, const char *setting, const char *why)
{
    struct ran ran =
        run("loopbench compare --time-limit 120 --size 100 --loop %s --loop %s --workload %s", loop,
            loop, setting);
    assert_status(ran, 3);
    assert_contains(ran.out, why);
}

TEST(workloads, a_loop_that_fires_timers_early_has_no_figure)
{
    assert_caught_early(FAULTY("fires-early"), "timer-fire --set longest-ms=60000",
                        "(fail): the timers had all fired before the last was due");
    assert_caught_early(FAULTY("skips-restarts"), "timer-lifetime --set timeout-ms=60000",
                        "(fail): a timer fired before its timeout");
}

TEST(workloads, a_loop_that_drops_the_heavy_work_has_no_figure)
{
    struct ran ran = run(BRIEF_RUN "--time-limit 3 --workload health-pool --size 1 "
                                   "--loop bad=" FAULTY("loses-jobs"));
    assert_status(ran, 3);
    cr_assert_null(measurement_of(written(), "bad", "health-pool", 0, "p99"));
}

TEST(workloads, a_clock_that_cannot_be_updated_is_not_taken_for_early_timers)
{
    struct ran ran =
        run(BRIEF_RUN
            "--quick --no-floor --workload timer-lateness --loop stale=" FAULTY("keeps-time"));
    assert_contains(ran.out, "(unsupported): the loop cannot count a delay from a fresh clock");
    cr_assert_null(measurement_of(written(), "stale", "timer-lateness", 0, "p50"));
}

TEST(workloads, a_loop_that_dies_has_no_figure)
{
    assert_caught(FAULTY("crashes"), "turn", "(crash): died of signal 6");
    assert_caught(FAULTY("quits"), "turn", "(crash): exited early, with status 0");
}

TEST(workloads, a_stall_counts_against_every_request_that_it_delays)
{
    /* The first second holds all 1,000 requests, of which 50 can be outstanding. A client that
     * timed each from its sending would see those 50 wait, and no others. */
    struct ran ran = run(BRIEF_RUN "--loop libuv --workload health-inline --size 1000");
    assert_status(ran, 0);
    cr_assert_gt(measurement_of(written(), "libuv", "health-inline", 0, "p50")->median, 50000);
}

TEST(workloads, jobs_wait_in_waves_as_wide_as_the_pool)
{
    struct ran ran = run(BRIEF_RUN "--loop libuv --workload pool-saturation --size 2");
    assert_status(ran, 0);
    const GArray *waits =
        measurement_of(written(), "libuv", "pool-saturation", 2, "wait-p99")->curve;
    cr_assert_eq(waits->len, 100);
    for (guint i = 0; i < waits->len; i++) {
        const guint waves_before = i / 2;
        cr_assert_geq(g_array_index(waits, double, i), waves_before * 500.0, "job %u", i);
    }
}

#ifndef __SANITIZE_ADDRESS__ /* which has a heap of its own */
TEST(costs, memory_counts_the_handle_the_loop_and_what_malloc_does_not_see)
{
    assert_status(run(BRIEF_RUN "--loop libev --loop maps=" FAULTY(
                      "maps-memory") " --workload timer-memory --size 1,1000"),
                  0);
    const struct results *results = written();
    /* An ev_timer, and its entry in the array that is the heap of timers. */
    cr_assert_geq(measurement_of(results, "libev", "timer-memory", 1000, "bytes")->median, 48 + 16);
    const double fixed = measurement_of(results, "libev", "timer-memory", 1, "fixed")->median;
    cr_assert_gt(fixed, 1000);
    cr_assert_geq(measurement_of(results, "libev", "timer-memory", 1, "bytes")->median, 48 + fixed);
    cr_assert_geq(measurement_of(results, "maps", "timer-memory", 1000, "bytes")->median, 4096);
}
#endif

TEST(costs, system_calls_are_counted_in_a_sample_of_their_own)
{
    struct ran ran =
        run(BRIEF_RUN "--loop libevent --workload fd-idle --workload timer-reset --size 10");
    assert_status(ran, 0);
    if (strstr(ran.out, "ptrace is refused") != NULL)
        skip_test("ptrace is refused here");
    const struct results *results = written();
    /* A wait, a read and a write. */
    cr_assert_float_eq(measurement_of(results, "floor", "fd-idle", 0, "syscalls")->median, 3, 0.01);
    cr_assert_lt(measurement_of(results, "floor", "timer-reset", 0, "syscalls")->median, 0.01);
    const GPtrArray *names = measurement_of(results, "floor", "fd-idle", 0, "syscalls")->parts;
    cr_assert_geq(names->len, 3);
    cr_assert_float_eq(((struct part *)names->pdata[2])->value, 1, 0.01);
    cr_assert_eq(measurement_of(results, "floor", "fd-idle", 0, "cpu")->samples->len, 1);
    cr_assert_gt(measurement_of(results, "floor", "fd-idle", 0, "peak-memory")->median, 0);
    cr_assert_not_null(measurement_of(results, "floor", "fd-idle", 0, "switches"));
}

TEST(costs, whole_cycles_are_measured_and_none_is_the_first)
{
    /* libuv puts off a watcher's system call until it polls, and a first start costs three more. */
    struct ran ran = run(BRIEF_RUN "--loop libuv --workload watcher-churn --size 50,400");
    if (strstr(ran.out, "ptrace is refused") != NULL)
        skip_test("ptrace is refused here");
    const struct results *results = written();
    cr_assert_float_eq(measurement_of(results, "libuv", "watcher-churn", 400, "syscalls")->median,
                       measurement_of(results, "libuv", "watcher-churn", 50, "syscalls")->median,
                       0.1);
    cr_assert_float_eq(measurement_of(results, "floor", "watcher-churn", 50, "syscalls")->median,
                       4 + 1.0 / 50, 0.011);
}

TEST(costs, each_library_has_twins_that_measure_its_adapter)
{
    struct ran ran =
        run(BRIEF_RUN ALL_LOOPS
            "--size 100 --set longest-ms=1000 --workload timer-reset "
            "--workload turn --workload fd-chain --workload pool --workload immediate-chain");
    assert_status(ran, 0);
    const struct results *results = written();
    unsigned costs = 0;
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *cost = results->measurements->pdata[i];
        if (!g_str_equal(cost->metric, METRIC_ADAPTER_COST))
            continue;
        const char *metric = results_workload(results, cost->workload)->metric;
        const double direct =
            measurement_of(results, cost->loop, cost->workload, 0, METRIC_DIRECT)->median;
        cr_assert_gt(direct, 0);
        cr_assert_float_eq(
            cost->median,
            measurement_of(results, cost->loop, cost->workload, 0, metric)->median - direct, 1e-3);
        costs++;
    }
    cr_assert_eq(costs, 4 * 3 + 2 + 3, "two of the four have a pool, and three a check hook");
    cr_assert_null(measurement_of(results, "libuv", "pool", 0, "syscalls"),
                   "tracing distorts that");

    assert_status(run(BRIEF_RUN "--size 100 --set longest-ms=5 --workload timer-fire"), 0);
    for (const char *const *loop = default_loops; *loop != NULL; loop++)
        cr_assert_not_null(measurement_of(written(), *loop, "timer-fire", 100, METRIC_DIRECT), "%s",
                           *loop);
}
