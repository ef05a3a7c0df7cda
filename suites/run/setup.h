/* What one run is of, and what comes of it. */
#ifndef RUN_SETUP_H
#define RUN_SETUP_H

#include "adapters/harness/parent/coverage.h"
#include "adapters/harness/parent/fork_server.h"
#include "adapters/harness/parent/target.h"
#include "results/format/known.h"
#include "results/format/results.h"
#include "spec/schedule.h"
#include "suites/check/check.h"
#include "suites/run/cases.h"

#define CHILD_PROGRAM "loopcheck-child"

struct run_options {
    uint64_t time_limit;
    bool inherits_pool; /* the environment may size the pool, unless the case does */
    bool wants_trace, wants_steps, wants_events;
    struct coverage *coverage;  /* to which each run adds, or NULL */
    struct fork_server *server; /* for the target, or NULL to start a program for each run */
    const struct known *known;  /* that a search goes on past; NULL is the built-in list */

    /* These are for a `race`. By default each schedule with one preemption is tried. */
    bool preempts_twice;
    const struct schedule *schedule; /* only this one, or NULL */
    uint32_t sample;                 /* unless it is 0, only the one that this number chooses */
};

struct run_setup {
    const struct test_case *test_case;
    const struct target *target;
    const struct run_options *options;
    bool simulates;
    unsigned attempt, extra_rounds;  /* as in struct request */
    const struct schedule *schedule; /* or NULL */
    bool records_points;
};

struct run {
    enum ending ending;
    enum verdict verdict;
    enum support support;
    bool is_simulated;
    bool hung_in_a_call;     /* to the adapter, other than `run` and `turn`; or in a callback */
    const struct rule *rule; /* the one that was broken, or NULL */
    int decisive;            /* the index of the finding that broke it, or -1 */
    char *message;           /* or NULL */
    char *order;             /* NULL if the case did not run */
    GPtrArray *failures;     /* struct failure; the first is that of `verdict` and `rule` */
    /* How the library's calls were made to fail, and the last that did; or NULL. */
    char *injection, *failed_call;
    struct judgement judgement;
    GPtrArray *sentences; /* one for each of its findings */
    struct facts facts;
    struct event *events; /* those that were judged, if they were wanted */
    char *trace;
    unsigned new_blocks;     /* that it added to the coverage */
    uint64_t crash_site;     /* the same for two crashes at one instruction */
    char *generated;         /* for a case that generates programs: the one that failed, or NULL */
    GArray *points;          /* struct preemption, if they were recorded */
    char *schedule;          /* the text of the one that has made it fail, or NULL */
    bool held_in_vain;       /* no other thread did anything meanwhile */
    unsigned program_count;  /* that it generated, and the loop could run */
    unsigned schedule_count; /* that were tried */
    char *backtrace;         /* of a crash, if steps were wanted; or NULL */
    GPtrArray *steps;        /* struct step */
};

/* A run that has not taken place yet. */
struct run run_new(const struct run_setup *setup);
void run_clear(struct run *run);

static inline bool is_claimed(const struct rule *rule, const struct target *target)
{
    return rule->profile <= target->description.profile;
}

static inline bool is_driver(const struct target *target)
{
    return target->driver != NULL;
}

#endif
