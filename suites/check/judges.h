/* The parts of the checker. Each sees the replay as it was just before the current event. */
#ifndef CHECK_JUDGES_H
#define CHECK_JUDGES_H

#include "suites/check/replay.h"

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

struct checker {
    struct replay replay;
    GArray *findings;
    bool core_is_broken;
    GPtrArray *phrases;

    struct delays immediate_delays, job_delays;
    GTree *measures; /* by statement, or NULL */
    uint64_t cpu_start;
    bool in_microtasks;
    /* Timers and jobs can leave a doubt whether two callbacks were in one pass. These are all the
     * passes that fit, oldest first, from `oldest_pass` on. */
    GArray *passes;
    guint oldest_pass;
    uint64_t timers_may_skip_until;
    const struct handle_state *next_close;
};

/* Whether such a finding is still to be reported. Ask before building a message. */
bool is_new_finding(const struct checker *checker, const char *rule, const char *pattern);

/* A null pattern is the rule's ID. */
void add_finding(struct checker *checker, const char *rule, const char *pattern, const char *format,
                 ...) G_GNUC_PRINTF(4, 5);

/* The arguments are evaluated only for a new finding, so a million repeats cost nothing. */
#define REPORT(checker, rule, pattern, ...)                                                        \
    (is_new_finding(checker, rule, pattern) ? add_finding(checker, rule, pattern, __VA_ARGS__)     \
                                            : (void)0)

/* Takes over a string, to free it with the checker. */
const char *keep_phrase(struct checker *checker, char *phrase);

/* Phrases for messages, which the checker owns: `timeout 5 A (line 3)`, and
 * `line 4, at 1.250 ms`. */
const char *name_of(struct checker *checker, const struct handle_state *handle);
const char *place_of(struct checker *checker, uint32_t event);

/* Milliseconds since the script began. */
double ms_at(const struct checker *checker, uint32_t event);

/* The pattern for a loop that stays alive too long. */
const char *liveness_pattern(const struct checker *checker);

/* core.c. False if nothing after this event can be judged. */
bool judge_core(struct checker *checker);

/* sleep.c. The first is for any event, the second for a callback that is about to run, and the
 * third for the exit. */
void judge_sleep(struct checker *checker);
void measure_delay(struct checker *checker, const struct handle_state *next);
void judge_delays(struct checker *checker);

/* core.c. The pattern of a finding about a timer that the checkpoint after the last timer has
 * refreshed, or NULL for any other handle. */
const char *refresh_pattern(const struct replay *replay, const struct handle_state *timer);

/* inputs.c, for the handles of op_is_external. The first two give the rule that is broken if such a
 * handle misses its callback, and if any handle has one after it was cleared. */
const char *delivery_rule(const struct handle_state *handle);
const char *clearing_rule(const struct handle_state *handle);
bool is_owed_a_call(const struct handle_state *handle);
void report_missing_call(struct checker *checker, const struct handle_state *handle);
void judge_input(struct checker *checker, const struct handle_state *next);

/* measures.c. The first is for an EVENT_MEASURE. The second is for the exit, and returns the first
 * measure that kept its bound in a new string, or NULL. */
void take_measure(struct checker *checker);
char *judge_measures(struct checker *checker);

/* hang.c. At the end of a history that has no exit; returns what kept the loop alive. */
char *judge_unfinished(struct checker *checker);

/* node.c and phases.c. `next` is about to be called back, or is NULL at the loop's exit. */
void judge_queues(struct checker *checker, const struct handle_state *next);
void judge_phases(struct checker *checker, const struct handle_state *next);

/* The same, for a before-exit hook, after which the loop starts afresh. */
void judge_before_exit(struct checker *checker, const struct handle_state *hook);

static inline bool follows_before_exit(const struct replay *replay)
{
    return handle_at(replay, last_dispatch(replay)->begin)->op == OP_BEFORE_EXIT;
}

#endif
