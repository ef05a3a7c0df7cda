/* The scheduler and the suite `races`, on the broken loops in broken/races.c. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "adapters/harness/child/scheduler/instruction.h"
#include "suites/run/run.h"
#include "suites/test/support.h"

#define BROKEN "--loop $BUILD/test/broken.so --timeout 2"

static void require_scheduler(void)
{
    if (!CAN_STEP_THREADS)
        skip_test("threads are stepped only on x86-64, and without a sanitizer");
}

struct racy_loop {
    char name[48], caught_by[48];
};

ParameterizedTestParameters(races, a_fault_is_caught_and_its_schedule_repeats_it)
{
    static struct racy_loop loops[] = {
        {"stops_a_wake_up_under_its_sender", "send-against-a-release"},
        {"marks_a_sender_after_the_flag", "send-against-a-release-while-the-loop-looks"},
        {"counts_idle_workers_outside_the_lock", "queue-against-a-worker-that-finishes"},
        {"takes_finished_jobs_without_the_lock", "turn-against-a-worker-that-finishes"},
        {"cancels_without_the_lock", "cancel-against-a-worker-that-takes"},
        {"reads_its_pipe_after_looking_for_signals", "signal-against-a-turn"},
        {"takes_a_lock_in_its_handler", "signal-against-the-watchers-of-another"},
        {"forgets_a_watcher_before_its_handler", "signal-against-a-stop"},
    };
    return cr_make_param_array(struct racy_loop, loops, G_N_ELEMENTS(loops));
}

ParameterizedTest(const struct racy_loop *loop, races,
                  a_fault_is_caught_and_its_schedule_repeats_it)
{
    require_scheduler();
    const struct ran sound =
        run("BROKEN_LOOP=has_threads_of_its_own loopcheck run races/%s " BROKEN, loop->caught_by);
    assert_contains(sound.out, "): pass");
    g_setenv("BROKEN_LOOP", loop->name, TRUE);
    const struct ran ran = run("loopcheck run races/%s " BROKEN, loop->caught_by);
    assert_status(ran, 1);
    assert_contains(ran.out, "any-schedule");
    assert_contains(ran.out, " at races.c:");
    assert_contains(ran.out, "and meanwhile ");
    const char *option = strstr(ran.out, "--schedule ");
    const struct ran again = run("loopcheck run races/%s --json - " BROKEN " %.*s", loop->caught_by,
                                 (int)strcspn(option, "\n"), option);
    assert_status(again, 1);
    assert_contains(again.out, "\"schedules\": 1");
}

TEST(races, a_signal_comes_while_the_loop_is_told_of_a_fork)
{
    require_scheduler();
    const char *command = "loopcheck run races/signal-against-a-fork";
    assert_contains(run("%s --loop phaseloop", command).out, "): pass");
    const struct ran ran = run("BROKEN_LOOP=ignores_signals_during_a_fork %s " BROKEN, command);
    assert_status(ran, 1);
    assert_contains(ran.out, " at races.c:");
}

TEST(races, two_preemptions_find_what_one_does_not)
{
    require_scheduler();
    g_setenv("BROKEN_LOOP", "tests_its_lock_and_then_sets_it", TRUE);
    const char *command = "loopcheck test --case turn-against-a-worker-that-finishes " BROKEN;
    const struct ran shallow = run("%s", command);
    assert_status(shallow, 0);
    assert_contains(shallow.out, "schedules tried in races: ");
    const struct ran deep = run("%s --preemptions 2", command);
    assert_status(deep, 1);
    assert_contains(deep.out, "; a thread of the pool was held in ");
}

/* The fuzzer tries one schedule of each program in this way. */
TEST(races, a_sample_is_one_schedule_and_its_failure_is_that_of_the_whole_search)
{
    require_scheduler();
    g_setenv("BROKEN_LOOP", "forgets_a_watcher_before_its_handler", TRUE);
    struct target *target = g_new0(struct target, 1);
    target->setup = (struct child_setup){.program = g_strdup(built("lib/loopcheck/" CHILD_PROGRAM)),
                                         .adapter = g_strdup(built("test/broken.so")),
                                         .environment = g_get_environ()};
    target->description.support.native = ~(capabilities)0;
    target->spec.loop = g_strdup("broken");
    struct test_case *test_case = case_open("races/signal-against-a-stop", NULL);
    unsigned passes = 0, failures = 0;
    for (uint32_t sample = 2; sample < 60; sample += 2) {
        struct run run =
            run_case(test_case, target, &(struct run_options){LC_SECOND, .sample = sample});
        passes += run.verdict == VERDICT_PASS && run.schedule_count == 2;
        failures += run.verdict == VERDICT_CRASH && run.schedule != NULL;
        run_clear(&run);
    }
    cr_assert(passes > 0 && failures > 0 && passes + failures == 29, "%u, %u", passes, failures);
    case_free(test_case);
    target_free(target);
}

TEST(races, a_schedule_that_does_not_fit_is_refused)
{
    require_scheduler();
    const char *command = "loopcheck run races/send-against-sleep --loop libev --schedule";
    const struct ran foreign = run("%s loop:libev.so.4+0x1:1", command);
    assert_status(foreign, 3);
    assert_contains(foreign.out, "another build");
    static const char *const bad[] = {"''", "7", "loop:a+0x1:0", "loop:a+0x1:1,loop:a+0x2:1"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_status(run("%s %s", command, bad[i]), 2);
    assert_status(run("echo 'log a' | loopcheck run - --schedule loop:a+0x1:1"), 2);
}

TEST(races, are_unsupported_under_a_wrapper)
{
    const struct ran ran = run("loopcheck run races/send-against-sleep --loop libev --wrap env");
    assert_status(ran, 0);
    assert_contains(ran.out, "threads cannot be stepped under a wrapper");
}

TEST(races, a_reproduction_shows_the_fault_until_it_is_fixed)
{
    require_scheduler();
    const struct ran ran = run(
        "set -e; unset MAKEFLAGS CFLAGS; loopcheck new a; cd a\n"
        "cat >>a.c <<'END'\n"
        "#include <sys/eventfd.h>\n"
        "struct wake { lc_header header; max_align_t io[16]; int fd; _Atomic int is_sending; };\n"
        "static void on_event(void *io, unsigned events) {\n"
        "    struct wake *wake = (void *)((lc_header *)io - 1); eventfd_t count;\n"
        "    if (eventfd_read(wake->fd, &count) == 0) lc_notify(wake, 0); }\n"
        "static int wake_start(void *loop, void *data) { struct wake *wake = data;\n"
        "    wake->header.notify = on_event; wake->fd = eventfd(0, EFD_NONBLOCK);\n"
        "    return io_start(loop, wake->io, wake->fd, LC_READABLE); }\n"
        "static int wake_stop(void *loop, void *data) { struct wake *wake = data;\n"
        "    while (getenv(\"FIXED\") && wake->is_sending) continue;\n"
        "    return table.io_stop(loop, wake->io); }\n"
        "static void wake_send(void *loop, void *data) { struct wake *wake = data;\n"
        "    wake->is_sending = 1; eventfd_write(wake->fd, 1); wake->is_sending = 0; }\n"
        "static int let_go(void *loop, void *handle, lc_handle_kind kind) { return LC_STOPPED; }\n"
        "__attribute__((visibility(\"default\"))) const lc_adapter *loopcheck_adapter(void) {\n"
        "    static lc_adapter own; own = table; own.wake_send = wake_send; own.release = let_go;\n"
        "    own.wake = (lc_source){sizeof(struct wake), wake_start, wake_stop}; return &own; }\n"
        "END\n"
        "sed -i '0,/^const lc_adapter .loopcheck_adapter/s//const lc_adapter *plain_adapter/' a.c\n"
        "make -s CFLAGS='-w -g'\n"
        "loopcheck repro races/send-against-a-release --loop ./a.so --source a.c --out out\n"
        "make -s -C out; FIXED=1 out/repro");
    assert_status(ran, 0);
    assert_contains(ran.out, "when the other thread is held before instruction");
    assert_contains(ran.out, "The fault did not show.");
}

TEST(races, only_an_instruction_that_others_can_see_is_worth_a_preemption)
{
    static const struct {
        const char *text;
        uint8_t code[12];
        bool is_seen;
    } table[] = {
        {"mov %rdi,%rbx", {0x48, 0x89, 0xFB}, false},
        {"mov 8(%rsp),%rax", {0x48, 0x8B, 0x44, 0x24, 0x08}, false},
        {"mov -8(%rbp),%rax", {0x48, 0x8B, 0x45, 0xF8}, false},
        {"lea 8(%rdi),%rax", {0x48, 0x8D, 0x47, 0x08}, false},
        {"call of the next", {0xE8, 0, 0, 0, 0, 0x55}, false},
        {"mov (%r12),%rax", {0x49, 0x8B, 0x04, 0x24}, true},
        {"mov 8(%r13),%rax", {0x49, 0x8B, 0x45, 0x08}, true},
        {"mov 0(%rip),%eax", {0x8B, 0x05}, true},
        {"add %eax,(%rdi)", {0x01, 0x07}, true},
        {"lock cmpxchg", {0xF0, 0x0F, 0xB1, 0x17}, true},
        {"movups %xmm0,(%rdi)", {0x0F, 0x11, 0x07}, true},
        {"rep stos", {0xF3, 0x48, 0xAB}, true},
        {"syscall", {0x0F, 0x05}, true},
        {"call of a PLT entry", {0xE8, 0, 0, 0, 0, 0xFF, 0x25}, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        cr_expect_eq(instruction_may_be_seen(table[i].code, true), table[i].is_seen, "%s",
                     table[i].text);
    cr_expect(instruction_may_be_seen(table[2].code, false));
}
