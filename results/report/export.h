/* Results in formats that other tools read. Strings are the caller's to free. */
#ifndef RESULTS_EXPORT_H
#define RESULTS_EXPORT_H

#include "results/format/results.h"

/* Only what fails the run is a failure. Differing, unsupported and known cases are skipped. */
char *export_junit(const struct results *results);

/* TAP 13. Known failures are TODO; differing and unsupported cases are SKIP. */
char *export_tap(const struct results *results);

/* A row for each measurement. */
char *export_csv(const struct results *results);

/* For its compare.py: a row for each sample that has both a cpu and a wall time. */
char *export_google_benchmark(const struct results *results);

/* Each setting's ranking metric. The first is the action's "customSmallerIsBetter". */
char *export_github_action_benchmark(const struct results *results);
char *export_bencher_v0(const struct results *results);
char *export_bencher_v1(const struct results *results);

#endif
