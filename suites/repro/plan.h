/* What the C program of a scenario has to check, and whether a dialect can say it. */
#ifndef REPRO_PLAN_H
#define REPRO_PLAN_H

#include "suites/repro/dialect.h"
#include "suites/repro/repro.h"

/* The checker reads a whole history. A reproduction looks only for the one fault that was found,
 * so that it stays short, and so that it passes on a loop with another legal order. */
enum fault_check {
    CHECK_ENDING,     /* the run hangs, crashes or is refused, which every program notices */
    CHECK_ORDER,      /* the output is not one that the scenario expects */
    CHECK_STARVATION, /* the suspect is ready, and 100 links of a chain run first */
    CHECK_EARLY,      /* the suspect is a timer, and runs before its delay is over */
    CHECK_EXTRA_CALL, /* the suspect runs although it has run or was cleared */
    CHECK_LOST_CALL,  /* the loop ends before the suspect has run */
    CHECK_BOUND,      /* the best try misses the bound of a statement that measures */
};

/* A function of libc that a direct form can make fail. `arguments` are those of syscall(2). */
struct system_function {
    const char *name, *parameters, *arguments;
    const char *exemption; /* the start of a condition, for the calls that cannot fail */
};

struct plan {
    enum fault_check check;
    uint32_t suspect;      /* the statement that schedules the callback in question, or 0 */
    uint32_t bound;        /* the statement that measures, for CHECK_BOUND */
    bool is_by_real_clock; /* for CHECK_EARLY: a cached clock is no excuse */
    const struct system_function *failing_function; /* or NULL */
    bool limits_descriptors;
};

static inline bool plan_injects(const struct plan *plan)
{
    return plan->failing_function != NULL || plan->limits_descriptors;
}

/* An error says why the scenario cannot be written in this dialect. */
bool plan_make(struct plan *plan, const struct reproduction *what, const struct dialect *dialect,
               GError **error);

/* The first statement that assigns a name. In a plan, all others of that name are of its kind. */
uint32_t first_assignment(const struct program *program, uint32_t word);

static inline bool op_is_action(enum op op)
{
    return op >= OP_CLEAR && op <= OP_HANG_UP;
}

#endif
