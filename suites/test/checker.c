/* The checker alone, on histories whose times no real run could be made to have. */
#include "suites/test/histories.h"
#include "suites/test/support.h"

static const char source[] = "timeout 5 A\ntimeout 5 B\ntimeout 8 C\ntimeout 0 zero\n"
                             "immediate I\nimmediate J\nio poll\ntick tick\nmicro micro\n"
                             "work job\nclose close\n";

struct made_history {
    struct program *program;
    GArray *events;     /* at first their lines */
    GArray *statements; /* of each handle */
    uint64_t time;
    uint32_t running;
};

static void add(struct made_history *made, enum event_type type, uint32_t handle)
{
    uint32_t statement = g_array_index(made->statements, uint32_t, handle);
    struct line_of_history event = {++made->time, handle, statement, type};
    g_array_append_val(made->events, event);
}

static uint32_t statement_for(const struct made_history *made, const char *label)
{
    uint32_t index = 1;
    while (g_strcmp0(first_label(made->program, index), label) != 0)
        index = statement_at(made->program, index)->end;
    return index;
}

static void schedule(struct made_history *made, const char *label)
{
    uint32_t statement = statement_for(made, label), handle = made->statements->len;
    g_array_append_val(made->statements, statement);
    add(made, EVENT_SCHEDULE, handle);
    if (op_makes(statement_at(made->program, statement)->op, TIMER_KINDS))
        add(made, EVENT_ARMED, handle);
}

static void go_on_to(struct made_history *made, const char *label)
{
    uint32_t handle = made->statements->len - 1;
    while (g_array_index(made->statements, uint32_t, handle) != statement_for(made, label))
        handle--;
    add(made, EVENT_BEGIN, made->running = handle);
}

/* `+A` schedules the statement that logs A, and `A` begins its newest callback. `;` ends the script
 * or a callback, and `@5` moves the clock to 5 ms. The loop exits after the last word. */
static struct made_history make_history(const char *text)
{
    struct made_history made = {
        program_parse("", source, NULL), g_array_new(FALSE, FALSE, sizeof(struct line_of_history)),
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1), .time = LC_SECOND};
    add(&made, EVENT_BEGIN, 0);
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    for (char **word = words; *word != NULL; word++) {
        if (**word == '+')
            schedule(&made, *word + 1);
        else if (**word == '@')
            made.time = LC_SECOND + (uint64_t)(g_ascii_strtod(*word + 1, NULL) * LC_MS);
        else if (**word == ';')
            add(&made, EVENT_END, made.running);
        else
            go_on_to(&made, *word);
    }
    add(&made, EVENT_EXIT, 0);
    g_autoptr(GArray) lines = made.events;
    made.events = history_from(made.program, (const void *)lines->data, lines->len);
    return made;
}

static struct judgement judge(const struct made_history *made)
{
    return check_history(made->program, history_of(made->events),
                         (struct facts){.resolution = LC_MS, .pool = 4, .is_from_driver = true});
}

static void made_history_clear(struct made_history *made)
{
    program_free(made->program);
    g_array_unref(made->events);
    g_array_unref(made->statements);
}

/* The first broken rule and its message, or "pass". */
static const char *verdict_on(const char *text)
{
    struct made_history made = make_history(text);
    struct judgement judgement = judge(&made);
    cr_assert(judgement.sound, "%s", text);
    const struct finding *first = (const struct finding *)(void *)judgement.findings->data;
    const char *verdict =
        judgement.findings->len == 0
            ? "pass"
            : keep(g_strjoin(": ", first->rule->id,
                             keep(finding_sentence(first, made.program, history_of(made.events))),
                             NULL));
    judgement_clear(&judgement);
    made_history_clear(&made);
    return verdict;
}

static void expect(const char *text, const char *rule)
{
    const char *verdict = verdict_on(text);
    cr_expect(g_str_has_prefix(verdict, rule), "%.200s\nshould be %s, not %s", text, rule, verdict);
}

TEST(checker, a_timer_may_be_early_by_less_than_the_resolution)
{
    expect("+A ; @4.01 A ;", "pass");
    expect("+A ; @3.99 A ;", "never-early");
}

TEST(checker, a_timer_that_may_be_due_allows_both_orders)
{
    expect("+A +I @5.5 ; A ; I ;", "pass");
    expect("+A +I @5.5 ; I ; A ;", "pass");
    expect("+A +I @6.1 ; A ; I ;", "pass");
    expect("+A +I @6.1 ; I ; A ;", "timers-first");
}

TEST(checker, a_stall_between_callbacks_proves_nothing)
{
    expect("+A +I ; @100 I ; A ;", "pass");
    expect("+A +I ; I +J ; @100 J ; A ;", "pass");
    expect("+A +I ; I +J @100 ; J ; A ;", "phase-snapshot");
}

TEST(checker, a_job_is_never_certainly_ready)
{
    expect("+job +I @50 ; I ; job ;", "pass");
    expect("+poll +I ; I ; poll ;", "phase-order");
}

TEST(checker, order_within_poll_is_free)
{
    expect("+poll +job ; poll ; job ;", "pass");
    expect("+poll +job ; job ; poll ;", "pass");
}

TEST(checker, timers_run_by_deadline_or_grouped_by_delay)
{
    expect("+A +C @6 +B @30 ; A ; C ; B ;", "pass");
    expect("+A +C @6 +B @30 ; A ; B ; C ;", "pass");
    expect("+A +C @6 +B @30 ; C ; A ; B ;", "timer-order");
    expect("+A +B @30 ; B ; A ;", "timer-order");
}

TEST(checker, a_tick_from_a_microtask_waits_for_the_other_microtasks)
{
    expect("+micro ; micro +tick +micro ; micro ; tick ;", "pass");
    expect("+micro ; micro +tick +micro ; tick ; micro ;", "checkpoint-order");
    expect("+micro +tick ; micro ; tick ;", "checkpoint-order");
}

static bool starves_after(unsigned links)
{
    g_autoptr(GString) text = g_string_new("+poll +I ; ");
    for (unsigned i = 0; i < links; i++)
        g_string_append(text, i + 1 < links ? "I +I ; " : "I ; ");
    struct made_history made = make_history(g_string_append(text, "poll ;")->str);
    struct judgement judgement = judge(&made);
    bool starves = false;
    for (guint i = 0; i < judgement.findings->len; i++)
        starves |= g_str_equal(g_array_index(judgement.findings, struct finding, i).rule->id,
                               "no-starvation");
    judgement_clear(&judgement);
    made_history_clear(&made);
    return starves;
}

TEST(checker, starving_begins_after_100_links)
{
    cr_assert_not(starves_after(100));
    cr_assert(starves_after(101));
}

TEST(checker, a_message_names_both_callbacks_and_their_lines)
{
    const char *verdict = verdict_on("+I +J ; @2 J ; I ;");
    assert_contains(verdict, "immediate-order");
    assert_contains(verdict, "`immediate J` (line 6) ran at 2.000 ms");
    assert_contains(verdict, "`immediate I` (line 5)");
}

/* The loop under test shares its memory with the history. */
TEST(checker, a_scribbled_history_is_judged_or_called_unsound)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned unsound = 0, broken = 0;
    for (int i = 0; i < 5000; i++) {
        struct made_history made =
            make_history("+A +B +C +I +poll +job +tick ; tick +micro ; micro ; poll +close "
                         "+J ; job ; I ; J ; close ; @9 A ; B ; C ;");
        for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
            struct event *event = &g_array_index(
                made.events, struct event, g_rand_int_range(random, 0, (int)made.events->len));
            uint32_t value = (uint32_t)g_rand_int_range(random, 1, EVENT_TYPE_COUNT + 2);
            switch (g_rand_int_range(random, 0, 7)) {
            case 0:
                event->type = value & 0x7F;
                break;
            case 1:
                event->handle = value / 2 & 0xFFFFFF;
                break;
            case 2:
                event->statement = value & 0xFFFFFF;
                break;
            case 3:
                event->kind = value & 0xFF;
                break;
            case 4:
                event->value = value;
                break;
            case 5:
                event->argument = (uint64_t)g_rand_int(random) << value % 32;
                break;
            default:
                event->time = (uint64_t)g_rand_int(random) << value;
            }
        }
        struct judgement judgement = judge(&made);
        unsound += !judgement.sound;
        broken += judgement.findings->len > 0;
        judgement_clear(&judgement);
        made_history_clear(&made);
    }
    cr_assert(unsound > 0 && broken > 0, "%u unsound, %u broken", unsound, broken);
}

TEST(checker, a_scenario_without_expect_is_still_judged)
{
    put_file("lost.loop", "immediate A\nimmediate B\n");
    struct ran ran = run("BROKEN_LOOP=drops_every_other_immediate loopcheck run lost.loop --trace "
                         "--loop $BUILD/test/broken.so --profile core");
    assert_status(ran, 1);
    assert_contains(ran.out, "runs-once");
    assert_contains(ran.out, "`immediate B` (line 2) was still to run");
    cr_assert(g_regex_match_simple("\\d\\.\\d+ +check +`immediate A.*script", ran.out, 0, 0), "%s",
              ran.out);
}

TEST(checker, the_layers_timer_for_an_immediate_explains_only_a_short_sleep)
{
    for (uint64_t ms = 1; ms <= 1000; ms *= 1000) {
        struct made_history made = make_history("+I ; @1001 I ;");
        struct event sleep = g_array_index(made.events, struct event, 2);
        sleep.type = EVENT_SLEEP;
        sleep.value = ms * LC_MS;
        sleep.argument = KIND(IMMEDIATE);
        g_array_insert_val(made.events, 3, sleep);
        struct judgement judgement = judge(&made);
        cr_assert(judgement.sound);
        cr_expect_eq(judgement.findings->len, ms > 1);
        judgement_clear(&judgement);
        made_history_clear(&made);
    }
}
