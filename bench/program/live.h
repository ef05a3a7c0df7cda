/* Comparing two loops by measuring them now. */
#ifndef BENCH_LIVE_H
#define BENCH_LIVE_H

#include "bench/program/series.h"
#include "results/analysis/gate.h"

struct live_comparison {
    const GPtrArray *targets; /* the base, and the new */
    const GArray *settings;
    bool is_default_set; /* so a setting that neither loop supports is left out */
    bool needs_one_core; /* for each setting, so that several can be timed at once */
    bool is_by_instructions, has_slices;
    bool skips_identical; /* builds */
    /* In nanoseconds: of a sample, of each setting, and of all settings together. */
    uint64_t time_limit, budget, whole_budget;
    const struct gate_policy *policy;
    struct results *results;
};

/* Adds a comparison and the measurements of each setting to the results. */
void live_compare(const struct live_comparison *live);

#endif
