/* One sample, taken in a fresh child. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "bench/child/request.h"
#include "bench/program/series.h"

struct sample {
    enum verdict verdict;
    char *message; /* the caller frees it */
    struct sample_reply reply;
};

/* It is not added to the series. A pass has the ranking figure, or the count of system calls. */
struct sample sample_take(const struct series *series, uint64_t seed, bool count_calls);

/* NAN if it has no such figure. */
double sample_figure(const struct sample *sample, const char *metric);

#endif
