#include "bench/test/support.h"

const struct results *written(void)
{
    static struct results *results;
    GError *error = NULL;
    results_free(results);
    results = results_from_json("out.json", get_file("out.json"), &error);
    cr_assert_not_null(results, "%s", error->message);
    return results;
}

const struct measurement *measurement_of(const struct results *results, const char *loop,
                                         const char *workload, int64_t size, const char *metric)
{
    for (guint i = 0; i < results->measurements->len; i++) {
        const struct measurement *row = results->measurements->pdata[i];
        if (g_str_equal(row->loop, loop) && g_str_equal(row->workload, workload) &&
            g_str_equal(row->metric, metric) && (size == 0 || row->size == size))
            return row;
    }
    return NULL;
}
