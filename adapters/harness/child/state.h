/* The state of the layer: its loops and their handles. handle.h and loop.h have the calls. */
#ifndef CHILD_STATE_H
#define CHILD_STATE_H

#include <pthread.h>
#include <stdalign.h>
#include <sys/queue.h>

#include "adapters/harness/child/recorder.h"

struct handle;
TAILQ_HEAD(handle_list, handle);

/* `outcome` has bits of lc_event and of enum outcome_bit. A job's callback gets LC_WORK first, on a
 * pool thread. Whatever the loop sends arrives here, a second call too: the checker judges that. */
typedef void handle_fn(struct handle *handle, unsigned outcome);

/* Who runs a kind of handle: the library, or one of the layer's stand-ins. */
struct source {
    bool is_layered;
    /* Gives the adapter's result. */
    int (*start)(struct handle *handle);
    /* Gives an lc_answer, or -ENOTSUP if the callback cannot be prevented. */
    int (*stop)(struct handle *handle);
    /* Returns whether the library will act on the handle's new `reference`. */
    bool (*set_ref)(struct handle *handle);
    /* Optional, as is the last: how many bytes the adapter needs. */
    size_t (*size)(const lc_adapter *adapter, enum kind kind);
    /* Gives LC_STOPPED, LC_LATER or -ENOTSUP. */
    int (*release)(struct handle *handle);
};

enum handle_state {
    HANDLE_NEW,
    HANDLE_IDLE,
    HANDLE_CANCELLED, /* idle, and the library has answered a stop with LC_STOPPED */
    /* In these three the case wants it to run. A stream is active while it reads or listens. */
    HANDLE_ACTIVE,
    HANDLE_UNARMED,    /* but the library must be asked again when its callback has returned */
    HANDLE_RESTARTING, /* and from here to HANDLE_FREEING, the library owes one more notice */
    HANDLE_STOPPING,
    HANDLE_STOPPING_TO_FREE,
    HANDLE_FREEING,
    HANDLE_GONE, /* freed, or closed for good */
};

enum reference {
    REFERENCED,
    UNREFERENCED,
    UNREFERENCED_IN_LAYER, /* the library cannot be told */
};

enum role {
    ROLE_CASE,
    ROLE_INTERNAL,  /* the layer made it for its own use, and it leaves no events */
    ROLE_UNCOUNTED, /* likewise, and it is not work that is left */
};

/* Anything that is scheduled on a loop. It is never freed, so a late callback finds it intact. */
struct handle {
    TAILQ_ENTRY(handle)
    link; /* in a queue of the layer, the active timers, or a stream's requests */
    struct loop *loop;
    struct handle *older; /* the handle that was made before it on this loop */
    const struct source *source;
    handle_fn *callback;
    void *data;
    void (*on_stopped)(struct handle *handle); /* optional: the library has let go after a stop */

    uint64_t argument; /* as in its EVENT_SCHEDULE: a timer's delay, a watcher's events and so on */
    uint64_t value;    /* of the current callback: a count, a status, a token or a descriptor */
    union {
        uint64_t due;           /* of a timer, while calls are observed */
        int fd;                 /* of a watcher */
        pid_t pid;              /* of a child */
        uint32_t batch;         /* of a layered immediate */
        struct handle *watcher; /* of a layered wake-up */
        struct handle *stream;  /* of a request */
        enum lc_answer answer;  /* to the stop of a signal watcher */
        enum {
            JOB_WAITING,
            JOB_TAKEN,
            JOB_CANCELLED,
        } progress; /* of a layered job, under the pool's lock */
        struct {
            struct handle_list requests; /* that are outstanding */
            struct handle *shutdown;     /* the last, or NULL */
            uint32_t checksum;           /* of the adapter's part, when the stream had closed */
        };
    };
    struct identity id;
    uint8_t state, reference, role; /* of those enums */
    /* The notice that follows a late stop goes to the callback. Otherwise the layer drops it. */
    bool gets_late_notice;
    bool is_guarded; /* see guard.h */

    /* The adapter's part of the handle follows. */
    alignas(max_align_t) union {
        lc_header header;
        lc_report_header report_header;
    };
};

struct loop {
    const lc_adapter *adapter;
    void *native;
    struct support_table support;
    const struct source *sources[KIND_COUNT];
    void (*after_callback)(struct loop *loop, const struct handle *handle);
    pthread_t thread;
    uint32_t number;
    struct loop *older; /* the loop that was opened before it */
    struct handle *newest;
    bool guards_handles;          /* set it before the first handle is made; see guard.h */
    const struct handle *running; /* whose callback it is, or NULL */

    /* Handles that are active or owe a notice: those that could keep the loop alive, those that do,
     * those that do only as far as the library knows, the timers among them, and the case's own
     * hooks, which never do. */
    size_t live, referenced, unreferenced_in_layer, timer_count, hooks;
    size_t unfreed; /* handles of any state but HANDLE_GONE */
    struct handle_list timers;
    uint64_t callbacks;

    bool by_turns;             /* the layer calls `turn`, not `run` */
    struct handle *turn_timer; /* see turns_sleep_after_callbacks */
    enum {
        LOOP_OUTSIDE,
        LOOP_IN_RUN,
        LOOP_IN_TURN,
        LOOP_IN_BLOCKING_TURN,
        LOOP_DESTROYED,
    } place;
    bool is_closing, stopped, stopped_for_idleness;
    bool has_early_stop;       /* from outside a run */
    bool has_unconfirmed_stop; /* see confirm_stops in loop.c */
    enum {
        STOPPED_BY_NOBODY,
        STOPPED_BY_CASE,
        STOPPED_BY_LAYER,
    } last_run;

    struct handle_list ticks, microtasks, immediates, closing;
    size_t urgent; /* layered immediates that are referenced, and layered closes */
    uint32_t batch;
    bool in_checkpoint;
    struct handle *check, *idle;

    struct handle_list finished_jobs; /* under the pool's lock */
    size_t jobs;
    struct handle *jobs_wake;
};

static inline bool is_native(const struct loop *loop, enum capability capability)
{
    return (loop->support.native >> capability & 1) != 0;
}

static inline bool is_among(const struct handle *handle, kind_set kinds)
{
    return kind_in(handle->id.kind, kinds);
}

static inline bool is_active(const struct handle *handle)
{
    return handle->state >= HANDLE_ACTIVE && handle->state <= HANDLE_RESTARTING;
}

/* Whether it has been freed or closed, though a notice of that may be still to come. */
static inline bool is_ended(const struct handle *handle)
{
    const bool cannot_restart = is_among(handle, SOCKET_KINDS | KIND(SIGNAL));
    return handle->state >= (cannot_restart ? HANDLE_STOPPING : HANDLE_STOPPING_TO_FREE);
}

/* The adapter's part of the handle, and its size. */
static inline void *native_of(struct handle *handle)
{
    return &handle->header + 1;
}

static inline size_t native_size_of(const struct handle *handle)
{
    const struct source *source = handle->source;
    return source->size != NULL ? source->size(handle->loop->adapter, handle->id.kind) : 0;
}

/* The handle of an adapter's part. */
static inline struct handle *handle_of(void *native)
{
    return (void *)((char *)native - sizeof(lc_header) - offsetof(struct handle, header));
}

#endif
