/* Measuring every setting on every loop, in shared rounds. */
#ifndef BENCH_SESSION_H
#define BENCH_SESSION_H

#include "bench/program/series.h"

struct session {
    const GPtrArray *targets;
    const GArray *settings;
    struct pace pace;
    unsigned samples;        /* of each setting; 0 takes as many as its share of the time allows */
    bool has_fixed_duration; /* otherwise the swept settings take shorter samples */
    bool is_brief;           /* there are no twins, and system calls are not counted */
    struct results *results; /* it lists the targets */
};

/* Adds the figures to the results. Returns false if a loop crashed, hung or did the work wrongly.
 */
bool session_measure(const struct session *session);

#endif
