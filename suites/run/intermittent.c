#include "suites/run/intermittent.h"

#include "results/format/failure.h"

enum {
    REPEATS = 20
};

struct search {
    const GPtrArray *cases, *targets;
    const struct run_options *options;
    GPtrArray *rows;   /* struct case_result */
    GArray *to_repeat; /* guint, indexes of rows */
};

static bool is_about(const struct case_result *row, const char *rule)
{
    return g_ptr_array_find_with_equal_func(row->rules, rule, g_str_equal, NULL);
}

/* A crash breaks no one rule, so it counts against all of its case's. */
static bool shares_a_rule(const struct case_result *row, const struct case_result *failure)
{
    if (failure->broken_rule != NULL)
        return is_about(row, failure->broken_rule);
    for (guint i = 0; i < failure->rules->len; i++)
        if (is_about(row, failure->rules->pdata[i]))
            return true;
    return false;
}

static bool is_worth_repeating(const struct search *search, guint index)
{
    const struct case_result *row = search->rows->pdata[index];
    const guint loops = search->targets->len;
    if (row->verdict > VERDICT_DIFFERS)
        return row->verdict == VERDICT_FAIL && !row->known;
    for (guint i = index % loops; i < search->rows->len; i += loops) {
        const struct case_result *other = search->rows->pdata[i];
        if (verdict_is_failure(other->verdict) && !other->known && shares_a_rule(row, other))
            return true;
    }
    return false;
}

static void repeat_row(size_t position, void *data)
{
    const struct search *search = data;
    const guint index = g_array_index(search->to_repeat, guint, position);
    const guint loops = search->targets->len;
    struct case_result *repeated =
        batch_repeat(search->cases->pdata[index / loops], search->targets->pdata[index % loops],
                     search->options, REPEATS, NULL);
    struct case_result *first = search->rows->pdata[index];
    if (verdict_is_failure(repeated->verdict)) {
        failures_add_all(repeated->failures, first->failures);
        schema_free(&case_schema, first);
        search->rows->pdata[index] = repeated;
    } else {
        schema_free(&case_schema, repeated);
    }
}

void find_intermittent_failures(struct results *results, const GPtrArray *cases,
                                const GPtrArray *targets, const struct run_options *options,
                                unsigned threads)
{
    g_autoptr(GArray) to_repeat = g_array_new(FALSE, FALSE, sizeof(guint));
    struct search search = {cases, targets, options, results->cases, to_repeat};
    for (guint i = 0; i < results->cases->len; i++)
        if (is_worth_repeating(&search, i))
            g_array_append_val(to_repeat, i);
    batch_each("repeats", to_repeat->len, threads, repeat_row, &search);
}
