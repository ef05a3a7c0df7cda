/* What the checker knows of a run at one event: its loops, its handles, and what they are owed. */
#ifndef CHECK_MODEL_H
#define CHECK_MODEL_H

#include <signal.h>

#include "spec/allowances.h"
#include "spec/lang/program.h"
#include "suites/check/facts.h"

#define NODE_DELAY_MAX (INT32_MAX * LC_MS)
#define COARSE_CLOCK (COARSE_CLOCK_MS * LC_MS)

enum {
    LOOP_LIMIT = 4
};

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
    bool has_refreshed_itself;
};

/* What has been sent to an input, and for a stream what has been written to it. */
struct flow {
    /* Bytes, signals, wake-ups or connections: those whose send has begun, those whose send has
     * returned, and those that a callback has accounted for. */
    uint64_t sent, arrived, delivered;
    uint64_t calls;
    GList owed_link; /* in `owed` of its loop while `is_owed` */
    uint64_t owed_since;
    uint32_t slept_on; /* the first sleep in which it was owed a call, or 0 */
    unsigned spurious_calls, one_sided_calls; /* in a row */

    uint64_t written, completed;
    GQueue requests; /* that are outstanding, oldest first */
    unsigned descriptors_sent, descriptors_got, passes_begun, passes_done;
    struct handle_state *partner; /* the stream at the other end; itself, if a child echoes */
    struct handle_state *source;  /* the listener that it connects to, or the child */
    struct handle_state *client;  /* of a listener: the first stream that connected to it */
    unsigned clients, dials;      /* of a listener: its connects by streams, and by peers */
    uint64_t fatal_signals;       /* of a child, as bits */
    uint32_t reset_at;            /* the event, or 0 */

    bool is_owed, is_reading, may_read_late, has_ended, is_connecting, awaits_close;
    bool is_loose; /* the history does not show all that its other end does */
    bool may_lag;  /* more has been sent than surely fits, so the rest may come slowly */
    bool peer_reads, peer_has_ended, peer_is_gone;
    bool is_shutting_down, is_shut_down;
    bool was_write_made_to_fail;   /* then not all that it has written is due, nor in one piece */
    bool may_have_seen_reset;      /* a write may have taken the error that a reset leaves */
    bool is_stopped, died_waiting; /* of a child */
    bool got_error;                /* of a watcher */
    bool was_observed;             /* its peer has been looked at once */
};

enum state {
    STATE_WAITING,
    STATE_DONE,
    STATE_CLEARED,
    STATE_MAY_RUN, /* cleared, but the loop answered that one more callback may come */
};

struct handle_state {
    GList link;          /* in its queue, its timer list or its stream's requests, while it waits */
    struct timer *timer; /* for timers only */
    struct flow *flow;   /* for inputs only; for a request, it is NULL */
    uint64_t argument;   /* as in EVENT_SCHEDULE */
    uint32_t made;       /* that event */
    uint32_t scheduled;  /* the event that last scheduled or refreshed it */
    uint32_t changed;    /* the event that last cleared or ran it */
    uint32_t caused;     /* the first event since then that it should answer promptly, or 0 */
    uint32_t origin;     /* the dispatch that last scheduled it */
    union {
        uint32_t worked_by; /* of a job whose work has ended: the dispatch by which it had */
        uint32_t stream;    /* of a request: its number */
    };
    uint8_t kind;  /* an enum kind */
    uint8_t state; /* an enum state */
    uint8_t loop;
    bool unreferenced : 1, keeps_alive : 1, was_cleared : 1, has_run : 1;
    bool released : 1, work_began : 1, work_ended : 1;
    bool was_cancelled_in_queue : 1; /* a job certainly had no thread when it was cleared */
    bool may_owe_earlier_call : 1;   /* it was started again after a cancel that came too late */
    bool must_fail : 1;              /* a write began when its peer had certainly gone */
};

/* One callback in a phase, with its checkpoint; or a part of the script. */
struct dispatch {
    uint32_t begin;  /* its event */
    uint32_t origin; /* the dispatch that scheduled it */
    uint64_t ready;  /* since when its handle had certainly been ready */
};

struct loop_state {
    /* The handles that wait, oldest first. Slow jobs are with the others; timers and requests are
     * not here. */
    GQueue queues[KIND_COUNT];
    GQueue owed;       /* the inputs that are certainly ready, longest first */
    GSequence *timers; /* the timers that wait, by `due` */
    GHashTable *lists; /* of struct timer_list, by delay */

    uint32_t referenced; /* handles that keep it alive */
    uint32_t idle_since; /* the event that made that 0 */

    /* The current or last run: its event, its first dispatch, and its stop or 0. */
    uint32_t run, run_dispatch, stop;
    unsigned runs;
    uint32_t idle_hook; /* the last callback of one, or 0 */
    bool is_stop_early; /* no callback of the library had run, so to that it came before the run */
    bool was_stopped_before; /* the run before it was */
};

struct model {
    const struct program *program;
    struct history history;
    struct facts facts;
    uint64_t margin; /* how far a `node` loop's clock may lag */

    uint32_t at;        /* the event that is being judged */
    uint64_t last_time; /* of the event before it, on the loop's thread */
    uint32_t last;      /* and that event */
    struct handle_state *handles;
    uint32_t handle_count;
    struct handle_state *running; /* the script, a callback, or NULL */
    GArray *dispatches;           /* struct dispatch */

    struct loop_state loops[LOOP_LIMIT];
    struct loop_state *loop;     /* the one that runs or last ran */
    struct loop_state *selected; /* by EVENT_SWITCH */
    bool has_many_loops;

    /* On the simulated clock: when the last sleep ended, and for how long the loop had then been
     * awake when its last callback ended. */
    uint64_t slept_until, time_awake;

    unsigned working, working_slowly; /* jobs of all loops */
    uint32_t settled;                 /* the last such event, if no job was released since; or 0 */
    uint32_t last_timer_start;        /* the latest start of any timer that has run */
    uint64_t signals_sent[NSIG];
    unsigned disturbances; /* as bits */
    uint32_t exit;         /* the event, or 0 */

    bool refreshed_cleared; /* a timer that had fired was cleared, and then refreshed */
    /* Node closes a handle for an input that is cleared, which can take a turn. */
    bool has_unseen_close;
    bool has_copied_bytes; /* a write without a request may have made the library hold them */
};

static inline const struct event *event_at(const struct model *model, uint32_t index)
{
    return &model->history.events[index];
}

static inline const struct event *current_event(const struct model *model)
{
    return event_at(model, model->at);
}

static inline uint64_t time_at(const struct model *model, uint32_t index)
{
    return event_at(model, index)->time;
}

static inline const struct dispatch *dispatch_at(const struct model *model, uint32_t index)
{
    return &g_array_index(model->dispatches, struct dispatch, index);
}

static inline const struct dispatch *last_dispatch(const struct model *model)
{
    return dispatch_at(model, model->dispatches->len - 1);
}

static inline struct handle_state *handle_at(const struct model *model, uint32_t event)
{
    return &model->handles[event_at(model, event)->handle];
}

static inline bool is_of(const struct handle_state *handle, kind_set kinds)
{
    return kind_in(handle->kind, kinds);
}

static inline bool is_held(const struct handle_state *job)
{
    return (job->argument & IS_HELD) && !job->released;
}

static inline bool is_disturbed_by(const struct model *model, enum disturbance disturbance)
{
    return (model->disturbances >> disturbance & 1) != 0;
}

/* Whether Node would take the timer's delay for 1 ms, because it is too long. */
static inline bool is_too_long_for_node(const struct handle_state *timer)
{
    return timer->argument > NODE_DELAY_MAX && timer->argument != LARGEST_DELAY;
}

static inline uint64_t add_times(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* Since when it has been ready on any loop, or will be. For a job, that is only a lower bound. */
static inline uint64_t ready_time(const struct model *model, const struct handle_state *handle)
{
    if (handle->timer != NULL)
        return handle->timer->ready;
    if (handle->flow != NULL && handle->flow->is_owed)
        return handle->flow->owed_since;
    /* One that is called again and again has not waited since its start. */
    return time_at(model, MAX(handle->scheduled, handle->has_run ? handle->changed : 0));
}

/* Each of these is NULL if none waits on the loop that runs. */
static inline struct handle_state *first_in(const GQueue *queue)
{
    return queue->head != NULL ? queue->head->data : NULL;
}

static inline struct handle_state *oldest_of(const struct model *model, enum kind kind)
{
    return first_in(&model->loop->queues[kind]);
}

static inline struct handle_state *first_due(const struct model *model)
{
    GSequence *timers = model->loop->timers;
    return g_sequence_is_empty(timers) ? NULL : g_sequence_get(g_sequence_get_begin_iter(timers));
}

#endif
