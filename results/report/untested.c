#include "results/report/untested.h"

#include <string.h>

enum {
    NAMED_IN_PARTIAL_RUN = 4
};

static bool was_judged_on(const struct case_result *result, const struct loop_info *loop)
{
    return strcmp(result->loop, loop->loop) == 0 && result->verdict != VERDICT_UNSUPPORTED &&
           result->verdict != VERDICT_ERROR;
}

/* The set of rules of the cases that were judged on a loop, or if it is NULL of all cases. */
static GHashTable *rules_of_cases(const struct results *results, const struct loop_info *loop)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (loop != NULL && !was_judged_on(result, loop))
            continue;
        for (guint j = 0; j < result->rules->len; j++)
            g_hash_table_add(ids, result->rules->pdata[j]);
        if (result->broken_rule != NULL)
            g_hash_table_add(ids, result->broken_rule);
    }
    return ids;
}

/* The ids of a profile's rules that rules_of_cases lacks, in a new array. */
static GPtrArray *rules_without_cases(const struct results *results, lc_profile profile,
                                      const struct loop_info *loop)
{
    g_autoptr(GHashTable) with_cases = rules_of_cases(results, loop);
    GPtrArray *ids = g_ptr_array_new();
    for (guint i = 0; i < results->rules->len; i++) {
        const struct rule *rule = results->rules->pdata[i];
        if (rule->profile <= profile && !g_hash_table_contains(with_cases, rule->id))
            g_ptr_array_add(ids, rule->id);
    }
    return ids;
}

static char *joined(const GPtrArray *ids, guint most)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(ids->len, most); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (const char *)ids->pdata[i]);
    if (ids->len > most)
        g_string_append_printf(text, " and %u more", ids->len - most);
    return g_string_free(text, ids->len == 0);
}

char *untested_names(const struct results *results, const struct loop_info *loop)
{
    g_autoptr(GPtrArray) ids = rules_without_cases(results, loop->profile, loop);
    g_autoptr(GPtrArray) left_out = rules_without_cases(results, loop->profile, NULL);
    for (guint i = 0; i < left_out->len; i++)
        g_ptr_array_remove(ids, left_out->pdata[i]);
    return joined(ids, left_out->len > 0 ? NAMED_IN_PARTIAL_RUN : G_MAXUINT);
}

char *left_out_sentence(const struct results *results)
{
    lc_profile widest = LC_PROFILE_CORE;
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        const struct loop_info *loop = results_loop(results, result->loop);
        widest = MAX(widest, loop->profile);
    }
    g_autoptr(GPtrArray) ids = rules_without_cases(results, widest, NULL);
    if (results->cases->len == 0 || ids->len == 0)
        return NULL;
    if (ids->len > NAMED_IN_PARTIAL_RUN)
        return g_strdup_printf("This run is partial: it has no case about %u of the claimed rules.",
                               ids->len);
    g_autofree char *names = joined(ids, G_MAXUINT);
    return g_strdup_printf("This run is partial: it has no case about %s.", names);
}
