#include "results/analysis/counts.h"

#include <math.h>

#include "results/analysis/ranking.h"

static double part_of(const struct measurement *row, const char *name)
{
    for (guint i = 0; name != NULL && i < row->parts->len; i++) {
        const struct part *part = row->parts->pdata[i];
        if (g_str_equal(part->name, name))
            return part->value;
    }
    return name != NULL ? 0 : row->median;
}

static double size_of(const struct count_change *change)
{
    return fabs(change->after - change->before);
}

static int by_size(const void *a, const void *b)
{
    return (size_of(a) < size_of(b)) - (size_of(a) > size_of(b));
}

/* How often a loop polls, for one, depends a little on the timing. */
static bool matters(const struct count_change *change, double whole)
{
    if (g_str_equal(change->metric, METRIC_INSTRUCTIONS))
        return size_of(change) >= 0.003 * whole;
    return size_of(change) >= 0.1 && size_of(change) >= 0.1 * change->before;
}

static void add_candidate(GArray *candidates, const struct measurement *before,
                          const struct measurement *after, char *name)
{
    const struct count_change change = {after->metric, name, part_of(before, name),
                                        part_of(after, name)};
    if (matters(&change, before->median))
        g_array_append_val(candidates, change);
}

void counts_add_changes(GPtrArray *changes, const struct measurement *before,
                        const struct measurement *after, unsigned most)
{
    if (before == NULL || after == NULL)
        return;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct count_change));
    if (before->parts->len + after->parts->len == 0)
        add_candidate(candidates, before, after, NULL);
    for (guint i = 0; i < after->parts->len; i++)
        add_candidate(candidates, before, after, ((struct part *)after->parts->pdata[i])->name);
    for (guint i = 0; i < before->parts->len; i++) {
        char *name = ((struct part *)before->parts->pdata[i])->name;
        if (part_of(after, name) == 0)
            add_candidate(candidates, before, after, name);
    }
    g_array_sort(candidates, by_size);
    for (guint i = 0; i < MIN(candidates->len, most); i++) {
        const struct count_change *found = &g_array_index(candidates, struct count_change, i);
        struct count_change *change = schema_new(&count_change_schema);
        *change = (struct count_change){g_strdup(found->metric), g_strdup(found->name),
                                        found->before, found->after};
        g_ptr_array_add(changes, change);
    }
}
