#include "suites/run/races.h"

enum {
    CONFIRMATIONS = 3,
    UNRELIABLE_LIMIT = 10,
};

struct search {
    struct run (*run_once)(const struct run_setup *setup);
    struct run_setup setup;
    unsigned depth;
    struct run result;
    unsigned count;
    bool is_settled;     /* the result is a failure that repeats, or no schedule can run */
    unsigned unreliable; /* failures so far */
};

static bool is_over(const struct search *search)
{
    return search->is_settled || search->unreliable == UNRELIABLE_LIMIT;
}

/* The threads run freely after a hold, and may then meet in a race by chance. That is a failure
 * too, but the search goes on for a schedule that makes it come each time. */
static bool is_reliable(const struct search *search, const struct run *run)
{
    if (run->verdict == VERDICT_ERROR || (run->ending == ENDING_TIMED_OUT && !run->facts.is_stuck))
        return true;
    const bool may_be_chance =
        run->schedule != NULL
            ? run->held_in_vain
            : run->verdict == VERDICT_CRASH || run->rule == rule_find("handle-lifetime");
    bool fails = !may_be_chance;
    for (int i = 0; i < CONFIRMATIONS && fails; i++) {
        struct run again = search->run_once(&search->setup);
        fails = again.verdict == run->verdict;
        run_clear(&again);
    }
    return fails;
}

/* Returns the points at which one more preemption could come, if those are asked for; or NULL. */
static GArray *try_one(struct search *search, const struct schedule *schedule, bool records_points)
{
    search->setup.schedule = schedule;
    search->setup.records_points = records_points;
    struct run run = search->run_once(&search->setup);
    const bool fails = run.verdict >= VERDICT_FAIL;
    search->is_settled = fails ? is_reliable(search, &run)
                               : run.verdict == VERDICT_UNSUPPORTED && schedule->count == 0;
    search->setup.schedule = NULL;
    GArray *points = g_steal_pointer(&run.points);
    const bool is_first_failure = fails && search->unreliable++ == 0;
    if (search->count++ == 0 || search->is_settled || is_first_failure) {
        run_clear(&search->result);
        search->result = run;
    } else {
        run_clear(&run);
    }
    return points;
}

static struct schedule with_preemption(struct schedule schedule, const GArray *points, guint index)
{
    schedule.preemptions[schedule.count++] = g_array_index(points, struct preemption, index);
    return schedule;
}

/* The schedule itself, and all that have further preemptions. */
static void try_from(struct search *search, struct schedule schedule)
{
    g_autoptr(GArray) points = try_one(search, &schedule, schedule.count < search->depth);
    for (guint i = 0; points != NULL && i < points->len && !is_over(search); i++)
        try_from(search, with_preemption(schedule, points, i));
}

/* Both orders without a preemption come first, so that a plain fault is not put down to one. */
static void try_all(struct search *search)
{
    const struct schedule starts[] = {{.first = SIDE_LOOP}, {.first = SIDE_OTHER}};
    GArray *points[] = {NULL, NULL};
    for (size_t side = 0; side < G_N_ELEMENTS(starts) && !is_over(search); side++)
        points[side] = try_one(search, &starts[side], true);
    for (size_t side = 0; side < G_N_ELEMENTS(starts); side++) {
        for (guint i = 0; points[side] != NULL && i < points[side]->len && !is_over(search); i++)
            try_from(search, with_preemption(starts[side], points[side], i));
        g_clear_pointer(&points[side], g_array_unref);
    }
}

/* If it fails, the result is that of all schedules, which is what a saved program will give. */
static void try_sample(struct search *search, uint32_t sample)
{
    const struct schedule start = {.first = sample % 2 == 0 ? SIDE_LOOP : SIDE_OTHER};
    g_autoptr(GArray) points = try_one(search, &start, true);
    if (!is_over(search) && points != NULL && points->len > 0)
        try_from(search, with_preemption(start, points, sample / 2 % points->len));
    if (verdict_is_failure(search->result.verdict)) {
        search->is_settled = false;
        try_all(search);
    }
}

static bool has_instruction(const GArray *points, const struct preemption *wanted)
{
    for (guint i = 0; points != NULL && i < points->len; i++) {
        const struct preemption *point = &g_array_index(points, struct preemption, i);
        if (point->offset == wanted->offset && g_str_equal(point->object, wanted->object))
            return true;
    }
    return false;
}

/* In another build the offset may be in the middle of an instruction, which a breakpoint would
 * spoil.
 */
static void try_given(struct search *search, const struct schedule *given)
{
    struct schedule schedule = *given;
    for (schedule.count = 0; schedule.count < given->count; schedule.count++) {
        g_autoptr(GArray) points = try_one(search, &schedule, true);
        if (search->is_settled)
            return;
        if (has_instruction(points, &given->preemptions[schedule.count]))
            continue;
        search->result.verdict = VERDICT_ERROR;
        g_free(search->result.message);
        search->result.message =
            g_strdup("the schedule names an instruction that this case does not "
                     "reach; is it of another build of the library?");
        return;
    }
    search->count = 0;
    try_one(search, given, false);
}

struct run try_schedules(struct run (*run_once)(const struct run_setup *setup),
                         const struct run_setup *setup)
{
    struct run_options options = *setup->options;
    struct fork_server *own_server =
        options.server == NULL ? fork_server_new(&setup->target->setup) : NULL;
    options.server = options.server ?: own_server;
    struct search search = {run_once, *setup, options.preempts_twice ? 2 : 1, .count = 0};
    search.setup.options = &options;
    if (options.schedule != NULL)
        try_given(&search, options.schedule);
    else if (options.sample != 0)
        try_sample(&search, options.sample);
    else
        try_all(&search);
    g_clear_pointer(&own_server, fork_server_free);

    struct run *result = &search.result;
    result->schedule_count = result->verdict != VERDICT_UNSUPPORTED ? search.count : 0;
    if (result->verdict == VERDICT_PASS) {
        g_free(result->message);
        result->message = g_strdup_printf("schedules tried: %u", search.count);
    }
    return *result;
}
