#include "results/analysis/gate.h"

enum change gate_judge(struct estimate ratio, double threshold)
{
    const double more = 1 + threshold, less = 1 / more;
    if (ratio.low > more)
        return CHANGE_SLOWER;
    if (ratio.high < less)
        return CHANGE_FASTER;
    return ratio.low >= less && ratio.high <= more ? CHANGE_SAME : CHANGE_INCONCLUSIVE;
}

struct comparison *gate_comparison(const struct gate_policy *policy, const char *workload)
{
    const double *own = g_hash_table_lookup(policy->thresholds, workload);
    struct comparison *row = schema_new(&comparison_schema);
    row->workload = g_strdup(workload);
    row->verdict = CHANGE_MISSING;
    row->threshold = own != NULL ? *own : policy->threshold;
    row->warn_only = policy->warn_only != NULL &&
                     g_strv_contains((const char *const *)policy->warn_only, workload);
    return row;
}

void gate_record(struct comparison *row, struct estimate ratio)
{
    row->verdict = gate_judge(ratio, row->threshold);
    row->ratio = ratio.value;
    row->low = ratio.low;
    row->high = ratio.high;
}

bool gate_record_pairs(struct comparison *row, const GArray *base, const GArray *new, double alpha)
{
    gate_record(row, estimate_ratio(DOUBLES(new), DOUBLES(base), estimate_running_median, alpha));
    /* To show that nothing has changed raises no alarm, so it needs no share of `alpha`. */
    if (row->verdict == CHANGE_INCONCLUSIVE || row->verdict == CHANGE_SAME) {
        gate_record(row,
                    estimate_ratio(DOUBLES(new), DOUBLES(base), estimate_running_median, ALPHA));
        row->verdict = row->verdict == CHANGE_SAME ? CHANGE_SAME : CHANGE_INCONCLUSIVE;
    }
    return new->len >= GATE_FEWEST_PAIRS && row->verdict != CHANGE_INCONCLUSIVE;
}
