/* The clocks and counters of one sample. These serve the members of lb_bench of the same names. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <stdnoreturn.h>

#include "bench/child/request.h"

void meter_open(lb_bench *bench, struct sample_request *request);

void meter_start(void);
void meter_finish(uint64_t operations);
bool meter_lap(void);
void meter_exclude(uint64_t duration);
void meter_report(const char *metric, const char *unit, double value);
void meter_percentiles(const char *prefix, uint64_t *times, size_t count);
void meter_curve(const uint64_t *times, size_t count);
uint64_t meter_resident(void);

/* Ends a sample that counts, once the counting has stopped. */
noreturn void meter_report_counts(uint64_t operations);

#endif
