/* One run of one case on one loop, and its verdict. Any thread may call this. */
#ifndef RUN_RUN_H
#define RUN_RUN_H

#include "adapters/harness/parent/target.h"
#include "results/format/results.h"
#include "suites/check/check.h"
#include "suites/run/cases.h"

struct run_options {
    uint64_t time_limit;
    bool inherits_pool; /* the environment may size the pool, unless the case does */
    bool wants_trace, wants_steps, wants_events;
};

struct run {
    enum ending ending;
    enum verdict verdict;
    enum support support;
    bool is_simulated;
    bool hung_in_a_call;     /* to the adapter, other than `run` and `turn`; or in a callback */
    const struct rule *rule; /* the one that was broken, or NULL */
    char *message;           /* or NULL */
    char *order;             /* NULL if the case did not run */
    char *expected;          /* by a probe, or NULL */
    GPtrArray *failures;     /* struct failure; the first is that of `verdict` and `rule` */
    /* How the library's calls were made to fail, and the last that did; or NULL. */
    char *injection, *failed_call;
    struct judgement judgement;
    struct facts facts;
    struct event *events; /* those that were judged, if they were wanted */
    char *trace;
    char *backtrace;  /* of a crash, if steps were wanted; or NULL */
    GPtrArray *steps; /* struct step */
};

/* The loop is judged by the profile in its description. */
struct run run_case(const struct test_case *test_case, const struct target *target,
                    const struct run_options *options);
void run_clear(struct run *run);

/* Whether run_case uses the simulated clock for this case. */
bool run_is_simulated(const struct test_case *test_case, const struct target *target,
                      const struct run_options *options);

/* Whether run_case refuses io_uring, through which a library would bypass injected failures. */
bool run_refuses_io_uring(const struct test_case *test_case, const struct target *target);

static inline bool is_claimed(const struct rule *rule, const struct target *target)
{
    return rule->profile <= target->description.profile;
}

#endif
