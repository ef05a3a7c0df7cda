#include "suites/run/survey.h"

#include <string.h>

#include "suites/check/place.h"
#include "suites/child/request.h"
#include "suites/run/setup.h"

#define TIME_LIMIT (2 * LC_SECOND)
#define WRAPPED_TIME_LIMIT (10 * LC_SECOND)

/* Runs one of the child's trials. NULL if there is no memory for a child. */
static struct child *run_trial(const struct target *target, struct request request)
{
    struct child_setup setup = target->setup;
    setup.is_detached = true;
    if (target->wrapper_is_optional)
        setup.wrapper = NULL;
    struct child *child = child_new(sizeof request);
    if (child->record == NULL) {
        child_free(child);
        return NULL;
    }
    memcpy(child->record->payload, &request, sizeof request);
    child_run(child, &setup, setup.wrapper != NULL ? WRAPPED_TIME_LIMIT : TIME_LIMIT);
    return child;
}

static const struct request *reply_of(const struct child *child)
{
    return (const struct request *)(const void *)child->record->payload;
}

/* An adapter that crashes in a trial, or hangs in a call, is left to show that in the cases. */
static void *calibrate(const struct target *target)
{
    struct child *child =
        run_trial(target, (struct request){.kind = REQUEST_CALIBRATION, .simulates = true});
    if (child == NULL)
        return NULL;
    char *obstacle = NULL;
    if (child->ending == ENDING_UNSUPPORTED)
        obstacle = g_steal_pointer(&child->message);
    else if (child->ending == ENDING_TIMED_OUT && place_is_wait(&reply_of(child)->observations))
        obstacle = g_strdup("it waits without libc");
    child_free(child);
    return obstacle;
}

static void *try_blocking_turn(const struct target *target)
{
    struct child *child = run_trial(target, (struct request){.kind = REQUEST_TURN_TRIAL});
    if (child == NULL)
        return NULL;
    const bool sleeps =
        child->ending == ENDING_COMPLETE && reply_of(child)->turns_sleep_after_callbacks;
    child_free(child);
    return sleeps ? "yes" : NULL;
}

static void *try_without_io_uring(const struct target *target)
{
    struct child *child =
        run_trial(target, (struct request){.kind = REQUEST_CREATION, .refuses_io_uring = true});
    if (child == NULL)
        return NULL;
    const bool works = child->ending == ENDING_COMPLETE;
    child_free(child);
    return works ? "yes" : NULL;
}

/* The answers to one question, by loop. */
struct answers {
    void *(*find_out)(const struct target *target);
    GMutex lock;
    GHashTable *by_loop;
};

static const void *answer_for(struct answers *answers, const struct target *target)
{
    g_mutex_lock(&answers->lock);
    if (answers->by_loop == NULL)
        answers->by_loop = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(answers->by_loop, target->spec.loop))
        g_hash_table_insert(answers->by_loop, g_strdup(target->spec.loop),
                            answers->find_out(target));
    const void *answer = g_hash_table_lookup(answers->by_loop, target->spec.loop);
    g_mutex_unlock(&answers->lock);
    return answer;
}

const char *survey_simulation(const struct target *target)
{
    static struct answers answers = {.find_out = calibrate};
    return is_driver(target) ? "it needs an adapter" : answer_for(&answers, target);
}

bool survey_turns_sleep_after_callbacks(const struct target *target)
{
    static struct answers answers = {.find_out = try_blocking_turn};
    /* With `run` and these hooks, the layer never drives the loop by turns. */
    const capabilities native = target->description.support.native;
    const capabilities enough = NEEDS(STOP) | NEEDS(IDLE) | NEEDS(CHECK);
    return !is_driver(target) && (native & NEEDS(TURN)) && (native & enough) != enough &&
           answer_for(&answers, target) != NULL;
}

bool survey_works_without_io_uring(const struct target *target)
{
    static struct answers answers = {.find_out = try_without_io_uring};
    return answer_for(&answers, target) != NULL;
}
