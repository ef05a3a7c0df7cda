/* Measuring every setting on every loop, in shared rounds. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "bench/program/series.h"

struct session {
    const GPtrArray *targets;
    const GArray *settings;
    struct pace pace;
    unsigned samples;        /* of each setting; with 0, more are taken while the answer is open */
    bool has_fixed_duration; /* otherwise swept settings and those with slices take shorter samples
                              */
    bool is_brief;           /* there are no twins, and system calls are not counted */
    bool is_full;            /* it takes longer over open answers, and counts more instructions */
    struct results *results; /* it lists the targets */
};

/* Adds the figures to the results. Returns false if a loop crashed, hung or did the work wrongly.
 */
bool session_measure(const struct session *session);

#endif
