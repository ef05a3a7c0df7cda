/* Reading and merging results, with the checks that the schema cannot make. */
#include <math.h>
#include <string.h>

#include "adapters/harness/common/errors.h"
#include "adapters/harness/common/files.h"
#include "results/format/results.h"

static bool check_loops_are_listed(const struct results *results, const GPtrArray *rows,
                                   GError **error)
{
    for (guint i = 0; i < rows->len; i++) {
        const char *loop = *(char **)rows->pdata[i];
        if (results_loop(results, loop) == NULL)
            return error_set(error, ERROR_INPUT, "'%s' has results, but is not in \"loops\"", loop);
    }
    return true;
}

static bool add_once(GHashTable *seen, char *key, GError **error)
{
    return g_hash_table_add(seen, key) || error_set(error, ERROR_INPUT, "%s is given twice", key);
}

static bool results_check_no_repeats(const struct results *results, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->loops->len; i++) {
        const struct loop_info *loop = results->loops->pdata[i];
        if (!add_once(seen, g_strdup_printf("the loop '%s'", loop->loop), error))
            return false;
    }
    for (guint i = 0; i < results->cases->len; i++) {
        const struct case_result *row = results->cases->pdata[i];
        if (!add_once(seen, g_strdup_printf("%s/%s on %s", row->suite, row->name, row->loop),
                      error))
            return false;
    }
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        g_autofree char *setting = measurement_setting(row);
        if (!add_once(seen, g_strdup_printf("%s of %s on %s", row->metric, setting, row->loop),
                      error))
            return false;
    }
    return true;
}

/* The report uses the median and the gate uses the samples, so the two must agree. The slack allows
 * for a tool that has rounded them. */
static bool is_among_its_samples(const struct measurement *row)
{
    const double slack = fabs(row->median) / 100;
    bool below = false, above = false;
    for (guint i = 0; i < row->samples->len; i++) {
        below = below || g_array_index(row->samples, double, i) <= row->median + slack;
        above = above || g_array_index(row->samples, double, i) >= row->median - slack;
    }
    return row->samples->len == 0 || (below && above);
}

static bool check_estimates(const GPtrArray *measurements, GError **error)
{
    for (guint i = 0; i < measurements->len; i++) {
        const struct measurement *row = measurements->pdata[i];
        const char *problem = row->low > row->median || row->high < row->median
                                  ? "from its low to its high"
                              : !is_among_its_samples(row) ? "within the range of its samples"
                                                           : NULL;
        if (problem != NULL)
            return error_set(error, ERROR_INPUT, "$.measurements[%u].median must be %s", i,
                             problem);
    }
    return true;
}

static bool results_check(const struct results *results, GError **error)
{
    return check_loops_are_listed(results, results->cases, error) &&
           check_loops_are_listed(results, results->measurements, error) &&
           check_loops_are_listed(results, results->unmeasured, error) &&
           results_check_no_repeats(results, error) &&
           check_estimates(results->measurements, error);
}

struct results *results_from_json(const char *name, const char *text, GError **error)
{
    struct results *results =
        schema_read(&results_schema, RESULTS_FORMAT, name, text, strlen(text), error);
    if (results == NULL)
        return NULL;
    if (results_check(results, error))
        return results;
    g_prefix_error(error, "%s: ", name);
    results_free(results);
    return NULL;
}

struct results *results_read(const char *path, GError **error)
{
    g_autofree char *text = files_read_text(path, RESULTS_MAX_BYTES, error);
    return text != NULL ? results_from_json(files_name(path), text, error) : NULL;
}

static bool check_same_loops(const struct results *into, const struct results *from, GError **error)
{
    for (guint i = 0; i < from->loops->len; i++) {
        const struct loop_info *new = from->loops->pdata[i], *old = results_loop(into, new->loop);
        if (old != NULL &&
            (strcmp(old->name, new->name) != 0 || strcmp(old->version, new->version) != 0))
            return error_set(error, ERROR_INPUT,
                             "'%s' is %s %s here and %s %s in an earlier file; give each its own "
                             "name with --loop LABEL=LOOP",
                             new->loop, new->name, new->version, old->name, old->version);
    }
    return true;
}

bool results_merge(struct results *into, struct results *from, GError **error)
{
    const bool same_loops = check_same_loops(into, from, error);
    results_absorb(into, from);
    return same_loops && results_check_no_repeats(into, error);
}
