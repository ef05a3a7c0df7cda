#include "results/report/causes.h"

#include <string.h>

enum {
    CASES_NAMED = 4
};

/* The first match of a pattern, in a new string, or NULL. `group` picks a part of the match. */
static char *first_match(const char *pattern, const char *text, int group)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (text == NULL || !g_regex_match(regex, text, 0, &match))
        return NULL;
    return g_match_info_fetch(match, group);
}

/* The innermost frame that is not part of libc's way to a signal, which all crashes share. */
static char *faulting_frame(const char *backtrace)
{
    return first_match("^(?!.*(?:libc\\.so|\\b_*(?:GI_+)?(?:abort|raise|gsignal|assert_fail\\w*|"
                       "pthread_kill\\w*|restore_rt)\\b))[\\s#\\d]*+(\\S+)",
                       backtrace, 1);
}

/* A message may begin with findings of its own case, and may end with what the loop printed. The
 * clause between them, which says how the child ended, is the same for every case. */
static char *ending_clause(const char *message)
{
    char *clause = first_match(
        "(?:died of signal|exited early|did not end|would never|the adapter's `)[^;\\n]*", message,
        0);
    return clause != NULL ? clause : first_match("[^;\\n]+", message, 0);
}

static char *describe(const struct case_result *result)
{
    if (result->known && result->known_reason != NULL)
        return g_strdup(result->known_reason);
    const bool ran_to_its_end =
        result->verdict == VERDICT_FAIL || result->verdict == VERDICT_DIFFERS;
    if (ran_to_its_end && result->broken_rule != NULL)
        return g_strconcat("broke ", result->broken_rule, NULL);
    g_autofree char *ending = ending_clause(result->message);
    g_autofree char *frame = faulting_frame(result->backtrace);
    if (ending != NULL && frame != NULL)
        ending[strcspn(ending, ",")] =
            '\0'; /* several members of an adapter may lead to one fault */
    return g_strconcat(ending != NULL ? ending : "no reason was recorded",
                       frame != NULL ? ", in " : NULL, frame, NULL);
}

/* A probe has no source, and is harder to read than any scenario. */
static size_t source_length(const struct case_result *result)
{
    return result->source != NULL ? strlen(result->source) : SIZE_MAX;
}

static bool is_better_example(const struct cause *cause, const struct case_result *result,
                              enum failure_kind kind)
{
    if (kind != cause->kind)
        return kind == FAILURE_PROMISE;
    return source_length(result) < source_length(cause->example);
}

static void add_result(GPtrArray *causes, GHashTable *by_key, const struct case_result *result,
                       enum failure_kind kind)
{
    g_autofree char *description = describe(result);
    char *key =
        g_strdup_printf("%d %s", result->known ? -(int)kind : (int)result->verdict, description);
    struct cause *cause = g_hash_table_lookup(by_key, key);
    if (cause == NULL) {
        cause = g_new(struct cause, 1);
        *cause = (struct cause){g_steal_pointer(&description), g_ptr_array_new(), result, kind};
        g_ptr_array_add(causes, cause);
    }
    g_hash_table_insert(by_key, key, cause);
    g_ptr_array_add(cause->results, (void *)result);
    if (is_better_example(cause, result, kind)) {
        cause->example = result;
        cause->kind = kind;
    }
}

static int by_size(const void *a, const void *b)
{
    const struct cause *left = *(void *const *)a, *right = *(void *const *)b;
    return (int)right->results->len - (int)left->results->len;
}

static void add_causes(GPtrArray *all, const struct results *results, const char *loop,
                       enum mark mark)
{
    GPtrArray *causes = g_ptr_array_new();
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *result = results->cases->pdata[i];
        if (mark_of(result, NULL) == mark && strcmp(result->loop, loop) == 0)
            add_result(causes, by_key, result, failure_kind_of(results, result));
    }
    g_ptr_array_sort(causes, by_size);
    g_ptr_array_extend_and_steal(all, causes);
}

static void free_cause(void *data)
{
    struct cause *cause = data;
    g_free(cause->description);
    g_ptr_array_unref(cause->results);
    g_free(cause);
}

GPtrArray *causes_of(const struct results *results, const char *loop, enum mark mark)
{
    GPtrArray *causes = g_ptr_array_new_with_free_func(free_cause);
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *info = results->loops->pdata[i];
        if (loop == NULL || strcmp(loop, info->loop) == 0)
            add_causes(causes, results, info->loop, mark);
    }
    return causes;
}

char *cause_heading(const struct cause *cause)
{
    const guint count = cause->results->len;
    if (count == 1)
        return g_strdup("");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u cases on %s fail in the same way: %s\n", count, cause->example->loop,
                    cause->description);
    for (guint i = 0; i < MIN(count, CASES_NAMED); i++) {
        const struct case_result *result = cause->results->pdata[i];
        g_string_append_printf(text, "    %s/%s\n", result->suite, result->name);
    }
    if (count > CASES_NAMED)
        g_string_append_printf(text, "    and %u more, which --verbose shows\n",
                               count - CASES_NAMED);
    return g_string_free(g_string_append(text, "The shortest of them:\n"), FALSE);
}
