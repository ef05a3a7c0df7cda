/* What the judges share: the model, their own state, and the reporting of findings. */
#ifndef CHECK_CHECKER_H
#define CHECK_CHECKER_H

#include "suites/check/finding.h"
#include "suites/check/model.h"

/* The phases of a turn, from PHASE_PENDING on, and the two that come before the first turn. */
enum phase {
    PHASE_SCRIPT,
    PHASE_FIRST_TIMERS,
    PHASE_PENDING,
    PHASE_POLL,
    PHASE_AFTER_POLL, /* eight more passes over the pending callbacks */
    PHASE_CHECK = PHASE_AFTER_POLL + 8,
    PHASE_CLOSE,
    PHASE_TIMERS,
};

/* A pass through a phase that the loop may be in. */
struct pass {
    enum phase phase;
    uint32_t first;     /* the event of its first callback */
    uint32_t first_job; /* and of its first job's, or 0 */
    uint64_t after;     /* it began no earlier than this */
};

/* How long callbacks of one kind waited on a loop that had nothing else to do. */
struct delays {
    unsigned count, too_long;
};

/* A quantity that may grow from each sample to the next. */
struct growth {
    int64_t last, least;     /* the second is the smallest step of the series */
    unsigned samples, steps; /* the second counts those in a row that grew */
};

struct checker {
    struct model model;
    GArray *findings;
    bool core_is_broken;

    struct delays immediate_delays, job_delays;
    GTree *measures; /* by statement, or NULL */
    uint64_t cpu_start;
    int most_timers;                      /* that waited at once */
    unsigned interruptions;               /* since a timer last ran, while one was ready */
    unsigned empty_turns, blocking_turns; /* in a row; the second counts those that may block */
    struct growth descriptors, bytes, heap;
    uint64_t unfreed_handles, unanswered_sends; /* at the last sample of the heap */

    bool in_microtasks;
    bool are_phases_unknown; /* something has run whose phase the model of Node does not give */
    /* Timers and jobs can leave a doubt whether two callbacks were in one pass. These are all the
     * passes that fit, oldest first, from `oldest_pass` on. */
    GArray *passes;
    guint oldest_pass;
    uint64_t timers_may_skip_until;
    const struct handle_state *next_close;
};

/* The parts of a finding, of which each may be left out. */
struct evidence {
    const struct handle_state *subject, *other;
    uint32_t since;
    const char *word;
    uint64_t figures[3];
    const char *rule, *pattern; /* in place of the fault's usual ones */
};

/* Adds a finding at the current event, unless there is one of that rule and pattern. If the run has
 * been disturbed in a way that explains the fault, the rule is that of the disturbance. */
void add_finding(struct checker *checker, enum fault_id fault, const struct evidence *evidence);
#define REPORT(checker, fault, ...)                                                                \
    add_finding(checker, FAULT_##fault, &(struct evidence){__VA_ARGS__})

/* The pattern for a loop that spins: that of an input which may be the cause, or NULL. */
const char *spin_pattern(const struct model *model);

/* The pattern for a loop that stays alive too long. */
const char *liveness_pattern(const struct model *model);

/* The pattern of a finding about a timer that the checkpoint after the last timer has refreshed, or
 * NULL for any other handle. */
const char *refresh_pattern(const struct model *model, const struct handle_state *timer);

/* The rule that is broken if the handle misses a callback. */
const char *delivery_rule(const struct model *model, const struct handle_state *handle);

static inline bool was_refreshed(const struct model *model, const struct handle_state *handle)
{
    return event_at(model, handle->scheduled)->type == EVENT_REFRESH;
}

static inline bool follows_before_exit(const struct model *model)
{
    return handle_at(model, last_dispatch(model)->begin)->kind == KIND_BEFORE_EXIT;
}

static inline enum run_mode run_mode_of(const struct model *model)
{
    return (enum run_mode)event_at(model, model->loop->run)->value;
}

/* Whether a callback of the current run has stopped it. */
static inline bool is_stopping(const struct model *model)
{
    return !model->loop->is_stop_early && model->loop->stop > model->loop->run;
}

#endif
