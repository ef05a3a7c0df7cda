/* Many generated programs on one loop, and the faults that they found. */
#ifndef FUZZ_CAMPAIGN_H
#define FUZZ_CAMPAIGN_H

#include "results/format/known.h"
#include "suites/fuzz/generate.h"
#include "suites/run/run.h"

enum {
    REPEATS = 10
};

/* All the programs that broke one rule in one way. */
struct finding_group {
    /* As the case fuzz/PATTERN. Its source is the smallest program, once that has been found. */
    struct case_result *result;
    uint32_t first, count; /* the first program's number, and how many there were */
    char *pruned;          /* the first program, less what its history did not need; or NULL */
    char *ending;          /* of a crash or a hang that breaks no rule, or NULL */
    char *saved_as;        /* the file that has the first program, or NULL */
    unsigned statements;
    bool ran_out_of_time; /* in shrinking */
    /* Of REPEATS further runs of the smallest program, how many showed it: on the campaign's clock,
     * and on the real one. Each is -1 if that was not tried. */
    int repeats, real_repeats;
};

struct campaign {
    const struct target *target;
    struct generator_limits limits;
    const struct known *known;
    uint64_t time_limit;  /* for each run */
    uint64_t shrink_time; /* for each finding */
    uint32_t seed, programs;
    unsigned threads;
    bool stops_at_first; /* that is not known */
    const char *folder;  /* for findings */
    /* Optional. It is called for the first program of each group, on one thread at a time. */
    void (*on_finding)(const struct campaign *campaign, struct finding_group *group);

    GPtrArray *groups; /* by rule and pattern */
    uint32_t judged, unsupported;
    double seconds; /* not counting the shrinking */
    GMutex lock;
    _Atomic bool stopped;
};

/* Sets the target, and the limits that its programs keep to. Unless a clock has been chosen for the
 * target, it chooses the simulated one where the loop allows. */
void campaign_set_target(struct campaign *campaign, struct target *target);

/* Fills in the second half. */
void campaign_run(struct campaign *campaign);
void campaign_clear(struct campaign *campaign);

#endif
