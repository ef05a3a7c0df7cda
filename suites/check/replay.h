/* The state of a run, rebuilt from its history one event at a time. Replaying judges nothing. */
#ifndef CHECK_REPLAY_H
#define CHECK_REPLAY_H

#include "spec/allowances.h"
#include "suites/check/check.h"

#define NODE_DELAY_MAX (INT32_MAX * LC_MS)

#define COARSE_CLOCK (COARSE_CLOCK_MS * LC_MS)

/* The waiting timers of one delay, as Node counts delays. */
struct timer_list {
    uint64_t delay;
    GQueue timers;
    uint64_t last_due;
    /* Node ranks a list by a deadline that it does not move when a timer leaves the list. This is
     * the earliest that such a deadline can be. */
    uint64_t place;
};

struct timer {
    struct timer_list *list;
    GSequenceIter *by_due; /* NULL unless it is in its list */
    /* On a `node` loop it cannot be due before the first, and certainly is from the second. */
    uint64_t earliest, due;
    uint64_t ready; /* and from this on any loop */
    /* It joined its list between these two events. They differ for an interval that has run. */
    uint32_t joined_from, joined_until;
    uint32_t firings; /* since it was started or refreshed */
};

enum state {
    STATE_WAITING,
    STATE_DONE,
    STATE_CLEARED,
    STATE_MAY_RUN, /* cleared, but the loop answered that one more callback may come */
};

struct handle_state {
    GList link;          /* in its queue or its timer list, while it waits */
    struct timer *timer; /* for timers only */
    uint32_t statement;
    uint32_t scheduled; /* the event that last scheduled or refreshed it */
    uint32_t changed;   /* the event that last cleared or ran it */
    uint32_t origin;    /* the dispatch that last scheduled it */
    union {
        uint32_t unread;    /* of a watcher: the bytes or signals that it has yet to be given */
        uint32_t worked_by; /* of a job whose work has ended: the dispatch by which it had */
    };
    uint8_t op;    /* an enum op */
    uint8_t state; /* an enum state */
    bool unreferenced : 1, was_cleared : 1, has_run : 1;
    bool released : 1, work_began : 1, work_ended : 1;
    bool hung_up : 1, is_signalled : 1; /* the second: since its last callback began */
};

/* One callback in a phase, with its checkpoint. Dispatch 0 is the script. */
struct dispatch {
    uint32_t begin;  /* its event */
    uint32_t origin; /* the dispatch that scheduled it */
    uint64_t ready;  /* since when its handle had certainly been ready */
};

struct replay {
    const struct program *program;
    struct history history;
    struct facts facts;
    uint64_t margin; /* how far a `node` loop's clock may lag */

    uint32_t at;        /* the event that is being judged */
    uint64_t last_time; /* of the event before it, on the loop's thread */
    struct handle_state *handles;
    uint32_t handle_count;
    struct handle_state *running; /* or NULL */
    GArray *dispatches;           /* struct dispatch */

    GQueue queues[SCHEDULING_OPS]; /* the handles that wait, oldest first; holds are with OP_WORK */
    GSequence *timers;             /* the handles that wait, by `due` */
    GHashTable *lists;             /* of struct timer_list, by delay */

    /* On the simulated clock: when the last sleep ended, and for how long the loop had then been
     * awake when its last callback ended. */
    uint64_t slept_until, time_awake;

    uint32_t referenced;    /* handles that keep the loop alive */
    uint32_t idle_since;    /* the event that made that 0 */
    bool refreshed_cleared; /* a timer that had fired was cleared, and then refreshed */
    /* Node closes a handle for a stream or a signal that is cleared, which can take a turn. */
    bool has_unseen_close;
};

void replay_open(struct replay *replay, const struct program *program, struct history history,
                 struct facts facts);
void replay_close(struct replay *replay);

/* Whether the current event makes sense. The loop under test can overwrite its history. */
bool replay_is_sound(const struct replay *replay);

/* Takes in the current event. */
void replay_apply(struct replay *replay);

static inline const struct event *event_at(const struct replay *replay, uint32_t index)
{
    return &replay->history.events[index];
}

static inline uint64_t time_at(const struct replay *replay, uint32_t index)
{
    return event_at(replay, index)->time;
}

static inline const struct dispatch *dispatch_at(const struct replay *replay, uint32_t index)
{
    return &g_array_index(replay->dispatches, struct dispatch, index);
}

static inline const struct dispatch *last_dispatch(const struct replay *replay)
{
    return dispatch_at(replay, replay->dispatches->len - 1);
}

static inline struct handle_state *handle_at(const struct replay *replay, uint32_t event)
{
    return &replay->handles[event_at(replay, event)->handle];
}

/* As the source has it. */
static inline uint64_t delay_of(const struct replay *replay, const struct handle_state *timer)
{
    return statement_at(replay->program, timer->statement)->number;
}

/* Since when it has been ready on any loop, or will be. For a job, that is only a lower bound. */
static inline uint64_t ready_time(const struct replay *replay, const struct handle_state *handle)
{
    return handle->timer != NULL ? handle->timer->ready : time_at(replay, handle->scheduled);
}

/* Each of these is NULL if none waits. */
static inline struct handle_state *oldest_of(const struct replay *replay, enum op op)
{
    return replay->queues[op].head != NULL ? replay->queues[op].head->data : NULL;
}
struct handle_state *first_due(const struct replay *replay);

#endif
