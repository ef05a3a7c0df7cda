/* The checker: a history in, the broken rules out. It is pure, and shares no code with any loop. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "suites/check/facts.h"
#include "suites/check/finding.h"

struct judgement {
    bool sound;      /* false if no run of the program could have left this history */
    uint32_t events; /* how many were judged: all, or up to a finding that ends the judging */
    /* Of struct finding, in order: the first of each rule and pattern. Once a `core` rule is
     * broken, only `core` rules are judged. */
    GArray *findings;
    char *kept_alive;  /* by what, if the run did not reach its end; or NULL */
    bool ends_in_fork; /* the last event is one of a forked process */
    char *measured;    /* what the scenario measured, or NULL */
    /* What the first loop left behind, which may be what the whole process shares. */
    int64_t descriptors_left, bytes_left;
};

/* For a probe, the program has no statements. */
struct judgement check_history(const struct program *program, struct history history,
                               struct facts facts);
void judgement_clear(struct judgement *judgement);

#endif
