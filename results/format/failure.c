#include "results/format/failure.h"

static void free_failure(void *failure)
{
    schema_free(&failure_schema, failure);
}

GPtrArray *failures_new(void)
{
    return g_ptr_array_new_with_free_func(free_failure);
}

static const char *crash_ending(const struct failure *failure)
{
    return failure->verdict == VERDICT_CRASH ? failure->ending : NULL;
}

bool failures_have(const GPtrArray *failures, const struct failure *failure)
{
    for (guint i = 0; i < failures->len; i++) {
        const struct failure *other = failures->pdata[i];
        if (g_strcmp0(other->rule, failure->rule) == 0 &&
            g_strcmp0(other->call, failure->call) == 0 &&
            g_strcmp0(crash_ending(other), crash_ending(failure)) == 0)
            return true;
    }
    return false;
}

void failures_add(GPtrArray *failures, const struct failure *failure)
{
    if (failures_have(failures, failure))
        return;
    struct failure *copy = schema_new(&failure_schema);
    copy->verdict = failure->verdict;
    copy->rule = g_strdup(failure->rule);
    copy->ending = g_strdup(failure->ending);
    copy->call = g_strdup(failure->call);
    copy->message = g_strdup(failure->message);
    g_ptr_array_add(failures, copy);
}

void failures_add_all(GPtrArray *failures, const GPtrArray *more)
{
    for (guint i = 0; i < more->len; i++)
        failures_add(failures, more->pdata[i]);
}
