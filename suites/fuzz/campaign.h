/* Many generated programs on one loop, and the faults that they found. */
#ifndef FUZZ_CAMPAIGN_H
#define FUZZ_CAMPAIGN_H

#include "suites/fuzz/corpus.h"
#include "suites/fuzz/faults.h"

enum {
    REPEATS = 10
};

/* All the programs that showed one fault. */
struct finding_group {
    /* As the case fuzz/PATTERN. Its source is the smallest program, once that has been found. */
    struct case_result *result;
    struct fault fault;    /* its texts are those of the result, or constants */
    uint32_t first, count; /* the first program's number, and how many there were */
    double seconds;        /* until it was first found */
    char *pruned;          /* the first program, less what its history did not need; or NULL */
    char *saved_as;        /* the file that has the first program, or NULL */
    unsigned statements;
    bool is_simulated;
    bool ran_out_of_time; /* in shrinking */
    bool is_on_base;      /* the campaign's base shows it too */
    /* Of REPEATS further runs of the smallest program, how many showed it: on its own clock, and on
     * the real one. Each is -1 if that was not tried. */
    int repeats, real_repeats;
};

struct campaign {
    const struct target *target;
    const struct target *base; /* on which each finding is tried too, or NULL */
    struct generator_limits limits;
    const struct known *known;
    uint64_t time_limit;  /* for each run */
    uint64_t shrink_time; /* for each finding */
    uint64_t duration;    /* after which no more programs start, or 0 */
    uint32_t seed, programs;
    unsigned threads;
    bool stops_at_first;       /* that is not known */
    const char *folder;        /* for findings */
    struct coverage *coverage; /* to which it adds */
    struct corpus *corpus;     /* that guides it, or NULL */
    /* Optional. It is called for the first program of each group, on one thread at a time. */
    void (*on_finding)(const struct campaign *campaign, struct finding_group *group);

    GPtrArray *groups; /* by rule and pattern */
    uint32_t judged, unsupported;
    double seconds; /* not counting the shrinking */
    bool stopped;   /* early */
    GError *error;  /* from the corpus, or NULL */
};

/* Sets the target, and the limits that its programs keep to. Unless a clock has been chosen for the
 * target, they use the simulated one where they and the loop can. */
void campaign_set_target(struct campaign *campaign, const struct target *target);

/* Fills in the second half. */
void campaign_run(struct campaign *campaign);
void campaign_clear(struct campaign *campaign);

#endif
