/* The ways in which a generated program's run went wrong, and making that program small. */
#ifndef FUZZ_FAULTS_H
#define FUZZ_FAULTS_H

#include "results/format/known.h"
#include "suites/fuzz/generate.h"
#include "suites/run/setup.h"

/* For a smaller program on the simulated clock, which may spin for ever where the first did not. */
#define SIMULATED_TIME_LIMIT (100 * LC_MS)

typedef struct run run_fn(const struct test_case *test_case, const struct target *target,
                          const struct run_options *options);

/* Its texts are constants, or its run's. */
struct fault {
    const char *rule;          /* NULL for a crash or a hang that breaks no rule in particular */
    const char *pattern;       /* it counts as the case fuzz/PATTERN */
    const char *ending, *call; /* as in struct failure */
    uint64_t crash_site;
    enum verdict verdict;
    const char *message;
};

/* A new array. One bug often breaks several rules, so a finding counts only if all before it are
 * known deviations. */
GArray *faults_of(const struct run *run, const struct target *target, const struct known *known);

bool is_same_fault(const struct fault *one, const struct fault *other);

/* A new result of the case fuzz/PATTERN, which is marked if it is known. */
struct case_result *fault_to_result(const struct fault *fault, const struct target *target,
                                    const struct known *known);

struct test_case *generated_case(const char *source);

struct generator_limits limits_for(const struct target *target, struct support_table support,
                                   bool simulates);

/* Runs a program, and looks for the fault. If the program injects one failure, each earlier call is
 * tried too, since a smaller program makes fewer. It returns the source that showed the fault, with
 * `*run` set; or NULL. `*hung` says whether a run that did not show it timed out. */
char *try_for_fault(const char *source, const struct fault *wanted, run_fn *run_case,
                    const struct run_setup *setup, const struct known *known, struct run *run,
                    bool *hung);

#endif
