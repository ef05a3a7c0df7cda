#include "suites/run/hold.h"

#include "adapters/harness/parent/backtrace.h"
#include "results/format/failure.h"
#include "suites/run/schedule_text.h"

enum {
    /* Later passes of a loop in the library add many schedules, and little that is new. */
    OCCURRENCE_LIMIT = 3,
    ACTION_LIMIT = 6,
};

static GArray *points_in(const struct race_record *race)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(struct preemption));
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < MIN(race->point_count, RECORDED_POINT_LIMIT); i++) {
        const struct recorded_point point = race->points[i];
        void *key = GSIZE_TO_POINTER((gsize)point.object << 32 | point.offset);
        struct preemption preemption = {.offset = point.offset,
                                        .occurrence =
                                            GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + 1};
        g_hash_table_insert(counts, key, GUINT_TO_POINTER(preemption.occurrence));
        memcpy(preemption.object, race->objects[point.object % CODE_OBJECT_LIMIT],
               OBJECT_NAME_SIZE - 1);
        if (preemption.occurrence <= OCCURRENCE_LIMIT && point.offset != 0)
            g_array_append_val(points, preemption);
    }
    return points;
}

static char *name_of_handle(const struct program *program, struct history history, uint32_t index)
{
    uint32_t made = 0;
    while (made < index && history.events[made].handle != history.events[index].handle)
        made++;
    return handle_phrase(program, &history.events[made]);
}

/* Returns how many there were. */
static unsigned append_actions(GString *text, const struct program *program, struct history history,
                               const struct hold *hold)
{
    static const char *const actions[EVENT_TYPE_COUNT] = {
        [EVENT_BEGIN] = "the loop called %s",     [EVENT_SCHEDULE] = "%s was started",
        [EVENT_CLEAR] = "%s was stopped",         [EVENT_FREE] = "%s was freed",
        [EVENT_SEND] = "%s was sent something",   [EVENT_KILL] = "%s was killed",
        [EVENT_WORK_BEGIN] = "a worker took %s",  [EVENT_WORK_END] = "a worker finished %s",
        [EVENT_EXIT] = "the loop's run had ended"};
    const uint32_t end = MIN(hold->end_event ?: UINT32_MAX, history.length);
    unsigned count = 0;
    for (uint32_t i = hold->first_event; i < end && count < ACTION_LIMIT; i++) {
        if (actions[history.events[i].type] == NULL)
            continue;
        g_autofree char *name = name_of_handle(program, history, i);
        g_autoptr(GString) action = g_string_new(actions[history.events[i].type]);
        g_string_replace(action, "%s", name, 1);
        g_string_append_printf(text, "%s%s", count++ == 0 ? ", and meanwhile " : ", ", action->str);
    }
    if (hold->end_event != 0)
        g_string_append_printf(text, ", until the other threads %s",
                               hold->others_spun ? "spun" : "slept or had ended");
    return count;
}

static char *describe_holds(const struct run_setup *setup, const struct race_record *race,
                            struct history history, unsigned *actions)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(race->hold_count, setup->schedule->count); i++) {
        const struct hold *hold = &race->holds[i];
        g_autofree char *place = backtrace_describe_frame(&hold->place);
        g_string_append_printf(text, "%s%s was held in %s", i > 0 ? "; " : "",
                               side_held_in(setup->schedule, i) == SIDE_LOOP ? "the loop's thread"
                               : hold->is_of_race_thread ? "the thread of the `race`"
                                                         : "a thread of the pool",
                               place);
        *actions += append_actions(text, setup->test_case->program, history, hold);
    }
    return g_string_free(text, FALSE);
}

void take_race_record(struct run *run, const struct run_setup *setup,
                      const struct race_record *race, const struct event *events)
{
    if (setup->records_points)
        run->points = points_in(race);
    if (race->hold_count == 0 || setup->schedule->count == 0 || run->failures->len == 0)
        return;
    g_autoptr(GPtrArray) failures = g_steal_pointer(&run->failures);
    const struct failure *first = failures->pdata[0];
    unsigned actions = 0;
    g_autofree char *holds =
        describe_holds(setup, race, (struct history){events, run->judgement.events}, &actions);
    g_free(run->message);
    run->message = g_strdup_printf("%s. Then: %s", holds, first->message);
    run->rule = rule_find(RACE_RULE);
    run->held_in_vain = actions == 0;
    run->schedule = schedule_print(setup->schedule);
    run->failures = failures_new();
    failures_add(run->failures, &(struct failure){run->verdict, run->rule->id, first->ending,
                                                  .message = run->message});
}
