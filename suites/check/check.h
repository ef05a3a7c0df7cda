/* The checker: a history in, the broken rules out. It is pure, and shares no code with any loop. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "spec/history.h"
#include "spec/lang/program.h"
#include "spec/rules.h"

/* What the checker must know beyond the history. */
struct facts {
    uint64_t resolution;   /* a timer may be early by less than this */
    unsigned pool;         /* its size, or 0 if that is not known */
    bool sees_work;        /* the history has the work events of jobs */
    bool is_stuck;         /* the simulated clock showed that nothing could ever happen again */
    unsigned owed_notices; /* as in struct observations */
    uint64_t hung_for;     /* the time limit, if the loop was in its wait when that ran out; or 0 */
};

struct finding {
    const struct rule *rule;
    /* Tells apart faults that break one rule, so that a known one does not cover for a new one. It
     * is the rule's ID where there is no more to say. */
    const char *pattern;
    uint32_t event; /* where it showed */
    char *message;
};

struct judgement {
    bool sound; /* false if no run of the program could have left this history */
    uint32_t
        events; /* how many were judged: up to the exit, or to a finding that ends the judging */
    /* Of struct finding, in order: the first of each rule and pattern. Once a `core` rule is
     * broken, only `core` rules are judged. */
    GArray *findings;
    char *kept_alive; /* by what, if the run did not reach its end; or NULL */
    char *measured;   /* what the scenario measured, or NULL */
};

struct judgement check_history(const struct program *program, struct history history,
                               struct facts facts);
void judgement_clear(struct judgement *judgement);

#endif
