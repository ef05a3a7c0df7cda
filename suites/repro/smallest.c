/* Finding the smallest scenario that has the same fault. */
#include "adapters/harness/common/clock.h"
#include "spec/allowances.h"
#include "suites/fuzz/shrink.h"
#include "suites/repro/repro.h"

#define SHRINKING_TIME (60 * LC_SECOND)

enum {
    RACE_TRIES = 20
};

struct search {
    struct reproduction *what; /* has the smallest so far */
    struct run_options options;
    char *rules; /* the heading, which a bound is blamed by */
    uint64_t deadline;
};

static const struct finding *finding_at(const struct run *run, guint index)
{
    return &g_array_index(run->judgement.findings, struct finding, index);
}

static const struct finding *same_finding(const struct run *run, const struct finding *wanted)
{
    for (guint i = 0; run->judgement.findings != NULL && i < run->judgement.findings->len; i++)
        if (finding_at(run, i)->fault == wanted->fault && finding_at(run, i)->rule == wanted->rule)
            return finding_at(run, i);
    return NULL;
}

/* The exported program sees a spin by the processor time that it takes. */
static bool spins_for_long(const struct run *run)
{
    const struct event *events = run->events;
    return run->ending != ENDING_COMPLETE ||
           events[run->judgement.events - 1].time - events[0].time >= 4 * SPINNING_CPU_MS * LC_MS;
}

/* A smaller program may not hang or crash in a way of its own. */
static bool has_same_fault(const struct reproduction *what, const struct run *run)
{
    const struct run *first = &what->run;
    if (g_strcmp0(run->failed_call, first->failed_call) != 0 && first->injection != NULL)
        return false;
    if (what->finding != NULL && what->finding->fault == FAULT_SPINS && spins_for_long(first) &&
        !spins_for_long(run))
        return false;
    if (what->finding != NULL)
        return (run->ending == first->ending || run->ending == ENDING_COMPLETE) &&
               same_finding(run, what->finding) != NULL;
    return run->ending == first->ending && run->verdict == first->verdict &&
           run->hung_in_a_call == first->hung_in_a_call;
}

static void keep(struct reproduction *what, struct test_case *test_case, struct run run,
                 const struct finding *finding)
{
    reproduction_clear(what);
    what->smallest = test_case;
    what->run = run;
    what->finding = finding;
}

/* What is not a race must show twice, so that shrinking does not turn it into one. */
static bool shows(const char *statements, void *data)
{
    const struct search *search = data;
    struct reproduction *what = search->what;
    const struct test_case *last = what->smallest;
    if (clock_now() > search->deadline)
        return false;
    g_autofree char *source = g_strconcat(statements, search->rules, NULL);
    struct test_case *smaller = case_from_text(last->suite, last->name, last->name, source, NULL);
    const bool is_race = smaller->program->times > 1;
    for (unsigned tries = 1; tries <= (is_race ? RACE_TRIES : 2); tries++) {
        struct run run = run_case(smaller, what->target, &search->options);
        const bool is_same = has_same_fault(what, &run);
        if (is_same && (is_race || tries == 2 || run.ending == ENDING_TIMED_OUT)) {
            keep(what, smaller, run,
                 what->finding != NULL ? same_finding(&run, what->finding) : NULL);
            return true;
        }
        run_clear(&run);
        if (!is_same && !is_race)
            break;
    }
    case_free(smaller);
    return false;
}

/* Any program can be shrunk to one that hangs by its own fault, or that prints another order. The
 * program for a race takes any hang for the fault. */
static bool can_shrink(const struct reproduction *what)
{
    if (what->run.schedule != NULL)
        return false;
    return what->finding != NULL || what->run.verdict == VERDICT_CRASH ||
           what->run.hung_in_a_call || what->run.ending == ENDING_WRONG;
}

static bool run_again(struct reproduction *what, const struct test_case *given,
                      const struct run_options *options)
{
    for (unsigned tries = 0; tries < MAX(given->program->times, 2); tries++) {
        struct run run = run_case(given, what->target, options);
        if (run.verdict == what->result->verdict) {
            const bool has_finding = run.decisive >= 0 && run.verdict != VERDICT_CRASH;
            const char *source = run.generated ?: given->source;
            keep(what, case_from_text(given->suite, given->name, given->name, source, NULL), run,
                 has_finding ? finding_at(&run, (guint)run.decisive) : NULL);
            return true;
        }
        run_clear(&run);
    }
    return false;
}

bool reproduction_shrink(struct reproduction *what, const struct test_case *test_case)
{
    const GPtrArray *rules = test_case->program->rules;
    struct search search = {
        what,
        {what->time_limit, .wants_trace = true, .wants_steps = true, .wants_events = true},
        rules->len > 0 ? g_strdup_printf("rules %s\n", (const char *)rules->pdata[0])
                       : g_strdup(""),
        clock_now() + SHRINKING_TIME,
    };
    const bool came_again = run_again(what, test_case, &search.options);
    if (came_again && can_shrink(what)) {
        /* Many of the smaller programs never end, so each gets little more time than this one. */
        const struct event *events = what->run.events;
        const uint32_t count = what->run.judgement.events;
        const uint64_t took =
            count > 0 && !what->run.is_simulated ? events[count - 1].time - events[0].time : 0;
        search.options.time_limit = MIN(what->time_limit, LC_SECOND / 2 + 3 * took);
        g_autofree char *first = g_strdup(what->smallest->source);
        g_free(shrink(first, shows, &search));
    }
    g_free(search.rules);
    return came_again;
}

void reproduction_clear(struct reproduction *what)
{
    if (what->smallest == NULL)
        return;
    g_clear_pointer(&what->smallest, case_free);
    run_clear(&what->run);
}

const char *reproduction_title(const struct reproduction *what)
{
    if (what->finding != NULL)
        return fault_info[what->finding->fault].title;
    if (what->run.verdict == VERDICT_CRASH)
        return what->run.injection != NULL ? "The process dies when a system call fails"
                                           : "The process dies";
    if (what->run.ending == ENDING_WRONG)
        return "The library refuses a valid call";
    return what->run.ending == ENDING_COMPLETE ? "Callbacks run in an unexpected order"
                                               : "The loop hangs";
}
