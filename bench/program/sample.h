/* One sample, taken in a child of its own. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "bench/child/request.h"
#include "bench/program/series.h"

struct sample {
    enum verdict verdict;
    char *message; /* the caller frees it */
    struct sample_reply reply;
};

/* It has no slices, and is not added to the series. A pass has what its kind asks for. */
struct sample sample_take(const struct series *series, uint64_t seed, enum sample_kind kind);

/* The steps before and after running the child. Without a `record`, that cannot be run.
 * sample_collect frees it. */
struct child *sample_prepare(const struct series *series, uint64_t seed, enum sample_kind kind,
                             unsigned slices);
struct sample sample_collect(const struct series *series, struct child *child,
                             enum sample_kind kind);

/* NAN if it has no such figure. */
double sample_figure(const struct sample *sample, const char *metric);

#endif
